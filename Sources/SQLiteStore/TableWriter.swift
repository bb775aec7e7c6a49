import Formats
import Model
import OS
import Running
import SQLite
import Tables

/// Stores one table of a load, inside the caller's transaction.
final class TableWriter {
  typealias Child = (rows: ChildLoad, parents: ReadParents)

  private let table: TableJob
  private var load: TableLoad
  private let child: Child?

  /// All of the job's tables.
  private let tables: [TableJob]
  private let run: RunContext
  private let now: Instant
  let schema: TableSchema
  private let claim: ConfigClaim
  private let previous: TableState?
  private var state: TableState
  private let confirmation: Confirmation
  private var history: History?
  private var warnings: [Warning] = []
  private var turnedAway: Int = 0
  private var changeList: ChangeList = ChangeList()

  /// The rows as they were written. Nil until then, and if the table has no column.
  private(set) var feed: RowFeed?

  init(_ load: TableLoad, as child: Child?, of whole: Load, database: Database, in run: RunContext) throws {
    self.child = child
    tables = whole.job.all
    table = load.table
    self.load = load
    self.run = run
    now = whole.time
    confirmation = Confirmation(for: load, of: whole)
    try TableState.migrator.migrateInTransaction(database)
    schema = try TableSchema(table.table, in: database)
    previous = try TableState(of: table.table, in: database)
    claim = ConfigClaim(
      of: run.environment.configPath, on: Path.parent(of: FileSystem.realPath(table.database)))
    state = TableState(
      job: run.job.name, config: claim.stored, rowIdentity: TableState.rowIdentity(of: table))
    state.isAdopted = try previous?.isAdopted != false && !schema.isEmpty()
  }

  func write() throws -> TableReceipt {
    try checkOwnership()
    var map: ColumnMap = try mapColumns()
    var changes = Changes()
    if !map.entries.isEmpty {
      if load.omissions != nil, !table.key.isEmpty {
        load = try load.completed(mapped: map.entries, from: EarlierValues(in: schema), in: run)
        _ = map.match(load.rows)
      }
      changes = try writeRows(map: map)
      warnings += try feed.map(load.doubtsAboutGaps) ?? []
      // What is made from the table must hear of a new type too.
      if changes.isEmpty { changes.updated = schema.rewrittenRows.count }
    } else if load.rows.count > 0 {
      warnings.append(
        Warning(
          "the records have no fields, so there is nothing to store; check `records`", topic: "records",
          about: .read))
    }
    if let child { try finish(child, map: map, changes: changes) }
    try settleWarnings()
    try map.save(for: schema)
    try remember(hasChanged: !changes.isEmpty)
    return TableReceipt(of: table, changes: changes, list: changeList, state: state)
  }

  private func finish(_ child: Child, map: ColumnMap, changes: Changes) throws {
    try ReadParents.index(schema, by: map.names(of: child.rows.parentKey))
    warnings += child.rows.warnings
    // A source may well leave an empty list out, so only a change is suspect, or a table that never had rows.
    guard child.rows.isListMissing, try changes.removed > 0 || schema.isEmpty() else { return }
    warnings.append(
      Warning(
        "no record of `\(table.parent ?? "")` has `\(NestedList(of: table).outerPath.excerpt())`; check `records`",
        topic: "records",
        about: .read))
  }

  private func settleWarnings() throws {
    if load.lacksCursor, let field: String = table.cursor?.field {
      warnings.append(
        Warning(
          "no record has a value for the cursor's field `\(field)`, so every run reads everything; check `cursor`",
          topic: "cursor field", about: .read))
    }
    if confirmation.sparedCount > 0, table.key.isEmpty {
      warnings.append(
        Warning(
          "the source changed while it was read, so \(confirmation.sparedCount.counted("old row")) will stay until the next run; a `key` avoids that",
          topic: "confirmation", about: .run))
    }
    for warning in warnings { run.warn(warning.about(table: table.label)) }
    try run.checkStrictness()
    let earlier: [Warning] =
      isEdited ? [] : previous?.warnings?.filter { !$0.topic.hasPrefix(VanishedFields.topic) } ?? []
    state.warnings = warnings.map(run.placeholders.redactor.redact).standing(
      after: earlier, speakingForAllRows: coverage.speaksForAllRows)
  }

