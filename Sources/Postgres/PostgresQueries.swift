import Formats
import Model
import Running
import Tables

/// Puts a job's `sql` to a PostgreSQL server, in a transaction that can't write and is never committed.
package enum PostgresQueries: QueryEngine {
  /// These change only how values are written. The time zone stays, since a query's meaning depends on it.
  private static let opening: String =
    "BEGIN READ ONLY; SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex"

  package static func claims(_ address: String) -> Bool { address.isPostgresAddress }

  package static func run(
    _ query: String, cursor: JSON, at address: String, into rows: ResultRows, in run: RunContext
  ) throws {
    do {
      let connection: Connection = try .open(address, until: run.stop) {
        run.placeholders.hide($0, as: "***")
      }
      try connection.execute(opening)
      let marks = QueryMarks(in: query)
      let (columns, parameterCount) = try connection.prepare(marks.numbered)
      guard !columns.isEmpty, parameterCount == marks.count else { throw Failure.notAQuery }
      try rows.name(columns.map(\.name))
      let types: [ValueType] = columns.map { ValueType(of: $0.type) }
      try connection.forEachRow(with: Array(repeating: cursor.scalarText, count: marks.count)) { row in
        try rows.addRow {
          for column in types.indices { try types[column].add(row.text(at: column), to: column, of: rows) }
        }
      }
    } catch let error as PostgresError {
      throw Failure(.fetch, error.kind, "PostgreSQL: \(error.message)", hint: error.hint)
    }
  }
}
