import Agent
import Config
import Model
import OS
import RunLog
import Schedule

/// The state of a config's jobs at one moment, from its run log and from the config itself.
struct Overview: JSONConvertible {
  let now: Instant = SystemClock.now()
  let state: StateFolder
  let reader: RunLogReader
  let activity: [Activity]
  let isAgentRunning: Bool

  /// False also for one that is frozen or stuck.
  let isAgentAnswering: Bool
  let agent: RunLogReader.AgentRecord

  /// Nil while it has mistakes, which `configProblems` then lists.
  let config: Config?
  private(set) var configProblems: [String] = []
  private(set) var jobs: [JobStatus]

  /// With a job's name as operand, it holds only that job.
  init(_ invocation: Invocation) throws {
    let path: String = try invocation.configPath()
    do {
      config = try Config.load(path)
    } catch {
      config = nil
      configProblems = error.lines(naming: path.asShownPath)
      // With nothing logged, the mistakes are all that there is to report.
      guard try FileSystem.isThere(invocation.stateFolder().runLog.path) else { throw error }
    }
    state = try config.map(StateFolder.init) ?? invocation.stateFolder()
    isAgentRunning = state.hasAgent
    reader = try state.readRunLog()
    let answer: [Activity]? = ControlClient.activity(in: state)
    activity = answer ?? []
    isAgentAnswering = isAgentRunning && answer != nil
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
    let queue: [String: Instant] = answer == nil ? [:] : ControlClient.queue(in: state)
    for index in jobs.indices { jobs[index].waitingSince = queue[jobs[index].job] }
    try invocation.checkJobs(among: jobs.map(\.job))
    if let name: String = invocation.operands.first { jobs = jobs.filter { $0.job == name } }
  }

  var troubledFirst: [JobStatus] {
    Overview.byUrgency.flatMap { health in
      [false, true].flatMap { isClean in jobs.filter { $0.health == health && $0.warnings.isEmpty == isClean }
      }
    }
  }

  /// As `12 jobs: 1 failing, 11 fresh`.
  var tally: String {
    let parts: [String] = Overview.byUrgency.map { health in (jobs.count { $0.health == health }, health) }
      .filter { $0.0 > 0 }.map { "\($0.grouped) \($1.rawValue)" }
    let warned: Int = jobs.count { !$0.warnings.isEmpty }
    return jobs.count.counted("job") + (parts.isEmpty ? "" : ": " + parts.joined(separator: ", "))
      + (warned == 0 ? "" : "; \(warned.grouped) with warnings")
  }

  private static let byUrgency: [Health] = [.failing, .stale, .paused, .new, .fresh]

  var json: JSON {
    let agent: JSON = JSON([
      "running": isAgentRunning, "answering": isAgentAnswering, "pid": isAgentRunning ? agent.pid : nil,
      "sessions": agent.sessions ?? config?.sessions,
      "started_at": agent.startedAt, "stopped_at": agent.stoppedAt, "run_log": state.runLog.path,
      "activity": activity,
      "config_error": configProblems.isEmpty ? nil : configProblems.joined(separator: "\n"),
    ])
    return JSON(["agent": agent, "jobs": jobs])
  }
}
