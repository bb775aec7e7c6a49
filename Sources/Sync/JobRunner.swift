import Model

/// Makes runs, one at a time, keeping its connections open between them. It only reports: it never
/// prints, never writes the run log, and doesn't know what runs next.
package final class JobRunner {
  private let clients: Clients = Clients()

  package init() {}

  package func perform(_ assignment: Assignment) -> Outcome {
    let run = RunContext(assignment, clients: clients)
    return run.concluding {
      switch assignment.job.work {
      case .table(let table): try TableRun(table, in: run).perform()
      case .file(let location, let http, let sha256, let rules):
        try FileRun.perform(from: location, http: http, sha256: sha256, rules: rules, in: run)
      case .manifest(let location, let http, let rules):
        try ManifestRun(from: location, http: http, rules: rules, in: run).perform()
      case .mirror(let location, let tool, let rules):
        try MirrorRun.perform(from: location, tool: tool, rules: rules, in: run)
      case .command(let command, let rule): try CommandRun.perform(command, changed: rule, in: run)
      }
    }
  }

  package func perform(_ hook: Hook, payload: String, as assignment: Assignment) -> Outcome {
    let run = RunContext(assignment, clients: clients)
    return run.concluding { try HookRun.perform(hook, payload: payload, in: run) }
  }
}
