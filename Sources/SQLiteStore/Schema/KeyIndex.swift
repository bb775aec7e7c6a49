import Model
import SQLite

/// The unique index on a table's key. An index, unlike a PRIMARY KEY, can be made after a first
/// load, which is faster, and can be changed without rebuilding the table.
struct KeyIndex {
  private let schema: TableSchema
  private let columns: [String]

  init(on schema: TableSchema, columns: [String]) {
    self.schema = schema
    self.columns = columns
  }

  private var name: String { "_freshet_key_" + schema.name }

  /// Compared as bytes, even where the user has given a column another collation.
  var columnList: String { columns.map { $0.quotedName + " COLLATE BINARY" }.joined(separator: ", ") }

  /// An index follows a column that the user renames, and is then no longer the key's.
  func exists() throws -> Bool { try schema.columns(ofIndex: name) == Set(columns.map(\.folded)) }

  /// Also frees the name from a table that the user has renamed.
  func drop() throws { try schema.database.execute("DROP INDEX IF EXISTS main.\(name.quotedName)") }

  /// Returns false, and makes nothing, if two rows have one key.
  func create() throws -> Bool {
    try drop()
    do {
      try schema.database.execute(
        "CREATE UNIQUE INDEX main.\(name.quotedName) ON \(schema.name.quotedName) (\(columnList))")
      return true
    } catch {
      guard error.isConstraint else { throw error }
      return false
    }
  }
}
