import Agent
import Status

enum CancelCommand {
  static let subcommand: Subcommand = Subcommand(
    name: "cancel", summary: "Stop a job's running or waiting run", operand: .job,
    details: """
      A transfer stops at once, and a command gets TERM and, two seconds later, KILL. Nothing partial lands.
      It is no failure: the job runs again at its next usual time. The command returns when the run has ended.
      """,
    examples: [("freshet cancel backup", "Free the session that it holds")], run: run)

  private static func run(_ invocation: Invocation) throws -> ExitCode {
    let job: String = invocation.operands[0]
    guard let replies: [Reply] = try Delivery.steer(.cancel(job: job), for: invocation) else {
      return .failure
    }
    switch replies.first(where: { if case .warning = $0 { false } else { true } }) {
    case .ran(let run): Console.results.print(run.headline)
    case .declined: Console.results.print("\(job): its waiting run was cancelled")
    default: Console.results.print("\(job) is neither running nor waiting")
    }
    return .fine
  }
}
