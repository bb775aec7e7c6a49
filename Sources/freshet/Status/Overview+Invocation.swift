import Agent
import Config
import Model
import OS
import RunLog
import Status

extension Overview {
  /// As seen from outside the agent. With a job's name as operand, it holds only that job.
  init(_ invocation: Invocation) throws {
    let path: String = try invocation.configPath()
    var config: Config?
    var problems: [String] = []
    do {
      config = try Config.load(path)
    } catch {
      problems = error.lines(naming: path.asShownPath)
      // With nothing logged, the mistakes are all that there is to report.
      guard try FileSystem.isThere(invocation.stateFolder().runLog.path) else { throw error }
    }
    let state: StateFolder = try config.map(StateFolder.init) ?? invocation.stateFolder()
    let isAgentRunning: Bool = state.hasAgent
    let reader: RunLogReader = try state.readRunLog()
    let live: Live? = ControlClient.activity(in: state).map {
      Live(activity: $0, queue: ControlClient.queue(in: state))
    }
    try self.init(
      reading: reader, at: state.runLog.path, config: config, configProblems: problems,
      isAgentRunning: isAgentRunning,
      live: live)
    try invocation.checkJobs(among: jobs.map(\.job))
    if let name: String = invocation.operands.first { narrow(to: name) }
  }
}
