import Model
import OS

/// Writes a cursor the way that its server wants it.
struct CursorParameter {
  let rule: CursorRule
  let patterns: [DatePattern]

  /// What to send: `highest` less the lookback, or `start` where there is none.
  func value(after highest: CursorValue?) throws -> JSON? {
    guard let value: CursorValue = highest ?? rule.start.flatMap({ CursorValue($0, patterns: patterns) })
    else { return nil }
    let written: JSON? = written(value, less: highest.flatMap(lookback))
    guard let sent: JSON = written ?? (highest == nil ? value.json : nil) else {
      throw Failure(
        .fetch, .config, "the cursor's value \(value.json.text.excerpt()) is neither a time nor a number",
        hint: "say how it is written with the cursor's `format`, remove `lookback`, or check `field`")
    }
    if let template: String = rule.template {
      return .string(template.replacing("{}", with: sent.scalarText ?? ""))
    }
    guard rule.target == .parameter, highest != nil else { return sent }
    try checkZone(of: value)
    // To SQLite, any number is below any text.
    return value.json.string == nil ? sent.string.flatMap { Int($0) }?.json ?? sent : sent
  }

  /// Around a change of the clocks, a time with no offset goes back by that change too. Else it could land
  /// in the hour that is left out, or pass rows of the hour that comes twice.
  private func lookback(from value: CursorValue) -> TimeSpan? {
    guard value.isLocalTime, let wall: Instant = value.time, let zone: Zone = rule.timezone else {
      return rule.lookback
    }
    let back: TimeSpan = rule.lookback ?? .zero
    let time: Instant = wall - zone.offset(wall)
    let after: TimeSpan = zone.offset(time + .hours(2))
    let before: TimeSpan = zone.offset(time - back - .hours(2))
    let change = TimeSpan(milliseconds: abs(after.milliseconds - before.milliseconds))
    return change == .zero ? rule.lookback : back + change
  }

  /// A database reads a time with no offset in a zone of its own.
  private func checkZone(of value: CursorValue) throws(Failure) {
    guard case .instant = value.rank, !value.isLocalTime, rule.timezone == nil,
      let format: String = rule.format,
      format.contains("%"), !["%z", "%s"].contains(where: format.contains), !format.hasSuffix("Z")
    else { return }
    throw Failure(
      .fetch, .config,
      "the cursor's `format` leaves out the offset of \(value.json.text.excerpt()), so rows could be missed",
      hint: "remove `format`, end it with %z, or give the cursor the database's `timezone`")
  }

  /// How far the job's zone is ahead of UTC. An hour that a clock shows twice is sent as the one
  /// before it, since the server might take it for the second.
  func offset(at time: Instant) -> TimeSpan {
    rule.timezone.map { min($0.offset(time), $0.offset(time + .hours(1))) } ?? .zero
  }

  /// The furthest that the job's zone is ahead of UTC within an hour of that time. Nil if it names none.
  func widestOffset(around time: Instant) -> TimeSpan? {
    rule.timezone.map { max($0.offset(time - .hours(1)), $0.offset(time + .hours(1))) }
  }

  private func written(_ value: CursorValue, less lookback: TimeSpan?) -> JSON? {
    guard rule.format != nil || lookback != nil else { return value.json }
    let back: TimeSpan = lookback ?? .zero
    guard let stamp: Instant = value.time else { return nil }
    guard let format: String = rule.format else {
      if case .number(let number) = value.rank {
        return lowered(value, number: number, by: back)
      }
      let ownStyle: String? =
        CursorParameter.inOwnStyle(value.text, less: back)
        ?? patterns.first { $0.read(value.text)?.offset == nil && value.isLocalTime }?.write(
          stamp - back, offset: .zero)
      return .string(ownStyle ?? (stamp - back).iso)
    }
    let offset: TimeSpan = offset(at: value.isLocalTime ? stamp - offset(at: stamp) : stamp - back)
    let time: Instant = (value.isLocalTime ? stamp - offset : stamp) - back
    switch format {
    case "unix": return Int(time.milliseconds).flooredQuotient(by: 1000).json
    case "unix_ms": return Int(time.milliseconds).json
    default: return .string(DatePattern(format).write(time, offset: offset))
    }
  }

  private func lowered(_ value: CursorValue, number: Double, by back: TimeSpan) -> JSON? {
    let step: Int64 = abs(number) >= 1e11 ? back.milliseconds : (back.milliseconds + 999) / 1000
    guard
      let whole = Int64(value.text.cut(at: ".")?.before ?? value.text)
        ?? Int64(exactly: number.rounded(.down)),
      whole > .min / 2
    else { return nil }
    let earlier = String(whole < 0 ? whole - step : max(0, whole - step))
    guard let text: String = value.json.string else { return .number(earlier) }
    // Digits that are compared as text must keep their width.
    let isPadded: Bool = text.utf8.allSatisfy(\.isDigit) && (text.hasPrefix("0") || rule.target == .parameter)
    return .string(String(repeating: "0", count: isPadded ? max(0, text.count - earlier.count) : 0) + earlier)
  }

  /// An earlier time with the same separator, precision and offset, which the server is known to use.
  private static func inOwnStyle(_ text: String, less lookback: TimeSpan) -> String? {
    let length: Int? = [19, 16, 10].first {
      text.utf8.count >= $0 && Instant(iso: String(text.prefix($0))) != nil
    }
    guard let length, let wall = Instant(iso: String(text.prefix(length))) else { return nil }
    let earlier = String((wall - lookback).iso.prefix(length))
    return (text.dropFirst(10).first == " " ? earlier.replacing("T", with: " ") : earlier)
      + text.dropFirst(length)
  }
}
