import Agent
import Config
import Model

enum ActiveCommand {
  private static let duration: Option = Option(
    name: "for", valueName: "DURATION", help: "How long to keep it up (10m)")

  static let subcommand: Subcommand = Subcommand(
    name: "active", summary: "Poll at the shortest interval while someone is looking", operand: .jobs,
    options: [duration],
    details: """
      The named jobs, or all that have a range, sync now and then hold the shortest interval of their range.
      Backoff and pause still win. Call it again to keep it up.
      """,
    examples: [
      ("freshet active", "When a dashboard is opened"), ("freshet active orders --for 1h", "During a sale"),
    ], run: run)

  private static func run(_ invocation: Invocation) throws -> ExitCode {
    let written: String = invocation[duration] ?? "10m"
    guard let span: TimeSpan = TimeSpan(parsing: written) else {
      throw Refusal(
        "--for must be a duration, not `\(written.excerpt())`", hint: "write it like 90s, 10m or 1h")
    }
    let hasAgent: Bool = try invocation.stateFolder().hasAgent
    guard
      let replies: [Reply] = try Delivery.steer(
        .activate(jobs: invocation.operands, for: span), for: invocation)
    else { return .failure }
    let shard: Shard = try invocation.stateFolder().shard()
    for job in (try? invocation.loadConfig().narrowed(to: shard))?.jobs ?? []
    where invocation.operands.isEmpty || invocation.operands.contains(job.name) {
      if let range: ClosedRange<TimeSpan> = job.timing.adaptiveRange {
        Console.results.print(
          "\(job.name): every \(range.lowerBound) for the next \(span), unless it is paused or failing")
      } else if !invocation.operands.isEmpty {
        Console.warn("\(job.name) has no range to shorten")
      }
    }
    guard !hasAgent else { return .fine }
    Console.warn("no agent is running, so the jobs run once at most; `freshet agent` keeps it up")
    let report: SyncReport = SyncReport(asJSON: false, isDry: false)
    for reply in replies { report.take(reply) }
    return report.conclude(order: [])
  }
}
