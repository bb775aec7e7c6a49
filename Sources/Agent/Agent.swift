import Config
import Dispatch
import Model
import OS
import Schedule
import Sync

/// The coordinator. It feeds events to the schedule, and carries out the actions that come back.
/// Nothing on its queue waits for a job.
package final class Agent: @unchecked Sendable {  // `queue` guards every variable.
  private enum Phase {
    case working

    /// It finishes as soon as there is nothing left to do.
    case windingDown
    case finished
  }

  private let queue: DispatchQueue = DispatchQueue(label: "freshet.agent")
  private let lease: Lease
  private let now: @Sendable () -> Instant
  private let notify: @Sendable (Notice) -> Void
  private let pool: SessionPool
  private let logbook: Logbook
  private let reception: Reception
  private let askers: Askers = Askers()
  private let outgoingReplies: DispatchGroup = DispatchGroup()
  private let finished: DispatchSemaphore = DispatchSemaphore(value: 0)
  private var phase: Phase = .working
  private var config: Config
  private var resources: SharedResources
  private var schedule: Schedule
  private var openRuns: [String: OpenRun] = [:]
  private var alarm: Alarm?
  private var watcher: Watcher?

  /// Why it stopped by itself.
  private var fault: Refusal?

  private lazy var hooks: HookDispatcher = HookDispatcher(
    on: queue, askers: askers, logbook: logbook,
    owner: HookDispatcher.Owner(
      job: { [weak self] in self?.schedule.job(named: $0) },
      assign: { [weak self, lease] job, call in
        self?.assign(job, options: RunOptions(), mark: lease.state.mark(of: call), event: call.event)
      },
      complain: { [lease, notify] complaint, hasAskers in
        if lease.isResident || !hasAskers { notify(.remark(complaint)) }
      }, hookEnded: { [weak self] in self?.finishIfIdle() }))

  package private(set) lazy var webhooks: WebhookInbox = WebhookInbox(
    wake: { [weak self, queue] in queue.async { [weak self] in self?.answerWebhooks() } },
    complain: { [queue, notify] text in queue.async { notify(.remark(text)) } })

  /// The lease must be held. `notify` is called on the agent's queue, and must not block.
  package init(
    config: Config, lease: Lease, now: @escaping @Sendable () -> Instant = SystemClock.now,
    notify: @escaping @Sendable (Notice) -> Void
  ) {
    self.config = config
    self.lease = lease
    self.now = now
    self.notify = notify
    pool = SessionPool(size: config.sessions)
    logbook = Logbook(under: lease, on: queue, now: now)
    reception = Reception(under: lease, outgoing: outgoingReplies)
    resources = SharedResources(of: config, variables: lease.state.environment)
    schedule = Schedule(usesTimer: lease.isResident, zone: .local, sessions: config.sessions)
  }

  package func start() throws {
    try queue.sync {
      let formerShard: Shard = (try? lease.state.shard()) ?? .whole
      do {
        try lease.state.note(config.shard)
        // Callers can connect from here on, and are answered once the rest is done.
        try listen()
        let remembered: [String: Plan] = try logbook.open(
          for: config.jobs, mayOpen: { [weak self] in self?.renewLease() == true },
          present: { [weak self] in self?.present }, warn: { [notify] in notify(.remark($0)) })
        try reception.share(with: config.stateGroup)
        resources.traffic.restore(logbook.embargoes())
        alarm = Alarm(queue: queue) { [weak self] in self?.apply(.alarmRang) }
        if lease.isResident {
          watcher = Watcher(of: config, state: lease.state, on: queue) { [weak self] in self?.heed($0) }
        }
        watcher?.watchSources(of: config.jobs, in: resources.environment)
        webhooks.follow(config, in: resources.environment)
        apply(.configured(config.jobs, remembered: remembered))
      } catch {
        phase = .finished
        reception.close()
        try? lease.state.note(formerShard)
        throw error
      }
      if !formerShard.isWhole, formerShard != config.shard {
        notify(.remark("the state folder served \(formerShard.scope), and now serves \(config.shard.scope)"))
      }
      if lease.isResident {
        logbook.noteAgentStarted(sessions: config.sessions)
        hooks.resume()
      }
      pruneIfDue()
    }
  }

  /// `reply` is called on the agent's queue, and must not block. Its last call is with `.done`.
  package func submit(_ request: Request, reply: @escaping @Sendable (Reply) -> Void) {
    queue.async { [self] in
      let ticket: Ticket = askers.admit(reply)
      defer { askers.release([ticket], with: nil) }
      guard phase != .finished else { return reply(.refused(Request.tooLate)) }
      if case .activity = request {
        return reply(.activity(openRuns.values.map(\.activity).sorted { $0.session < $1.session }))
      }
      if case .queue = request { return reply(.queue(schedule.waitingForSession)) }
      if case .problems = request {
        return reply(
          .problems((watcher?.standingProblems ?? []) + [reception.sharingProblem].compactMap { $0 }))
      }
      // Whoever saves the config and then asks must not be faster than the watcher.
      heed(.configTouched)
      if let refusal: Refusal = config.refusal(ofForeign: request.jobs) {
        return reply(.refused(refusal.message))
      }
      switch request {
      case .sync(let jobs, let options):
        if !options.isDry { hooks.resume() }
        apply(.requested(jobs: jobs, options, ticket))
      case .cancel(let job): apply(.cancelled(job: job, ticket))
      case .pause(let job, let isPaused): apply(.paused(job: job, isPaused))
      case .activate(let jobs, let span): apply(.activated(jobs: jobs, until: now() + span))
      case .activity, .queue, .problems: break
      }
    }
  }

  /// Reads the config again, as on HUP.
  package func reload() { queue.async { [self] in reloadConfig() } }

  /// Says whether it can start runs. It says nothing for as long as its queue is stuck.
  package func probe(_ answer: @escaping @Sendable (Bool) -> Void) {
    queue.async { [self] in answer(phase == .working && lease.isIntact) }
  }

  /// Starts no new run, and interrupts whatever still runs after `grace`, which by default is the config's.
  package func stop(grace given: TimeSpan? = nil) {
    queue.async { [self] in
      let grace: TimeSpan = given ?? config.stopGrace
      if !openRuns.isEmpty, grace > .zero {
        let jobs: String = openRuns.keys.sorted().listed()
        notify(.remark("stopping; \(jobs) may run for \(grace) more, or until a second signal"))
      }
      watcher = nil
      reception.close()
      apply(.shutdownBegan)
      answerWebhooks(closing: true)
      windDown()
      queue.asyncAfter(deadline: .now() + .milliseconds(Int(grace.milliseconds))) { [self] in
        for open in openRuns.values { open.stop(.interrupted) }
        hooks.abandon()
        finishIfIdle()
      }
    }
  }

  /// Lets all that was asked for end by itself.
  package func stopWhenIdle() { queue.async { [self] in windDown() } }

  /// Also gives the last replies a moment to go out. Returns what made it stop, if that was a fault.
  @discardableResult package func waitUntilStopped() -> Refusal? {
    finished.wait()
    _ = outgoingReplies.wait(timeout: .now() + .seconds(2))
    return queue.sync { fault }
  }

  private func apply(_ event: Schedule.Event) { carryOut(handle(event, at: now())) }

  private func answerWebhooks(closing: Bool = false) {
    for job in webhooks.take(closing: closing) { apply(.webhookCalled(job: job)) }
  }

  private func handle(_ event: Schedule.Event, at time: Instant) -> [Schedule.Action] {
    dispatchPrecondition(condition: .onQueue(queue))
    return schedule.handle(event, at: time)
  }

  /// The plans, the run that has just `ended` and its hooks are logged together, before any other action is
  /// taken. `grant` is the session that was just granted, for which it returns the work.
  @discardableResult private func carryOut(
    _ actions: [Schedule.Action], grant: (session: Int, at: Instant)? = nil, ended: Run? = nil,
    isDry: Bool = false
  ) -> SessionPool.Work? {
    var record = Logbook.Record(ended: isDry ? nil : ended)
    var steps: [() -> Void] = []
    var work: SessionPool.Work?
    for action in actions {
      switch action {
      case .savePlan(let job, let plan): record.plans.append((job, plan))
      case .saveRhythm(let job, let rhythm): record.rhythm = (job, rhythm)
      case .fire(let event, let failures, let tickets):
        if let ended, hooks.hasRoom(for: event, of: ended.job) {
          record.fired.append((event, failures, tickets))
        }
      case .start(let job, let demand):
        steps.append { work = grant.map { self.begin(job, demand, in: $0.session, at: $0.at) } }
      case .setAlarm(let time): steps.append { self.alarm?.set(for: time, now: self.now()) }
      case .awaitSession: steps.append(awaitSession)
      case .stopRun(let job): steps.append { self.openRuns[job]?.stop(.cancelled) }
      case .yield(let job, let waiter): steps.append { self.openRuns[job]?.yield(to: waiter) }
      case .enlist(let tickets): steps.append { self.askers.hold(tickets) }
      case .answer(let tickets):
        steps.append { self.askers.release(tickets, with: (record.ended ?? ended).map(Reply.ran)) }
      case .decline(let tickets, let job, let reason):
        steps.append { self.askers.release(tickets, with: .declined(job: job, reason: reason)) }
      }
    }
    record = logbook.write(record)
    if let run: Run = record.ended {
      notify(.runEnded(run, schedule.plan(of: run.job)))
      hooks.enqueue(record.hooks)
      pruneIfDue()
    }
    for step in steps { step() }
    finishIfIdle()
    return work
  }

  /// No run starts while another process has the state folder.
  private func awaitSession() {
    pool.whenFree { [self] session in
      queue.sync {
        if renewLease(), case let time = now() {
          return carryOut(handle(.sessionGranted, at: time), grant: (session, time))
        }
        if phase == .working { queue.asyncAfter(deadline: .now() + .seconds(2), execute: awaitSession) }
        return nil
      }
    }
  }

  private func begin(_ job: Job, _ demand: Demand, in session: Int, at time: Instant) -> SessionPool.Work {
    var run = Run(
      job: job.name, cause: demand.cause, session: session, queuedAt: demand.queuedAt, startedAt: time)
    if !demand.options.isDry { run.id = logbook.begin(run) }
    if demand.cause != .watch { watcher?.watchAgain(job) }
    var assignment: Assignment = assign(job, options: demand.options, mark: lease.state.mark(of: run))
    assignment.lastOutputDigest = schedule.plan(of: job.name)?.outputDigest
    assignment.observer.report = { [logbook, id = run.id] in logbook.post($0, of: job.name, run: id) }
    assignment.observer.reportBlocked = { [self] isBlocked in
      queue.async { [self] in apply(.runBlocked(job: job.name, isBlocked)) }
    }
    assignment.observer.reportSilent = { [self] isSilent in
      queue.async { [self] in apply(.runSilent(job: job.name, isSilent)) }
    }
    openRuns[job.name] = OpenRun(run, assignment: assignment)
    let awaitPing: (@Sendable () -> Void)? = demand.options.isDry ? nil : hooks.announce(run, of: job)
    return { [self, assignment] runner in
      awaitPing?()
      let outcome: Outcome = runner.perform(assignment)
      // The session is given back only once the log shows its run as ended.
      queue.sync { end(job.name, with: outcome) }
    }
  }

  private func assign(_ job: Job, options: RunOptions, mark: String, event: Hook.Event? = nil) -> Assignment {
    var assignment = Assignment(
      job: job, options: options, resources: resources, stop: StopSignal(timeout: job.timeout))
    assignment.resources.environment.marks = ["FRESHET_JOB": job.name, StateFolder.markVariable: mark]
    assignment.resources.environment.marks["FRESHET_EVENT"] = event?.rawValue
    return assignment
  }

  private func end(_ job: String, with outcome: Outcome) {
    guard let open: OpenRun = openRuns.removeValue(forKey: job) else { return }
    logbook.fileNews()
    let time: Instant = now()
    let learns: Bool = outcome.state.isSuccess && schedule.job(named: job)?.timing.learnsRhythm == true
    let actions: [Schedule.Action] = handle(
      .runEnded(
        job: job, outcome, jitter: .random(in: 0..<1), rhythm: learns ? logbook.rhythm(of: job) : nil),
      at: time)
    let run: Run = open.ended(with: outcome, at: time, nextDue: schedule.plan(of: job)?.dueAt)
    carryOut(actions, ended: run, isDry: open.isDry)
  }

  private func heed(_ event: Watcher.Event) {
    switch event {
    // A config that has gone with its folder is no mistake to report.
    case .configTouched: if watcher?.isConfigDue == true, !lease.isHomeless(config) { reloadConfig() }
    case .stateTouched: if !restoreState() { watcher?.reportStateAgain() }
    case .sourceTouched(let job): apply(.sourceTouched(job: job))
    case .remark(let text): notify(.remark(text))
    }
  }

  private func reloadConfig() {
    guard let (new, summary) = watcher?.readConfig(after: config) else { return }
    config = new
    resources.follow(new)
    webhooks.follow(new, in: resources.environment)
    logbook.makePruningDue()
    try? reception.share(with: new.stateGroup)
    if let problem: String = reception.sharingProblem { notify(.remark(problem)) }
    watcher?.watchSources(of: new.jobs, in: resources.environment)
    apply(.configured(new.jobs, remembered: logbook.register(new.jobs)))
    notify(.remark(summary))
  }

  private var present: Logbook.Present {
    Logbook.Present(jobs: config.jobs, plan: schedule.plan, hooks: hooks.calls, sessions: config.sessions)
  }

  private func listen() throws { try reception.open { [weak self] in self?.submit($0, reply: $1) } }

  /// Puts back the locks, the run log, the note of the shard and the socket. Returns false if that has to be tried again.
  private func restoreState() -> Bool {
    guard renewLease() else { return false }
    logbook.catchUp()
    defer { try? reception.share(with: config.stateGroup) }
    let isNoted: Bool = (try? lease.state.note(config.shard)) != nil
    return (try? listen()) != nil && isNoted
  }

  /// Whether it may start runs and write the log. Locks that something has deleted are taken again.
  private func renewLease() -> Bool {
    guard lease.isResident else { return true }
    // Nothing must grow back in the old place. A deploy may put a new folder there in a moment.
    guard !lease.isHomeless(config) else {
      queue.asyncAfter(deadline: .now() + .seconds(2)) { [weak self] in self?.stopIfHomeless() }
      return false
    }
    guard !lease.isIntact else { return true }
    guard phase == .working else { return false }
    let standing: Lease.Standing? = try? lease.take()
    if standing == .refused {
      notify(.remark("the state folder was replaced, and another agent has it now"))
      stop(grace: .zero)
    }
    return standing == .held
  }

  private func stopIfHomeless() {
    guard phase == .working, fault == nil, lease.isHomeless(config) else { return }
    fault = Refusal(
      "\(config.folder) was moved or removed, so the agent can't go on",
      hint: "start it again where the config is now")
    stop(grace: .zero)
  }

  private func pruneIfDue() {
    guard let hasMore: Bool = logbook.pruneIfDue(keeping: config.keep) else { return }
    if hasMore { queue.async { [self] in pruneIfDue() } } else { resources.removeAbandonedWork() }
  }

  private func windDown() {
    if phase == .working { phase = .windingDown }
    finishIfIdle()
  }

  private func finishIfIdle() {
    guard phase == .windingDown, schedule.isIdle, hooks.isIdle else { return }
    phase = .finished
    _ = handle(.shutdownBegan, at: now())
    logbook.close()
    alarm = nil
    reception.close()
    resources.close()
    finished.signal()
  }
}
