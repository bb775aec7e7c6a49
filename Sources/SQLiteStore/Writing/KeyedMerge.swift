import Model
import Running
import SQLite
import Tables

/// Adds, updates and removes rows by key, writing only those that differ.
///
/// Changes to stored rows wait in a temporary table until every record has been seen, so that a key
/// that comes twice is written once, with its last record, or not at all. New rows go in at once or,
/// if the user has a unique index, after the others have given up the values that they may need. A great
/// many wait too, so that the key's index can be made anew after them.
final class KeyedMerge {
  /// The statements on `_freshet_pending`.
  private struct Notes {
    let add: Statement
    let remove: Statement
  }

  private let feed: RowFeed
  private let schema: TableSchema
  private let history: History?
  private let uniqueColumns: [String]
  private var database: Database { schema.database }

  /// The stored rows that the source still has, and those of them that this run added.
  @exclusivity(unchecked) private var seen: RowSet = RowSet()
  @exclusivity(unchecked) private var added: RowSet = RowSet()

  /// The ordinals of the new records that wait.
  private var postponed: RowSet = RowSet()
  private var wantedPostponed: Int = 0
  private var firstRepeat: Int?
  private(set) var repeats: RepeatedKeys = RepeatedKeys()
  private(set) var names: RowNames

  /// How many inserts and updates the table's own rules passed over.
  private(set) var turnedAway: Int = 0

  /// In `_freshet_pending`, the ordinal of a record that `where` leaves out.
  private static let unwanted: Int64 = -1

  /// Until so many are added, the key's index is not worth making anew.
  private static let fewRows: Int = 10_000

  init(feed: RowFeed, schema: TableSchema, history: History?) throws {
    self.feed = feed
    self.schema = schema
    self.history = history
    names = try RowNames(schema: schema, layout: feed.layout)
    uniqueColumns = try schema.uniqueColumns(
      among: feed.layout.names.filter { !feed.layout.keyNames.contains($0) })
  }

  /// `scope` is a condition for the rows to remove if the source doesn't have them, and `strangers` a
  /// query for those that don't meet `where`.
  func merge(
    removingWithin scope: String?, strangers: String?, confirmation: Confirmation,
    guard deletionGuard: DeletionGuard
  ) throws -> Changes {
    try database.execute(
      "DROP TABLE IF EXISTS temp._freshet_pending; CREATE TEMP TABLE _freshet_pending (row INTEGER PRIMARY KEY, ordinal INTEGER)"
    )
    let bulk: Int? = try bulkSize()
    try compare(
      postponingFrom: uniqueColumns.isEmpty ? bulk.map { _ in KeyedMerge.fewRows } : 0, maySort: true,
      feed.next)
    var doomed = RowSet()
    if let scope {
      let query: String = "SELECT \(try schema.rowNumber) FROM \(schema.quoted) WHERE \(scope)"
      doomed = try confirmation.confirmed(among: schema.rows(of: query) { !seen.contains($0) })
    }
    try strangers.map { try schema.rows(of: $0) { !seen.contains($0) } }?.forEachRow { doomed.insert($0) }
    var withdrawn: Int = try addUnwantedRows(to: &doomed)
    var changes = Changes(removed: doomed.count - withdrawn)
    if changes.removed > 0 {
      let now: Int = try schema.count()
      try deletionGuard.check(
        removing: changes.removed, of: now - added.count, leaving: now + wantedPostponed - doomed.count,
        from: "`\(schema.name)`", noun: "row"
      ) { try names.keys(of: doomed, except: added) }
      try names.note(.removed, doomed, except: added)
    }
    changes.updated = try apply(removing: doomed)
    if postponed.count > 0, try postponed.count < bulk ?? .max || !addInBulk() {
      try feed.rewind()
      try compare(postponingFrom: nil, maySort: false, nextPostponed)
      doomed = RowSet()
      withdrawn += try addUnwantedRows(to: &doomed)
      _ = try apply(removing: doomed)
    }
    changes.added = added.count - withdrawn
    if let firstRepeat { try repeats.noteFirst(at: firstRepeat, of: feed) }
    try names.note(.added, added)
    if let history { try added.forEachRow(history.open) }
    try database.execute("DROP TABLE temp._freshet_pending")
    return changes
  }

  /// How many new rows it takes for a new index to be faster than putting scattered keys into the old
  /// one. Nil if that can't be, or may not be done.
  private func bulkSize() throws -> Int? {
    guard feed.count > 2 * KeyedMerge.fewRows,
      feed.layout.keyNames.contains(where: { schema[$0]?.affinity == .text }),
      try FirstLoad.mayIndexLast(feed: feed, schema: schema),
      let size: Int = try database.integer("SELECT max(\(schema.rowNumber)) / 4 FROM \(schema.quoted)")
    else { return nil }
    return size < feed.count ? max(size, KeyedMerge.fewRows) : nil
  }

  private func nextPostponed() throws -> Bool {
    while try feed.next() { if postponed.contains(Int64(feed.ordinal)) { return true } }
    return false
  }

  /// Returns false, and adds none, if two of the postponed records have one key.
  private func addInBulk() throws -> Bool {
    let index = KeyIndex(on: schema, columns: feed.layout.keyNames)
    let before: (seen: RowSet, added: RowSet) = (seen, added)
    try database.execute("SAVEPOINT bulk")
    try index.drop()
    let insert: Statement = try BulkInsert.statement(for: feed.layout, schema: schema, rows: 1)
    try feed.rewind()
    while try nextPostponed() { try add(with: insert) }
    let isDone: Bool = try index.create()
    try database.execute(isDone ? "RELEASE bulk" : "ROLLBACK TO bulk; RELEASE bulk")
    if !isDone { (seen, added) = before }
    return isDone
  }

