import Model

/// A table's indexes, of which freshet makes and drops only its own.
struct Indexes {
  enum Role: String {
    case key
    case parent
    case versions
  }

  struct Index {
    let name: String
    let isUnique: Bool
    let isPrimary: Bool

    /// Whether it is of columns alone, and of all rows.
    let isPlain: Bool
    let columns: Set<Int>

    var isOwn: Bool { name.hasPrefix("_freshet_") }
    func has(_ role: Role) -> Bool { name.hasPrefix("_freshet_\(role.rawValue)_") }
  }

  private let table: PostgresTable
  let all: [Index]

  init(of table: PostgresTable) throws {
    self.table = table
    all = try table.connection.rows(
      """
      SELECT relname, indisunique, indisprimary, indisvalid AND indpred IS NULL AND indexprs IS NULL AS plain,
        array_to_string((indkey::int2[])[0:indnkeyatts - 1], ' ') AS columns
      FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid WHERE indrelid = \(table.id ?? 0)
      """
    ).map { row in
      Index(
        name: row["relname"].text ?? "", isUnique: row["indisunique"].isTrue,
        isPrimary: row["indisprimary"].isTrue,
        isPlain: row["plain"].isTrue,
        columns: Set((row["columns"].text ?? "").split(separator: " ").compactMap { Int($0) }))
    }
  }

  func hasUnique(on columns: [PostgresTable.Column]) -> Bool {
    all.contains { $0.isUnique && $0.isPlain && $0.columns == Set(columns.map(\.number)) }
  }

  /// It is the primary key, which replication and most tools need, unless the table has one or may have rows without
  /// a key. The server refuses it if two rows have one key.
  func makeKey(on columns: [PostgresTable.Column], mayBePrimary: Bool) throws {
    try drop(.key)
    let list: String = columns.map(\.quoted).list
    if mayBePrimary, !all.contains(where: { $0.isPrimary && !$0.has(.key) }) {
      try table.alter(["ADD CONSTRAINT \(name(for: .key)) PRIMARY KEY (\(list))"])
    } else {
      try table.changingDefinition("CREATE UNIQUE INDEX \(name(for: .key)) ON \(table.quoted) (\(list))")
    }
  }

  func keep(_ role: Role, on columns: [PostgresTable.Column]) throws {
    guard !columns.isEmpty, !all.contains(where: { $0.has(role) && $0.columns == Set(columns.map(\.number)) })
    else { return }
    try drop(role)
    try table.changingDefinition(
      "CREATE INDEX \(name(for: role)) ON \(table.quoted) (\(columns.map(\.quoted).list))")
  }

  func drop(_ role: Role) throws {
    for index in all where index.has(role) {
      guard index.isPrimary else {
        try table.changingDefinition("DROP INDEX \(table.schema.quotedName).\(index.name.quotedName)")
        continue
      }
      try table.alter(["DROP CONSTRAINT \(index.name.quotedName)"])
      try table.alter(
        table.columns.filter { index.columns.contains($0.number) }.map {
          "ALTER COLUMN \($0.quoted) DROP NOT NULL"
        })
    }
  }

  /// With the table's id, since a table that the user has renamed takes its indexes along.
  private func name(for role: Role) -> String {
    "_freshet_\(role.rawValue)_\(table.name.cut(toBytes: 30))_\(table.id ?? 0)".quotedName
  }
}
