extension JSON {
  /// On one line, quoted only where YAML would otherwise read it differently.
  package var yaml: String { yaml(inFlow: false) }

  /// An object of job keys, for a message: as "`skip: 2` and `header: [a, b]`".
  package var asSettings: String { members.map { "`\($0.name): \($0.value.yaml.excerpt(200))`" }.listed() }

  private func yaml(inFlow: Bool) -> String {
    switch self {
    case .object(let members):
      return "{"
        + members.map { "\($0.name.json.yaml(inFlow: true)): \($0.value.yaml(inFlow: true))" }.joined(
          separator: ", ") + "}"
    case .array(let elements):
      return "[" + elements.map { $0.yaml(inFlow: true) }.joined(separator: ", ") + "]"
    case .null, .bool, .number: return text
    case .string(let string):
      let safe: String = inFlow ? "_-./" : "_-./:?&=%+~@,${} "
      let isPlain: Bool =
        string.utf8.first.map { $0.isLetter || $0.isDigit || "_./".utf8.contains($0) } == true
        && !["null", "true", "false"].contains(string.lowercased())
        && (string.utf8.first?.isDigit != true || Double(string) == nil)
        && string.utf8.allSatisfy { $0.isLetter || $0.isDigit || safe.utf8.contains($0) }
        && !string.contains(": ") && ![":", " "].contains(string.last)
      return isPlain ? string : text
    }
  }
}
