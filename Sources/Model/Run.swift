/// One run, as the run log keeps it.
package struct Run: Equatable, Sendable {
  /// Nil for a run that the log doesn't hold, such as a dry run.
  package var id: Int?
  package let job: String
  package let cause: RunCause
  package let session: Int
  package let queuedAt: Instant
  package let startedAt: Instant
  package var finishedAt: Instant?

  /// Measured on the steady clock, so it can differ from the gap between the two times.
  package var duration: TimeSpan?
  package var outcome: Outcome = Outcome(.running)
  package var retryAt: Instant?

  package init(job: String, cause: RunCause, session: Int, queuedAt: Instant, startedAt: Instant) {
    self.job = job
    self.cause = cause
    self.session = session
    self.queuedAt = queuedAt
    self.startedAt = startedAt
  }
}

extension Run: JSONConvertible {
  /// With the run log's column names.
  package var json: JSON {
    let failure: JSON? = outcome.failure.map {
      JSON([
        "failed_at": finishedAt, "stage": $0.stage.rawValue, "kind": $0.kind.rawValue,
        "message": $0.message, "hint": $0.hint, "retry_at": retryAt,
      ])
    }
    return JSON([
      "id": id, "job": job, "cause": cause.rawValue, "state": outcome.state.rawValue, "session": session,
      "queued_at": queuedAt, "started_at": startedAt, "finished_at": finishedAt,
      "seconds": duration?.seconds, "added": outcome.changes.added, "updated": outcome.changes.updated,
      "removed": outcome.changes.removed, "requests": outcome.requests, "bytes": outcome.bytes,
      "warnings": outcome.warnings.isEmpty ? nil : outcome.warnings.joined(separator: "\n"),
      "output": outcome.output, "failure": failure, "changes": outcome.changeList,
    ])
  }

  package init?(json: JSON) {
    func time(_ value: JSON) -> Instant? { value.string.flatMap { Instant(iso: $0) } }
    guard let job: String = json["job"].string,
      let cause: RunCause = json["cause"].string.flatMap(RunCause.init),
      let state: RunState = json["state"].string.flatMap(RunState.init),
      let queuedAt: Instant = time(json["queued_at"]), let startedAt: Instant = time(json["started_at"])
    else { return nil }
    self.init(
      job: job, cause: cause, session: json["session"].integer ?? 0, queuedAt: queuedAt, startedAt: startedAt)
    id = json["id"].integer
    finishedAt = time(json["finished_at"])
    duration = json["seconds"].real.map { TimeSpan(seconds: $0) }
    outcome.state = state
    outcome.changes = Changes(
      added: json["added"].integer ?? 0, updated: json["updated"].integer ?? 0,
      removed: json["removed"].integer ?? 0)
    outcome.changeList = json["changes"].elements.compactMap(Change.init)
    outcome.requests = json["requests"].integer ?? 0
    outcome.bytes = json["bytes"].integer ?? 0
    outcome.warnings = json["warnings"].string?.lines ?? []
    outcome.output = json["output"].string

    let failure: JSON = json["failure"]
    if let stage: Failure.Stage = failure["stage"].string.flatMap(Failure.Stage.init),
      let kind: Failure.Kind = failure["kind"].string.flatMap(Failure.Kind.init)
    {
      outcome.failure = Failure(stage, kind, failure["message"].string ?? "", hint: failure["hint"].string)
      retryAt = time(failure["retry_at"])
    }
  }
}
