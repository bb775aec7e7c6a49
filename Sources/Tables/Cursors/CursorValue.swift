import Formats
import HTTP
import Model
import OS

/// Where one source's cursor stands.
package struct CursorState: Equatable, Sendable {
  /// What the next read starts from.
  package var value: CursorValue?

  /// A higher value, which may have been given while the last read was under way.
  package var seen: CursorValue?
}

/// A value of a job's cursor field. However many rows share it, it is one value.
package struct CursorValue: Equatable, Sendable {
  /// Values compare as what they are. A later case beats an earlier, so that a stray `n/a` never wins.
  enum Rank: Comparable {
    case text
    case number(Double)
    case instant(Instant)
  }

  /// A string or number, exactly as the source wrote it.
  package let json: JSON
  let text: String
  let rank: Rank

  /// Whether it is a time with no offset, which `rank` takes for UTC.
  private(set) var isLocalTime: Bool = false

  private static let widestOffset: TimeSpan = .hours(14)

  /// `patterns` are the ways in which the job says that dates are written.
  package init?(_ json: JSON, patterns: [DatePattern] = []) {
    guard let text: String = json.scalarText, !text.isEmpty, json.string != nil || json.real != nil,
      text.utf8.count <= 1000
    else { return nil }
    self.json = json
    self.text = text
    let isNumber: Bool = text.utf8.allSatisfy { $0.isDigit || $0 == 45 || $0 == 46 } || json.real != nil
    if !isNumber || Double(text) == nil, let time = Instant(iso: text) {
      rank = .instant(time)
      isLocalTime = !text.utf8.dropFirst(10).contains { "Zz+-".utf8.contains($0) }
    } else if let date = patterns.lazy.compactMap({ $0.read(text) }).first(where: \.isRecent) {
      rank = .instant(date.wall - (date.offset ?? .zero))
      isLocalTime = date.offset == nil
    } else if isNumber, let number = Double(text), number.isFinite {
      rank = .number(number)
    } else {
      rank = Instant(httpDate: text).map(Rank.instant) ?? .text
    }
  }

  static func higher(_ first: CursorValue?, _ second: CursorValue?) -> CursorValue? {
    guard let first, let second else { return first ?? second }
    return first.isBelow(second) ? second : first
  }

  /// Digits decide where a real or a millisecond is too coarse to.
  func isBelow(_ other: CursorValue) -> Bool {
    rank != other.rank ? rank < other.rank : text.utf8.lexicographicallyPrecedes(other.text.utf8)
  }

  /// A number is taken for seconds since 1970 or, if that would be after the year 5000, for milliseconds.
  var time: Instant? {
    switch rank {
    case .text: nil
    case .instant(let time): time
    case .number(let number):
      Instant(milliseconds: TimeSpan(seconds: abs(number) >= 1e11 ? number / 1000 : number).milliseconds)
    }
  }

  /// Whether it is known to have been given by then. A number before the year 2001 is some count, and no time.
  func isStamped(by moment: Instant) -> Bool {
    if case .number(let number) = rank, number < 1e9 { return false }
    return time.map { $0 <= moment } ?? false
  }

  /// Whether it may be a time in that span. With no offset it may be in any zone, and those lie quarters of an hour apart.
  func mayLie(in span: ClosedRange<Instant>) -> Bool {
    guard let time else { return false }
    guard isLocalTime, time >= span.lowerBound - CursorValue.widestOffset else { return span.contains(time) }
    let lead: TimeSpan = time - (span.lowerBound - CursorValue.widestOffset)
    return time <= span.upperBound + CursorValue.widestOffset
      && lead.milliseconds % TimeSpan.minutes(15).milliseconds
        <= (span.upperBound - span.lowerBound).milliseconds
  }

  /// With room for a clock that is a little fast, and for any zone where neither it nor the job names one.
  func isYetToCome(at now: Instant, ifNumber numberIsTime: Bool, localOffset: TimeSpan?) -> Bool {
    let lead: TimeSpan = isLocalTime ? localOffset ?? CursorValue.widestOffset : .zero
    return switch rank {
    case .text: ["infinity", "Infinity", "NaN"].contains(text)
    case .number where !numberIsTime: false
    default: time.map { $0 > now + .minutes(10) + lead } == true
    }
  }

  /// Whether it is a date in some spelling that doesn't sort, such as `28/12/2025`.
  var isUnreadDate: Bool {
    let parts: [Substring] = text.split { "/.-, :".contains($0) }
    guard rank == .text, parts.count >= 3, parts[0].count != 4 || Int(parts[0]) == nil else { return false }
    let numbers: [Substring] = parts.prefix(4).filter { $0.count <= 4 && Int($0) != nil }
    return numbers.count >= 2 && parts.prefix(3).allSatisfy { $0.count <= 9 }
  }
}

extension DatePattern.Reading {
  /// The digits of a time in seconds can pass for a date of long ago.
  fileprivate var isRecent: Bool { wall.milliseconds >= 0 && wall.iso < "2200" }
}

extension TableJob {
  /// The patterns by which the values of its cursor's field may be dates.
  package var cursorPatterns: [DatePattern] {
    guard let cursor else { return [] }
    let typed: String? = reading.types.first {
      $0.column == cursor.field || reading.path(of: $0.column) == cursor.field
    }?.datePattern
    return [typed, cursor.format].compactMap { $0 }.filter { $0.contains("%") && !$0.contains("%s") }.map(
      DatePattern.init)
  }
}

extension Cell {
  /// For a value that is sent back to the server.
  var json: JSON {
    switch kind {
    case .null, .blob: .null
    case .boolean: .bool(bytes.first == UInt8(ascii: "t"))
    case .integer, .wideInteger, .real: .number(String(utf8: bytes))
    default: .string(String(utf8: bytes))
    }
  }
}
