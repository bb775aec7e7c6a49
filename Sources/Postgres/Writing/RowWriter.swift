import Formats
import Model
import Running
import Tables

/// Writes the rows of one table, inside the caller's transaction.
final class RowWriter {
  private let write: TableWrite
  private let stored: PostgresTable
  private let parents: ParentKeys?
  private let state: PostgresState
  private let typing: ColumnTyping
  private var history: History?

  /// How many of the stored rows this run has brought, unless it appends.
  private var broughtCount: Int?

  private var table: TableJob { write.table }
  private var connection: Connection { stored.connection }

  init(
    of write: TableWrite, into stored: PostgresTable, under parents: ParentKeys?, beside state: PostgresState
  ) {
    self.write = write
    self.stored = stored
    self.parents = parents
    self.state = state
    typing = ColumnTyping(
      stored, for: write, mixed: write.previous?.mixedColumns[write.table.nameInSchema] ?? [])
  }

  func writeRows() throws -> Changes {
    let affinities: [String: Affinity] = try storedAffinities()
    let layout: TableLayout = try write.makeLayout { affinities[$0] }
    try review(layout)
    let condition: WhereClause? = try write.condition.map {
      try WhereClause($0, of: write, layout: layout, affinities: affinities, beside: state)
    }
    let feed: RowFeed = try write.makeFeed(layout, condition: condition?.isMet, fault: ValueSurvey.fault)
    let holdings: [Holdings] = try ValueSurvey(of: feed).holdings
    try prepareColumns(of: layout, for: holdings)
    let rows = RowCopy(of: feed, for: stored)
    let changes: Changes
    if !table.key.isEmpty {
      changes = try writeByKey(rows, condition: condition)
    } else if stored.wasJustMade {
      try stored.identifyByAllValues()
      changes = Changes(added: try rows.fillTable())
    } else {
      changes = try writeWithoutKey(rows)
    }
    if write.isEdited, write.previous != nil { try typing.respell(layout.columns.filter { !$0.rule.isKey }) }
    if write.isEdited || write.coverage.speaksForAllRows { try applyTypes(of: layout) }
    if write.coverage.speaksForAllRows, !stored.wasJustMade { try narrow(layout, to: holdings) }
    write.state.mixedColumns[table.nameInSchema] = typing.mixed
    write.rewrittenCount = typing.rewrittenCount
    return changes
  }

  /// What each column would be declared as in SQLite. A text column that has had only NULLs has none.
  private func storedAffinities() throws -> [String: Affinity] {
    var affinities: [String: Affinity] = [:]
    for entry in write.map.entries {
      guard let column: PostgresTable.Column = stored[entry.name] else { continue }
      let kinds: KindSet = entry.field.map(write.load.rows.kinds) ?? []
      let mayBeOpen: Bool =
        column.ownType == .text && kinds.containsAny(of: .plainNumbers) && !kinds.contains(.plainText)
      if try mayBeOpen && !stored.holdsValues(in: entry.name) { continue }
      affinities[entry.name] =
        typing.mixed.contains(entry.name) && write.sourceHasTypes ? Affinity.none : column.affinity
    }
    return affinities
  }

  private func review(_ layout: TableLayout) throws {
    var found: String?
    try write.review(layout, holdsLongNumbers: true) { name, limit in
      let within: String = try found ?? scope(in: layout) ?? RowScope.everyRow
      found = within
      let counts: Row? = try connection.rows(
        """
        SELECT count(value) AS filled, count(*) AS size FROM (
          SELECT \(stored[[name]].map(\.quoted).list) AS value FROM \(stored.quoted) AS t WHERE \(within) LIMIT \(limit)) AS sample
        """
      ).first
      return (counts?["filled"].integer ?? 0, counts?["size"].integer ?? 0)
    }
  }

  /// A change of type moves every row, so it holds only until the next.
  private func scope(in layout: TableLayout) throws -> String? {
    let scope = RowScope(of: stored)
    return try parents?.condition(in: scope, by: write.parentKey)
      ?? scope.condition(for: write.reaches(in: layout))
  }

  private func prepareColumns(of layout: TableLayout, for holdings: [Holdings]) throws {
    if write.isEdited { try typing.turnToNumbers(forcedNumbers(in: layout)) }
    try typing.widen(Array(zip(layout.names, holdings)))
    try stored.add(
      zip(layout.columns, holdings).filter { stored[$0.0.name] == nil }.map { column, held in
        (column.name, column.isTime ? History.timeType : (held.type ?? .text).rawValue)
      })
    typing.noteMixed(in: layout, holdings: holdings)
    // A key must be spelled as the run's are before they are compared.
    if write.isEdited, !stored.wasJustMade {
      try typing.respell(layout.columns.filter { $0.rule.isKey || write.parentKey.contains($0.name) })
    }
  }

