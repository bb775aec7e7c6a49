import Model
import OS
import Running
import Tables

/// Keeps tables in PostgreSQL, where agents on several machines may write.
package struct PostgresStore: TableStore {
  private let pool: ConnectionPool = ConnectionPool()

  /// A time with no zone is UTC, wherever the server is. Compiling a query of many columns takes longer than it saves.
  private static let settings: String =
    ValueType.settings + "; SET LOCAL TimeZone = UTC; SET LOCAL jit = off; " + TableLock.usualPatience

  /// Each statement must see what was committed while the lock was waited for.
  private static let writing: String =
    "BEGIN ISOLATION LEVEL READ COMMITTED; \(settings); SET LOCAL work_mem = '32MB'"
  private static let reading: String = "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY; \(settings)"

  package static let isShared: Bool = true

  package static func claims(_ table: TableJob) -> Bool { table.server != nil }

  package init() {}

  package func recall(_ table: TableJob, in run: RunContext) throws -> Recollection {
    try read(beside: table, in: run) { state in
      try TableLock(on: [table], tap: nil, in: state).take(toWrite: false, in: run)
      return try state.recall(table)
    }
  }

  package func glance(at table: TableJob, in run: RunContext) throws -> Recollection {
    try read(beside: table, in: run) { try $0.recall(table, for: run.job.name) { _ in true } }
  }

  package func holdsRows(of table: TableJob, in run: RunContext) throws -> Bool {
    try read(beside: table, in: run) { state in
      try TableLock(on: [table], tap: nil, in: state).take(toWrite: false, in: run)
      return try !state.open(table).isEmpty()
    }
  }

  package func recallTap(beside table: TableJob, in run: RunContext) throws -> TapState? {
    try read(beside: table, in: run) { try $0.recallTap(of: run.job.name, beside: table) }
  }

  package func answer(_ query: String, since: Instant, beside table: TableJob, in run: RunContext) throws
    -> QueryAnswer
  {
    try lend(beside: table, opening: "BEGIN READ ONLY; " + ValueType.settings, in: run) { connection in
      connection.endWait()
      do {
        let marks = QueryMarks(in: query, mark: QueryAnswer.mark)
        let (columns, parameterCount) = try connection.prepare(marks.numbered)
        guard !columns.isEmpty, parameterCount == marks.count else { throw Failure.notAnEach }
        var rows: [[Stored]] = []
        try connection.forEachRow(with: Array(repeating: since.iso, count: marks.count)) {
          rows.append(try $0.values)
        }
        return QueryAnswer(columns: columns.map(\.name), rows: rows)
      } catch let error as PostgresError where error.isOfTheStatement {
        throw error.code == "25006" ? Failure.notAnEach : Failure.each(failedWith: error.message)
      }
    }
  }

  package func commit(_ load: Load, in run: RunContext) throws -> [TableReceipt] {
    var isInDoubt: Bool = false
    do {
      return try lend(beside: load.job, opening: PostgresStore.writing, in: run) { connection in
        let state = PostgresState(on: connection, for: run.job.name)
        let tables: [TableJob] = load.job.all + load.recalled.tables.map(\.table)
        try state.migrate(schemasOf: tables, reopening: run.options.isDry ? nil : PostgresStore.writing)
        try TableLock(on: tables, tap: load.recalled.tap.map { (run.job.name, $0.table) }, in: state)
          .take(toWrite: true, in: run)
        for table in load.job.all where !load.tables.isEmpty { try state.open(table).lockAsWriter() }
        connection.endWait()
        let receipts: [TableReceipt] = try PostgresTransaction(state: state).write(load, in: run)
        try connection.execute("SET CONSTRAINTS ALL IMMEDIATE")
        isInDoubt = !run.options.isDry
        if isInDoubt { try connection.execute("COMMIT") }
        return receipts
      }
    } catch var failure as Failure where failure.kind == .network {
      if isInDoubt {
        failure.hint =
          "the connection ended during the commit, so all of the run or none has landed; the next one finds out"
      } else if isSuperseded(load, in: run) {
        throw Superseded()
      }
      throw failure
    }
  }

  package func close() { pool.closeAll() }

  /// Another agent ends the session of one that stands still.
  private func isSuperseded(_ load: Load, in run: RunContext) -> Bool {
    let stands: Bool? = try? read(beside: load.job, in: run) {
      try $0.stand(as: load.recalled, for: run.job.name)
    }
    return stands == false
  }

  private func read<Result>(
    beside table: TableJob, in run: RunContext, _ body: (PostgresState) throws -> Result
  )
    throws -> Result
  {
    try lend(beside: table, opening: PostgresStore.reading, in: run) {
      try body(PostgresState(on: $0, for: run.job.name))
    }
  }

  private func lend<Result>(
    beside table: TableJob, opening: String, in run: RunContext, _ body: (Connection) throws -> Result
  ) throws -> Result {
    let url: String = try run.placeholders.fill(login: table.server ?? Template(literal: ""))
    guard url.isPostgresAddress else {
      throw Failure(
        .persist, .config, "\(table.database) no longer is a postgresql:// URL",
        hint: "mend it, or restart freshet")
    }
    do {
      return try pool.lend(to: url, opening: opening, in: run, body)
    } catch let error as PostgresError {
      throw error.failure
    }
  }
}
