import Model
import OS

/// A checked `freshet.yaml`. All of its paths are absolute.
package struct Config: Equatable, Sendable {
  package internal(set) var files: ConfigFiles
  package internal(set) var sessions: Int = 3
  package internal(set) var stateFolder: String
  package internal(set) var keep: TimeSpan = .days(30)
  package internal(set) var envFile: String

  /// Those of its shard. Any others are `foreignJobs`.
  package internal(set) var jobs: [Job] = []
  package internal(set) var shard: Shard = .whole
  package internal(set) var foreignJobs: [ForeignJob] = []

  /// By job: its local destination as it is written, with no variable filled in.
  package internal(set) var writtenPlaces: [String: String] = [:]

  /// Who else may read the run log.
  package internal(set) var stateGroup: Group?

  /// How long running jobs get after TERM.
  package internal(set) var stopGrace: TimeSpan = .seconds(10)
  package internal(set) var listenAddress: ListenAddress?
  package internal(set) var listenToken: Template?

  package static let fileName: String = "freshet.yaml"

  init(files: ConfigFiles) {
    self.files = files
    stateFolder = Path.resolve(".freshet", from: Path.parent(of: files.main))
    envFile = Path.resolve(".env", from: Path.parent(of: files.main))
  }

  package var path: String { files.main }

  /// Where relative paths start and commands run.
  package var folder: String { Path.parent(of: path) }

  package var territory: Territory {
    Territory(
      configPath: path, including: files.included, matching: files.patterns, envFile: envFile,
      stateFolder: stateFolder, jobs: allJobs)
  }

  package static func load(_ path: String) throws(ConfigError) -> Config {
    let files = ConfigFiles(main: path)
    let text: [UInt8]
    do {
      text = try FileSystem.readBytes(path)
    } catch {
      throw ConfigError(files: files, problems: [Problem(line: nil, message: "\(error)", fix: nil)])
    }
    return try parse(text, from: files)
  }

  package static func parse(_ text: [UInt8], path: String) throws(ConfigError) -> Config {
    try parse(text, from: ConfigFiles(main: path))
  }

  private static func parse(_ text: [UInt8], from files: ConfigFiles) throws(ConfigError) -> Config {
    let problems = Problems()
    let config: Config? = YAMLParser.parse(text, problems: problems).map {
      ConfigReader.read($0, files: files, problems: problems)
    }
    guard let config, problems.isEmpty else {
      throw ConfigError(files: config?.files ?? files, problems: problems.sorted)
    }
    return config
  }

  /// How a job with these keys would read its records.
  package func readingOptions(from keys: [JSON.Member]) throws(ConfigError) -> ReadingOptions {
    let problems = Problems()
    let entries: [YAMLNode.Entry] =
      YAMLParser.parse(Array(JSON.object(keys).yaml.utf8), problems: problems)?.entries ?? []
    let section = Section(entries.map { Entry($0, problems: problems) }, known: FormatReader.keys.map(\.name))
    let options: ReadingOptions = FormatReader.read(section)
    JobReader.checkCompanions(in: section)
    FormatReader.check(options, in: section)
    guard problems.isEmpty else { throw ConfigError(files: files, problems: problems.sorted) }
    return options
  }

  /// The state folder of a config that may be broken, so that its run log can still be read.
  package static func stateFolder(ofConfigAt path: String) -> String {
    let text: [UInt8] = (try? FileSystem.readBytes(path)) ?? []
    let lines: [String] = String(utf8: text).lines.filter {
      ["state:", "env_file:"].contains(where: $0.hasPrefix)
    }
    let root: YAMLNode? =
      YAMLParser.parse(text, problems: Problems())
      ?? YAMLParser.parse(Array(lines.joined(separator: "\n").utf8), problems: Problems())
    let entries: [Entry] = root.map { ConfigReader.entries(of: $0, problems: Problems()) } ?? []
    var config = Config(files: ConfigFiles(main: path))
    ConfigReader.readPlaces(Section(entries.filter { !$0.node.isNull }), into: &config)
    return config.stateFolder
  }

  /// The places to look for the config, in order. A path that was asked for is the only one.
  package static func candidates(given: String?, environment: [String: String], folder: String) -> [String] {
    func setting(_ name: String) -> String? { environment[name].flatMap { $0.isEmpty ? nil : $0 } }
    if let path: String = given ?? setting("FRESHET_CONFIG") { return [Path.resolve(path, from: folder)] }
    let home: String? = setting("XDG_CONFIG_HOME") ?? setting("HOME").map { $0 + "/.config" }
    return [fileName, home.map { "\($0)/freshet/\(fileName)" }].compactMap {
      $0.map { Path.resolve($0, from: folder) }
    }
  }
}
