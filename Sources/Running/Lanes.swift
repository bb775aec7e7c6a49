import Dispatch
import Model
import OS

/// Works on several things at once, inside one session.
package enum Lanes {
  /// Each value is made by one lane and then handed over, so only one thread has it at a time.
  private struct Handover<Value>: @unchecked Sendable {
    let result: Result<Value, any Error>
  }

  /// The same in two steps, each with its own `width` threads, so that a slow second step never holds
  /// up the first. Results come in any order.
  package static func relay<Middle, Value>(
    _ count: Int, width: Int, in run: RunContext,
    first: @escaping @Sendable (Int, RunContext) throws -> Middle,
    second: @escaping @Sendable (Int, Middle, RunContext) throws -> Value,
    take: (Int, Result<Value, any Error>) throws -> Void, whenIdle: () throws -> Void = {}
  ) throws {
    let branch: RunContext = run.branch()
    let between: Locked<ArraySlice<(index: Int, handover: Handover<Middle>)>> = Locked([])
    let arrival = DispatchSemaphore(value: 0)
    let feeder = DispatchQueue(label: "freshet.relay")
    feeder.async {
      try? Lanes.run(count, width: width, in: branch, work: first) { index, result in
        between.withLock { $0.append((index, Handover(result: result))) }
        arrival.signal()
      }
    }
    defer { feeder.sync {} }
    // The first step must give up too, or the second's threads would go on waiting for it.
    func stoppingOnError(_ body: () throws -> Void) rethrows {
      do {
        try body()
      } catch {
        branch.stop.raise(.cancelled)
        throw error
      }
    }
    try Lanes.run(count, width: width, in: branch) {
      _, run -> (index: Int, result: Result<Value, any Error>)? in
      arrival.wait()
      return between.withLock { $0.popFirst() }.map { next in
        (
          next.index,
          Result { try run.stage(.process) { try second(next.index, next.handover.result.get(), run) } }
        )
      }
    } take: { _, result in
      try stoppingOnError {
        if let done: (index: Int, result: Result<Value, any Error>) = try result.get() {
          try take(done.index, done.result)
        }
      }
    } whenIdle: {
      try stoppingOnError(whenIdle)
    }
  }

  /// Calls `work` for each index, on `width` threads, and `take` with each result on this thread.
  /// Results come as they are ready, and at most `ahead` wait at a time, so memory stays flat. Whatever `take` throws stops the rest.
  package static func run<Value>(
    _ count: Int, width: Int, ahead: Int = 512, in run: RunContext,
    work: @escaping @Sendable (Int, RunContext) throws -> Value,
    take: (Int, Result<Value, any Error>) throws -> Void, whenIdle: () throws -> Void = {}
  ) throws {
    @Sendable func attempt(_ index: Int, _ run: RunContext) -> Result<Value, any Error> {
      Result { try run.stage(.fetch) { try work(index, run) } }
    }
    guard count > 1 else { return count == 1 ? try take(0, attempt(0, run)) : () }

    let branch: RunContext = run.branch()
    let shared: Locked<(next: Int, done: ArraySlice<(index: Int, handover: Handover<Value>)>)> = Locked(
      (0, []))
    let room = DispatchSemaphore(value: 0)
    let arrival = DispatchSemaphore(value: 0)
    for _ in 0..<(width + ahead) { room.signal() }
    let lanes = DispatchGroup()
    for _ in 0..<min(width, count) {
      DispatchQueue(label: "freshet.lane").async(group: lanes) {
        while true {
          room.wait()
          let index: Int = shared.withLock { state in
            state.next += 1
            return state.next - 1
          }
          guard index < count else { return }
          let handover: Handover<Value> = Handover(result: attempt(index, branch))
          shared.withLock { $0.done.append((index, handover)) }
          arrival.signal()
        }
      }
    }
    defer {
      shared.withLock { $0.next = count }
      branch.stop.raise(.cancelled)
      for _ in 0..<width { room.signal() }
      lanes.wait()
    }
    var taken: Int = 0
    while taken < count {
      guard let ready: (index: Int, handover: Handover<Value>) = shared.withLock({ $0.done.popFirst() })
      else {
        if arrival.wait(timeout: .now() + .milliseconds(30)) == .timedOut {
          try whenIdle()
          arrival.wait()
        }
        continue
      }
      try take(ready.index, ready.handover.result)
      taken += 1
      room.signal()
    }
  }
}
