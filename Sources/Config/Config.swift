import Model
import OS

/// A checked `freshet.yaml`. All of its paths are absolute.
package struct Config: Equatable, Sendable {
  package let path: String
  package internal(set) var sessions: Int = 3
  package internal(set) var stateFolder: String
  package internal(set) var keep: TimeSpan = .days(30)
  package internal(set) var envFile: String
  package internal(set) var jobs: [Job] = []

  /// The file as it was just before it was read.
  package internal(set) var fileStatus: FileStatus?

  package static let fileName: String = "freshet.yaml"

  init(path: String) {
    self.path = path
    stateFolder = Path.resolve(".freshet", from: Path.parent(of: path))
    envFile = Path.resolve(".env", from: Path.parent(of: path))
  }

  /// Where relative paths start and commands run.
  package var folder: String { Path.parent(of: path) }

  package var territory: Territory {
    Territory(configPath: path, envFile: envFile, stateFolder: stateFolder, jobs: jobs)
  }

  package static func load(_ path: String) throws(ConfigError) -> Config {
    do {
      let status: FileStatus? = FileSystem.status(of: path)
      var config: Config = try parse(FileSystem.readBytes(path), path: path)
      config.fileStatus = status
      return config
    } catch let error as ConfigError {
      throw error
    } catch {
      throw ConfigError(path: path, problems: [Problem(line: nil, message: "\(error)", fix: nil)])
    }
  }

  package static func parse(_ text: [UInt8], path: String) throws(ConfigError) -> Config {
    let problems = Problems()
    let config: Config? = YAMLParser.parse(text, problems: problems).map {
      ConfigReader.read($0, path: path, problems: problems)
    }
    guard let config, problems.isEmpty else { throw ConfigError(path: path, problems: problems.sorted) }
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
    guard problems.isEmpty else { throw ConfigError(path: path, problems: problems.sorted) }
    return options
  }

  /// The state folder of a config that may be broken, so that its run log can still be read.
  package static func stateFolder(ofConfigAt path: String) -> String {
    let text: [UInt8] = (try? FileSystem.readBytes(path)) ?? []
    let stateLine: [UInt8] = Array((String(utf8: text).lines.first { $0.hasPrefix("state:") } ?? "").utf8)
    let root: YAMLNode? =
      YAMLParser.parse(text, problems: Problems()) ?? YAMLParser.parse(stateLine, problems: Problems())
    let given: String? = root?.entries?.first { $0.key == "state" && !$0.value.isNull }?.value.scalar
    return given.map { Path.resolve($0, from: Path.parent(of: path)) } ?? Config(path: path).stateFolder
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
