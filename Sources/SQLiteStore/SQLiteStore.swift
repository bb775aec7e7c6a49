import Model
import Running
import SQLite
import Tables

/// Keeps tables in SQLite files. It takes any `database` that no store before it has taken.
package struct SQLiteStore: TableStore {
  private let destinations: Destinations = Destinations()

  package static let isShared: Bool = false

  package static func claims(_ table: TableJob) -> Bool { true }

  package init() {}

  package func recall(_ table: TableJob, in run: RunContext) throws -> Recollection {
    try destinations.reading(table.database, in: run) {
      try SQLiteState(database: $0).recall(table, for: run.job.name)
    } ?? .blank
  }

  package func glance(at table: TableJob, in run: RunContext) throws -> Recollection {
    try SQLiteState(database: Database(path: table.database, access: .readOnly)).recall(
      table, for: run.job.name)
  }

  package func holdsRows(of table: TableJob, in run: RunContext) throws -> Bool {
    try destinations.reading(table.database, in: run) { try !TableSchema(table.table, in: $0).isEmpty() }
      ?? false
  }

  package func recallTap(beside table: TableJob, in run: RunContext) throws -> TapState? {
    try destinations.reading(table.database, in: run) {
      try SQLiteState(database: $0).recallTap(of: run.job.name, beside: table)
    }
  }

  package func answer(_ query: String, since: Instant, beside table: TableJob, in run: RunContext) throws
    -> QueryAnswer
  {
    try destinations.reading(table.database, in: run) { try answer(query, since: since, from: $0) }
      ?? answer(query, since: since, from: Database(path: ""))
  }

  package func commit(_ load: Load, in run: RunContext) throws -> [TableReceipt] {
    try destinations.writing(load.job.database, in: run) { database in
      try SQLiteState.migrator.migrateInTransaction(database)
      return try SQLiteTransaction(database: database, configPath: run.environment.configPath).write(
        load, in: run)
    }
  }

  /// Leaves each database as one whole file.
  package func close() { destinations.closeAll() }

  private func answer(_ query: String, since: Instant, from database: Database) throws -> QueryAnswer {
    do {
      let statement: Statement = try database.prepare(query)
      let columns: [String] = statement.columnNames
      guard statement.isReadOnly, !columns.isEmpty,
        statement.parameterNames.allSatisfy({ $0 == QueryAnswer.mark })
      else { throw Failure.notAnEach }
      if !statement.parameterNames.isEmpty { try statement.bind(since.stored, at: 0) }
      var rows: [[Stored]] = []
      while try statement.step() { rows.append(statement.row().values) }
      return QueryAnswer(columns: columns, rows: rows)
    } catch let error as SQLiteError where error.isInStatement {
      throw Failure.each(failedWith: error.message)
    }
  }
}
