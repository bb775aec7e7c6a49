import Bytes
import Formats
import HTTP
import Model
import OS
import Running

/// `oauth2`: an access token from the client credentials grant.
package struct OAuthAuthorizer: Authorizer {
  private let url: URL
  private let id: String
  private let secret: String
  private let scope: String?
  private let options: HTTPOptions
  private let network: Network

  private static let replyLimit: Int = 1 << 20

  package init?(for options: HTTPOptions, network: Network, placeholders: Placeholders) throws {
    guard case .oauth2(let client) = options.auth else { return nil }
    guard let url = URL(try placeholders.fill(location: client.tokenURL)) else {
      throw Failure(.fetch, .config, "`token_url` is not a valid URL: \(client.tokenURL)")
    }
    self.url = url
    self.options = options
    self.network = network
    scope = try client.scope.map { try placeholders.fill($0) }
    id = try placeholders.fill(client.id)
    secret = try placeholders.fill(secret: client.secret)
  }

  package func headers(for request: Request, in run: RunContext) throws -> [Header] {
    [try header(otherThan: [], in: run)]
  }

  package func headers(replacing refused: [Header], in run: RunContext) throws -> [Header]? {
    [try header(otherThan: refused, in: run)]
  }

  /// Another request may have renewed the token since it was refused.
  private func header(otherThan refused: [Header], in run: RunContext) throws -> Header {
    let client: String = SHA256.hex(of: [url.text, id, secret, scope].json.text)
    let token: String = try network.tokens.token(
      of: client, until: run.stop, isUsable: { !refused.contains(Header(bearer: $0)) },
      renew: { try requestToken(in: run) })
    run.placeholders.hide(token, as: "***")
    return Header(bearer: token)
  }

  /// RFC 6749 has servers accept the client's secret in a Basic header, but some take it only in the form.
  private func requestToken(in run: RunContext) throws
    -> TokenCache.Token
  {
    let tooLarge = FormatError(
      "\(url.shown) sent more than \(OAuthAuthorizer.replyLimit.asByteSize) for an access token",
      hint: "check `token_url`")
    let exchange = Exchange(
      options: options, network: network, run: run.limited(to: OAuthAuthorizer.replyLimit, by: tooLarge))
    var response: Response?
    var answer: JSON = .null
    for isInForm in [false, true] where response == nil || [400, 401, 403].contains(response?.status) {
      var request = Request(
        url: url,
        headers: [
          Header("Content-Type", "application/x-www-form-urlencoded"), Header("Accept", "application/json"),
        ])
      let form: [(String, String?)] =
        [("grant_type", "client_credentials"), ("scope", scope)]
        + (isInForm ? [("client_id", id), ("client_secret", secret)] : [])
      request.method = "POST"
      request.body = form.compactMap { name, value in value.map { "\(name)=\($0.percentEncoded)" } }.joined(
        separator: "&")
      if !isInForm {
        request.headers.append(
          Header(user: id.percentEncoded, password: secret.percentEncoded, hiddenBy: run.placeholders))
      }
      let body: Spool = run.makeSpool()
      response = try exchange.send(request, into: body, errors: body)
      answer = JSON(parsing: try body.prefix(OAuthAuthorizer.replyLimit)) ?? .null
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
        "\(url.shown) gave no access token (HTTP \(response?.statusLine ?? ""))\(reason)",
        hint: "check `client_id`, `client_secret` and `scope`")
    }
    let life: TimeSpan =
      answer["expires_in"].scalarText.flatMap(Double.init).map { TimeSpan(seconds: $0) } ?? .hours(1)
    return TokenCache.Token(
      value: token, renewAt: SystemClock.steady() + life + min(life * 0.1, .seconds(60)) * -1)
  }
}
