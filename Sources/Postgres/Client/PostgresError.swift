import CPostgres
import Model

struct PostgresError: Error {
  let kind: Failure.Kind
  let message: String
  var hint: String?

  /// The SQLSTATE.
  var code: String = ""
  var detail: String?

  /// What the server was doing, such as which line of a COPY it was reading.
  var context: String?

  var isOfAValue: Bool { code.hasPrefix("22") || code.hasPrefix("54") }
  var isDuplicate: Bool { code == "23505" }
  var isLockTimeout: Bool { code == "55P03" }

  /// As opposed to the server or the connection.
  var isOfTheStatement: Bool { [.config, .data, .auth].contains(kind) }

  /// For one that ends a commit, or a look at the state.
  var failure: Failure {
    let text: String = "PostgreSQL: " + message + (detail.map { " (\($0))" } ?? "")
    if isLockTimeout {
      return Failure(
        .persist, .storage, text, hint: "another session holds a lock on the table; end its transaction")
    }
    guard kind == .data, !isOfAValue else { return Failure(.persist, kind, text, hint: hint) }
    return Failure(
      .persist, .storage, text,
      hint: hint
        ?? (code.hasPrefix("40") ? nil : "a constraint or trigger on the table refuses the source's data"))
  }
}

extension PostgresError {
  /// Before there is a session, libpq gives no code.
  init(connecting connection: OpaquePointer?) {
    let text: String = PostgresError.line(PQerrorMessage(connection))
    if ["authentication failed", "no password supplied", "pg_hba.conf", "FATAL: role"].contains(
      where: text.contains)
    {
      self.init(kind: .auth, message: text, hint: "check the user and password in the URL")
    } else {
      self.init(
        kind: text.contains("FATAL: database") ? .config : .network, message: text,
        hint: "check the URL, and that the server is up")
    }
  }

  init(of connection: OpaquePointer) {
    self.init(kind: .network, message: PostgresError.line(PQerrorMessage(connection)))
  }

  init(in result: OpaquePointer) {
    func field(_ code: Unicode.Scalar) -> String? {
      PQresultErrorField(result, Int32(code.value)).map { PostgresError.line($0) }
    }
    let state: String = field("C") ?? "08"
    let kind: Failure.Kind =
      switch state.prefix(2) {
      case _ where state == "42501": .auth
      case _ where state == "57014": .timeout
      case "08", "57": .network
      case "0A", "25", "3F", "42": .config
      case "53", "55", "58", "XX": .storage
      default: .data
      }
    self.init(
      kind: kind, message: field("M") ?? PostgresError.line(PQresultErrorMessage(result)),
      hint: field("H"), code: state, detail: field("D"), context: field("W"))
  }

  private static func line(_ text: UnsafePointer<CChar>?) -> String {
    (text.map { String(cString: $0) } ?? "").split(whereSeparator: \.isWhitespace).joined(separator: " ")
      .excerpt(500)
  }
}
