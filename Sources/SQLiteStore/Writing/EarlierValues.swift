import Model
import SQLite
import Tables

/// Keeps in a temporary table what the records so far have given, in front of what the stored rows hold.
final class EarlierValues: ValuesByKey {
  private let schema: TableSchema

  /// Those that are asked in turn.
  private var lookups: [Statement] = []
  private var insert: Statement?
  private var width: Int = 0

  init(in schema: TableSchema) { self.schema = schema }

  func open(key: [String], columns: [String], startsStored: Bool) throws {
    let database: Database = schema.database
    func list(_ names: [String]) -> String { names.map(\.quotedName).joined(separator: ", ") }
    let match: String = key.map { "\($0.quotedName) COLLATE BINARY = ?" }.joined(separator: " AND ")
    width = columns.count
    try database.execute(
      "DROP TABLE IF EXISTS temp._freshet_latest; CREATE TEMP TABLE _freshet_latest (\(list(key + columns)), UNIQUE (\(list(key))))"
    )
    insert = try database.prepare(
      "INSERT OR REPLACE INTO temp._freshet_latest VALUES (?\(String(repeating: ", ?", count: key.count + width - 1)))"
    )
    lookups = [try database.prepare("SELECT \(list(columns)) FROM temp._freshet_latest WHERE \(match)")]
    guard startsStored, try KeyIndex(on: schema, columns: key).exists() else { return }
    let stored: [String] = columns.map { schema[$0] == nil ? "NULL" : $0.quotedName }
    lookups.append(
      try database.prepare("SELECT \(stored.joined(separator: ", ")) FROM \(schema.quoted) WHERE \(match)"))
  }

  func values(under key: [Stored]) throws -> [Stored]? {
    for lookup in lookups {
      defer { lookup.reset() }
      for (index, value) in key.enumerated() { try lookup.bind(value, at: index) }
      if try lookup.step() { return (0..<width).map { Stored(lookup.value(at: $0)) } }
    }
    return nil
  }

  func set(_ values: [Stored], under key: [Stored]) throws {
    for (index, value) in (key + values).enumerated() { try insert?.bind(value, at: index) }
    try insert?.run()
  }

  /// A large first load would leave as much in the temporary file.
  deinit {
    lookups = []
    insert = nil
    try? schema.database.execute("DROP TABLE IF EXISTS temp._freshet_latest")
  }
}
