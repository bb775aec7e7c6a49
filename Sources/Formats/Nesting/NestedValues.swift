import Model

/// Keeps each record's lists for its child tables, whatever the format and whether or not they are stored.
/// They go along with the record's row, as JSON, until it is known which rows land.
final class NestedValues {
  private let lists: [NestedList]

  /// For each list, a row for each value that was seen, with its record's number for a line.
  private let values: [StagedRows]
  private var failure: (any Error)?
  private(set) var warnings: [Warning] = []

  /// Beside a list, these say that it is only the first page of one.
  private static let flagsOfMore: [String] = ["has_more", "hasMore", "pageInfo.hasNextPage"]

  init(of lists: [NestedList], beside rows: StagedRows) {
    self.lists = lists
    values = lists.map { _ in StagedRows(workFolder: rows.workFolder, stop: rows.stop) }
  }

  var probes: [Probe] {
    zip(lists, values).flatMap { list, values in
      var whole = Probe(path: list.outerPath) { [self] in add($0, ofRow: $1, to: values) }
      whole.wantsWhole = true
      let holder: String = list.outerPath.split(separator: ".").dropLast().joined(separator: ".")
      guard !holder.isEmpty, !list.mayBeCut else { return [whole] }
      return [whole] + NestedValues.flagsOfMore.map { probe(forFlagAt: "\(holder).\($0)", of: list) }
    }
  }

  func adding(to rows: StagedRows) throws -> StagedRows {
    if let failure { throw failure }
    guard values.contains(where: { $0.count > 0 }) else { return rows }
    let result = StagedRows(workFolder: rows.workFolder, stop: rows.stop)
    let own: [Int] = try rows.fields.map { try result.index(of: $0) }
    try result.noteNulls(in: rows.nullFields)
    var seen: [(field: Int, cursor: RowCursor, hasRow: Bool)] = try zip(lists, values).filter { $1.count > 0 }
      .map { list, values in
        let cursor: RowCursor = try values.cursor()
        return (
          try result.index(of: Field(identity: .nested(list.table), name: list.outerPath)), cursor,
          try cursor.next()
        )
      }
    let cursor: RowCursor = try rows.cursor()
    while try cursor.next() {
      let mark: Int = result.beginRow(copying: cursor, to: own)
      for index in seen.indices {
        while seen[index].hasRow, seen[index].cursor.line <= cursor.ordinal {
          let cell: Cell = seen[index].cursor.cells[0]
          result.add(cell.bytes, as: cell.kind, to: seen[index].field)
          seen[index].hasRow = try seen[index].cursor.next()
        }
      }
      try result.endRow(mark)
    }
    return result
  }

  private func add(_ cell: Cell, ofRow row: Int, to values: StagedRows) {
    do {
      let field: Int = values.fields.isEmpty ? try values.field(path: []) : 0
      let mark: Int = values.beginRow(line: row)
      values.add(cell.bytes, as: cell.kind.isPlain ? .text : cell.kind, to: field)
      try values.endRow(mark)
    } catch {
      failure = failure ?? error
    }
  }

  private func probe(forFlagAt path: String, of list: NestedList) -> Probe {
    Probe(path: path) { [self] cell, row in
      guard cell.bytes.elementsEqual("true".utf8) else { return }
      let text: String =
        "record \((row + 1).grouped) has `\(path.excerpt()): true`, so `\(list.table.excerpt())` has only the first of its rows; fetch them all with a job that has `each`, or give that table `pages: none`"
      warnings.include([Warning(text, topic: "pages \(list.table)")])
    }
  }
}
