import Model

/// Decides when one job runs next.
package struct Planner: Sendable {
  /// For jobs that name none, and for the times in reasons.
  private let zone: Zone

  /// The most that a backoff is shortened by, so that jobs that failed together drift apart.
  private static let jitterShare: Double = 0.2

  /// The most that an adaptive job runs early, to share another's wake-up.
  static let earlyLimit: TimeSpan = .seconds(5)

  package init(zone: Zone) { self.zone = zone }

  /// The plan for a job that has just been read from the config, given what was remembered of it.
  package func plan(for job: Job, remembered: Plan?, at now: Instant) -> Plan {
    var plan: Plan = remembered ?? Plan(dueAt: nil, reason: "")
    let timing: Timing = job.timing
    let hasInterval: Bool = if case .every = timing.pace { true } else { false }
    if plan.workSignature != job.workSignature, plan.endedAt != nil {
      // What the next run finds is the edit's doing, and says nothing of the source's rhythm.
      plan.wait = nil
      if hasInterval || plan.failures > 0 { (plan.dueAt, plan.reason) = (now, "the job was edited") }
    }
    if plan.timingSignature != timing.signature, !plan.isResuming, plan.dueAt != now {
      plan.wait = plan.wait.map { wait in
        if case .every(let range) = timing.pace { wait.clamped(to: range) } else { wait }
      }
      if let endedAt: Instant = plan.endedAt, plan.failures > 0 {
        plan.dueAt = endedAt + Planner.backoff(timing, failures: plan.failures, jitter: 0)
      } else if plan.endedAt == nil, hasInterval {
        (plan.dueAt, plan.reason) = (now, "new job")
      } else {
        (plan.dueAt, plan.reason) = (usualTime(for: plan, timing: timing, slotsAfter: now), timing.summary)
      }
    }
    // An earlier window may have put it off.
    if plan.timingSignature != timing.signature, plan.lastState == .interrupted { plan.dueAt = now }
    (plan.timingSignature, plan.workSignature) = (timing.signature, job.workSignature)
    return keptToWindow(clamping(plan, for: timing, at: now), of: timing, at: now)
  }

  /// For a run that was stopped, which teaches nothing.
  package func plan(
    stopped state: RunState, startedAt: Instant, previous: Plan, timing: Timing, at now: Instant
  )
    -> Plan
  {
    var unused = Rhythm()
    return plan(
      after: Outcome(state), startedAt: startedAt, previous: previous, timing: timing, jitter: 0,
      rhythm: &unused, at: now)
  }

  /// `jitter` is a random number from 0 to 1. A cron slot that passed since `startedAt` is made up.
  func plan(
    after outcome: Outcome, startedAt: Instant, previous: Plan, timing: Timing, jitter: Double,
    rhythm: inout Rhythm, at now: Instant
  ) -> Plan {
    var plan: Plan = previous
    (plan.endedAt, plan.lastState) = (now, outcome.state)
    switch outcome.state {
    case .changed, .unchanged:
      (plan.failures, plan.reason, plan.outputDigest) = (0, timing.summary, outcome.outputDigest)
      if timing.learnsRhythm, let range: ClosedRange<TimeSpan> = timing.adaptiveRange {
        let run: ClosedRange<Instant> = min(startedAt, now)...now
        // A run that someone asked for cuts a wait short, and a few of those must not pass for a long silence.
        let waited: TimeSpan? = rhythm.lastStart.flatMap { _ in plan.wait }.map {
          min($0, now - (previous.endedAt ?? now))
        }
        rhythm.learn(from: outcome, isTelling: waited != nil, during: run, within: range)
        (plan.wait, plan.reason) = rhythm.nextWait(
          after: waited, duration: now - run.lowerBound, within: range, zone: zone)
      } else if case .every(let range) = timing.pace {
        adapt(&plan, changed: outcome.state == .changed, within: range)
      }
      plan.dueAt = usualTime(for: plan, timing: timing, slotsAfter: min(startedAt, now))
      if plan.activeUntil ?? now <= now { plan.activeUntil = nil }
      if let range: ClosedRange<TimeSpan> = timing.adaptiveRange, plan.activeUntil != nil {
        (plan.dueAt, plan.reason) = (now + range.lowerBound, "someone is looking")
      }
    case .failed:
      plan.failures += 1
      plan.dueAt = now + Planner.backoff(timing, failures: plan.failures, jitter: jitter)
      plan.reason = "backing off after \(plan.failures.counted("failure"))"
    case .deferred:
      (plan.dueAt, plan.reason) = (max(outcome.resumeAt ?? now, now + .seconds(1)), "the server said to wait")
    case .cancelled:
      plan.dueAt =
        plan.failures > 0
        ? now + Planner.backoff(timing, failures: plan.failures, jitter: jitter)
        : usualTime(for: plan, timing: timing, slotsAfter: now)
      plan.reason = "the last run was cancelled"
    case .interrupted, .running:
      (plan.dueAt, plan.reason) = (now, "the last run was interrupted")
    }
    return keptToWindow(plan, of: timing, at: now)
  }

  /// For a job that is wanted at this time: its plan if it has to wait for its window, else nil.
  func postponing(_ plan: Plan, of timing: Timing, wantedAt time: Instant) -> Plan? {
    guard case let opening = timing.opening(from: time, local: zone), opening > time else { return nil }
    var postponed: Plan = plan
    postponed.dueAt = opening
    postponed.reason = "waiting for its window"
    return postponed
  }

  private func keptToWindow(_ plan: Plan, of timing: Timing, at now: Instant) -> Plan {
    plan.dueAt.flatMap { postponing(plan, of: timing, wantedAt: max($0, now)) } ?? plan
  }

  /// FIRST × 2^(failures − 1), capped, less the jitter.
  private static func backoff(_ timing: Timing, failures: Int, jitter: Double) -> TimeSpan {
    let growth: Double = Double(sign: .plus, exponent: min(failures - 1, 64), significand: 1)
    return max(
      min(timing.backoff.lowerBound * growth, timing.backoff.upperBound) * (1 - jitterShare * jitter),
      TimeSpan(milliseconds: 1))
  }

  /// After the clock has stepped back to before a wait began, the wait starts again from now.
  func clamping(_ plan: Plan, for timing: Timing, at now: Instant) -> Plan {
    guard let dueAt: Instant = plan.dueAt, case let start = plan.endedAt ?? dueAt, start > now else {
      return plan
    }
    var clamped: Plan = plan
    clamped.endedAt = plan.endedAt.map { _ in now }
    clamped.activeUntil = plan.activeUntil.map { now + ($0 - start) }
    guard case .cron(let cron) = timing.pace, !plan.isHeldBack, !plan.isResuming else {
      clamped.dueAt = now + (dueAt - start)
      return clamped
    }
    // As in cron itself, a small step doesn't make a slot that has run come round again.
    if plan.endedAt == nil ? dueAt - now > cron.longestGap + .hours(1) : start - now > .hours(3) {
      clamped.dueAt = timing.nextSlot(after: now, local: zone)
    }
    return clamped.dueAt == dueAt ? plan : clamped
  }

  /// How early the job may run: by 5% of an adaptive wait, but never under the shortest interval.
  static func earliest(_ plan: Plan, timing: Timing) -> Instant? {
    guard let range: ClosedRange<TimeSpan> = timing.adaptiveRange, plan.lastState?.isSuccess == true,
      let dueAt: Instant = plan.dueAt,
      let endedAt: Instant = plan.endedAt
    else { return plan.dueAt }
    return min(dueAt, max(dueAt - min((dueAt - endedAt) * 0.05, earlyLimit), endedAt + range.lowerBound))
  }

  private func usualTime(for plan: Plan, timing: Timing, slotsAfter: Instant) -> Instant? {
    switch timing.pace {
    case .every(let range): (plan.endedAt ?? slotsAfter) + (plan.wait ?? range.lowerBound)
    case .cron: timing.nextSlot(after: slotsAfter, local: zone)
    case .none: nil
    }
  }

  /// Sets the wait and its reason after the success of a job that learns no rhythm.
  private func adapt(_ plan: inout Plan, changed: Bool, within range: ClosedRange<TimeSpan>) {
    guard range.lowerBound < range.upperBound else {
      plan.wait = range.lowerBound
      return
    }
    plan.wait = (changed ? range.lowerBound : plan.wait.map { $0 * 1.5 } ?? range.lowerBound).clamped(
      to: range)
    plan.reason = changed ? "just changed" : "no change last time"
  }
}

extension Plan {
  /// Whether the job has run, and has been edited since this plan was made.
  func predatesEdit(of job: Job) -> Bool {
    endedAt != nil && (workSignature, timingSignature) != (job.workSignature, job.timing.signature)
  }

  /// Whether the next run takes up work that the last one had to leave.
  var isResuming: Bool { lastState == .interrupted || lastState == .deferred }

  /// Whether a backoff or a server's order decides the next run, so that no trigger may bring it forward.
  var isHeldBack: Bool { failures > 0 || lastState == .deferred }
}
