import Agent
import Model
import OS
import Status

enum SyncCommand {
  private static let full: Option = Option(
    name: "full", help: "Read everything again, even if the source says that nothing changed")
  private static let allowDelete: Option = Option(
    name: "allow-delete", help: "Lift the guards on removing data, for the named jobs and this run only")
  private static let dryRun: Option = Option(
    name: "dry-run", letter: "n", help: "Report what would change, and change nothing")

  static let subcommand: Subcommand = Subcommand(
    name: "sync", summary: "Run jobs now and wait for them", operand: .jobs,
    options: [full, allowDelete, dryRun, .json, .shard],
    details: """
      Runs the named jobs, whatever their backoff or pause, or else all that are not paused. It waits for them,
      for their `after` followers and for their hooks. It goes through the agent if one is running, and
      otherwise runs the same pool itself. Exits 1 if a job did not succeed. It refuses a job of another shard.
      """,
    examples: [
      ("freshet sync", "Run every job once"),
      ("freshet sync orders --dry-run", "See what one job would change"),
      ("freshet sync orders --allow-delete", "Accept a large removal that the guard refused"),
    ], run: run)

  private static func run(_ invocation: Invocation) throws -> ExitCode {
    let options: RunOptions = RunOptions(
      isFull: invocation.has(full), allowsDelete: invocation.has(allowDelete), isDry: invocation.has(dryRun))
    guard !options.allowsDelete || !invocation.operands.isEmpty else {
      throw Refusal(
        "--allow-delete needs the names of the jobs that it is for",
        hint: "write it as `freshet sync JOB --allow-delete`")
    }
    let delivery: Delivery = try Delivery(for: invocation)
    let state: StateFolder = delivery.state
    guard !state.enclosesThisProcess else {
      throw Refusal("`freshet sync` can't be run by a job of the same config, since it could wait on itself")
    }
    if invocation.operands.isEmpty, !delivery.shard.isWhole, try invocation.askedShard() == nil {
      // Either reading could be the wrong one: to run a part as if it were all, or to run other agents' jobs.
      guard state.hasAgent else {
        throw Refusal(
          "\(state.path.asShownPath) serves \(delivery.shard.scope)",
          hint: "add `--shard \(delivery.shard)` for its jobs, or `--shard \(Shard.whole)` for all")
      }
      Console.warn("the agent runs \(delivery.shard.scope), so the other shards' jobs are left out")
    }
    let report: SyncReport = SyncReport(asJSON: invocation.has(.json), isDry: options.isDry)
    let progress: ProgressDisplay = ProgressDisplay()
    try delivery.send(
      .sync(jobs: invocation.operands, options), onStart: { progress.start(watching: state) },
      onReply: { reply in progress.making { report.take(reply) } })
    progress.stop()
    return report.conclude(order: delivery.jobNames)
  }
}
