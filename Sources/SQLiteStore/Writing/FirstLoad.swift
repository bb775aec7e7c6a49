import Model
import SQLite
import Tables

/// Fills an empty table that has a key: all rows first, and the index after, which is far faster
/// than looking each key up.
enum FirstLoad {
  static func isPossible(feed: RowFeed, schema: TableSchema) throws -> Bool {
    try schema.isEmpty() && mayIndexLast(feed: feed, schema: schema)
  }

  /// Only SQLite's index would see repeated keys, so nothing else may depend on the single rows.
  static func mayIndexLast(feed: RowFeed, schema: TableSchema) throws -> Bool {
    try !feed.hasCondition && feed.layout.keyNames.allSatisfy { schema[$0]?.affinity != Affinity.none }
      && !schema.hasAttachments()
  }

  static func load(feed: RowFeed, schema: TableSchema, index: KeyIndex) throws -> (
    changes: Changes, repeats: RepeatedKeys
  ) {
    try index.drop()
    var count: Int = try feed.nextWanted() ? BulkInsert.insertRest(of: feed, into: schema) : 0
    if try index.create() { return (Changes(added: count), RepeatedKeys()) }

    let row: String = try schema.rowNumber
    // The table was empty, so a row's number is its record's.
    let second: Int =
      try schema.database.integer(
        "SELECT min(\(row)) FROM \(schema.quoted) WHERE \(row) NOT IN (SELECT min(\(row)) FROM \(schema.quoted) GROUP BY \(index.columnList))"
      ) ?? 1
    try schema.database.run(
      "DELETE FROM \(schema.quoted) WHERE \(row) NOT IN (SELECT max(\(row)) FROM \(schema.quoted) GROUP BY \(index.columnList))"
    )
    var repeats = RepeatedKeys(count: schema.database.changedRows)
    count -= repeats.count
    try repeats.noteFirst(at: second - 1, of: feed)
    _ = try index.create()
    return (Changes(added: count), repeats)
  }
}
