import Model
import Tables

/// The stored rows that a run may remove, as a SQL condition on a row `t`. They are listed by a join, since a
/// subquery under OR is quadratic once it outgrows the server's `work_mem`.
struct RowScope {
  let table: PostgresTable

  static let everyRow: String = "true"

  /// Each partition of a table numbers its places anew.
  static let placeColumns: [String] = ["relation oid", "place tid"]
  private static let list: String = "pg_temp._freshet_scope"

  init(of table: PostgresTable) { self.table = table }

  static func isListed(in list: String) -> String {
    "EXISTS (SELECT FROM \(list) AS listed WHERE listed.relation = t.tableoid AND listed.place = t.ctid)"
  }

  /// For the rows that any of these reaches; nil for no row.
  func condition(for reaches: [StoredReach]) throws -> String? {
    guard !reaches.contains(where: \.columns.isEmpty) else { return RowScope.everyRow }
    let conditions: [String] = try reaches.enumerated().compactMap { number, reach in
      let columns: [PostgresTable.Column] = table[reach.columns]
      guard columns.count == reach.columns.count else { return nil }
      func isAmong(_ values: [[Stored]], named name: String) throws -> String {
        let list = "pg_temp._freshet_\(name)_\(number)"
        try table.connection.makeTemporary(list, columns: columns.indices.map { "value_\($0) text" })
        try table.connection.copy(into: list) { stream in
          for row in values where zip(columns, row).allSatisfy({ $0.mayHold(key: $1) }) {
            try stream.add(row: row.map(\.sqlText))
          }
        }
        try table.connection.execute("ANALYZE \(list)")
        let mark: String = TableJob.memberMark.literal
        let matches: [String] = columns.enumerated().map { index, column in
          reach.endsAtMember
            ? "split_part(t.\(column.quoted)::text, \(mark), 1) = split_part(given.value_\(index), \(mark), 1)"
            : column.equals(text: "given.value_\(index)", in: "t")
        }
        return "EXISTS (SELECT FROM \(list) AS given WHERE \(matches.allOf))"
      }
      let isOwn: String =
        try reach.only.map { try isAmong($0, named: "only") }
        ?? columns.map { "t.\($0.quoted) IS NOT NULL" }.allOf
      return reach.except.isEmpty ? isOwn : "\(isOwn) AND NOT \(try isAmong(reach.except, named: "except"))"
    }
    return conditions.isEmpty ? nil : try condition(forAnyOf: conditions)
  }

  func condition(forAnyOf conditions: [String]) throws -> String {
    try table.connection.makeTemporary(
      RowScope.list,
      as: conditions.map {
        "SELECT t.tableoid AS relation, t.ctid AS place FROM \(table.quoted) AS t WHERE \($0)"
      }
      .joined(separator: " UNION ALL "))
    try table.connection.execute("ANALYZE \(RowScope.list)")
    return RowScope.isListed(in: RowScope.list)
  }
}
