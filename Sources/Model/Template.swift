/// Config text with `${…}` placeholders, which are filled in at each run.
package struct Template: Equatable, Sendable, CustomStringConvertible {
  package enum Part: Equatable, Sendable {
    case literal(String)
    case variable(String)
    case file(String)
    case date(format: String, offset: DateOffset = .zero)
  }

  package struct Malformed: Error {
    package let message: String
  }

  package let parts: [Part]

  /// As it was written, which is safe to show.
  package let description: String

  package init(literal text: String) {
    parts = [.literal(text)]
    description = text
  }

  package init(parsing text: String) throws(Malformed) {
    var parts: [Part] = []
    var literal: String = ""
    var rest: String = text
    while let opening: (before: String, after: String) = rest.cut(at: "${") {
      literal += opening.before
      rest = opening.after
      if opening.before.utf8.last == UInt8(ascii: "$") {
        literal += "{"
        continue
      }
      guard let closing: (before: String, after: String) = rest.cut(at: "}") else {
        throw Malformed(message: "a placeholder is opened with ${ but never closed")
      }
      if !literal.isEmpty { parts.append(.literal(literal)) }
      parts.append(try Template.placeholder(closing.before))
      literal = ""
      rest = closing.after
    }
    if !(literal + rest).isEmpty { parts.append(.literal(literal + rest)) }
    self.parts = parts
    description = text
  }

  private init(parts: [Part], description: String) { (self.parts, self.description) = (parts, description) }

  /// With its literal text changed. What `transform` puts in is never taken for a placeholder.
  package func mappingLiterals(_ transform: (String) throws -> String) rethrows -> Template {
    Template(
      parts: try parts.map { if case .literal(let text) = $0 { .literal(try transform(text)) } else { $0 } },
      description: description)
  }

  /// With a variable that is known beforehand, and is no secret.
  package func setting(_ name: String, to value: String) -> Template {
    Template(parts: parts.map { $0 == .variable(name) ? .literal(value) : $0 }, description: description)
  }

  /// The text, if it has no placeholder.
  package var constant: String? {
    if parts.isEmpty { return "" }
    if parts.count == 1, case .literal(let text) = parts[0] { return text }
    return nil
  }

  /// Who answers at this address, as far as its text tells: a scheme and host, a remote's name, or a
  /// placeholder. Nil for a path on this machine.
  package var origin: String? {
    if let scheme: String = description.urlScheme {
      let authority: Substring = description.dropFirst(scheme.count + 3).prefix { !"/?#".contains($0) }
      return scheme == "file" ? nil : "\(scheme)://\(authority.split(separator: "@").last ?? "")".lowercased()
    }
    switch parts.first {
    case .variable(let name), .file(let name): return "$" + name
    case .literal(let text) where text.hasPrefix("{") || !MirrorTool.isLocal(text):
      return text.prefix { $0 != ":" && $0 != "/" }.split(separator: "@").last.map(String.init)
    default: return nil
    }
  }

  package static func isVariableName(_ name: String) -> Bool {
    name.utf8.first?.isDigit == false && name.utf8.allSatisfy { $0.isLetter || $0.isDigit || $0 == 95 }
  }

  private static func offset(_ text: String, for format: String) throws(Malformed) -> DateOffset {
    guard let offset = DateOffset(parsing: text) else {
      throw Malformed(
        message:
          "`\(text.excerpt())` is no offset for a date, as -1d and +2w are; the units are y, mo, w, d, h, m and s"
      )
    }
    let showsTime: Bool = format.split(separator: "%", omittingEmptySubsequences: false).dropFirst().contains
    {
      $0.first(where: \.isLetter).map("HIklMSTRrXcs".contains) == true
    }
    if !showsTime, text.hasSuffix("m"), let count = Int(text.dropLast()), abs(count) <= 12 {
      throw Malformed(
        message: "`\(text)` counts minutes, which that format doesn't show; for months, write \(text)o")
    }
    return offset
  }

  private static func placeholder(_ inside: String) throws(Malformed) -> Part {
    if isVariableName(inside) { return .variable(inside) }
    if let split: (before: String, after: String) = inside.cut(at: ":"), !split.after.isEmpty {
      if split.before == "file" { return .file(split.after) }
      if split.before == "date" { return .date(format: split.after) }
      if ["date-", "date+"].contains(where: split.before.hasPrefix) {
        return .date(
          format: split.after, offset: try offset(String(split.before.dropFirst(4)), for: split.after))
      }
    }
    throw Malformed(message: "${\(inside.excerpt())} is not a placeholder")
  }
}

/// A name whose value is filled in at each run: a header, a parameter or an environment variable.
package struct Setting: Equatable, Sendable {
  package let name: String
  package let value: Template

  package init(name: String, value: Template) {
    self.name = name
    self.value = value
  }
}
