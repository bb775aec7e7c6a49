import Model
import OS

/// A key and its value. Each accessor returns nil, and records a problem, if the value doesn't fit.
struct Entry {
  let key: String
  let line: Int
  let node: YAMLNode
  let problems: Problems

  /// Set for a place whose variables have been filled in: what the config says.
  var written: Template?

  /// Set for a `database` whose first placeholder holds a server's URL.
  var namesServer: Bool = false

  init(_ entry: YAMLNode.Entry, problems: Problems) {
    key = entry.key
    line = entry.line
    node = entry.value
    self.problems = problems
  }

  /// Records a problem that reads "`key` …".
  func complain(_ message: String, fix: String? = nil) {
    problems.add(line: line, "`\(key.excerpt())` \(message)", fix: fix)
  }

  /// Reads one piece of text with `parse`; `wanted` says what would have been right.
  func parsed<Value>(as wanted: String, fix: String? = nil, _ parse: (String) -> Value?) -> Value? {
    if let text: String = node.scalar, let value: Value = parse(text) { return value }
    let found: String =
      node.scalar.map { $0.isEmpty ? "empty" : "`\($0.excerpt())`" }
      ?? (node.items == nil ? "a mapping" : "a list")
    complain(
      "must be \(wanted), not \(found)",
      fix: fix ?? (node.scalar == nil ? "quote it if it is meant as text" : nil))
    return nil
  }

  func text() -> String? { parsed(as: "text") { $0.isEmpty ? nil : $0 } }

  func flag() -> Bool? { parsed(as: "true or false", Entry.flag) }

  static func flag(_ text: String) -> Bool? {
    ["true": true, "yes": true, "on": true, "false": false, "no": false, "off": false][text.lowercased()]
  }

  func integer(in range: ClosedRange<Int>) -> Int? {
    parsed(as: "a whole number from \(range.lowerBound) to \(range.upperBound.grouped)") {
      Int($0).flatMap { range.contains($0) ? $0 : nil }
    }
  }

  func zone() -> Zone? {
    parsed(
      as: "a time zone that this machine knows",
      fix: "write it like Europe/Berlin, with its capitals; the zones come with tzdata",
      Zone.init(named:))
  }

  func percentage() -> Double? {
    parsed(as: "a share from 0% to 100%", fix: "write it like 25%") { text in
      (text == "0" ? 0 : text.hasSuffix("%") ? Double(text.dropLast().trimmed) : nil).flatMap {
        (0...100).contains($0) ? $0 : nil
      }
    }
  }

  func byteSize() -> Int? { parsed(as: "a size", fix: "write it like 500MB or 100GiB", Entry.bytes) }

  /// In bytes a second.
  func byteRate() -> Int? {
    parsed(as: "a size a second, from 1kB/s", fix: "write it like 5MB/s, in bytes") { text in
      // `Mb/s` is bits.
      guard text.hasSuffix("/s"), !["Mb/s", "Gb/s", "Kb/s"].contains(where: text.hasSuffix) else {
        return nil
      }
      return Entry.bytes(String(text.dropLast(2))).flatMap { $0 >= 1000 ? $0 : nil }
    }
  }

  private static func bytes(_ text: String) -> Int? {
    let digits: Substring = text.prefix { $0.isNumber || $0 == "." }
    let unit: String = text.dropFirst(digits.count).trimmed.lowercased()
    return Double(digits).flatMap { number in byteUnits[unit].map { number * $0 } }.flatMap {
      (1...1e18).contains($0) ? Int($0) : nil
    }
  }

  func span() -> TimeSpan? { parsed(as: "a duration above zero", fix: Entry.durationFix, Entry.positiveSpan) }

  /// `never` is `.some(nil)`.
  func spanOrNever() -> TimeSpan?? {
    parsed(as: "a duration or `never`", fix: Entry.durationFix) {
      $0 == "never" ? .some(nil) : Entry.positiveSpan($0).map { $0 }
    }
  }

  /// One duration gives equal bounds.
  func range() -> ClosedRange<TimeSpan>? {
    parsed(
      as: "a duration above zero, or a range with the shorter first", fix: "write it like 90s, 5m or 1m..1h"
    ) { ClosedRange(parsing: $0) }
  }

  func choice<Choice: RawRepresentable<String> & CaseIterable>() -> Choice? {
    choice(among: Array(Choice.allCases))
  }

  func choice<Choice: RawRepresentable<String>>(among choices: [Choice]) -> Choice? {
    let names: [String] = choices.map(\.rawValue)
    let fix: String? = node.scalar.flatMap(names.nearest).map { "did you mean `\($0)`?" }
    return parsed(as: names.listed("or"), fix: fix) { text in
      choices.first { $0.rawValue == text.lowercased() }
    }
  }

  func template() -> Template? {
    guard let text: String = parsed(as: "text", { $0 }) else { return nil }
    do {
      return try Template(parsing: text)
    } catch {
      problems.add(
        line: line, error.message, fix: "write ${NAME}, ${file:PATH} or ${date:FORMAT}; $${ is a literal ${")
      return nil
    }
  }

  /// A mapping or a list, each of whose strings is a template.
  func document() -> JSON {
    let document: JSON = node.json
    for text in document.strings {
      let node = YAMLNode(line: line, .scalar(text, isPlain: false))
      _ = Entry(YAMLNode.Entry(key: key, line: line, value: node), problems: problems).template()
    }
    return document
  }

  /// A list repeats the name.
  func settings(like example: String) -> [Setting] {
    entries(like: example).flatMap { setting in
      setting.items().compactMap { item in item.template().map { Setting(name: setting.key, value: $0) } }
    }
  }

  /// A list's items, each under this key; anything else is a list of one.
  func items() -> [Entry] {
    if node.items?.isEmpty == true { complain("is an empty list", fix: "fill it or remove the key") }
    return node.items?.map { Entry(YAMLNode.Entry(key: key, line: $0.line, value: $0), problems: problems) }
      ?? [self]
  }

  /// One name or a list of different ones.
  func names() -> [String] {
    let names: [String] = items().compactMap { $0.text() }
    if Set(names.map(\.folded)).count < names.count { complain("has the same name twice") }
    return names
  }

  func entries(like example: String) -> [Entry] {
    if node.entries == nil { complain("must be a mapping", fix: "write it like \(example)") }
    return (node.entries ?? []).map { Entry($0, problems: problems) }
  }

  func command() -> Command? {
    guard node.items != nil else { return text().map(Command.shell) }
    let arguments: [String] = items().compactMap { $0.parsed(as: "a list of words") { $0 } }
    return arguments.isEmpty ? nil : .program(arguments)
  }

  private static let byteUnits: [String: Double] = [
    "": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 0x1p10, "mib": 0x1p20, "gib": 0x1p30,
    "tib": 0x1p40,
    "k": 0x1p10, "m": 0x1p20, "g": 0x1p30, "t": 0x1p40,
  ]
  private static let durationFix: String = "write it like 300ms, 90s, 5m, 1h30m or 7d"

  private static func positiveSpan(_ text: String) -> TimeSpan? {
    TimeSpan(parsing: text).flatMap { $0 > .zero ? $0 : nil }
  }
}
