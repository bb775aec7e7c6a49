import Agent
import Config
import Model
import OS
import RunLog
import Status

extension Overview {
  /// As seen from outside the agent. With a job's name as operand, it holds only that job.
  init(_ invocation: Invocation) throws {
    try self.init(configAt: invocation.configPath(), shard: invocation.askedShard())
    // A running agent's word counts for more than a split of a config that it may not have taken up.
    let unlisted: [String] = invocation.operands.filter { name in !jobs.contains { $0.job == name } }
    if let refusal: Refusal = config?.refusal(ofForeign: unlisted) { throw refusal }
    try invocation.checkJobs(among: jobs.map(\.job))
    if let name: String = invocation.operands.first { narrow(to: name) }
  }

  /// An agent gives its own shard, and its state folder, which an edit of the config doesn't move.
  init(configAt path: String, shard asked: Shard?, state given: StateFolder? = nil) throws {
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
      // With nothing logged for the shard, the mistakes are all that there is to report.
      guard try FileSystem.isThere(state.runLog.path),
        given != nil || asked == nil || asked == (try? state.shard())
      else { throw error }
    }
    let isAgentRunning: Bool = state.hasAgent
    let reader: RunLogReader = try state.readRunLog()
    let shard: Shard = try given == nil ? state.shard(asked: asked) : asked ?? .whole
    config = try config.map { try Overview.narrowing($0, to: shard, in: state, loggedBy: reader) }
    let live: Live? = ControlClient.activity(in: state).map {
      Live(activity: $0, queue: ControlClient.queue(in: state))
    }
    if problems.isEmpty, live != nil {
      problems = ControlClient.problems(in: state).map { "for the agent, \($0)" }
    }
    try self.init(
      reading: reader, at: state.runLog.path, shard: shard, config: config, configProblems: problems,
      isAgentRunning: isAgentRunning, live: live)
  }

  /// Whoever asks may lack the variables that the split needs, which are often secrets. The run log then tells
  /// which jobs the shard had.
  private static func narrowing(
    _ config: Config, to shard: Shard, in state: StateFolder, loggedBy reader: RunLogReader
  ) throws -> Config {
    do {
      return try config.narrowed(to: shard)
    } catch {
      guard FileSystem.exists(state.runLog.path), (try? state.shard()) == shard else { throw error }
      return config.narrowed(
        to: shard, owners: try reader.statuses().reduce(into: [:]) { $0[$1.job] = shard })
    }
  }
}
