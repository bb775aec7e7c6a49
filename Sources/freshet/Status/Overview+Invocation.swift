import Agent
import Config
import Model
import OS
import RunLog
import Status

extension Overview {
  /// As seen from outside the agent. With a job's name as operand, it holds only that job.
  init(_ invocation: Invocation) throws {
    try self.init(configAt: invocation.configPath())
    try invocation.checkJobs(among: jobs.map(\.job))
    if let name: String = invocation.operands.first { narrow(to: name) }
  }

  /// An agent gives its own state folder, which an edit of the config doesn't move.
  init(configAt path: String, state given: StateFolder? = nil) throws {
    var config: Config?
    var problems: [String] = []
    let state: StateFolder
    do {
      let loaded: Config = try Config.load(path)
      config = loaded
      state = given ?? StateFolder(of: loaded)
    } catch {
      problems = error.lines(from: ThisProcess.folder)
      state = given ?? StateFolder(path: Config.stateFolder(ofConfigAt: path), configPath: path)
      // With nothing logged, the mistakes are all that there is to report.
      guard try FileSystem.isThere(state.runLog.path) else { throw error }
    }
    let isAgentRunning: Bool = state.hasAgent
    let reader: RunLogReader = try state.readRunLog()
    let live: Live? = ControlClient.activity(in: state).map {
      Live(activity: $0, queue: ControlClient.queue(in: state))
    }
    if problems.isEmpty, live != nil {
      problems = ControlClient.problems(in: state).map { "for the agent, \($0)" }
    }
    try self.init(
      reading: reader, at: state.runLog.path, config: config, configProblems: problems,
      isAgentRunning: isAgentRunning, live: live)
  }
}