  private func remember(hasChanged: Bool) throws {
    let database: Database = schema.database
    if isEdited { try database.run("DELETE FROM _freshet_sources WHERE table_name = ?", table.table) }
    try PartState.save(load.stateChanges, of: table.table, in: database)
    let isSettled: Bool = confirmation.sparedCount == 0
    // The rows that were spared must be looked for again, even in the same replies.
    if !isSettled {
      try database.run("UPDATE _freshet_sources SET content_digest = NULL WHERE table_name = ?", table.table)
    }
    state.hasRows = try !schema.isEmpty()
    state.signature = table.contentSignature
    state.shape = load.shape
    state.beganAt = (isSettled ? load.beganAt : nil) ?? (coverage.isFull ? nil : previous?.beganAt)
    state.fullReadAt = coverage.isFull ? (coverage.isFullReadDone ? now : nil) : previous?.fullReadAt
    state.changes = (previous?.changes ?? 0) &+ (hasChanged ? 1 : 0)
    try state.save(as: table.table, in: database)
  }

  private var coverage: Coverage { load.coverage }
  private var isEdited: Bool { previous?.signature != table.contentSignature }
  private var deletionGuard: DeletionGuard {
    DeletionGuard(rule: table.deletion, run: run, isAdopted: state.isAdopted)
  }

  private func knownMixed(in name: String) -> Set<String> {
    isEdited ? [] : previous?.mixedColumns[name] ?? []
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
    let rows: StagedRows = load.rows
    var map = try ColumnMap(
      stored: schema, reserving: table.keepsHistory ? History.timeColumns : [])
    if let lost: String = table.key.first(where: { map.lostNames.contains($0.folded) }), try !schema.isEmpty()
    {
      try deletionGuard.refuse(
        "the key's column `\(lost)` is gone from `\(table.table)`, so this run would replace every row",
        orElse: "give the column its name back")
      state.isAdopted = false
    }
    map.release { $0.identity == .runTime && $0.name.folded != table.appendColumn?.folded }
    let newFields: [Int] = map.match(rows)
    var wanted: [(identity: Field.Identity, name: String, index: Int?)] = newFields.map {
      (rows.fields[$0].identity, rows.fields[$0].name, $0)
    }
    if let name: String = table.appendColumn,
      !map.entries.contains(where: { $0.identity == .runTime })
    {
      wanted.insert((Field.Identity.runTime, name, nil), at: 0)
    }
    if rows.count == 0 {
      // With no records to go by, the key's columns at least give queries a table to find.
      let names: [[UInt8]] = (map.entries.map(\.name) + wanted.map(\.name)).map(\.folded)
      wanted += table.key.filter {
        !names.contains($0.folded) && !rows.fields.contains(where: \.identity.isPath)
      }.map {
        (Field.Identity(path: [$0]), $0, nil)
      }
    }
    let claims = ColumnMap.Claims(
      usersColumns: previous == nil || map.entries.isEmpty, emptyColumns: state.isAdopted,
      abandonedColumns: isEdited || previous?.hasRows != true)
    try map.assign(wanted, schema: schema, claims: claims)
    try checkSourceColumn(in: map)
    return map
  }

  /// It has another name than the job's if a field came first, or if it was made before an edit.
  private func checkSourceColumn(in map: ColumnMap) throws(Failure) {
    guard let wanted: String = table.sourceColumn,
      let name: String = map.entries.first(where: { $0.identity == .source })?.name,
      name.folded != wanted.folded
    else { return }
    let trouble: String =
      "`source_column` is `\(wanted.excerpt())`, but the rows' sources are in `\(name.excerpt())`"
    let cure: String = "set `source_column: \(name.json.yaml)`"
    // One source's rows would pass for another's.
    guard !table.key.contains(where: { $0.folded == wanted.folded }) else {
      throw Failure(
        .validate, .data, trouble + ", so the `key` doesn't tell them apart",
        hint: cure + ", and use that name in `key`")
    }
    warnings.append(Warning("\(trouble); \(cure)", topic: "source_column", about: .run))
  }

