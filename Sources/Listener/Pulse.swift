import Dispatch
import Model
import OS

/// Whether the agent can schedule. It is asked at a steady pace, so that no number of requests adds to its work.
final class Pulse: @unchecked Sendable {  // `state` guards the variables.
  typealias Probe = @Sendable (_ answer: @escaping @Sendable (Bool) -> Void) -> Void

  private struct State {
    var isAble: Bool = true
    var isStopping: Bool = false

    /// Of the question that is still open.
    var askedAt: TimeSpan?
  }

  private let state: Locked<State> = Locked(State())
  private let timer: any DispatchSourceTimer = DispatchSource.makeTimerSource(
    queue: DispatchQueue(label: "freshet.pulse"))

  /// Longer than a reload of thousands of jobs, or a wait for the run log's lock.
  private static let patience: TimeSpan = .seconds(10)

  init(probing probe: @escaping Probe) {
    timer.setEventHandler { [state] in
      let isDue: Bool = state.withLock { state in
        defer { state.askedAt = state.askedAt ?? SystemClock.steady() }
        return state.askedAt == nil
      }
      guard isDue else { return }
      probe { isAble in
        state.withLock {
          $0.isAble = isAble
          $0.askedAt = nil
        }
      }
    }
    timer.schedule(deadline: .now(), repeating: .seconds(2))
    timer.activate()
  }

  deinit { timer.cancel() }

  func noteStopping() { state.withLock { $0.isStopping = true } }

  /// Nil while all is well.
  var trouble: String? {
    state.withLock { state in
      if state.isStopping { return "the agent is stopping" }
      if state.askedAt.map({ SystemClock.steady() > $0 + Pulse.patience }) == true {
        return "the agent doesn't answer"
      }
      return state.isAble ? nil : "the agent has lost its state folder"
    }
  }
}
