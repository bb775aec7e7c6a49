import Bytes
import Model
import OS

/// Decides who may ask the listener, from a request's headers alone.
package struct Gate: Sendable {
  package enum Verdict {
    case admitted

    /// A page on the web can point its own name at loopback, and then read whatever answers there.
    case foreignHost
    case unauthorized
  }

  private let isOnLoopback: Bool
  private let token: String?

  package init(isOnLoopback: Bool, token: String?) {
    self.isOnLoopback = isOnLoopback
    self.token = token
  }

  package func verdict(host: String?, authorization: String?, needsToken: Bool) -> Verdict {
    if isOnLoopback, let host, !ListenAddress.isLoopback(host: host) { return .foreignHost }
    guard needsToken, let token else { return .admitted }
    return authorization.flatMap(Gate.token)?.isSecret(token) == true ? .admitted : .unauthorized
  }

  static func token(in authorization: String) -> String? {
    guard let parts: (before: String, after: String) = authorization.cut(at: " ") else { return nil }
    return switch parts.before.lowercased() {
    case "bearer": parts.after.trimmed
    case "basic": parts.after.decodedFromBase64?.cut(at: ":")?.after
    default: nil
    }
  }
}
