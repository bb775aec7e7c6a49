import Fetch
import Formats
import HTTP
import Model
import OS
import Running
import SQLite
import Tables

/// Puts a job's `sql` to a SQLite file. It takes any address that no engine before it has taken.
///
/// The connection is its own and can't write, so a long query holds up no job on that database.
package enum SQLiteQueries: QueryEngine {
  package static func claims(_ address: String) -> Bool { true }

  package static func run(
    _ query: String, cursor: JSON, at address: String, into rows: ResultRows, in run: RunContext
  ) throws {
    guard let path: String = LocalFiles.path(of: address, from: run.environment.folder) else {
      throw Failure(
        .fetch, .config, "`sql` can't read \(address.withoutPassword.excerpt(200))",
        hint: "`from` must be the path of a SQLite file, or a postgresql:// URL")
    }
    let before: FileStatus? = FileSystem.status(of: path)
    let database: Database = try open(path, in: run)
    do {
      try read(try database.prepareStrictly(query), cursor: cursor, into: rows)
    } catch let error as SQLiteError where error.isInStatement {
      guard error.message.contains("no such table") else {
        throw Failure(.fetch, .config, "`sql` can't be run: \(error.message)")
      }
      throw Failure(
        .fetch, .config,
        "`sql` can't be run: \(error.message)\(before == nil ? ", since there is no \(path) yet" : "")",
        hint: "if another job makes it, that job must have run first; name it in `after`")
    }
    guard database.isFrozen, FileSystem.status(of: path) != before else { return }
    throw Failure(
      .fetch, .storage, "\(path) changed while it was read without a lock",
      hint: "let freshet write to its folder, which SQLite needs in order to share it")
  }

  private static func open(_ path: String, in run: RunContext) throws -> Database {
    // A query needs no table, so it may be the first job on its database.
    let isToBeMade: Bool = try path == run.job.destination && !FileSystem.isThere(path)
    if !isToBeMade, try !FileSystem.isThere(path) {
      throw Failure(
        .fetch, .storage, "there is no \(path)",
        hint: "check `from`; a relative path starts at the config's folder")
    }
    return try Database.openForReading(isToBeMade ? ":memory:" : path, until: run.stop)
  }

  private static func read(_ statement: Statement, cursor: JSON, into rows: ResultRows) throws {
    let columns: [String] = statement.columnNames
    guard statement.isReadOnly, !columns.isEmpty,
      statement.parameterNames.allSatisfy({ $0 == QueryMarks.mark })
    else {
      throw Failure.notAQuery
    }
    if !statement.parameterNames.isEmpty {
      try statement.bind(
        cursor.integer?.stored ?? cursor.real.map(Stored.real) ?? cursor.string.stored, at: 0)
    }
    try rows.name(columns)
    while try statement.step() {
      try rows.addRow {
        for column in columns.indices { try rows.add(statement.value(at: column), to: column) }
      }
    }
  }
}
