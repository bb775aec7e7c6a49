import Config
import Model
import OS

enum AddCommand {
  private static let name: Option = Option(
    name: "name", valueName: "NAME",
    help: "The job's and the table's name. By default it comes from the source's")
  private static let header: Option = Option(
    name: "header", letter: "H", valueName: "HEADER",
    help: "A request header, as 'Name: value'. May be repeated")
  private static let tap: Option = Option(
    name: "tap", valueName: "COMMAND", help: "A Singer tap, in place of SOURCE")
  private static let settings: Option = Option(
    name: "settings", valueName: "FILE", help: "The tap's settings, as JSON")
  private static let dryRun: Option = Option(
    name: "dry-run", letter: "n", help: "Show the job, and leave the config alone")

  static let subcommand: Subcommand = Subcommand(
    name: "add", summary: "Look at a URL, file, folder or tap, and add a job for it",
    operand: Subcommand.Operand(name: "SOURCE", count: 0...1),
    options: [name, header, tap, settings, dryRun],
    details: """
      Fetches a sample, works out its format, records, key and paging, shows the first rows, and appends a job
      to the config, which it makes if there is none. It writes the keys that a run would warn of, such as `skip`,
      `footer` and `nulls`, and `delete_missing` for a source that is read whole. A guess that it isn't sure of goes
      in as a comment.

      An archive, a workbook or a page gets a table for each file, sheet or table in it, and each list of objects in
      the records gets a child table. A folder gets a job for each kind of file in it.

      With `--tap`, it lists the tap's streams, and writes a table for each.

      A secret in a header, a URL or a tap's settings is written as a placeholder, never as its value.
      """,
    examples: [
      ("freshet add https://example.com/data.csv", "Keep a public file in a table"),
      (
        "freshet add https://api.example.com/orders -H 'Authorization: Bearer ${TOKEN}'",
        "An API that needs a token"
      ),
      ("freshet add --tap tap-postgres --settings postgres.json", "The streams of a Singer tap"),
    ], run: run)

  private static func run(_ invocation: Invocation) throws -> ExitCode {
    let path: String = (try? invocation.configPath()) ?? invocation.preferredConfigPath
    let oldText: String = FileSystem.exists(path) ? String(utf8: try FileSystem.readBytes(path)) : ""
    let hasJobs: Bool = oldText.lines.contains { $0.contains("jobs") && !$0.hasPrefix("#") }
    let config: Config = try Config.parse(Array((hasJobs ? oldText : oldText + "\njobs:").utf8), path: path)
    guard invocation.operands.isEmpty == invocation.has(tap),
      !invocation.has(invocation.has(tap) ? header : settings)
    else {
      throw Refusal(
        invocation.operands.isEmpty && !invocation.has(tap)
          ? "SOURCE is missing"
          : "a tap takes --settings, and a SOURCE takes --header, and only one can be added",
        hint: "usage: \(subcommand.usage)")
    }
    let proposal: Proposal
    do {
      proposal =
        try invocation[tap].map {
          try .propose(tap: $0, settings: invocation[settings], named: invocation[name], for: config)
        }
        ?? .propose(
          source: invocation.operands[0], headers: invocation.values[header] ?? [], named: invocation[name],
          for: config)
    } catch let failure as Failure {
      Console.complain(failure.message, hint: failure.hint)
      return .failure
    }
    for variable in proposal.newVariables.sorted() {
      Console.warn(
        "a secret was replaced by ${\(variable)}; export \(variable), or add \(variable)=… to \(config.envFile.asShownPath)"
      )
    }
    guard !invocation.has(dryRun) else { return .fine }
    try save(proposal.jobs.map(\.lines), to: config, oldText: oldText)
    let command: String = (["freshet", "sync"] + proposal.jobs.map(\.name.quotedForShell)).joined(
      separator: " ")
    Console.results.print(
      "Added to \(path.asShownPath). `\(command)` fills the table\(proposal.tableCount == 1 ? "" : "s").")
    return .fine
  }

  /// The new text is checked before it replaces the old.
  private static func save(_ jobs: [[String]], to config: Config, oldText: String) throws {
    guard
      let text: String = ConfigEditor.appending(
        job: Array(jobs.joined(separator: [""])), to: oldText),
      case let after = try Config.parse(Array(text.utf8), path: config.path).jobs,
      case let names = Set(config.jobs.map(\.name)), after.count == names.count + jobs.count,
      after.filter({ names.contains($0.name) }) == config.jobs
    else {
      throw Refusal(
        "`jobs` in \(config.path.asShownPath) is written in a way that can't be added to",
        hint: "paste the job above into it")
    }
    try FileSystem.write(text, to: config.path)
  }
}
