import Model

/// Reads `auth`.
enum AuthReader {
  private static let kinds: [String] = ["bearer", "basic", "oauth2", "command"]
  private static let commandKeys: [String] = ["header", "ttl"]

  static func read(_ entry: Entry) -> HTTPOptions.Auth? {
    let given: [Entry] = entry.entries(like: "{bearer: \"${TOKEN}\"}")
    let others: [String] = given.contains { $0.key == "command" } ? commandKeys : []
    if given.count(where: { !others.contains($0.key) }) != 1, entry.node.entries != nil {
      entry.complain("needs exactly one of \(kinds.listed())")
    }
    let section = Section(given, known: kinds + others)
    guard let kind: Entry = section.entries.first(where: { kinds.contains($0.key) }) else { return nil }
    switch kind.key {
    case "bearer": return kind.template().map(HTTPOptions.Auth.bearer)
    case "basic": return basic(kind)
    case "oauth2": return client(kind).map(HTTPOptions.Auth.oauth2)
    default:
      let header: String? = section["header"]?.parsed(as: "a header's name") {
        HTTPReader.isHeaderName($0) ? $0 : nil
      }
      let life: TimeSpan? = section["ttl"]?.span()
      return kind.command().map { .command($0, header: header, life: life) }
    }
  }

  private static func basic(_ entry: Entry) -> HTTPOptions.Auth? {
    let section = Section(
      entry.entries(like: "{user: me, password: \"${PASSWORD}\"}"), known: ["user", "password"])
    let password: Template = section["password"]?.template() ?? Template(literal: "")
    return section.required("user", in: entry)?.template().map { .basic(user: $0, password: password) }
  }

  private static func client(_ entry: Entry) -> HTTPOptions.OAuthClient? {
    let section = Section(
      entry.entries(like: "{token_url: URL, client_id: ID, client_secret: SECRET}"),
      known: ["token_url", "client_id", "client_secret", "scope", "refresh_token", "params"])
    let values: [Template] = ["token_url", "client_id"].compactMap {
      section.required($0, in: entry)?.template()
    }
    // A public client has no secret, and others can prove who they are by an assertion.
    let needsSecret: Bool = section["refresh_token"] == nil && section["params"] == nil
    let secret: Template? =
      (needsSecret ? section.required("client_secret", in: entry) : section["client_secret"])?.template()
    guard values.count == 2 else { return nil }
    var client = HTTPOptions.OAuthClient(tokenURL: values[0], id: values[1])
    client.secret = secret
    client.scope = section["scope"]?.template()
    client.refreshToken = section["refresh_token"]?.template()
    client.parameters = section["params"]?.settings(like: "{audience: api}") ?? []
    if client.parameters.contains(where: { $0.name == "refresh_token" }) {
      section["params"]?.complain(
        "has `refresh_token`, whose successor would be lost", fix: "put it beside `params`")
    }
    return client
  }
}
