import Model
import OS

/// Reads the top level of a config, and checks what no single job can.
enum ConfigReader {
  static let keys: [String] = ["sessions", "state", "keep", "env_file", "defaults", "jobs"]

  static func read(_ root: YAMLNode, path: String, problems: Problems) -> Config {
    var config = Config(path: path)
    guard let rootEntries: [YAMLNode.Entry] = root.entries else {
      problems.add(
        line: root.line, root.isNull ? "the config is empty" : "the config must be a mapping",
        fix: "start it with `jobs:`")
      return config
    }
    let entries: [Entry] = rootEntries.filter { !$0.key.hasPrefix("x-") }.map {
      Entry($0, problems: problems)
    }
    let top = Section(entries, known: keys) {
      JobKeys.names.contains($0) ? "it belongs inside a job, or under `defaults`" : nil
    }
    if let sessions: Int = top["sessions"]?.integer(in: 1...64) { config.sessions = sessions }
    if let keep: TimeSpan? = top["keep"]?.spanOrNever() { config.keep = keep ?? .longest }
    if let state: String = top["state"].flatMap({ PlaceReader.path($0, from: config.folder) }) {
      config.stateFolder = state
    }
    if let file: String = top["env_file"]?.text() { config.envFile = Path.resolve(file, from: config.folder) }

    let defaults: Section = JobKeys.section(
      top["defaults"].flatMap { $0.node.isNull ? nil : $0.entries(like: "{every: 5m}") } ?? [])
    JobReader.check(defaults: defaults, folder: config.folder)
    guard let jobs: Entry = top["jobs"] else {
      problems.add(
        line: root.line, "there is no `jobs` key",
        fix: "add `jobs:` with one entry for each thing to keep fresh")
      return config
    }
    var found: [(job: Job, entry: Entry)] = []
    for entry in jobs.node.isNull ? [] : jobs.entries(like: "{NAME: {from: URL, table: TABLE}}") {
      guard let job: Job = JobReader.read(entry, defaults: defaults, folder: config.folder) else { continue }
      found.append((job, entry))
    }
    TimingReader.checkLeaders(of: found, among: jobs.node.entries?.map(\.key) ?? [])
    config.jobs = found.map(\.job)
    DestinationCheck.check(found, in: config)
    return config
  }
}