  private func writeRows(map: ColumnMap) throws -> Changes {
    let notation = Notation(
      of: load.rows, options: table.reading, remembered: isEdited ? nil : previous?.thousands)
    state.thousands = notation.thousands
    let layout = try TableLayout(table, mapped: map.entries, rows: load.rows, notation: notation) {
      schema[$0]?.affinity
    }
    let parentKey: [String] = child.map { map.names(of: $0.rows.parentKey) } ?? []
    func scopeOfChildren() throws -> String? { try child?.parents.scope(in: schema, columns: parentKey) }
    var scope: String? =
      try scopeOfChildren()
      ?? RowScope(map: map, layout: layout, database: schema.database, namesMembers: table.readsManyMembers)
      .condition(for: [load.reach, load.orphans])
    try review(layout, map: map, within: scope)
    let typing = ColumnTyping(schema, layout: layout, knownMixed: knownMixed(in: table.table))
    try typing.prepare(forgetsReals: isEdited && table.query != nil && schema.isOwnMake())
    // A key must be spelled as the run's are before they are compared.
    if isEdited {
      try StoredText(schema: schema).respell(
        layout.columns.filter { $0.rule.isKey || parentKey.contains($0.name) }, for: table)
      scope = try scopeOfChildren() ?? scope
    }
    let condition: RowCondition? = try table.condition.flatMap {
      load.rows.count == 0 && previous?.hasRows != true
        ? nil
        : try RowCondition(
          $0, layout: layout, schema: schema, sourceHasTypes: load.format?.hasTypes != false)
    }
    let feed = try RowFeed(load, layout: layout, condition: condition?.isMet, time: now)
    self.feed = feed
    if coverage.reads.count > 1 || table.hasManySources, table.failureLimit > 0 { try feed.checkParts() }
    let countBefore: Int? = try schema.resolvesConflicts() ? schema.count() : nil
    let changes: Changes
    if table.appendColumn != nil {
      changes = Changes(added: try feed.nextWanted() ? BulkInsert.insertRest(of: feed, into: schema) : 0)
    } else if table.key.isEmpty {
      changes = try Replacement(
        feed: feed, schema: schema, deletionGuard: deletionGuard, confirmation: confirmation
      )
      .replace(within: scope, hasPartialRows: coverage.hasPartialRows)
      state.isAdopted = state.isAdopted && !(run.options.allowsDelete && scope == RowScope.everyRow)
    } else {
      changes = try writeByKey(feed, condition: condition, deletingWithin: scope)
    }
    if let countBefore,
      case let lost = try countBefore + changes.added - changes.removed - schema.count() + turnedAway,
      lost > 0
    {
      warnings.append(
        Warning(
          "an ON CONFLICT clause of `\(table.table)` dropped \(lost.counted("record")), so the table lacks what the source has; remove the clause, or leave such records out with `where`",
          topic: "conflicts"))
    }
    if isEdited, previous != nil {
      try StoredText(schema: schema).respell(layout.columns.filter { !$0.rule.isKey }, for: table)
    }
    // Only a row that changes or goes can end a mix, and what a cursor's reads did shows at the next full one.
    let isThorough: Bool = coverage.hasCursor ? coverage.isFull : changes.updated + changes.removed > 0
    for typing in [typing] + (history.map { [$0.typing] } ?? []) {
      try typing.settle(afterWriting: !changes.isEmpty, again: isThorough)
      state.mixedColumns[typing.table] = typing.mixed
    }
    if coverage.speaksForAllRows, previous != nil { try restoreNumbers(in: layout) }
    return changes
  }

  private func review(_ layout: TableLayout, map: ColumnMap, within scope: String?) throws {
    let reading: ReadingOptions = table.reading
    let hasStrayRows: Bool =
      reading.footer == 0 || reading.header == .firstRow || reading.comment == .absent
      || run.doubts.given.contains {
        $0.table == table.label && ["header", "repeated header", "footer", "comment"].contains($0.topic)
      }
    warnings += try layout.unknownNames.filter { try !isElsewhere($0.column, namedBy: $0.key) }.map(\.warning)
    warnings += try ValueReview(
      rows: load.rows, columns: layout.columns, nulls: table.reading.nulls, hasStrayRows: hasStrayRows
    ).warnings()
    warnings += [try load.borrowedNotation(in: layout)].compactMap { $0 }
    // After an edit, other fields are to be expected. A log's stream is judged by its schema.
    guard !isEdited, !run.options.allowsDelete, !coverage.isChangeLog else { return }
    warnings += try VanishedFields(table: table, load: load, map: map, schema: schema).warnings(
      after: previous?.warnings ?? [], within: scope)
  }

  /// Whether a name in the job's own `types` or `nulls` is, or may yet be, another table's column.
  private func isElsewhere(_ column: String, namedBy key: String) throws -> Bool {
    guard table.sharedKeys.contains(key) else { return false }
    let sharers: [String] = tables.filter { $0.sharedKeys.contains(key) }.map(\.table)
    return try sharers.last != table.table
      || sharers.contains { try TableSchema($0, in: schema.database)[column] != nil }
  }

