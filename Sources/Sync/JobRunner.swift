import Fetch
import Files
import Model
import Running
import Tables

/// Makes runs, one at a time, keeping its connections open between them. It only reports: it never
/// prints, never writes the run log, and doesn't know what runs next.
package final class JobRunner {
  private let clients: Clients = Clients()

  package init() {}

  package func perform(_ assignment: Assignment) -> Outcome {
    let run: RunContext = assignment.makeContext()
    let resources: SharedResources = assignment.resources
    func keeping(_ rules: FileRules) -> FileJob {
      FileJob(
        assignment.job, rules: rules, territory: resources.territory, ledger: resources.ledger,
        network: network(of: resources), reader: resources.implementations.payloadReader)
    }
    return run.concluding {
      if let lack: Failure = assignment.job.lackOfPlace { throw lack }
      return switch assignment.job.work {
      case .table(let table):
        if let tap: Tap = table.tap {
          try TapRun(table, of: tap, into: resources.store(for: table), in: run).perform()
        } else {
          try TableRun(table, through: pipeline(of: resources), into: resources.store(for: table), in: run)
            .perform()
        }
      case .archive(let location, let http, let sha256, let strip, let rules):
        try ArchiveRun(keeping(rules), from: location, http: http, in: run).perform(
          sha256: sha256, strip: strip)
      case .checkout(let repository, let rules):
        try CheckoutRun(keeping(rules), of: repository, in: run).perform()
      case .file(let source, let http, let sha256, let rules):
        try FileRun.perform(keeping(rules), from: source, http: http, sha256: sha256, in: run)
      case .manifest(let location, let http, let rules):
        try ManifestRun(keeping(rules), from: location, http: http, in: run).perform()
      case .mirror(let location, let tool, let rules):
        try MirrorRun.perform(keeping(rules), from: location, tool: tool, in: run)
      case .command(let command, let rule):
        try CommandRun.perform(command, changed: rule, lastDigest: assignment.lastOutputDigest, in: run)
      }
    }
  }

  package func perform(_ hook: Hook, payload: String, as assignment: Assignment) -> Outcome {
    let run: RunContext = assignment.makeContext()
    return run.concluding {
      try HookRun.perform(hook, payload: payload, network: network(of: assignment.resources), in: run)
    }
  }

  /// Samples a source for `add`, by the ways that a run would read it.
  package func survey(
    _ location: Template, http: HTTPOptions, with resources: SharedResources,
    define: @escaping ([JSON.Member]) throws -> ReadingOptions
  ) throws(Failure) -> (jobs: [Survey], warnings: [String]) {
    try Survey.of(
      location, http: http, through: pipeline(of: resources), in: resources.environment, define: define)
  }

  private func network(of resources: SharedResources) -> Network {
    Network(
      traffic: resources.traffic, tokens: resources.tokens, clients: clients,
      authorizers: resources.implementations.authorizers)
  }

  private func pipeline(of resources: SharedResources) -> TablePipeline {
    TablePipeline(
      sources: resources.implementations.sources, reader: resources.implementations.payloadReader,
      network: network(of: resources))
  }
}
