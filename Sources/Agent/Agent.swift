import Config
import Dispatch
import Model
import OS
import RunLog
import Schedule
import Sync

/// What the agent has to tell whoever started it.
package enum Notice: Sendable {
  /// With the job's plan from now on.
  case runEnded(Run, Plan?)
  case remark(String)
}

/// The coordinator. It feeds events to the schedule, carries out the actions that come back, and
/// routes each outcome to the run log, the hooks and those who asked. Nothing on its queue waits for a job.
package final class Agent: @unchecked Sendable {  // `queue` guards every variable.
  enum Phase {
    case working

    /// It finishes as soon as there is nothing left to do.
    case windingDown
    case finished
  }

  let queue: DispatchQueue = DispatchQueue(label: "freshet.agent")
  let lease: Lease
  let startedAt: Instant
  let now: @Sendable () -> Instant
  let notify: @Sendable (Notice) -> Void
  let inbox: Locked<[Bulletin]> = Locked([])
  let outgoingReplies: DispatchGroup = DispatchGroup()
  private let pool: SessionPool
  private let finished: DispatchSemaphore = DispatchSemaphore(value: 0)
  var config: Config
  var resources: SharedResources
  var schedule: Schedule
  var journal: Journal?
  var server: ControlServer?
  var watching: Watching?
  var askers: Askers = Askers()
  var hooks: HookQueue = HookQueue()
  var openRuns: [String: OpenRun] = [:]
  var nextPruning: TimeSpan = .zero

  /// Why it stopped by itself.
  var fault: Refusal?
  private(set) var phase: Phase = .working
  private var alarm: Alarm?

  /// The lease must be held. `notify` is called on the agent's queue, and must not block.
  package init(
    config: Config, lease: Lease, now: @escaping @Sendable () -> Instant = SystemClock.now,
    notify: @escaping @Sendable (Notice) -> Void
  ) {
    self.config = config
    self.lease = lease
    self.now = now
    self.notify = notify
    startedAt = now()
    pool = SessionPool(size: config.sessions)
    resources = SharedResources(of: config, variables: lease.state.environment)
    schedule = Schedule(usesTimer: lease.isResident, zone: .local, sessions: config.sessions)
  }

  var state: StateFolder { lease.state }

  package func start() throws {
    try queue.sync {
      do {
        // Callers can connect from here on, and are answered once the rest is done.
        try listen()
        let remembered: [String: Plan] = try openJournal()
        alarm = Alarm(queue: queue) { [weak self] in self?.apply(.alarmRang) }
        if lease.isResident { startWatching() }
        apply(.configured(config.jobs, remembered: remembered))
      } catch {
        phase = .finished
        server = nil
        throw error
      }
      if lease.isResident {
        journal?.write { try $0.noteAgentStarted(sessions: config.sessions, at: startedAt) }
        resumeHooks()
      }
      pruneIfDue()
    }
  }

  /// Starts no new run, and interrupts whatever still runs after `grace`.
  package func stop(grace: TimeSpan) {
    queue.async { [self] in
      if !openRuns.isEmpty, grace > .zero {
        notify(
          .remark(
            "stopping; \(openRuns.keys.sorted().listed()) may run for \(grace) more, or until a second signal"
          ))
      }
      watching = nil
      server = nil
      apply(.shutdownBegan)
      windDown()
    }
    queue.asyncAfter(deadline: .now() + .milliseconds(Int(grace.milliseconds))) { [self] in
      for open in openRuns.values { open.assignment.stop.raise(.interrupted) }
      abandonHooks()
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

  func apply(_ event: Schedule.Event) { carryOut(record(schedule.handle(event, at: now()))) }

  func record(_ actions: [Schedule.Action]) -> [Schedule.Action] {
    if case .savePlan = actions.first { journal?.write { try $0.save(plansIn: actions) } }
    return actions
  }

  func carryOut(_ actions: [Schedule.Action], ended run: Run? = nil) {
    for action in actions {
      switch action {
      case .setAlarm(let time): alarm?.set(for: time, now: now())
      case .awaitSession: awaitSession()
      case .stopRun(let job): openRuns[job]?.assignment.stop.raise(.cancelled)
      case .yield(let job, let waiter): openRuns[job]?.yield(to: waiter)
      case .enlist(let tickets): askers.hold(tickets)
      case .answer(let tickets): askers.release(tickets, with: run.map(Reply.ran))
      case .decline(let tickets, let job, let reason):
        askers.release(tickets, with: .declined(job: job, reason: reason))
      // Their callers deal with these, since they go into one transaction with the run.
      case .start, .savePlan, .fire: break
      }
    }
    finishIfIdle()
  }

  func finishIfIdle() {
    guard phase == .windingDown, schedule.isIdle, hooks.lines.isIdle else { return }
    phase = .finished
    _ = schedule.handle(.shutdownBegan, at: now())
    journal?.catchUp()
    if lease.isResident { journal?.write { try $0.noteAgentStopped(at: now()) } }
    journal = nil
    alarm = nil
    server = nil
    resources.close()
    finished.signal()
  }

  /// No run starts while another process has the state folder.
  private func awaitSession() {
    pool.whenFree { [self] session in
      queue.sync {
        if renewLease() { return takeWork(for: session) }
        if phase == .working { queue.asyncAfter(deadline: .now() + .seconds(2), execute: awaitSession) }
        return nil
      }
    }
  }

  private func windDown() {
    if phase == .working { phase = .windingDown }
    finishIfIdle()
  }
}
