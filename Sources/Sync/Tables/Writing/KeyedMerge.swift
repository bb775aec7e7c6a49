import Model
import SQLite

/// Adds, updates and removes rows by key, writing only those that differ.
///
/// New rows go in at once. Changes to stored rows wait in a temporary table until every record has
/// been seen, so that a key that comes twice is written once, with its last record, or not at all.
final class KeyedMerge {
  private let feed: RowFeed
  private let schema: TableSchema
  private let history: History?
  private var database: Database { schema.database }

  /// The stored rows that the source still has, and those of them that this run added.
  private var seen: RowSet = RowSet()
  private var added: RowSet = RowSet()
  private var repeats: (count: Int, first: String) = (0, "")

  /// In `_freshet_pending`, the ordinal of a record that `where` leaves out.
  private static let unwanted: Int64 = -1

  init(feed: RowFeed, schema: TableSchema, history: History?) {
    (self.feed, self.schema, self.history) = (feed, schema, history)
  }

  static func warning(repeats: Int, first: String) -> String {
    "\(repeats.counted("record")) repeated a key, and the last of each was kept; the first is \(first)"
  }

  /// `candidates` are queries for the row numbers to remove unless the source still has them.
  func merge(removing candidates: [String], guard deletionGuard: DeletionGuard) throws -> Changes {
    try database.execute("CREATE TEMP TABLE _freshet_pending (row INTEGER PRIMARY KEY, ordinal INTEGER)")
    try compare()
    if repeats.count > 0 {
      deletionGuard.run.remark(KeyedMerge.warning(repeats: repeats.count, first: repeats.first))
    }

    var doomed: RowSet = RowSet()
    var withdrawn: Int = 0
    try forEachRow(of: "SELECT row FROM _freshet_pending WHERE ordinal = \(KeyedMerge.unwanted)") { row in
      doomed.insert(row)
      if added.contains(row) { withdrawn += 1 }
    }
    for query in candidates { try forEachRow(of: query) { if !seen.contains($0) { doomed.insert($0) } } }
    var changes: Changes = Changes(added: added.count - withdrawn, removed: doomed.count - withdrawn)
    if changes.removed > 0 {
      let now: Int = try schema.count()
      try deletionGuard.check(
        removing: changes.removed, of: now - added.count, leaving: now - doomed.count,
        from: "`\(schema.name)`", noun: "row")
    }
    try remove(doomed)
    changes.updated = try update()
    if let history { try added.forEachRow(history.open) }
    try database.execute("DROP TABLE temp._freshet_pending")
    return changes
  }

  private func compare() throws {
    let lookup: KeyLookup = try KeyLookup(layout: feed.layout, schema: schema)
    defer { lookup.close() }
    let insert: Statement = try BulkInsert.statement(for: feed.layout, schema: schema, rows: 1)
    let note: Statement = try database.prepare("INSERT OR REPLACE INTO _freshet_pending VALUES (?, ?)")
    let forget: Statement = try database.prepare("DELETE FROM _freshet_pending WHERE row = ?")
    while try feed.next() {
      guard feed.isWanted || feed.hasWholeKey else { continue }
      guard let found: (row: Int64, differs: Bool) = try lookup.find(feed.values) else {
        guard feed.isWanted else { continue }
        insert.bind(feed.values)
        try insert.run()
        // One of the user's triggers may have turned the row away.
        guard database.changedRows > 0 else { continue }
        seen.insert(database.lastInsertedRow)
        added.insert(database.lastInsertedRow)
        continue
      }
      let isRepeat: Bool = !seen.insert(found.row)
      if isRepeat {
        repeats = (
          repeats.count + 1, repeats.count == 0 ? "\(feed.keyText), at \(feed.place)" : repeats.first
        )
      }
      if found.differs || !feed.isWanted {
        note.bind(Value.integer(found.row), at: 0)
        note.bind(Value.integer(feed.isWanted ? Int64(feed.ordinal) : KeyedMerge.unwanted), at: 1)
        try note.run()
      } else if isRepeat {
        forget.bind(Value.integer(found.row), at: 0)
        try forget.run()
      }
    }
  }

  private func remove(_ rows: RowSet) throws {
    let delete: Statement = try database.prepare("DELETE FROM \(schema.quoted) WHERE \(schema.rowNumber) = ?")
    try rows.forEachRow { row in
      try history?.close(row)
      delete.bind(Value.integer(row), at: 0)
      try delete.run()
    }
  }

  /// Returns how many rows from earlier runs it changed.
  private func update() throws -> Int {
    let assignments: String = feed.layout.names.map { "\($0.quotedName) = ?" }.joined(separator: ", ")
    let update: Statement = try database.prepare(
      "UPDATE \(schema.quoted) SET \(assignments) WHERE \(schema.rowNumber) = ?")
    let pending: Statement = try database.prepare(
      "SELECT row, ordinal FROM _freshet_pending WHERE ordinal >= 0 ORDER BY ordinal")
    try feed.rewind()
    var count: Int = 0
    while try pending.step(), try feed.advance(to: Int(pending.integer(at: 1))) {
      let row: Int64 = pending.integer(at: 0)
      let isOld: Bool = !added.contains(row)
      if isOld { try history?.close(row) }
      update.bind(feed.values)
      update.bind(Value.integer(row), at: feed.values.count)
      try update.run()
      if isOld { try history?.open(row) }
      count += isOld ? 1 : 0
    }
    return count
  }

  private func forEachRow(of query: String, _ body: (Int64) -> Void) throws {
    let statement: Statement = try database.prepare(query)
    while try statement.step() { body(statement.integer(at: 0)) }
  }
}
