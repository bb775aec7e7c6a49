import Dispatch
import Model
import OS
import Schedule
import Sync

/// The hooks that are due, and a worker for each line of them.
struct HookQueue {
  fileprivate final class Worker: @unchecked Sendable {  // `runner` is used only on `queue`.
    let queue: DispatchQueue = DispatchQueue(label: "freshet.hooks")
    let runner: JobRunner = JobRunner()
  }

  fileprivate(set) var lines: HookLines = HookLines()
  fileprivate var workers: [HookLines.Line: Worker] = [:]
  fileprivate var stops: [HookLines.Line: StopSignal] = [:]
  fileprivate var hasResumed: Bool = false
  fileprivate var isAbandoned: Bool = false

  fileprivate static let timeout: TimeSpan = .seconds(60)

  /// Each keeps its connection open.
  fileprivate static let idleWorkerLimit: Int = 8

  func entries(for actions: [Schedule.Action], after run: Run) -> [HookLines.Entry] {
    actions.compactMap { action in
      guard case .fire(let event, let failures, let tickets) = action, lines.hasRoom(for: event, of: run.job)
      else { return nil }
      return HookLines.Entry(HookCall(event, after: run, failures: failures), tickets: tickets)
    }
  }
}

extension Agent {
  /// Takes up the hooks that an earlier process didn't get to finish.
  func resumeHooks() {
    guard !hooks.hasResumed else { return }
    hooks.hasResumed = true
    enqueueHooks((journal?.write { try $0.pendingHooks() } ?? []).map { HookLines.Entry($0) })
  }

  func enqueueHooks(_ entries: [HookLines.Entry]) {
    guard !hooks.isAbandoned else { return }
    hooks.hasResumed = true
    for entry in entries {
      let line = HookLines.Line(of: schedule.job(named: entry.call.job)?.hooks[entry.call.event])
      askers.hold(entry.tickets)
      hooks.lines.add(entry, to: line)
      startNextHook(in: line)
    }
  }

  /// They stay in the run log, for the next start.
  func abandonHooks() {
    hooks.isAbandoned = true
    for stop in hooks.stops.values { stop.raise(.interrupted) }
    for entry in hooks.lines.dropWaiting() { askers.release(entry.tickets, with: nil) }
    finishIfIdle()
  }

  private func startNextHook(in line: HookLines.Line) {
    while let entry: HookLines.Entry = hooks.lines.start(line) {
      let job: Job? = schedule.job(named: entry.call.job)
      let hook: Hook? = job?.hooks[entry.call.event]
      if let job, let hook, HookLines.Line(of: hook) == line {
        return start(hook, of: job, for: entry, in: line)
      }
      hooks.lines.end(line)
      // A reload has changed the hook, or removed it.
      if hook == nil {
        conclude(entry, with: Outcome(.cancelled))
      } else {
        enqueueHooks([entry])
        askers.release(entry.tickets, with: nil)
      }
    }
    if hooks.stops[line] == nil, hooks.workers.count > HookQueue.idleWorkerLimit { hooks.workers[line] = nil }
  }

  private func start(_ hook: Hook, of given: Job, for entry: HookLines.Entry, in line: HookLines.Line) {
    var job: Job = given
    job.timeout = HookQueue.timeout
    var assignment = Assignment(
      job: job, options: RunOptions(), resources: resources, stop: StopSignal(timeout: job.timeout))
    assignment.resources.environment.marks = [
      "FRESHET_JOB": job.name, "FRESHET_EVENT": entry.call.event.rawValue,
      StateFolder.markVariable: state.mark(of: entry.call),
    ]
    let worker: HookQueue.Worker = hooks.workers[line] ?? HookQueue.Worker()
    hooks.workers[line] = worker
    hooks.stops[line] = assignment.stop
    worker.queue.async { [self, assignment] in
      let outcome: Outcome = worker.runner.perform(hook, payload: entry.call.payload, as: assignment)
      queue.async { [self] in
        hooks.stops[line] = nil
        hooks.lines.end(line)
        conclude(entry, with: outcome)
        startNextHook(in: line)
        finishIfIdle()
      }
    }
  }

  private func conclude(_ entry: HookLines.Entry, with outcome: Outcome) {
    let cause: Failure? =
      outcome.state == .deferred
      ? Failure(.hook, .http, outcome.warnings.joined(separator: "; ")) : outcome.failure
    let failure: Failure? = cause.map {
      Failure(
        .hook, $0.kind, "\(entry.call.event.key): \($0.message)", hint: $0.kind == .timeout ? nil : $0.hint)
    }
    if outcome.state != .interrupted {
      let finish: Journal.Entry = { [time = now()] in try $0.finish(entry.call, failure: failure, at: time) }
      if journal?.write(finish) == nil { journal?.owe(isRoutine: failure == nil, finish) }
    }
    let complaint: String? = failure.map { "\(entry.call.job): a hook failed: \($0.message)" }
    if let complaint, lease.isResident || entry.tickets.isEmpty { notify(.remark(complaint)) }
    askers.release(entry.tickets, with: complaint.map(Reply.warning))
  }
}
