import Config
import Model
import OS
import RunLog

/// The folder that holds one config's run log, locks, socket and work files.
package struct StateFolder: Sendable {
  package let path: String
  package let runLog: RunLogFile

  /// Lists the state folders of the runs that a process is inside, one a line.
  private static let insideVariable: String = "FRESHET_INSIDE"

  package init(path: String, configPath: String) {
    self.path = path
    runLog = RunLogFile(stateFolder: path, configPath: configPath)
  }

  package init(of config: Config) { self.init(path: config.stateFolder, configPath: config.path) }

  var agentLock: String { path + "/agent.lock" }
  var writerLock: String { path + "/writer.lock" }

  func socket(ofResident isResident: Bool) -> String { path + (isResident ? "/agent.sock" : "/sync.sock") }

  package var hasAgent: Bool { (try? UnixSocket.connect(to: socket(ofResident: true))) != nil }

  /// Whether an agent or a `sync` is at work. If not, any open run in the log died with its process.
  /// `state_group` can't open the lock, since it could then hold it, and goes by the sockets.
  private var hasWriter: Bool {
    (try? File(reading: writerLock).tryLock(shared: true)).map { !$0 }
      ?? (hasAgent || (try? UnixSocket.connect(to: socket(ofResident: false))) != nil)
  }

  package func readRunLog() throws -> RunLogReader { try RunLogReader(runLog, hasWriter: hasWriter) }

  /// Whether this process was started by one of this config's jobs.
  package var enclosesThisProcess: Bool {
    ThisProcess.environment[StateFolder.insideVariable]?.lines.contains(FileSystem.realPath(path)) == true
  }

  /// The same for the jobs of any config.
  package static var isThisProcessInAJob: Bool { ThisProcess.environment[insideVariable] != nil }

  /// In the environment of a run's or a hook's processes, so that they can be found after a crash.
  static let markVariable: String = "FRESHET_RUN_MARK"

  func mark(of run: Run) -> String { "\(path) \(run.id ?? 0) \(run.startedAt.iso)".signature }
  func mark(of call: HookCall) -> String { "\(path) \(call.payload)".signature }

  /// The environment for jobs' commands.
  var environment: [String: String] {
    var variables: [String: String] = ThisProcess.environment
    variables["NOTIFY_SOCKET"] = nil
    variables[StateFolder.insideVariable] =
      (variables[StateFolder.insideVariable].map { $0 + "\n" } ?? "") + FileSystem.realPath(path)
    return variables
  }
}
