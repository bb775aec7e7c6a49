import Model
import OS

/// One run's wait for its destination, of which the schedule hears if it lasts.
package final class DestinationWait {
  private let run: RunContext
  private var began: TimeSpan?
  private var isReported: Bool = false

  /// Jobs that share a database wait for each other all the time.
  private static let usual: TimeSpan = TimeSpan(milliseconds: 200)

  package init(in run: RunContext) { self.run = run }

  package var stop: StopSignal { run.stop }

  /// Waits until the other jobs on the database are through with it.
  package func take<Result>(_ turn: Turn, _ body: () throws -> Result) throws -> Result {
    var hasTurn: Bool = false
    do {
      return try turn.take(until: stop, waiting: goOn) {
        hasTurn = true
        return try body()
      }
    } catch Stop.timedOut where !hasTurn {
      throw Failure(
        .persist, .timeout,
        "the run timed out after \(run.job.timeout), waiting behind another job for the database",
        hint: "that job is writing, or waiting for another program's lock; `freshet runs` shows which")
    }
  }

  /// Call it again and again while the wait lasts.
  package func goOn() {
    let start: TimeSpan = began ?? SystemClock.steady()
    began = start
    guard !isReported, SystemClock.steady() >= start + DestinationWait.usual else { return }
    isReported = true
    run.tell(isBlocked: true)
  }

  /// It has what it waited for.
  package func end() {
    if isReported { run.tell(isBlocked: false) }
    began = nil
    isReported = false
  }
}
