/// Five fields as in crontab(5): minute, hour, day of month, month and day of week, in local time.
package struct Cron: Equatable, Sendable, CustomStringConvertible {
  package struct Malformed: Error {
    package let message: String
  }

  package let description: String
  private let minutes: [Int]
  private let hours: [Int]
  private let days: [Int]
  private let months: [Int]
  private let weekdays: [Int]

  /// With both kinds of day restricted, either one is enough.
  private let needsOnlyOneDay: Bool

  private static let shorthands: [String: String] = [
    "@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *",
  ]
  private static let monthNames: [String] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
  ]
  private static let dayNames: [String] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"]

  /// The 29th of February can be eight years away.
  private static let horizon: Int = 9 * 366

  package init(parsing text: String) throws(Malformed) {
    let fields: [Substring] = (Cron.shorthands[text.trimmed] ?? text).lowercased().split(
      whereSeparator: \.isWhitespace)
    guard fields.count == 5 else { throw Malformed(message: "needs five fields, not \(fields.count)") }
    description = text.split(whereSeparator: \.isWhitespace).joined(separator: " ")
    minutes = try Cron.values(fields[0], named: "minute", in: 0...59)
    hours = try Cron.values(fields[1], named: "hour", in: 0...23)
    days = try Cron.values(fields[2], named: "day", in: 1...31)
    months = try Cron.values(fields[3], named: "month", in: 1...12, words: Cron.monthNames)
    weekdays = try Cron.values(fields[4], named: "weekday", in: 0...7, words: Cron.dayNames).map { $0 % 7 }
    needsOnlyOneDay = !fields[2].hasPrefix("*") && !fields[4].hasPrefix("*")
    guard nextWallMinute(after: 0) != nil else { throw Malformed(message: "names a day that never comes") }
  }

  /// The first slot after a moment. When the clocks go forward, a slot in the gap runs at its end.
  /// When they go back, a slot runs only the first time, unless the job runs in every hour.
  package func next(after time: Instant, in zone: Zone) -> Instant? {
    if hours.count == 24 {
      let soon: Int? = (time.minute + 1...time.minute + 180).first {
        matches(zone.wall(Instant(minute: $0)).minute)
      }
      if let soon { return Instant(minute: soon) }
    }
    var wall: Int = zone.wall(time).minute
    while let slot: Int = nextWallMinute(after: wall) {
      let moment: Instant = Cron.firstMoment(showing: Instant(minute: slot), in: zone)
      if moment > time { return moment }
      wall = slot
    }
    return nil
  }

  package var longestGap: TimeSpan {
    let times: [Int] = hours.flatMap { hour in minutes.map { hour * 60 + $0 } }
    let isDaily: Bool = days.count == 31 && months.count == 12 && Set(weekdays).count == 7
    let dates: [Int] = isDaily ? [0, 1] : (0..<2 * Cron.horizon).filter(matches(day:))
    func widestStep(_ values: [Int]) -> Int { zip(values, values.dropFirst()).map { $1 - $0 }.max() ?? 0 }
    let overnight: Int =
      (dates.count > 1 ? widestStep(dates) : Cron.horizon) * 1440 - (times[times.count - 1] - times[0])
    return .minutes(Int64(max(widestStep(times), overnight)))
  }

  private func matches(_ wallMinute: Int) -> Bool {
    let day: Int = wallMinute.flooredQuotient(by: 1440)
    let time: Int = wallMinute - day * 1440
    return minutes.contains(time % 60) && hours.contains(time / 60) && matches(day: day)
  }

  private func matches(day: Int) -> Bool {
    let date: CivilDate = CivilDate(daysSince1970: day)
    // The first of January 1970 was a Thursday.
    let (isDay, isWeekday): (Bool, Bool) = (days.contains(date.day), weekdays.contains((day % 7 + 11) % 7))
    return months.contains(date.month) && (needsOnlyOneDay ? isDay || isWeekday : isDay && isWeekday)
  }

  private func nextWallMinute(after minute: Int) -> Int? {
    let today: Int = minute.flooredQuotient(by: 1440)
    for day in today...today + 5 * Cron.horizon where matches(day: day) {
      for hour in hours {
        if let found: Int = minutes.lazy.map({ day * 1440 + hour * 60 + $0 }).first(where: { $0 > minute }) {
          return found
        }
      }
    }
    return nil
  }

  private static func firstMoment(showing wall: Instant, in zone: Zone) -> Instant {
    let candidates: [Instant] = [wall - zone.offset(wall - .days(1)), wall - zone.offset(wall + .days(1))]
      .sorted()
    if let exact: Instant = candidates.first(where: { zone.wall($0) == wall }) { return exact }
    return (candidates[0].minute...candidates[1].minute).lazy.map(Instant.init(minute:)).first {
      zone.wall($0) >= wall
    } ?? candidates[1]
  }

  private static func values(
    _ field: Substring, named name: String, in range: ClosedRange<Int>, words: [String] = []
  ) throws(Malformed) -> [Int] {
    func number(_ text: String) -> Int? {
      (Int(text) ?? words.firstIndex(of: text).map { $0 + range.lowerBound }).flatMap {
        range.contains($0) ? $0 : nil
      }
    }
    var values: Set<Int> = []
    for part in field.split(separator: ",", omittingEmptySubsequences: false) {
      let stepped: (before: String, after: String)? = part.cut(at: "/")
      let span: String = stepped?.before ?? String(part)
      let ends: (before: String, after: String)? = span.cut(at: "-")
      let first: Int? = span == "*" ? range.lowerBound : number(ends?.before ?? span)
      var last: Int? =
        ends.map { number($0.after) } ?? (span == "*" || stepped != nil ? range.upperBound : first)
      // Sunday ends a range, as in fri-sun, as well as it starts one.
      if words == dayNames, last == 0, first != 0 { last = 7 }
      guard let first, let last, first <= last, let step: Int = Int(stepped?.after ?? "1"),
        (1...range.count).contains(step)
      else {
        throw Malformed(
          message:
            "has `\(part.excerpt())` for the \(name), which runs from \(range.lowerBound) to \(range.upperBound)"
        )
      }
      values.formUnion(stride(from: first, through: last, by: step))
    }
    return values.sorted()
  }
}

extension Instant {
  package init(minute: Int) { self.init(milliseconds: Int64(minute) * 60_000) }

  /// Whole minutes since 1970.
  package var minute: Int { Int(milliseconds).flooredQuotient(by: 60_000) }
}
