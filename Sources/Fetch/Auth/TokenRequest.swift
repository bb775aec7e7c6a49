import Bytes
import Formats
import HTTP
import Model
import Running

/// What an OAuth2 server is asked for an access token, with its placeholders filled in.
struct TokenRequest: Sendable {
  struct Access: Sendable {
    let token: String
    let life: TimeSpan
  }

  struct Answer {
    fileprivate let url: URL
    fileprivate let response: Response
    fileprivate let body: JSON
    let bytes: [UInt8]

    /// Whether the client's secret went in the form.
    let isInForm: Bool

    var refreshToken: String? { body["refresh_token"].string.flatMap { $0.isEmpty ? nil : $0 } }

    /// Whether the server knew the client, and turned down what it presented.
    var refusesGrant: Bool { body["error"].string == "invalid_grant" }
    /// Whether it tells of success in some other form than OAuth2's.
    var isUnread: Bool { response.isSuccess && body["access_token"].string == nil && body["error"] == .null }
    var isServersFault: Bool { response.status >= 500 }

    func access(hint: String) throws(Failure) -> Access {
      guard response.isSuccess, let token: String = body["access_token"].string, !token.isEmpty,
        Header("", token).isWellFormed
      else {
        // Only these two fields are quoted, since the rest of such a reply may hold tokens.
        let reason: [String] = ["error", "error_description"].compactMap {
          body[$0].string.map { ": " + $0.excerpt(200) }
        }
        throw Failure(
          .fetch, .auth, "\(url.shown) gave no access token (HTTP \(response.statusLine))\(reason.joined())",
          hint: isServersFault ? "check that the server is up" : hint)
      }
      let life: TimeSpan? = body["expires_in"].scalarText.flatMap(Double.init).map { TimeSpan(seconds: $0) }
      return Access(token: token, life: life ?? .hours(1))
    }
  }

  let url: URL
  let id: String
  private let secret: String?
  private let fields: [JSON.Member]
  private let connection: ConnectionOptions

  private static let replyLimit: Int = 1 << 20

  init(of client: HTTPOptions.OAuthClient, over connection: ConnectionOptions, placeholders: Placeholders)
    throws
  {
    guard let url = URL(try placeholders.fill(location: client.tokenURL)) else {
      throw Failure(.fetch, .config, "`token_url` is not a valid URL: \(client.tokenURL)")
    }
    self.url = url
    self.connection = connection
    id = try placeholders.fill(client.id)
    secret = try client.secret.map { try placeholders.fill(secret: $0) }
    let scope: [Setting] = client.scope.map { [Setting(name: "scope", value: $0)] } ?? []
    fields = try (scope + client.parameters).map {
      let isSecret: Bool = $0.name.namesOnlyCredential || $0.name.hasSuffix("assertion")
      return JSON.Member(
        $0.name, try (isSecret ? placeholders.fill(secret: $0.value) : placeholders.fill($0.value)).json)
    }
  }

  init?(json: JSON) {
    guard let url: URL = json["url"].string.flatMap({ URL($0) }), let id: String = json["id"].string else {
      return nil
    }
    self.url = url
    self.id = id
    secret = json["secret"].string
    fields = json["fields"].members
    connection = ConnectionOptions(json: json["connection"])
  }

  /// The same for two requests whose tokens can stand in for each other.
  var grant: JSON {
    JSON([
      "url": url.text, "id": id, "secret": secret, "fields": JSON.object(fields),
      "certificate": connection.clientCertificate,
    ])
  }

  var json: JSON { grant.adding(["connection": connection]) }

  /// RFC 6749 has servers accept the client's secret in a Basic header, but some take it only in the form.
  func send(
    refreshToken: String? = nil, startingInForm: Bool = false, options: HTTPOptions, network: Network,
    in run: RunContext
  ) throws -> Answer {
    let tooLarge = FormatError(
      "\(url.shown) sent more than \(TokenRequest.replyLimit.asByteSize) for an access token",
      hint: "check `token_url`")
    let exchange = Exchange(
      options: options, connection: connection, network: network,
      run: run.limited(to: TokenRequest.replyLimit, by: tooLarge))
    func ask(isInForm: Bool) throws -> Answer {
      let body: Spool = run.makeSpool()
      let response: Response = try exchange.send(
        request(refreshToken: refreshToken, isInForm: isInForm, hiddenBy: run.placeholders), into: body,
        errors: body)
      let bytes: [UInt8] = try body.prefix(TokenRequest.replyLimit)
      return Answer(
        url: url, response: response, body: JSON(parsing: bytes.trimmingPrefix([0xEF, 0xBB, 0xBF])) ?? .null,
        bytes: bytes, isInForm: isInForm)
    }
    let first: Answer = try ask(isInForm: startingInForm || secret == nil)
    let isTokenJudged: Bool = refreshToken != nil && first.refusesGrant
    guard secret != nil, [400, 401, 403].contains(first.response.status), !isTokenJudged else { return first }
    return try ask(isInForm: !first.isInForm)
  }

  private func request(refreshToken: String?, isInForm: Bool, hiddenBy placeholders: Placeholders) -> Request
  {
    typealias Form = [(name: String, value: String?)]
    func unlessGiven(_ own: Form) -> Form {
      own.filter { field in !fields.contains { $0.name == field.name } }
    }
    let grant: Form = [
      ("grant_type", refreshToken == nil ? "client_credentials" : "refresh_token"),
      ("refresh_token", refreshToken),
    ]
    let client: Form = isInForm ? [("client_id", id), ("client_secret", secret)] : []
    let form: Form = unlessGiven(grant) + fields.map { ($0.name, $0.value.string) } + unlessGiven(client)
    var request = Request(
      url: url,
      headers: [
        Header("Content-Type", "application/x-www-form-urlencoded"), Header("Accept", "application/json"),
      ])
    request.method = "POST"
    request.body = form.compactMap { name, value in
      value.map { "\(name.percentEncoded)=\($0.percentEncoded)" }
    }.joined(separator: "&")
    if !isInForm, let secret {
      request.headers.append(
        Header(user: id.percentEncoded, password: secret.percentEncoded, hiddenBy: placeholders))
    }
    return request
  }
}
