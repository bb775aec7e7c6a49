import Dispatch

/// Work on a thread of its own. A wait for it can be stopped, and the work then goes on to its end.
package final class Errand<Value>: @unchecked Sendable {  // `result` is read only once `group` is through.
  private let group: DispatchGroup = DispatchGroup()
  private var result: Result<Value, any Error> = .failure(Stop.cancelled)

  package init(_ work: @escaping @Sendable () throws -> Value) {
    DispatchQueue(label: "freshet.errand").async(group: group) { self.result = Result(catching: work) }
  }

  /// `waiting` is called every so often for as long as the wait lasts.
  package func value(until stop: StopSignal, waiting: () -> Void = {}) throws -> Value {
    while group.wait(timeout: .now() + .milliseconds(50)) == .timedOut {
      try stop.check()
      waiting()
    }
    return try result.get()
  }

  package func wait() { group.wait() }
}
