import HTTP
import Model
import OS

/// An API whose refresh tokens are good for one use. `/token` trades them, and any other path needs the access token.
package final class TokenServer: Sendable {
  package let server: Server
  private let count = Locked(0)
  private let gate = Locked(true)

  package init() throws {
    server = try Server()
    server.answer { [count, gate] request in
      guard request.path == "/token" else {
        let given = request.headers["authorization"] ?? ""
        return given.hasPrefix("Bearer access-token-") ? "[1]" : Server.Reply(given, status: 401)
      }
      let given = request.field("refresh_token") ?? ""
      let number: Int? = count.withLock { count in
        guard given == "refresh-token-\(count)" || given == "new-login" else { return nil }
        count += 1
        return count
      }
      try? eventually("the test lets the reply go") { gate.withLock { $0 } }
      guard let number else {
        return Server.Reply(
          #"{"error":"invalid_grant","error_description":"\#(given) is spent"}"#, status: 400)
      }
      return
        #"{"access_token":"access-token-\#(number)","refresh_token":"refresh-token-\#(number)","expires_in":3600}"#
    }
  }

  /// The refresh tokens that were presented, in order.
  package var presented: [String] { server.requests.compactMap { $0.field("refresh_token") } }

  /// While it is false, a token is spent but its successor isn't sent.
  package func letReplies(go: Bool) { gate.withLock { $0 = go } }

  package func job(_ name: String, more: String = "") -> String {
    #"\#(name): {from: "\#(server.url("/rows"))", table: \#(name), auth: {oauth2: {token_url: "\#(server.url("/token"))", client_id: c, refresh_token: "${LOGIN}", \#(more)}}}"#
  }
}

extension Server.Request {
  /// Of a form in its body.
  package func field(_ name: String) -> String? {
    body.split(separator: "&").compactMap { $0.cut(at: "=") }.last { $0.before == name }?.after.percentDecoded
  }
}
