import Model
import RunLog

/// `freshet status --prometheus`. Samples carry no timestamps, which the textfile collector would refuse.
package enum Metrics {
  private typealias Sample = (labels: [(name: String, value: String)], value: Double)

  package static func text(for overview: Overview, isHealthy: Bool) throws -> String {
    var lastRuns: [String: Run] = [:]
    for status in overview.jobs { lastRuns[status.job] = try overview.reader.lastRun(of: status.job) }
    // Prometheus gives `job` a meaning of its own.
    func each(_ value: (JobStatus) -> Double?) -> [Sample] {
      overview.jobs.compactMap { status in value(status).map { ([("name", status.job)], $0) } }
    }
    func seconds(_ time: Instant?) -> Double? { time.map { Double($0.milliseconds) / 1000 } }
    let health: [Sample] = overview.jobs.flatMap { status in
      Health.allCases.map { ([("name", status.job), ("health", $0.rawValue)], $0 == status.health ? 1 : 0) }
    }
    let rows: [Sample] = overview.jobs.compactMap { lastRuns[$0.job] }.flatMap { run in
      let changes: Changes = run.outcome.changes
      return zip(Change.Action.allCases, [changes.added, changes.updated, changes.removed]).map {
        ([("name", run.job), ("action", $0.rawValue)], Double($1))
      }
    }
    func ifSharded(_ number: Int) -> [Sample] { overview.shard.isWhole ? [] : [([], Double(number))] }
    let gauges: [(name: String, help: String, samples: [Sample])] = [
      ("agent_up", "Whether the agent is running", [([], overview.isAgentRunning ? 1 : 0)]),
      (
        "agent_answering", "Whether it answered within half a second",
        [([], overview.isAgentAnswering ? 1 : 0)]
      ),
      ("status_timestamp_seconds", "When these figures were taken", [([], seconds(overview.now) ?? 0)]),
      ("check_ok", "Whether status --check would pass", [([], isHealthy ? 1 : 0)]),
      ("config_valid", "Whether the config has no mistakes", [([], overview.configProblems.isEmpty ? 1 : 0)]),
      ("shard_index", "Which shard these figures are of, from 0", ifSharded(overview.shard.index)),
      ("shard_count", "How many shards there are", ifSharded(overview.shard.count)),
      ("job_health", "1 for the job's present health, and 0 for the others", health),
      ("job_running", "Whether the job is running", each { $0.running == nil ? 0 : 1 }),
      (
        "job_consecutive_failures", "Failures since the last success", each { Double($0.consecutiveFailures) }
      ),
      ("job_warnings", "How many warnings stand", each { Double($0.warnings.count) }),
      ("job_last_run_timestamp_seconds", "When the last run began", each { seconds($0.lastRunAt) }),
      (
        "job_last_success_timestamp_seconds", "When the last success ended, or 0",
        each { seconds($0.lastSuccessAt) ?? 0 }
      ),
      ("job_last_change_timestamp_seconds", "When the last change landed", each { seconds($0.lastChangeAt) }),
      ("job_next_run_timestamp_seconds", "When the next run is due", each { seconds($0.nextRunAt) }),
      (
        "job_last_run_duration_seconds", "How long the last run that ended took",
        each { lastRuns[$0.job]?.duration?.seconds }
      ),
      ("job_last_run_rows", "The rows or files that it added, updated and removed", rows),
      (
        "job_last_run_session_wait_seconds", "How long it waited for a session",
        each { lastRuns[$0.job].map { max(0, ($0.startedAt - $0.queuedAt).seconds) } }
      ),
      (
        "job_session_wait_seconds", "How long the job has been waiting for a session, or 0",
        each { $0.waitingSince.map { max(0, (overview.now - $0).seconds) } ?? 0 }
      ),
      ("job_hook_backlog", "How many of its hooks are running or waiting", each { Double($0.pendingHooks) }),
    ]
    return gauges.filter { !$0.samples.isEmpty }.map { gauge in
      let name: String = "freshet_" + gauge.name
      return "# HELP \(name) \(gauge.help).\n# TYPE \(name) gauge\n"
        + gauge.samples.map { sample in
          // A job's name has no control codes, so JSON escapes just what this format does.
          let labels: String = sample.labels.map { "\($0.name)=\($0.value.json.text)" }.joined(separator: ",")
          return
            "\(name)\(labels.isEmpty ? "" : "{\(labels)}") \(Int(exactly: sample.value).map(String.init) ?? "\(sample.value)")\n"
        }.joined()
    }.joined()
  }
}
