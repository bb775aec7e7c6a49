import Agent
import Model
import OS
import Status

/// Shows the results of a `sync` as they come.
final class SyncReport: Sendable {
  private let asJSON: Bool
  private let isDry: Bool
  private let results: Locked<(runs: [Run], complaints: Set<String>)> = Locked(([], []))

  init(asJSON: Bool, isDry: Bool) { (self.asJSON, self.isDry) = (asJSON, isDry) }

  func take(_ reply: Reply) {
    switch reply {
    case .done, .activity, .queue, .problems: break
    case .warning(let text): Console.warn(text)
    case .refused(let reason): fail(reason)
    case .declined(let job, let reason): fail("\(job) was not run: \(reason)")
    case .ran(let run):
      results.withLock { $0.runs.append(run) }
      if !asJSON {
        Console.results.print(run.headline + Text(isDry ? " (dry run: nothing was written)" : "", .dim))
        if isDry { Console.results.print(lines: run.outcome.changeLines) }
      }
      for warning in run.outcome.warnings { Console.warn("\(run.job): \(warning)") }
      if let failure: Failure = run.outcome.failure {
        let more: String? =
          run.outcome.output == nil ? nil : run.id.map { "`freshet show \($0)` has its output" }
        Console.complain("\(run.job): \(failure.words)", hint: failure.hint ?? more)
      }
    }
  }

  /// A job that waits for a leader is declined whenever one before it ends.
  private func fail(_ message: String) {
    if results.withLock({ $0.complaints.insert(message).inserted }) { Console.complain(message) }
  }

  /// JSON lists the runs in the order of these jobs.
  func conclude(order: [String]) -> ExitCode {
    let (runs, isComplete): ([Run], Bool) = results.withLock { ($0.runs, $0.complaints.isEmpty) }
    let positions: [String: Int] = Dictionary(order.enumerated().map { ($1, $0) }) { first, _ in first }
    if asJSON {
      Console.results.print(
        json: runs.sorted { positions[$0.job, default: .max] < positions[$1.job, default: .max] })
    }
    if runs.isEmpty, isComplete { Console.messages.print("there are no jobs to run") }
    return isComplete && runs.allSatisfy(\.outcome.state.isSuccess) ? .fine : .failure
  }
}
