import Model
import OS
import Running

/// Fills in the variables of the keys that name a place. That is done as the config is read, and not at each
/// run, since no two jobs may have one place.
final class PlaceVariables {
  private let placeholders: Placeholders
  private(set) var wereUsed: Bool = false

  private static let keys: [String] = ["file", "folder", "database"]

  init(of config: Config) {
    var environment = RunEnvironment(
      configPath: config.path, workFolder: config.stateFolder, variables: ThisProcess.environment)
    environment.envFile = config.envFile
    placeholders = Placeholders(in: environment)
  }

  /// A place that lacks a value stays as it is written, and fails only its own job.
  func filling(_ section: Section) -> (section: Section, lack: Failure?) {
    var lack: Failure?
    let entries: [Entry] = section.entries.map { entry in
      do throws(Failure) {
        return PlaceVariables.keys.contains(entry.key) ? try filling(entry) : entry
      } catch {
        lack = error
        return entry
      }
    }
    return (Section(entries), lack)
  }

  func filling(_ entry: Entry) throws(Failure) -> Entry {
    guard var text: String = entry.node.scalar, let template: Template = try? Template(parsing: text),
      template.constant == nil
    else { return entry }
    if entry.key == "database", try namesServer(template) {
      // Its password must stay a placeholder, and may change while the agent runs.
      var server: Entry = entry
      server.namesServer = true
      return server
    }
    for case .variable(let name) in template.parts {
      wereUsed = true
      let value: String = try placeholders.value(of: .variable(name))
      // `${DATA}/site` must not turn into `/site`.
      guard !value.trimmed.isEmpty else {
        throw Failure(.fetch, .config, "${\(name)} is empty", hint: "`\(entry.key)` needs it to have a value")
      }
      text = text.replacing("${\(name)}", with: value)
    }
    let node = YAMLNode(line: entry.node.line, .scalar(text, isPlain: false))
    var filled = Entry(
      YAMLNode.Entry(key: entry.key, line: entry.line, value: node), problems: entry.problems)
    filled.written = template
    return filled
  }

  private func namesServer(_ template: Template) throws(Failure) -> Bool {
    guard let first: Template.Part = template.parts.first else { return false }
    if case .variable = first { wereUsed = true }
    return try placeholders.value(of: first).isPostgresAddress
  }
}
