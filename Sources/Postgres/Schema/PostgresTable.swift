import Formats
import Model
import OS
import SQLite
import Scratch
import Tables

/// A table as it stands in the destination.
final class PostgresTable: StoredTable {
  let connection: Connection
  let schema: String
  let name: String
  private let hasState: Bool

  /// Nil if there is no such table.
  private(set) var id: Int?
  private(set) var columns: [Column] = []
  private var indexes: [[UInt8]: Int] = [:]
  private(set) var wasJustMade: Bool = false

  /// PostgreSQL's 1,600, less room for those that staged rows have besides.
  static let columnLimit: Int = 1500

  init(_ name: String, in schema: String, on connection: Connection, hasState: Bool) throws {
    self.connection = connection
    self.schema = schema
    self.name = name
    self.hasState = hasState
    try reload()
  }

  var quoted: String { "\(schema.quotedName).\(name.quotedName)" }
  var claim: ConfigClaim? { nil }
  var columnNames: [String] { columns.map(\.name) }

  subscript(column: String) -> Column? { indexes[ColumnName.stored(column).folded].map { columns[$0] } }
  subscript(names: [String]) -> [Column] { names.compactMap { self[$0] } }

  func name(of column: String) -> String? { self[column]?.name }
  func isGenerated(_ column: String) -> Bool { self[column]?.isGenerated == true }
  func isEmpty() throws -> Bool { try id == nil || !connection.hasRow("SELECT FROM \(quoted)") }
  func count() throws -> Int { try connection.count(quoted) }
  func dropKey() throws { try Indexes(of: self).drop(.key) }
  func index(parentKey columns: [String]) throws { try Indexes(of: self).keep(.parent, on: self[columns]) }

  func holdsValues(in column: String) throws -> Bool {
    try self[column].map { try connection.hasRow("SELECT FROM \(quoted) WHERE \($0.quoted) IS NOT NULL") }
      ?? false
  }

  func earlierValues() throws -> EarlierValues {
    EarlierValues(in: try Database(path: "")) { [self] key, names in
      guard self[key].count == key.count, try Indexes(of: self).hasUnique(on: self[key]) else { return nil }
      let select = "SELECT \(names.map { self[$0]?.quoted ?? "NULL" }.list) FROM \(quoted) WHERE "
      return { [self] values in
        let pairs: [(column: Column, value: Stored)] = Array(zip(self[key], values))
        guard pairs.allSatisfy({ $0.column.mayHold(key: $0.value) }) else { return nil }
        var found: [KeptCell]?
        try connection.forEachRow(of: select + pairs.map { "\($0.quoted) = \($1.literal)" }.allOf) {
          found = try $0.cells
        }
        return found
      }
    }
  }

  /// Any write would take this lock. To wait for it first tells that wait from work.
  func lockAsWriter() throws {
    if id != nil { try connection.execute("LOCK TABLE \(quoted) IN ROW EXCLUSIVE MODE") }
  }

  /// For one without a primary key, whose changes a publication would refuse.
  func identifyByAllValues() throws { try alter(["REPLICA IDENTITY FULL"]) }

  /// Makes the table if it isn't there. A declaration that is no `OwnType` is left to the user from then on.
  func add(_ added: [(name: String, declaration: String)]) throws {
    guard !added.isEmpty else { return }
    let definitions: [String] = added.map { "\(ColumnName.stored($0.name).quotedName) \($0.declaration)" }
    if id == nil {
      try connection.execute(
        "CREATE TABLE \(quoted) (\(definitions.list)); DELETE FROM \(types) WHERE table_name = \(name.literal)"
      )
      wasJustMade = true
    } else {
      try alter(definitions.map { "ADD COLUMN " + $0 })
    }
    try note(added)
  }

  /// Each value goes through its text.
  func retype(_ changes: [(column: Column, type: OwnType)]) throws {
    guard !changes.isEmpty else { return }
    try DependentViews(of: self, columns: changes.map(\.column)).setAside {
      try alter(
        changes.map {
          "ALTER COLUMN \($0.quoted) TYPE \($1.rawValue) USING \($0.text())::\($1.rawValue)"
        })
    }
    try note(changes.map { ($0.name, $1.rawValue) })
  }

