/// How far a `${date}` lies from now. Years, months, weeks and days are the calendar's, so the time of day
/// stays when the clocks change; the rest are exact.
package struct DateOffset: Equatable, Sendable {
  private var months: Int = 0
  private var days: Int = 0
  private var seconds: Int = 0

  package static let zero: DateOffset = DateOffset()

  private init() {}

  /// Reads `-1d`, `+2w`, `-1mo` or `-1d12h`, up to a hundred years.
  package init?(parsing text: String) {
    guard let sign: Int = ["-": -1, "+": 1][text.prefix(1)], text.count > 1 else { return nil }
    var rest: Substring = text.dropFirst()
    while !rest.isEmpty {
      let digits: Substring = rest.prefix(while: \.isNumber)
      let unit: Substring = rest.dropFirst(digits.count).prefix(while: \.isLetter)
      rest = rest.dropFirst(digits.count + unit.count)
      guard digits.count <= 9, let count: Int = Int(digits).map({ $0 * sign }) else { return nil }
      switch unit {
      case "y": months += count * 12
      case "mo": months += count
      case "w": days += count * 7
      case "d": days += count
      case "h": seconds += count * 3600
      case "m": seconds += count * 60
      case "s": seconds += count
      default: return nil
      }
      guard abs(months * 365 / 12 + days + seconds / 86_400) <= 36_500 else { return nil }
    }
  }

  /// A month back from 31 March is the last of February.
  package func applied(to time: Instant, in zone: Zone) -> Instant {
    let exact: TimeSpan = .seconds(Int64(seconds))
    guard months != 0 || days != 0 else { return time + exact }
    let now: Instant = zone.wall(time)
    let today = CivilDate(daysSince1970: Int(now.milliseconds).flooredQuotient(by: 86_400_000))
    let month: Int = today.year * 12 + today.month - 1 + months
    let date: CivilDate =
      (1...today.day).reversed().lazy.compactMap {
        CivilDate(year: month / 12, month: month % 12 + 1, day: $0)
      }.first ?? today
    let wall: Instant = now + .days(Int64(date.daysSince1970 - today.daysSince1970 + days))
    let times: [Instant] = [wall - .days(1), wall + .days(1)].map { wall - zone.offset($0) }
    // Of a time that the clocks skipped, the later reading is still on that day.
    return (times.first { zone.wall($0) == wall } ?? max(times[0], times[1])) + exact
  }
}
