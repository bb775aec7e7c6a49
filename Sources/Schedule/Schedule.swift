import Model

/// Every decision about what runs when. An event and the time go in and actions come out: it has no
/// clock, queue, randomness or I/O of its own, so a year of it can be tested in milliseconds.
package struct Schedule: Sendable {
  /// Without a timer, jobs run only when asked for.
  private let usesTimer: Bool
  private let planner: Planner
  private var board: Board
  private var fairness: Fairness
  private var order: [String] = []
  private var isStopping: Bool = false
  private var awaitedSessions: Int = 0

  /// The job for which a run was stopped.
  private var promised: String?
  private var alarm: Instant?
  private var lastSeen: Instant?
  private var actions: [Action] = []

  package init(usesTimer: Bool, zone: Zone, sessions: Int = 3) {
    self.usesTimer = usesTimer
    board = Board(usesTimer: usesTimer)
    planner = Planner(zone: zone)
    fairness = Fairness(sessions: sessions, looksAhead: usesTimer)
  }

  package func job(named name: String) -> Job? { board[name].flatMap { $0.isRemoved ? nil : $0.job } }
  package func plan(of job: String) -> Plan? { board[job]?.plan }

  /// Whether no job is running or waiting to.
  package var isIdle: Bool { board.busyCount == 0 }

  /// The jobs that lack only a session, and since when.
  package var waitingForSession: [String: Instant] {
    board.ready.jobs.reduce(into: [:]) { $0[$1] = board[$1]?.queuedAt }
  }

  package mutating func handle(_ event: Event, at now: Instant) -> [Action] {
    if let lastSeen, now < lastSeen { clockSteppedBack(to: now) }
    lastSeen = now
    switch event {
    case .configured(let jobs, let remembered): configure(jobs, remembered: remembered, at: now)
    case .alarmRang: queueDueJobs(at: now)
    case .requested(let jobs, let options, let ticket):
      request(jobs, Demand(cause: .manual, options: options, queuedAt: now, tickets: [ticket]))
    case .cancelled(let job, let ticket): cancel(job, for: ticket, at: now)
    case .paused(let job, let isPaused): pause(job, isPaused, at: now)
    case .activated(let jobs, let until): activate(jobs.isEmpty ? order : jobs, until: until, at: now)
    case .sourceTouched(let job): board.update(job) { $0.touched = ($0.touched?.first ?? now, now) }
    case .webhookCalled(let job): noteWebhook(of: job, at: now)
    case .sessionGranted: startNext(at: now)
    case .runBlocked(let job, let isBlocked):
      board.update(job) { $0.running?.blockedAt = isBlocked ? now : nil }
    case .runSilent(let job, let isSilent): board.update(job) { $0.running?.isSilent = isSilent }
    case .runEnded(let job, let outcome, let jitter, let rhythm):
      endRun(of: job, with: outcome, jitter: jitter, rhythm: rhythm, at: now)
    case .shutdownBegan: beginShutdown()
    }
    return settle(at: now)
  }

  private mutating func configure(_ jobs: [Job], remembered: [String: Plan], at now: Instant) {
    let names: Set<String> = Set(jobs.map(\.name))
    let knownCrowds: Set<Crowd> = Set(board.sizes.keys)
    for name in order where !names.contains(name) {
      dropWaiting(of: name, because: "it has left the config")
      if board[name]?.running == nil {
        board.set(name, to: nil)
      } else {
        board.update(name) { $0.isRemoved = true }
        actions.append(.stopRun(job: name))
      }
    }
    order = jobs.map(\.name)
    board.setFollowers(from: jobs)
    for job in jobs {
      let old: Slot? = board[job.name]
      var slot: Slot = old ?? Slot(job: job, plan: Plan(dueAt: nil, reason: ""))
      (slot.job, slot.isRemoved) = (job, false)
      slot.crowds = Crowd.all(of: job)
      slot.reopenWebhook(at: now)
      let earlier: Plan? = old?.plan ?? remembered[job.name]
      slot.plan = planner.plan(for: job, remembered: earlier, at: now)
      // What an edited step made is out of date, and a step that was taken out before it may have owed a run.
      if board.ties.leaders[job.name] != nil, earlier?.predatesEdit(of: job) == true {
        (slot.plan.isTriggered, slot.wasTriggeredWhileRunning) = (true, slot.running != nil)
      }
      if usesTimer, old == nil, job.timing.debounce != nil, slot.plan.endedAt != nil, slot.takesTriggers {
        (slot.plan.dueAt, slot.plan.reason) = (now, "its source wasn't watched for a while")
      }
      board.set(job.name, to: slot)
      if old == nil, slot.plan != remembered[job.name] { board.unsavedPlans[job.name] = slot.plan }
    }
    for name in order { board.triggerIfNew(name) }
    fairness.meet(board.sizes.keys, knownBefore: knownCrowds, at: now)
    if usesTimer { for name in order { answerTrigger(of: name, at: now) } }
  }

  /// However many intervals a job has missed, it is queued once.
  private mutating func queueDueJobs(at now: Instant) {
    // It has rung, so it must be set again even for the same time.
    alarm = nil
    guard usesTimer, !isStopping, let first: Instant = board.timed.first?.rank, first <= now else { return }
    for name in board.due(by: now + Planner.earlyLimit) {
      board.update(name) { slot in
        if let quietAt: Instant = slot.quietAt, quietAt <= now {
          slot.touched = nil
          // Even during a backoff: the edit may well be the cure.
          if slot.plan.isPaused {
            (slot.plan.dueAt, slot.plan.reason) = (now, "its source changed while it was paused")
          } else {
            slot.add(Demand(cause: .watch, queuedAt: now))
          }
        }
        slot.answerWebhook(at: now)
        guard slot.isIdle, !slot.plan.isPaused,
          let earliest: Instant = Planner.earliest(slot.plan, timing: slot.job.timing), earliest <= now
        else { return }
        slot.add(
          Demand(cause: slot.plan.failures > 0 || slot.plan.isResuming ? .retry : .schedule, queuedAt: now))
      }
      keepToWindow(name, at: now)
    }
  }

  /// While the agent stops, the run is only owed.
  private mutating func noteWebhook(of job: String, at now: Instant) {
    board.update(job) { [isStopping] slot in
      slot.plan.owesWebhook = true
      slot.running?.missedWebhook = true
      if !isStopping { slot.answerWebhook(at: now) }
    }
    keepToWindow(job, at: now)
  }

  private mutating func request(_ jobs: [String], _ demand: Demand) {
    for name in jobs.isEmpty ? order.filter({ board[$0]?.plan.isPaused == false }) : jobs {
      if isStopping || board[name]?.isRemoved != false {
        actions += [
          .enlist(demand.tickets),
          .decline(
            demand.tickets, job: name,
            because: isStopping ? "freshet is stopping" : "the agent's config has no such job"),
        ]
      } else {
        var own: Demand = demand
        own.isForItselfAlone =
          !jobs.isEmpty && !jobs.contains { board.ties.leaders[name]?.contains($0) == true }
        enqueue(own, for: name)
      }
    }
  }

  private mutating func enqueue(_ demand: Demand, for job: String) {
    var enlisted: [Ticket] = []
    board.update(job) { enlisted = $0.add(demand) }
    if !enlisted.isEmpty { actions.append(.enlist(enlisted)) }
  }

  private mutating func cancel(_ job: String, for ticket: Ticket, at now: Instant) {
    guard let slot: Slot = board[job], !slot.isIdle else { return }
    dropWaiting(of: job, because: "it was cancelled")
    board.update(job) { [planner] slot in
      (slot.plan.isTriggered, slot.plan.owesWebhook, slot.touched) = (false, false, nil)
      slot.running?.demand.tickets.append(ticket)
      slot.running?.isYielding = false
      // A job that is still due would only be queued again.
      guard slot.running == nil, slot.plan.dueAt.map({ $0 <= now + Planner.earlyLimit }) == true else {
        return
      }
      slot.plan = planner.plan(
        stopped: .cancelled, startedAt: now, previous: slot.plan, timing: slot.job.timing, at: now)
    }
    actions.append(.enlist([ticket]))
    actions.append(
      slot.running == nil ? .decline([ticket], job: job, because: "it was cancelled") : .stopRun(job: job))
  }

  /// A run that has begun goes on, and one that someone asked for by name still comes.
  private mutating func pause(_ job: String, _ isPaused: Bool, at now: Instant) {
    board.update(job) { $0.plan.isPaused = isPaused }
    if isPaused {
      board.update(job) { $0.waiting.removeAll { $0.tickets.isEmpty } }
    } else if usesTimer {
      answerTrigger(of: job, at: now)
    }
  }

  private mutating func activate(_ jobs: [String], until: Instant, at now: Instant) {
    for name in jobs where board[name]?.job.timing.adaptiveRange != nil && !isStopping {
      board.update(name) { slot in
        slot.plan.activeUntil = until
        if slot.takesTriggers, slot.isIdle { slot.add(Demand(cause: .manual, queuedAt: now)) }
      }
      keepToWindow(name, at: now)
    }
  }

  private mutating func startNext(at now: Instant) {
    awaitedSessions -= 1
    // A window may have closed while its job waited for a session.
    while let next: Slot = nextToStart(at: now), keepToWindow(next.job.name, at: now) {}
    guard let slot: Slot = nextToStart(at: now), let next: Int = slot.nextDemand else { return }
    promised = nil
    board.update(slot.job.name) { $0.start(next, at: now) }
    actions.append(.start(slot.job, slot.waiting[next]))
  }

  private func nextToStart(at now: Instant) -> Slot? {
    if let promised, board.ready.contains(promised) { return board[promised] }
    return fairness.next(beside: board.holders, on: board, at: now)
  }

  private mutating func endRun(
    of job: String, with outcome: Outcome, jitter: Double, rhythm known: Rhythm?, at now: Instant
  ) {
    guard var slot: Slot = board[job], let running: Slot.Running = slot.running else { return }
    let (before, tickets): (Plan, [Ticket]) = (slot.plan, running.demand.tickets)
    let hasYielded: Bool =
      running.isYielding && outcome.state == .interrupted && !isStopping && !slot.isRemoved
    slot.lastDuration = now - running.startedAt
    slot.didStall = running.hasBeenSilent && !outcome.state.isSuccess
    fairness.learn(from: slot, outcome: outcome, at: now)
    slot.running = nil
    // The destination's count catches a change that was committed just before a crash, or left half done.
    let mayAnnounce: Bool = outcome.state.isSuccess || !slot.job.work.landsOneVersion
    let changeCount: Int = (mayAnnounce ? outcome.changeCount : nil) ?? before.announcedChanges
    let isChange: Bool =
      mayAnnounce
      && (outcome.state == .changed || !outcome.changes.isEmpty || changeCount != before.announcedChanges)
    if !running.demand.options.isDry {
      var rhythm = Rhythm(of: running.sourceSignature, continuing: known, wasEdited: before.wait == nil)
      slot.plan = planner.plan(
        after: outcome, startedAt: running.startedAt, previous: before, timing: slot.job.timing,
        jitter: jitter, rhythm: &rhythm, at: now)
      if outcome.state.isSuccess, slot.job.timing.learnsRhythm, !slot.isRemoved {
        actions.append(.saveRhythm(job: job, rhythm))
      }
      slot.plan.owesWebhook = before.owesWebhook && (running.missedWebhook || outcome.state == .interrupted)
      slot.plan.announcedChanges = changeCount
      slot.plan.workSignature = running.workSignature
      slot.plan = planner.plan(for: slot.job, remembered: slot.plan, at: now)
      // This run stands in for a timed one that was waiting behind it, and a backoff for a leader's.
      let isHeldBack: Bool = slot.plan.isHeldBack
      slot.waiting.removeAll { $0.isTimed || (isHeldBack && $0.tickets.isEmpty && $0.cause != .watch) }
      slot.plan.isTriggered =
        before.isTriggered && (slot.wasTriggeredWhileRunning || outcome.state == .interrupted)
      slot.wasTriggeredWhileRunning = false
      if slot.isOwedAtOpening, !isHeldBack {
        slot.plan.dueAt = now
        slot.plan = planner.plan(for: slot.job, remembered: slot.plan, at: now)
      }
      slot.isOwedAtOpening = false
      for event in slot.job.hookEvents(
        after: outcome.state, isChange: isChange, earlierFailures: before.failures) where !slot.isRemoved
      {
        actions.append(.fire(event, failures: max(before.failures, slot.plan.failures), tickets))
      }
      // Followers are queued while their leader still counts as running, so none can slip in before.
      for follower in board.followers[job] ?? [] {
        if isChange {
          board.update(follower) {
            ($0.plan.isTriggered, $0.wasTriggeredWhileRunning) = (true, $0.running != nil)
          }
        }
        answerTrigger(of: follower, tickets: tickets, at: now)
      }
      for follower in board.ties.followers[job] ?? [] {
        if outcome.state.isSuccess { board.triggerIfNew(follower, succeeding: job) }
        answerTrigger(of: follower, tickets: tickets, at: now)
        board.update(follower) {
          for index in $0.waiting.indices { $0.waiting[index].inheritedAt = running.demand.passBegunAt }
        }
      }
    }
    if hasYielded, !slot.plan.isPaused || !tickets.isEmpty {
      var again: Demand = running.demand
      again.yields += 1
      slot.waiting.insert(again, at: 0)
    }
    board.set(job, to: slot)
    if slot.isRemoved { board.set(job, to: nil) }
    if !tickets.isEmpty, !hasYielded { actions.append(.answer(tickets)) }
  }

  /// Queues a follower that owes its leader a run. One that is paused or backing off goes on owing it.
  private mutating func answerTrigger(of job: String, tickets: [Ticket] = [], at now: Instant) {
    guard let slot: Slot = board[job], slot.plan.isTriggered, slot.takesTriggers, !isStopping,
      slot.running == nil || slot.wasTriggeredWhileRunning
    else { return }
    // Whoever asked for the leader doesn't wait for a follower that its window holds back.
    let isOpen: Bool = planner.postponing(slot.plan, of: slot.job.timing, wantedAt: now) == nil
    enqueue(Demand(cause: .after, queuedAt: now, tickets: isOpen ? tickets : []), for: job)
    keepToWindow(job, at: now)
  }

  /// Nobody is kept waiting until a leader succeeds; its follower owes the run.
  private mutating func declineStuckRuns() {
    while let (job, leader) = board.stuck.min(by: { $0.key < $1.key }) {
      var tickets: [Ticket] = []
      board.update(job) { slot in
        tickets = slot.nextDemand.map { slot.waiting.remove(at: $0).tickets } ?? []
        slot.plan.isTriggered = true
      }
      actions.append(.decline(tickets, job: job, because: "it waits for \(leader) to succeed"))
    }
  }

  /// Outside a job's window, the runs that wait give way to one at its opening. Returns whether any did.
  @discardableResult private mutating func keepToWindow(_ job: String, at now: Instant) -> Bool {
    guard let slot: Slot = board[job], slot.job.timing.window != nil, !slot.waiting.allSatisfy(\.isByHand),
      let plan: Plan = planner.postponing(slot.plan, of: slot.job.timing, wantedAt: now)
    else { return false }
    let tickets: [Ticket] = slot.waiting.filter { !$0.isByHand }.flatMap(\.tickets)
    if !tickets.isEmpty { actions.append(.decline(tickets, job: job, because: "its window has closed")) }
    board.update(job) {
      $0.waiting.removeAll { !$0.isByHand }
      $0.plan = plan
      $0.webhookOpensAt = plan.dueAt ?? $0.webhookOpensAt
      $0.isOwedAtOpening = $0.running != nil
    }
    return true
  }

  private mutating func beginShutdown() {
    isStopping = true
    for name in order { dropWaiting(of: name, because: "freshet is stopping") }
  }

  private mutating func dropWaiting(of job: String, because reason: String) {
    guard let waiting: [Demand] = board[job]?.waiting, !waiting.isEmpty else { return }
    let tickets: [Ticket] = waiting.flatMap(\.tickets)
    if !tickets.isEmpty { actions.append(.decline(tickets, job: job, because: reason)) }
    board.update(job) { $0.waiting = [] }
  }

  private mutating func clockSteppedBack(to now: Instant) {
    for name in order {
      board.update(name) { [planner] slot in
        slot.plan = planner.clamping(slot.plan, for: slot.job.timing, at: now)
        slot.running?.clamp(to: now)
        slot.reopenWebhook(at: now)
        slot.touched = slot.touched.map { (min($0.first, now), min($0.last, now)) }
      }
    }
  }

  /// Asks for the sessions that can be used, or has one freed. Returns when to look at that again.
  private mutating func arrangeSessions(at now: Instant) -> Instant? {
    guard board.ready.count > 0 else { return nil }
    let free: Int = fairness.sessions - board.holderCount
    if free == 1, awaitedSessions == 0, nextToStart(at: now) == nil {
      return board.holders.compactMap(\.running).map { $0.startedAt + Fairness.lockNotice }.last { $0 > now }
    }
    while awaitedSessions < min(board.ready.count, free) {
      awaitedSessions += 1
      actions.append(.awaitSession)
    }
    guard free == 0, let yield: Fairness.Yield = fairness.yield(on: board, at: now) else { return nil }
    guard yield.at <= now else { return yield.at }
    board.update(yield.job) { $0.running?.isYielding = true }
    promised = yield.waiter
    actions.append(.yield(job: yield.job, to: yield.waiter))
    return nil
  }

  /// Adds whatever the event has made necessary, and hands the actions over.
  private mutating func settle(at now: Instant) -> [Action] {
    declineStuckRuns()
    let nextDue: Instant? = usesTimer && !isStopping ? board.timed.first?.rank : nil
    let wakeUp: Instant? = [arrangeSessions(at: now), nextDue].compactMap { $0 }.min()
    if alarm != wakeUp { actions.append(.setAlarm(wakeUp)) }
    alarm = wakeUp
    defer { (actions, board.unsavedPlans) = ([], [:]) }
    return board.unsavedPlans.sorted { $0.key < $1.key }.map { .savePlan(job: $0.key, $0.value) } + actions
  }
}
