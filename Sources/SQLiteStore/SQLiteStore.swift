import Model
import Running
import SQLite
import Tables

/// Keeps tables in SQLite files. It takes any `database` that no store before it has taken.
package struct SQLiteStore: TableStore {
  private let destinations: Destinations = Destinations()

  package static func claims(_ database: String) -> Bool { true }

  package static func parts(of table: TableJob) throws -> [String: PartState] {
    try PartState.all(of: table, in: Database(path: table.database, access: .readOnly))
  }

  package init() {}

  package func recall(_ table: TableJob, in run: RunContext) throws -> TableMemory? {
    try destinations.reading(table.database, in: run) { database in
      guard let state = try TableState(of: table.table, in: database), state.job == run.job.name,
        state.signature == table.contentSignature
      else { return nil }
      return try TableMemory(
        state: state, parts: PartState.all(of: table, in: database),
        fields: ColumnMap.knownFields(of: table.table, in: database),
        isIntact: state.isIntact(table, in: database))
    }
  }

  package func holdsRows(of table: TableJob, in run: RunContext) throws -> Bool {
    try destinations.reading(table.database, in: run) { try !TableSchema(table.table, in: $0).isEmpty() }
      ?? false
  }

  package func recallTap(from database: String, in run: RunContext) throws -> TapState? {
    try destinations.reading(database, in: run) { try TapState(of: run.job.name, in: $0) }
  }

  package func answer(_ query: String, since: Instant, from database: String, in run: RunContext) throws
    -> QueryAnswer
  {
    try destinations.reading(database, in: run) { try answer(query, since: since, from: $0) }
      ?? answer(query, since: since, from: Database(path: ""))
  }

  package func commit(_ load: Load, in run: RunContext) throws -> [TableReceipt] {
    try destinations.writing(load.job.database, in: run) { database in
      for update in load.stateUpdates { try save(update, in: database) }
      var receipts: [TableReceipt] = []
      var missing: [String: RowSet] = [:]
      for table in load.tables {
        do {
          receipts += try FamilyWriter(of: load, database: database, run: run).write(table)
        } catch let removal as UnconfirmedRemoval {
          // All will be undone, but one second read must be enough for every table.
          missing.merge(removal.rows) { $1 }
        }
      }
      guard missing.isEmpty else { throw UnconfirmedRemoval(rows: missing) }
      try TableChecks.run(load.job.allChecks, in: database)
      try load.tap?.save(as: run.job.name, in: database)
      return receipts
    }
  }

  /// Leaves each database as one whole file.
  package func close() { destinations.closeAll() }

  private func save(_ update: StateUpdate, in database: Database) throws {
    guard try TableState(of: update.table, in: database)?.changes == update.state.changes else { return }
    try TableState.migrator.migrateInTransaction(database)
    try update.state.save(as: update.table, in: database)
    try PartState.save(update.stateChanges, of: update.table, in: database)
  }

  private func answer(_ query: String, since: Instant, from database: Database) throws -> QueryAnswer {
    do {
      let statement: Statement = try database.prepare(query)
      let columns: [String] = statement.columnNames
      guard statement.isReadOnly, !columns.isEmpty,
        statement.parameterNames.allSatisfy({ $0 == ":last_success" })
      else {
        throw Failure(
          .fetch, .config, "`each` must be a query that only reads, with no parameter but :last_success")
      }
      if !statement.parameterNames.isEmpty { try statement.bind(since.stored, at: 0) }
      var rows: [[Stored]] = []
      // No request can be made of a blob.
      while try statement.step() { rows.append(statement.row().values.map { $0.blob == nil ? $0 : .null }) }
      return QueryAnswer(columns: columns, rows: rows)
    } catch let error as SQLiteError where error.isInStatement {
      throw Failure(
        .fetch, .config, "`each` can't be run: \(error.message)",
        hint: "if it reads another job's table, that job must have run first")
    }
  }
}
