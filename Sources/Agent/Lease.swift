import Config
import OS

/// The right to run a config's jobs and write its run log, held as locks in the state folder. The
/// kernel frees them after a crash.
package final class Lease: @unchecked Sendable {  // Once an agent has it, only that agent's queue uses it.
  package enum Standing {
    case held

    /// It is worth asking again: a `sync` is at work.
    case waiting

    /// Another agent has the folder.
    case refused
  }

  package let state: StateFolder

  /// A resident agent runs jobs when they are due; any other runs only what it is asked to.
  let isResident: Bool
  private var locks: [String: File] = [:]

  package init(of state: StateFolder, isResident: Bool) {
    self.state = state
    self.isResident = isResident
  }

  /// Takes the locks that it lacks, which includes any whose file was deleted. The agent's lock comes
  /// first, so that a second agent is refused even while the first waits for a `sync`.
  package func take() throws -> Standing {
    if isResident, try !lock(state.agentLock) { return .refused }
    return try lock(state.writerLock) ? .held : .waiting
  }

  /// Whether every lock that it took is still in its place.
  var isIntact: Bool { holds(state.writerLock) && (!isResident || holds(state.agentLock)) }

  /// Whether the project's folder was moved or removed.
  func isHomeless(_ config: Config) -> Bool {
    !FileSystem.exists(config.path) && !(FileSystem.exists(config.folder) && isIntact)
  }

  private func holds(_ path: String) -> Bool {
    locks[path].flatMap { try? $0.status().identity }.map { $0 == FileSystem.status(of: path)?.identity }
      == true
  }

  private func lock(_ path: String) throws -> Bool {
    if holds(path) { return true }

    try FileSystem.makeFolder(state.path, private: true)
    let file = try File(updating: path)
    locks[path] = try file.tryLock() ? file : nil
    return locks[path] != nil
  }
}
