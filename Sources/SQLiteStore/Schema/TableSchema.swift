import Formats
import Model
import SQLite
import Tables

/// A table as it stands in the destination, and the changes that freshet makes to its definition.
final class TableSchema {
  struct Column {
    let name: String

    /// The declared type, as written.
    let declaration: String
    let defaultValue: String?
    let isPrimaryKey: Bool
    let isRequired: Bool
    let isGenerated: Bool
    let affinity: Affinity
  }

  let name: String
  let database: Database

  /// Empty if there is no such table.
  private(set) var columns: [Column] = []
  private var indexes: [[UInt8]: Int] = [:]
  private var isStrict: Bool = false
  private var wasJustMade: Bool = false

  /// Those in which `rewrite` has changed what a query finds.
  private(set) var rewrittenRows: RowSet = RowSet()

  init(_ name: String, in database: Database) throws {
    self.name = name
    self.database = database
    if let row: Row = try database.rows(
      "SELECT type, wr, strict FROM pragma_table_list(?) WHERE schema = 'main'", name
    ).first {
      guard row["type"].text == "table", !row["wr"].isTrue else {
        throw Failure(
          .persist, .config,
          "`\(name)` in \(database.path) is a view, a virtual table or a table WITHOUT ROWID, which freshet can't keep",
          hint: "choose another name for `table`")
      }
      isStrict = row["strict"].isTrue
    }
    try reload()
  }

  var exists: Bool { !columns.isEmpty }
  var quoted: String { "main." + name.quotedName }

  subscript(column: String) -> Column? { indexes[column.folded].map { columns[$0] } }

  /// A name for SQLite's row number that no column hides.
  var rowNumber: String {
    get throws(Failure) {
      guard let free: String = ColumnMap.rowNumberNames.first(where: { self[$0] == nil }) else {
        throw Failure(
          .persist, .config, "`\(name)` has columns named rowid, _rowid_ and oid", hint: "rename one of them")
      }
      return free
    }
  }

  func isEmpty() throws -> Bool { try !exists || !database.hasRow("SELECT 1 FROM \(quoted)") }
  func count() throws -> Int { try database.integer("SELECT count(*) FROM \(quoted)") ?? 0 }

  /// A `ColumnSample` of the rows that meet a condition.
  func sample(_ column: String, limit: Int, within scope: String?) throws -> (filled: Int, size: Int) {
    let counts: Row? = try database.rows(
      """
      SELECT count(value) AS filled, count(*) AS rows FROM (
        SELECT \(column.quotedName) AS value FROM \(quoted) WHERE \(scope ?? RowScope.everyRow)
        ORDER BY \(rowNumber) DESC LIMIT \(limit))
      """
    ).first
    return (counts?["filled"].integer ?? 0, counts?["rows"].integer ?? 0)
  }

  /// From a query for row numbers.
  func rows(of query: String, where isWanted: (Int64) -> Bool = { _ in true }) throws -> RowSet {
    let statement: Statement = try database.prepare(query)
    var rows = RowSet()
    while try statement.step() {
      if case let row = statement.integer(at: 0), isWanted(row) { rows.insert(row) }
    }
    return rows
  }

  /// Their names, folded. Empty if the table has no such index.
  func columns(ofIndex index: String) throws -> Set<[UInt8]?> {
    let indexed: [Row] = try database.rows(
      "SELECT part.name FROM pragma_index_list(?) AS list, pragma_index_info(list.name) AS part WHERE list.name = ? COLLATE NOCASE",
      name, index)
    return Set(indexed.map { $0["name"].text?.folded })
  }

  /// Whether the user has put an index, constraint or trigger on it.
  func hasAttachments() throws -> Bool {
    guard !wasJustMade else { return false }
    return try columns.contains(where: \.isPrimaryKey) || !usersIndexes().isEmpty
      || database.hasRow(
        "SELECT 1 FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE", name)
  }

  /// Whether the user has told SQLite to drop a row, rather than fail, when a constraint is broken.
  func resolvesConflicts() throws -> Bool {
    guard try columns.contains(where: { $0.isPrimaryKey || $0.isRequired }) || !usersIndexes().isEmpty else {
      return false
    }
    return try database.hasRow(
      "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ? COLLATE NOCASE AND sql LIKE '%on% conflict %'",
      name)
  }

  /// Whether its definition starts as `add` writes one. If not, its declared types are the user's choice.
  func isOwnMake() throws -> Bool {
    try database.hasRow(
      "SELECT 1 FROM sqlite_master WHERE name = ?1 COLLATE NOCASE AND instr(sql, ?2)", name, "\" (\n  \"")
  }

  /// Hands `body` each row's values in these columns, for as long as it returns true. It is one pass over
  /// the table, or two if the columns and the row number are more than a result can hold.
  func scan(
    _ names: [String], _ body: (_ columns: Range<Int>, _ row: Statement) throws -> Bool
  ) throws {
    for start in stride(from: 0, to: names.count, by: Limits.columns - 1) {
      let part: Range<Int> = start..<min(start + Limits.columns - 1, names.count)
      let select: Statement = try database.prepare(
        "SELECT \(names[part].map(\.quotedName).joined(separator: ", ")), \(rowNumber) FROM \(quoted) NOT INDEXED"
      )
      while try select.step(), try body(part, select) {}
    }
  }

