import Model
import OS
import Running

/// Takes the values of a cursor's field, or a feed's dates, for the times at which their rows changed.
struct StampReading {
  private let collector: StampCollector
  private let patterns: [DatePattern]

  /// Of a time with no offset. Without it, that is taken for UTC until the schedule finds it to be off.
  private let zone: Zone?

  /// Nil for a table with `where`: the rows that it leaves out are no change to it.
  init?(for table: TableJob, in run: RunContext) {
    guard run.job.learnsRhythm, table.condition == nil else { return nil }
    (collector, patterns, zone) = (run.stamps, table.cursorPatterns, table.cursor?.timezone)
  }

  func observe(_ written: JSON) { CursorValue(written, patterns: patterns).map(observe) }

  /// JavaScript writes an offset as `GMT+0800`, of which libcurl would read only the GMT.
  func observe(itemDate text: String) {
    observe(.string(text.replacing("GMT+", with: "+").replacing("GMT-", with: "-")))
  }

  /// A number that is no time, such as an id, lies outside the days that the collector keeps.
  func observe(_ value: CursorValue) {
    guard var time: Instant = value.time else { return }
    let isMidnight: Bool = time.milliseconds % 86_400_000 == 0
    // A date with no time of day.
    if value.isLocalTime, isMidnight, !value.text.utf8.contains(UInt8(ascii: ":")) { return }
    if value.isLocalTime, let zone { time = time - zone.offset(time - zone.offset(time)) }
    collector.add(
      time, isMidnight: isMidnight || time.milliseconds % 900_000 == 0 && value.text.contains("00:00:00"))
  }
}
