import Formats
import Migrations
import Model
import SQLite
import Tables

/// It reads every format, since only a write migrates.
struct SQLiteState: StateTables {
  let database: Database

  static let migrator: Migrator = Migrator(
    scripts: Migrations.destination, ledger: .table("_freshet_version"))
  private static let firstWithTaps: Int = 4

  func row(of table: TableJob) throws -> Row? {
    guard try SQLiteState.migrator.version(of: database) > 0 else { return nil }
    return try database.rows("SELECT * FROM _freshet_tables WHERE name = ?", table.table).first
  }

  func forEachPart(of table: TableJob, _ body: (Row) -> Void) throws {
    try database.forEachRow("SELECT * FROM _freshet_sources WHERE table_name = ?", table.table, body)
  }

  func fields(of table: TableJob) throws -> [(identity: Field.Identity, column: String)] {
    try database.rows("SELECT field, name FROM _freshet_columns WHERE table_name = ?", table.table).map {
      (Field.Identity(stored: $0["field"].text ?? ""), $0["name"].text ?? "")
    }
  }

  func tapRow(of job: String, beside table: TableJob) throws -> Row? {
    guard try SQLiteState.migrator.version(of: database) >= SQLiteState.firstWithTaps else { return nil }
    return try database.rows("SELECT * FROM _freshet_taps WHERE job = ?", job).first
  }

  func recall(_ table: TableJob, for job: String) throws -> Recollection {
    try recall(table, for: job) { try isIntact(table, hasRows: $0.hasRows) }
  }

  func save(_ row: Row, of table: TableJob) throws {
    try put(["name"] + row.names, [table.table.stored] + row.values, into: "_freshet_tables")
  }

  func save(parts: [Row], forgetting ids: [String], of table: TableJob) throws {
    for id in ids {
      try database.run("DELETE FROM _freshet_sources WHERE table_name = ? AND source = ?", table.table, id)
    }
    for row in parts {
      try put(["table_name"] + row.names, [table.table.stored] + row.values, into: "_freshet_sources")
    }
  }

  func forgetParts(of table: TableJob) throws {
    try database.run("DELETE FROM _freshet_sources WHERE table_name = ?", table.table)
  }

  func forgetDigests(of table: TableJob) throws {
    try database.run("UPDATE _freshet_sources SET content_digest = NULL WHERE table_name = ?", table.table)
  }

  func save(fields: [MappedColumn], of table: TableJob) throws {
    try database.run("DELETE FROM _freshet_columns WHERE table_name = ?", table.table)
    for field in fields {
      try database.run(
        "INSERT INTO _freshet_columns VALUES (?, ?, ?)", table.table, field.identity.text, field.name)
    }
  }

  func save(tap row: Row, beside table: TableJob) throws {
    try put(row.names, row.values, into: "_freshet_taps")
  }

  private func put(_ names: [String], _ values: [Stored], into table: String) throws {
    _ = try database.rows(
      "INSERT OR REPLACE INTO \(table) (\(names.joined(separator: ", "))) VALUES (?\(String(repeating: ", ?", count: names.count - 1)))",
      values: values)
  }

  private func isIntact(_ table: TableJob, hasRows: Bool) throws -> Bool {
    let isColumnGone: Bool = try database.hasRow(
      "SELECT 1 FROM _freshet_columns WHERE table_name = ?1 AND name COLLATE NOCASE NOT IN (SELECT name FROM pragma_table_xinfo(?1))",
      table.table)
    guard !isColumnGone, hasRows else { return !isColumnGone }
    for name in [table.table] + (table.keepsHistory ? [table.historyTable] : []) {
      guard try database.hasRow("SELECT 1 FROM pragma_table_xinfo(?)", name),
        try database.hasRow("SELECT 1 FROM \(name.quotedName)")
      else { return false }
    }
    return true
  }
}
