import CPostgres
import Formats
import Model

/// A test's own connection, which shares no code with freshet's.
package final class PostgresSession {
  private let handle: OpaquePointer?

  package init(port: Int, schema: String = "public") throws {
    handle = PQconnectdb(
      "host=127.0.0.1 port=\(port) user=shop dbname=postgres password=\(PostgresServer.password) options=-csearch_path=\(schema)"
    )
    guard PQstatus(handle) == CONNECTION_OK else { throw TestFault(String(cString: PQerrorMessage(handle))) }
    PQsetNoticeProcessor(handle, { _, _ in }, nil)
  }

  deinit { PQfinish(handle) }

  /// Those of the last statement, with each value as SQLite would give it.
  @discardableResult package func rows(_ script: String) throws -> [[JSON]] {
    let result = PQexec(handle, script)
    defer { PQclear(result) }
    guard [PGRES_COMMAND_OK, PGRES_TUPLES_OK].contains(PQresultStatus(result)) else {
      throw TestFault("\(String(cString: PQerrorMessage(handle))) in \(script)")
    }
    return (0..<PQntuples(result)).map { row in
      (0..<PQnfields(result)).map { column in
        guard PQgetisnull(result, row, column) == 0 else { return .null }
        let text = String(cString: PQgetvalue(result, row, column))
        return switch PQftype(result, column) {
        case 16: (text == "t" ? 1 : 0).json
        case 20, 21, 23, 1700: .number(text)
        case 700, 701: Double(text).json
        case 3802: (JSON(parsing: text.utf8)?.text).json
        default: text.json
        }
      }
    }
  }
}
