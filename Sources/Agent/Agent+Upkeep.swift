import Dispatch
import Model
import OS
import RunLog
import Schedule

/// Keeping the state folder in order: after a crash, after its loss, and as it ages.
extension Agent {
  /// Returns the plans to go on with.
  func openJournal() throws -> [String: Plan] {
    let journal = Journal(
      state.runLog, on: queue, mayOpen: { [weak self] in self?.renewLease() == true },
      warn: { [notify] in notify(.remark($0)) })
    self.journal = journal
    // Reading all of it finds damage that only `status` would meet. A `sync` has no time for that.
    if lease.isResident { try journal.insist { _ in try state.runLog.verify() } }

    let interrupted: [Run] = try endLeftovers(in: journal)
    let plans: [String: Plan] = try journal.insist { try close(interrupted, in: $0) }
    for run in interrupted {
      notify(.remark("\(run.job): run \(run.id ?? 0) was interrupted when freshet last died"))
    }
    resources.traffic.restore(journal.write { try $0.embargoes(at: now()) } ?? [])
    journal.refill = { [weak self] in try self?.refill($0) }
    return plans
  }

  /// Whether it may start runs and write the log. Locks that something has deleted are taken again.
  func renewLease() -> Bool {
    guard lease.isResident else { return true }
    // Nothing must grow back in the old place. A deploy may put a new folder there in a moment.
    guard !isHomeless else {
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

  /// Whether the project's folder was moved or removed.
  var isHomeless: Bool {
    !FileSystem.exists(config.path) && !(FileSystem.exists(config.folder) && lease.isIntact)
  }

  private func stopIfHomeless() {
    guard phase == .working, fault == nil, isHomeless else { return }
    fault = Refusal(
      "\(config.folder) was moved or removed, so the agent can't go on",
      hint: "start it again where the config is now")
    stop(grace: .zero)
  }

  /// Puts back the locks, the run log and the socket. Returns false if that has to be tried again.
  func restoreState() -> Bool {
    guard renewLease() else { return false }
    journal?.catchUp()
    return server?.isReachable == true || (try? listen()) != nil
  }

  /// Rides on runs rather than on a timer of its own: a log that gains nothing needs no pruning.
  func pruneIfDue() {
    guard SystemClock.steady() >= nextPruning else { return }
    let hasMore: Bool = journal?.write { try $0.prune(before: now() - config.keep) } ?? false
    guard !hasMore else { return queue.async { [self] in pruneIfDue() } }
    nextPruning = SystemClock.steady() + min(config.keep * 0.1, .minutes(10))
    resources.removeAbandonedWork()
  }

  /// Ends the processes of the runs and the hook that a crash left open, so that none can overlap its
  /// own ghost. Returns those runs.
  private func endLeftovers(in journal: Journal) throws -> [Run] {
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
  private func close(_ interrupted: [Run], in log: RunLogWriter) throws -> [String: Plan] {
    var plans: [String: Plan] = try log.register(config.jobs, at: startedAt)
    for var run in interrupted {
      run.outcome = Outcome(.interrupted)
      run.finishedAt = startedAt
      try log.finish(run)
      guard let job: Job = config.jobs.first(where: { $0.name == run.job }), let before: Plan = plans[run.job]
      else { continue }
      let plan: Plan = Planner(zone: .local).plan(
        after: run.outcome, startedAt: run.startedAt, previous: before, timing: job.timing, jitter: 0,
        at: startedAt)
      plans[run.job] = plan
      try log.save(plan, of: run.job)
    }
    return plans
  }

  private func refill(_ log: RunLogWriter) throws {
    _ = try log.register(config.jobs, at: now())
    for job in config.jobs {
      if let plan: Plan = schedule.plan(of: job.name) { try log.save(plan, of: job.name) }
    }
    for call in hooks.lines.calls { try log.add(call) }
    if lease.isResident { try log.noteAgentStarted(sessions: config.sessions, at: startedAt) }
  }
}
