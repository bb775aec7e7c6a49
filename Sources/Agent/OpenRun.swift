import Model
import OS
import Sync

/// A run that has a session.
struct OpenRun {
  private let run: Run
  private let assignment: Assignment
  private let began: TimeSpan = SystemClock.steady()

  /// The job that it was told to make way for.
  private var waiter: String?

  init(_ run: Run, assignment: Assignment) {
    self.run = run
    self.assignment = assignment
  }

  var isDry: Bool { assignment.options.isDry }

  var activity: Activity {
    Activity(
      job: run.job, session: run.session, elapsed: elapsed,
      progress: assignment.observer.progress.withLock { $0 })
  }

  private var elapsed: TimeSpan {
    TimeSpan(milliseconds: SystemClock.steady().milliseconds - began.milliseconds)
  }

  func stop(_ reason: Stop) { assignment.stop.raise(reason) }

  mutating func yield(to job: String) {
    waiter = job
    stop(.displaced)
  }

  /// `nextDue` is the job's, now that the schedule knows the outcome.
  func ended(with outcome: Outcome, at time: Instant, nextDue: Instant?) -> Run {
    var ended: Run = run
    ended.outcome = outcome
    // They can be many, and a run is kept for as long as its hooks wait.
    ended.outcome.stamps = Stamps()
    ended.finishedAt = time
    ended.duration = elapsed
    if let waiter, outcome.state == .interrupted {
      ended.outcome.warnings.append("it gave its session to \(waiter), which had to wait, and starts again")
    }
    if outcome.failure != nil, !isDry { ended.retryAt = nextDue }
    return ended
  }
}
