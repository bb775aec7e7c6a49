import Agent
import Config
import Model
import OS
import Running
import Status

extension Invocation {
  /// Nil if none is asked for. A job's command inherits the variable, which isn't meant for a config that it runs.
  func askedShard() throws(Refusal) -> Shard? {
    if let text: String = self[.shard] { return try Shard(parsing: text, from: "--shard") }
    guard !StateFolder.isThisProcessInAJob, let text: String = ThisProcess.environment[Shard.variable],
      !text.isEmpty
    else { return nil }
    return try Shard(parsing: text, from: "$" + Shard.variable)
  }

  /// A warning if the only place that names a shard is one that freshet doesn't take it from.
  func strayShard(in config: Config) -> String? {
    guard (try? askedShard()) == nil, (try? EnvFile.read(config.envFile))?[Shard.variable] != nil else {
      return nil
    }
    return
      "\(Shard.variable) in \(config.envFile.asShownPath) chooses no shard; set it in the environment that freshet starts in, or use --shard"
  }
}

extension StateFolder {
  /// The shard that a command works on: the one that it asks for, or else this folder's.
  func shard(asked: Shard?) throws -> Shard {
    guard let asked else { return try shard() }
    if hasAgent, case let running = try shard(), running != asked { throw refusal(of: asked, runBy: running) }
    return asked
  }
}
