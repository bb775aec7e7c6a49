import Model
import SQLite
import Tables

/// `TABLE_history`: every version of each row, with the times between which it was current.
final class History {
  private let table: TableSchema
  let versions: TableSchema
  private let layout: TableLayout
  let typing: ColumnTyping
  private let now: Instant
  private let index: String
  private let opening: Statement
  private let closing: Statement

  /// Whether the table of versions had to be made.
  let isNew: Bool

  init(
    named name: String, of table: TableSchema, layout: TableLayout, knownMixed: Set<String>, at now: Instant
  ) throws {
    let database: Database = table.database
    self.table = table
    self.layout = layout
    self.now = now
    versions = try TableSchema(name, in: database)
    isNew = !versions.exists
    guard isNew || TableJob.historyTimes.allSatisfy({ [versions] in versions[$0] != nil }) else {
      throw Failure.notAHistory(name)
    }
    typing = ColumnTyping(versions, layout: layout, knownMixed: knownMixed)
    // It takes the table's types rather than this run's, since it starts with the table's rows.
    let missing: [(name: String, type: ColumnType?)] = layout.names.filter { [versions] in versions[$0] == nil
    }.map { name in
      (name, table[name].flatMap { ColumnType(rawValue: $0.declaration.lowercased()) })
    }
    try versions.add(missing + (isNew ? TableJob.historyTimes.map { ($0, .text) } : []))
    try typing.prepare()

    let key: [String] = layout.keyNames.map(\.quotedName)
    index = "_freshet_versions_\(name)_\(key.joined().signature)"
    let row: String = "FROM \(table.quoted) WHERE \(try table.rowNumber) = ?2"
    opening = try database.prepare(
      "INSERT INTO \(versions.quoted) (\(layout.nameList), _valid_from) SELECT \(layout.nameList), ?1 \(row)")
    // The plus strips the affinity, which could keep SQLite from using the index.
    let isSameKey: String = key.map { "\($0) = (SELECT +\($0) \(row))" }.joined(separator: " AND ")
    closing = try database.prepare(
      "UPDATE \(versions.quoted) SET _valid_to = ?1 WHERE _valid_to IS NULL AND \(isSameKey)")
    for statement in [opening, closing] { try statement.bind(now.stored, at: 0) }
    if try !database.hasRow("SELECT 1 FROM pragma_index_list(?) WHERE name = ? COLLATE NOCASE", name, index) {
      try indexAfter {}
    }
  }

  /// Call after a row has been added or updated.
  func open(_ row: Int64) throws { try run(opening, on: row) }

  /// Call before a row is updated or removed.
  func close(_ row: Int64) throws { try run(closing, on: row) }

  /// Makes the open versions match the table, whatever has happened to it since they were written.
  func catchUp() throws {
    let copy: String =
      "INSERT INTO \(versions.quoted) (\(layout.nameList), _valid_from) SELECT \(layout.nameList), ? FROM \(table.quoted) AS current"
    // Both spare a lookup for each row, which is slow once the keys are scattered over more than the cache holds.
    guard try !versions.isEmpty() else { return try indexAfter { try table.database.run(copy, now) } }
    if try checksum(of: table.quoted)
      == checksum(of: versions.quoted + " NOT INDEXED WHERE _valid_to IS NULL")
    {
      return
    }
    func list(_ alias: String, _ names: [String]) -> String {
      "(" + names.map { "\(alias).\($0.quotedName)" }.joined(separator: ", ") + ")"
    }
    func isSameKey(searching alias: String, for other: String) -> String {
      layout.keyNames.map { "\(alias).\($0.quotedName) = +\(other).\($0.quotedName)" }.joined(
        separator: " AND ")
    }
    try table.database.run(
      """
      UPDATE \(versions.quoted) AS version SET _valid_to = ? WHERE _valid_to IS NULL AND NOT EXISTS (
        SELECT 1 FROM \(table.quoted) AS current
        WHERE \(isSameKey(searching: "current", for: "version")) AND (\(list("current", layout.names)) IS \(list("version", layout.names))) IS TRUE)
      """, now)
    try table.database.run(
      """
      \(copy) WHERE NOT EXISTS (
        SELECT 1 FROM \(versions.quoted) AS version WHERE \(isSameKey(searching: "version", for: "current")) AND _valid_to IS NULL)
      """, now)
  }

  /// A history that the user has renamed, to archive it, has taken the index along, so its name is freed first.
  private func indexAfter(_ fill: () throws -> Void) throws {
    try table.database.execute("DROP INDEX IF EXISTS main.\(index.quotedName)")
    try fill()
    let key: String = layout.keyNames.map(\.quotedName).joined(separator: ", ")
    try table.database.execute(
      "CREATE INDEX main.\(index.quotedName) ON \(versions.name.quotedName) (\(key), _valid_to)")
  }

  /// The same for the same rows in any order.
  private func checksum(of rows: String) throws -> Int64 {
    let select: Statement = try table.database.prepare("SELECT \(layout.nameList) FROM \(rows)")
    var digester = RowDigester()
    var sum: Int64 = 0
    while try select.step() { sum &+= digester.digest(of: layout.columns.count, select.value) }
    return sum
  }

  private func run(_ statement: Statement, on row: Int64) throws {
    statement.bind(Value.integer(row), at: 1)
    try statement.run()
  }
}
