import Bytes
import Formats
import HTTP
import Model
import OS

/// OAuth2 access tokens, shared by the jobs that use one client. They are kept in memory only.
final class TokenCache: Sendable {
  struct Token {
    let value: String

    /// On the steady clock.
    let renewAt: TimeSpan
  }

  /// Each client has a turn of its own, so that those who need its token wait for one request.
  private let turns: Locked<[String: Turn]> = Locked([:])
  private let tokens: Locked<[String: Token]> = Locked([:])

  /// The client's token, renewed if it is old or if `isUsable` turns it down.
  func token(
    of client: String, until stop: StopSignal, isUsable: (String) -> Bool, renew: () throws -> Token
  ) throws -> String {
    let turn: Turn = turns.withLock { turns in
      let turn: Turn = turns[client] ?? Turn()
      turns[client] = turn
      return turn
    }
    return try turn.take(until: stop) {
      if let token: Token = tokens.withLock({ $0[client] }), SystemClock.steady() < token.renewAt,
        isUsable(token.value)
      {
        return token.value
      }
      let token: Token = try renew()
      tokens.withLock { $0[client] = token }
      return token.value
    }
  }
}

/// Turns a job's `auth` into an `Authorization` header.
struct Credentials: Sendable {
  private struct Client {
    let url: URL
    let id: String
    let secret: String
    let scope: String?
  }

  private var fixed: String?
  private var client: Client?
  private let placeholders: Placeholders

  private static let replyLimit: Int = 1 << 20

  init(_ auth: HTTPOptions.Auth?, placeholders: Placeholders) throws(Failure) {
    self.placeholders = placeholders
    func secret(_ template: Template) throws(Failure) -> String {
      let value: String = try placeholders.fill(template)
      placeholders.hide(value, as: template.constant == nil ? template.description : "***")
      return value
    }
    switch auth {
    case nil: break
    case .bearer(let token): fixed = "Bearer " + (try secret(token)).trimmed
    case .basic(let user, let password): fixed = basic(try placeholders.fill(user), try secret(password))
    case .oauth2(let given):
      guard let url = URL(try placeholders.fill(location: given.tokenURL)) else {
        throw Failure(.fetch, .config, "`token_url` is not a valid URL: \(given.tokenURL)")
      }
      var scope: String?
      if let template: Template = given.scope { scope = try placeholders.fill(template) }
      client = Client(
        url: url, id: try placeholders.fill(given.id), secret: try secret(given.secret), scope: scope)
    }
  }

  var canRenew: Bool { client != nil }

  /// `refused` is a header that the server has just turned down, whose token is then renewed.
  func header(replacing refused: Header?, with options: HTTPOptions, in run: RunContext)
    throws -> Header?
  {
    guard let client else { return fixed.map { Header("Authorization", $0) } }
    let name: String = SHA256.hex(of: [client.url.text, client.id, client.secret, client.scope].json.text)
    let token: String = try run.workplace.tokens.token(
      of: name, until: run.stop, isUsable: { refused?.value != "Bearer " + $0 },
      renew: { try requestToken(for: client, with: options, in: run) })
    placeholders.hide(token, as: "***")
    return Header("Authorization", "Bearer " + token)
  }

  /// RFC 6749 has servers accept the client's secret in a Basic header, but some take it only in the form.
  private func requestToken(for client: Client, with options: HTTPOptions, in run: RunContext) throws
    -> TokenCache.Token
  {
    let tooLarge = FormatError(
      "\(client.url.shown) sent more than \(Credentials.replyLimit.asByteSize) for an access token",
      hint: "check `token_url`")
    let exchange = Exchange(
      options: options, run: run.limited(to: Credentials.replyLimit, by: tooLarge))
    var (response, answer): (Response?, JSON) = (nil, .null)
    for isInForm in [false, true] where response == nil || [400, 401, 403].contains(response?.status) {
      var request = Request(
        url: client.url,
        headers: [
          Header("Content-Type", "application/x-www-form-urlencoded"), Header("Accept", "application/json"),
        ])
      let form: [(String, String?)] =
        [("grant_type", "client_credentials"), ("scope", client.scope)]
        + (isInForm ? [("client_id", client.id), ("client_secret", client.secret)] : [])
      request.method = "POST"
      request.body = form.compactMap { name, value in value.map { "\(name)=\($0.percentEncoded)" } }.joined(
        separator: "&")
      if !isInForm {
        request.headers.append(
          Header("Authorization", basic(client.id.percentEncoded, client.secret.percentEncoded)))
      }
      let body: Spool = run.makeSpool()
      response = try exchange.send(request, into: body, errors: body)
      answer = JSON(parsing: try body.prefix(Credentials.replyLimit)) ?? .null
    }
    guard response?.isSuccess == true, let token: String = answer["access_token"].string,
      Header("", token).isWellFormed
    else {
      // Only these two fields are quoted, since the rest of such a reply may hold tokens.
      let reason: String = ["error", "error_description"].compactMap { answer[$0].string?.excerpt(200) }.map {
        ": \($0)"
      }.joined()
      throw Failure(
        .fetch, .auth,
        "\(client.url.shown) gave no access token (HTTP \(response?.statusLine ?? ""))\(reason)",
        hint: "check `client_id`, `client_secret` and `scope`")
    }
    let life: TimeSpan =
      answer["expires_in"].scalarText.flatMap(Double.init).map { TimeSpan(seconds: $0) } ?? .hours(1)
    return TokenCache.Token(
      value: token, renewAt: SystemClock.steady() + life + min(life * 0.1, .seconds(60)) * -1)
  }

  private func basic(_ user: String, _ password: String) -> String {
    let encoded: String = "\(user):\(password)".base64
    placeholders.hide(encoded, as: "***")
    return "Basic " + encoded
  }
}
