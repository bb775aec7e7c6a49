import Model
import RunLog
import Status

enum ShowCommand {
  static let subcommand: Subcommand = Subcommand(
    name: "show", summary: "Show one run, with its changes, failure and output",
    operand: Subcommand.Operand(name: "RUN", count: 1...1),
    options: [.json],
    details: "Shows all that the run log holds about a run. `freshet runs` lists the numbers.",
    examples: [("freshet show 42", "Find out why run 42 failed")], run: run)

  private static func run(_ invocation: Invocation) throws -> ExitCode {
    let reader: RunLogReader = try invocation.stateFolder().readRunLog()
    guard let run: Run = try Int(invocation.operands[0]).flatMap(reader.run) else {
      throw Refusal(
        "there is no run \(invocation.operands[0].excerpt())", hint: "`freshet runs` lists their numbers")
    }
    let hookFailures: [String] = try reader.hookFailures(ofRun: run.id ?? 0)
    if invocation.has(.json) {
      Console.results.print(
        json: run.json.adding(hookFailures.isEmpty ? [:] : ["hook_failures": hookFailures]))
    } else {
      Console.results.print(lines: lines(for: run, hookFailures: hookFailures))
    }
    return .fine
  }

  private static func lines(for run: Run, hookFailures: [String]) -> [Text] {
    let outcome: Outcome = run.outcome
    let waited: TimeSpan = run.startedAt - run.queuedAt
    let traffic: [String?] = [
      outcome.requests > 0 ? outcome.requests.counted("request") : nil,
      outcome.bytes > 0 ? outcome.bytes.asByteSize : nil,
    ]
    let facts: [(String, String?)] =
      [
        ("cause", run.cause.rawValue),
        (
          "started",
          "\(run.startedAt.local), in session \(run.session)"
            + (waited >= .seconds(1) ? ", after waiting \(waited.brief)" : "")
        ),
        ("finished", run.finishedAt?.local),
        (
          "fetched",
          traffic.allSatisfy { $0 == nil } ? nil : traffic.compactMap { $0 }.joined(separator: ", ")
        ),
        ("stage", outcome.failure?.stage.rawValue), ("kind", outcome.failure?.kind.rawValue),
        ("error", outcome.failure?.message),
        ("hint", outcome.failure?.hint), ("retry at", run.retryAt?.local),
      ] + outcome.warnings.map { ("warning", $0) } + hookFailures.map { ("hook", $0) }
    let output: [Text] =
      outcome.output.map { ["", Text("output", .dim)] + $0.trimmed.lines.map { Text("  " + $0) } } ?? []
    let changes: [Text] = outcome.changeList.isEmpty ? [] : ["", Text("changes", .dim)] + outcome.changeLines
    return ["run \(run.id ?? 0) of " + run.headline]
      + Grid.facts(facts.map { ($0, $1.map { Text($0) }) }, indent: "  ") + changes + output
  }
}
