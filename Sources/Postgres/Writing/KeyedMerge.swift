import Model
import Running
import Scratch
import Tables

/// Adds, updates and removes rows by key, writing only those that differ. Removals come first and new rows last, so
/// that a value which a unique index of the user's guards can move.
struct KeyedMerge {
  private let rows: RowCopy
  private let write: TableWrite

  /// How many keys the run leaves a row for.
  let wantedCount: Int

  /// The staged rows that the table lacks, or has with other values, with `_freshet_new`.
  private static let differing: String = "pg_temp._freshet_differing"
  private static let removed: String = "pg_temp._freshet_removed"

  private var table: PostgresTable { rows.table }
  private var connection: Connection { rows.table.connection }
  private var keyList: String { rows.key.map(\.quoted).list }
  private var others: [PostgresTable.Column] {
    rows.columns.filter { column in !rows.key.contains { $0.number == column.number } }
  }

  /// A query for the keys of the rows that it has added, updated or removed.
  var touchedKeys: String {
    "SELECT \(keyList) FROM \(KeyedMerge.differing) UNION ALL SELECT \(keyList) FROM \(KeyedMerge.removed)"
  }

  /// Stages the last record of each key.
  init(rows: RowCopy, write: TableWrite) throws {
    self.rows = rows
    self.write = write
    let connection: Connection = rows.table.connection
    let keyList: String = rows.key.map(\.quoted).list
    var count: Int = try rows.stage()
    if try connection.hasRow("SELECT FROM \(RowCopy.staged) GROUP BY \(keyList) HAVING count(*) > 1") {
      let ranked: String = """
        (SELECT _freshet_ordinal, row_number() OVER key AS rank, count(*) OVER key AS total, bool_or(_freshet_wanted) OVER key AS counts
        FROM \(RowCopy.staged) WINDOW key AS (PARTITION BY \(keyList) ORDER BY _freshet_ordinal
          ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)) AS ranked
        """
      let found: Row? = try connection.rows(
        "SELECT count(*), min(_freshet_ordinal) FROM \(ranked) WHERE rank > 1 AND counts"
      ).first
      var repeats = RepeatedKeys(count: found?["count"].integer ?? 0)
      if let first: Int = found?["min"].integer { try repeats.noteFirst(at: first, of: rows.feed) }
      try write.judge(repeats) { try .withinARun(of: rows.feed) }
      count -= try connection.execute(
        "DELETE FROM \(RowCopy.staged) WHERE _freshet_ordinal IN (SELECT _freshet_ordinal FROM \(ranked) WHERE rank < total)"
      )
    }
    wantedCount =
      rows.feed.hasCondition ? try connection.count("\(RowCopy.staged) WHERE _freshet_wanted") : count
  }

  /// `scope` is a condition for the rows to remove if the source doesn't have them. `addStrangers` gets one for all
  /// that it doesn't have, and the table in which to list those that don't meet `where`.
  func merge(removingWithin scope: String?, addStrangers: (_ among: String, _ list: String) throws -> Void)
    throws -> Changes
  {
    let isFirstLoad: Bool = try table.isEmpty()
    let differs: String =
      others.isEmpty ? "false" : "ROW(\(values(in: "t"))) IS DISTINCT FROM ROW(\(values(in: "s")))"
    try connection.makeTemporary(
      KeyedMerge.differing,
      as: """
        SELECT s.*, t.ctid IS NULL AS _freshet_new FROM \(RowCopy.staged) AS s LEFT JOIN \(table.quoted) AS t ON \(rows.sameKey("s", "t"))
        WHERE s._freshet_wanted AND (t.ctid IS NULL OR \(differs))
        """)
    try connection.execute("ANALYZE \(KeyedMerge.differing) (\(keyList), _freshet_new)")
    let newRows: String = "\(KeyedMerge.differing) WHERE _freshet_new"
    let newCount: Int = try connection.count(newRows)
    var changes = Changes(removed: try remove(within: scope, adding: newCount, addStrangers: addStrangers))
    changes.updated = try update(connection.count("\(KeyedMerge.differing) WHERE NOT _freshet_new"))
    changes.added = try rows.insert(from: newRows, newCount, for: write)
    if changes.added > 0, !isFirstLoad {
      let landed = "EXISTS (SELECT FROM \(table.quoted) AS t WHERE \(rows.sameKey("s", "t")))"
      try note(
        .added,
        keys(of: "\(KeyedMerge.differing) AS s WHERE _freshet_new AND \(landed) ORDER BY _freshet_ordinal"))
    }
    return changes
  }

  private func values(in alias: String) -> String { others.map { $0.comparable(in: alias) }.list }

  private func keys(of source: String) throws -> [String] {
    try connection.rows("SELECT \(keyList) FROM \(source) LIMIT \(Change.limit)").map {
      Change.name(ofKey: $0.values)
    }
  }

