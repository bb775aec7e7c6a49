import Bytes
import HTTP
import Model
import Running

/// One kind of `auth`. It sees only the requests that go to the job's own origin.
package protocol Authorizer: Sendable {
  /// Nil if the job's `auth` is of another kind.
  init?(for options: HTTPOptions, network: Network, placeholders: Placeholders) throws

  /// Those that let the request in. A header of the job's own wins over one of the same name.
  func headers(for request: Request, in run: RunContext) throws -> [Header]

  /// After a 401: those to send the request again with, or nil if no others can be had.
  func headers(replacing refused: [Header], in run: RunContext) throws -> [Header]?
}

extension Authorizer {
  package func headers(replacing refused: [Header], in run: RunContext) -> [Header]? { nil }
}

extension Placeholders {
  /// Also hides a value that is written out in the config.
  func fill(secret template: Template) throws(Failure) -> String {
    let value: String = try fill(template)
    hide(value, as: template.constant == nil ? template.description : "***")
    return value
  }
}

extension Header {
  init(bearer token: String) { self.init("Authorization", "Bearer " + token) }

  init(user: String, password: String, hiddenBy placeholders: Placeholders) {
    let encoded: String = "\(user):\(password)".base64
    placeholders.hide(encoded, as: "***")
    self.init("Authorization", "Basic " + encoded)
  }
}
