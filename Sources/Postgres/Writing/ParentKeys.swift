import Formats
import Model
import Tables

struct ParentKeys: ReadParents {
  private let table: PostgresTable
  private let key: [String]

  /// A temporary table of their keys, as text and, so that a child's index can be used, as integers.
  private let list: String

  /// Whether the table holds no others.
  private let areAll: Bool
  private let mayHaveOrphans: Bool
  let landed: RowSet

  init(feed: RowFeed, table: PostgresTable, areAll: Bool, mayHaveOrphans: Bool, omitted: Int?) throws {
    let connection: Connection = table.connection
    self.table = table
    self.mayHaveOrphans = mayHaveOrphans
    key = feed.layout.keyNames
    list = "pg_temp._freshet_read_\(table.id ?? 0)"
    try connection.makeTemporary(
      list,
      columns: ["ordinal bigint", "wanted boolean"]
        + key.indices.map { "text_\($0) text, number_\($0) bigint" })
    try feed.rewind()
    try connection.copy(into: list) { stream in
      while try feed.next() {
        guard feed.speaksOfChildren(in: omitted) else { continue }
        let texts: [String] = feed.layout.key.map { Stored(feed.values[$0]).sqlText ?? "" }
        guard !texts.contains(where: { $0.utf8.contains(0) }) else { continue }
        try stream.add(Int64(feed.ordinal))
        try stream.add(feed.isWanted)
        for var text in texts {
          try stream.add(text)
          try stream.add(text.withUTF8(Numbers.canonicalInteger).map(Value.integer) ?? .null)
        }
        stream.endRow()
      }
    }
    try connection.execute("ANALYZE \(list)")
    var landed = RowSet()
    let texts: String = key.indices.map { "text_\($0) COLLATE \"C\"" }.list
    try connection.forEachRow(
      of:
        "SELECT ordinal FROM (SELECT DISTINCT ON (\(texts)) * FROM \(list) ORDER BY \(texts), ordinal DESC) AS last WHERE wanted ORDER BY 1"
    ) { landed.insert($0.text(at: 0).flatMap(Numbers.integer) ?? 0) }
    self.areAll = try areAll && table.count() == landed.count
    self.landed = landed
  }

  func discard() throws { try table.connection.execute("DROP TABLE \(list)") }

  /// For the stored children of these parents, and of those that are gone. `names` hold their parent's key.
  func condition(in scope: RowScope, by names: [String]) throws -> String {
    let columns: [PostgresTable.Column] = scope.table[names]
    guard !areAll, columns.count == key.count else { return RowScope.everyRow }
    let isOfRead: [String] = columns.enumerated().map { index, column in
      column.isInteger
        ? "t.\(column.quoted) = read.number_\(index)" : column.equals(text: "read.text_\(index)", in: "t")
    }
    // Only the text is exact, whatever types freshet has come to give the two tables.
    let isOfStored: [String] = zip(table[key], columns).map { parent, child in
      child.ownType == nil && parent.ownType != nil
        ? child.equals(text: "parent.\(parent.quoted)::text", in: "t")
        : parent.equals(text: "t.\(child.quoted)::text", in: "parent")
    }
    return try scope.condition(
      forAnyOf: ["EXISTS (SELECT FROM \(list) AS read WHERE \(isOfRead.allOf))"]
        + (mayHaveOrphans
          ? ["NOT EXISTS (SELECT FROM \(table.quoted) AS parent WHERE \(isOfStored.allOf))"] : []))
  }
}
