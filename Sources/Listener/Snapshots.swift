import Dispatch
import Model
import OS

/// Makes pages on a queue of its own, and hands the same one to all who ask at about one time. However many
/// ask, it works for a fifth of the time at most.
final class Snapshots<Key: Hashable & Sendable>: Sendable {
  typealias Reply = @Sendable (Page) -> Void

  private struct State {
    var pages: [Key: (page: Page, until: TimeSpan)] = [:]
    var waiting: [Key: [Reply]] = [:]
  }

  private let queue: DispatchQueue = DispatchQueue(label: "freshet.snapshots")
  private let state: Locked<State> = Locked(State())
  private let make: @Sendable (Key) -> Page

  /// For one page. Each holds a connection, which can't be closed while it waits.
  private let waitingLimit: Int = 24

  init(make: @escaping @Sendable (Key) -> Page) { self.make = make }

  func page(for key: Key, reply: @escaping Reply) {
    let ready: Page? = state.withLock { state in
      if let made = state.pages[key], SystemClock.steady() < made.until { return made.page }
      guard state.waiting[key]?.count ?? 0 < waitingLimit else {
        return Page(503, "too many requests are waiting\n", adding: ["Retry-After": "1"])
      }
      if state.waiting[key] == nil { queue.async { [self] in renew(key) } }
      state.waiting[key, default: []].append(reply)
      return nil
    }
    if let ready { reply(ready) }
  }

  private func renew(_ key: Key) {
    let start: TimeSpan = SystemClock.busy()
    let page: Page = make(key)
    let rest = TimeSpan(milliseconds: (SystemClock.busy().milliseconds - start.milliseconds) * 4)
    let waiting: [Reply] = state.withLock { state in
      state.pages[key] = (page, SystemClock.steady() + max(rest, .seconds(1)))
      return state.waiting.removeValue(forKey: key) ?? []
    }
    for reply in waiting { reply(page) }
    SystemClock.sleep(rest)
  }
}
