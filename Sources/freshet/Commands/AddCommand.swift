import Agent
import Config
import HTTP
import Model
import OS
import Status
import Sync
import Tables

enum AddCommand {
  /// What has been shown, and is to be written.
  private struct Proposal {
    let jobs: [(name: String, lines: [String])]
    let tableCount: Int
    let newVariables: [String]
  }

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
        try invocation[tap].map { try propose(tap: $0, for: config, invocation) }
        ?? propose(source: invocation.operands[0], for: config, invocation)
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

  private static func propose(tap command: String, for config: Config, _ invocation: Invocation) throws
    -> Proposal
  {
    var names = FreeNames(in: config)
    let job: String = try jobName(
      for: TapDraft.likelyName(of: command), chosen: invocation[name], among: names)
    var masker: SecretMasker = SecretMasker(prefix: job, environment: ThisProcess.environment)
    let given: JSON = masker.mask(
      settings: try invocation[settings].map(TapDraft.readSettings) ?? .object([]))
    let resources = SharedResources(
      of: config, variables: ThisProcess.environment.merging(masker.newVariables) { $1 })
    let draft = try TapDraft(
      name: job, command: command, settings: given, in: resources.environment, names: &names)
    Console.results.print(
      lines: draft.preview(width: OutputStream.standard.width ?? 120) + [""] + draft.lines.map { Text($0) }
        + [""])
    return Proposal(
      jobs: [(draft.name, draft.lines)], tableCount: draft.tableCount,
      newVariables: Array(masker.newVariables.keys))
  }

  private static func propose(source given: String, for config: Config, _ invocation: Invocation) throws
    -> Proposal
  {
    var names = FreeNames(in: config)
    let jobName: String = try jobName(for: given, chosen: invocation[name], among: names)

    var masker: SecretMasker = SecretMasker(prefix: jobName, environment: ThisProcess.environment)
    let isLocal: Bool = given.urlScheme == nil && !given.hasPrefix("${")
    let source: String =
      isLocal
      ? Path.shortened(Path.resolve(given, from: ThisProcess.folder), from: config.folder).replacing(
        "${", with: "$${") : masker.mask(url: given)
    let headers: [Setting] = try (invocation.values[header] ?? []).map { line in
      guard !isLocal, let parts: (before: String, after: String) = line.cut(at: ":") else {
        throw Refusal(
          isLocal ? "a local file has no use for headers" : "a header must be written as 'Name: value'")
      }
      return Setting(
        name: parts.before.trimmed,
        value: try template(masker.mask(header: parts.before.trimmed, value: parts.after.trimmed)))
    }
    var resources = SharedResources(
      of: config, variables: ThisProcess.environment.merging(masker.newVariables) { $1 })
    resources.environment.workFolder = ThisProcess.environment["TMPDIR"] ?? "/tmp"
    var http = HTTPOptions()
    http.headers = headers
    let location: Template = try template(source)
    // The sample is read by the very keys that are then written.
    let survey: (jobs: [Survey], warnings: [String]) = try JobRunner().survey(
      location, http: http, with: resources
    ) {
      try config.readingOptions(from: $0)
    }

    let drafts: [JobDraft] = survey.jobs.map { job in
      let path: String? = job.pathInFolder?.replacing("${", with: "$${")
      let own: String =
        survey.jobs.count == 1
        ? jobName
        : names.free(
          [jobName, FreeNames.short(FreeNames.plain(job.label))].filter { !$0.isEmpty }.joined(separator: "_")
        )
      return JobDraft(
        name: own,
        source: path.map { source == "." ? $0 : FilePattern.escaping(source) + "/" + $0 } ?? source,
        headers: headers, survey: job, names: &names)
    }
    for draft in drafts {
      Console.results.print(
        lines: draft.preview(width: OutputStream.standard.width ?? 120) + [""] + draft.lines.map { Text($0) }
          + [""])
      for warning in draft.warnings { Console.warn(warning) }
    }
    for warning in survey.warnings { Console.warn(warning) }
    return Proposal(
      jobs: drafts.map { ($0.name, $0.lines) }, tableCount: drafts.reduce(0) { $0 + $1.tableCount },
      newVariables: Array(masker.newVariables.keys))
  }

  private static func template(_ text: String) throws(Refusal) -> Template {
    do {
      return try Template(parsing: text)
    } catch {
      throw Refusal(error.message)
    }
  }

  /// From the last part of the path that could be a name, numbered if that is taken.
  private static func jobName(for source: String, chosen: String?, among names: FreeNames) throws(Refusal)
    -> String
  {
    if let chosen {
      guard names.isFree(chosen) else {
        throw Refusal("there is already a job or table named `\(chosen)`", hint: "choose another --name")
      }
      return chosen
    }
    let parts: [String] = (URL(source)?.path.percentDecoded ?? source.cut(at: "?")?.before ?? source).split(
      separator: "/"
    ).map { FreeNames.plain($0.split(separator: ".").first ?? "") }
    // In a URL, a long part with digits in it is an id, and may be a secret one.
    let base: String =
      parts.last {
        $0.first?.isLetter == true && $0.count > 2
          && (source.urlScheme == nil || $0.count < 16 || !$0.contains(where: \.isNumber))
          && !$0.hasPrefix("sqlite_")
      } ?? "data"
    return names.free(FreeNames.short(base))
  }

  /// The new text is checked before it replaces the old.
  private static func save(_ jobs: [[String]], to config: Config, oldText: String) throws {
    guard
      let text: String = ConfigEditor.appending(
        job: Array(jobs.joined(separator: [""])), to: oldText),
      try Config.parse(Array(text.utf8), path: config.path).jobs.dropLast(jobs.count).elementsEqual(
        config.jobs)
    else {
      throw Refusal(
        "`jobs` in \(config.path.asShownPath) is written in a way that can't be added to",
        hint: "paste the job above into it")
    }
    try FileSystem.write(text, to: config.path)
  }
}
