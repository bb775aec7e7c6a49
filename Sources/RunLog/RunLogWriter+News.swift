import Model
import OS
import SQLite

/// What a run reports while it lasts.
extension RunLogWriter {
  package func note(_ process: ProcessIdentity, ofRun id: Int) throws {
    try database.run(
      "INSERT OR REPLACE INTO run_processes SELECT id, ?, ? FROM runs WHERE id = ? AND state = 'running'",
      process.pid, process.birth, id)
  }

  /// Makes these the job's items. Those that it had already keep their state.
  package func list(_ items: [Item], of job: String, at now: Instant) throws {
    try database.run(
      "DELETE FROM items WHERE job = ? AND name NOT IN (SELECT value FROM json_each(?))", job,
      items.map(\.name).json.text)
    for item in items {
      try database.run(
        "INSERT OR IGNORE INTO items (job, name, state, url, updated_at) VALUES (?, ?, 'new', ?, ?)", job,
        item.name, item.url, now)
    }
  }

  package func update(_ item: Item, of job: String, at now: Instant) throws {
    try database.run(
      """
      UPDATE items SET state = ?1, url = ?2, bytes = ?3, sha256 = ?4, message = ?5, updated_at = ?6
      WHERE job = ?7 AND name = ?8 AND (state, url, bytes, sha256, message) IS NOT (?1, ?2, ?3, ?4, ?5)
      """, item.state.rawValue, item.url, item.bytes, item.sha256, item.message, now, job, item.name)
  }

  package func note(_ embargo: Embargo) throws {
    try database.run("INSERT OR REPLACE INTO embargoes VALUES (?, ?)", embargo.origin, embargo.until)
  }

  /// Forgets those that are over, and those that only a clock that stepped back could explain.
  package func embargoes(at now: Instant) throws -> [Embargo] {
    try database.run("DELETE FROM embargoes WHERE until NOT BETWEEN ? AND ?", now, now + Embargo.longest)
    return try database.rows("SELECT * FROM embargoes").map {
      Embargo(origin: $0["origin"].text ?? "", until: $0["until"].instant ?? now)
    }
  }
}
