import Model
import OS
import Running

/// One run of a table job: recall, read, combine, commit. The destination is locked only in the last.
package struct TableRun {
  private let table: TableJob
  private let pipeline: TablePipeline
  private let store: any TableStore
  private let run: RunContext
  private let startedAt: Instant = SystemClock.now()

  package init(
    _ table: TableJob, through pipeline: TablePipeline, into store: any TableStore, in run: RunContext
  ) {
    self.table = table
    self.pipeline = pipeline
    self.store = store
    self.run = run
  }

  package func perform() throws -> Outcome {
    let memory: TableMemory? = try recall()
    return try withReader(after: memory) { reader in
      let parts: PartCombiner = try read(with: reader)
      let load: TableLoad = parts.combine()
      guard parts.hasNews || reader.plan.isFull else {
        return try commitState(of: load, from: parts, after: memory)
      }
      do {
        return try commit(load, from: parts)
      } catch let removal as UnconfirmedRemoval {
        return try confirm(removal, foundBy: parts, with: reader)
      } catch let failure as Failure where failure.kind != .storage && failure.kind != .timeout {
        // If the pages themselves are at fault, reading on from them would fail for ever.
        reader.plan.savedPages?.discard()
        throw failure
      }
    }
  }

  private func recall() throws -> TableMemory? {
    let memory: TableMemory? = try run.stage(.persist) { try store.recall(table, in: run) }
    if let memory { run.note(changeCount: memory.state.changes) }
    return memory
  }

  /// Lends a reader of the job's parts, and sees to the pages that it saves.
  private func withReader(after memory: TableMemory?, _ body: (PartReader) throws -> Changes) throws
    -> Outcome
  {
    let wantsFull: Bool =
      run.options.isFull || run.options.allowsDelete || memory?.isIntact != true
      || table.refresh.isDue(since: memory?.state.fullReadAt, at: startedAt) || table.appendColumn != nil
      || (run.job.isStrict && memory?.mayBeDoubtful == true)
    let savedPages: SavedPages? =
      table.key.isEmpty || run.options.isDry
      ? nil : SavedPages(for: table, isFull: wantsFull, at: startedAt, in: run)
    let isFull: Bool = savedPages?.isFull ?? wantsFull
    do {
      // A full read asks for every parent, so that it can heal what `:last_success` missed.
      let list: PartList = try listParts(since: isFull ? nil : memory?.state.beganAt)
      var plan = ReadingPlan(
        for: list, of: table, after: memory, isFull: isFull, beganAt: savedPages?.beganAt ?? startedAt,
        reader: pipeline.reader, options: run.options)
      plan.savedPages = savedPages
      let known = KnownParts(memory?.parts ?? [:], for: list.parts, listsAll: table.each == nil || isFull)
      let changes: Changes = try body(
        PartReader(
          list: list, known: known, sources: pipeline.openSources(http: table.http, in: run), plan: plan))
      savedPages?.discard()
      return Outcome(changes)
    } catch {
      throw savedPages?.settle(after: error, of: table, in: run) ?? error
    }
  }

  private func listParts(since: Instant?) throws -> PartList {
    try run.stage(.fetch) {
      let parents: QueryAnswer? = try table.each.map {
        try store.answer($0, since: since ?? Instant(milliseconds: 0), from: table.database, in: run)
      }
      return try PartList(
        of: table.sources, http: table.http, parents: parents, among: pipeline.sources, in: run)
    }
  }

  private func read(with reader: PartReader) throws -> PartCombiner {
    let parts = PartCombiner(for: reader, in: run)
    try reader.readEach(in: run, parts.add)
    return parts
  }

  /// Parts whose records turn out not to fit the table are left out, as far as `max_failed` allows.
  private func commit(_ load: TableLoad, from parts: PartCombiner, suspects: [String: RowSet]? = nil) throws
    -> Changes
  {
    do {
      let receipts: [TableReceipt] = try commit(
        Load(database: table.database, time: startedAt, tables: [load], suspects: suspects))
      run.recount(
        receipts.reduce(into: Changes()) { $0 += $1.changes },
        listing: receipts.flatMap(\.list.first).reduce(into: ChangeList()) { $0.add($1) })
      // The first table's state stands for the job.
      for receipt in receipts.prefix(1) {
        run.note(changeCount: receipt.state.changes)
        settleWarnings(of: parts, after: load, state: receipt.state)
      }
      return run.changes
    } catch let unfit as UnfitParts {
      try parts.withdraw(unfit.faults)
      return try commit(parts.combine(), from: parts, suspects: suspects)
    }
  }

  /// No row needs writing, but there may be new validators, or a new `:last_success`.
  private func commitState(of load: TableLoad, from parts: PartCombiner, after memory: TableMemory?) throws
    -> Changes
  {
    guard var state: TableState = memory?.state else { return Changes() }
    try run.checkStrictness()
    settleWarnings(of: parts, after: load, state: state)
    guard !load.stateChanges.isEmpty || table.each != nil else { return Changes() }
    state.beganAt = load.beganAt ?? state.beganAt
    let update = StateUpdate(table: table.table, state: state, stateChanges: load.stateChanges)
    _ = try commit(Load(database: table.database, time: startedAt, stateUpdates: [update]))
    return Changes()
  }

  private func commit(_ load: Load) throws -> [TableReceipt] {
    try run.stage(.persist) { try store.commit(load, in: run) }
  }

  /// Rows may only have slipped between two pages, so those go that a second read misses too.
  private func confirm(_ removal: UnconfirmedRemoval, foundBy first: PartCombiner, with given: PartReader)
    throws -> Changes
  {
    var reader: PartReader = given
    reader.plan.savedPages?.discard()
    reader.plan.savedPages = nil
    let second: PartCombiner
    do {
      second = try read(with: reader)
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
      return try commit(first.combine(), from: first)
    }
    return try commit(second.combine(), from: second, suspects: removal.rows)
  }

  private func settleWarnings(of parts: PartCombiner, after load: TableLoad, state: TableState) {
    for warning in parts.runWarnings { run.warn(warning) }
    var standing: [Warning] = parts.standingWarnings(after: load)
    standing.include(state.warnings ?? [])
    standing.include(run.doubts.given.filter { $0.subject == .run })
    run.doubts.letStand(standing)
  }
}
