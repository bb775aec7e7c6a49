import CLinux
import Glibc
import Model

/// Why work was told to stop.
package enum Stop: Error, Equatable, Sendable {
  case timedOut
  case cancelled
  case interrupted

  /// Its session is needed, and it will start again.
  case displaced
}

/// Tells a run to stop, from any thread. Loops call `check`; waits include `descriptor` in their
/// `poll`, so that they end at once.
package final class StopSignal: Sendable {
  private struct Child {
    weak var signal: StopSignal?
  }

  private let raised: Locked<Stop?> = Locked(nil)
  private let deadline: TimeSpan
  private let children: Locked<[Child]> = Locked([])

  /// Nil when the process is out of descriptors; waits then look again every so often instead.
  private let event: File? = try? File(taking: freshet_eventfd(), name: "an event")

  package init(timeout: TimeSpan = .longest) { deadline = SystemClock.steady() + timeout }

  private init(deadline: TimeSpan) { self.deadline = deadline }

  /// A signal that is raised with this one, but can also be raised alone.
  package func makeChild(timeout: TimeSpan = .longest) -> StopSignal {
    let child: StopSignal = StopSignal(deadline: min(deadline, SystemClock.steady() + timeout))
    children.withLock { $0 = $0.filter { $0.signal != nil } + [Child(signal: child)] }
    if let reason { child.raise(reason) }
    return child
  }

  /// Becomes readable when the signal is raised. `poll` ignores a negative one.
  package var descriptor: Int32 { event?.descriptor ?? -1 }

  package var reason: Stop? { raised.withLock { $0 } ?? (SystemClock.steady() >= deadline ? .timedOut : nil) }

  /// The first reason stands.
  package func raise(_ reason: Stop) {
    raised.withLock { $0 = $0 ?? reason }
    var one: UInt64 = 1
    _ = write(descriptor, &one, 8)
    for child in children.withLock({ $0 }) { child.signal?.raise(reason) }
  }

  package func check() throws(Stop) {
    if let reason { throw reason }
  }

  /// How many milliseconds a `poll` may last, if it is to last `span` at most.
  package func pollTimeout(atMost span: TimeSpan) -> Int32 {
    let left: Int64 = deadline.milliseconds - SystemClock.steady().milliseconds
    return Int32(clamping: max(0, min(left, span.milliseconds, event == nil ? 100 : .max)))
  }

  /// Returns once there may be something to read or, with `orRoom`, room to write.
  package func awaitInput(on other: Int32, orRoom: Bool = false, atMost span: TimeSpan = .minutes(1))
    throws(Stop)
  {
    var watched: [pollfd] = [descriptor, other].map { pollfd(fd: $0, events: Int16(POLLIN), revents: 0) }
    if orRoom { watched[1].events |= Int16(POLLOUT) }
    _ = poll(&watched, 2, pollTimeout(atMost: span))
    try check()
  }

  package func sleep(_ span: TimeSpan) throws(Stop) {
    let end: Int64 = (SystemClock.steady() + span).milliseconds
    while case let left = end - SystemClock.steady().milliseconds, left > 0 {
      try check()
      var watched: pollfd = pollfd(fd: descriptor, events: Int16(POLLIN), revents: 0)
      _ = poll(&watched, 1, pollTimeout(atMost: TimeSpan(milliseconds: left)))
    }
    try check()
  }
}
