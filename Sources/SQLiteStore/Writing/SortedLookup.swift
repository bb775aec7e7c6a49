import Model
import SQLite
import Tables

/// Finds the stored rows of many records at once. Looked up one by one, keys that are scattered over more
/// than the cache holds cost two reads each; sorted first, the index and the table are each read once.
struct SortedLookup {
  private let feed: RowFeed
  private let schema: TableSchema
  private let firstMisses: Int

  /// As they were at the last look.
  private var misses: Int
  private var searches: Int = 0
  private var ordinal: Int

  /// How many searches by key there are between two looks.
  private static let stretch: Int = 1024

  /// Fewer records aren't worth sorting.
  private static let fewRecords: Int = 10_000

  /// Twice the cache, so that filling it once doesn't count.
  private static let fewMisses: Int = 4096

  init(feed: RowFeed, schema: TableSchema) {
    self.feed = feed
    self.schema = schema
    firstMisses = schema.database.cacheMisses
    misses = firstMisses
    ordinal = feed.ordinal
  }

  /// Whether most of the latest records took a search by key, and many of those a read from the file.
  mutating func isWorthwhile(afterSearches count: Int) -> Bool {
    guard count >= searches + SortedLookup.stretch else { return false }
    let before: (misses: Int, ordinal: Int) = (misses, ordinal)
    misses = schema.database.cacheMisses
    searches = count
    ordinal = feed.ordinal
    return ordinal - before.ordinal < 2 * SortedLookup.stretch
      && misses - before.misses > SortedLookup.stretch / 4
      && misses - firstMisses > SortedLookup.fewMisses && feed.count - ordinal > SortedLookup.fewRecords
      && feed.layout.keyNames.allSatisfy { schema[$0]?.affinity != Affinity.none }
  }

  /// Hands over each record after the current one. Those of one row come together, and in their order.
  func findRest(_ take: (_ ordinal: Int, _ isWanted: Bool, _ found: KeyLookup.Found?) throws -> Void) throws {
    let parts: [String] = feed.layout.key.indices.map { "key_\($0)" }
    try schema.database.execute(
      "CREATE TEMP TABLE _freshet_keys (ordinal, digest, \(parts.joined(separator: ", ")))")
    try stageKeys()
    // As a subquery, SQLite would drop the sort as needless.
    try schema.database.execute(
      "CREATE TEMP TABLE _freshet_sorted AS SELECT * FROM _freshet_keys ORDER BY \(parts.joined(separator: ", "))"
    )
    try join(on: parts, take)
    try schema.database.execute("DROP TABLE temp._freshet_keys; DROP TABLE temp._freshet_sorted")
  }

  /// A record that isn't wanted has no digest.
  private func stageKeys() throws {
    let key: [Int] = feed.layout.key
    let insert: Statement = try schema.database.prepare(
      "INSERT INTO _freshet_keys VALUES (?, ?\(String(repeating: ", ?", count: key.count)))")
    var digester = RowDigester()
    while try feed.next() {
      guard feed.isWanted || feed.hasWholeKey else { continue }
      let values: UnsafeBufferPointer<Value> = feed.values
      insert.bind(Value.integer(Int64(feed.ordinal)), at: 0)
      insert.bind(
        feed.isWanted ? Value.integer(digester.digest(of: values.count) { values[$0] }) : .null, at: 1)
      for (position, column) in key.enumerated() { insert.bind(values[column], at: position + 2) }
      try insert.run()
    }
  }

  private func join(on parts: [String], _ take: (Int, Bool, KeyLookup.Found?) throws -> Void) throws {
    let row: String = try schema.rowNumber
    let match: [String] = zip(feed.layout.keyNames, parts).map {
      "stored.\($0.quotedName) COLLATE BINARY = +record.\($1)"
    }
    let records: Statement = try schema.database.prepare(
      """
      SELECT ordinal, digest, (SELECT stored.\(row) FROM \(schema.quoted) AS stored WHERE \(match.joined(separator: " AND ")))
      FROM _freshet_sorted AS record ORDER BY 3, 1
      """)
    let stored: Statement = try schema.database.prepare(
      "SELECT \(feed.layout.nameList) FROM \(schema.quoted) WHERE \(row) = ?")
    var digester = RowDigester()
    while try records.step() {
      var found: KeyLookup.Found?
      stored.bind(records.value(at: 2), at: 0)
      if try stored.step() {
        let digest: Int64 = digester.digest(of: feed.values.count, stored.value)
        found = (records.integer(at: 2), digest != records.integer(at: 1))
      }
      stored.reset()
      try take(Int(records.integer(at: 0)), !records.value(at: 1).isNull, found)
    }
  }
}
