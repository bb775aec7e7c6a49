import Formats
import Model
import Running
import SQLite
import Scratch
import Tables

/// Writes the rows of one table, inside the caller's transaction.
final class RowWriter {
  private let write: TableWrite
  private let schema: TableSchema
  private let parents: ParentKeys?
  private var history: History?
  private var turnedAway: Int = 0

  private var table: TableJob { write.table }
  private var coverage: Coverage { write.coverage }

  init(of write: TableWrite, into schema: TableSchema, under parents: ParentKeys?) {
    self.write = write
    self.schema = schema
    self.parents = parents
  }

  func writeRows() throws -> Changes {
    let layout: TableLayout = try write.makeLayout { schema[$0]?.affinity }
    func scopeOfChildren() throws -> String? { try parents?.scope(in: schema, columns: write.parentKey) }
    var scope: String? =
      try scopeOfChildren() ?? RowScope(database: schema.database).condition(for: write.reaches(in: layout))
    try write.review(layout, holdsLongNumbers: false) { try schema.sample($0, limit: $1, within: scope) }
    let typing = ColumnTyping(schema, layout: layout, knownMixed: write.knownMixed(in: table.table))
    try typing.prepare(forgetsReals: write.isEdited && table.query != nil && schema.isOwnMake())
    // A key must be spelled as the run's are before they are compared.
    if write.isEdited {
      try StoredText(schema: schema).respell(
        layout.columns.filter { $0.rule.isKey || write.parentKey.contains($0.name) }, for: table)
      scope = try scopeOfChildren() ?? scope
    }
    let condition: RowCondition? = try write.condition.map {
      try RowCondition($0, of: write, layout: layout, in: schema.database) { schema[$0.name]?.affinity }
    }
    let feed: RowFeed = try write.makeFeed(layout, condition: condition?.isMet(by:))
    let countBefore: Int? = try schema.resolvesConflicts() ? schema.count() : nil
    let changes: Changes
    if table.appendColumn != nil {
      changes = Changes(added: try feed.nextWanted() ? BulkInsert.insertRest(of: feed, into: schema) : 0)
    } else if table.key.isEmpty {
      changes = try Replacement(feed: feed, schema: schema, write: write).replace(within: scope)
      if write.run.options.allowsDelete, scope == RowScope.everyRow { write.state.isAdopted = false }
    } else {
      changes = try writeByKey(feed, condition: condition, deletingWithin: scope)
    }
    if let countBefore {
      write.warnOfDropped(
        try countBefore + changes.added - changes.removed - schema.count() + turnedAway,
        by: "an ON CONFLICT clause", cure: "remove the clause")
    }
    if write.isEdited, write.previous != nil {
      try StoredText(schema: schema).respell(layout.columns.filter { !$0.rule.isKey }, for: table)
    }
    // Only a row that changes or goes can end a mix, and what a cursor's reads did shows at the next full one.
    let isThorough: Bool = coverage.hasCursor ? coverage.isFull : changes.updated + changes.removed > 0
    for typing in [typing] + (history.map { [$0.typing] } ?? []) {
      try typing.settle(afterWriting: !changes.isEmpty, again: isThorough)
      write.state.mixedColumns[typing.table] = typing.mixed
    }
    if coverage.speaksForAllRows, write.previous != nil { try restoreNumbers(in: layout) }
    write.rewrittenCount = schema.rewrittenRows.count
    return changes
  }

  /// For each column that is text only because it once held something else.
  private func restoreNumbers(in layout: TableLayout) throws {
    let columns: [TableLayout.Column] = layout.columns.filter {
      schema[$0.name]?.affinity == .text && $0.rule.hasOnlyPlainNumbers
    }
    guard !columns.isEmpty, try schema.isOwnMake() else { return }
    let text = StoredText(schema: schema)
    var numeric: [(name: String, rule: ColumnRule)] = []
    for (column, found) in zip(columns, try text.numbers(in: columns)) {
      if let rule: ColumnRule = found.rule { numeric.append((column.name, rule)) }
      write.warnOfMarker(found.obstacle, in: column)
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
      try write.refuseRowsWithoutKey()
      try schema.database.run("DELETE FROM \(schema.quoted)")
      cleared = schema.database.changedRows
      _ = try index.create()
    }
    history =
      table.keepsHistory
      ? try History(
        named: table.historyTable, of: schema, layout: feed.layout,
        knownMixed: write.knownMixed(in: table.historyTable), at: write.now) : nil
    let mayHaveStrangers: Bool = write.mayHaveStrangers(
      asConditionMayChange: condition?.mayChangeItsMind == true)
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
        removingWithin: scope,
        strangers: mayHaveStrangers ? condition?.strangers(in: schema.quoted, by: schema.rowNumber) : nil,
        confirmation: write.confirmation,
        guard: write.deletionGuard)
      repeats = merge.repeats
      turnedAway = merge.turnedAway
      if !isFirstLoad { write.changeList = merge.names.list }
      // After a complete read with deletion, every row that is left is the source's.
      if scope == RowScope.everyRow { write.state.isAdopted = false }
    }
    try write.judge(repeats) { try .withinARun(of: feed) }
    changes.removed += cleared
    return changes
  }

  /// Rows that freshet wrote under another key, and that could never be matched under this one.
  private func hasRowsWithoutKey(_ layout: TableLayout) throws -> Bool {
    let isMissing: String = layout.keyNames.map { "\($0.quotedName) IS NULL" }.joined(separator: " OR ")
    return try !write.state.isAdopted
      && schema.database.hasRow("SELECT 1 FROM \(schema.quoted) WHERE \(isMissing)")
  }
}
