import Model
import SQLite

/// The questions that `status JOB` and the report ask. Long histories are summed up in SQL, so the
/// answers stay small.
extension RunLogReader {
  /// The runs of one job that began in one stretch of time.
  package struct Bucket: Sendable {
    package let index: Int
    package let runs: Int
    package let failures: Int
    package let changes: Int

    /// Rows or files added, updated and removed.
    package let touched: Int
    package let meanDuration: TimeSpan
  }

  package struct FailureGroup: Sendable {
    package let job: String

    /// The latest of them.
    package let failure: Failure
    package let count: Int
    package let lastAt: Instant?
  }

  /// The number in each state, and the first few, failed ones first.
  package func items(of job: String, limit: Int) throws -> (counts: [Item.State: Int], first: [Item]) {
    var counts: [Item.State: Int] = [:]
    for row in try rows("SELECT state, count(*) AS number FROM items WHERE job = ? GROUP BY state", job) {
      if let state: Item.State = row["state"].text.flatMap(Item.State.init) {
        counts[state] = row["number"].integer
      }
    }
    let first: [Item] = try rows(
      "SELECT * FROM items WHERE job = ? ORDER BY state != 'failed', state != 'new', rowid LIMIT ?", job,
      limit
    ).map { row in
      var item: Item = Item(
        name: row["name"].text ?? "", state: row["state"].text.flatMap(Item.State.init) ?? .new,
        url: row["url"].text)
      item.bytes = row["bytes"].integer
      item.sha256 = row["sha256"].text
      item.message = row["message"].text
      return item
    }
    return (counts, first)
  }

  package func rhythm(of job: String) throws -> [UInt8]? {
    try rows("SELECT rhythm FROM rhythms WHERE job = ?", job).first?["rhythm"].blob
  }

  package func firstRunAt() throws -> Instant? {
    try rows("SELECT started_at FROM runs ORDER BY id LIMIT 1").first?["started_at"].instant
  }

  /// Bucket 0 begins at `start`. Those without a run are left out.
  package func buckets(of job: String, from start: Instant, each size: TimeSpan) throws -> [Bucket] {
    try rows(
      """
      SELECT CAST((julianday(started_at) - julianday(?2)) * 86400 / ?3 AS INTEGER) AS bucket, count(*) AS runs,
        sum(state = 'failed') AS failures, sum(state = 'changed') AS changes, sum(added + updated + removed) AS touched, avg(seconds) AS seconds
      FROM runs WHERE job = ?1 AND started_at >= ?2 GROUP BY bucket ORDER BY bucket
      """, job, start, size
    ).map { row in
      Bucket(
        index: row["bucket"].integer ?? 0, runs: row["runs"].integer ?? 0,
        failures: row["failures"].integer ?? 0,
        changes: row["changes"].integer ?? 0, touched: row["touched"].integer ?? 0,
        meanDuration: row["seconds"].span ?? .zero)
    }
  }

  /// By job, stage and kind, the most frequent first.
  package func failureGroups(limit: Int) throws -> [FailureGroup] {
    try rows(
      "SELECT *, max(failed_at) AS last, count(*) AS number FROM failures GROUP BY job, stage, kind ORDER BY number DESC LIMIT ?",
      limit
    ).map { row in
      let failure: Failure = Failure(
        row["stage"].text.flatMap(Failure.Stage.init) ?? .fetch,
        row["kind"].text.flatMap(Failure.Kind.init) ?? .data, row["message"].text ?? "",
        hint: row["hint"].text)
      return FailureGroup(
        job: row["job"].text ?? "", failure: failure, count: row["number"].integer ?? 0,
        lastAt: row["last"].instant)
    }
  }
}
