import Model
import OS
import Running

/// One run of a table job: recall, read, combine, commit. The destination is locked only in the last.
package struct TableRun {
  /// What each of the job's tables remembers, by its name.
  private typealias Memories = [String: TableMemory]

  /// The first table, which holds the others.
  private let job: TableJob
  private let pipeline: TablePipeline
  private let store: any TableStore
  private let run: RunContext
  private let startedAt: Instant = SystemClock.now()
  private let recalled: Recalled
  private let memories: Memories

  /// It recalls.
  package init(
    _ job: TableJob, through pipeline: TablePipeline, into store: any TableStore, in run: RunContext
  ) throws {
    self.job = job
    self.pipeline = pipeline
    self.store = store
    self.run = run
    let found: [(table: TableJob, state: Recollection)] = try job.all.map { table in
      (table, try run.stage(.persist) { try store.recall(table, in: run) })
    }
    recalled = Recalled(tables: found.map { ($0, $1.revision) })
    memories = found.reduce(into: [:]) { $0[$1.table.table] = $1.state.memory }
    if !memories.isEmpty { run.noteChanges(in: memories.values.map(\.state)) }
  }

  package func perform() throws -> Outcome {
    try withReader { reader in
      let parts: PartCombiner = try read(with: reader)
      guard parts.hasNews || reader.plan.isFull else { return try commitState(of: parts) }
      do {
        return try commit(parts)
      } catch let removal as UnconfirmedRemoval {
        return try confirm(removal, foundBy: parts, with: reader)
      } catch let failure as Failure where failure.kind != .storage && failure.kind != .timeout {
        // If the pages themselves are at fault, reading on from them would fail for ever.
        reader.plan.savedPages?.discard()
        throw failure
      }
    }
  }

  private var hasKeys: Bool { job.roots.allSatisfy { !$0.key.isEmpty } }

  private var wantsFull: Bool {
    run.options.isFull || run.options.allowsDelete
      || job.all.contains { table in
        guard let memory: TableMemory = memories[table.table], memory.isIntact else { return true }
        return job.refresh.isDue(since: memory.state.fullReadAt, at: startedAt) || table.appendColumn != nil
          || (run.job.isStrict && memory.mayBeDoubtful)
      }
  }

  /// Lends a reader of the job's parts, and sees to the pages that it saves.
  private func withReader(_ body: (PartReader) throws -> Changes) throws -> Outcome {
    let savedPages: SavedPages? =
      !hasKeys || run.options.isDry
      ? nil : SavedPages(for: job, after: recalled, isFull: wantsFull, at: startedAt, in: run)
    do {
      let changes: Changes = try body(
        makeReader(isFull: savedPages?.isFull ?? wantsFull, savedPages: savedPages))
      savedPages?.discard()
      return Outcome(changes)
    } catch {
      throw savedPages?.settle(after: error, of: job, in: run) ?? error
    }
  }

  private func makeReader(isFull: Bool, savedPages: SavedPages?) throws
    -> PartReader
  {
    // A full read asks for every parent, so that it can heal what `:last_success` missed.
    let since: [Instant?] = job.roots.map { memories[$0.table]?.state.beganAt }
    let list: PartList = try listParts(
      since: isFull || since.contains(nil) ? nil : since.compactMap { $0 }.min())
    let tables: [TablePlan] = job.roots.map { root in
      var table: TableJob = root
      table.readsMatches = list.parts.contains { $0.stamp != nil }
      return TablePlan(table, for: list, after: memories[table.table], options: run.options)
    }
    let known: [KnownParts] = job.roots.map {
      KnownParts(memories[$0.table]?.parts ?? [:], for: list.parts, listsAll: job.each == nil || isFull)
    }
    // Where the rows of two parts can clash, either all are read or none.
    let isUntouched: Bool =
      known.allSatisfy(\.outdated.isEmpty)
      && list.parts.indices.allSatisfy { list.parts[$0].isUntouched(since: PartMemory(of: $0, in: known)) }
    // The stored rows are another source's, and with a cursor only a full read removes them.
    let hasMoved: Bool =
      job.cursor != nil && job.refresh != nil && job.each == nil && !known[0].outdated.isEmpty
      && known[0].states.allSatisfy { $0 == nil }
    let plan = ReadingPlan(
      tables: tables, reader: pipeline.reader, savedPages: savedPages, isFull: isFull || hasMoved,
      beganAt: savedPages?.beganAt ?? startedAt,
      maySkip: !isFull && !hasMoved && (isUntouched || tables.allSatisfy(\.areRowsTiedToParts)))
    return PartReader(
      list: list, known: known, sources: try pipeline.openSources(http: job.http, in: run), plan: plan)
  }

  private func listParts(since: Instant?) throws -> PartList {
    try run.stage(.fetch) {
      let parents: QueryAnswer? = try job.each.map {
        try store.answer($0, since: since ?? Instant(milliseconds: 0), beside: job, in: run)
      }
      return try PartList(of: job.sources, http: job.http, parents: parents, among: pipeline.sources, in: run)
    }
  }

  private func read(with reader: PartReader) throws -> PartCombiner {
    let parts = PartCombiner(for: reader, in: run)
    try reader.readEach(in: run, parts.add)
    return parts
  }

  /// Parts whose records turn out not to fit a table are left out, as far as `max_failed` allows.
  private func commit(_ parts: PartCombiner, suspects: [String: RowSet]? = nil) throws -> Changes {
    do {
      let loads: [TableLoad] = parts.combine()
      let receipts: [TableReceipt] = try commit(
        Load(job: job, time: startedAt, recalled: recalled, tables: loads, suspects: suspects))
      run.recount(receipts)
      run.noteChanges(in: receipts.map(\.state))
      settleWarnings(of: parts, after: loads, states: receipts.map { ($0.table, $0.state) })
      return run.changes
    } catch let unfit as UnfitParts {
      try parts.withdraw(unfit.faults)
      return try commit(parts, suspects: suspects)
    }
  }

  /// No row needs writing, but there may be new validators, or a new `:last_success`.
  private func commitState(of parts: PartCombiner) throws -> Changes {
    let loads: [TableLoad] = parts.combine()
    try run.checkStrictness()
    settleWarnings(
      of: parts, after: loads,
      states: job.all.compactMap { table in memories[table.table].map { (table, $0.state) } })
    let updates: [StateUpdate] = loads.compactMap { load in
      guard var state: TableState = memories[load.table.table]?.state,
        !load.stateChanges.isEmpty || job.each != nil || type(of: store).isShared
      else { return nil }
      state.beganAt = load.beganAt ?? state.beganAt
      return StateUpdate(table: load.table, state: state, stateChanges: load.stateChanges)
    }
    // Rows that passed can come to fail, as by growing old.
    if !updates.isEmpty || !job.allChecks.isEmpty {
      _ = try commit(Load(job: job, time: startedAt, recalled: recalled, stateUpdates: updates))
    }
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
      guard hasKeys, run.stop.reason == nil,
        let cause: String = (error as? Failure)?.message ?? (error as? Deferral)?.message
      else { throw error }
      first.withholdRemoval()
      run.warn(
        Warning(
          "nothing was removed, since the second read that confirms a removal didn't end: \(cause)",
          topic: "confirmation", about: .run))
      return try commit(first)
    }
    return try commit(second, suspects: removal.rows)
  }

  private func settleWarnings(
    of parts: PartCombiner, after loads: [TableLoad], states: [(table: TableJob, state: TableState)]
  ) {
    for warning in parts.runWarnings { run.warn(warning) }
    run.settleWarnings(parts.standingWarnings(after: loads), beside: states)
  }
}
