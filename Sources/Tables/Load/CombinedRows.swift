import Formats
import Model
import Running

/// The rows of all of a table's parts, one part after another, and where each came from.
final class CombinedRows {
  /// Where a part, a page or a member begins.
  private struct Segment {
    var start: Int
    let part: Int
    let name: String?
    /// As `page 2`, or a member's name.
    let piece: String?
    var isLaterPage: Bool = false
    let earlierRun: Int?
  }

  private(set) var rows: StagedRows
  private var segments: [Segment] = []

  /// For a child table, whose rows have their parents' ordinals for lines.
  private var parent: CombinedRows?
  private var lookup: RowCursor?

  init(in run: RunContext) { rows = run.makeRows() }

  init(_ rows: StagedRows, nestedIn parent: CombinedRows? = nil) {
    self.rows = rows
    self.parent = parent
  }

  /// Adds a part's rows, once for each row of `each` that led to it.
  func add(_ read: TableRead, from part: Part, at index: Int, table: TableJob, parentColumns: [String])
    throws
  {
    guard let added: StagedRows = read.rows else { return }
    var extraFields: [Field] = parentColumns.map { Field(identity: .parent($0), name: $0) }
    if let name: String = table.sourceColumn, !table.readsManyMembers {
      extraFields.append(Field(identity: .source, name: name))
    }
    let pages: [(start: Int, name: String?)] = ([0] + read.pageStarts).enumerated().map {
      ($1, read.pageStarts.isEmpty ? nil : "page \($0 + 1)")
    }
    // Saved pages don't keep their members' names.
    let pieces: [(start: Int, name: String?)] =
      read.memberStarts.isEmpty
      ? pages
      : pages.prefix(read.earlierRuns.count).map { ($0.start, nil) }
        + read.memberStarts.map { ($0.start, $0.name) }
    for parent in part.parents {
      for (number, piece) in pieces.enumerated() where added.count > 0 {
        segments.append(
          Segment(
            start: rows.count + piece.start, part: index, name: table.hasManySources ? part.name : nil,
            piece: piece.name,
            isLaterPage: piece.start > 0 && (read.memberStarts.isEmpty || piece.name == nil),
            earlierRun: read.earlierRuns.dropFirst(number).first))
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
    lookup = nil
    var start: Int = 0
    segments = kept.map { old in
      var segment: Segment = old.segment
      segment.start = start
      start += old.end - old.segment.start
      return segment
    }
  }

  /// The rows of each part, or of each member of one.
  var rangesOfFiles: [Range<Int>] {
    let starts: [Int] = segments.filter { !$0.isLaterPage }.map(\.start)
    return zip(starts, starts.dropFirst() + [rows.count]).map { $0..<$1 }
  }

  /// The index of a row's part.
  func part(ofRow ordinal: Int, line: Int) -> Int {
    parent.map { $0.part(ofRow: line, line: $0.line(ofRow: line)) } ?? segment(ofRow: ordinal)?.part ?? 0
  }

  func earlierRun(ofRow ordinal: Int, line: Int) -> Int? {
    guard let parent else { return segment(ofRow: ordinal)?.earlierRun }
    return parent.earlierRun(ofRow: line, line: parent.line(ofRow: line))
  }

  /// Names a row for a message.
  func place(ofRow ordinal: Int, line: Int) -> String {
    if let parent { return "a record in " + parent.place(ofRow: line, line: parent.line(ofRow: line)) }
    let segment: Segment? = segment(ofRow: ordinal)
    return "record \((ordinal - (segment?.start ?? 0) + 1).grouped) (line \(line))"
      + [segment?.piece, segment?.name].compactMap { $0.map { " of \($0)" } }.joined()
  }

  /// Rows are asked for in rising order, as a rule.
  private func line(ofRow ordinal: Int) -> Int {
    if lookup?.ordinal ?? .max > ordinal { lookup = try? rows.cursor() }
    return (try? lookup?.advance(to: ordinal)) == true ? lookup?.line ?? 0 : 0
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
  package static let source: Field.Identity = Field.Identity(stored: "source")

  /// The one that `append` fills.
  package static let runTime: Field.Identity = Field.Identity(stored: "append")

  /// In a child table, that of one column of its parent's key.
  package static func parentKey(_ column: String) -> Field.Identity {
    Field.Identity(stored: "parent " + String(utf8: column.folded))
  }

  static func parent(_ column: String) -> Field.Identity { Field.Identity(stored: "each " + column) }
}

extension KeptCell {
  package init(_ value: Stored, as kind: CellKind? = nil) {
    self.init(kind: kind ?? CellKind(of: value), text: (value.json.scalarText ?? "").utf8)
  }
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
