import Model
import OS

/// What a run tells its coordinator before it ends. No text in it holds a secret.
package enum News: Sendable {
  case processStarted(ProcessIdentity)
  case itemsListed([Item])
  case itemChanged(Item)
  case embargo(Embargo)
}

/// How a run is followed from outside.
package struct RunObserver: Sendable {
  /// The run keeps this up to date, for anyone to look at.
  package let progress: Locked<Progress> = Locked(Progress())
  package var report: @Sendable (News) -> Void = { _ in }

  /// Called when the run begins, and when it ceases, to wait for its destination.
  package var reportBlocked: @Sendable (Bool) -> Void = { _ in }

  /// Called when the run's servers have sent nothing for a while, and when that is over.
  package var reportSilent: @Sendable (Bool) -> Void = { _ in }

  package init() {}
}