  /// For each column that is text only because it once held something else.
  private func restoreNumbers(in layout: TableLayout) throws {
    let columns: [TableLayout.Column] = layout.columns.filter { column in
      column.rule.forced == nil && schema[column.name]?.affinity == .text
        && column.rule.kinds.containsAny(of: .plainNumbers) && !column.rule.unbound().plainCellsAreText
    }
    guard !columns.isEmpty, try schema.isOwnMake() else { return }
    let text = StoredText(schema: schema)
    var numeric: [(name: String, rule: ColumnRule)] = []
    for (column, (rule, obstacle)) in zip(columns, try text.numberRules(for: columns)) {
      if let rule {
        numeric.append((column.name, rule))
      } else if let obstacle, MissingValue.isMarker(obstacle),
        table.reading.nulls?.texts(in: column.name) != [], !column.rule.isKey
      {
        warnings.append(ValueReview.warning(about: [obstacle], in: column.name))
      }
    }
    try text.turnToNumbers(numeric)
    try history.map { try StoredText(schema: $0.versions).turnToNumbers(numeric) }
  }

  private func writeByKey(_ feed: RowFeed, condition: RowCondition?, deletingWithin scope: String?) throws
    -> Changes
  {
    let index = KeyIndex(on: schema, columns: feed.layout.keyNames)
    var cleared: Int = 0
    if try !index.exists(), try hasRowsWithoutKey(feed.layout) || !index.create() {
      try deletionGuard.refuse(
        "the rows of `\(table.table)` can't be told apart by `key`, so this run would replace them all",
        orElse: "choose another `key` or `table`")
      try schema.database.run("DELETE FROM \(schema.quoted)")
      cleared = schema.database.changedRows
      state.isAdopted = false
      _ = try index.create()
    }
    history =
      table.keepsHistory
      ? try History(
        named: table.historyTable, of: schema, layout: feed.layout,
        knownMixed: knownMixed(in: table.historyTable), at: now) : nil
    // A cursor's read must not cost as much as the table is large, and stored rows met the condition once.
    let mayHaveStrangers: Bool = coverage.isFull || !coverage.hasCursor || condition?.mayChangeItsMind == true
    var changes: Changes
    let repeats: RepeatedKeys
    if try FirstLoad.isPossible(feed: feed, schema: schema) {
      (changes, repeats) = try FirstLoad.load(feed: feed, schema: schema, index: index)
      try history?.catchUp()
    } else {
      if coverage.isFull || history?.isNew == true { try history?.catchUp() }
      let isFirstLoad: Bool = try schema.isEmpty()
      let merge = try KeyedMerge(feed: feed, schema: schema, history: history)
      changes = try merge.merge(
        removingWithin: scope, strangers: mayHaveStrangers ? condition?.strangers(in: schema) : nil,
        confirmation: confirmation,
        guard: deletionGuard)
      repeats = merge.repeats
      turnedAway = merge.turnedAway
      if !isFirstLoad { changeList = merge.names.list }
      // After a complete read with deletion, every row that is left is the source's.
      if scope == RowScope.everyRow { state.isAdopted = false }
    }
    try judge(repeats)
    changes.removed += cleared
    return changes
  }

  private func judge(_ repeats: RepeatedKeys) throws(Failure) {
    guard repeats.count > 0, table.duplicates != .last else { return }
    let count: String = "\(repeats.count.counted("record")) repeated a key"
    guard table.duplicates == nil else {
      throw Failure(
        .validate, .data, "\(count); the first is \(repeats.first)",
        hint: "check `key`, or set `duplicates: last`")
    }
    // A row that changes while the pages are read can come twice.
    let subject: Warning.Subject =
      coverage.reads.contains(where: \.isResumed) ? .run : coverage.speaksForAllRows ? .values : .read
    warnings.append(
      Warning(
        "\(count), and the last of each was kept; the first is \(repeats.first); add a column to `key`, or set `duplicates: last`",
        topic: "duplicates", about: subject))
  }

  /// Rows that freshet wrote under another key, and that could never be matched under this one.
  private func hasRowsWithoutKey(_ layout: TableLayout) throws -> Bool {
    let isMissing: String = layout.keyNames.map { "\($0.quotedName) IS NULL" }.joined(separator: " OR ")
    return try !state.isAdopted && schema.database.hasRow("SELECT 1 FROM \(schema.quoted) WHERE \(isMissing)")
  }
}
