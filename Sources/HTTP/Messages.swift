import Model

package struct Header: Equatable, Sendable {
  package let name: String
  package let value: String

  package init(_ name: String, _ value: String) {
    self.name = name
    self.value = value
  }

  package func isNamed(_ other: String) -> Bool {
    name.utf8.count == other.utf8.count && name.folded == other.folded
  }

  /// A line break in a value would start another header.
  package var isWellFormed: Bool { !value.utf8.contains { $0 == 0 || $0 == 10 || $0 == 13 } }
}

/// How a request gets to its server.
package struct ConnectionOptions: Sendable {
  /// Certificates to trust besides the system's.
  package var caFile: String?
  package var clientCertificate: String?
  package var clientKey: String?

  /// Nil goes by the environment, and an empty one is no proxy.
  package var proxy: String?

  package init() {}
}

package struct Request: Sendable {
  package var url: URL
  package var headers: [Header]
  package var method: String = "GET"
  package var body: String?

  /// Whether the file is gzip itself, so that the first such coding is no part of the transfer.
  package var keepsEncoding: Bool = false
  package var cookies: Cookies = Cookies()

  package var connection: ConnectionOptions = ConnectionOptions()

  package init(url: URL, headers: [Header] = []) {
    self.url = url
    self.headers = headers
  }

  package var isRepeatable: Bool { method.isRepeatableMethod }
}

/// A reply's status and headers. Its body goes to whoever asked, as it arrives.
package struct Response: Sendable {
  package internal(set) var status: Int = 0
  package internal(set) var reason: String = ""
  package internal(set) var headers: [Header] = []

  /// Of the body, as it came over the wire.
  package internal(set) var receivedBytes: Int = 0

  /// Whether a content coding is being undone.
  package internal(set) var isDecoded: Bool = false

  /// For a redirect: the request's cookies, with those that it set.
  package internal(set) var cookies: Cookies = Cookies()

  package subscript(name: String) -> String? { headers.last { $0.isNamed(name) }?.value }

  /// The items of a header that is a list, over all of its lines.
  func list(_ name: String) -> [String] {
    headers.filter { $0.isNamed(name) }.flatMap { $0.value.split(separator: ",").map(\.trimmed) }
  }

  package var isSuccess: Bool { (200..<300).contains(status) }
  package var isRedirect: Bool { [301, 302, 303, 307, 308].contains(status) }

  /// As `404 Not Found`.
  package var statusLine: String { "\(status) \(reason.excerpt())".trimmed }

  package var contentLength: Int? { self["Content-Length"].flatMap { Int($0) }.map { max($0, 0) } }

  package var mediaType: String? {
    self["Content-Type"].map { ($0.cut(at: ";")?.before ?? $0).trimmed.lowercased() }
  }

  package var charset: String? {
    self["Content-Type"]?.lowercased().cut(at: "charset=").map {
      String($0.after.prefix { $0 != ";" }.filter { $0 != "\"" && $0 != "'" }).trimmed
    }
  }
}

/// A request that got no whole reply.
package struct TransferError: Error {
  package enum Cause: Sendable {
    /// Nothing answered at that address.
    case unreachable

    /// The connection broke, or the body was cut short or damaged.
    case broken
    case silence
    case certificate

    /// The certificates to trust can't be read.
    case trustFile

    /// The client's own certificate or key can't be read.
    case identityFile

    /// The server wants another certificate of the client's, or has none that it needs.
    case identity
    case proxyLogin

    /// The body has a content coding that can't be undone.
    case coding
    case other
  }

  package let cause: Cause
  package let message: String
}
