import Model
import SQLite
import Tables

/// Makes a table without a key hold what the source holds, in the source's order.
///
/// Rows that both start with are left alone, so a growing log costs only its new rows. The counts
/// are of rows that really came and went, and a mere change of order writes nothing.
struct Replacement {
  let feed: RowFeed
  let schema: TableSchema
  let write: TableWrite

  /// `scope` is a condition for the rows that may be removed; with none, new rows are only added.
  func replace(within scope: String?) throws -> Changes {
    // Then some of the run's rows may be stored outside the scope.
    let hasPartialRows: Bool = write.coverage.hasPartialRows
    guard let scope else { return Changes(added: try addNewRows()) }
    guard hasPartialRows || write.confirmation.isNeeded else { return try replace(scope) }
    let compared: String = hasPartialRows ? RowScope.everyRow : scope
    let tally = try RowTally(feed: feed, schema: schema, within: compared)
    let missing: RowSet = try tally.missingRows()
    tally.discard()
    let removable: RowSet = try schema.rows(
      of: "SELECT \(schema.rowNumber) FROM \(schema.quoted) WHERE \(scope)", where: missing.contains)
    let gone: RowSet = try write.confirmation.confirmed(among: removable)
    guard gone.count < missing.count else { return try replace(compared) }
    try schema.database.execute(
      "DROP TABLE IF EXISTS temp._freshet_kept; CREATE TEMP TABLE _freshet_kept (row INTEGER PRIMARY KEY)")
    try missing.forEachRow {
      if !gone.contains($0) { try schema.database.run("INSERT INTO _freshet_kept VALUES (?)", $0) }
    }
    return try replace("\(compared) AND \(schema.rowNumber) NOT IN temp._freshet_kept")
  }

  private func replace(_ scope: String) throws -> Changes {
    let tally = try RowTally(feed: feed, schema: schema, within: scope)
    defer { tally.discard() }
    guard tally.hasOtherRows else { return Changes(added: try insertRest(after: tally)) }
    let changes: Changes = try tally.changes()
    guard !changes.isEmpty else { return changes }
    let row: String = try schema.rowNumber
    let rest: String =
      "\(scope) AND \(row) >= (SELECT \(row) FROM \(schema.quoted) WHERE \(scope) ORDER BY \(row) LIMIT 1 OFFSET \(tally.shared))"
    try check(changes, replacing: rest, by: tally)
    // Without a condition, SQLite drops the pages without visiting the rows.
    try schema.database.run(
      "DELETE FROM \(schema.quoted)"
        + (tally.shared == 0 && scope == RowScope.everyRow ? "" : " WHERE \(rest)"))
    _ = try insertRest(after: tally)
    return changes
  }

  private func insertRest(after tally: RowTally) throws -> Int {
    try feed.rewind()
    guard let first: Int = tally.firstDifference, try feed.advance(to: first) else { return 0 }
    return try BulkInsert.insertRest(of: feed, into: schema)
  }

  /// Inserts the rows that the source has more often than the table.
  private func addNewRows() throws -> Int {
    let tally = try RowTally(feed: feed, schema: schema, within: RowScope.everyRow)
    defer { tally.discard() }
    guard tally.hasOtherRows else { return try insertRest(after: tally) }
    let surplus: Statement = try tally.surplus()
    let insert: Statement = try BulkInsert.statement(for: feed.layout, schema: schema, rows: 1)
    try feed.rewind()
    var count: Int = 0
    while try surplus.step(), try feed.advance(to: Int(surplus.integer(at: 0))) {
      insert.bind(feed.values)
      try insert.run()
      count += 1
    }
    return count
  }

  private func check(_ changes: Changes, replacing rest: String, by tally: RowTally) throws {
    let owned: Set<[UInt8]> = Set(feed.layout.names.map(\.folded))
    let filled: TableSchema.Column? = try schema.columns.first { column in
      guard !owned.contains(column.name.folded), !column.isGenerated, !schema.isRowNumber(column) else {
        return false
      }
      let name: String = column.name.quotedName
      return try schema.database.hasRow(
        "SELECT 1 FROM \(schema.quoted) WHERE \(rest) AND \(name) IS NOT NULL AND \(name) IS NOT (\(column.defaultValue ?? "NULL"))"
      )
    }
    try write.checkReplacement(changes, of: schema.count(), usersColumn: filled?.name) {
      try tally.missingRows().first($0).map { "rowid \($0)" }
    }
  }
}
