import Agent
import Config
import Dispatch
import Model
import OS
import RunLog
import Status

/// Gets a request to whoever runs the jobs: the agent if there is one, and else this process.
struct Delivery {
  let state: StateFolder
  let shard: Shard

  /// In the config's order.
  let jobNames: [String]

  /// Called only if this process has to do the work itself.
  private let loadConfig: () throws -> Config

  private static let attemptLimit: Int = 200

  /// Refuses an operand that is no job. With an agent, it works even while the config has mistakes.
  init(for invocation: Invocation) throws {
    let asked: Shard? = try invocation.askedShard()
    try invocation.actAsOwnerOfState()
    let path: String = try invocation.configPath()
    let loaded = Result { () throws(ConfigError) in try Config.load(path) }
    state = try (try? loaded.get()).map(StateFolder.init) ?? invocation.stateFolder()
    let shard: Shard = try state.shard(asked: asked)
    self.shard = shard
    switch loaded {
    case .success(let whole):
      jobNames = whole.jobs.map(\.name)
      // Without the variables that the split needs, only an agent can tell whose a job is.
      let own = Result { () throws(ConfigError) in try whole.narrowed(to: shard) }
      if let refusal: Refusal = (try? own.get())?.refusal(ofForeign: invocation.operands) { throw refusal }
      loadConfig = { try own.get() }
    case .failure(let error):
      guard state.hasAgent else { throw error }
      Console.warn(
        "the config is invalid, so the agent goes by the last good one: \(error.lines(from: ThisProcess.folder).first ?? "")"
      )
      jobNames = try state.readRunLog().statuses().map(\.job)
      loadConfig = { try invocation.loadConfig().narrowed(to: shard) }
    }
    try invocation.checkJobs(among: jobNames)
  }

  /// `onStart` is called once someone has the request. Replies come one at a time, on any thread.
  func send(_ request: Request, onStart: () -> Void = {}, onReply: @escaping @Sendable (Reply) -> Void) throws
  {
    let isSync: Bool = if case .sync = request { true } else { false }
    for attempt in 0... {
      if let client: ControlClient = try ControlClient(state: state, orSync: !isSync) {
        // It may have started while this one waited.
        if case let running = try state.shard(), running != shard {
          throw state.refusal(of: shard, runBy: running)
        }
        onStart()
        if offer(request, to: client, onReply: onReply) { return }
        guard attempt < Delivery.attemptLimit else { return onReply(.refused("the agent doesn't answer")) }
      }
      let lease: Lease = Lease(of: state, isResident: false)
      if try lease.take() == .held {
        return try runHere(request, under: lease, onStart: onStart, onReply: onReply)
      }

      if attempt == 20 { Console.messages.print("waiting for another freshet to finish") }
      SystemClock.sleep(TimeSpan(milliseconds: 50))
    }
  }

  /// Sends a request about the jobs that were named, and returns the replies, or nil if it was refused.
  static func steer(_ request: Request, for invocation: Invocation) throws -> [Reply]? {
    let replies: Locked<[Reply]> = Locked([])
    try Delivery(for: invocation).send(request) { reply in
      replies.withLock { $0.append(reply) }
    }
    for case .refused(let reason) in replies.withLock({ $0 }) {
      Console.complain(reason)
      return nil
    }
    return replies.withLock { $0 }
  }

  /// Returns false if the other side was leaving, so that it must be asked of whoever comes next. A sync
  /// that may have begun isn't sent again; any other request does no harm twice.
  private func offer(_ request: Request, to client: ControlClient, onReply: (Reply) -> Void) -> Bool {
    var isTooLate: Bool = false
    let isAnswered: Bool = client.send(request) { reply in
      if case .refused(Request.tooLate) = reply { isTooLate = true } else { onReply(reply) }
    }
    guard case .sync = request, !isAnswered else { return isAnswered && !isTooLate }
    onReply(.refused("the agent stopped before it had answered"))
    return true
  }

  private func runHere(
    _ request: Request, under lease: Lease, onStart: () -> Void, onReply: @escaping @Sendable (Reply) -> Void
  ) throws {
    let signals: SignalInbox = try SignalInbox([.terminate, .interrupt, .hangUp])
    defer { withExtendedLifetime(signals) {} }
    ProcessGroup.adoptOrphans()
    let replies: DispatchQueue = DispatchQueue(label: "freshet.replies")
    let agent: Agent = Agent(config: try loadConfig(), lease: lease) { notice in
      switch notice {
      case .remark(let text): replies.async { onReply(.warning(text)) }
      // `active` doesn't wait for an agent's runs, but here nothing else would tell of them.
      case .runEnded(let run, _): if case .activate = request { replies.async { onReply(.ran(run)) } }
      }
    }
    try agent.start()

    onStart()
    agent.submit(request) { reply in
      if case .done = reply { agent.stopWhenIdle() } else { replies.async { onReply(reply) } }
    }
    signals.deliver(on: DispatchQueue(label: "freshet.signals")) { _ in agent.stop(grace: .zero) }
    agent.waitUntilStopped()
    replies.sync {}
  }
}
