import HTTP
import Model
import Running

/// `bearer` and `basic`: one header that never changes.
package struct FixedAuthorizer: Authorizer {
  private let header: Header

  package init?(for options: HTTPOptions, network: Network, placeholders: Placeholders) throws {
    switch options.auth {
    case .bearer(let token): header = Header(bearer: try placeholders.fill(secret: token).trimmed)
    case .basic(let user, let password):
      header = try Header(
        user: placeholders.fill(user), password: placeholders.fill(secret: password), hiddenBy: placeholders)
    default: return nil
    }
  }

  package func headers(for request: Request, in run: RunContext) -> [Header] { [header] }
}
