import Agent
import Config
import HTTP
import Model
import OS
import Status
import Sync
import Tables

/// The jobs that `freshet add` has shown, and is to write.
struct Proposal {
  let jobs: [(name: String, lines: [String])]
  let tableCount: Int
  let newVariables: [String]

  static func propose(tap command: String, settings: String?, named name: String?, for config: Config) throws
    -> Proposal
  {
    var names = FreeNames(in: config)
    let job: String = try jobName(
      for: TapDraft.likelyName(of: command), chosen: name, among: names)
    var masker: SecretMasker = SecretMasker(prefix: job, environment: ThisProcess.environment)
    let given: JSON = masker.mask(
      settings: try settings.map(TapDraft.readSettings) ?? .object([]))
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

  static func propose(source given: String, headers lines: [String], named name: String?, for config: Config)
    throws
    -> Proposal
  {
    var names = FreeNames(in: config)
    let jobName: String = try jobName(for: given, chosen: name, among: names)

    var masker: SecretMasker = SecretMasker(prefix: jobName, environment: ThisProcess.environment)
    let isLocal: Bool = given.urlScheme == nil && !given.hasPrefix("${")
    let source: String =
      isLocal
      ? Path.shortened(Path.resolve(given, from: ThisProcess.folder), from: config.folder).replacing(
        "${", with: "$${") : masker.mask(url: given)
    let headers: [Setting] = try lines.map { line in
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
}
