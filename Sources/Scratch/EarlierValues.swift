import Formats
import Model
import SQLite
import Tables

/// Keeps in a temporary table what the records so far have given, in front of what the stored rows hold.
package final class EarlierValues: ValuesByKey {
  /// Gives the values of the stored row that has a key.
  package typealias Lookup = (_ key: [Stored]) throws -> [KeptCell]?

  private let database: Database
  private let makeLookup: (_ key: [String], _ columns: [String]) throws -> Lookup?
  private var stored: Lookup?
  private var select: Statement?
  private var insert: Statement?

  /// `stored` returns nil if the table has no such key.
  package init(
    in database: Database, stored: @escaping (_ key: [String], _ columns: [String]) throws -> Lookup?
  ) {
    self.database = database
    makeLookup = stored
  }

  package func open(key: [String], columns: [String], startsStored: Bool) throws {
    func list(_ names: [String]) -> String { names.map(\.quotedName).joined(separator: ", ") }
    let match: String = key.map { "\($0.quotedName) = ?" }.joined(separator: " AND ")
    try database.execute(
      "DROP TABLE IF EXISTS temp._freshet_latest; CREATE TEMP TABLE _freshet_latest (\(list(key + columns)), UNIQUE (\(list(key))))"
    )
    insert = try database.prepare(
      "INSERT OR REPLACE INTO temp._freshet_latest VALUES (?\(String(repeating: ", ?", count: key.count + columns.count - 1)))"
    )
    select = try database.prepare("SELECT \(list(columns)) FROM temp._freshet_latest WHERE \(match)")
    stored = startsStored ? try makeLookup(key, columns) : nil
  }

  package func values(under key: [Stored]) throws -> [KeptCell]? {
    try select?.firstRow(with: key)?.map { value in
      let bytes: [UInt8] = value.blob ?? []
      return KeptCell(kind: bytes.first.flatMap(CellKind.init) ?? .null, text: bytes.dropFirst())
    } ?? stored?(key)
  }

  /// Each is kept as a blob that starts with its kind.
  package func set(_ values: [KeptCell], under key: [Stored]) throws {
    _ = try insert?.firstRow(with: key + values.map { .blob([$0.kind.rawValue] + $0.text) })
  }

  /// A large first load would leave as much in the temporary file.
  deinit {
    stored = nil
    select = nil
    insert = nil
    try? database.execute("DROP TABLE IF EXISTS temp._freshet_latest")
  }
}

extension Statement {
  package func firstRow(with parameters: [Stored]) throws -> [Stored]? {
    defer { reset() }
    for (index, value) in parameters.enumerated() { try bind(value, at: index) }
    return try step() ? row().values : nil
  }
}
