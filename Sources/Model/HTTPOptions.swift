package struct HTTPOptions: Equatable, Sendable {
  package enum Body: Equatable, Sendable {
    case text(Template)

    /// Each string in it is a template.
    case json(JSON)
  }

  package enum Auth: Equatable, Sendable {
    case bearer(Template)
    case basic(user: Template, password: Template)
    case oauth2(OAuthClient)

    /// Without a header's name, it prints a bearer token.
    case command(Command, header: String?, life: TimeSpan?)
  }

  package struct OAuthClient: Equatable, Sendable {
    package let tokenURL: Template
    package let id: Template
    package var secret: Template?
    package var scope: Template?
    package var refreshToken: Template?

    /// More fields for the form.
    package var parameters: [Setting] = []

    package init(tokenURL: Template, id: Template) {
      self.tokenURL = tokenURL
      self.id = id
    }
  }

  package enum Proxy: Equatable, Sendable {
    case direct
    case at(Template)
  }

  package var method: String = "GET"
  package var parameters: [Setting] = []
  package var headers: [Setting] = []
  package var body: Body?
  package var auth: Auth?
  package var caFile: String?
  package var clientCertificate: String?
  package var clientKey: String?

  /// Nil goes by the environment.
  package var proxy: Proxy?

  /// From `ignore_status`: these say that a source has no news.
  package var ignoredStatuses: Set<Int> = []

  /// From `rate`: the least time between two requests, in seconds.
  package var spacing: Double?

  /// Whether a request is sent again after a transient failure.
  package var retries: Bool = true

  package init() {}

  package var hasJSONBody: Bool { if case .json = body { true } else { false } }

  package var templates: [Template] {
    var all: [Template] = (parameters + headers).map(\.value)
    switch body {
    case .text(let text): all.append(text)
    case .json(let document): all += document.templates
    case nil: break
    }
    if case .at(let address) = proxy { all.append(address) }
    return all + credentials
  }

  /// Those of `auth`.
  package var credentials: [Template] {
    switch auth {
    case .bearer(let token): [token]
    case .basic(let user, let password): [user, password]
    case .oauth2(let client):
      [client.tokenURL, client.id, client.secret, client.scope, client.refreshToken].compactMap { $0 }
        + client.parameters.map(\.value)
    case .command, nil: []
    }
  }
}

extension JSON {
  /// Every string value, at any depth.
  package var strings: [String] {
    string.map { [$0] } ?? (members.map(\.value) + elements).flatMap(\.strings)
  }

  var templates: [Template] { strings.compactMap { try? Template(parsing: $0) } }

  package func mappingStrings(_ transform: (String) throws -> String) rethrows -> JSON {
    switch self {
    case .string(let text): .string(try transform(text))
    case .array(let elements): .array(try elements.map { try $0.mappingStrings(transform) })
    case .object(let members):
      .object(try members.map { Member($0.name, try $0.value.mappingStrings(transform)) })
    case .null, .bool, .number: self
    }
  }

  /// With `value` at a dotted path, making the objects on the way that aren't there.
  package func setting(_ path: String, to value: JSON) -> JSON {
    let isOwnName: Bool = members.contains { $0.name == path }
    let step: (before: String, after: String)? = isOwnName ? nil : path.cut(at: ".")
    let name: String = step?.before ?? path
    if case .array(var elements) = self, let index: Int = Int(name), elements.indices.contains(index) {
      elements[index] = step.map { elements[index].setting($0.after, to: value) } ?? value
      return .array(elements)
    }
    let member: Member = Member(name, step.map { self[name].setting($0.after, to: value) } ?? value)
    return .object(
      members.contains { $0.name == name }
        ? members.map { $0.name == name ? member : $0 } : members + [member])
  }
}
