import Formats
import Model
import OS
import Running

/// One run of a tap job: recall, discover, read, commit. Its tables may be known only once the tap has spoken.
package struct TapRun {
  /// The first table, which holds the others, or the pattern for all.
  private let job: TableJob
  private let tap: Tap
  private let store: any TableStore
  private let run: RunContext
  private let startedAt: Instant = SystemClock.now()

  /// What the last commit left.
  private struct Memory {
    let tap: TapState
    let tables: [(table: TableJob, memory: TableMemory?)]
    let recalled: Recalled
  }

  package init(_ job: TableJob, of tap: Tap, into store: any TableStore, in run: RunContext) {
    self.job = job
    self.tap = tap
    self.store = store
    self.run = run
  }

  /// For `add`. Nil if the tap can't tell its streams.
  package static func discover(_ tap: Tap, in run: RunContext) throws -> Catalog? {
    try TapSettings.lend(tap.settings, in: run) {
      try TapProgram(command: tap.command, settings: $0, run: run).discover()
    }
  }

  package func perform() throws -> Outcome {
    let (memory, saved, streams) = try TapSettings.lend(tap.settings, in: run) { settings in
      let memory: Memory = try run.stage(.persist) {
        try recall(signature: "\(job.contentSignature) \(settings.identity)".signature)
      }
      let saved = try run.stage(.fetch) {
        try SavedMessages(
          after: memory.tap, of: job, isFullDue: isFullDue(after: memory), at: startedAt, in: run)
      }
      let program = TapProgram(command: tap.command, settings: settings, run: run)
      return (memory, saved, try read(program, from: saved.isFull ? nil : memory.tap.state, keeping: saved))
    }
    do {
      saved.settle(at: try commit(streams, of: saved, after: memory))
    } catch let failure as Failure where failure.kind != .storage && failure.kind != .timeout {
      saved.giveUp()
      throw failure
    }
    return Outcome(run.changes)
  }

  private func recall(signature: String) throws -> Memory {
    let stored: TapState? = try store.recallTap(beside: job, in: run)
    let state: TapState =
      stored.flatMap { $0.signature == signature ? $0 : nil } ?? TapState(signature: signature)
    let tables: [TableJob] = job.takesEveryStream ? state.streams.keys.sorted().map(job.table) : job.all
    let found: [(TableJob, Recollection)] = try tables.map { ($0, try store.recall($0, in: run)) }
    let memory = Memory(
      tap: state, tables: found.map { ($0, $1.memory) },
      recalled: Recalled(
        tables: found.map { ($0, $1.revision) }, tap: (job, Revision(of: stored?.row(as: run.job.name)))))
    if state.commits > 0 { run.noteChanges(in: memory.tables.compactMap(\.memory?.state)) }
    return memory
  }

  private func isFullDue(after memory: Memory) -> Bool {
    let landed: [TableMemory?] = memory.tables.filter {
      $0.memory != nil || memory.tap.streams[$0.table.table] != nil
    }.map(\.memory)
    return memory.tap.commits == 0
      || job.refresh.isDue(since: memory.tap.fullReadAt, at: startedAt)
      || landed.contains { $0?.isIntact != true || run.job.isStrict && $0?.mayBeDoubtful == true }
  }

  private func read(_ program: TapProgram, from state: String?, keeping saved: SavedMessages) throws
    -> TapStreams
  {
    let catalog: Catalog? = try program.discover()

    let streams = try TapStreams(of: job, offered: catalog, from: state, in: run)
    defer { hideCredentials(in: streams.state) }
    try saved.replay(to: streams)
    hideCredentials(in: streams.state)
    try saved.begin(at: startedAt, followsLog: streams.followsLog)
    streams.beginAttempt()
    let reader = SingerReader(for: streams)
    var fault: (any Error)?
    func take(_ work: () throws -> Void) throws {
      // A tap's last words still arrive while it is being stopped, and must not follow a gap.
      if let fault { throw fault }
      do {
        try work()
      } catch {
        saved.cut(to: reader.size)
        fault = (error as? FormatError).map { Failure(.validate, .data, $0.message, hint: $0.hint) } ?? error
        throw fault ?? error
      }
    }
    try program.sync(catalog: streams.selection, isSDK: catalog?.isSDK == true, state: streams.state) {
      chunk in
      try take {
        try saved.append(chunk)
        try reader.add(chunk)
      }
      run.advance {
        $0.bytes += chunk.count
        $0.records = reader.recordCount
      }
    }
    try take(reader.finish)
    return streams
  }

  private func hideCredentials(in state: String?) {
    for secret in (state.flatMap { JSON(parsing: $0.utf8) }?.credentials ?? []).prefix(100) {
      run.placeholders.hide(secret, as: "***")
    }
  }

  private func commit(_ streams: TapStreams, of saved: SavedMessages, after memory: Memory) throws -> TapState
  {
    try streams.checkAllCame(after: memory.tap)
    let filled: [TableJob] = try run.stage(.persist) {
      try streams.streams.flatMap(\.tables).filter { try store.holdsRows(of: $0, in: run) }
    }
    let circumstances = StreamReading.Circumstances(
      given: streams.given, isFull: saved.isFull, stored: memory.tap, filledTables: Set(filled.map(\.table)),
      hasSnapshots: streams.streams.contains(where: \.showsSnapshot))
    let loads: [(load: TableLoad, state: StreamState)] = try run.stage(.validate) {
      try streams.streams.flatMap { try $0.loads(under: circumstances, in: run) }
    }
    for (load, _) in loads { try checkKey(of: load, after: memory) }
    let sent: Set<String> = Set(loads.map(\.load.table.table))
    let absent: [(table: TableJob, memory: TableMemory?)] = memory.tables.filter {
      $0.table.parent == nil && !sent.contains($0.table.table)
    }
    var state: TapState = memory.tap
    state.state = streams.state
    state.commits &+= 1
    let owesRemoval: Bool = loads.contains { $0.state.owesRemoval && $0.load.table.deletion.deletesMissing }
    if saved.isFull, !owesRemoval { state.fullReadAt = saved.beganAt }
    for (load, stream) in loads { state.streams[load.table.table] = stream }
    for (table, memory) in absent {
      if memory?.isIntact != true { state.streams[table.table] = nil }
      guard state.streams[table.table]?.isNested == false, memory?.state.hasRows == true else { continue }
      run.warn(
        Warning(
          "the tap no longer sends this stream, so its rows are stale; drop the table", topic: "stream",
          about: .run
        ).about(table: table.label))
    }

    let own: [Warning] = run.doubts.given
    try run.checkStrictness()
    var whole: TableJob = job
    if job.takesEveryStream, let first: TableJob = loads.first?.load.table {
      whole = first
      whole.others = loads.dropFirst().map(\.load.table)
    }
    let receipts: [TableReceipt] = try run.stage(.persist) {
      try store.commit(
        Load(job: whole, time: startedAt, recalled: memory.recalled, tables: loads.map(\.load), tap: state),
        in: run)
    }
    run.recount(receipts)
    let written: Set<String> = Set(receipts.map(\.table.table))
    let states: [(table: TableJob, state: TableState)] =
      receipts.map { ($0.table, $0.state) }
      + memory.tables.compactMap { table, memory in
        memory.flatMap { written.contains(table.table) ? nil : (table, $0.state) }
      }
    run.noteChanges(in: states.map(\.state))
    run.settleWarnings(own, beside: states)
    return state
  }

  /// A new key may mean that all rows are replaced, for which all must be there.
  private func checkKey(of load: TableLoad, after memory: Memory) throws(Failure) {
    guard !load.coverage.isFull,
      let stored: TableState = memory.tables.first(where: { $0.table.table == load.table.table })?.memory?
        .state,
      stored.hasRows, stored.rowIdentity != TableState.rowIdentity(of: load.table)
    else { return }
    throw Failure(
      .persist, .guard,
      "the tap has changed the key of `\(load.table.table.excerpt())`, so rows could be lost",
      hint:
        "if that is what you want, run `freshet sync \(run.job.name.quotedForShell) --full --allow-delete`; else set `key`"
    )
  }
}
