import Model

/// Stands for someone who waits for runs.
package struct Ticket: Hashable, Sendable {
  package let number: Int

  package init(_ number: Int) { self.number = number }
}

/// A run that is wanted. All who want it with the same flags share it.
package struct Demand: Equatable, Sendable {
  package internal(set) var cause: RunCause
  package var options: RunOptions = RunOptions()
  package let queuedAt: Instant
  package internal(set) var tickets: [Ticket] = []

  /// How many of its runs were stopped to free a session.
  var yields: Int = 0

  /// Whether someone named the job, and none of the leaders that it is tied to.
  var isForItselfAlone: Bool = false

  /// Set when a leader that it is tied to has run: the time of the demand that set their chain going.
  var inheritedAt: Instant?
  var passBegunAt: Instant { inheritedAt ?? queuedAt }

  /// Whether it is `freshet sync`'s, which no window holds back.
  var isByHand: Bool { cause == .manual && !tickets.isEmpty }
  var isTimed: Bool { cause == .schedule || cause == .retry }
}
