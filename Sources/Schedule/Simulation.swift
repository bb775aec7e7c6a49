import Model

/// Replays a history of changes through the real scheduling policy.
package struct Simulation {
  /// What the source tells of when it changed.
  package enum Telling: String, CaseIterable, Sendable {
    case none

    /// As `Last-Modified` does.
    case latest

    /// As the dates of rows do.
    case all

    /// A `Last-Modified` that is always the time of the request.
    case now
  }

  package private(set) var polls: Int = 0

  /// From each change to the poll that found it, in rising order.
  package private(set) var delays: [TimeSpan] = []

  /// From the first poll to the last.
  package private(set) var duration: TimeSpan = .zero
  package private(set) var plan: Plan
  package private(set) var rhythm: Rhythm = Rhythm()

  /// The first poll is at the first change, or `warm` after it, and the last is the one that finds the last
  /// change. `changes` must be in order. Stamps precede their changes by `lag`.
  package init(
    changes: [Instant], every range: ClosedRange<TimeSpan>, zone: Zone, telling: Telling = .none,
    lag: TimeSpan = .zero, warm: TimeSpan? = nil
  ) {
    let (planner, timing): (Planner, Timing) = (Planner(zone: zone), Timing(.every(range)))
    let start: Instant? = changes.first.map { $0 + (warm ?? .zero) }
    plan = Plan(dueAt: start, reason: "")
    var waiting: ArraySlice<Instant> = changes[...]
    var latest: Instant?
    while !waiting.isEmpty, let start, let now: Instant = plan.dueAt {
      let found: ArraySlice<Instant> = waiting.prefix { $0 <= now }
      waiting = waiting.dropFirst(found.count)
      latest = found.last ?? latest
      var outcome = Outcome(found.isEmpty ? .unchanged : .changed)
      outcome.stamps.holdsPast = warm != nil && polls == 0
      if telling == .all || outcome.stamps.holdsPast { outcome.stamps.changes = found.map { $0 - lag } }
      outcome.stamps.header = (telling == .now ? now : telling == .latest ? latest : nil).map {
        Stamps.Header($0 - lag)
      }
      if !outcome.stamps.holdsPast { delays += found.map { now - $0 } }
      polls += 1
      duration = now - start
      plan = planner.plan(
        after: outcome, startedAt: now, previous: plan, timing: timing, jitter: 0, rhythm: &rhythm, at: now)
    }
    delays.sort()
  }

  package var meanDelay: Double { delays.reduce(0) { $0 + $1.seconds } / Double(max(1, delays.count)) }

  /// The even interval that makes as many polls.
  package var evenInterval: Double { duration.seconds / Double(max(1, polls - 1)) }

  /// The mean delay as a share of the even interval's, which is half that interval. Lower is better.
  package var score: Double { evenInterval > 0 ? meanDelay / (evenInterval / 2) : 1 }

  /// The delay that this share of the changes stayed within.
  package func delay(atShare share: Double) -> TimeSpan {
    delays.isEmpty ? .zero : delays[Int((Double(delays.count - 1) * share).rounded())]
  }
}