  /// Every new reader would queue behind a change that waits for its lock, so it soon gives up.
  func changingDefinition(_ script: String) throws {
    try connection.execute("SET LOCAL lock_timeout = '2s'; \(script); \(TableLock.usualPatience)")
  }

  func alter(_ actions: [String]) throws { try changingDefinition("ALTER TABLE \(quoted) \(actions.list)") }

  private var types: String { "\(schema.quotedName)._freshet_types" }

  private func note(_ typed: [(name: String, declaration: String)]) throws {
    let rows: [Row] = typed.map {
      Row([
        "column_name": String(utf8: ColumnName.stored($0.name).folded), "name": $0.name, "relation": quoted,
        "type": $0.declaration,
      ])
    }
    try connection.put(rows, with: ("table_name", name), into: types, key: "table_name, column_name")
    try reload()
  }

  private func reload() throws {
    let find: String =
      "SELECT pg_class.oid, relname, relkind, row_security_active(pg_class.oid) AS hiding FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE nspname = \(schema.literal) AND "
    guard
      let found: Row = try connection.rows(
        "\(find) relname = \(name.literal) UNION ALL \(find) lower(relname::text COLLATE \"C\") = \(String(utf8: name.folded).literal) LIMIT 1"
      ).first
    else { return }
    // To fill it could overwrite another's table, and to fill a new one could leave the one that was meant stale.
    guard found["relname"].text == name else {
      throw Failure(
        .persist, .config,
        "the schema `\(schema.excerpt())` has no `\(name.excerpt())`, but has `\((found["relname"].text ?? "").excerpt())`, which differs only in letter case",
        hint: "spell `table` like that one, or rename one of them")
    }
    guard !found["hiding"].isTrue else {
      throw Failure(
        .persist, .config,
        "row-level security may hide rows of `\(name.excerpt())` from freshet, which would leave them stale",
        hint: "let its role own the table, without FORCE ROW LEVEL SECURITY, or give that role BYPASSRLS")
    }
    guard ["r", "p"].contains(found["relkind"].text) else {
      throw Failure(
        .persist, .config,
        "`\(name.excerpt())` in the schema `\(schema.excerpt())` is a view, or something else that is no table",
        hint: "choose another name for `table`")
    }
    id = found["oid"].integer

    let noted: [Row] =
      hasState
      ? try connection.rows(
        "SELECT *, relation::oid AS id FROM \(types) WHERE table_name = \(name.literal)") : []
    let notes: [[UInt8]: Row] = Dictionary(noted.map { (($0["column_name"].text ?? "").folded, $0) }) { $1 }
    columns = try connection.rows(
      """
      SELECT attname, attnum, format_type(atttypid, atttypmod) AS declaration, format_type(atttypid, -1) AS unbounded,
        attnotnull, attgenerated <> '' AS generated,
        coalesce(nullif(typbasetype, 0), atttypid) AS type, pg_get_expr(adbin, adrelid) AS usual, attidentity <> '' AS identity
      FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
      WHERE attrelid = \(id ?? 0) AND attnum > 0 AND NOT attisdropped ORDER BY attnum
      """
    ).map { row in
      let stored: String = row["attname"].text ?? ""
      let note: Row? = notes[stored.folded]
      let isOwn: Bool = note?["id"].integer == id && note?["type"] == row["declaration"]
      let isCounter: Bool = row["identity"].isTrue || row["usual"].text?.contains("nextval(") == true
      return Column(
        name: note?["name"].text ?? ColumnName.inJob(stored), storedName: stored,
        number: row["attnum"].integer ?? 0,
        declaration: row["declaration"].text ?? "", unboundedType: row["unbounded"].text ?? "",
        ownType: isOwn ? row["declaration"].text.flatMap(OwnType.init) : nil,
        typeId: row["type"].integer ?? 0, isRequired: row["attnotnull"].isTrue,
        isGenerated: row["generated"].isTrue,
        defaultValue: isCounter ? nil : row["usual"].text, isCounter: isCounter)
    }
    indexes = Dictionary(columns.enumerated().map { ($1.storedName.folded, $0) }) { first, _ in first }
  }
}
