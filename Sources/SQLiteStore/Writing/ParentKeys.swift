import Model
import SQLite
import Tables

struct ParentKeys: ReadParents {
  private let schema: TableSchema
  private let key: [String]

  /// A temporary table of their keys, as text.
  private let list: String

  /// Whether the table holds no others.
  private let areAll: Bool
  private let mayHaveOrphans: Bool

  private(set) var landed: RowSet = RowSet()

  init(feed: RowFeed, schema: TableSchema, areAll: Bool, mayHaveOrphans: Bool, omitted: Int?) throws {
    let database: Database = schema.database
    self.schema = schema
    key = feed.layout.keyNames
    list = "temp." + "_freshet_read_\(schema.name)".quotedName
    self.mayHaveOrphans = mayHaveOrphans
    let texts: String = key.indices.map { "text_\($0)" }.joined(separator: ", ")
    let marks: [String] = key.indices.map { "?\($0 + 2)" }
    try database.execute(
      "DROP TABLE IF EXISTS \(list); CREATE TABLE \(list) (ordinal, \(texts), PRIMARY KEY (\(texts))) WITHOUT ROWID"
    )
    let insert: Statement = try database.prepare(
      "INSERT OR REPLACE INTO \(list) VALUES (?1, \(RowScope.comparable(marks)))")
    try feed.rewind()
    while try feed.next() {
      guard feed.speaksOfChildren(in: omitted) else { continue }
      insert.bind(feed.isWanted ? Value.integer(Int64(feed.ordinal)) : .null, at: 0)
      for (position, column) in feed.layout.key.enumerated() {
        insert.bind(feed.values[column], at: position + 1)
      }
      try insert.run()
    }
    let landed: RowSet = try schema.rows(of: "SELECT ordinal FROM \(list) WHERE ordinal IS NOT NULL")
    self.areAll = try areAll && schema.count() == landed.count
    self.landed = landed
  }

  func discard() throws { try schema.database.execute("DROP TABLE \(list)") }

  /// A condition for the stored children of these parents, and of those that are gone. `columns` hold their
  /// parent's key.
  func scope(in children: TableSchema, columns: [String]) throws -> String {
    guard !areAll, columns.allSatisfy({ children[$0] != nil }) else { return RowScope.everyRow }
    try ParentKeys.index(children, by: columns)
    let row: String = try children.rowNumber
    let own: [String] = columns.map { "child." + $0.quotedName }
    // Only the text is exact, whatever types the two tables have come to have. The list lets the index be used.
    let isOfParent: [String] = own.enumerated().map { index, column in
      let text = "+parent.text_\(index)"
      return "\(column) IN (\(text), CAST(\(text) AS INTEGER)) AND \(RowScope.comparable([column])) = \(text)"
    }
    let rows: String = "temp._freshet_children"
    try schema.database.execute(
      """
      DROP TABLE IF EXISTS \(rows); CREATE TABLE \(rows) (row INTEGER PRIMARY KEY);
      INSERT OR IGNORE INTO \(rows) SELECT child.\(row) FROM \(list) AS parent CROSS JOIN \(children.quoted) AS child
        WHERE \(isOfParent.joined(separator: " AND "))
      """)
    if mayHaveOrphans {
      try schema.database.execute(
        """
        INSERT OR IGNORE INTO \(rows) SELECT child.\(row) FROM \(children.quoted) AS child
        WHERE json_array(\(RowScope.comparable(own))) NOT IN (
          SELECT json_array(\(RowScope.comparable(key.map { "parent." + $0.quotedName }))) FROM \(schema.quoted) AS parent)
        """)
    }
    return "\(row) IN \(rows)"
  }

  static func index(_ children: TableSchema, by columns: [String]) throws {
    let name: String = "_freshet_parent_" + children.name
    guard try children.columns(ofIndex: name) != Set(columns.map(\.folded)) else { return }
    try children.database.execute(
      """
      DROP INDEX IF EXISTS main.\(name.quotedName);
      CREATE INDEX main.\(name.quotedName) ON \(children.name.quotedName) (\(columns.map(\.quotedName).joined(separator: ", ")))
      """)
  }
}
