import Model
import OS

/// Reads the top level of a config, and checks what no single job can.
enum ConfigReader {
  static let keys: [String] = [
    "sessions", "state", "state_group", "keep", "env_file", "stop_grace", "listen", "listen_token",
    "timezone",
    "include", "defaults", "jobs",
  ]

  static func entries(of root: YAMLNode, problems: Problems) -> [Entry] {
    (root.entries ?? []).filter { !$0.key.hasPrefix("x-") }.map { Entry($0, problems: problems) }
  }

  static func read(_ root: YAMLNode, files: ConfigFiles, problems: Problems) -> Config {
    var config = Config(files: files)
    guard root.entries != nil else {
      problems.add(
        line: root.line, root.isNull ? "the config is empty" : "the config must be a mapping",
        fix: "start it with `jobs:`")
      return config
    }
    let top = Section(entries(of: root, problems: problems), known: keys) {
      JobKeys.names.contains($0) ? "it belongs inside a job, or under `defaults`" : nil
    }
    let variables: PlaceVariables = readPlaces(top, into: &config)
    readSettings(top, into: &config)

    let given: [Entry] =
      top["defaults"].flatMap { $0.node.isNull ? nil : $0.entries(like: "{every: 5m}") } ?? []
    let zone: [Entry] = given.contains { $0.key == "timezone" } ? [] : top["timezone"].map { [$0] } ?? []
    let defaults: Section = JobKeys.section(given + zone)
    JobReader.check(defaults: defaults, folder: config.folder)
    if top["jobs"] == nil, top["include"] == nil {
      problems.add(
        line: root.line, "there is no `jobs` key",
        fix: "add `jobs:` with one entry for each thing to keep fresh")
    }
    let gathered = IncludeReader(top, files: config.files)
    config.files = gathered.files
    let found: [(job: Job, entry: Entry)] = gathered.jobs.compactMap { entry in
      JobReader.read(entry, defaults: defaults, variables: variables, folder: config.folder).map {
        ($0, entry)
      }
    }
    if variables.wereUsed { config.files.note(config.envFile) }
    TimingReader.checkLeaders(of: found, among: gathered.jobs.map(\.key))
    if top["listen"] == nil, let entry: Entry = found.first(where: { $0.job.webhookSecret != nil })?.entry {
      entry.complain(
        "has a `webhook`, which needs `listen`", fix: "add `listen: 9464` at the top level")
    }
    config.jobs = found.map(\.job)
    for (job, entry) in found {
      config.writtenPlaces[job.name] = writtenPlace(of: job, in: entry, defaults: defaults)
    }
    DestinationCheck.check(found.filter { $0.job.lackOfPlace == nil }, in: config)
    return config
  }

  /// The env file and the state folder.
  @discardableResult static func readPlaces(_ top: Section, into config: inout Config) -> PlaceVariables {
    if let file: String = top["env_file"]?.text() { config.envFile = Path.resolve(file, from: config.folder) }
    let variables = PlaceVariables(of: config)
    guard let entry: Entry = top["state"] else { return variables }
    do {
      config.stateFolder =
        PlaceReader.path(try variables.filling(entry), from: config.folder) ?? config.stateFolder
    } catch {
      entry.complain("has no place: \(error.message)", fix: error.hint)
    }
    return variables
  }

  private static func writtenPlace(of job: Job, in entry: Entry, defaults: Section) -> String? {
    guard job.work.destination != nil else { return nil }
    let key: String =
      switch job.work {
      case .table: "database"
      case .file: "file"
      case .manifest, .archive, .mirror, .checkout, .command: "folder"
      }
    let node: YAMLNode? = entry.node.entries?.first { $0.key == key }?.value ?? defaults[key]?.node
    return node.flatMap { $0.isNull ? nil : $0.scalar } ?? PlaceReader.usualDatabase
  }

  private static func readSettings(_ top: Section, into config: inout Config) {
    if let sessions: Int = top["sessions"]?.integer(in: 1...64) { config.sessions = sessions }
    if let keep: TimeSpan? = top["keep"]?.spanOrNever() { config.keep = keep ?? .longest }
    _ = top["timezone"]?.zone()
    config.stopGrace =
      top["stop_grace"]?.parsed(as: "a duration of up to 7d", fix: "write it like 0s, 90s or 10m") {
        TimeSpan(parsing: $0).flatMap { $0 <= .days(7) ? $0 : nil }
      } ?? config.stopGrace
    config.stateGroup = top["state_group"]?.parsed(
      as: "a group of this machine", fix: "make it with `groupadd`", Group.init(named:))
    config.listenToken = top["listen_token"].flatMap { $0.text() == nil ? nil : $0.template() }
    config.listenAddress = top["listen"]?.parsed(
      as: "a port, or an address and a port", fix: "write it like 9464, 0.0.0.0:9464 or \"[::1]:9464\"",
      ListenAddress.init(parsing:))
    if top["listen"] == nil { top["listen_token"]?.complain("needs `listen`") }
    if config.listenAddress?.isLoopback == false, top["listen_token"] == nil {
      top["listen"]?.complain(
        "can be reached from other machines, so it needs `listen_token`",
        fix: "add `listen_token: ${NAME}`, or give only a port")
    }
  }
}
