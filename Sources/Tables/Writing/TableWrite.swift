import Formats
import Model
import Running

/// The storing of one table of a load: all that comes before and after its rows, which are the store's to write.
package final class TableWrite {
  package let table: TableJob
  package private(set) var load: TableLoad
  private let child: ChildLoad?

  /// All of the job's tables.
  let tables: [TableJob]
  package let run: RunContext
  package let now: Instant
  let stored: any StoredTable
  let open: (TableJob) throws -> any StoredTable
  private let stateTables: any StateTables
  package let previous: TableState?
  package var state: TableState
  package internal(set) var map: ColumnMap
  package let confirmation: Confirmation
  package var warnings: [Warning] = []
  package var changeList: ChangeList = ChangeList()

  /// How many rows have been converted or respelled.
  package var rewrittenCount: Int = 0

  /// How many records the user's own rules have kept out of the table.
  var droppedCount: Int = 0

  /// The rows as they are written. Nil until then, and if the table has no column.
  private(set) var feed: RowFeed?

  init(
    _ load: TableLoad, as child: ChildLoad?, of whole: Load, into stored: any StoredTable,
    beside stateTables: any StateTables, in run: RunContext,
    open: @escaping (TableJob) throws -> any StoredTable
  ) throws {
    self.child = child
    tables = whole.job.all
    table = load.table
    self.load = load
    self.run = run
    self.stored = stored
    self.stateTables = stateTables
    self.open = open
    now = whole.time
    confirmation = Confirmation(for: load, of: whole)
    previous = try stateTables.row(of: table).map(TableState.init)
    state = TableState(
      job: run.job.name, config: stored.claim?.stored ?? "", rowIdentity: TableState.rowIdentity(of: table))
    state.isAdopted = try previous?.isAdopted != false && !stored.isEmpty()
    map = try ColumnMap(
      of: stored, known: stateTables.fields(of: table),
      reserving: table.keepsHistory ? TableJob.historyTimes : [])
  }

  package var coverage: Coverage { load.coverage }
  package var isEdited: Bool { previous?.signature != table.contentSignature }
  package var deletionGuard: DeletionGuard {
    DeletionGuard(rule: table.deletion, run: run, isAdopted: state.isAdopted)
  }

  /// In a child table, the columns that hold the parent's key.
  package var parentKey: [String] { child.map { map.names(of: $0.parentKey) } ?? [] }

  /// Nil where there is nothing yet to put it to.
  package var condition: String? { load.rows.count == 0 && previous?.hasRows != true ? nil : table.condition }
  package var sourceHasTypes: Bool { load.format?.hasTypes != false }

  package func knownMixed(in name: String) -> Set<String> {
    isEdited ? [] : previous?.mixedColumns[name] ?? []
  }

  func perform(_ writeRows: () throws -> Changes) throws -> TableReceipt {
    try checkOwnership()
    try mapColumns()
    var changes = Changes()
    if !map.entries.isEmpty {
      if load.omissions != nil, !table.key.isEmpty {
        load = try load.completed(mapped: map.entries, from: stored.earlierValues(), in: run)
        _ = map.match(load.rows)
      }
      changes = try writeRows()
      warnings += try feed.map(load.doubtsAboutGaps) ?? []
      // What is made from the table must hear of a new type too.
      if changes.isEmpty { changes.updated = rewrittenCount }
    } else if load.rows.count > 0 {
      warnings.append(
        Warning(
          "the records have no fields, so there is nothing to store; check `records`", topic: "records",
          about: .read))
    }
    if let child { try finish(child, changes: changes) }
    try settleWarnings()
    if map.hasChanged { try stateTables.save(fields: map.entries, of: table) }
    try remember(hasChanged: !changes.isEmpty)
    return TableReceipt(of: table, changes: changes, list: changeList, state: state)
  }

  /// `affinity` gives that of a column which is there already.
  package func makeLayout(affinity: (String) -> Affinity?) throws -> TableLayout {
    let notation = Notation(
      of: load.rows, options: table.reading, remembered: isEdited ? nil : previous?.thousands)
    state.thousands = notation.thousands
    return try TableLayout(
      table, mapped: map.entries, rows: load.rows, notation: notation, affinity: affinity)
  }

  /// `fault` says what keeps the store from holding the feed's current row.
  package func makeFeed(
    _ layout: TableLayout, condition: RowFeed.Condition?, fault: (RowFeed) -> Failure? = { _ in nil }
  ) throws -> RowFeed {
    let feed = try RowFeed(load, layout: layout, condition: condition, time: now)
    self.feed = feed
    if coverage.reads.count > 1 || table.hasManySources, table.failureLimit > 0 {
      try feed.checkParts(fault: fault)
    }
    return feed
  }

  private func finish(_ child: ChildLoad, changes: Changes) throws {
    try stored.index(parentKey: parentKey)
    warnings += child.warnings
    // A source may well leave an empty list out, so only a change is suspect, or a table that never had rows.
    guard child.isListMissing, try changes.removed > 0 || stored.isEmpty() else { return }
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
    if isEdited { try stateTables.forgetParts(of: table) }
    try stateTables.save(load.stateChanges, of: table)
    let isSettled: Bool = confirmation.sparedCount == 0
    // The rows that were spared must be looked for again, even in the same replies.
    if !isSettled { try stateTables.forgetDigests(of: table) }
    state.hasRows = try !stored.isEmpty()
    state.signature = table.contentSignature
    state.shape = load.shape
    state.beganAt = (isSettled ? load.beganAt : nil) ?? (coverage.isFull ? nil : previous?.beganAt)
    state.fullReadAt = coverage.isFull ? (coverage.isFullReadDone ? now : nil) : previous?.fullReadAt
    state.changes = (previous?.changes ?? 0) &+ (hasChanged ? 1 : 0)
    try stateTables.save(state.row, of: table)
  }
}
