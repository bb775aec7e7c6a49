import HTTP
import Model

/// One request on its way through redirects: where it goes next, and what it may take along.
struct Route {
  /// Without the job's headers, and without a login that only `home` has.
  private(set) var request: Request

  /// Whether the job's method and body have been left behind, at the server's word.
  private(set) var becameGet: Bool = false
  private let home: URL?

  init(_ request: Request, home: URL?, isPlainGet: Bool) throws(Failure) {
    self.request = request
    self.home = home
    if isPlainGet { dropMethodAndBody() }
    try checkMayCarryBody()
  }

  /// Whether the job's headers, credentials and body may go there.
  var isHome: Bool { home.map { request.url.origin == $0.origin || request.url.isUpgrade(of: $0) } ?? false }

  /// With the `user:password@` of `from`, which a server's absolute links lack.
  var urlToSend: URL {
    isHome && request.url.login == nil ? request.url.with(login: home?.login) : request.url
  }

  /// Without that login, so that no link that starts here takes it into the state folder.
  var publicURL: URL {
    isHome && request.url.login == home?.login ? request.url.with(login: nil) : request.url
  }

  mutating func follow(_ redirect: Response, to location: String) throws(Failure) {
    let next: URL = try WebFetch.follow(location, from: request.url, as: "redirects")
    // Servers send 302 both for "the answer is there" and for "ask there".
    if redirect.status == 303 || (redirect.status == 302 && !Route.isMove(from: request.url, to: next)) {
      dropMethodAndBody()
    }
    request.url = next
    request.cookies = redirect.cookies
    try checkMayCarryBody()
  }

  private var isBareGet: Bool { request.method == "GET" && request.body == nil }

  private mutating func dropMethodAndBody() {
    becameGet = becameGet || !isBareGet
    request.method = "GET"
    request.body = nil
  }

  /// The body may hold secrets, and without it the answer would be to another question.
  private func checkMayCarryBody() throws(Failure) {
    guard !isHome, !isBareGet else { return }
    throw Failure(
      .fetch, .http,
      "the server sends the \(request.method) on to \(request.url.shown.excerpt(300)), which is another origin",
      hint: "the method and body go only to the job's own origin; if you trust that one, name it in the job")
  }

  /// Whether it is the same resource under another scheme or host, or with or without a last slash.
  private static func isMove(from old: URL, to new: URL) -> Bool {
    old.path.split(separator: "/") == new.path.split(separator: "/")
      && (old.origin != new.origin || old.path != new.path)
  }
}
