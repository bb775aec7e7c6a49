import Dispatch
import Model
import OS
import RunLog
import Running
import Schedule

/// What the agent writes to the run log, and what goes in together. It writes nothing while it is closed.
final class Logbook: @unchecked Sendable {  // `queue` guards every variable.
  /// What follows from one event. It is one transaction, so that a crash can't keep a run and lose its
  /// followers' triggers or its hooks.
  struct Record {
    var ended: Run?
    var plans: [(job: String, plan: Plan)] = []
    var rhythm: (job: String, learned: Rhythm)?
    var fired: [(event: Hook.Event, failures: Int, tickets: [Ticket])] = []

    var hooks: [HookLines.Entry] {
      guard let ended else { return [] }
      return fired.map {
        HookLines.Entry(HookCall($0.event, after: ended, failures: $0.failures), tickets: $0.tickets)
      }
    }
  }

  /// All that a log which is new, or has fallen behind, needs to be told.
  struct Present {
    let jobs: [Job]
    let plan: (_ job: String) -> Plan?
    let hooks: [HookCall]
    let sessions: Int
  }

  private let queue: DispatchQueue
  private let lease: Lease
  private let now: @Sendable () -> Instant
  private let startedAt: Instant
  private let inbox: Locked<[(news: News, job: String, run: Int?)]> = Locked([])
  private var journal: Journal?
  private var nextPruning: TimeSpan = .zero

  /// Only those that the log hasn't taken yet are held in memory.
  private var unsavedRhythms: [String: [UInt8]] = [:]

  /// The jobs whose stored rhythm couldn't be read just now, and must not be written over.
  private var unreadRhythms: Set<String> = []

  init(under lease: Lease, on queue: DispatchQueue, now: @escaping @Sendable () -> Instant) {
    self.lease = lease
    self.queue = queue
    self.now = now
    startedAt = now()
  }

  /// Returns the plans to go on with.
  func open(
    for jobs: [Job], mayOpen: @escaping () -> Bool, present: @escaping () -> Present?,
    warn: @escaping (String) -> Void
  ) throws -> [String: Plan] {
    let state: StateFolder = lease.state
    let journal = Journal(state.runLog, on: queue, mayOpen: mayOpen, warn: warn)
    self.journal = journal
    // Reading all of it finds damage that only `status` would meet. A `sync` has no time for that.
    if lease.isResident { try journal.insist { _ in try state.runLog.verify() } }

    let recovery = Recovery(journal: journal, state: state)
    let interrupted: [Run] = try recovery.endLeftovers()
    let plans: [String: Plan] = try recovery.close(interrupted, among: jobs, at: startedAt)
    for run in interrupted { warn("\(run.job): run \(run.id ?? 0) was interrupted when freshet last died") }
    journal.refill = { [weak self] log in
      if let present: Present = present() { try self?.refill(log, with: present) }
    }
    journal.rescue = { [weak self] log in
      for job in try log.jobsWithRhythms() where self?.unsavedRhythms[job] == nil {
        self?.unsavedRhythms[job] = try log.rhythm(of: job)
      }
    }
    return plans
  }

  func close() {
    catchUp()
    if lease.isResident { journal?.write { try $0.noteAgentStopped(at: now()) } }
    journal = nil
  }

  /// Replaces a log that is lost, and makes up what is owed.
  func catchUp() { journal?.catchUp() }

  func embargoes() -> [Embargo] { journal?.write { try $0.embargoes(at: now()) } ?? [] }
  func pendingHooks() -> [HookCall] { journal?.write { try $0.pendingHooks() } ?? [] }
  func noteAgentStarted(sessions: Int) {
    journal?.write { try $0.noteAgentStarted(sessions: sessions, at: startedAt) }
  }

  /// Returns their plans.
  func register(_ jobs: [Job]) -> [String: Plan] {
    journal?.write { try $0.register(jobs, at: now()) } ?? [:]
  }

