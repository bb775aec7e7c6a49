import Config
import Model
import OS
import RunLog
import Schedule

/// The state of a config's jobs at one moment, from its run log and from the config itself.
package struct Overview: JSONConvertible {
  package let now: Instant = SystemClock.now()
  package let runLogPath: String
  package let reader: RunLogReader
  package let activity: [Activity]
  package let isAgentRunning: Bool

  /// False also for one that is frozen or stuck.
  package let isAgentAnswering: Bool
  package let agent: RunLogReader.AgentRecord

  /// It shows nothing of any other.
  package let shard: Shard

  /// Nil while it has mistakes, which `configProblems` then lists. So does it those that only the agent meets.
  package let config: Config?
  package let configProblems: [String]
  package private(set) var jobs: [JobStatus]

  /// What the process that runs the jobs says of itself.
  package struct Live {
    let activity: [Activity]

    /// Since when each job has been waiting for a session.
    let queue: [String: Instant]

    package init(activity: [Activity], queue: [String: Instant]) {
      self.activity = activity
      self.queue = queue
    }
  }

  /// `live` is nil if nothing answered.
  package init(
    reading reader: RunLogReader, at runLogPath: String, shard: Shard, config: Config?,
    configProblems: [String],
    isAgentRunning: Bool, live: Live?
  ) throws {
    self.reader = reader
    self.runLogPath = runLogPath
    self.shard = shard
    self.config = config
    self.configProblems = configProblems
    self.isAgentRunning = isAgentRunning
    activity = live?.activity ?? []
    isAgentAnswering = isAgentRunning && live != nil
    agent = try reader.agent()
    jobs = try reader.statuses()
    if let config, !isAgentRunning {
      let now: Instant = now
      let logged: [String: JobStatus] = Dictionary(jobs.map { ($0.job, $0) }) { first, _ in first }
      jobs = config.jobs.map {
        logged[$0.name]
          ?? JobStatus(job: $0.name, plan: Planner(zone: .local).plan(for: $0, remembered: nil, at: now))
      }
    }
    for index in jobs.indices { jobs[index].waitingSince = live?.queue[jobs[index].job] }
  }

  /// Whether the split has left it nothing to do, which is no fault.
  package var isEmptyShard: Bool {
    jobs.isEmpty && config?.jobs.isEmpty == true && config?.foreignJobs.isEmpty == false
  }

  /// As `12 jobs`, or `4 jobs in shard 0/3`.
  package var extent: String { jobs.count.counted("job") + (shard.isWhole ? "" : " in \(shard.scope)") }

  package mutating func narrow(to job: String) { jobs = jobs.filter { $0.job == job } }

  /// Nil also if the job has been edited so that it no longer goes by it.
  package func rhythm(of name: String) throws -> Rhythm? {
    guard let rhythm: Rhythm = try reader.rhythm(of: name).flatMap(Rhythm.init) else { return nil }
    return config?.jobs.first { $0.name == name }.map(rhythm.steers) == false ? nil : rhythm
  }

  package var troubledFirst: [JobStatus] {
    Overview.byUrgency.flatMap { health in
      [false, true].flatMap { isClean in jobs.filter { $0.health == health && $0.warnings.isEmpty == isClean }
      }
    }
  }

  /// As `12 jobs: 1 failing, 11 fresh`.
  package var tally: String {
    let parts: [String] = Overview.byUrgency.map { health in (jobs.count { $0.health == health }, health) }
      .filter { $0.0 > 0 }.map { "\($0.grouped) \($1.rawValue)" }
    let warned: Int = jobs.count { !$0.warnings.isEmpty }
    return extent + (parts.isEmpty ? "" : ": " + parts.joined(separator: ", "))
      + (warned == 0 ? "" : "; \(warned.grouped) with warnings")
  }

  private static let byUrgency: [Health] = [.failing, .stale, .paused, .new, .fresh]

  package var json: JSON {
    let agent: JSON = JSON([
      "running": isAgentRunning, "answering": isAgentAnswering, "pid": isAgentRunning ? agent.pid : nil,
      "sessions": agent.sessions ?? config?.sessions,
      "started_at": agent.startedAt, "stopped_at": agent.stoppedAt, "run_log": runLogPath,
      "shard": shard, "activity": activity,
      "config_error": configProblems.isEmpty ? nil : configProblems.joined(separator: "\n"),
    ])
    return JSON(["agent": agent, "jobs": jobs])
  }
}
