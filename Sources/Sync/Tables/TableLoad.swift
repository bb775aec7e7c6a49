import Formats
import Model
import SQLite

/// All that a run has fetched and checked, ready to be stored.
final class TableLoad {
  /// Which stored rows the sources that were read speak for, and so may remove.
  enum Reach {
    case everyRow
    case noRow

    /// Those whose values in these fields are among `only`, if that is given, and not among `except`.
    case rows(fields: [Field.Identity], only: [[Stored]]?, except: [[Stored]])
  }

  /// Where a source or a page begins.
  private struct Segment {
    var start: Int
    let source: Int
    let name: String?
    let page: Int?
  }

  private(set) var rows: StagedRows
  var coverage: Coverage = Coverage(isFull: false)
  var reach: Reach = .noRow

  /// The rows of parents that are gone.
  var orphans: Reach = .noRow
  var shape: Shape?

  /// What to remember of each source; nil forgets it.
  var stateChanges: [String: PartState?] = [:]

  /// When the reading began, unless some source is still to be caught up on.
  var beganAt: Instant?

  /// Whether the job has a cursor, but no record has ever had a value for it.
  var lacksCursor: Bool = false
  private var segments: [Segment] = []

  static let sourceIdentity: Field.Identity = Field.Identity(stored: "source")
  static func parentIdentity(_ column: String) -> Field.Identity { Field.Identity(stored: "each " + column) }

  init(in run: RunContext) { rows = run.makeRows() }

  /// Adds a source's rows, once for each row of `each` that led to it.
  func add(_ read: PartResult, from part: Part, at index: Int, table: TableJob, parentColumns: [String])
    throws
  {
    guard let added: StagedRows = read.rows else { return }
    var extraFields: [Field] = parentColumns.map { Field(identity: TableLoad.parentIdentity($0), name: $0) }
    if let name: String = table.sourceColumn {
      extraFields.append(Field(identity: TableLoad.sourceIdentity, name: name))
    }
    for parent in part.parents {
      for (page, start) in ([0] + read.pageStarts).enumerated() where added.count > 0 {
        segments.append(
          Segment(
            start: rows.count + start, source: index, name: table.hasManySources ? part.name : nil,
            page: read.pageStarts.isEmpty ? nil : page + 1))
      }
      guard !extraFields.isEmpty || !rows.fields.isEmpty || rows.count > 0 else {
        rows = added
        continue
      }
      try rows.absorb(added) { rows in
        try zip(extraFields, parent + [part.name.stored]).map { field, value in
          (try rows.index(of: field), TableLoad.kind(of: value), Array((value.json.scalarText ?? "").utf8))
        }
      }
    }
  }

  /// Leaves no trace of them, so that their values don't decide a column's type either.
  func removeRows(of sources: Set<Int>, in run: RunContext) throws {
    let ends: [Int] = segments.dropFirst().map(\.start) + [rows.count]
    let kept: [(segment: Segment, end: Int)] = zip(segments, ends).filter { !sources.contains($0.0.source) }
    let rest: StagedRows = run.makeRows()
    try rest.absorb(rows, only: kept.map { $0.segment.start..<$0.end })
    rows = rest
    var start: Int = 0
    segments = kept.map { old in
      var segment: Segment = old.segment
      segment.start = start
      start += old.end - old.segment.start
      return segment
    }
  }

  /// The index of a row's source.
  func source(ofRow ordinal: Int) -> Int { segment(ofRow: ordinal)?.source ?? 0 }

  /// Names a row for a message.
  func place(ofRow ordinal: Int, line: Int) -> String {
    let segment: Segment? = segment(ofRow: ordinal)
    return "record \((ordinal - (segment?.start ?? 0) + 1).grouped) (line \(line))"
      + (segment?.page.map { " of page \($0)" } ?? "") + (segment?.name.map { " of \($0)" } ?? "")
  }

  private func segment(ofRow ordinal: Int) -> Segment? {
    var range: Range<Int> = segments.indices
    while range.count > 1 {
      let middle: Int = range.lowerBound + range.count / 2
      range = segments[middle].start <= ordinal ? middle..<range.upperBound : range.lowerBound..<middle
    }
    return range.first.map { segments[$0] }
  }

  static func kind(of value: Stored) -> CellKind {
    switch value {
    case .null, .blob: .null
    case .integer(let number): number.magnitude > Numbers.largestExactInteger ? .wideInteger : .integer
    case .real(let number): number.isFinite ? .real : .null
    case .text: .text
    }
  }
}
