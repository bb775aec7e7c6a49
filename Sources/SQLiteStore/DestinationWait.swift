import Model
import OS
import Running

/// One run's wait for its destination, of which the schedule hears if it lasts.
final class DestinationWait {
  private let run: RunContext
  private var began: TimeSpan?
  private var isReported: Bool = false

  /// Jobs that share a database wait for each other all the time.
  private static let usual: TimeSpan = TimeSpan(milliseconds: 200)

  init(in run: RunContext) { self.run = run }

  var stop: StopSignal { run.stop }

  /// Waits until the other jobs on the database are through with it.
  func take<Result>(_ turn: Turn, _ body: () throws -> Result) throws -> Result {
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
  func goOn() {
    let start: TimeSpan = began ?? SystemClock.steady()
    began = start
    guard !isReported, SystemClock.steady() >= start + DestinationWait.usual else { return }
    isReported = true
    run.tell(isBlocked: true)
  }

  /// It has what it waited for.
  func end() {
    if isReported { run.tell(isBlocked: false) }
    began = nil
    isReported = false
  }
}

/// Another program's lock on a database. Patience with it is shared, so that six jobs don't wait six
/// times as long.
struct ForeignLock {
  private var met: (first: TimeSpan, last: TimeSpan)?

  private static let patience: TimeSpan = .seconds(15)

  /// One that is met after such a gap may well be a new one.
  private static let memory: TimeSpan = .seconds(5)

  /// Whether a wait that began at `start` should go on. Every wait gets a moment.
  mutating func isWorthWaitingFor(since start: TimeSpan, at now: TimeSpan) -> Bool {
    let first: TimeSpan = met.flatMap { now < $0.last + ForeignLock.memory ? $0.first : nil } ?? now
    met = (first, now)
    return now < max(first + ForeignLock.patience, start + TimeSpan(milliseconds: 100))
  }

  mutating func noteGone() { met = nil }
}