  func rhythm(of job: String) -> Rhythm? {
    do {
      unreadRhythms.remove(job)
      return try (unsavedRhythms[job] ?? journal?.read { try $0.rhythm(of: job) }).flatMap(Rhythm.init)
    } catch {
      unreadRhythms.insert(job)
      return nil
    }
  }

  /// Returns its id.
  func begin(_ run: Run) -> Int? { journal?.write { try $0.begin(run) } }

  /// Returns the record with the id that its run has in the log.
  func write(_ record: Record) -> Record {
    guard record.ended != nil || !record.plans.isEmpty else { return record }
    if let (job, learned) = record.rhythm, !unreadRhythms.contains(job) {
      unsavedRhythms[job] = learned.stored
    }
    let written: Record? = journal?.write { log in
      try saveRhythms(in: log)
      for (job, plan) in record.plans { try log.save(plan, of: job) }
      var written: Record = record
      written.ended?.id = try record.ended.map(log.finish)
      for entry in written.hooks { try log.add(entry.call) }
      return written
    }
    if written != nil { unsavedRhythms = [:] }
    if written == nil, let run: Run = record.ended {
      journal?.owe(isRoutine: run.id == nil && run.outcome.state == .unchanged) { try $0.finish(run) }
    }
    return written ?? record
  }

  func finish(_ call: HookCall, failure: Failure?) {
    let finish: Journal.Entry = { [time = now()] in try $0.finish(call, failure: failure, at: time) }
    if journal?.write(finish) == nil { journal?.owe(isRoutine: failure == nil, finish) }
  }

  func forget(_ call: HookCall) { journal?.write { try $0.forget(call) } }

  /// From any thread. News that comes in a rush is written in one transaction.
  func post(_ news: News, of job: String, run: Int?) {
    let isFirst: Bool = inbox.withLock { inbox in
      inbox.append((news, job, run))
      return inbox.count == 1
    }
    if isFirst { queue.asyncAfter(deadline: .now() + .milliseconds(20)) { [self] in fileNews() } }
  }

  func fileNews() {
    let batch: [(news: News, job: String, run: Int?)] = inbox.withLock { inbox in
      defer { inbox = [] }
      return inbox
    }
    guard !batch.isEmpty else { return }
    journal?.write { log in
      for (news, job, run) in batch {
        switch (news, run) {
        case (.embargo(let embargo), _): try log.note(embargo)
        // Of a run that isn't logged, such as a dry one, only a server's order counts.
        case (_, nil): break
        case (.processStarted(let process), let run?): try log.note(process, ofRun: run)
        case (.itemsListed(let items), _): try log.list(items, of: job, at: now())
        case (.itemChanged(let item), _): try log.update(item, of: job, at: now())
        }
      }
    }
  }

  /// It rides on runs rather than on a timer of its own: a log that gains nothing needs no pruning.
  /// Returns nil if it isn't due, and else whether there is more to prune.
  func pruneIfDue(keeping keep: TimeSpan) -> Bool? {
    guard SystemClock.steady() >= nextPruning else { return nil }
    let hasMore: Bool = journal?.write { try $0.prune(before: now() - keep) } ?? false
    if !hasMore { nextPruning = SystemClock.steady() + min(keep * 0.1, .minutes(10)) }
    return hasMore
  }

  func makePruningDue() { nextPruning = .zero }

  private func saveRhythms(in log: RunLogWriter) throws {
    for (job, rhythm) in unsavedRhythms { try log.save(rhythm: rhythm, of: job) }
  }

  private func refill(_ log: RunLogWriter, with present: Present) throws {
    _ = try log.register(present.jobs, at: now())
    for job in present.jobs {
      if let plan: Plan = present.plan(job.name) { try log.save(plan, of: job.name) }
    }
    try saveRhythms(in: log)
    for call in present.hooks { try log.add(call) }
    if lease.isResident { try log.noteAgentStarted(sessions: present.sessions, at: startedAt) }
  }
}
