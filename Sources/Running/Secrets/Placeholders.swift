import HTTP
import Model
import OS

/// Fills in `${…}` for one run, and remembers each value so that it can be kept out of the logs.
package final class Placeholders: Sendable {
  private let environment: RunEnvironment
  private let fileVariables: Locked<[String: String]?> = Locked(nil)
  private let secrets: Locked<Redactor> = Locked(Redactor())

  /// One moment for the whole run, so that its dates agree across midnight.
  private let now: Instant = SystemClock.now()

  package init(in environment: RunEnvironment) { self.environment = environment }

  package var redactor: Redactor { secrets.withLock { $0 } }

  /// For a secret that came by another way, such as an access token.
  package func hide(_ value: String, as placeholder: String) {
    secrets.withLock { $0.add(value, as: placeholder) }
  }

  /// With its dates filled in, and its secrets left as placeholders.
  package func show(_ template: Template) -> String {
    template.parts.map { part in
      switch part {
      case .literal(let text): text
      case .date(let format, let offset): date(as: format, offset)
      case .variable(let name): "${\(name)}"
      case .file(let path): "${file:\(path)}"
      }
    }.joined()
  }

  package func fill(_ template: Template) throws(Failure) -> String {
    var text: String = ""
    for part in template.parts { text += try value(of: part) }
    return text
  }

  /// For a secret that callers must show. An empty one would let anyone in.
  package func fill(secret template: Template, of key: String) throws(Failure) -> String {
    let secret: String
    do {
      secret = try fill(template).trimmed
    } catch {
      throw Failure(.fetch, .config, "`\(key)`: \(error.message)", hint: error.hint)
    }
    guard !secret.isEmpty else {
      throw Failure(.fetch, .config, "`\(key)` is empty", hint: "give \(template) a value")
    }
    return secret
  }

  /// In a URL's query, a value is encoded, so that a `+` or `&` in a key arrives as it is.
  package func fill(location template: Template) throws(Failure) -> String {
    var text: String = ""
    for part in template.parts {
      let value: String = try value(of: part)
      let isQueryValue: Bool =
        text.isWebAddress
        && text.cut(at: "?")?.after.utf8.split(separator: 38, omittingEmptySubsequences: false).last?
          .contains(61) == true
      if case .literal = part { text += value } else { text += isQueryValue ? value.percentEncoded : value }
    }
    return text
  }

  /// For a URL with `user:password@` or a query, where a value is encoded. The password is hidden, wherever it is from.
  package func fill(login template: Template) throws(Failure) -> String {
    let written: String = template.description
    let hasLogin: Bool =
      written.cut(at: "://")?.after.cut(at: "@")?.before.replacing("${file:", with: "").contains(":") == true
    var text: String = ""
    for part in template.parts {
      let value: String = try value(of: part)
      let isEncoded: Bool =
        hasLogin && text.urlScheme != nil && !text.contains("@") || text.contains("?") && text.hasSuffix("=")
      if case .literal = part { text += value } else { text += isEncoded ? value.percentEncoded : value }
    }
    let login: Substring? = text.lastIndex(of: "@").map { text[..<$0] }
    if let password: String = login.map({ $0.cut(at: "://")?.after ?? String($0) })?.cut(at: ":")?.after {
      hide(password.percentDecoded, as: "***")
    }
    return text
  }

  /// With each of its strings filled in.
  package func fill(_ document: JSON) throws -> JSON {
    try document.mappingStrings { try fill(Template(parsing: $0)) }
  }

  /// The environment for a job's commands: the env file's, then freshet's own, then the job's.
  package func variables(adding settings: [Setting]) throws(Failure) -> [String: String] {
    var variables: [String: String] = try variablesFromFile()
    for (name, value) in variables { hide(environment.variables[name] ?? value, as: "${\(name)}") }
    variables.merge(environment.variables) { $1 }
    for name in environment.secretNames { hide(variables[name] ?? "", as: "${\(name)}") }
    for setting in settings { variables[setting.name] = try fill(setting.value) }
    return variables
  }

  package func value(of part: Template.Part) throws(Failure) -> String {
    switch part {
    case .literal(let text): return text
    case .date(let format, let offset): return date(as: format, offset)
    case .variable(let name):
      var value: String? = environment.variables[name]
      if value == nil { value = try variablesFromFile()[name] }
      guard let value else {
        throw Failure(
          .fetch, .config, "${\(name)} is not set",
          hint:
            "export it, or add \(name)=… to \(Path.shortened(environment.envFile, from: environment.folder))")
      }
      hide(value, as: "${\(name)}")
      return value
    case .file(let path):
      do {
        let value = String(
          utf8: try FileSystem.readBytes(Path.resolve(path, from: environment.folder), limit: 1 << 20)
        ).trimmed
        hide(value, as: "${file:\(path)}")
        return value
      } catch {
        throw Failure(.fetch, .config, "${file:\(path)}: \(error)", hint: error.hint)
      }
    }
  }

  private func date(as format: String, _ offset: DateOffset) -> String {
    environment.zone.format(offset.applied(to: now, in: environment.zone), format)
  }

  private func variablesFromFile() throws(Failure) -> [String: String] {
    if let known: [String: String] = fileVariables.withLock({ $0 }) { return known }
    let variables: [String: String] = try EnvFile.read(environment.envFile)
    fileVariables.withLock { $0 = variables }
    return variables
  }
}
