import Formats
import Model
import Running

/// The rows of all of a table's parts, one part after another, and where each came from.
final class CombinedRows {
  /// Where a part or a page begins.
  private struct Segment {
    var start: Int
    let part: Int
    let name: String?
    let page: Int?
  }

  private(set) var rows: StagedRows
  private var segments: [Segment] = []

  init(in run: RunContext) { rows = run.makeRows() }

  /// Adds a part's rows, once for each row of `each` that led to it.
  func add(_ read: PartResult, from part: Part, at index: Int, table: TableJob, parentColumns: [String])
    throws
  {
    guard let added: StagedRows = read.rows else { return }
    var extraFields: [Field] = parentColumns.map { Field(identity: .parent($0), name: $0) }
    if let name: String = table.sourceColumn {
      extraFields.append(Field(identity: .source, name: name))
    }
    for parent in part.parents {
      for (page, start) in ([0] + read.pageStarts).enumerated() where added.count > 0 {
        segments.append(
          Segment(
            start: rows.count + start, part: index, name: table.hasManySources ? part.name : nil,
            page: read.pageStarts.isEmpty ? nil : page + 1))
      }
      guard !extraFields.isEmpty || !rows.fields.isEmpty || rows.count > 0 else {
        rows = added
        continue
      }
      try rows.absorb(added) { rows in
        try zip(extraFields, parent + [part.name.stored]).map { field, value in
          (try rows.index(of: field), CellKind(of: value), Array((value.json.scalarText ?? "").utf8))
        }
      }
    }
  }

  /// Leaves no trace of them, so that their values don't decide a column's type either.
  func removeRows(of parts: Set<Int>, in run: RunContext) throws {
    let ends: [Int] = segments.dropFirst().map(\.start) + [rows.count]
    let kept: [(segment: Segment, end: Int)] = zip(segments, ends).filter { !parts.contains($0.0.part) }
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

  /// The index of a row's part.
  func part(ofRow ordinal: Int) -> Int { segment(ofRow: ordinal)?.part ?? 0 }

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
}

/// The columns that a job adds. No path in a record is spelled like these.
extension Field.Identity {
  static let source: Field.Identity = Field.Identity(stored: "source")

  /// The one that `append` fills.
  package static let runTime: Field.Identity = Field.Identity(stored: "append")

  static func parent(_ column: String) -> Field.Identity { Field.Identity(stored: "each " + column) }
}

extension CellKind {
  package init(of value: Stored) {
    switch value {
    case .null, .blob: self = .null
    case .integer(let number): self = number.magnitude > Numbers.largestExactInteger ? .wideInteger : .integer
    case .real(let number): self = number.isFinite ? .real : .null
    case .text: self = .text
    }
  }
}
