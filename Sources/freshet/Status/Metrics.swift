import Model
import RunLog

/// `freshet status --prometheus`. Samples carry no timestamps, which the textfile collector would refuse.
enum Metrics {
  private typealias Sample = (labels: [(name: String, value: String)], value: Double)

  static func text(for overview: Overview) -> String {
    // Prometheus gives `job` a meaning of its own.
    func each(_ value: (JobStatus) -> Double?) -> [Sample] {
      overview.jobs.compactMap { status in value(status).map { ([("name", status.job)], $0) } }
    }
    func seconds(_ time: Instant?) -> Double? { time.map { Double($0.milliseconds) / 1000 } }
    let health: [Sample] = overview.jobs.flatMap { status in
      Health.allCases.map { ([("name", status.job), ("health", $0.rawValue)], $0 == status.health ? 1 : 0) }
    }
    let gauges: [(name: String, help: String, samples: [Sample])] = [
      ("agent_up", "Whether the agent is running", [([], overview.isAgentRunning ? 1 : 0)]),
      ("config_valid", "Whether the config has no mistakes", [([], overview.config == nil ? 0 : 1)]),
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
