/// When a job runs next, and all that the scheduler must remember about it over a restart.
package struct Plan: Equatable, Sendable {
  /// Nil while only another job, or a person, can start it.
  package var dueAt: Instant?

  /// Why then, in a few words.
  package var reason: String
  package var failures: Int = 0

  /// The end of the last run, from which the wait is counted.
  package var endedAt: Instant?

  /// The interval that the last success led to. A backoff doesn't change it.
  package var wait: TimeSpan?

  /// How the last run ended.
  package var lastState: RunState?
  package var isPaused: Bool = false

  /// Set from a leader's change until a run has answered it.
  package var isTriggered: Bool = false

  /// Set from a webhook's call until a run that began after it has ended.
  package var owesWebhook: Bool = false

  /// Until then, someone is looking.
  package var activeUntil: Instant?

  /// The destination's count of changes, as far as followers and hooks have been told of them.
  package var announcedChanges: Int = 0

  /// Of a bare command's stdout at its last success, for `changed: output`.
  package var outputDigest: String?

  /// The job as it was when the plan was made.
  package var timingSignature: String = ""
  package var workSignature: String = ""

  package init(dueAt: Instant?, reason: String) { (self.dueAt, self.reason) = (dueAt, reason) }
}
