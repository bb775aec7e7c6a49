import CCurl
import Model

/// An http or https address, parsed by libcurl so that what is checked is what is fetched.
package struct URL: Hashable, Sendable {
  /// Without the fragment, which is never sent.
  package let text: String
  package let isSecure: Bool
  package let host: String
  private let port: String
  package let path: String

  /// Scheme, host and port: the bounds within which credentials may travel.
  package let origin: String

  /// Nil unless it is a well-formed http or https URL. A relative one starts at `base`.
  package init?(_ reference: String, relativeTo base: URL? = nil) {
    guard let parser: OpaquePointer = curl_url() else { return nil }
    defer { curl_url_cleanup(parser) }
    func part(_ name: CURLUPart, flags: Int32 = 0) -> String? {
      var text: UnsafeMutablePointer<CChar>?
      guard curl_url_get(parser, name, &text, UInt32(flags)) == CURLUE_OK, let text else { return nil }
      defer { curl_free(text) }
      return String(cString: text)
    }
    var escaped: String = URL.escapingIllegalBytes(reference.trimmed)
    if let base {
      guard curl_url_set(parser, CURLUPART_URL, base.text, 0) == CURLUE_OK else { return nil }
      // Some versions of libcurl drop the last path segment before a bare query.
      if escaped.utf8.first == UInt8(ascii: "?") { escaped = base.withoutQuery + escaped }
    }
    guard curl_url_set(parser, CURLUPART_URL, escaped, 0) == CURLUE_OK,
      curl_url_set(parser, CURLUPART_FRAGMENT, nil, 0) == CURLUE_OK,
      part(CURLUPART_HOST)?.utf8.allSatisfy({ $0 < 128 }) == true
        || freshet_curl_encode_host(parser) == CURLUE_OK,
      let text: String = part(CURLUPART_URL), text.isWebAddress, let scheme: String = text.urlScheme,
      let host: String = part(CURLUPART_HOST),
      let port: String = part(CURLUPART_PORT, flags: CURLU_DEFAULT_PORT)
    else { return nil }
    self.text = text
    self.host = host.lowercased()
    self.port = port
    isSecure = scheme == "https"
    path = part(CURLUPART_PATH) ?? "/"
    origin = "\(scheme)://\(host.lowercased()):\(port)"
  }

  private init(_ url: URL, text: String) {
    self.text = text
    isSecure = url.isSecure
    host = url.host
    port = url.port
    path = url.path
    origin = url.origin
  }

  package var withoutQuery: String { text.cut(at: "?")?.before ?? text }

  /// For messages: a password in it is hidden.
  package var shown: String { text.withoutPassword }

  /// The `user:password` before the host.
  package var login: String? { text.aroundLogin?.login }

  package func with(login: String?) -> URL {
    guard login != self.login, let parts: String.AroundLogin = text.aroundLogin else { return self }
    return URL(self, text: parts.scheme + (login.map { $0 + "@" } ?? "") + parts.rest)
  }

  /// Whether this is https on the host where `other` is http.
  package func isUpgrade(of other: URL) -> Bool { isSecure && !other.isSecure && host == other.host }

  /// This http address at the https origin that gave it, as a server behind a proxy means it. Nil
  /// if it has another host, or a port that may be another service's.
  package func secured(like giver: URL) -> URL? {
    guard giver.isUpgrade(of: self), ["80", giver.port].contains(port),
      let rest: String = text.aroundLogin?.rest,
      let authority: Substring = giver.text.aroundLogin?.rest.prefix(while: { $0 != "/" })
    else { return nil }
    return URL("https://" + authority + rest.drop { $0 != "/" })?.with(login: login)
  }

  /// With these query parameters, in place of any of the same name. The rest stays as it was written.
  package func setting(_ parameters: [(name: String, value: String)]) -> URL {
    guard !parameters.isEmpty else { return self }
    let names: Set<String> = Set(parameters.map(\.name))
    let kept: [String] = (text.cut(at: "?")?.after ?? "").split(separator: "&").map(String.init).filter {
      !names.contains(($0.cut(at: "=")?.before ?? $0).percentDecoded)
    }
    let added: [String] = parameters.map { "\($0.name.percentEncoded)=\($0.value.percentEncoded)" }
    return URL(self, text: withoutQuery + "?" + (kept + added).joined(separator: "&"))
  }

  /// People and servers write spaces and accents in URLs. A host name keeps its accents, for IDNA.
  private static func escapingIllegalBytes(_ text: String) -> String {
    let bytes: [UInt8] = Array(text.utf8)
    let hostStart: Int? = text.urlScheme.map { $0.utf8.count + 3 }
    let hostEnd: Int =
      hostStart.map { bytes[$0...].firstIndex(where: "/?#".utf8.contains) ?? bytes.count } ?? 0
    let rest: String = String(utf8: bytes[hostEnd...]).percentEncoded { $0.value > 32 && $0.value < 127 }
    return String(utf8: bytes[..<hostEnd]).percentEncoded { $0.value >= 32 } + rest
  }
}

extension String {
  fileprivate typealias AroundLogin = (scheme: String, login: String?, rest: String)

  /// A URL with the user and password in it hidden.
  package var withoutPassword: String {
    guard let parts: AroundLogin = aroundLogin, parts.login != nil else { return withoutPasswordParameters }
    return "\(parts.scheme)***@\(parts.rest)".withoutPasswordParameters
  }

  /// The same, however often the password is changed.
  package var withUserOnly: String {
    guard let parts: AroundLogin = aroundLogin, let login: String = parts.login else {
      return withoutPasswordParameters
    }
    return "\(parts.scheme)\(login.prefix { $0 != ":" })@\(parts.rest)".withoutPasswordParameters
  }

  /// Those in a URL or a connection string.
  package var passwords: [String] {
    (aroundLogin?.login?.cut(at: ":").map { [$0.after.percentDecoded] } ?? []) + passwordValues
  }

  /// A web address keeps its query, by which its rows are stored.
  private var withoutPasswordParameters: String {
    guard isPostgresAddress else { return self }
    return passwordValues.sorted { $0.count > $1.count }.reduce(self) {
      $0.replacing("password=" + $1, with: "password=***")
    }
  }

  fileprivate var aroundLogin: AroundLogin? {
    guard let parts: (before: String, after: String) = cut(at: "://") else { return nil }
    let bytes: [UInt8] = Array(parts.after.utf8)
    guard let end: Int = bytes.prefix(while: { !"/?#".utf8.contains($0) }).lastIndex(of: UInt8(ascii: "@"))
    else {
      return (parts.before + "://", nil, parts.after)
    }
    return (parts.before + "://", String(utf8: bytes[..<end]), String(utf8: bytes[(end + 1)...]))
  }
}
