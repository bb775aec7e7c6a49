import Model
import OS

/// Gathers the times at which a run's source says that it changed. It keeps one for each minute, so its
/// size has a bound.
package final class StampCollector: Sendable {
  private struct Found {
    /// For each minute from `firstMinute`: its latest stamp's second plus 1, or 0.
    var seconds: [UInt8] = []
    var midnights: Set<Int> = []
    var holdsPast: Bool = false
    var isPartial: Bool = false
    var header: Stamps.Header?
  }

  private let found: Locked<Found> = Locked(Found())
  private let firstMinute: Int

  /// No clock is so fast, and no zone so far ahead. Such a date is an event's or an embargo's.
  private let end: Instant

  package init(at now: Instant) { (firstMinute, end) = ((now - Stamps.reach).minute, now + .days(1)) }

  /// `isMidnight` is for a time of day that is written as 00:00:00, which may stand for none.
  package func add(_ time: Instant, isMidnight: Bool = false) {
    guard time.minute >= firstMinute, time < end else { return }
    found.withLock { found in
      let index: Int = time.minute - firstMinute
      if found.seconds.isEmpty { found.seconds = Array(repeating: 0, count: end.minute - firstMinute + 1) }
      let second = UInt8((time - Instant(minute: time.minute)).milliseconds / 1000)
      found.seconds[index] = max(found.seconds[index], second + 1)
      if isMidnight { found.midnights.insert(index) }
    }
  }

  /// Of several replies, the one that changed last counts.
  package func add(_ header: Stamps.Header) {
    guard header.time < end else { return }
    found.withLock { if $0.header.map({ $0.time < header.time }) != false { $0.header = header } }
  }

  /// Says of one of the run's reads whether it began at the beginning, rather than at a cursor or a saved page.
  package func noteRead(isWhole: Bool) {
    found.withLock { if isWhole { $0.holdsPast = true } else { $0.isPartial = true } }
  }

  package var stamps: Stamps {
    found.withLock { found in
      var minutes: [Int] = found.seconds.indices.filter { found.seconds[$0] > 0 }
      // Where most are at midnight, they are dates that were made into times.
      if found.midnights.count * 2 >= minutes.count { minutes.removeAll(where: found.midnights.contains) }
      var stamps = Stamps()
      stamps.changes = minutes.map {
        Instant(minute: firstMinute + $0) + .seconds(Int64(found.seconds[$0] - 1))
      }
      stamps.holdsPast = found.holdsPast && !found.isPartial
      stamps.header = found.header
      return stamps
    }
  }
}
