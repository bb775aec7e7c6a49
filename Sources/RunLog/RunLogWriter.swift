import Model
import OS
import SQLite

/// The one writer of the run log. Whoever makes one must hold the state folder's lock.
package final class RunLogWriter {
  /// A run that was still open when its process died.
  package struct Leftover {
    package let run: Run
    package let processes: [ProcessIdentity]
  }

  let database: Database

  /// The file as this writer last left it.
  private var status: FileStatus?

  /// The jobs whose age limit depends on when they last succeeded.
  private var windowed: [String: Job] = [:]

  package init(_ file: RunLogFile) throws {
    database = try file.openForWriting()
    status = FileSystem.status(of: file.path)
  }

  package var hasMoved: Bool { database.hasMoved }

  /// Whether another program has written to the file, which SQLite's cache can hide from this one.
  package var wasTouched: Bool { FileSystem.status(of: database.path) != status }

  /// Makes several writes into one, waiting this long at most for another program's lock.
  package func inTransaction<Result>(patience: TimeSpan, _ body: () throws -> Result) throws -> Result {
    database.patience = patience
    defer { status = FileSystem.status(of: database.path) }
    return try database.writing(body)
  }

  /// Makes `job_status` show these jobs, and returns what is remembered of them.
  package func register(_ jobs: [Job], at now: Instant) throws -> [String: Plan] {
    // A follower that is back in the config owes a run for the changes that it missed.
    for job in jobs where !job.timing.after.isEmpty {
      try database.run(
        """
        UPDATE jobs SET triggered = 1 WHERE job = ? AND position IS NULL AND last_run_at <
          (SELECT max(last_change_at) FROM jobs WHERE job IN (SELECT value FROM json_each(?)))
        """, job.name, job.timing.after.json.text)
    }
    try database.run("UPDATE jobs SET position = NULL")
    for (position, job) in jobs.enumerated() {
      try database.run(
        """
        INSERT INTO jobs (job, position, added_at, stale_after_seconds) VALUES (?1, ?2, ?3, ?4)
        ON CONFLICT DO UPDATE SET position = ?2, stale_after_seconds = ?4
        """, job.name, position, now, job.staleAfter)
    }
    try liftWarningsOfRemovedHooks(among: jobs)
    windowed = jobs.reduce(into: [:]) { if $1.timing.window != nil { $0[$1.name] = $1 } }
    var plans: [String: Plan] = [:]
    for row in try database.rows("SELECT * FROM jobs WHERE position IS NOT NULL") {
      guard let job: String = row["job"].text else { continue }
      plans[job] = Plan(row)
      try allowForWindow(of: job, after: row["last_success_at"].instant ?? row["added_at"].instant)
    }
    return plans
  }

  private func allowForWindow(of name: String, after success: Instant?) throws {
    guard let job: Job = windowed[name], let limit: TimeSpan = job.staleAfter, let success else { return }
    try database.run(
      "UPDATE jobs SET stale_after_seconds = ? WHERE job = ?",
      job.timing.stretching(limit, after: success, local: .local), name)
  }

  package func save(_ plan: Plan, of job: String) throws {
    try database.run(
      """
      UPDATE jobs SET next_run_at = ?, reason = ?, consecutive_failures = ?, ended_at = ?, wait_seconds = ?,
        last_state = ?, timing_signature = ?, work_signature = ?, paused = ?, triggered = ?, active_until = ?,
        announced_changes = ?, output_digest = ?, webhook_owed = ?
      WHERE job = ?
      """, plan.dueAt, plan.reason, plan.failures, plan.endedAt, plan.wait, plan.lastState?.rawValue,
      plan.timingSignature,
      plan.workSignature, plan.isPaused, plan.isTriggered, plan.activeUntil, plan.announcedChanges,
      plan.outputDigest, plan.owesWebhook, job)
  }

  /// Returns the run's id.
  package func begin(_ run: Run) throws -> Int {
    try database.run(
      "INSERT INTO runs (job, cause, state, session, queued_at, started_at) VALUES (?, ?, 'running', ?, ?, ?)",
      run.job, run.cause.rawValue, run.session, run.queuedAt, run.startedAt)
    let id: Int = Int(database.lastInsertedRow)
    try database.run("UPDATE jobs SET last_run_at = ? WHERE job = ?", run.startedAt, run.job)
    return id
  }

  /// Returns the run's id. A run whose start isn't in this log gets one now.
  @discardableResult package func finish(_ run: Run) throws -> Int {
    let logged: Int? = try database.integer(
      "SELECT id FROM runs WHERE id = ? AND job = ? AND started_at = ?", run.id, run.job, run.startedAt)
    let id: Int = try logged ?? begin(run)
    let outcome: Outcome = run.outcome
    try database.run(
      """
      UPDATE runs SET state = ?, finished_at = ?, seconds = ?, added = ?, updated = ?, removed = ?, requests = ?,
        bytes = ?, warnings = ?, output = ?
      WHERE id = ?
      """, outcome.state.rawValue, run.finishedAt, run.duration, outcome.changes.added,
      outcome.changes.updated,
      outcome.changes.removed, outcome.requests, outcome.bytes,
      outcome.warnings.isEmpty ? nil : outcome.warnings.joined(separator: "\n"), outcome.output, id)
    try database.run("DELETE FROM run_processes WHERE run_id = ?", id)
    for change in outcome.changeList {
      try database.run(
        "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)", id, run.job, change.target, change.action.rawValue,
        change.name, change.columns.isEmpty ? nil : change.columns.json.text)
    }
    if outcome.state.isSuccess {
      try database.run(
        """
        UPDATE jobs SET last_success_at = ?1, last_success_run = ?2, last_change_at = iif(?3, ?1, last_change_at)
        WHERE job = ?4
        """, run.finishedAt, id, outcome.state == .changed, run.job)
      try allowForWindow(of: run.job, after: run.finishedAt)
    }
    if let warnings: [String] = outcome.standingWarnings { try letStand(warnings, of: run.job, hook: nil) }
    if let failure: Failure = outcome.failure {
      try database.run(
        "INSERT INTO failures VALUES (?, ?, ?, ?, ?, ?, ?, ?)", id, run.job, run.finishedAt,
        failure.stage.rawValue,
        failure.kind.rawValue, failure.message, failure.hint, run.retryAt)
      try database.run("UPDATE jobs SET last_failure_run = ? WHERE job = ?", id, run.job)
    }
    return id
  }

  package func leftovers() throws -> [Leftover] {
    try database.rows("SELECT * FROM runs WHERE state = 'running'").compactMap { Run(json: $0.json) }.map {
      run in
      let processes: [Row] = try database.rows(
        "SELECT pid, birth FROM run_processes WHERE run_id = ?", run.id)
      return Leftover(
        run: run,
        processes: processes.map {
          ProcessIdentity(pid: $0["pid"].integer ?? 0, birth: $0["birth"].text ?? "")
        })
    }
  }

  package func noteAgentStarted(sessions: Int, at now: Instant) throws {
    try database.run(
      "UPDATE agent SET pid = ?, sessions = ?, started_at = ?, stopped_at = NULL", ThisProcess.id, sessions,
      now)
  }

  package func noteAgentStopped(at now: Instant) throws {
    try database.run("UPDATE agent SET stopped_at = ?", now)
  }

  /// Removes some of the runs that ended before `cutoff`, but each job's latest success and failure.
  /// Returns whether more remain, so that a long backlog never holds the caller up.
  package func prune(before cutoff: Instant) throws -> Bool {
    let batch: Int = 2000
    try database.run(
      """
      DELETE FROM runs WHERE id IN (
        SELECT id FROM runs INDEXED BY runs_by_end
        WHERE finished_at < ?1 AND NOT EXISTS (
          SELECT 1 FROM jobs WHERE jobs.job = runs.job AND position IS NOT NULL AND runs.id IN (last_success_run, last_failure_run))
        LIMIT ?2)
      """, cutoff, batch)
    if database.changedRows == batch { return true }
    try database.run(
      "DELETE FROM jobs WHERE position IS NULL AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.job = jobs.job)")
    if database.changedRows > 0 {
      for table in ["items", "standing_warnings", "rhythms"] {
        try database.run("DELETE FROM \(table) WHERE job NOT IN (SELECT job FROM jobs)")
      }
    }
    return false
  }
}

extension Plan {
  /// Nil for a job that has no plan yet.
  fileprivate init?(_ row: Row) {
    guard row["work_signature"] != .null else { return nil }
    self.init(dueAt: row["next_run_at"].instant, reason: row["reason"].text ?? "")
    failures = min(max(0, row["consecutive_failures"].integer ?? 0), Int(Int32.max))
    endedAt = row["ended_at"].instant
    wait = row["wait_seconds"].span
    lastState = row["last_state"].text.flatMap(RunState.init)
    timingSignature = row["timing_signature"].text ?? ""
    workSignature = row["work_signature"].text ?? ""
    isPaused = row["paused"].isTrue
    isTriggered = row["triggered"].isTrue
    activeUntil = row["active_until"].instant
    announcedChanges = row["announced_changes"].integer ?? 0
    outputDigest = row["output_digest"].text
    owesWebhook = row["webhook_owed"].isTrue
  }
}
