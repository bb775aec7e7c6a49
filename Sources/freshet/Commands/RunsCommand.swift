import Config
import Model
import OS
import RunLog
import Status

enum RunsCommand {
  private static let failed: Option = Option(name: "failed", help: "Only the runs that failed")
  private static let limit: Option = Option(name: "limit", valueName: "N", help: "How many runs to show (20)")

  static let subcommand: Subcommand = Subcommand(
    name: "runs", summary: "List recent runs, newest first", operand: .optionalJob,
    options: [failed, limit, .json],
    details:
      "Lists the run log's latest runs, of all jobs or of one. `freshet show` has the details of each.",
    examples: [
      ("freshet runs", "The last 20 runs"),
      ("freshet runs orders --failed --limit 5", "One job's last five failures"),
    ],
    run: run)

  private static func run(_ invocation: Invocation) throws -> ExitCode {
    guard let count: Int = Int(invocation[limit] ?? "20"), count >= 0 else {
      throw Refusal("--limit must be a whole number, not `\((invocation[limit] ?? "").excerpt())`")
    }
    let reader: RunLogReader = try invocation.stateFolder().readRunLog()
    if let job: String = invocation.operands.first, case let logged = try reader.jobNames(),
      !logged.contains(job)
    {
      let configured: [String] = (try? invocation.loadConfig())?.jobs.map(\.name) ?? []
      try invocation.checkJobs(among: Set(logged + configured).sorted())
    }
    let runs: [Run] = try reader.runs(
      of: invocation.operands.first, onlyFailed: invocation.has(failed), limit: count)
    if invocation.has(.json) {
      Console.results.print(json: runs)
    } else if runs.isEmpty {
      Console.messages.print("no runs to show")
    } else {
      Console.results.print(lines: grid(of: runs).lines(width: OutputStream.standard.width))
    }
    return .fine
  }

  static func grid(of runs: [Run]) -> Grid {
    Grid(
      columns: [
        Grid.Column(title: "RUN", isNumeric: true), Grid.Column(title: "JOB", shrinksTo: 10),
        Grid.Column(title: "STARTED"),
        Grid.Column(title: "TOOK", isNumeric: true), Grid.Column(title: "CAUSE"), Grid.Column(title: "STATE"),
        Grid.Column(title: "RESULT", shrinksTo: 10),
      ],
      rows: runs.map { run in
        [
          Text(run.id.map(String.init) ?? ""), Text(run.job, .bold),
          Text(SystemClock.format(run.startedAt, as: "%m-%d %H:%M:%S")),
          Text(run.duration?.brief ?? ""), Text(run.cause.rawValue), run.outcome.state.text,
          Text(run.outcome.failure?.briefWords ?? run.outcome.changes.words ?? ""),
        ]
      })
  }
}
