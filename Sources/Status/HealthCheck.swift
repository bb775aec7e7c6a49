import Model
import RunLog

/// The verdict of `status --check`. It is never good on what it couldn't see.
package struct HealthCheck {
  /// One line for each thing that is wrong.
  package private(set) var problems: [Text] = []

  /// Those of them that say why the jobs' health isn't the whole truth.
  package private(set) var gaps: [String] = []
  private let overview: Overview

  package init(_ overview: Overview, isStrict: Bool) {
    self.overview = overview
    if let problem: String = overview.configProblems.first {
      gaps.append("the config is invalid: \(problem)")
    }
    if !overview.isEmptyShard, overview.jobs.allSatisfy({ $0.lastRunAt == nil }) {
      gaps.append("nothing has run yet; `freshet sync` or `freshet agent` starts the jobs")
    }
    problems = gaps.map { Text($0) }
    for status in overview.jobs {
      if status.health == .failing || status.health == .stale {
        let cause: String? = status.health == .failing ? status.lastFailure?.outcome.failure?.briefWords : nil
        problems.append(
          Text(status.job, .bold) + " is " + status.health.text
            + ", last success \(status.lastSuccessAt?.age(at: overview.now) ?? "never")"
            + Text(cause.map { ": \($0)" } ?? ""))
      }
      if isStrict {
        problems += status.warnings.map { Text(status.job, .bold) + Text(" has a warning: \($0)") }
      }
    }
  }

  package var lines: [Text] {
    guard problems.isEmpty else { return problems }
    let warned: Int = overview.jobs.count { !$0.warnings.isEmpty }
    return [
      Text(
        "ok: \(overview.extent), none failing or stale"
          + (warned == 0 ? "" : "; \(warned.grouped) with warnings")
          + (overview.shard.isWhole ? "" : "; the other shards weren't checked"))
    ]
  }
}
