import Dispatch
import Model
import OS

/// Makes one page on a queue of its own, and hands the same copy to all who ask at about one time. However
/// many ask, it works for a fifth of the time at most.
final class Snapshot: Sendable {
  typealias Reply = @Sendable (Page) -> Void

  private struct State {
    var made: (page: Page, until: TimeSpan)?
    var waiting: [Reply] = []
  }

  private let queue: DispatchQueue = DispatchQueue(label: "freshet.snapshot")
  private let state: Locked<State> = Locked(State())
  private let make: @Sendable () -> Page

  /// Each holds a connection, which can't be closed while it waits.
  private static let waitingLimit: Int = 24

  init(make: @escaping @Sendable () -> Page) { self.make = make }

  func page(for reply: @escaping Reply) {
    let ready: Page? = state.withLock { state in
      if let made = state.made, SystemClock.steady() < made.until { return made.page }
      guard state.waiting.count < Snapshot.waitingLimit else {
        return Page(503, "too many requests are waiting\n", adding: ["Retry-After": "1"])
      }
      if state.waiting.isEmpty { queue.async { [self] in renew() } }
      state.waiting.append(reply)
      return nil
    }
    if let ready { reply(ready) }
  }

  private func renew() {
    let start: TimeSpan = SystemClock.busy()
    let page: Page = make()
    let rest = TimeSpan(milliseconds: (SystemClock.busy().milliseconds - start.milliseconds) * 4)
    let waiting: [Reply] = state.withLock { state in
      state.made = (page, SystemClock.steady() + max(rest, .seconds(1)))
      defer { state.waiting = [] }
      return state.waiting
    }
    for reply in waiting { reply(page) }
  }
}
