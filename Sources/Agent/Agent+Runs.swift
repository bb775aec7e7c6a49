import Dispatch
import Model
import OS
import RunLog
import Running
import Schedule
import Sync

struct OpenRun {
  let run: Run
  let assignment: Assignment
  private let began: TimeSpan = SystemClock.steady()

  /// The job that it was told to make way for.
  private(set) var waiter: String?

  init(_ run: Run, assignment: Assignment) {
    self.run = run
    self.assignment = assignment
  }

  var elapsed: TimeSpan { TimeSpan(milliseconds: SystemClock.steady().milliseconds - began.milliseconds) }

  mutating func yield(to job: String) {
    waiter = job
    assignment.stop.raise(.displaced)
  }
}

/// News from a run, on its way to the run log.
struct Bulletin {
  let job: String
  let run: Int?
  let news: News
}

/// One run, from the grant of a session to the routing of its outcome.
extension Agent {
  func takeWork(for session: Int) -> SessionPool.Work? {
    let actions: [Schedule.Action] = record(schedule.handle(.sessionGranted, at: now()))
    defer { carryOut(actions) }
    for case .start(let job, let demand) in actions {
      let assignment: Assignment = begin(job, demand, in: session)
      return { [self] runner in
        let outcome: Outcome = runner.perform(assignment)
        // The session is given back only once the log shows its run as ended.
        queue.sync { end(job.name, with: outcome) }
      }
    }
    return nil
  }

  private func begin(_ job: Job, _ demand: Demand, in session: Int) -> Assignment {
    var run = Run(
      job: job.name, cause: demand.cause, session: session, queuedAt: demand.queuedAt, startedAt: now())
    if !demand.options.isDry { run.id = journal?.write { try $0.begin(run) } }
    if demand.cause != .watch { watchAgain(job) }
    var assignment = Assignment(
      job: job, options: demand.options, resources: resources, stop: StopSignal(timeout: job.timeout))
    assignment.lastOutputDigest = schedule.plan(of: job.name)?.outputDigest
    assignment.resources.environment.marks = [
      "FRESHET_JOB": job.name, StateFolder.markVariable: state.mark(of: run),
    ]
    assignment.observer.report = { [self, id = run.id] in post(Bulletin(job: job.name, run: id, news: $0)) }
    assignment.observer.reportBlocked = { [self] isBlocked in
      queue.async { [self] in apply(.runBlocked(job: job.name, isBlocked)) }
    }
    openRuns[job.name] = OpenRun(run, assignment: assignment)
    return assignment
  }

  /// The run, its followers' triggers and its hooks are logged in one transaction, so that a crash
  /// can't keep the one and lose the others.
  private func end(_ job: String, with outcome: Outcome) {
    guard let open: OpenRun = openRuns.removeValue(forKey: job) else { return }
    fileNews()
    let time: Instant = now()
    let actions: [Schedule.Action] = schedule.handle(
      .runEnded(job: job, outcome, jitter: .random(in: 0..<1)), at: time)
    var run: Run = open.run
    run.outcome = outcome
    run.finishedAt = time
    run.duration = open.elapsed
    if let waiter: String = open.waiter, outcome.state == .interrupted {
      run.outcome.warnings.append("it gave its session to \(waiter), which had to wait, and starts again")
    }
    guard !open.assignment.options.isDry else { return carryOut(record(actions), ended: run) }

    run.retryAt = outcome.failure == nil ? nil : schedule.plan(of: job)?.dueAt
    let logged: Run? = journal?.write { log in
      var logged: Run = run
      try log.save(plansIn: actions)
      logged.id = try log.finish(run)
      for entry in hooks.entries(for: actions, after: logged) { try log.add(entry.call) }
      return logged
    }
    if logged == nil {
      journal?.owe(isRoutine: run.id == nil && outcome.state == .unchanged) { [run] in try $0.finish(run) }
    }
    run = logged ?? run
    notify(.runEnded(run, schedule.plan(of: job)))
    enqueueHooks(hooks.entries(for: actions, after: run))
    pruneIfDue()
    carryOut(actions, ended: run)
  }

  /// From any thread. News that comes in a rush is written in one transaction.
  private func post(_ bulletin: Bulletin) {
    let isFirst: Bool = inbox.withLock { inbox in
      inbox.append(bulletin)
      return inbox.count == 1
    }
    if isFirst { queue.asyncAfter(deadline: .now() + .milliseconds(20)) { [self] in fileNews() } }
  }

  private func fileNews() {
    let batch: [Bulletin] = inbox.withLock { inbox in
      defer { inbox = [] }
      return inbox
    }
    if !batch.isEmpty {
      journal?.write { log in for bulletin in batch { try log.file(bulletin, at: now()) } }
    }
  }
}

extension RunLogWriter {
  func save(plansIn actions: [Schedule.Action]) throws {
    for case .savePlan(let job, let plan) in actions { try save(plan, of: job) }
  }

  /// Of a run that isn't logged, such as a dry one, only a server's order counts.
  fileprivate func file(_ bulletin: Bulletin, at now: Instant) throws {
    if case .embargo(let embargo) = bulletin.news { try note(embargo) }
    guard let run: Int = bulletin.run else { return }
    switch bulletin.news {
    case .processStarted(let process): try note(process, ofRun: run)
    case .itemsListed(let items): try list(items, of: bulletin.job, at: now)
    case .itemChanged(let item): try update(item, of: bulletin.job, at: now)
    case .embargo: break
    }
  }
}