  /// Changes the values of these columns where `change`, which gets a column's index, gives a new one.
  func rewrite(_ names: [String], isChange: Bool = true, _ change: (Int, Value) -> Stored?) throws {
    var updates: [Int: Statement] = [:]
    try scan(names) { part, row in
      let values: [Stored?] = part.map { change($0, row.value(at: $0 - part.lowerBound)) }
      guard values.contains(where: { $0 != nil }) else { return true }
      let update: Statement = try updates[part.lowerBound] ?? updating(names[part])
      updates[part.lowerBound] = update
      for (index, value) in values.enumerated() {
        update.bind(Value.integer(value == nil ? 0 : 1), at: 2 * index)
        try update.bind(value ?? .null, at: 2 * index + 1)
      }
      update.bind(Value.integer(row.integer(at: part.count)), at: 2 * part.count)
      try update.run()
      if isChange { rewrittenRows.insert(row.integer(at: part.count)) }
      return true
    }
  }

  /// Makes the table if it isn't there. ALTER TABLE would read the whole schema again for each column.
  func add(_ added: [(name: String, type: ColumnType?)]) throws {
    guard !added.isEmpty else { return }
    let definitions: [String] = added.map { "\($0.name.quotedName) \(declaration(for: $0.type))".trimmed }
    guard exists else {
      try database.execute("CREATE TABLE \(quoted) (\n  \(definitions.joined(separator: ",\n  "))\n)")
      wasJustMade = true
      return try reload()
    }
    let expected: [String] =
      columns.map { "\($0.name) \($0.declaration)" } + added.map { "\($0.name) \(declaration(for: $0.type))" }
    try editDefinition(expecting: expected) { [count = columns.count] in $0.adding(definitions, after: count)
    }
  }

  /// Changes or drops declared types.
  func redeclare(_ changes: [(name: String, type: ColumnType?)]) throws {
    guard !changes.isEmpty else { return }
    var wanted: [Int: String] = [:]
    for change in changes {
      if let index: Int = indexes[change.name.folded] { wanted[index] = declaration(for: change.type) }
    }
    let expected: [String] = columns.enumerated().map { "\($1.name) \(wanted[$0] ?? $1.declaration)" }
    try editDefinition(expecting: expected) { $0.replacingTypes(wanted) }
  }

  /// An index on an expression can depend on a column's declared type.
  func rebuildUsersIndexes() throws {
    for index in try usersIndexes() { try database.execute("REINDEX main.\(index.quotedName)") }
  }

  /// Whether the column is another name for the row number, and so can hold only integers.
  func isRowNumber(_ column: Column) -> Bool {
    column.isPrimaryKey && column.declaration.lowercased() == "integer"
      && columns.count(where: \.isPrimaryKey) == 1
  }

  /// As SQLite's manual describes for changes that leave the stored bytes alone. Unlike a rebuild, this
  /// can't lose the user's indexes, triggers, views or constraints, and it takes no time on a large table.
  private func editDefinition(expecting expected: [String], _ edit: (CreateStatement) -> String) throws {
    let entry: String = "type = 'table' AND name = ?1 COLLATE NOCASE"
    let sql: String =
      try database.rows("SELECT sql FROM sqlite_master WHERE \(entry)", name).first?["sql"].text ?? ""
    let version: Int = try database.integer("PRAGMA schema_version") ?? 0
    try database.execute("PRAGMA writable_schema = ON")
    try database.run("UPDATE sqlite_master SET sql = ?2 WHERE \(entry)", name, edit(CreateStatement(sql)))
    try database.execute("PRAGMA schema_version = \(version + 1); PRAGMA writable_schema = RESET")
    try reload()
    guard columns.map({ "\($0.name) \($0.declaration)" }) == expected else {
      throw Failure(
        .persist, .storage, "the columns of `\(name)` can't be changed",
        hint: "rename the table, and let freshet make a new one")
    }
  }

  /// Each column has two parameters: whether it changes, and to what.
  private func updating(_ names: ArraySlice<String>) throws -> Statement {
    let assignments: [String] = names.map(\.quotedName).map { "\($0) = iif(?, ?, \($0))" }
    return try database.prepare(
      "UPDATE \(quoted) SET \(assignments.joined(separator: ", ")) WHERE \(rowNumber) = ?")
  }

  private func usersIndexes() throws -> [String] {
    try database.rows("SELECT name FROM pragma_index_list(?)", name).compactMap { $0["name"].text }.filter {
      !$0.hasPrefix("_freshet_")
    }
  }

  private func declaration(for type: ColumnType?) -> String {
    type?.rawValue.uppercased() ?? (isStrict ? "ANY" : "")
  }

  private func reload() throws {
    columns = try database.rows("SELECT * FROM pragma_table_xinfo(?, 'main')", name).map { row in
      let type: String = row["type"].text ?? ""
      return Column(
        name: row["name"].text ?? "", declaration: type, defaultValue: row["dflt_value"].text,
        isPrimaryKey: row["pk"].isTrue, isRequired: row["notnull"].isTrue, isGenerated: row["hidden"].isTrue,
        affinity: isStrict && type.lowercased() == "any" ? .none : Affinity(declaration: type))
    }
    indexes = Dictionary(columns.enumerated().map { ($1.name.folded, $0) }) { first, _ in first }
  }
}

extension Affinity {
  /// By the rules in section 3.1 of SQLite's "Datatypes" page.
  init(declaration: String) {
    let type: String = declaration.lowercased()
    func has(_ words: String...) -> Bool { words.contains(where: type.contains) }
    self =
      has("int")
      ? .integer
      : has("char", "clob", "text")
        ? .text : has("blob") || type.isEmpty ? .none : has("real", "floa", "doub") ? .real : .numeric
  }
}

extension TableLayout {
  var nameList: String { names.map(\.quotedName).joined(separator: ", ") }
}
