import Model
import SQLite

/// A job's `validate`: queries that see the load inside its transaction, and undo it by returning a row.
enum TableChecks {
  static func run(_ queries: [String], in database: Database) throws {
    for query in queries {
      do {
        try run(query, in: database)
      } catch let error as SQLiteError where error.isInStatement {
        throw Failure(
          .validate, .config, "`validate` can't be run: \(error.message), in \(query.excerpt(200))",
          hint: "for a table, it is a SQL query on the job's database, or a list of them")
      }
    }
  }

  private static func run(_ query: String, in database: Database) throws {
    let statement: Statement = try database.prepareStrictly(query)
    guard statement.isReadOnly, !statement.columnNames.isEmpty, statement.parameterNames.isEmpty else {
      throw Failure(
        .validate, .config,
        "`validate` must be a query that only reads, with no parameter: \(query.excerpt(200))")
    }
    guard try statement.step() else { return }
    let row: [String] = zip(statement.columnNames, statement.row().values).prefix(8).map {
      "\($0.excerpt()) = \($1.blob == nil ? $1.json.text.excerpt() : "a blob")"
    }
    throw Failure(
      .validate, .data, "`validate` found a row (\(row.joined(separator: ", "))) with \(query.excerpt(200))",
      hint:
        "nothing was committed; a check passes only if it returns no rows, so have it select what is wrong")
  }
}
