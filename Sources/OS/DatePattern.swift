import CLinux
import Glibc
import Model

/// A way to write dates, in the letters of `strptime` and `strftime`.
package struct DatePattern: Equatable, Sendable {
  /// A date as it was written.
  package struct Reading {
    /// What the writer's clock showed, as if that were UTC.
    package let wall: Instant

    /// Nil unless the pattern has a place for it.
    package let offset: TimeSpan?
  }

  private let text: String
  private let hasTime: Bool
  private let hasOffset: Bool

  package init(_ text: String) {
    let letters: [Character] = text.replacing("%%", with: "").split(
      separator: "%", omittingEmptySubsequences: false
    )
    .dropFirst().compactMap { $0.first { $0.isLetter && $0 != "E" && $0 != "O" } }
    self.text = text
    hasTime = letters.contains(where: "HIklMSTRrXcs".contains)
    hasOffset = letters.contains(where: "zs".contains)
  }

  /// Nil unless all of the text is a real date in this pattern.
  package func read(_ written: String) -> Reading? {
    var parts = tm()
    parts.tm_mday = 1
    parts.tm_year = .min
    let isWhole: Bool = written.trimmed.withCString { freshet_strptime($0, text, &parts)?.pointee == 0 }
    // To `%Y`, a short year is one of the first century.
    guard isWhole, !written.utf8.contains(0), case let year = Int(parts.tm_year) + 1900, year >= 1000,
      let wall = Instant(
        year: year, month: Int(parts.tm_mon) + 1, day: Int(parts.tm_mday), hour: Int(parts.tm_hour),
        minute: Int(parts.tm_min), second: Int(parts.tm_sec))
    else { return nil }
    return Reading(wall: wall, offset: hasOffset ? .seconds(Int64(parts.tm_gmtoff)) : nil)
  }

  /// As `2026-03-01` or `2026-03-01T09:30:00`. A time with an offset is given in UTC, so that it sorts.
  package func iso(from written: String) -> String? {
    guard let date: Reading = read(written) else { return nil }
    guard let offset: TimeSpan = date.offset else { return String(date.wall.iso.prefix(hasTime ? 19 : 10)) }
    return (date.wall - offset).iso.prefix(19) + "Z"
  }

  /// Writes a time as a clock shows it that is `offset` ahead of UTC.
  package func write(_ time: Instant, offset: TimeSpan) -> String {
    // strftime takes these two from this machine's zone, whatever time it is given.
    let seconds: Int = Int(time.milliseconds).flooredQuotient(by: 1000)
    let minutes: Int = Int(abs(offset.milliseconds) / 60_000)
    let zone: String = (offset < .zero ? "-" : "+") + (minutes / 60).padded(2) + (minutes % 60).padded(2)
    let pattern: String = text.split(separator: "%%", omittingEmptySubsequences: false).map {
      $0.replacing("%s", with: String(seconds)).replacing("%z", with: zone)
        .replacing("%Z", with: offset == .zero ? "%Z" : zone)
    }.joined(separator: "%%")
    return SystemClock.format(time + offset, as: pattern, inUTC: true)
  }
}
