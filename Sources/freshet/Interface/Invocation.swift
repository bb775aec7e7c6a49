import Agent
import Config
import Model
import OS
import Status

/// What was typed after `freshet`, and the config that it leads to.
struct Invocation: Sendable {
  var operands: [String] = []
  var values: [Option: [String]] = [:]

  func has(_ option: Option) -> Bool { values[option] != nil }
  subscript(option: Option) -> String? { values[option]?.last }

  /// Where a new config goes.
  var preferredConfigPath: String { configCandidates[0] }

  func configPath() throws(Refusal) -> String {
    let candidates: [String] = configCandidates
    // One that this user may not look for is still the one meant, and reading it says why that fails.
    guard
      let path: String = candidates.first(where: FileSystem.exists)
        ?? candidates.prefix(1).first(where: { (try? FileSystem.isThere($0)) == nil })
    else {
      throw Refusal(
        "there is no config at \(candidates.listed("or"))",
        hint: "`freshet init` writes one, and --config names another")
    }
    return path
  }

  func loadConfig() throws -> Config { try Config.load(configPath()) }

  /// Works with a broken config too.
  func stateFolder() throws -> StateFolder {
    let path: String = try configPath()
    return StateFolder(path: Config.stateFolder(ofConfigAt: path), configPath: path)
  }

  /// What root made in another user's state folder would lock that user's agent out, so root starts
  /// this command again as that user.
  func actAsOwnerOfState() throws {
    guard User.current.isRoot else { return }
    let state: StateFolder = try stateFolder()
    guard let owner: User = User(owning: state.runLog.path) ?? User(owning: state.path) else {
      if let owner: User = User(owning: try configPath()), !owner.isRoot {
        Console.warn(
          "\(state.path.asShownPath) will be root's, so \(owner.name) can't use it; if \(owner.name) is to run these jobs, remove it and what they make"
        )
      }
      return
    }
    guard !owner.isRoot else { return }
    Console.messages.print(Text("running as \(owner.name), who owns \(state.path.asShownPath)", .dim))
    try owner.takeOverProcess(adding: ["FRESHET_CONFIG": configPath()])
  }

  /// Refuses any operand that isn't one of these jobs.
  func checkJobs(among names: [String]) throws(Refusal) {
    let known: Set<String> = Set(names)
    guard let unknown: String = operands.first(where: { !known.contains($0) }) else { return }
    throw Refusal(
      "there is no job `\(unknown.excerpt())`",
      hint: names.nearest(to: unknown).map { "did you mean `\($0)`?" }
        ?? (names.isEmpty ? nil : "the jobs are \(names.listed())"))
  }

  private var configCandidates: [String] {
    Config.candidates(given: self[.config], environment: ThisProcess.environment, folder: ThisProcess.folder)
  }
}
