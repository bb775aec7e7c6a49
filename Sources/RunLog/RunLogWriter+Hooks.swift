import Model
import SQLite

/// The hooks that are due. A call's payload tells it from every other.
extension RunLogWriter {
  /// One that is there already keeps its place.
  package func add(_ call: HookCall) throws {
    try database.run(
      "INSERT OR IGNORE INTO pending_hooks VALUES (NULL, ?, ?, ?, ?)", call.job, call.event.rawValue,
      call.run, call.payload)
  }

  package func forget(_ call: HookCall) throws {
    try database.run("DELETE FROM pending_hooks WHERE payload = ?", call.payload)
  }

  package func finish(_ call: HookCall, failure: Failure?, at now: Instant) throws {
    try forget(call)
    try letStand(failure.map { ["a hook failed: \($0.message)"] } ?? [], of: call.job, hook: call.event)
    guard let failure else { return }
    try database.run(
      "INSERT INTO failures SELECT id, job, ?, 'hook', ?, ?, ?, NULL FROM runs WHERE id = ? AND job = ?", now,
      failure.kind.rawValue, failure.message, failure.hint, call.run, call.job)
  }

  package func pendingHooks() throws -> [HookCall] {
    try database.rows("SELECT * FROM pending_hooks ORDER BY id").compactMap { row in
      row["event"].text.flatMap(Hook.Event.init).map {
        HookCall(
          job: row["job"].text ?? "", event: $0, run: row["run_id"].integer,
          payload: row["payload"].text ?? "")
      }
    }
  }
}
