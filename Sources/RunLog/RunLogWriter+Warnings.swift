import Model
import SQLite

/// The warnings that stand: a job's own, and one for each of its hooks that failed when it last ran.
extension RunLogWriter {
  func letStand(_ warnings: [String], of job: String, hook: Hook.Event?) throws {
    guard !warnings.isEmpty else {
      return try database.run(
        "DELETE FROM standing_warnings WHERE job = ? AND hook = ?", job, hook?.rawValue ?? "")
    }
    try database.run(
      "INSERT INTO standing_warnings VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET warnings = ?3 WHERE warnings != ?3",
      job, hook?.rawValue ?? "", warnings.map { $0.lines.joined(separator: " ") }.joined(separator: "\n"))
  }

  /// A hook that has left the config would never succeed again.
  func liftWarningsOfRemovedHooks(among jobs: [Job]) throws {
    let hooks: [String: [Hook.Event: Hook]] = Dictionary(jobs.map { ($0.name, $0.hooks) }) { first, _ in first
    }
    for row in try database.rows("SELECT job, hook FROM standing_warnings WHERE hook != ''") {
      guard let job: String = row["job"].text, let event = row["hook"].text.flatMap(Hook.Event.init),
        hooks[job]?[event] == nil
      else { continue }
      try letStand([], of: job, hook: event)
    }
  }
}
