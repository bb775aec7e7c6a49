import Model
import OS
import Running

/// Keeps two agents from one table for the rest of a transaction. It is advisory, so it holds up nobody else.
///
/// An agent that is frozen in its commit would hold it for ever. So its session is ended, which undoes its work.
struct TableLock {
  private let connection: Connection

  /// In rising order, so that no two agents wait for each other.
  private let locks: [(key: Int64, name: String)]

  static let usualPatience: String = "SET LOCAL lock_timeout = '15s'"
  private static let patience: TimeSpan = .seconds(15)
  private static let standstill: TimeSpan = .seconds(10)

  init(on tables: [TableJob], tap: (job: String, table: TableJob)?, in state: PostgresState) throws {
    connection = state.connection
    var names: [Int64: String] = [:]
    func add(_ identity: String, beside table: TableJob, as name: String) throws {
      names[Int64("\(try state.schema(of: table))\0\(identity)".stableHash >> 1)] = name
    }
    for table in tables { try add(table.nameInSchema, beside: table, as: "`\(table.table.excerpt())`") }
    if let tap { try add("\0" + tap.job, beside: tap.table, as: "the tap's state") }
    locks = names.sorted { $0.key < $1.key }.map { ($0, $1) }
  }

  func take(toWrite: Bool, in run: RunContext) throws {
    for lock in locks {
      let attempt = "SELECT pg_try_advisory_xact_lock\(toWrite ? "" : "_shared")(\(lock.key))"
      let began: TimeSpan = SystemClock.steady()
      var standing: [String: TimeSpan] = [:]
      var pause = TimeSpan(milliseconds: 5)
      while try !connection.value(attempt).isTrue {
        guard SystemClock.steady() < began + TableLock.patience else {
          throw Failure(
            .persist, .storage, "another agent has been writing \(lock.name) for over \(TableLock.patience)",
            hint: "let only one have the job; to stop the other, end its session in pg_stat_activity")
        }
        if !run.options.isDry { try endFrozenHolders(of: lock.key, standing: &standing, in: run) }
        try run.stop.sleep(pause)
        pause = min(pause * 2, TimeSpan(milliseconds: 200))
      }
    }
  }

  /// `standing` says since when each has been seen waiting for its client at one point of its work.
  private func endFrozenHolders(of key: Int64, standing: inout [String: TimeSpan], in run: RunContext) throws
  {
    try connection.execute("SELECT pg_stat_clear_snapshot()")
    let holders: [Row] = try connection.rows(
      """
      SELECT pid, concat_ws(' ', pid, state_change, bytes_processed) AS point,
        state = 'idle in transaction' AND clock_timestamp() - state_change > '\(TableLock.standstill.milliseconds) ms' AS long_idle
      FROM pg_locks JOIN pg_stat_activity AS session USING (pid) LEFT JOIN pg_stat_progress_copy USING (pid)
      WHERE locktype = 'advisory' AND granted AND classid = \(key >> 32) AND objid = \(key & 0xffff_ffff) AND objsubid = 1
        AND session.datname = current_database() AND usename = session_user AND wait_event_type = 'Client'
      """)
    let now: TimeSpan = SystemClock.steady()
    standing = holders.compactMap { $0["point"].text }.reduce(into: [:]) { $0[$1] = standing[$1] ?? now }
    for holder in holders
    where holder["long_idle"].isTrue
      || now >= (standing[holder["point"].text ?? ""] ?? now) + TableLock.standstill
    {
      try connection.execute("SELECT pg_terminate_backend(\(holder["pid"].literal))")
      run.remark(
        "it ended the session of another agent, which had stood still in its commit for \(TableLock.standstill)"
      )
    }
  }
}
