import Model
import SQLite

package enum Health: String, CaseIterable, Sendable {
  case paused
  case failing
  case stale
  case new
  case fresh
}

/// A row of `job_status`, with the runs that explain it.
package struct JobStatus: Sendable, JSONConvertible {
  package let job: String
  package var health: Health = .new
  package var lastRunAt: Instant?
  package var lastSuccessAt: Instant?
  package var lastChangeAt: Instant?
  package var nextRunAt: Instant?
  package var reason: String = "new job"
  package var consecutiveFailures: Int = 0
  package var warnings: [String] = []
  package var running: Run?

  /// Set while it lacks only a session, which only a live process can tell.
  package var waitingSince: Instant? {
    didSet { if waitingSince != nil { reason = "waiting for a session" } }
  }

  /// Those that are due, with any that is running.
  package var pendingHooks: Int = 0

  /// The oldest first.
  package var recentStates: [RunState] = []
  package static let recentLimit: Int = 16

  /// The latest run that failed, however long ago.
  package var lastFailure: Run?

  /// For a job that the run log hasn't met yet.
  package init(job: String, plan: Plan) { (self.job, nextRunAt, reason) = (job, plan.dueAt, plan.reason) }

  init(_ row: Row) {
    job = row["job"].text ?? ""
    health = row["health"].text.flatMap(Health.init) ?? .new
    lastRunAt = row["last_run_at"].instant
    lastSuccessAt = row["last_success_at"].instant
    lastChangeAt = row["last_change_at"].instant
    nextRunAt = row["next_run_at"].instant
    reason = row["reason"].text ?? ""
    consecutiveFailures = row["consecutive_failures"].integer ?? 0
    warnings = row["warnings"].text?.lines ?? []
  }

  package var json: JSON {
    JSON([
      "job": job, "health": health.rawValue, "last_run_at": lastRunAt, "last_success_at": lastSuccessAt,
      "last_change_at": lastChangeAt, "next_run_at": nextRunAt, "reason": reason,
      "consecutive_failures": consecutiveFailures, "running": running != nil,
      "warnings": warnings.isEmpty ? nil : warnings.joined(separator: "\n"),
      "waiting_since": waitingSince, "pending_hooks": pendingHooks,
      "recent": recentStates.map(\.rawValue),
      "last_failure": lastFailure.map { $0.json["failure"].adding(["run_id": $0.id]) },
    ])
  }
}
