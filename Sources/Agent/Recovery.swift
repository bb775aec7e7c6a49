import Model
import OS
import RunLog
import Schedule

/// Puts in order what a crash left behind.
struct Recovery {
  let journal: Journal
  let state: StateFolder

  /// Ends the processes of the runs and the hooks that were left open, so that none can overlap its
  /// own ghost. Returns those runs.
  func endLeftovers() throws -> [Run] {
    let leftovers: [RunLogWriter.Leftover] = try journal.insist { try $0.leftovers() }
    let calls: [HookCall] = try journal.insist { try $0.pendingHooks() }
    let marks: [String] = leftovers.map { state.mark(of: $0.run) } + calls.map(state.mark)
    if !marks.isEmpty {
      ProcessTable.endLeftovers(
        of: leftovers.flatMap(\.processes), orMarked: marks.map { "\(StateFolder.markVariable)=\($0)" })
    }
    return leftovers.map(\.run)
  }

  /// Logs these runs as interrupted, and returns every job's plan.
  func close(_ interrupted: [Run], among jobs: [Job], at now: Instant) throws -> [String: Plan] {
    try journal.insist { log in
      var plans: [String: Plan] = try log.register(jobs, at: now)
      for var run in interrupted {
        run.outcome = Outcome(.interrupted)
        run.finishedAt = now
        try log.finish(run)
        guard let job: Job = jobs.first(where: { $0.name == run.job }), let before: Plan = plans[run.job]
        else { continue }
        let plan: Plan = Planner(zone: .local).plan(
          stopped: .interrupted, startedAt: run.startedAt, previous: before, timing: job.timing, at: now)
        plans[run.job] = plan
        try log.save(plan, of: run.job)
      }
      return plans
    }
  }
}
