import Model
import SQLite
import Tables

/// Reads a table's stored text again by the job's present rules, so that a column doesn't stay text
/// for good over one bad value, and rows that the source no longer sends are spelled like the rest.
struct StoredText {
  let schema: TableSchema

  /// Applies `nulls` and the dates in `types`.
  func respell(_ columns: [TableLayout.Column], for table: TableJob) throws {
    let rules: [(name: String, spelling: StoredSpelling)] = columns.compactMap { column in
      schema[column.name].flatMap { StoredSpelling(of: column, isRequired: $0.isRequired, in: table) }.map {
        (column.name, $0)
      }
    }
    try rewrite(rules.map(\.name)) { rules[$0].spelling.respelled($1) }
  }

  func numbers(in columns: [TableLayout.Column]) throws -> [StoredNumbers] {
    var found: [StoredNumbers] = columns.map { StoredNumbers(under: $0.rule) }
    try schema.scan(columns.map(\.name)) { part, row in
      for index in part where found[index].isOpen { found[index].add(row.value(at: index - part.lowerBound)) }
      return found[part].contains(where: \.isOpen)
    }
    return found
  }

  /// Any text that is no number stays, in a column that is then left undeclared.
  func turnToNumbers(_ columns: [(name: String, rule: ColumnRule)]) throws {
    guard !columns.isEmpty else { return }
    try schema.redeclare(columns.map { ($0.name, nil) })
    var keepText: Set<Int> = []
    try rewrite(columns.map(\.name)) { index, stored in
      guard case .text(let bytes) = stored else { return nil }
      let number: Stored? = columns[index].rule.number(inStored: bytes)
      if number == nil { keepText.insert(index) }
      return number
    }
    try schema.redeclare(
      columns.indices.filter { !keepText.contains($0) }.map { (columns[$0].name, columns[$0].rule.type) })
    try schema.rebuildUsersIndexes()
  }

  private func rewrite(_ names: [String], _ change: (Int, Value) -> Stored?) throws {
    try schema.database.withoutTriggers { try schema.rewrite(names, change) }
  }
}
