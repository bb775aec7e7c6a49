import Formats
import Model
import OS
import SQLite

/// The persist stage: stores a harvest, inside the caller's transaction.
final class TableWriter {
  private let table: TableJob
  private let harvest: Harvest
  private let run: RunContext
  private let now: Instant
  private let schema: TableSchema
  private let claim: ConfigClaim
  private let previous: TableState?
  private var state: TableState

  init(_ table: TableJob, harvest: Harvest, database: Database, run: RunContext, at now: Instant) throws {
    (self.table, self.harvest, self.run, self.now) = (table, harvest, run, now)
    try TableState.migrator.migrateInTransaction(database)
    schema = try TableSchema(table.table, in: database)
    previous = try TableState(of: table.table, in: database)
    claim = ConfigClaim(
      of: run.workplace.configPath, on: Path.parent(of: FileSystem.realPath(table.database)))
    state = TableState(job: run.job.name, claim: claim, table: table)
    state.isAdopted = try previous?.isAdopted != false && !schema.isEmpty()
  }

  /// Also returns the table's count of changes.
  func write() throws -> (changes: Changes, count: Int) {
    try checkOwnership()
    let map: ColumnMap = try mapColumns()
    var changes: Changes = Changes()
    if !map.entries.isEmpty {
      changes = try writeRows(
        TableLayout(table, map: map, rows: harvest.rows, schema: schema, run: run), map: map)
    } else if harvest.rows.count > 0 {
      run.remark("the records have no fields, so there is nothing to store")
    }
    try map.save(for: schema)
    state.hasRows = try !schema.isEmpty()
    (state.signature, state.shape) = (table.contentSignature, harvest.shape)
    state.beganAt = harvest.beganAt ?? (harvest.isFullRead ? nil : previous?.beganAt)
    if isEdited { try schema.database.run("DELETE FROM _freshet_sources WHERE table_name = ?", table.table) }
    try SourceState.save(harvest.sourceChanges, of: table.table, in: schema.database)
    state.fullReadAt = harvest.isFullRead ? now : previous?.fullReadAt
    state.changes = (previous?.changes ?? 0) &+ (changes.isEmpty ? 0 : 1)
    try state.save(as: table.table, in: schema.database)
    return (changes, state.changes)
  }

  private var isEdited: Bool { previous?.signature != table.contentSignature }
  private var deletionGuard: DeletionGuard {
    DeletionGuard(rule: table.deletion, run: run, isAdopted: state.isAdopted)
  }

  private func checkOwnership() throws {
    guard let previous, schema.exists else { return }
    // A copy of the config with the very same job, as in a new release's folder, does no harm.
    let rival: String? = isEdited ? claim.rival(stored: previous.config) : nil
    if previous.job != state.job || rival != nil {
      try deletionGuard.refuse(
        "the table `\(table.table)` belongs to the job `\(previous.job)`\(rival.map { " of \($0)" } ?? ""), and this run would take it over",
        orElse: "choose another `table`")
    }
    guard previous.rowIdentity != state.rowIdentity else { return }
    if try !schema.isEmpty() {
      func describe(_ identity: String) -> String {
        identity == "append" ? "`append`" : identity == "[]" ? "no key" : "the key \(identity)"
      }
      try deletionGuard.refuse(
        "the table `\(table.table)` was filled with \(describe(previous.rowIdentity)), but the job now has \(describe(state.rowIdentity)), so rows could be lost",
        orElse: "undo the edit")
    }
    try KeyIndex(on: schema, columns: []).drop()
  }

  private func mapColumns() throws -> ColumnMap {
    let rows: StagedRows = harvest.rows
    var map: ColumnMap = try ColumnMap(
      stored: schema, reserving: table.keepsHistory ? History.timeColumns : [])
    map.release { $0.identity == ColumnMap.timeIdentity && $0.name.folded != table.appendColumn?.folded }
    let newFields: [Int] = map.match(rows)
    var wanted: [(identity: Field.Identity, name: String, index: Int?)] = newFields.map {
      (rows.fields[$0].identity, rows.fields[$0].name, $0)
    }
    if let name: String = table.appendColumn,
      !map.entries.contains(where: { $0.identity == ColumnMap.timeIdentity })
    {
      wanted.insert((ColumnMap.timeIdentity, name, nil), at: 0)
    }
    if rows.count == 0 {
      // With no records to go by, the key's columns at least give queries a table to find.
      let names: [[UInt8]] = (map.entries.map(\.name) + wanted.map(\.name)).map(\.folded)
      wanted += table.key.filter { !names.contains($0.folded) && rows.fields.isEmpty }.map {
        (Field.Identity(path: [$0]), $0, nil)
      }
    }
    let claims: ColumnMap.Claims = ColumnMap.Claims(
      usersColumns: previous == nil || map.entries.isEmpty, emptyColumns: state.isAdopted,
      abandonedColumns: isEdited || previous?.hasRows != true)
    try map.assign(wanted, schema: schema, claims: claims)
    return map
  }

