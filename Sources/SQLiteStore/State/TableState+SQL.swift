import Formats
import Migrations
import Model
import SQLite
import Tables

/// As a row of `_freshet_tables`.
extension TableState {
  static let migrator: Migrator = Migrator(
    scripts: Migrations.destination, ledger: .table("_freshet_version"))

  /// Nil if freshet has never written the table. It reads every format, since only a write migrates.
  init?(of table: String, in database: Database) throws {
    guard try TableState.migrator.version(of: database) > 0,
      let row: Row = try database.rows("SELECT * FROM _freshet_tables WHERE name = ?", table).first
    else { return nil }
    self.init(
      job: row["job"].text ?? "", config: row["config"].text ?? "",
      rowIdentity: row["row_identity"].text ?? "")
    isAdopted = row["adopted"].isTrue
    hasRows = row["has_rows"].isTrue
    signature = row["signature"].text ?? ""
    shape = Shape(json: row["shape"].parsedJSON)
    beganAt = row["began_at"].instant
    fullReadAt = row["full_read_at"].instant
    changes = row["changes"].integer ?? 0
    warnings = row["warnings"].warnings
    thousands = row["thousands"].text?.utf8.first
    for pair in row["mixed_columns"].parsedJSON.elements {
      mixedColumns[pair["table"].string ?? "", default: []].insert(pair["column"].string ?? "")
    }
  }

  func save(as table: String, in database: Database) throws {
    let mixed: [JSON] = mixedColumns.sorted { $0.key < $1.key }.flatMap { name, columns in
      columns.sorted().map { JSON(["table": name, "column": $0]) }
    }
    try database.run(
      "INSERT OR REPLACE INTO _freshet_tables VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", table, job,
      config, rowIdentity, isAdopted, hasRows, signature, shape?.json.text, fullReadAt, beganAt, changes,
      warnings?.json.text,
      thousands.map { String(utf8: [$0]) }, mixed.isEmpty ? nil : mixed.json.text)
  }

  func isIntact(_ table: TableJob, in database: Database) throws -> Bool {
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
