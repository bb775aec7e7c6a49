/// A moment on the wall clock, in milliseconds since 1970 UTC.
package struct Instant: Hashable, Comparable, Sendable {
  package let milliseconds: Int64

  package init(milliseconds: Int64) { self.milliseconds = milliseconds }

  /// Nil unless the parts name a real date and time.
  package init?(year: Int, month: Int, day: Int, hour: Int = 0, minute: Int = 0, second: Int = 0) {
    guard let date = CivilDate(year: year, month: month, day: day), (0...23).contains(hour),
      (0...59).contains(minute), (0...60).contains(second)
    else { return nil }
    milliseconds = Int64(date.daysSince1970 * 86_400 + hour * 3600 + minute * 60 + second) * 1000
  }

  /// Reads an ISO 8601 date, or date and time. A time without an offset is UTC.
  package init?(iso text: String) {
    var rest: ArraySlice<UInt8> = Array(text.utf8)[...]
    func number(_ width: Int) -> Int? {
      guard rest.count >= width, rest.prefix(width).allSatisfy(\.isDigit) else { return nil }
      defer { rest = rest.dropFirst(width) }
      return rest.prefix(width).reduce(0) { $0 * 10 + Int($1 - 48) }
    }
    func skip(_ choices: String) -> Bool {
      guard let next: UInt8 = rest.first, choices.utf8.contains(next) else { return false }
      rest = rest.dropFirst()
      return true
    }
    guard let year: Int = number(4), skip("-"), let month: Int = number(2), skip("-"),
      let day: Int = number(2)
    else { return nil }
    var time: (hour: Int, minute: Int, second: Int) = (0, 0, 0)
    var adjustment: Int = 0
    if skip("Tt ") {
      guard let hour: Int = number(2), skip(":"), let minute: Int = number(2),
        let second: Int = skip(":") ? number(2) : 0
      else { return nil }
      time = (hour, minute, second)
      if skip(".,") {
        var weight: Int = 100
        while let digit: Int = number(1) {
          adjustment += digit * weight
          weight /= 10
        }
      }
      _ = skip(" ")
      let sign: Int = rest.first == UInt8(ascii: "-") ? -1 : 1
      if skip("+-") {
        guard let hours: Int = number(2) else { return nil }
        _ = skip(":")
        adjustment -= sign * (hours * 60 + (number(2) ?? 0)) * 60_000
      } else {
        _ = skip("Zz")
      }
    }
    guard rest.isEmpty,
      let whole: Instant = Instant(
        year: year, month: month, day: day, hour: time.hour, minute: time.minute, second: time.second)
    else { return nil }
    milliseconds = whole.milliseconds + Int64(adjustment)
  }

  /// As `2026-01-31T09:30:00.000Z`.
  package var iso: String {
    let days: Int = Int(milliseconds).flooredQuotient(by: 86_400_000)
    let time: Int = Int(milliseconds) - days * 86_400_000
    let date: CivilDate = CivilDate(daysSince1970: days)
    return "\(date.year.padded(4))-\(date.month.padded(2))-\(date.day.padded(2))"
      + "T\((time / 3_600_000).padded(2)):\((time / 60_000 % 60).padded(2))"
      + ":\((time / 1000 % 60).padded(2)).\((time % 1000).padded(3))Z"
  }

  package static func < (left: Instant, right: Instant) -> Bool { left.milliseconds < right.milliseconds }
  package static func + (time: Instant, span: TimeSpan) -> Instant {
    Instant(milliseconds: time.milliseconds + span.milliseconds)
  }
  package static func - (time: Instant, span: TimeSpan) -> Instant {
    Instant(milliseconds: time.milliseconds - span.milliseconds)
  }
  package static func - (later: Instant, earlier: Instant) -> TimeSpan {
    TimeSpan(milliseconds: later.milliseconds - earlier.milliseconds)
  }
}
