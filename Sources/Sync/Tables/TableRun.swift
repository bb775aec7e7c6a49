import Formats
import Model
import OS
import SQLite

/// One run of a table job, through its stages. The destination is locked only in the last.
struct TableRun {
  /// What the last run left, if the job has not been edited since.
  private struct Memory {
    let state: TableState
    let sources: [String: PartState]
    let fields: Set<Field.Identity>
    let isIntact: Bool

    /// Format 1 kept no warnings, so nothing says that its data had none.
    var mayBeDoubtful: Bool {
      state.warnings.map { ($0 + sources.values.flatMap(\.warnings)).contains(where: \.isAboutData) } ?? true
    }
  }

  private let table: TableJob
  private let run: RunContext
  private let startedAt: Instant = SystemClock.now()

  init(_ table: TableJob, in run: RunContext) {
    self.table = table
    self.run = run
  }

  func perform() throws -> Outcome {
    let memory: Memory? = try run.stage(.persist, recall)
    if let memory { run.note(changeCount: memory.state.changes) }
    let isDue: Bool = table.refresh.isDue(since: memory?.state.fullReadAt, at: startedAt)
    let wantsFull: Bool =
      run.options.isFull || run.options.allowsDelete || memory?.isIntact != true || isDue
      || table.appendColumn != nil || (run.job.isStrict && memory?.mayBeDoubtful == true)
    let savedPages: SavedPages? =
      table.key.isEmpty || run.options.isDry
      ? nil : SavedPages(for: table, isFull: wantsFull, at: startedAt, in: run)
    do {
      let changes: Changes = try sync(memory, isFull: savedPages?.isFull ?? wantsFull, savedPages: savedPages)
      savedPages?.discard()
      return Outcome(changes)
    } catch {
      throw savedPages.map { settle($0, after: error) } ?? error
    }
  }

  /// Decides what becomes of the pages of a run that didn't get through, and returns the error to report.
  private func settle(_ savedPages: SavedPages, after error: any Error) -> any Error {
    let isReading: Bool = run.assignment.progress.withLock { $0.stage } != .persist
    if error is Deferral || run.stop.reason == .timedOut, isReading,
      let overflow: Failure = savedPages.overflow
    {
      savedPages.discard()
      return overflow
    }
    // A read that goes on from kept pages removes nothing, and a busy pool is no reason for that.
    let mayRemove: Bool =
      (table.removesMissingRows || table.deletesOrphans) && (table.cursor == nil || savedPages.isFull)
    if run.stop.reason == .displaced, mayRemove, !savedPages.isResumed { savedPages.discard() }
    if !(error is Deferral), run.stop.reason == nil { savedPages.noteFailure() }
    return error
  }

  private func sync(_ memory: Memory?, isFull: Bool, savedPages: SavedPages?) throws -> Changes {
    let list: PartList = try run.stage(.fetch) {
      try PartList(table, parents: parents(since: isFull ? nil : memory?.state.beganAt), in: run)
    }
    var plan: ReadingPlan = try plan(for: list, memory: memory, isFull: isFull, savedPages: savedPages)
    let known = KnownParts(memory?.sources ?? [:], for: list.parts, listsAll: table.each == nil || isFull)
    let first = try PartCombiner(list, plan: plan, known: known, in: run)
    guard first.hasNews || isFull else { return try rememberOnly(first, memory: memory) }
    do {
      return try store(first, confirming: nil)
    } catch let unconfirmed as UnconfirmedRemoval {
      savedPages?.discard()
      plan.savedPages = nil
      let second: PartCombiner
      do {
        second = try PartCombiner(list, plan: plan, known: known, in: run)
      } catch {
        // Without a key, a changed row would land beside its old self.
        guard !table.key.isEmpty, run.stop.reason == nil,
          let cause: String = (error as? Failure)?.message ?? (error as? Deferral)?.message
        else { throw error }
        first.withholdRemoval()
        run.warn(
          Warning(
            "nothing was removed, since the second read that confirms a removal didn't end: \(cause)",
            topic: "confirmation", about: .run))
        return try store(first, confirming: nil)
      }
      return try store(second, confirming: unconfirmed.rows)
    } catch let failure as Failure {
      // If the pages themselves are at fault, reading on from them would fail for ever.
      if failure.kind != .storage, failure.kind != .timeout { savedPages?.discard() }
      throw failure
    }
  }

