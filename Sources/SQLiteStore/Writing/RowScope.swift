import Formats
import Model
import SQLite
import Tables

/// The stored rows that a run may remove, as a SQL condition.
struct RowScope {
  static let everyRow: String = "1"

  let map: ColumnMap
  let layout: TableLayout
  let database: Database

  /// Whether `source_column` has a member's name after that of its source.
  let namesMembers: Bool

  /// For the rows that any of these reaches; nil for no row.
  func condition(for reaches: [TableLoad.Reach]) throws -> String? {
    let parts: [String] = try reaches.enumerated().compactMap {
      try condition(for: $1, named: "_freshet_scope_\($0)")
    }
    if parts.isEmpty { return nil }
    return parts.contains(RowScope.everyRow) ? RowScope.everyRow : "(" + parts.joined(separator: " OR ") + ")"
  }

  private func condition(for reach: TableLoad.Reach, named name: String) throws -> String? {
    switch reach {
    case .everyRow: return RowScope.everyRow
    case .noRow: return nil
    case .rows(let fields, let only, let except):
      let columns: [TableLayout.Column] = fields.compactMap { field in
        map.entries.firstIndex { $0.identity == field }.map { layout.columns[$0] }
      }
      guard columns.count == fields.count else { return nil }
      let isCut: Bool = namesMembers && fields == [.source]
      func compared(_ names: [String]) -> String {
        let mark = "'\(TableJob.memberMark)'"
        return RowScope.comparable(
          names.map { isCut ? "substr(\($0), 1, instr(\($0) || \(mark), \(mark)) - 1)" : $0 })
      }
      func list(_ values: [[Stored]], named name: String) throws -> String {
        "SELECT \(compared(try fill(name, with: values, of: columns))) FROM temp.\(name)"
      }
      let stored: String = compared(columns.map(\.name.quotedName))
      let isSpared: String = "(\(stored)) NOT IN (\(try list(except, named: name + "_except")))"
      let isOwn: String =
        try only.map { "(\(stored)) IN (\(try list($0, named: name)))" }
        ?? columns.map { "\($0.name.quotedName) IS NOT NULL" }.joined(separator: " AND ")
      return "\(isOwn) AND \(isSpared)"
    }
  }

  /// Makes a temporary table of these values as the columns would store them, which `types` can change.
  /// Returns the names of its columns.
  private func fill(_ name: String, with values: [[Stored]], of columns: [TableLayout.Column]) throws
    -> [String]
  {
    let names: [String] = columns.indices.map { "value_\($0)" }
    try database.execute(
      "DROP TABLE IF EXISTS temp.\(name); CREATE TEMP TABLE \(name) (\(names.joined(separator: ", ")))")
    let insert: String = "INSERT INTO \(name) VALUES (\(names.map { _ in "?" }.joined(separator: ", ")))"
    for row in values {
      _ = try database.rows(
        insert,
        values: zip(row, columns).map { value, column in
          var text: String = value.json.scalarText ?? ""
          return text.withUTF8 {
            column.rule.value(of: Cell(kind: CellKind(of: value), bytes: $0)).map(Stored.init)
          } ?? value
        })
    }
    return names
  }

  /// As text, and 52.0 as 52, since a later value may have changed how the column stores a number.
  static func comparable(_ names: [String]) -> String {
    names.map {
      "CAST(iif(typeof(\($0)) = 'real' AND \($0) = CAST(\($0) AS INTEGER), CAST(\($0) AS INTEGER), \($0)) AS TEXT)"
    }
    .joined(separator: ", ")
  }
}
