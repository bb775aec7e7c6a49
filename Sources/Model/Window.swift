/// The times of the week at which a job may start, such as `mon-fri 08:00-18:00`, in local time.
package struct Window: Equatable, Sendable, CustomStringConvertible {
  package struct Malformed: Error {
    package let message: String
  }

  package let description: String

  /// In minutes since Sunday began. One that runs over midnight on Saturday is in two pieces.
  private let spans: [Range<Int>]

  private static let day: Int = 1440
  private static let week: Int = 7 * day
  private static let dayNames: [String] = [
    "sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday",
  ]

  /// Clocks change only at whole quarters of an hour.
  private static let step: Int = 15

  /// Each text is days, hours, or both. Hours that pass midnight belong to the day on which they start.
  package init(parsing texts: [String]) throws(Malformed) {
    var spans: [Range<Int>] = []
    for text in texts {
      let plain = String(text.lowercased().filter { !$0.isWhitespace }.map { "–—".contains($0) ? "-" : $0 })
      let names: Substring = plain.prefix { !$0.isNumber }
      guard !plain.isEmpty else { throw Malformed(message: "is empty") }
      let hours: Range<Int> = try Window.hours(plain.dropFirst(names.count))
      for day in try Window.days(names) {
        let start: Int = day * Window.day + hours.lowerBound
        spans.append(start..<start + hours.count)
        if start + hours.count > Window.week { spans.append(0..<start + hours.count - Window.week) }
      }
    }
    guard !spans.isEmpty else { throw Malformed(message: "is empty") }
    self.spans = spans
    description = texts.map { $0.excerpt(200) }.joined(separator: "; ")
  }

  package func isOpen(at time: Instant, in zone: Zone) -> Bool {
    minutesToOpening(from: zone.wall(time)) == 0
  }

  /// That moment if it is open then, else when it next opens.
  package func opening(from time: Instant, in zone: Zone) -> Instant {
    var moment: Instant = time
    while case let wait = minutesToOpening(from: zone.wall(moment)), wait > 0 {
      let ahead = Instant(minute: moment.minute + wait)
      let quarter: Int = (moment.minute.flooredQuotient(by: Window.step) + 1) * Window.step
      moment = zone.offset(ahead) == zone.offset(moment) ? ahead : min(ahead, Instant(minute: quarter))
    }
    return moment
  }

  private func minutesToOpening(from wall: Instant) -> Int {
    // The first of January 1970 was a Thursday.
    let sinceSunday: Int = wall.minute + 4 * Window.day
    let minute: Int = sinceSunday - sinceSunday.flooredQuotient(by: Window.week) * Window.week
    return spans.map { $0.contains(minute) ? 0 : ($0.lowerBound - minute + Window.week) % Window.week }.min()
      ?? 0
  }

  private static func days(_ text: Substring) throws(Malformed) -> Set<Int> {
    var days: Set<Int> = []
    for part in text.split(separator: ",") {
      let names: [Substring] = part.split(separator: "-", omittingEmptySubsequences: false)
      let ends: [Int] = names.compactMap { name in
        dayNames.firstIndex { name.count >= 3 && $0.hasPrefix(name) }
      }
      guard ends.count == names.count, ends.count <= 2, let first: Int = ends.first, let last: Int = ends.last
      else { throw Malformed(message: "has `\(part.excerpt())` for its days, which run from mon to sun") }
      days.formUnion((first...(last < first ? last + 7 : last)).map { $0 % 7 })
    }
    return text.isEmpty ? Set(0..<7) : days
  }

  private static func hours(_ text: Substring) throws(Malformed) -> Range<Int> {
    guard !text.isEmpty else { return 0..<day }
    guard let ends: (before: String, after: String) = text.cut(at: "-"), let start: Int = minute(ends.before),
      let end: Int = minute(ends.after), start < day
    else { throw Malformed(message: "has `\(text.excerpt())` for its hours, which run from 00:00 to 24:00") }
    guard start != end else { throw Malformed(message: "ends as it starts; the whole day is 00:00-24:00") }
    return start..<(end > start ? end : end + day)
  }

  private static func minute(_ text: String) -> Int? {
    guard let parts: (before: String, after: String) = text.cut(at: ":"), parts.after.count == 2,
      (parts.before + parts.after).utf8.allSatisfy(\.isDigit), let hour = UInt8(parts.before),
      let minute = UInt8(parts.after), minute < 60, case let sum = Int(hour) * 60 + Int(minute), sum <= day
    else { return nil }
    return sum
  }
}
