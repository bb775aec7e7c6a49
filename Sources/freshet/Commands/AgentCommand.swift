import Agent
import Config
import Dispatch
import Listener
import Model
import OS
import Running
import Status
import Sync

enum AgentCommand {
  private static let json: Option = Option(
    name: "json", help: "Log one JSON object a line to stdout. A failure to start is text on stderr")

  static let subcommand: Subcommand = Subcommand(
    name: "agent", summary: "Run the schedule until stopped",
    options: [json, .shard],
    details: """
      Runs each job when it is due, in the foreground, and logs one line per run. On TERM or INT it starts
      nothing new, gives running jobs the `stop_grace` (10 seconds), interrupts the rest and exits 0. A second signal skips the
      wait. Interrupted jobs run again at the next start.

      It reloads the config when that or an included file is saved, and on HUP. With `listen`, it serves
      the report, its metrics and its health over HTTP, and takes webhooks.

      With --shard it runs only its share of the jobs. Each shard needs a state folder of its own.
      """,
    examples: [
      ("freshet agent", "Keep this folder's jobs fresh"),
      ("freshet agent >> freshet.log 2>&1 &", "The same in the background"),
    ],
    run: run)

  private static func run(_ invocation: Invocation) throws -> ExitCode {
    let shard: Shard = try invocation.askedShard() ?? .whole
    try invocation.actAsOwnerOfState()
    let signals: SignalInbox = try SignalInbox([.terminate, .interrupt, .hangUp])
    let config: Config = try invocation.loadConfig().narrowed(to: shard)
    let log: AgentLog = AgentLog(asJSON: invocation.has(json))
    defer { log.flush() }
    let lease: Lease = Lease(of: StateFolder(of: config), isResident: true)
    guard try wait(for: lease, as: shard, signals: signals, log: log) else { return .fine }
    defer { withExtendedLifetime(signals) {} }
    ProcessGroup.adoptOrphans()

    log.add(
      .remark(
        "agent starting: \(config.share), \(config.sessions.counted("session")), run log \(lease.state.runLog.path.asShownPath)"
      ))
    for doubt in [LocalZone.current.doubt, invocation.strayShard(in: config)].compactMap({ $0 }) {
      log.add(.remark(doubt))
    }
    let agent: Agent = Agent(config: config, lease: lease, notify: log.add)
    // The port is taken first, so that an agent which can't have it starts no run.
    let listener: Listener? = try listener(for: config, state: lease.state)
    try agent.start()
    let inbox: WebhookInbox = agent.webhooks
    try listener?.start(
      probing: agent.probe,
      webhooks: Webhooks(
        exists: inbox.hasWebhook, secret: inbox.secret, redirection: inbox.redirection,
        noteRefusal: inbox.noteRefusal, start: inbox.call))
    defer { listener?.stop() }
    if let address: ListenAddress = config.listenAddress {
      log.add(.remark("listening at http://\(address)/"))
    }
    UnixSocket.notifySupervisor("READY=1")

    let isStopping: Locked<Bool> = Locked(false)
    signals.deliver(on: DispatchQueue(label: "freshet.signals")) { signal in
      guard signal != .hangUp else { return agent.reload() }
      let isRepeat: Bool = isStopping.withLock { flag in
        defer { flag = true }
        return flag
      }
      UnixSocket.notifySupervisor("STOPPING=1")
      agent.stop(grace: isRepeat ? .zero : nil)
      listener?.noteStopping()
    }
    let fault: Refusal? = agent.waitUntilStopped()
    log.add(.remark("agent stopped" + (fault.map { ": \($0.message); \($0.hint ?? "")" } ?? "")))
    return fault == nil ? .fine : .failure
  }

  private static func listener(for config: Config, state: StateFolder) throws -> Listener? {
    guard let address: ListenAddress = config.listenAddress else { return nil }
    let environment: RunEnvironment = SharedResources(of: config, variables: ThisProcess.environment)
      .environment
    return try Listener(at: address, token: Readiness.listenToken(of: config, in: environment)) {
      [path = config.path, shard = config.shard] in
      try Overview(configAt: path, shard: shard, state: state)
    }
  }

  /// False if a signal comes first.
  private static func wait(for lease: Lease, as shard: Shard, signals: SignalInbox, log: AgentLog) throws
    -> Bool
  {
    for attempt in 0... {
      guard [nil, .hangUp].contains(signals.take()) else { break }
      switch try lease.take() {
      case .held: return true
      case .refused:
        if let running: Shard = try? lease.state.shard(), running != shard {
          throw lease.state.refusal(of: shard, runBy: running)
        }
        throw Refusal(
          "an agent is already running for \(lease.state.path.asShownPath)",
          hint: "`freshet status` shows it, and `freshet sync` goes through it")
      case .waiting:
        if attempt == 10 { log.add(.remark("waiting for a `freshet sync` to finish")) }
        SystemClock.sleep(TimeSpan(milliseconds: 50))
      }
    }
    return false
  }
}
