import Model
import OS
import Running

/// The connections that no run is using. Nothing outlasts a transaction on one, so a pooler may stand between.
final class ConnectionPool: Sendable {
  /// Only the thread that has taken it out of the pool uses the connection.
  private struct Idle: @unchecked Sendable {
    let url: String
    let connection: Connection
  }

  /// The least recently used comes first.
  private let idle: Locked<[Idle]> = Locked([])

  private static let idleLimit: Int = 8

  /// Lends a connection on which `opening` has begun a transaction. What `body` hasn't committed is undone.
  /// The run counts as waiting for its database until `body` calls `endWait`.
  func lend<Result>(
    to url: String, opening: String, in run: RunContext, _ body: (Connection) throws -> Result
  ) throws -> Result {
    let wait = DestinationWait(in: run)
    let connection: Connection = try begin(opening, at: url, wait: wait, in: run)
    defer {
      connection.wait = nil
      if connection.isUsable, !connection.isIdle { _ = try? connection.execute("ROLLBACK") }
      if connection.isIdle { keep(Idle(url: url, connection: connection)) }
    }
    let result: Result = try body(connection)
    connection.endWait()
    return result
  }

  func closeAll() { idle.withLock { $0 = [] } }

  private func begin(_ opening: String, at url: String, wait: DestinationWait, in run: RunContext) throws
    -> Connection
  {
    for password in url.passwordValues { run.placeholders.hide(password, as: "***") }
    while let kept: Idle = idle.withLock({ idle in
      idle.lastIndex { $0.url == url }.map { idle.remove(at: $0) }
    }) {
      // One that a restart or a firewall has cut in silence must not cost the run its whole timeout.
      kept.connection.stop = run.stop.makeChild(timeout: .seconds(5))
      kept.connection.wait = wait
      guard (try? kept.connection.execute(opening)) != nil else { continue }
      kept.connection.stop = run.stop
      return kept.connection
    }
    let connection: Connection = try .open(url, until: run.stop, wait: wait) {
      run.placeholders.hide($0, as: "***")
    }
    connection.wait = wait
    try connection.execute(opening)
    return connection
  }

  private func keep(_ kept: Idle) {
    // A run's signal holds a descriptor.
    kept.connection.stop = ConnectionPool.never
    idle.withLock { $0 = $0.suffix(ConnectionPool.idleLimit - 1) + [kept] }
  }

  private static let never: StopSignal = StopSignal()
}
