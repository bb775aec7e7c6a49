import Model
import OS
import Schedule
import Status

enum SimulateCommand {
  private static let every: Option = Option(
    name: "every", valueName: "RANGE", help: "The range to try (\(Timing.defaultEvery.written))")

  private static let stamps: Option = Option(
    name: "stamps", valueName: "WHICH",
    help: "What the source tells of its change times: none (the default), latest, all, or always now")
  private static let lag: Option = Option(
    name: "lag", valueName: "DURATION", help: "How far its stamps precede publication; -1h is an hour ahead")
  private static let warm: Option = Option(
    name: "warm", valueName: "DURATION",
    help: "Take this much of the trace as history that the first load shows, and don't score it")

  static let subcommand: Subcommand = Subcommand(
    name: "simulate", summary: "Replay a history of changes to choose a range",
    operand: Subcommand.Operand(name: "TRACE", count: 1...1),
    options: [every, stamps, lag, warm, .json],
    details: """
      TRACE is a file with one ISO 8601 time a line, each a moment at which a source changed; # starts a comment.
      They are replayed through the very policy that the agent uses, and the result is compared with fixed intervals.
      `--stamps latest` is a source with Last-Modified, and `--stamps all` one whose rows or commits have times.
      """,
    examples: [
      ("git log --format=%cI -- data.csv > trace.txt", "Make a trace from a file's history"),
      ("freshet simulate trace.txt --every 1m..1h", "See how fresh that range would keep it"),
      (
        "freshet simulate trace.txt --stamps all --warm 60d",
        "The same for a feed that shows its last 60 days"
      ),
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
    let result: Simulation = try replay(changes, every: range, as: invocation)
    guard invocation.has(.json) else {
      Console.results.print(lines: summary(of: result, range: range))
      return .fine
    }
    Console.results.print(
      json: JSON([
        "every": range.written, "polls": result.polls, "changes": result.delays.count,
        "duration_seconds": result.duration.seconds,
        "mean_delay_seconds": result.meanDelay, "median_delay_seconds": result.delay(atShare: 0.5).seconds,
        "p95_delay_seconds": result.delay(atShare: 0.95).seconds,
        "max_delay_seconds": result.delay(atShare: 1).seconds,
        "fixed_delay_seconds": result.evenInterval / 2, "score": result.score,
      ]))
    return .fine
  }

  private static func replay(
    _ changes: [Instant], every range: ClosedRange<TimeSpan>, as invocation: Invocation
  )
    throws(Refusal) -> Simulation
  {
    func value<Value>(_ option: Option, is kind: String, _ parse: (String) -> Value?) throws(Refusal)
      -> Value?
    {
      guard let text: String = invocation[option] else { return nil }
      guard let value: Value = parse(text) else {
        throw Refusal("--\(option.name) must be \(kind), not `\(text.excerpt())`")
      }
      return value
    }
    let telling: Simulation.Telling =
      try value(stamps, is: Simulation.Telling.allCases.map(\.rawValue).listed("or"), Simulation.Telling.init)
      ?? .none
    let lead: TimeSpan? = try value(lag, is: "a duration such as 10m or -1h") { text in
      TimeSpan(parsing: String(text.trimmingPrefix("-"))).map { $0 * (text.hasPrefix("-") ? -1 : 1) }
    }
    let past: TimeSpan? = try value(warm, is: "a duration such as 60d", TimeSpan.init(parsing:))
    if lead ?? .zero != .zero, telling == .none, past == nil {
      throw Refusal("--lag is of stamps, and there are none", hint: "add --stamps latest or --stamps all")
    }
    if let past, case let length = changes[changes.count - 1] - changes[0], past >= length {
      throw Refusal(
        "--warm \(past) leaves no change to score, since the trace covers \(length.coarse)",
        hint: "use a shorter one or a longer trace")
    }
    return Simulation(
      changes: changes, every: range, zone: .local, telling: telling, lag: lead ?? .zero, warm: past)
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
    let chart: [Text] = result.rhythm.byHour(zone: .local).map { [""] + HourChart.lines($0) } ?? []
    return [heading, ""] + grid.lines(width: nil) + ["", verdict] + chart
  }
}