  /// How to convert the stored values of the columns that `types` makes numbers.
  private func forcedNumbers(in layout: TableLayout) -> [ColumnTyping.Conversion] {
    layout.columns.compactMap { column in
      guard let forced: ColumnType = column.rule.forced, forced != .text else { return nil }
      let kind: CellKind = stored[column.name]?.ownType == .boolean ? .boolean : .text
      return (
        column.name, OwnType(forced),
        { column.rule.value(of: Cell(kind: kind, bytes: $0)).map(Stored.init) }
      )
    }
  }

  /// Once the rows that stood in the way may have gone, or been respelled.
  private func applyTypes(of layout: TableLayout) throws {
    let conversions: [ColumnTyping.Conversion] = forcedNumbers(in: layout)
    for (name, obstacle) in try typing.turnToNumbers(conversions) where stored[name]?.ownType == .text {
      write.warnings.append(
        Warning(
          "`\(name.excerpt())` is still text, since a stored row has \(obstacle.json.text.excerpt()), which doesn't fit its entry in `types`; list that in `nulls`, or remove the row",
          topic: "types \(name)"))
    }
    if write.isEdited { try history?.typing.turnToNumbers(conversions) }
  }

  /// For each column that is wider than its values only because it once held others.
  private func narrow(_ layout: TableLayout, to holdings: [Holdings]) throws {
    var plain: [ColumnTyping.Conversion] = []
    var typed: [ColumnTyping.Retyping] = []
    for (given, held) in zip(layout.columns, holdings) {
      guard let column: PostgresTable.Column = stored[given.name], let own: OwnType = column.ownType else {
        continue
      }
      if own == .text, given.rule.hasOnlyPlainNumbers {
        if let conversion: ColumnTyping.Conversion = try typing.narrowing(of: given) {
          plain.append(conversion)
        }
      } else if given.rule.forced == nil, let type: OwnType = held.type, type != own,
        own == .text || write.isEdited && table.query != nil
      {
        typed.append((column, type))
      }
    }
    try typing.turnToNumbers(plain)
    try history?.typing.turnToNumbers(plain)
    // In any other row, 5 may have been text.
    guard !typed.isEmpty, try stored.count() == broughtCount else { return }
    try typing.retypeIfPossible(
      typed.compactMap { change in stored[change.column.name].map { ($0, change.type) } })
  }

  private func writeWithoutKey(_ rows: RowCopy) throws -> Changes {
    let count: Int = try rows.stage()
    guard table.appendColumn == nil else {
      return Changes(added: try rows.insert(from: RowCopy.staged, count, for: write))
    }
    let scope: String? = try scope(in: rows.feed.layout)
    let changes: Changes = try Replacement(rows: rows, write: write).replace(within: scope)
    if write.run.options.allowsDelete, scope == RowScope.everyRow { write.state.isAdopted = false }
    broughtCount = count
    return changes
  }

  private func writeByKey(_ rows: RowCopy, condition: WhereClause?) throws -> Changes {
    let layout: TableLayout = rows.feed.layout
    var added: Int = 0
    // All rows first and the index after is far faster, but only the index sees a repeated key.
    let isFilled: Bool =
      try stored.wasJustMade && condition == nil
      && connection.attempt(
        {
          added = try rows.fillTable()
          try Indexes(of: stored).makeKey(on: rows.key, mayBePrimary: true)
        }, expecting: \.isDuplicate) == nil
    let cleared: Int = isFilled ? 0 : try keepKey(rows.key)
    history = table.keepsHistory ? try History(of: stored, layout: layout, for: write, beside: state) : nil
    if isFilled || write.coverage.isFull || history?.isNew == true { try history?.catchUp() }
    guard !isFilled else { return Changes(added: added) }

    let scope: String? = try scope(in: layout)
    let merge = try KeyedMerge(rows: rows, write: write)
    var changes: Changes = try merge.merge(removingWithin: scope) { candidates, doomed in
      try condition?.collectStrangers(among: candidates, of: stored, mixed: typing.mixed, into: doomed)
    }
    if !changes.isEmpty { try history?.catchUp(among: merge.touchedKeys) }
    // After a complete read with deletion, every row that is left is the source's.
    if scope == RowScope.everyRow { write.state.isAdopted = false }
    broughtCount = merge.wantedCount
    changes.removed += cleared
    return changes
  }

  /// Returns how many rows had to go for it.
  private func keepKey(_ key: [PostgresTable.Column]) throws -> Int {
    let indexes = try Indexes(of: stored)
    guard !indexes.hasUnique(on: key) else { return 0 }
    let isAdopted: Bool = write.state.isAdopted
    // Rows that freshet wrote under another key could never be matched under this one.
    let lacksKey: String = key.map { "\($0.quoted) IS NULL" }.joined(separator: " OR ")
    if try isAdopted || !connection.hasRow("SELECT FROM \(stored.quoted) WHERE \(lacksKey)"),
      try connection.attempt(
        { try indexes.makeKey(on: key, mayBePrimary: !isAdopted) }, expecting: \.isDuplicate) == nil
    {
      return 0
    }
    try write.refuseRowsWithoutKey()
    let count: Int = try connection.execute("DELETE FROM \(stored.quoted)")
    try indexes.makeKey(on: key, mayBePrimary: true)
    return count
  }
}
