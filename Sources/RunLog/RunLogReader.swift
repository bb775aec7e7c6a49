import Model
import SQLite

/// Reads the run log, whether or not anything is writing it.
package struct RunLogReader {
  package struct AgentRecord: Sendable {
    package var pid: Int?
    package var sessions: Int?
    package var startedAt: Instant?

    /// Nil while it runs, and after a crash.
    package var stoppedAt: Instant?
  }

  /// Nil until something has been logged.
  private let database: Database?

  private let hasWriter: Bool

  /// Without a writer, a run that is still open died with its process, and is read as interrupted.
  package init(_ file: RunLogFile, hasWriter: Bool) throws {
    (database, self.hasWriter) = (try file.openForReading(), hasWriter)
  }

  package func agent() throws -> AgentRecord {
    guard let row: Row = try rows("SELECT * FROM agent").first else { return AgentRecord() }
    return AgentRecord(
      pid: row["pid"].integer, sessions: row["sessions"].integer, startedAt: row["started_at"].instant,
      stoppedAt: row["stopped_at"].instant)
  }

  /// In the config's order.
  package func statuses() throws -> [JobStatus] {
    try database?.reading {
      let running: [String: [Run]] = Dictionary(
        grouping: hasWriter ? try runs(where: "state = 'running'") : [], by: \.job)
      let hooks: [String: Int] = try rows("SELECT job, count(*) AS number FROM pending_hooks GROUP BY job")
        .reduce(into: [:]) { $0[$1["job"].text ?? ""] = $1["number"].integer }
      return try rows(
        "SELECT job_status.*, last_failure_run FROM job_status JOIN jobs USING (job) ORDER BY position"
      ).map { row in
        var status: JobStatus = JobStatus(row)
        status.recentStates = try rows(
          "SELECT state FROM runs WHERE job = ? ORDER BY id DESC LIMIT ?", status.job, JobStatus.recentLimit
        ).reversed().compactMap {
          $0["state"].text.flatMap(RunState.init).map(trueState)
        }
        status.running = running[status.job]?.first
        status.pendingHooks = hooks[status.job] ?? 0
        status.lastFailure = try row["last_failure_run"].integer.flatMap { try run(id: $0) }
        return status
      }
    } ?? []
  }

  /// The latest that has ended, without its failure and its list of changes.
  package func lastRun(of job: String) throws -> Run? {
    try rows("SELECT * FROM runs WHERE job = ? AND state != 'running' ORDER BY id DESC LIMIT 1", job).first
      .flatMap { Run(json: $0.json) }
  }

  /// The newest first.
  package func runs(of job: String?, onlyFailed: Bool, limit: Int) throws -> [Run] {
    let conditions: [String] = [
      job == nil ? "?1 IS NULL" : "job = ?1",
      onlyFailed ? "id IN (SELECT run_id FROM failures WHERE stage != 'hook')" : "1",
    ]
    return try runs(where: conditions.joined(separator: " AND ") + " ORDER BY id DESC LIMIT ?2", job, limit)
  }

  package func run(id: Int) throws -> Run? { try runs(where: "id = ?", id).first }

  package func hookFailures(ofRun id: Int) throws -> [String] {
    try rows("SELECT message FROM failures WHERE run_id = ? AND stage = 'hook'", id).compactMap {
      $0["message"].text
    }
  }

  /// Those in the config, and those that have left it but still have runs.
  package func jobNames() throws -> [String] {
    try rows("SELECT job FROM jobs").compactMap { $0["job"].text }
  }

  private func runs(where condition: String, _ values: any Storable...) throws -> [Run] {
    try (database?.rows("SELECT * FROM runs WHERE \(condition)", values: values) ?? []).compactMap { row in
      let failure: Row? =
        row["state"].text == "failed"
        ? try rows("SELECT * FROM failures WHERE run_id = ? AND stage != 'hook'", row["id"]).first : nil
      guard var run: Run = Run(json: row.json.adding(["failure": failure])) else { return nil }
      run.outcome.state = trueState(run.outcome.state)
      if !run.outcome.changes.isEmpty { run.outcome.changeList = try changes(ofRun: row["id"]) }
      return run
    }
  }

  private func changes(ofRun id: Stored) throws -> [Change] {
    try rows("SELECT * FROM changes WHERE run_id = ? ORDER BY rowid", id).compactMap { row in
      let columns: [Row] = try rows("SELECT value FROM json_each(?)", row["columns"])
      return Change(
        json: JSON([
          "target": row["target"], "action": row["action"], "name": row["name"],
          "columns": columns.map { $0["value"] },
        ]))
    }
  }

  private func trueState(_ logged: RunState) -> RunState {
    logged == .running && !hasWriter ? .interrupted : logged
  }

  func rows(_ sql: String, _ values: any Storable...) throws -> [Row] {
    try database?.rows(sql, values: values) ?? []
  }
}
