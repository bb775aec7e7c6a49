import Agent
import Config
import Model
import OS
import Running
import Status
import Sync

enum CheckCommand {
  static let subcommand: Subcommand = Subcommand(
    name: "check", summary: "Validate the config and show each job's plan", options: [.shard],
    details: """
      Lists every mistake in the config at once, each with its line and a fix, and exits 2 if there is one.
      A placeholder that has no value here is a warning, since it fails only its own job. So is a time zone
      or proxy that is set where freshet doesn't see it. Nothing is fetched or written.

      With --shard it checks the whole config, shows the plans of that shard's jobs, and says how the jobs are split.
      """,
    examples: [
      ("freshet check", "Check ./freshet.yaml"),
      ("freshet check -c /etc/freshet/freshet.yaml", "Check another config"),
      ("freshet check --shard 0/3", "See how three agents would share the jobs"),
    ],
    run: run)

  private static func run(_ invocation: Invocation) throws -> ExitCode {
    let shard: Shard = try invocation.askedShard() ?? .whole
    let config: Config = try invocation.loadConfig()
    let view: SplitView? = shard.isWhole ? nil : SplitView(split: try config.split(like: shard), shard: shard)
    let own: Config = view.map { config.narrowed(to: shard, owners: $0.split.owners) } ?? config
    Console.results.print(
      lines: own.jobs.flatMap { [Text($0.name, .bold)] + Grid.facts($0.facts, indent: "  ") + [""] })
    Console.results.print(lines: view?.lines ?? [])
    let environment: RunEnvironment = SharedResources(of: config, variables: ThisProcess.environment)
      .environment
    for doubt in [LocalZone.current.doubt, invocation.strayShard(in: config)].compactMap({ $0 })
      + (view?.linkWarnings(in: config) ?? [])
      + Readiness.strayVariables(of: config.jobs, in: environment)
    {
      Console.warn(doubt)
    }
    for job in config.jobs {
      for lack in Readiness.lacks(of: job, in: environment) {
        Console.warn("\(job.name): \(lack.message)" + (lack.hint.map { "; \($0)" } ?? ""))
      }
    }
    do {
      _ = try Readiness.listenToken(of: config, in: environment)
    } catch {
      Console.warn("\(error.message), so the agent wouldn't start; \(error.hint ?? "")")
    }
    for pattern in config.files.patterns where !config.files.paths.contains(where: pattern.matches) {
      Console.warn("a pattern of `include` matches no file in \(pattern.base.asShownPath)")
    }
    if let address: ListenAddress = config.listenAddress { Console.results.print("Listens at \(address)") }
    let hasOwnZones: Bool = config.jobs.contains { $0.timing.zone != nil }
    Console.results.print(
      "Time zone\(hasOwnZones ? ", where a job names none" : ""): \(LocalZone.current.summary)")
    Console.results.print(
      "\(config.path.asShownPath) is valid: \(own.share), \(config.sessions) at a time."
    )
    return .fine
  }
}
