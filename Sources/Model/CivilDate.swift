import Glibc

/// A day of the Gregorian calendar. libc is asked about its noon, which no zone's leap seconds can
/// move to another day.
package struct CivilDate: Equatable, Sendable {
  package let year: Int
  package let month: Int
  package let day: Int
  package let daysSince1970: Int

  /// Nil if there is no such day.
  package init?(year: Int, month: Int, day: Int) {
    guard (0...9999).contains(year), (1...12).contains(month), (1...31).contains(day) else { return nil }
    var parts = tm()
    parts.tm_year = Int32(year - 1900)
    parts.tm_mon = Int32(month - 1)
    parts.tm_mday = Int32(day)
    parts.tm_hour = 12
    let seconds: time_t = timegm(&parts)
    self.init(parts, daysSince1970: seconds.flooredQuotient(by: 86_400))
    // timegm takes 30 February for a day in March.
    guard self.day == day else { return nil }
  }

  package init(daysSince1970: Int) {
    var noon: time_t = daysSince1970 * 86_400 + 43_200
    var parts = tm()
    gmtime_r(&noon, &parts)
    self.init(parts, daysSince1970: daysSince1970)
  }

  private init(_ parts: tm, daysSince1970: Int) {
    year = Int(parts.tm_year) + 1900
    month = Int(parts.tm_mon) + 1
    day = Int(parts.tm_mday)
    self.daysSince1970 = daysSince1970
  }
}

extension Int {
  package func flooredQuotient(by divisor: Int) -> Int { self / divisor - (self % divisor < 0 ? 1 : 0) }
}
