import Formats
import Model
import OS
import TestSupport
import Testing

@testable import Tables

/// Values are written as JSON.
@Suite struct CursorDecisions {
  static func value(_ json: String, patterns: [DatePattern] = []) -> CursorValue? {
    JSON(parsing: json.bytes).flatMap { CursorValue($0, patterns: patterns) }
  }

  @Test(arguments: [
    ("9", "10"), (#""9""#, #""10""#), ("-2", "1.5"), ("9007199254740992", "9007199254740993"),
    (#""a""#, #""b""#),
    (#""n/a""#, "0"), ("99999", #""1970-01-01""#),
    (#""2026-01-01T10:00:00+02:00""#, #""2026-01-01T09:00:00Z""#),
    (#""2026-01-01T00:00:00.0001Z""#, #""2026-01-01T00:00:00.0002Z""#),
    (#""Wed, 31 Dec 2025 00:00:00 GMT""#, #""Thu, 01 Jan 2026 00:00:00 GMT""#),
  ])
  func theSecondIsHigher(low: String, high: String) throws {
    let (lower, higher) = (try #require(Self.value(low)), try #require(Self.value(high)))
    #expect(CursorValue.higher(lower, higher) == higher && CursorValue.higher(higher, lower) == higher)
  }

  @Test(arguments: ["null", "true", #""""#, "[1]", "{}", "\"\(String(repeating: "9", count: 1001))\""])
  func whatIsNoCursor(json: String) { #expect(Self.value(json) == nil) }

  @Test(arguments: [
    ("28/12/2025", true), ("28.12.2025 10:00", true), ("Dec 28, 2025", true), ("2025/12/28", false),
    ("2025-12-28", false), ("order-17", false),
  ])
  func datesThatDontSortAsText(text: String, isUnread: Bool) {
    #expect(CursorValue(text.json)?.isUnreadDate == isUnread)
  }

  /// The keys of `cursor`, the highest value so far, and what is sent.
  @Test(
    arguments: [
      ("", nil, nil), ("start: 0", nil, "0"), ("", "17", "17"), ("", #""abc""#, #""abc""#),
      (#"start: "2020-01-01", lookback: 1d"#, nil, #""2020-01-01""#),
      ("lookback: 1m", "1767225600", "1767225540"),
      ("lookback: 1m", #""1767225600000""#, #""1767225540000""#),
      ("lookback: 1m", "30", "0"), ("lookback: 1d", #""2026-03-01""#, #""2026-02-28""#),
      ("lookback: 1h", #""2026-01-01 00:30:00.123456+02:00""#, #""2025-12-31 23:30:00.123456+02:00""#),
      ("format: unix", #""2026-01-01T01:00:00+01:00""#, "1767225600"),
      ("format: unix_ms", "1767225600", "1767225600000"),
      (#"format: "%d/%m/%Y", lookback: 1d"#, #""01/01/2026""#, #""31/12/2025""#),
      (#"format: "%F %H:%M", timezone: Europe/Berlin"#, #""2026-07-01T10:00:00Z""#, #""2026-07-01 12:00""#),
      (#"format: "%F %H:%M", timezone: Europe/Berlin"#, #""2026-07-01 10:00""#, #""2026-07-01 10:00""#),
      ("lookback: 5m, timezone: Europe/Berlin", #""2026-03-29 03:02:00""#, #""2026-03-29 01:57:00""#),
      (
        #"format: "%F %R", lookback: 5m, timezone: Europe/Berlin"#, #""2026-03-29 03:02""#,
        #""2026-03-29 01:57""#
      ),
      ("timezone: America/New_York", #""2026-11-01T01:50:00""#, #""2026-11-01T00:50:00""#),
      ("timezone: America/New_York", #""2026-11-02T01:50:00""#, #""2026-11-02T01:50:00""#),
      (#"template: "updated>{}""#, "5", #""updated>5""#), ("lookback: 1h", #""abc""#, "fails"),
    ] as [(String, String?, String?)])
  func whatIsSent(keys: String, highest: String?, expected: String?) throws {
    let table = try table("key: id, cursor: {field: at, param: since, \(keys)}")
    let parameter = CursorParameter(
      rule: try #require(table.cursor), patterns: table.cursorPatterns)
    do {
      let sent = try parameter.value(
        after: highest.flatMap { Self.value($0, patterns: table.cursorPatterns) })
      #expect(sent?.text == expected)
    } catch let failure as Failure {
      #expect(expected == "fails" && failure.kind == .config)
    }
  }

  @Test(arguments: [
    ("12:00:05Z", true), ("07:00:05Z", false), ("12:00:05", true), ("07:00:05", true), ("17:45:10", true),
    ("07:00:11", false), ("11:59:59", false),
  ])
  func aTimeWithNoOffsetMayBeFromARunInAnyZone(time: String, mayLie: Bool) throws {
    let noon = try #require(Instant(iso: "2026-01-01T12:00:00Z"))
    #expect(CursorValue("2026-01-01T\(time)".json)?.mayLie(in: noon...noon + .seconds(10)) == mayLie)
    #expect(CursorValue("2025-12-30T\(time)".json)?.mayLie(in: noon...noon + .seconds(10)) == false)
  }

  /// The read began at noon. Pages are between bars, and the values are hours of that day.
  @Test(arguments: [
    ("09 13 10", false, "13", "13"), ("09|11 13", false, "13", "11"), ("09|14 13", false, "14", "09"),
    ("09|13 14", true, "14", "14"), ("09|14 13", true, "14", "09"),
  ])
  func howFarValuesAreKnownToBeOlderThanTheRead(pages: String, isOrder: Bool, highest: String, proven: String)
    throws
  {
    func stamp(_ hour: some StringProtocol) -> String { "2026-01-01T\(hour):00:00Z" }
    let noon = try #require(Instant(iso: stamp("12")))
    var watch = CursorWatch(patterns: [], isOrder: isOrder)
    for page in pages.split(separator: "|") {
      for hour in page.split(separator: " ") {
        stamp(hour).bytes.withUnsafeBufferPointer { watch.observe(Cell(kind: .text, bytes: $0)) }
      }
      watch.proof = .clock(utc: noon, local: noon)
    }
    #expect(watch.highest?.text == stamp(highest) && watch.highestBeforeStart?.text == stamp(proven))
  }
}
