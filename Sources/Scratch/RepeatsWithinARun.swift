import Model
import SQLite
import Tables

extension RepeatedKeys {
  /// The rows that repeat a key which the same run had read. No change of the source between two runs
  /// explains those.
  package static func withinARun(of feed: RowFeed) throws -> RepeatedKeys {
    let database = try Database(path: "")
    let columns: String = (["run"] + feed.layout.key.map { "key\($0)" }).joined(separator: ", ")
    try database.execute("CREATE TABLE seen (\(columns), PRIMARY KEY (\(columns))) WITHOUT ROWID; BEGIN")
    let insert: Statement = try database.prepare(
      "INSERT OR IGNORE INTO seen VALUES (?\(String(repeating: ", ?", count: feed.layout.key.count)))")
    var repeats = RepeatedKeys()
    var first: Int?
    try feed.rewind()
    while try feed.nextWanted() {
      _ = try insert.firstRow(
        with: [.integer(Int64(feed.earlierRun ?? 0))] + feed.layout.key.map { Stored(feed.values[$0]) })
      guard database.changedRows == 0 else { continue }
      repeats.count += 1
      first = first ?? feed.ordinal
    }
    if let first { try repeats.noteFirst(at: first, of: feed) }
    return repeats
  }
}
