import Glibc
import Model

package enum SystemClock {
  /// The wall clock, which can step either way.
  package static func now() -> Instant { Instant(milliseconds: read(CLOCK_REALTIME)) }

  /// Time since some fixed moment. It never steps, and it stops while the machine sleeps.
  package static func steady() -> TimeSpan { TimeSpan(milliseconds: read(CLOCK_MONOTONIC)) }

  /// How long this thread has been at work.
  package static func busy() -> TimeSpan { TimeSpan(milliseconds: read(CLOCK_THREAD_CPUTIME_ID)) }

  package static func sleep(_ span: TimeSpan) { _ = poll(nil, 0, Int32(clamping: max(0, span.milliseconds))) }

  /// Formats a time as `strftime` does, in the local time zone or in UTC.
  package static func format(_ time: Instant, as pattern: String, inUTC: Bool = false) -> String {
    var seconds: time_t = time.wholeSeconds
    var parts: tm = tm()
    tzset()
    _ = inUTC ? gmtime_r(&seconds, &parts) : localtime_r(&seconds, &parts)
    return text(for: pattern) { strftime($0, $1, pattern, &parts) }
  }

  /// Lends room for a formatted time. `write` returns how much of it was used.
  static func text(for pattern: String, _ write: (UnsafeMutablePointer<CChar>, _ capacity: Int) -> Int)
    -> String
  {
    let capacity: Int = 256 + pattern.utf8.count * 16
    return String(unsafeUninitializedCapacity: capacity) { buffer in
      buffer.withMemoryRebound(to: CChar.self) { text in
        text.baseAddress.map { write($0, capacity) } ?? 0
      }
    }
  }

  private static func read(_ clock: clockid_t) -> Int64 {
    var time: timespec = timespec()
    clock_gettime(clock, &time)
    return Int64(time.tv_sec) * 1000 + Int64(time.tv_nsec) / 1_000_000
  }
}

extension Instant {
  var wholeSeconds: Int { Int(milliseconds).flooredQuotient(by: 1000) }
}
