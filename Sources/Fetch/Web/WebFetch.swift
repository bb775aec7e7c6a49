import Bytes
import HTTP
import Model
import Running

/// A reply whose status is no success.
package struct StatusError: PossibleFailure {
  package let status: Int
  package let failure: Failure

  package var asNoNews: String { "HTTP \(status), which `ignore_status` takes for no news" }
}

/// Gets one reply over HTTP for a job, with its headers and credentials, following redirects.
package struct WebFetch: Sendable {
  package struct Result {
    /// After redirects, and without the login in `from`.
    package let url: URL

    /// The same, as the redirects gave it. What is remembered of a manifest's files starts here.
    package let urlWithLogin: URL
    package let response: Response
    package let validators: Validators

    /// Whether it answers a GET that took the place of the job's method and body.
    package let becameGet: Bool

    package var isNotModified: Bool { response.status == 304 }
  }

  private var options: HTTPOptions

  private let network: Network
  private let connection: ConnectionOptions
  private let authorizer: (any Authorizer)?
  package var content: RequestContent

  private static let redirectLimit: Int = 10

  package init(_ options: HTTPOptions, network: Network, placeholders: Placeholders) throws {
    self.options = options
    self.network = network
    connection = try ConnectionOptions(of: options, placeholders: placeholders)
    authorizer = try network.authorizers.compactMap {
      try $0.init(for: options, network: network, placeholders: placeholders)
    }.first
    content = try RequestContent(of: options, placeholders: placeholders)
  }

  /// With the same headers and credentials, for plain GETs of what the first reply leads to.
  package var forOtherFiles: WebFetch {
    var plain: WebFetch = self
    plain.options.method = "GET"
    plain.content.text = nil
    plain.content.document = nil
    return plain
  }

  /// Whether `ignore_status` takes this for "no news".
  package func ignores(_ error: StatusError) -> Bool { options.ignoredStatuses.contains(error.status) }

  /// The URL for a filled-in `from`, with the job's parameters.
  package static func url(_ address: String, parameters: [Setting], placeholders: Placeholders) throws -> URL
  {
    guard let url = URL(address) else {
      throw Failure(
        .fetch, .config, "\(address.withoutPassword.excerpt(200)) is not a valid URL",
        hint: "check the host name and port")
    }
    return url.setting(try parameters.map { ($0.name, try placeholders.fill($0.value)) })
  }

  /// Where a server may send us: only to the web, and never from https down to http.
  package static func follow(_ reference: String, from url: URL, as verb: String) throws(Failure) -> URL {
    guard let written = URL(reference, relativeTo: url),
      let next: URL = written.isSecure || !url.isSecure ? written : written.secured(like: url)
    else {
      throw Failure(
        .fetch, .http,
        "\(url.shown) \(verb) to \(reference.withoutPassword.excerpt(200)), which is not followed",
        hint: "only http and https are followed, and never from https to http")
    }
    return next
  }

  /// Throws unless the answer is a success, or "not modified" to the validators that were given.
  /// Only `home`'s origin, and its host over https, see the job's headers, credentials and body.
  package func get(
    _ query: Query, home: URL?, unless known: Validators? = nil, into sink: any BodySink, in run: RunContext
  ) throws -> Result {
    var first = Request(url: query.url)
    first.method = options.method
    first.body = query.document?.text ?? content.text
    first.keepsEncoding = query.keepsEncoding
    var route = try Route(first, home: home, isPlainGet: query.isPlainGet)
    for _ in 0...WebFetch.redirectLimit {
      var request: Request = route.request
      let url: URL = request.url
      let identity: String = Validators.digest(of: url, askedAs: query.url)
      let conditions: [Header] =
        known?.url == identity && options.method == "GET" && request.body == nil ? known?.headers ?? [] : []
      request.url = route.urlToSend
      request.headers = (route.isHome ? content.headers : []) + conditions
      let errors: Spool = run.makeSpool()
      let response: Response = try send(request, isHome: route.isHome, into: sink, errors: errors, in: run)
      if response.isRedirect, let location: String = response["Location"] {
        try route.follow(response, to: location)
        continue
      }
      let isUnasked: Bool =
        response.status == 206 && !(request.headers + sink.requestHeaders).contains { $0.isNamed("Range") }
      guard response.isSuccess && !isUnasked || response.status == 304 && !conditions.isEmpty else {
        throw try WebFetch.error(for: response, body: errors, url: url)
      }
      if response.isSuccess,
        let modified: Instant = response["Last-Modified"].flatMap(Instant.init(httpDate:))
      {
        run.stamps.add(Stamps.Header(modified, repliedAt: response["Date"].flatMap(Instant.init(httpDate:))))
      }
      return Result(
        url: route.publicURL, urlWithLogin: url, response: response,
        validators: Validators(response, from: url, askedAs: query.url, hiding: run.placeholders.redactor),
        becameGet: route.becameGet)
    }
    throw Failure(
      .fetch, .http, "\(query.url.shown) redirects more than \(WebFetch.redirectLimit) times",
      hint: "it may need a login")
  }

  private func send(
    _ given: Request, isHome: Bool, into sink: any BodySink, errors: Spool, in run: RunContext
  ) throws -> Response {
    let authorizer: (any Authorizer)? = isHome ? authorizer : nil
    let credentials: [Header] = try authorizer?.headers(for: given, in: run) ?? []
    let exchange = Exchange(
      options: options, connection: isHome ? connection : connection.anonymous, network: network, run: run)
    let response: Response = try exchange.send(
      WebFetch.completing(given, with: credentials), into: sink, errors: errors)
    guard response.status == 401,
      let renewed: [Header] = try authorizer?.headers(replacing: credentials, in: run)
    else { return response }
    return try exchange.send(WebFetch.completing(given, with: renewed), into: sink, errors: errors)
  }

  /// With the credentials and the body's type, unless the job has set those headers itself.
  private static func completing(_ given: Request, with credentials: [Header]) throws(Failure) -> Request {
    let type: Header? = given.body.map {
      Header(
        "Content-Type",
        "{[".contains($0.trimmed.first ?? " ") ? "application/json" : "application/x-www-form-urlencoded")
    }
    var request: Request = given
    request.headers += (credentials + [type]).compactMap { $0 }.filter { header in
      !given.headers.contains { $0.isNamed(header.name) }
    }
    if let broken: Header = request.headers.first(where: { !$0.isWellFormed }) {
      throw Failure(
        .fetch, .config, "the header \(broken.name) has a line break in its value",
        hint: "check the value of its placeholder")
    }
    return request
  }

  private static func error(for response: Response, body: Spool, url: URL) throws -> StatusError {
    let isAuth: Bool = [401, 403, 407].contains(response.status)
    let text: String =
      response.mediaType == "text/html" ? "" : String(utf8: try body.prefix(4096)).excerpt(200)
    let hint: String? =
      isAuth
      ? "check the job's credentials"
      : [404: "check the address", 429: "slow the job down with `rate`"][response.status]
    return StatusError(
      status: response.status,
      failure: Failure(
        .fetch, isAuth ? .auth : .http,
        "HTTP \(response.statusLine) from \(url.shown)\(text.isEmpty ? "" : ": \(text)")", hint: hint))
  }
}
