import Bytes
import Fetch
import HTTP
import Model
import OS
import Running

/// Calls the git program on one folder. It is never asked anything, and runs none of the repository's hooks.
struct Git {
  let folder: String

  /// Without its login.
  let address: String
  private var settings: [String] = [
    "core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.autoDetach=false", "maintenance.autoDetach=false",
    "diff.autoRefreshIndex=true", "http.lowSpeedLimit=1", "http.lowSpeedTime=60",
  ]
  private var variables: [String: String?] = [
    "LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never", "GIT_NO_REPLACE_OBJECTS": "1",
    // A git hook that starts freshet has these set, for another repository.
    "GIT_DIR": nil, "GIT_WORK_TREE": nil, "GIT_INDEX_FILE": nil, "GIT_COMMON_DIR": nil,
    "GIT_OBJECT_DIRECTORY": nil, "GIT_ALTERNATE_OBJECT_DIRECTORIES": nil, "GIT_QUARANTINE_PATH": nil,
    "GIT_NAMESPACE": nil,
  ]
  private let run: RunContext

  /// Gives a login from the environment, so that it is neither in a command's words nor on the disk.
  private static let loginHelper: String =
    #"!f() { test "$1" != get || printf 'username=%s\npassword=%s\n' "$FRESHET_GIT_USER" "$FRESHET_GIT_PASSWORD"; }; f"#

  init(in folder: String, from address: String, run: RunContext) {
    self.folder = folder
    self.run = run
    // Else a damaged checkout would be taken for a folder of the repository around it.
    variables["GIT_CEILING_DIRECTORIES"] = Path.parent(of: FileSystem.realPath(folder))
    guard let url = URL(address), let login: String = url.login else {
      self.address = address
      return
    }
    self.address = url.with(login: nil).text
    let parts: (before: String, after: String) = login.cut(at: ":") ?? (login, "")
    run.placeholders.hide((parts.after.isEmpty ? parts.before : parts.after).percentDecoded, as: "***")
    variables["FRESHET_GIT_USER"] = parts.before.percentDecoded
    variables["FRESHET_GIT_PASSWORD"] = parts.after.percentDecoded
    settings += ["credential.helper=", "credential.\(url.origin).helper=\(Git.loginHelper)"]
  }

  /// Returns what it printed.
  @discardableResult func call(_ arguments: [String], input: [String] = [], index: String? = nil) throws
    -> String
  {
    try answer(["-C", folder] + arguments, stage: .persist, input: input, index: index, mayDecline: false)
      ?? ""
  }

  /// For a question, to which exit code 1 is "no".
  func ask(_ arguments: [String]) throws -> String? {
    try answer(["-C", folder] + arguments, stage: .persist, mayDecline: true)?.trimmed
  }

  /// From the config's folder, where the paths in a job's `env` start.
  @discardableResult func callRemote(_ arguments: [String]) throws -> String {
    try answer(["--git-dir=\(folder)/.git"] + arguments, stage: .fetch, mayDecline: false) ?? ""
  }

  func commit(named name: String) throws -> String? {
    try ask(["rev-parse", "--quiet", "--verify", name + "^{commit}"])
  }

  private func answer(
    _ arguments: [String], stage: Failure.Stage, input: [String] = [], index: String? = nil, mayDecline: Bool
  ) throws -> String? {
    let list: Spool? = input.isEmpty ? nil : run.makeSpool()
    for name in input { try Array((name + "\0").utf8).withUnsafeBytes { try list?.append($0) } }
    var output: [UInt8] = []
    var lines = LineSplitter()
    var errors = ToolErrors(ownStarts: ["fatal: ", "error: ", "remote: "])
    let ending: Subprocess.Ending = try CommandRun.start(
      .program(["git"] + settings.flatMap { ["-c", $0] } + arguments), stage: stage, input: list,
      adding: variables.merging(["GIT_INDEX_FILE": index]) { $1 }, in: run
    ) { channel, chunk in
      guard channel == .errors else {
        output += chunk
        return
      }
      run.output.append(chunk)
      lines.add(chunk) {
        if !["warning: ", "hint: ", "Downloading "].contains(where: $0.hasPrefix) { errors.add($0) }
      }
    }
    guard let fault: String = ending.fault else { return String(utf8: output) }
    guard !mayDecline || ending.code != 1 else { return nil }
    var failure: Failure = errors.failure(of: "git", fault: fault, kind: .command)
    if stage == .persist { failure.stage = stage }
    throw failure
  }
}

extension String {
  /// What git prints with `-z`.
  var records: [String] { utf8.split(separator: 0).map { String(utf8: $0) } }
}