  private func writeRows(_ layout: TableLayout, map: ColumnMap) throws -> Changes {
    let typing: ColumnTyping = ColumnTyping(schema, layout: layout)
    try typing.prepare()
    let condition: RowCondition? = try table.condition.flatMap {
      harvest.rows.count == 0 && previous?.hasRows != true
        ? nil
        : try RowCondition(
          $0, layout: layout, schema: schema, sourceHasTypes: ![.csv, .xml].contains(harvest.shape?.format))
    }
    let feed: RowFeed = try RowFeed(harvest, layout: layout, condition: condition, time: now)
    let scope: String? = try RowScope.condition(for: harvest.reach, map: map, in: schema.database)
    let changes: Changes
    if table.appendColumn != nil {
      changes = Changes(added: try feed.nextWanted() ? BulkInsert.insertRest(of: feed, into: schema) : 0)
    } else if table.key.isEmpty {
      changes = try Replacement(feed: feed, schema: schema, deletionGuard: deletionGuard).replace(
        within: scope)
      state.isAdopted = state.isAdopted && !(run.options.allowsDelete && scope == RowScope.everyRow)
    } else {
      changes = try writeByKey(
        feed, condition: condition, deletingWithin: table.deletion.deletesMissing ? scope : nil)
    }
    try typing.settle(afterWriting: !changes.isEmpty)
    return changes
  }

  private func writeByKey(_ feed: RowFeed, condition: RowCondition?, deletingWithin scope: String?) throws
    -> Changes
  {
    let index: KeyIndex = KeyIndex(on: schema, columns: feed.layout.keyNames)
    var cleared: Int = 0
    if try !index.exists(), try hasRowsWithoutKey(feed.layout) || !index.create() {
      try deletionGuard.refuse(
        "the rows of `\(table.table)` can't be told apart by `key`, so this run would replace them all",
        orElse: "choose another `key` or `table`")
      try schema.database.run("DELETE FROM \(schema.quoted)")
      (cleared, state.isAdopted) = (schema.database.changedRows, false)
      _ = try index.create()
    }
    let history: History? =
      table.keepsHistory
      ? try History(named: table.historyTable, of: schema, layout: feed.layout, at: now) : nil
    var changes: Changes
    if try FirstLoad.isPossible(feed: feed, schema: schema) {
      changes = try FirstLoad.load(feed: feed, schema: schema, index: index, run: run)
      try history?.catchUp()
    } else {
      if harvest.isFullRead || history?.isNew == true { try history?.catchUp() }
      let row: String = try schema.rowNumber
      let candidates: [String?] = [
        scope.map { "SELECT \(row) FROM \(schema.quoted) WHERE \($0)" }, try condition?.strangers(in: schema),
      ]
      changes = try KeyedMerge(feed: feed, schema: schema, history: history).merge(
        removing: candidates.compactMap { $0 }, guard: deletionGuard)
      // After a complete read with deletion, every row that is left is the source's.
      if scope == RowScope.everyRow { state.isAdopted = false }
    }
    changes.removed += cleared
    try history?.settle(afterWriting: !changes.isEmpty)
    return changes
  }

  /// Rows that freshet wrote under another key, and that could never be matched under this one.
  private func hasRowsWithoutKey(_ layout: TableLayout) throws -> Bool {
    let isMissing: String = layout.keyNames.map { "\($0.quotedName) IS NULL" }.joined(separator: " OR ")
    return try !state.isAdopted && schema.database.hasRow("SELECT 1 FROM \(schema.quoted) WHERE \(isMissing)")
  }
}
