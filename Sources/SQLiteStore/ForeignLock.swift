import Model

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