  /// Postpones the new records once it has added `limit`. With `maySort`, `next` is the feed's own.
  private func compare(postponingFrom limit: Int?, maySort: Bool, _ next: () throws -> Bool) throws {
    let lookup = try KeyLookup(layout: feed.layout, schema: schema)
    defer { lookup.close() }
    var sorted = SortedLookup(feed: feed, schema: schema)
    let insert: Statement = try BulkInsert.statement(for: feed.layout, schema: schema, rows: 1)
    let notes = try Notes(
      add: database.prepare("INSERT OR REPLACE INTO _freshet_pending VALUES (?, ?)"),
      remove: database.prepare("DELETE FROM _freshet_pending WHERE row = ?"))
    while try next() {
      guard feed.isWanted || feed.hasWholeKey else { continue }
      if let found: KeyLookup.Found = try lookup.find(feed.values) {
        try note(found, at: feed.ordinal, isWanted: feed.isWanted, in: notes)
      } else if let limit, added.count >= limit {
        postpone(feed.ordinal, isWanted: feed.isWanted)
      } else if feed.isWanted {
        try add(with: insert)
      }
      guard maySort, sorted.isWorthwhile(afterSearches: lookup.searches) else { continue }
      lookup.close()
      return try sorted.findRest { ordinal, isWanted, found in
        guard let found else { return postpone(ordinal, isWanted: isWanted) }
        try note(found, at: ordinal, isWanted: isWanted, in: notes)
      }
    }
  }

  private func postpone(_ ordinal: Int, isWanted: Bool) {
    postponed.insert(Int64(ordinal))
    wantedPostponed += isWanted ? 1 : 0
  }

  @inline(__always) private func note(
    _ found: KeyLookup.Found, at ordinal: Int, isWanted: Bool, in notes: Notes
  ) throws {
    let isRepeat: Bool = !seen.insert(found.row)
    if isRepeat {
      firstRepeat = min(firstRepeat ?? ordinal, ordinal)
      repeats.count += 1
    }
    if found.differs || !isWanted {
      notes.add.bind(Value.integer(found.row), at: 0)
      notes.add.bind(Value.integer(isWanted ? Int64(ordinal) : KeyedMerge.unwanted), at: 1)
      try notes.add.run()
    } else if isRepeat {
      notes.remove.bind(Value.integer(found.row), at: 0)
      try notes.remove.run()
    }
  }

  private func add(with insert: Statement) throws {
    insert.bind(feed.values)
    try insert.run()
    // One of the user's triggers may have turned the row away.
    guard database.changedRows > 0 else {
      turnedAway += 1
      return
    }
    seen.insert(database.lastInsertedRow)
    added.insert(database.lastInsertedRow)
  }

  /// Returns how many of them this run had added.
  private func addUnwantedRows(to doomed: inout RowSet) throws -> Int {
    var withdrawn: Int = 0
    try schema.rows(of: "SELECT row FROM _freshet_pending WHERE ordinal = \(KeyedMerge.unwanted)").forEachRow
    { row in
      doomed.insert(row)
      if added.contains(row) { withdrawn += 1 }
    }
    return withdrawn
  }

  /// Returns how many rows from earlier runs it changed.
  private func apply(removing rows: RowSet) throws -> Int {
    let delete: Statement = try database.prepare("DELETE FROM \(schema.quoted) WHERE \(schema.rowNumber) = ?")
    try rows.forEachRow { row in
      try history?.close(row)
      delete.bind(Value.integer(row), at: 0)
      try delete.run()
    }
    defer { try? database.execute("DELETE FROM temp._freshet_pending") }
    // A value that moves from one row to another is free once the first has been updated.
    var (count, blocked) = try update(only: nil, mayBeBlocked: !uniqueColumns.isEmpty)
    for isLastTry in [false, true] where blocked.count > 0 {
      if isLastTry { try schema.vacate(uniqueColumns, of: blocked) }
      let again: (count: Int, blocked: RowSet) = try update(only: blocked, mayBeBlocked: !isLastTry)
      count += again.count
      blocked = again.blocked
    }
    return count
  }

  private func update(only rows: RowSet?, mayBeBlocked: Bool) throws -> (count: Int, blocked: RowSet) {
    let assignments: String = feed.layout.names.map { "\($0.quotedName) = ?" }.joined(separator: ", ")
    let update: Statement = try database.prepare(
      "UPDATE \(schema.quoted) SET \(assignments) WHERE \(schema.rowNumber) = ?")
    let pending: Statement = try database.prepare(
      "SELECT row, ordinal FROM _freshet_pending WHERE ordinal >= 0 ORDER BY ordinal")
    try feed.rewind()
    var count: Int = 0
    var blocked = RowSet()
    while try pending.step() {
      let row: Int64 = pending.integer(at: 0)
      guard rows?.contains(row) != false, try feed.advance(to: Int(pending.integer(at: 1))) else { continue }
      let isOld: Bool = !added.contains(row)
      if isOld, rows == nil { try names.noteUpdate(of: row, to: feed.values) }
      if isOld { try history?.close(row) }
      update.bind(feed.values)
      update.bind(Value.integer(row), at: feed.values.count)
      do {
        try update.run()
      } catch {
        guard mayBeBlocked, error.isConstraint, database.isInTransaction else { throw error }
        blocked.insert(row)
        continue
      }
      let isWritten: Bool = database.changedRows > 0
      if isOld { try history?.open(row) }
      if isOld, isWritten { count += 1 }
      if !isWritten {
        turnedAway += 1
        names.withdrawUpdate(of: row)
      }
    }
    return (count, blocked)
  }
}
