import Model
import OS

/// Reads the keys that shape a job's requests.
enum HTTPReader {
  static let keys: [JobKey] = readers.map(\.key)

  private static let readers: [KeyReader<HTTPOptions>] = [
    KeyReader("params", .web, .source, synonyms: ["query"]) {
      $0.parameters = $1.settings(like: "{state: open}")
    },
    KeyReader("headers", .web, .content) {
      $0.headers = $1.entries(like: "{Accept: application/json}").compactMap(header)
    },
    KeyReader("body", .web, .source) {
      $0.body = body($1)
      $0.method = "POST"
    },
    KeyReader("method", .web, .content) { $0.method = method($1) ?? $0.method },
    KeyReader("auth", .web, .content) { $0.auth = AuthReader.read($1) },
    KeyReader("client_cert", .web, .method, synonyms: ["cert"]) { $0.clientCertificate = $1.text() },
    KeyReader("client_key", .web, .method, companion: ("client_cert", "which it is the key of")) {
      $0.clientKey = $1.text()
    },
    KeyReader("proxy", .web, .method) { $0.proxy = proxy($1) },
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
    for file in [\HTTPOptions.caFile, \.clientCertificate, \.clientKey] {
      options[keyPath: file] = options[keyPath: file].map { Path.resolve($0, from: folder) }
    }
    return options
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

  static func isHeaderName(_ name: String) -> Bool {
    !name.isEmpty && name.utf8.allSatisfy { $0.isLetter || $0.isDigit || "!#$%&'*+-.^_`|~".utf8.contains($0) }
  }

  private static func header(_ entry: Entry) -> Setting? {
    if !isHeaderName(entry.key) {
      entry.complain("can't be a header's name", fix: "use letters, digits and -")
    }
    if entry.node.scalar?.trimmed.utf8.contains(where: { $0 == 10 || $0 == 13 }) == true {
      entry.complain("has a line break in its value", fix: "keep a header on one line")
    }
    return entry.template().map { Setting(name: entry.key, value: $0) }
  }

  private static func body(_ entry: Entry) -> HTTPOptions.Body? {
    entry.node.scalar == nil ? .json(entry.document()) : entry.template().map(HTTPOptions.Body.text)
  }

  private static func proxy(_ entry: Entry) -> HTTPOptions.Proxy? {
    guard let text: String = entry.text() else { return nil }
    if text == "none" || Entry.flag(text) == false { return .direct }
    let schemes: [String] = ["http", "https", "socks4", "socks4a", "socks5", "socks5h"]
    if !schemes.contains(text.urlScheme ?? "http") || !text.contains(":") && !text.contains("${") {
      entry.complain(
        "must be the URL of an HTTP or SOCKS proxy, or `none`",
        fix: "write it like http://proxy:3128 or socks5h://localhost:1080")
    }
    return entry.template().map(HTTPOptions.Proxy.at)
  }
}
