import Bytes
import HTTP
import Model
import Running

/// `oauth2`: an access token, for the client's credentials or for a refresh token.
package struct OAuthAuthorizer: Authorizer {
  private let request: TokenRequest
  private let refreshToken: String?
  private let options: HTTPOptions
  private let network: Network

  package init?(for options: HTTPOptions, network: Network, placeholders: Placeholders) throws {
    guard case .oauth2(let client) = options.auth else { return nil }
    request = try TokenRequest(
      of: client, over: ConnectionOptions(of: options, placeholders: placeholders), placeholders: placeholders
    )
    refreshToken = try client.refreshToken.map { try placeholders.fill(secret: $0).trimmed }
    self.options = options
    self.network = network
  }

  package func headers(for request: Request, in run: RunContext) throws -> [Header] {
    [try header(otherThan: [], in: run)]
  }

  package func headers(replacing refused: [Header], in run: RunContext) throws -> [Header]? {
    [try header(otherThan: refused, in: run)]
  }

  /// Another request may have renewed the token since it was refused.
  private func header(otherThan refused: [Header], in run: RunContext) throws -> Header {
    let token: String = try network.tokens.token(
      of: SHA256.hex(of: request.grant.adding(["refresh_token": refreshToken]).text), until: run.stop,
      isUsable: { !refused.contains(Header(bearer: $0)) }, renew: { try renew(in: run) })
    run.placeholders.hide(token, as: "***")
    return Header(bearer: token)
  }

  private func renew(in run: RunContext) throws -> TokenCache.Token {
    let access: TokenRequest.Access
    if let refreshToken {
      try network.traffic.awaitTurn(for: request.url, spacing: options.spacing, in: run)
      access = try TokenRenewal(request, startingFrom: refreshToken, in: run.environment).delegate(in: run)
    } else {
      access = try request.send(options: options, network: network, in: run).access(
        hint: "check `client_id`, `client_secret` and `scope`")
    }
    return TokenCache.Token(access.token, lasting: access.life + min(access.life * 0.1, .seconds(60)) * -1)
  }
}
