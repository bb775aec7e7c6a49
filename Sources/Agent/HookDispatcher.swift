import Dispatch
import Model
import OS
import Schedule
import Sync

/// Runs the hooks that are due, with a worker for each line of them.
final class HookDispatcher: @unchecked Sendable {  // `queue` guards every variable.
  private final class Worker: @unchecked Sendable {  // `runner` is used only on its `queue`.
    let queue: DispatchQueue = DispatchQueue(label: "freshet.hooks")
    let runner: JobRunner = JobRunner()
  }

  /// What it needs of the agent. Each is called on the queue.
  struct Owner {
    /// As the config has it now.
    let job: (_ name: String) -> Job?
    let assign: (Job, HookCall) -> Assignment?

    /// For a failure that no asker may be there to hear.
    let complain: (String, _ hasAskers: Bool) -> Void
    let hookEnded: () -> Void
  }

  private let queue: DispatchQueue
  private let askers: Askers
  private let logbook: Logbook
  private let owner: Owner
  private var lines: HookLines = HookLines()
  private var workers: [HookLines.Line: Worker] = [:]
  private var running: [HookLines.Line: (stop: StopSignal, since: DispatchTime)] = [:]
  private var hasResumed: Bool = false
  private var isAbandoned: Bool = false

  private static let timeout: TimeSpan = .seconds(60)
  private static let pingTimeout: TimeSpan = .seconds(10)

  /// Each keeps its connection open.
  private static let idleWorkerLimit: Int = 8

  init(on queue: DispatchQueue, askers: Askers, logbook: Logbook, owner: Owner) {
    self.queue = queue
    self.askers = askers
    self.logbook = logbook
    self.owner = owner
  }

  var isIdle: Bool { lines.isIdle }

  /// Those that are running or waiting.
  var calls: [HookCall] { lines.calls }

  func hasRoom(for event: Hook.Event, of job: String) -> Bool { lines.hasRoom(for: event, of: job) }

  /// Takes up the hooks that an earlier process didn't get to finish.
  func resume() {
    guard !hasResumed else { return }
    hasResumed = true
    let calls: [HookCall] = logbook.pendingHooks()
    // A late ping would pass an old success off as a new one.
    for call in calls where call.event == .ping { logbook.forget(call) }
    enqueue(calls.filter { $0.event != .ping }.map { HookLines.Entry($0) })
  }

  func enqueue(_ entries: [HookLines.Entry]) {
    dispatchPrecondition(condition: .onQueue(queue))
    guard !isAbandoned else { return }
    hasResumed = true
    for entry in entries {
      let line = HookLines.Line(of: owner.job(entry.call.job)?.hooks[entry.call.event])
      askers.hold(entry.tickets)
      if let outdated: HookLines.Entry = lines.add(entry, to: line) {
        logbook.forget(outdated.call)
        askers.release(outdated.tickets, with: nil)
      }
      startNext(in: line)
    }
  }

  /// Sends the job's `ping` for a run that is to start. Returns a wait for that, which the run's session makes:
  /// a second at most, and none behind a server that is already slow.
  func announce(_ run: Run, of job: Job) -> (@Sendable () -> Void)? {
    guard let ping: Hook = job.hooks[.ping] else { return nil }
    let deadline: DispatchTime = (running[HookLines.Line(of: ping)]?.since ?? .now()) + .seconds(1)
    let sent = DispatchSemaphore(value: 0)
    let ticket: Ticket = askers.admit { if case .done = $0 { sent.signal() } }
    enqueue([HookLines.Entry(HookCall(.ping, after: run, failures: 0), tickets: [ticket])])
    askers.release([ticket], with: nil)
    return { _ = sent.wait(timeout: deadline) }
  }

  /// They stay in the run log, for the next start.
  func abandon() {
    dispatchPrecondition(condition: .onQueue(queue))
    isAbandoned = true
    for hook in running.values { hook.stop.raise(.interrupted) }
    for entry in lines.dropWaiting() { askers.release(entry.tickets, with: nil) }
  }

  private func startNext(in line: HookLines.Line) {
    while let entry: HookLines.Entry = lines.start(line) {
      var job: Job? = owner.job(entry.call.job)
      job?.timeout = entry.call.event == .ping ? HookDispatcher.pingTimeout : HookDispatcher.timeout
      let hook: Hook? = job?.hooks[entry.call.event]
      if let job, let hook, HookLines.Line(of: hook) == line, let assignment = owner.assign(job, entry.call) {
        return start(hook, as: assignment, for: entry, in: line)
      }
      lines.end(line)
      // A reload has changed the hook, or removed it.
      if hook == nil {
        conclude(entry, with: Outcome(.cancelled))
      } else {
        enqueue([entry])
        askers.release(entry.tickets, with: nil)
      }
    }
    if running[line] == nil, workers.count > HookDispatcher.idleWorkerLimit { workers[line] = nil }
  }

  private func start(
    _ hook: Hook, as assignment: Assignment, for entry: HookLines.Entry, in line: HookLines.Line
  ) {
    let worker: Worker = workers[line] ?? Worker()
    workers[line] = worker
    running[line] = (assignment.stop, .now())
    worker.queue.async { [self] in
      let outcome: Outcome = worker.runner.perform(hook, payload: entry.call.payload, as: assignment)
      queue.async { [self] in
        running[line] = nil
        lines.end(line)
        conclude(entry, with: outcome)
        startNext(in: line)
        owner.hookEnded()
      }
    }
  }

  private func conclude(_ entry: HookLines.Entry, with outcome: Outcome) {
    let cause: Failure? =
      outcome.state == .deferred
      ? Failure(.hook, .http, outcome.warnings.joined(separator: "; ")) : outcome.failure
    let failure: Failure? = cause.map {
      Failure(
        .hook, $0.kind, "\(entry.call.event.key): \($0.message.replacing("the run timed", with: "it timed"))",
        hint: $0.kind == .timeout ? nil : $0.hint)
    }
    if outcome.state != .interrupted { logbook.finish(entry.call, failure: failure) }
    let complaint: String? = failure.map { "\(entry.call.job): a hook failed: \($0.message)" }
    if let complaint { owner.complain(complaint, !entry.tickets.isEmpty) }
    askers.release(entry.tickets, with: complaint.map(Reply.warning))
  }
}
