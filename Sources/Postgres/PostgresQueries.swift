import Formats
import Model
import Running
import Tables

/// Puts a job's `sql` to a PostgreSQL server, in a transaction that can't write and is never committed.
package enum PostgresQueries: QueryEngine {
  package static func claims(_ address: String) -> Bool { address.isPostgresAddress }

  package static func run(
    _ query: String, cursor: JSON, at address: String, into rows: ResultRows, in run: RunContext
  ) throws {
    do {
      let connection: Connection = try .open(address, until: run.stop) {
        run.placeholders.hide($0, as: "***")
      }
      try connection.execute("BEGIN READ ONLY; " + ValueType.settings)
      let marks = QueryMarks(in: query)
      let (columns, parameterCount) = try connection.prepare(marks.numbered)
      guard !columns.isEmpty, parameterCount == marks.count else { throw Failure.notAQuery }
      try rows.name(columns.map(\.name))
      let types: [ValueType] = columns.map { ValueType(of: $0.type) }
      try connection.forEachRow(with: Array(repeating: cursor.scalarText, count: marks.count)) { row in
        try rows.addRow {
          for column in types.indices {
            try types[column].lend(row.text(at: column)) { try rows.add($0.bytes, as: $0.kind, to: column) }
          }
        }
      }
    } catch let error as PostgresError {
      let own: String? =
        switch error.code {
        case "25006": "`sql` may only read"
        case "42P18", "42P08": "give :cursor its type, as in :cursor::timestamptz"
        case "42P01": "if another job makes it, that job must have run first; name it in `after`"
        default: nil
        }
      throw Failure(.fetch, error.kind, "PostgreSQL: \(error.message)", hint: own ?? error.hint)
    }
  }
}
