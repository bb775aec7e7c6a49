import CPostgres
import Model

struct PostgresError: Error {
  let kind: Failure.Kind
  let message: String
  var hint: String?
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
      case "53", "58", "XX": .storage
      default: .data
      }
    let own: String? =
      state == "25006"
      ? "`sql` may only read"
      : ["42P18", "42P08"].contains(state) ? "give :cursor its type, as in :cursor::timestamptz" : nil
    self.init(
      kind: kind, message: field("M") ?? PostgresError.line(PQresultErrorMessage(result)),
      hint: own ?? field("H"))
  }

  private static func line(_ text: UnsafePointer<CChar>?) -> String {
    (text.map { String(cString: $0) } ?? "").split(whereSeparator: \.isWhitespace).joined(separator: " ")
      .excerpt(500)
  }
}
