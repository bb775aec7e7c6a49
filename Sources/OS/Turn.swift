import Dispatch

/// Lets one thread at a time through. Unlike a wait for a lock, the wait for a turn can be stopped.
package final class Turn: Sendable {
  private let permit: DispatchSemaphore = DispatchSemaphore(value: 1)

  package init() {}

  /// `waiting` is called every so often for as long as the wait lasts.
  package func take<Result>(
    until stop: StopSignal, waiting: () -> Void = {}, _ body: () throws -> Result
  ) throws -> Result {
    while permit.wait(timeout: .now() + .milliseconds(50)) == .timedOut {
      try stop.check()
      waiting()
    }
    defer { permit.signal() }
    return try body()
  }
}
