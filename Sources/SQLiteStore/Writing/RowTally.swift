import Bytes
import Model
import SQLite
import Tables

/// Compares a table without a key with a run's rows, as multisets. It goes by digest, in SQLite's
/// temporary storage so that memory stays flat.
final class RowTally {
  private let feed: RowFeed
  private let schema: TableSchema
  private let scope: String

  /// How many rows both start with. Those are not tallied.
  private(set) var shared: Int = 0

  /// The ordinal of the first row after those; nil if the run has no more.
  private(set) var firstDifference: Int?

  /// Whether the stored rows go on after those.
  private(set) var hasOtherRows: Bool = false

  /// It moves the feed on. `scope` is a condition for the stored rows to compare.
  init(feed: RowFeed, schema: TableSchema, within scope: String) throws {
    self.feed = feed
    self.schema = schema
    self.scope = scope
    let stored: Statement = try select(feed.layout.nameList)
    try feed.rewind()
    var (hasStored, hasIncoming) = (try stored.step(), try feed.nextWanted())
    while hasStored, hasIncoming,
      feed.values.indices.allSatisfy({ stored.value(at: $0).isSame(as: feed.values[$0]) })
    {
      shared += 1
      hasStored = try stored.step()
      hasIncoming = try feed.nextWanted()
    }
    firstDifference = hasIncoming ? feed.ordinal : nil
    hasOtherRows = hasStored
    if hasStored { try tally(stored) }
  }

  func discard() { try? schema.database.execute("DROP TABLE IF EXISTS temp._freshet_tally") }

  /// The rows that would really come and go.
  func changes() throws -> Changes {
    let sums: Row? = try schema.database.rows(
      "SELECT sum(max(net, 0)) AS added, sum(max(-net, 0)) AS removed FROM (SELECT sum(weight) AS net FROM _freshet_tally GROUP BY high, low)"
    ).first
    return Changes(added: sums?["added"].integer ?? 0, removed: sums?["removed"].integer ?? 0)
  }

  /// A query for the ordinals of the rows that the run has more often than the table.
  func surplus() throws -> Statement { try unmatched(order: "ASC", keeping: "net > 0") }

  /// The stored rows that the table has more often than the run.
  func missingRows() throws -> RowSet {
    var missing = RowSet()
    guard hasOtherRows else { return missing }
    let ordinals: Statement = try unmatched(order: "DESC", keeping: "net < 0")
    let rows: Statement = try select(schema.rowNumber)
    var position = Int64(shared)
    while try ordinals.step() {
      while position > ordinals.integer(at: 0), try rows.step() { position -= 1 }
      missing.insert(rows.integer(at: 0))
    }
    return missing
  }

  private func unmatched(order: String, keeping condition: String) throws -> Statement {
    try schema.database.prepare(
      """
      SELECT ordinal FROM (SELECT ordinal, sum(weight) OVER (PARTITION BY high, low ORDER BY ordinal \(order)) AS net FROM _freshet_tally)
      WHERE \(condition) ORDER BY ordinal \(order)
      """)
  }

  private func select(_ columns: String) throws -> Statement {
    try schema.database.prepare(
      "SELECT \(columns) FROM \(schema.quoted) WHERE \(scope) ORDER BY \(schema.rowNumber)")
  }

  /// A stored row's ordinal counts down from -1.
  private func tally(_ stored: Statement) throws {
    try schema.database.execute(
      "CREATE TEMP TABLE _freshet_tally (high INTEGER, low INTEGER, weight INTEGER, ordinal INTEGER)")
    let insert: Statement = try schema.database.prepare("INSERT INTO _freshet_tally VALUES (?, ?, ?, ?)")
    let hasher = SHA256()
    var bytes: [UInt8] = []
    func add(ordinal: Int, _ value: (Int) -> Value) throws {
      bytes.removeAll(keepingCapacity: true)
      for index in feed.values.indices { value(index).encode(to: &bytes) }
      bytes.withUnsafeBytes(hasher.add)
      hasher.finish().withUnsafeBytes { digest in
        for half in 0..<2 {
          insert.bind(Value.integer(digest.loadUnaligned(fromByteOffset: half * 8, as: Int64.self)), at: half)
        }
      }
      insert.bind(Value.integer(ordinal < 0 ? -1 : 1), at: 2)
      insert.bind(Value.integer(Int64(ordinal)), at: 3)
      try insert.run()
    }
    var ordinal: Int = 0
    repeat {
      ordinal -= 1
      try add(ordinal: ordinal, stored.value)
    } while try stored.step()
    guard firstDifference != nil else { return }
    repeat { try add(ordinal: feed.ordinal) { feed.values[$0] } } while try feed.nextWanted()
  }
}
