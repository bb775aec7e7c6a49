import Model
import OS

/// One run's wait for its destination, of which the schedule hears if it lasts.
final class DestinationWait {
  private let report: (Bool) -> Void
  private var began: Span?
  private var isReported: Bool = false

  /// Jobs that share a database wait for each other all the time.
  static let usual: Span = Span(milliseconds: 200)

  init(in run: RunContext) { report = run.assignment.reportBlocked }

  /// Call it again and again while the wait lasts.
  func goOn() {
    let start: Span = began ?? Clock.steady()
    began = start
    guard !isReported, Clock.steady() >= start + DestinationWait.usual else { return }
    isReported = true
    report(true)
  }

  /// It has what it waited for.
  func end() {
    if isReported { report(false) }
    began = nil
    isReported = false
  }
}

/// Another program's lock on a database. Patience with it is shared, so that six jobs don't wait six
/// times as long.
struct ForeignLock {
  private var met: (first: Span, last: Span)?

  private static let patience: Span = .seconds(15)

  /// One that is met after such a gap may well be a new one.
  private static let memory: Span = .seconds(5)

  /// Whether a wait that began at `start` should go on. Every wait gets a moment.
  mutating func isWorthWaitingFor(since start: Span, at now: Span) -> Bool {
    let first: Span = met.flatMap { now < $0.last + ForeignLock.memory ? $0.first : nil } ?? now
    met = (first, now)
    return now < max(first + ForeignLock.patience, start + Span(milliseconds: 100))
  }

  mutating func noteGone() { met = nil }
}
