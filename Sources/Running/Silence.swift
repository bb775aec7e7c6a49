import Model
import OS

/// One run's wait for its servers, of which the schedule hears if it lasts. Requests that go side by side
/// share it, so that a run isn't silent while one of them is being answered.
package struct Silence: Sendable {
  private let state: Locked<(lastHeard: TimeSpan, isReported: Bool)> = Locked((.zero, false))
  private let report: @Sendable (Bool) -> Void

  /// A healthy server may think for less than this.
  private static let usual: TimeSpan = .seconds(2)

  package init(report: @escaping @Sendable (Bool) -> Void) { self.report = report }

  /// Call it again and again while a request lasts, and once more when it is over.
  package func note(lastHeard: TimeSpan, at now: TimeSpan = SystemClock.steady()) {
    state.withLock { state in
      state.lastHeard = max(state.lastHeard, lastHeard)
      guard case let isSilent = now >= state.lastHeard + Silence.usual, isSilent != state.isReported else {
        return
      }
      state.isReported = isSilent
      // Under the lock, so that two requests' reports can't overtake each other.
      report(isSilent)
    }
  }
}
