import Model
import SQLite
import Tables

/// The stored rows that a run may remove, as a SQL condition.
struct RowScope {
  static let everyRow: String = "1"

  let database: Database

  /// For the rows that any of these reaches; nil for no row.
  func condition(for reaches: [StoredReach]) throws -> String? {
    guard !reaches.contains(where: \.columns.isEmpty) else { return RowScope.everyRow }
    let parts: [String] = try reaches.enumerated().map {
      try condition(for: $1, named: "_freshet_scope_\($0)")
    }
    return parts.isEmpty ? nil : "(" + parts.joined(separator: " OR ") + ")"
  }

  private func condition(for reach: StoredReach, named name: String) throws -> String {
    func compared(_ names: [String]) -> String {
      let mark = "'\(TableJob.memberMark)'"
      return RowScope.comparable(
        names.map { reach.endsAtMember ? "substr(\($0), 1, instr(\($0) || \(mark), \(mark)) - 1)" : $0 })
    }
    func list(_ values: [[Stored]], named name: String) throws -> String {
      let names: [String] = reach.columns.indices.map { "value_\($0)" }
      try database.execute(
        "DROP TABLE IF EXISTS temp.\(name); CREATE TEMP TABLE \(name) (\(names.joined(separator: ", ")))")
      let insert: String = "INSERT INTO \(name) VALUES (\(names.map { _ in "?" }.joined(separator: ", ")))"
      for row in values { _ = try database.rows(insert, values: row) }
      return "SELECT \(compared(names)) FROM temp.\(name)"
    }
    let stored: String = compared(reach.columns.map(\.quotedName))
    let isSpared: String = "(\(stored)) NOT IN (\(try list(reach.except, named: name + "_except")))"
    let isOwn: String =
      try reach.only.map { "(\(stored)) IN (\(try list($0, named: name)))" }
      ?? reach.columns.map { "\($0.quotedName) IS NOT NULL" }.joined(separator: " AND ")
    return "\(isOwn) AND \(isSpared)"
  }

  /// As text, and 52.0 as 52, since a later value may have changed how the column stores a number.
  static func comparable(_ names: [String]) -> String {
    names.map {
      "CAST(iif(typeof(\($0)) = 'real' AND \($0) = CAST(\($0) AS INTEGER), CAST(\($0) AS INTEGER), \($0)) AS TEXT)"
    }
    .joined(separator: ", ")
  }
}
