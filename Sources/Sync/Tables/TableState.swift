import Formats
import Migrations
import Model
import OS
import SQLite

/// What a destination remembers about one of its tables: its row of `_freshet_tables`.
struct TableState {
  var job: String
  let config: String
  var rowIdentity: String
  var isAdopted: Bool = false
  var hasRows: Bool = false
  var signature: String = ""
  var shape: Shape?
  var fullReadAt: Instant?
  var beganAt: Instant?
  var changes: Int = 0

  /// Those about its columns and keys that still stand. Nil in format 1.
  var warnings: [Warning]?
  var thousands: UInt8?

  /// For the table and for its history, the columns whose values have no one type.
  var mixedColumns: [String: Set<String>] = [:]

  static let migrator: Migrator = Migrator(
    scripts: Migrations.destination, ledger: .table("_freshet_version"))

  init(job: String, claim: ConfigClaim, table: TableJob) {
    self.job = job
    config = claim.stored
    rowIdentity = TableState.rowIdentity(of: table)
  }

  /// Nil if freshet has never written the table. It reads every format, since only a write migrates.
  init?(of table: String, in database: Database) throws {
    guard try TableState.migrator.version(of: database) > 0,
      let row: Row = try database.rows("SELECT * FROM _freshet_tables WHERE name = ?", table).first
    else { return nil }
    job = row["job"].text ?? ""
    config = row["config"].text ?? ""
    rowIdentity = row["row_identity"].text ?? ""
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

  /// What tells the table's rows apart. The order of a key's columns makes no difference.
  static func rowIdentity(of table: TableJob) -> String {
    table.appendColumn == nil ? table.key.map { String(utf8: $0.folded) }.sorted().json.text : "append"
  }

  func save(as table: String, in database: Database) throws {
    let mixed: [JSON] = mixedColumns.sorted { $0.key < $1.key }.flatMap { name, columns in
      columns.sorted().map { JSON(["table": name, "column": $0]) }
    }
    try database.run(
      "INSERT OR REPLACE INTO _freshet_tables VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", table, job,
      config,
      rowIdentity,
      isAdopted, hasRows,
      signature, shape?.json.text, fullReadAt, beganAt, changes, warnings?.json.text,
      thousands.map { String(utf8: [$0]) }, mixed.isEmpty ? nil : mixed.json.text)
  }

  /// Whether the table is still there as it was left, as far as a quick look can tell.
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
