import Model
import OS

/// Reads the keys that shape a job's requests.
enum HTTPReader {
  static let keys: [JobKey] = readers.map(\.key)

  private static let readers: [KeyReader<HTTPOptions>] = [
    KeyReader("params", .web, .content, synonyms: ["query"]) { $0.parameters = parameters($1) },
    KeyReader("headers", .web, .content) {
      $0.headers = $1.entries(like: "{Accept: application/json}").compactMap(header)
    },
    KeyReader("body", .web, .content) {
      $0.body = body($1)
      $0.method = "POST"
    },
    KeyReader("method", .web, .content) { $0.method = method($1) ?? $0.method },
    KeyReader("auth", .web, .content) { $0.auth = auth($1) },
    KeyReader("ca_file", .web, .method) { $0.caFile = $1.text() },
    KeyReader("ignore_status", .web, .method) { options, entry in
      options.ignoredStatuses = Set(entry.items().compactMap { $0.integer(in: 400...599) })
    },
    KeyReader("rate", .web, .method) {
      $0.spacing = $1.parsed(
        as: "a number of requests per time", fix: "write it like 5/s, 100/m or 50/10s", spacing)
    },
  ]

  static func read(_ section: Section, folder: String) -> HTTPOptions {
    var options: HTTPOptions = section.read(readers, into: HTTPOptions())
    options.caFile = options.caFile.map { Path.resolve($0, from: folder) }
    return options
  }

  /// A list repeats the parameter.
  private static func parameters(_ entry: Entry) -> [Setting] {
    entry.entries(like: "{state: open}").flatMap { parameter in
      parameter.items().compactMap { item in item.template().map { Setting(name: parameter.key, value: $0) } }
    }
  }

  private static func method(_ entry: Entry) -> String? {
    let methods: [String] = ["GET", "POST", "PUT", "PATCH", "QUERY", "SEARCH", "REPORT", "PROPFIND"]
    return entry.parsed(as: methods.listed("or")) {
      methods.contains($0.uppercased()) ? $0.uppercased() : nil
    }
  }

  private static func spacing(_ text: String) -> Double? {
    guard let parts: (before: String, after: String) = text.cut(at: "/"),
      let count = Double(parts.before.trimmed), count > 0,
      count.isFinite,
      let period = TimeSpan(parsing: parts.after) ?? TimeSpan(parsing: "1" + parts.after),
      period > .zero
    else { return nil }
    return period.seconds / count
  }

  private static func header(_ entry: Entry) -> Setting? {
    if entry.key.isEmpty
      || !entry.key.utf8.allSatisfy({ $0.isLetter || $0.isDigit || "!#$%&'*+-.^_`|~".utf8.contains($0) })
    {
      entry.complain("can't be a header's name", fix: "use letters, digits and -")
    }
    if entry.node.scalar?.trimmed.utf8.contains(where: { $0 == 10 || $0 == 13 }) == true {
      entry.complain("has a line break in its value", fix: "keep a header on one line")
    }
    return entry.template().map { Setting(name: entry.key, value: $0) }
  }

  private static func body(_ entry: Entry) -> HTTPOptions.Body? {
    guard entry.node.scalar == nil else { return entry.template().map(HTTPOptions.Body.text) }
    let document: JSON = entry.node.json
    for text in document.strings {
      let node = YAMLNode(line: entry.line, .scalar(text, isPlain: false))
      _ = Entry(YAMLNode.Entry(key: entry.key, line: entry.line, value: node), problems: entry.problems)
        .template()
    }
    return .json(document)
  }

  private static func auth(_ entry: Entry) -> HTTPOptions.Auth? {
    let given: [Entry] = entry.entries(like: "{bearer: \"${TOKEN}\"}")
    if given.count != 1, entry.node.entries != nil {
      entry.complain("needs exactly one of bearer, basic and oauth2")
    }
    guard let kind: Entry = Section(given, known: ["bearer", "basic", "oauth2"]).entries.first else {
      return nil
    }
    if kind.key == "bearer" { return kind.template().map(HTTPOptions.Auth.bearer) }
    if kind.key == "basic" {
      let basic = Section(
        kind.entries(like: "{user: me, password: \"${PASSWORD}\"}"), known: ["user", "password"])
      let password: Template = basic["password"]?.template() ?? Template(literal: "")
      return basic.required("user", in: kind)?.template().map { .basic(user: $0, password: password) }
    }
    let keys: [String] = ["token_url", "client_id", "client_secret"]
    let client = Section(
      kind.entries(like: "{token_url: URL, client_id: ID, client_secret: SECRET}"), known: keys + ["scope"])
    let values: [Template] = keys.compactMap { client.required($0, in: kind)?.template() }
    guard values.count == keys.count else { return nil }
    return .oauth2(
      HTTPOptions.OAuthClient(
        tokenURL: values[0], id: values[1], secret: values[2], scope: client["scope"]?.template()))
  }
}
