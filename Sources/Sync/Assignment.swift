import Model
import OS

/// What a run tells its coordinator before it ends. No text in it holds a secret.
package enum News: Sendable {
  case processStarted(ProcessIdentity)
  case itemsListed([Item])
  case itemChanged(Item)
  case embargo(Embargo)
}

/// One run to be made.
package struct Assignment: Sendable {
  package let job: Job
  package let options: RunOptions
  package let workplace: Workplace
  package let stop: StopSignal

  /// The run keeps this up to date, for anyone to look at.
  package let progress: Locked<Progress> = Locked(Progress())

  /// Added to the environment of the run's commands.
  package var marks: [String: String] = [:]
  package var lastOutputDigest: String?
  package var report: @Sendable (News) -> Void = { _ in }

  /// Called when the run begins, and when it ceases, to wait for its destination.
  package var reportBlocked: @Sendable (Bool) -> Void = { _ in }

  package init(job: Job, options: RunOptions, workplace: Workplace, stop: StopSignal) {
    self.job = job
    self.options = options
    self.workplace = workplace
    self.stop = stop
  }
}
