import Model

/// Replays a history of changes through the real scheduling policy.
package struct Simulation {
  package private(set) var polls: Int = 0

  /// From each change to the poll that found it, in rising order.
  package private(set) var delays: [TimeSpan] = []

  /// From the first poll to the last.
  package private(set) var duration: TimeSpan = .zero
  package private(set) var plan: Plan

  /// The first poll is at the first change, and the last is the one that finds the last change.
  /// `changes` must be in order.
  package init(changes: [Instant], every range: ClosedRange<TimeSpan>, zone: Zone) {
    let (planner, timing): (Planner, Timing) = (Planner(zone: zone), Timing(.every(range)))
    plan = Plan(dueAt: changes.first, reason: "")
    var waiting: ArraySlice<Instant> = changes[...]
    while !waiting.isEmpty, let now: Instant = plan.dueAt {
      let found: ArraySlice<Instant> = waiting.prefix { $0 <= now }
      waiting = waiting.dropFirst(found.count)
      delays += found.map { now - $0 }
      polls += 1
      duration = now - changes[0]
      plan = planner.plan(
        after: Outcome(found.isEmpty ? .unchanged : .changed), startedAt: now, previous: plan, timing: timing,
        jitter: 0, at: now)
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
