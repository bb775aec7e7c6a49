/// A length of time, in whole milliseconds.
package struct TimeSpan: Hashable, Comparable, Sendable, CustomStringConvertible {
  package let milliseconds: Int64

  /// Longer spans are refused or capped, so that no sum of times can overflow.
  package static let longest: TimeSpan = .days(36_500)
  package static let zero: TimeSpan = TimeSpan(milliseconds: 0)

  private static let units: [(name: String, size: Int64)] = [
    ("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1),
  ]

  package init(milliseconds: Int64) { self.milliseconds = milliseconds }

  /// Caps before it converts, since converting a huge or undefined number traps.
  package init(seconds: Double) {
    let limit: Double = TimeSpan.longest.seconds
    milliseconds = seconds.isNaN ? 0 : Int64((min(max(seconds, -limit), limit) * 1000).rounded())
  }

  /// Reads `300ms`, `90s`, `1h30m`, `1.5h`, `7d`, `2w`, or a bare number of seconds.
  package init?(parsing text: String) {
    var rest: Substring = text.trimmed[...]
    var total: Double = 0
    var isFirst: Bool = true
    repeat {
      let digits: Substring = rest.prefix { $0.isASCII && ($0.isNumber || $0 == ".") }
      rest = rest.dropFirst(digits.count).drop { $0 == " " }
      let unit: Substring = rest.prefix(while: \.isLetter)
      rest = rest.dropFirst(unit.count).drop { $0 == " " }
      let isBare: Bool = unit.isEmpty && isFirst && rest.isEmpty
      let size: Int64? =
        isBare ? 1000 : unit == "w" ? 604_800_000 : TimeSpan.units.first { $0.name == unit }?.size
      guard let number: Double = Double(digits), let size else { return nil }
      total += number * Double(size)
      isFirst = false
    } while !rest.isEmpty
    guard total <= Double(TimeSpan.longest.milliseconds) else { return nil }
    milliseconds = Int64(total.rounded())
  }

  package static func seconds(_ count: Int64) -> TimeSpan { TimeSpan(milliseconds: count * 1000) }
  package static func minutes(_ count: Int64) -> TimeSpan { seconds(count * 60) }
  package static func hours(_ count: Int64) -> TimeSpan { minutes(count * 60) }
  package static func days(_ count: Int64) -> TimeSpan { hours(count * 24) }

  package var seconds: Double { Double(milliseconds) / 1000 }

  /// Exact, and readable by `init(parsing:)`.
  package var description: String { milliseconds == 0 ? "0s" : parts.joined() }

  /// Rounded for a glance: `340ms`, `2.5s`, `42s`, `3m20s`, `2d3h`.
  package var brief: String {
    let size: Int64 = abs(milliseconds)
    if size < 1000 { return "\(size)ms" }
    if size < 9950 { return "\(Double((size + 50) / 100) / 10)s".replacing(".0s", with: "s") }
    let step: Int64 = size < 600_000 ? 1000 : size < 86_400_000 ? 60_000 : 3_600_000
    return TimeSpan(milliseconds: (size + step / 2) / step * step).description
  }

  private var parts: [String] {
    var rest: Int64 = abs(milliseconds)
    return TimeSpan.units.compactMap { unit in
      defer { rest %= unit.size }
      return rest >= unit.size ? "\(rest / unit.size)\(unit.name)" : nil
    }
  }

  package func clamped(to range: ClosedRange<TimeSpan>) -> TimeSpan {
    min(max(self, range.lowerBound), range.upperBound)
  }

  package static func < (left: TimeSpan, right: TimeSpan) -> Bool { left.milliseconds < right.milliseconds }
  package static func * (span: TimeSpan, factor: Double) -> TimeSpan {
    TimeSpan(seconds: span.seconds * factor)
  }
  package static func + (left: TimeSpan, right: TimeSpan) -> TimeSpan {
    TimeSpan(milliseconds: left.milliseconds + right.milliseconds)
  }
}
