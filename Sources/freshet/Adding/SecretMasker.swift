import HTTP
import Model

/// Replaces whatever looks like a secret in a URL or header with a placeholder, so that it is never
/// written to the config.
struct SecretMasker {
  /// Begins the names of new variables.
  let prefix: String
  let environment: [String: String]

  /// The variables that the user must now set, with the values that they stand for.
  private(set) var newVariables: [String: String] = [:]

  private static let harmlessHeaders: [String] = [
    "accept", "content-type", "user-agent", "version", "prefer", "cache-control", "referer", "origin",
  ]

  init(prefix: String, environment: [String: String]) {
    (self.prefix, self.environment) = (prefix, environment)
  }

  /// A header is taken for a secret unless it is known not to be one.
  mutating func mask(header name: String, value: String) -> String {
    if SecretMasker.harmlessHeaders.contains(where: name.lowercased().contains) || value.contains("${") {
      return maskKnownValues(in: value)
    }
    guard name.lowercased().hasSuffix("authorization") else {
      return placeholder(for: value, named: name.lowercased().trimmingPrefix("x-"))
    }
    let parts: (before: String, after: String)? = value.cut(at: " ")
    return (parts.map { $0.before + " " } ?? "")
      + placeholder(for: parts?.after.trimmed ?? value, named: "token")
  }

  mutating func mask(url: String) -> String {
    var address: String = url.cut(at: "?")?.before ?? url
    if address != address.withoutPassword,
      let scheme: (before: String, after: String) = address.cut(at: "://"),
      let user: (before: String, after: String) = scheme.after.cut(at: "@")
    {
      address = "\(scheme.before)://\(placeholder(for: user.before, named: "login"))@\(user.after)"
    }
    let query: [String]? = url.cut(at: "?")?.after.split(separator: "&").map { pair in
      guard let parts: (before: String, after: String) = pair.cut(at: "="), !parts.after.isEmpty,
        parts.before.namesOnlyCredential
          || parts.before.namesCredential && !(0..<100_000).contains(Int(parts.after) ?? -1)
      else { return String(pair) }
      return "\(parts.before)=\(placeholder(for: parts.after.percentDecoded, named: parts.before))"
    }
    return maskKnownValues(in: address + (query.map { "?" + $0.joined(separator: "&") } ?? ""))
  }

  /// For a tap, where `name` is that of the setting. A placeholder in it stays one.
  mutating func mask(settings: JSON, named name: String = "", isSecret: Bool = false) -> JSON {
    switch settings {
    case .object(let members):
      return .object(
        members.map {
          JSON.Member(
            $0.name,
            mask(settings: $0.value, named: $0.name, isSecret: isSecret || $0.name.namesSecretSetting))
        })
    case .array(let elements):
      return .array(elements.map { mask(settings: $0, named: name, isSecret: isSecret) })
    case .string(let text) where (try? Template(parsing: text)) == nil && !isSecret:
      return .string(text.replacing("${", with: "$${"))
    case .string(let text)
    where !text.isEmpty && (isSecret || !text.passwords.isEmpty || text.contains("PRIVATE KEY")):
      return .string(placeholder(for: text, named: name))
    case .number(let digits) where name.lowercased().hasSuffix("password"):
      return .string(placeholder(for: digits, named: name))
    default: return settings
    }
  }

  /// Where the shell has already put a variable's value in, the variable goes back in its place.
  private func maskKnownValues(in text: String) -> String {
    environment.sorted { $0.key < $1.key }.reduce(text) { text, variable in
      let isSecret: Bool =
        variable.value.utf8.count >= 8 && !variable.value.hasPrefix("/")
        && variable.key.namesCredential
      return isSecret && Template.isVariableName(variable.key)
        ? text.replacing(variable.value, with: "${\(variable.key)}") : text
    }
  }

  private mutating func placeholder(for value: String, named hint: some StringProtocol) -> String {
    if value.contains("${") { return value }
    let known: String? = environment.filter {
      $0.value == value && Template.isVariableName($0.key) && value.utf8.count >= 6
    }.keys.min()
    if let known { return "${\(known)}" }
    var name: String = String(
      utf8: "\(prefix)_\(hint)".uppercased().utf8.map { $0.isLetter || $0.isDigit ? $0 : 95 })
    if !Template.isVariableName(name) { name = "_" + name }
    while environment[name] != nil || newVariables[name] ?? value != value { name += "_" }
    newVariables[name] = value
    return "${\(name)}"
  }
}