  private func note(_ action: Change.Action, _ keys: [String]) {
    for key in keys { write.changeList.add(Change(action, key, in: write.table.table)) }
  }

  private func remove(
    within scope: String?, adding newCount: Int, addStrangers: (String, String) throws -> Void
  ) throws -> Int {
    let doomed = try DoomedRows(of: table)
    let isStaged = "EXISTS (SELECT FROM \(RowCopy.staged) AS s WHERE \(rows.sameKey("s", "t"))"
    let select =
      "SELECT t.tableoid, t.ctid, hashtextextended(ROW(\(keyList))::text COLLATE \"C\", 0) FROM \(table.quoted) AS t WHERE "
    if let scope {
      try doomed.addMissing("\(select)\(scope) AND NOT \(isStaged))", asFarAs: write.confirmation)
    }
    if rows.feed.hasCondition {
      try connection.execute("INSERT INTO \(DoomedRows.name) \(select)\(isStaged) AND NOT s._freshet_wanted)")
      try addStrangers("NOT \(isStaged))", "\(DoomedRows.name) (relation, place)")
    }
    let count: Int = try doomed.count()
    try connection.makeTemporary(
      KeyedMerge.removed,
      as: "SELECT \(keyList) FROM \(table.quoted) AS t WHERE \(count > 0 ? DoomedRows.isListed : "false")")
    guard count > 0 else { return 0 }
    let names: [String] = try keys(of: "\(KeyedMerge.removed) ORDER BY \(keyList)")
    let before: Int = try table.count()
    try write.deletionGuard.check(
      removing: count, of: before, leaving: before + newCount - count, from: "`\(write.table.table)`",
      noun: "row"
    ) { names }
    note(.removed, names)
    try doomed.remove(count, guard: write.deletionGuard)
    return count
  }

  private func update(_ expected: Int) throws -> Int {
    guard expected > 0 else { return 0 }
    let isOld: String = "NOT s._freshet_new AND \(rows.sameKey("s", "t"))"
    let marks: [String] = others.map {
      "(\($0.comparable(in: "t")) IS DISTINCT FROM \($0.comparable(in: "s")))::int"
    }
    try connection.forEach(
      """
      SELECT \(rows.key.map { "s." + $0.quoted }.list), array_to_string(ARRAY[\(marks.list)], '')
      FROM (SELECT * FROM \(KeyedMerge.differing) WHERE NOT _freshet_new ORDER BY _freshet_ordinal LIMIT \(Change.limit)) AS s
      JOIN \(table.quoted) AS t ON \(isOld) ORDER BY s._freshet_ordinal
      """
    ) { [others] row in
      let columns: [String] = zip(others, row.values.last?.text ?? "").filter { $1 == "1" }.map(\.0.name)
      write.changeList.add(
        Change(.updated, Change.name(ofKey: row.values.dropLast()), in: write.table.table, columns: columns))
    }
    func set(_ assignments: [String]) throws -> Int {
      try connection.execute(
        "UPDATE \(table.quoted) AS t SET \(assignments.list) FROM \(KeyedMerge.differing) AS s WHERE \(isOld)"
      )
    }
    let assignments: [String] = others.map { "\($0.quoted) = s.\($0.quoted)" }
    var count: Int = 0
    // PostgreSQL checks a unique index at each row, so values that change places are first taken out of the way.
    if let error: PostgresError = try connection.attempt(
      { count = try set(assignments) }, expecting: \.isDuplicate)
    {
      guard case let standIns = try standIns(), !standIns.isEmpty,
        try connection.attempt({ _ = try set(standIns) }, expecting: \.isOfTheStatement) == nil
      else { throw error }
      count = try set(assignments)
    }
    write.warnOfTurnedAway(expected - count)
    return count
  }

  /// Assignments of values that no other row needs, to the columns on which a unique index may depend.
  private func standIns() throws -> [String] {
    let unique: [Indexes.Index] = try Indexes(of: table).all.filter { $0.isUnique && !$0.isOwn }
    // A NULL would cut the links of the rows that refer to the value.
    let isReferred: Bool = try connection.hasRow(
      "SELECT FROM pg_constraint WHERE confrelid = \(table.id ?? 0)")
    // An expression is numbered 0, and could be made of any.
    return others.filter { column in unique.contains { !$0.columns.isDisjoint(with: [0, column.number]) } }
      .map {
        let unused: String = $0.isNumber ? "-floor(random() * 2e9)::int" : "gen_random_uuid()::text"
        let standIn: String = $0.isRequired || isReferred ? "(\(unused))::\($0.declaration)" : "NULL"
        return
          "\($0.quoted) = CASE WHEN \($0.comparable(in: "t")) IS DISTINCT FROM \($0.comparable(in: "s")) THEN \(standIn) ELSE t.\($0.quoted) END"
      }
  }
}