  private func plan(for list: PartList, memory: Memory?, isFull: Bool, savedPages: SavedPages?) throws
    -> ReadingPlan
  {
    let added: [[UInt8]] = (list.parentColumns + [table.sourceColumn ?? ""]).map(\.folded)
    let hasUsualFields: Bool =
      memory.map { $0.isIntact && $0.state.hasRows } == true && !run.options.allowsDelete
    return ReadingPlan(
      table: table, ownKey: table.key.filter { !added.contains($0.folded) },
      fetch: try run.job.work.http.map { try WebFetch($0, placeholders: run.placeholders) },
      savedPages: savedPages,
      isFull: isFull, skipsUnchanged: areRowsTiedToSources(list),
      usualShape: table.hasManySources && table.each == nil ? nil : memory?.state.shape,
      usualFields: hasUsualFields ? memory?.fields ?? [] : [], isShapeOpen: memory?.state.shape == nil,
      beganAt: savedPages?.beganAt ?? startedAt)
  }

  /// `suspects` are the rows that an earlier read found missing.
  private func store(_ combiner: PartCombiner, confirming suspects: RowSet?) throws -> Changes {
    while true {
      let load: TableLoad = combiner.conclude()
      do {
        let written: (changes: Changes, list: ChangeList, state: TableState) = try writing {
          try TableWriter(table, load: load, suspects: suspects, database: $0, run: run, at: startedAt)
            .write()
        }
        run.recount(written.changes, listing: written.list)
        run.note(changeCount: written.state.changes)
        settleWarnings(of: combiner, state: written.state)
        return written.changes
      } catch let unfit as UnfitParts {
        try combiner.withdraw(unfit.faults)
      }
    }
  }

  /// No row needs writing, but there may be new validators, or a new `:last_success`.
  private func rememberOnly(_ combiner: PartCombiner, memory: Memory?) throws -> Changes {
    guard var state: TableState = memory?.state else { return Changes() }
    try run.checkStrictness()
    let load: TableLoad = combiner.conclude()
    settleWarnings(of: combiner, state: state)
    guard !load.stateChanges.isEmpty || table.each != nil else { return Changes() }
    state.beganAt = load.beganAt ?? state.beganAt
    try writing { database in
      // The file may have been swapped since it was read.
      guard try TableState(of: table.table, in: database)?.changes == state.changes else { return }
      try TableState.migrator.migrateInTransaction(database)
      try state.save(as: table.table, in: database)
      try PartState.save(load.stateChanges, of: table.table, in: database)
    }
    return Changes()
  }

  private func settleWarnings(of combiner: PartCombiner, state: TableState) {
    for warning in combiner.runWarnings { run.warn(warning) }
    var standing: [Warning] = combiner.standingWarnings
    standing.include(state.warnings ?? [])
    standing.include(run.doubts.given.filter { $0.subject == .run })
    run.doubts.letStand(standing)
  }

  private func recall() throws -> Memory? {
    try run.workplace.destinations.reading(table.database, in: run) { database in
      guard let state = try TableState(of: table.table, in: database), state.job == run.job.name,
        state.signature == table.contentSignature
      else { return nil }
      return Memory(
        state: state, sources: try PartState.all(of: table, in: database),
        fields: try ColumnMap.knownFields(of: table.table, in: database),
        isIntact: try state.isIntact(table, in: database))
    }
  }

  /// A full read asks for every parent, so that it can heal what `:last_success` missed.
  private func parents(since: Instant?) throws -> Parents? {
    guard let query: String = table.each else { return nil }
    let since: Instant = since ?? Instant(milliseconds: 0)
    return try run.workplace.destinations.reading(table.database, in: run) {
      try Parents(query: query, since: since, in: $0)
    }
      ?? Parents(query: query, since: since, in: Database(path: ""))
  }

  /// Whether each row can come from only one source, as when the key includes `source_column`.
  private func areRowsTiedToSources(_ list: PartList) -> Bool {
    guard table.hasManySources else { return true }
    let key: [[UInt8]] = table.key.map(\.folded)
    if let column: String = table.sourceColumn, key.contains(column.folded) { return true }
    return table.sources.count == 1 && !list.addressColumns.isEmpty
      && list.addressColumns.allSatisfy { key.contains(list.parentColumns[$0].folded) }
  }

  private func writing<Result>(_ body: (Database) throws -> Result) throws -> Result {
    try run.stage(.persist) {
      try run.workplace.destinations.writing(table.database, in: run, body)
    }
  }
}
