import Model
import OS
import Schedule
import Status

enum SimulateCommand {
  private static let every: Option = Option(
    name: "every", valueName: "RANGE", help: "The range to try (\(Timing.defaultEvery.written))")

  static let subcommand: Subcommand = Subcommand(
    name: "simulate", summary: "Replay a history of changes to choose a range",
    operand: Subcommand.Operand(name: "TRACE", count: 1...1),
    options: [every, .json],
    details: """
      TRACE is a file with one ISO 8601 time a line, each a moment at which a source changed; # starts a comment.
      They are replayed through the very policy that the agent uses, starting with no knowledge, and the result
      is compared with fixed intervals.
      """,
    examples: [
      ("git log --format=%cI -- data.csv > trace.txt", "Make a trace from a file's history"),
      ("freshet simulate trace.txt --every 1m..1h", "See how fresh that range would keep it"),
    ], run: run)

  /// Keeps a slip such as `--every 1ms` from running for hours.
  private static let pollLimit: Double = 20_000_000

  private static func run(_ invocation: Invocation) throws -> ExitCode {
    guard
      let range: ClosedRange<TimeSpan> = invocation[every].map({ ClosedRange(parsing: $0) })
        ?? Timing.defaultEvery
    else {
      throw Refusal(
        "--every must be a duration or a range, not `\((invocation[every] ?? "").excerpt())`",
        hint: "write it like 5m or 1m..1h")
    }
    let changes: [Instant] = try readTrace(invocation.operands[0])
    let length: TimeSpan = changes[changes.count - 1] - changes[0]
    guard length.seconds / range.upperBound.seconds <= pollLimit, length <= .days(50 * 365) else {
      throw Refusal(
        "replaying \(length.coarse) at \(range.written) would take too many polls",
        hint: "use a longer interval or a shorter trace")
    }
    let result: Simulation = Simulation(changes: changes, every: range, zone: .local)
    guard invocation.has(.json) else {
      Console.results.print(lines: summary(of: result, range: range))
      return .fine
    }
    Console.results.print(
      json: JSON([
        "every": range.written, "polls": result.polls, "changes": changes.count,
        "duration_seconds": result.duration.seconds,
        "mean_delay_seconds": result.meanDelay, "median_delay_seconds": result.delay(atShare: 0.5).seconds,
        "p95_delay_seconds": result.delay(atShare: 0.95).seconds,
        "max_delay_seconds": result.delay(atShare: 1).seconds,
        "fixed_delay_seconds": result.evenInterval / 2, "score": result.score,
      ]))
    return .fine
  }

  private static func readTrace(_ path: String) throws(Refusal) -> [Instant] {
    let text: String
    do {
      text = String(utf8: try FileSystem.readBytes(path, limit: 256 << 20)).replacing("\u{feff}", with: "")
    } catch {
      throw Refusal(error.description)
    }
    var changes: [Instant] = []
    for (index, line) in text.lines.enumerated() {
      let written: String = (line.cut(at: "#")?.before ?? line).trimmed
      guard !written.isEmpty else { continue }
      guard let time: Instant = Instant(iso: written), time.milliseconds >= 0 else {
        throw Refusal(
          "\(path):\(index + 1): `\(written.excerpt())` is not a time since 1970",
          hint: "write it like 2026-01-31T09:30:00Z")
      }
      changes.append(time)
    }
    guard !changes.isEmpty else { throw Refusal("\(path) has no times in it") }
    return changes.sorted()
  }

  private static func summary(of result: Simulation, range: ClosedRange<TimeSpan>) -> [Text] {
    func row(_ name: Text, interval: Double, delays: [Double]) -> [Text] {
      [name, Text(interval > 0 ? Int((86_400 / interval).rounded()).grouped : "")]
        + delays.map { Text(TimeSpan(seconds: $0).brief) }
    }
    func fixed(_ interval: Double, _ note: String) -> [Text] {
      row(
        Text("every \(TimeSpan(seconds: interval).brief)") + Text(" (\(note))", .dim), interval: interval,
        delays: [0.5, 0.5, 0.95, 1].map { $0 * interval })
    }
    let own: [Double] = [result.meanDelay] + [0.5, 0.95, 1].map { result.delay(atShare: $0).seconds }
    var grid: Grid = Grid(
      columns: [Grid.Column(title: "SCHEDULE")]
        + ["POLLS A DAY", "MEAN DELAY", "MEDIAN", "95%", "WORST"].map {
          Grid.Column(title: $0, isNumeric: true)
        })
    grid.rows = [row(Text("every \(range.written)", .bold), interval: result.evenInterval, delays: own)]
    let heading: Text =
      "\(result.delays.count.counted("change")) in \(result.duration.coarse), found with \(result.polls.counted("poll"))."
    guard range.lowerBound < range.upperBound, result.polls > 1 else {
      return [heading, ""] + grid.lines(width: nil)
    }

    grid.rows += [
      fixed(result.evenInterval, "as many polls"), fixed(range.upperBound.seconds, "longest"),
      fixed(range.lowerBound.seconds, "shortest"),
    ]
    let percent: Int = Int((result.score * 100).rounded())
    let verdict: Text =
      percent < 95
      ? "Changes wait \(percent)% as long as with a fixed interval that makes as many polls."
      : "This source shows no rhythm to gain from: a fixed interval would do as well."
    let chart: [Text] =
      result.plan.rhythm.flatMap(Rhythm.init)?.byHour(zone: .local).map { [""] + HourChart.lines($0) } ?? []
    return [heading, ""] + grid.lines(width: nil) + ["", verdict] + chart
  }
}
