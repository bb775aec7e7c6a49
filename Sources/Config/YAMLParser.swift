import CYAML
import Model

/// Builds nodes from libyaml's events, resolving aliases and `<<` merges.
final class YAMLParser {
  private enum Event {
    case scalar(String, isPlain: Bool, anchor: String?)
    case alias(String)
    case listStart(anchor: String?)
    case mapStart(anchor: String?)
    case end
    case documentStart
    case streamEnd
  }

  /// Thrown after the problem has been recorded.
  private struct Abandoned: Error {}

  private let parser: UnsafeMutablePointer<yaml_parser_t> = .allocate(capacity: 1)
  private let text: UnsafeMutableBufferPointer<UInt8>
  private let problems: Problems
  private var anchors: [String: YAMLNode] = [:]
  private var line: Int = 1

  /// Of all that has been read, with every alias written out.
  private var weight: Int = 0

  /// A few lines of aliases can stand for gigabytes.
  static let weightLimit: Int = 32 << 20
  private static let depthLimit: Int = 64

  /// Nil if the text is not YAML. An empty text is a null.
  static func parse(_ text: [UInt8], problems: Problems) -> YAMLNode? {
    try? YAMLParser(text, problems: problems).document()
  }

  private init(_ bytes: [UInt8], problems: Problems) {
    self.problems = problems
    text = .allocate(capacity: bytes.count + 1)
    _ = text.initialize(from: bytes + [0])
    yaml_parser_initialize(parser)
    yaml_parser_set_input_string(parser, text.baseAddress, bytes.count)
  }

  deinit {
    yaml_parser_delete(parser)
    parser.deallocate()
    text.deallocate()
  }

  private func document() throws(Abandoned) -> YAMLNode {
    guard case .documentStart = try next() else { return YAMLNode(line: 1, .scalar("", isPlain: true)) }
    let root: YAMLNode? = try node(depth: 0)
    if case .documentStart = try next(), try node(depth: 0)?.isNull != true {
      throw abandon("there is a second YAML document", fix: "remove the `---` line between them")
    }
    guard let root else { throw abandon("the YAML is incomplete") }
    return root
  }

  /// Nil at the end of a list or mapping.
  private func node(depth: Int) throws(Abandoned) -> YAMLNode? {
    let event: Event = try next()
    let start: Int = line
    let node: YAMLNode
    var name: String?
    guard depth <= YAMLParser.depthLimit else {
      throw abandon("this is nested more than \(YAMLParser.depthLimit) deep")
    }
    switch event {
    case .end, .documentStart, .streamEnd: return nil
    case .alias(let anchor):
      guard let known: YAMLNode = anchors[anchor] else {
        throw abandon(
          "there is no anchor named &\(anchor.excerpt())",
          fix: "define it above, or quote a value that starts with *")
      }
      return try weighed(known, adding: known.weight)
    case .scalar(let text, let isPlain, let anchor):
      if text.utf8.contains(0) {
        problems.add(line: start, "a value holds a NUL character", fix: "remove it")
      }
      node = YAMLNode(line: start, .scalar(text, isPlain: isPlain))
      name = anchor
    case .listStart(let anchor):
      var items: [YAMLNode] = []
      while let item: YAMLNode = try self.node(depth: depth + 1) { items.append(item) }
      node = YAMLNode(line: start, .list(items))
      name = anchor
    case .mapStart(let anchor):
      node = YAMLNode(line: start, .map(try entries(depth: depth + 1)))
      name = anchor
    }
    if let name { anchors[name] = node }
    // What a list or mapping holds has been weighed already.
    return try weighed(node, adding: node.scalar == nil ? YAMLNode.ownWeight : node.weight)
  }

  private func weighed(_ node: YAMLNode, adding more: Int) throws(Abandoned) -> YAMLNode {
    weight += more
    guard weight <= YAMLParser.weightLimit, node.depth <= YAMLParser.depthLimit else {
      throw abandon(
        "with its aliases written out, the config is too large or too deep",
        fix: "use fewer aliases inside anchors")
    }
    return node
  }

  private func entries(depth: Int) throws(Abandoned) -> [YAMLNode.Entry] {
    var own: [YAMLNode.Entry] = []
    var merged: [YAMLNode] = []
    var lines: [String: Int] = [:]
    while let key: YAMLNode = try node(depth: depth), let value: YAMLNode = try node(depth: depth) {
      if case .scalar("<<", isPlain: true) = key.content {
        merged += value.items ?? [value]
      } else if let name: String = key.scalar {
        if let first: Int = lines[name] {
          problems.add(
            line: key.line, "`\(name.excerpt())` is given twice, first on line \(first)",
            fix: "remove or rename one")
        } else {
          own.append(YAMLNode.Entry(key: name, line: key.line, value: value))
          lines[name] = key.line
        }
      } else {
        problems.add(line: key.line, "a key must be text", fix: "quote a value that starts with { or [")
      }
    }
    for source in merged {
      if source.entries == nil { problems.add(line: source.line, "`<<` can merge only mappings") }
      for entry in source.entries ?? [] where lines.updateValue(entry.line, forKey: entry.key) == nil {
        own.append(entry)
      }
    }
    return own
  }

  private func next() throws(Abandoned) -> Event {
    while true {
      var event: yaml_event_t = yaml_event_t()
      guard yaml_parser_parse(parser, &event) == 1 else { throw syntaxError() }
      defer { yaml_event_delete(&event) }
      line = event.start_mark.line + 1
      func string(_ text: UnsafeMutablePointer<UInt8>?) -> String? { text.map { String(cString: $0) } }
      switch event.type {
      case YAML_SCALAR_EVENT:
        let tag: String? = string(event.data.scalar.tag)
        // YAML takes `! cmd` and `!secret x` for tags, and would drop that part of the value.
        if let tag, !tag.hasPrefix("tag:yaml.org") {
          problems.add(
            line: line, "YAML reads `\(tag.excerpt())` as a tag, which freshet has no use for",
            fix: "quote the value")
        }
        return .scalar(
          String(utf8: UnsafeBufferPointer(start: event.data.scalar.value, count: event.data.scalar.length)),
          isPlain: event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE && tag != "tag:yaml.org,2002:str",
          anchor: string(event.data.scalar.anchor))
      case YAML_ALIAS_EVENT: return .alias(string(event.data.alias.anchor) ?? "")
      case YAML_SEQUENCE_START_EVENT: return .listStart(anchor: string(event.data.sequence_start.anchor))
      case YAML_MAPPING_START_EVENT: return .mapStart(anchor: string(event.data.mapping_start.anchor))
      case YAML_SEQUENCE_END_EVENT, YAML_MAPPING_END_EVENT: return .end
      case YAML_DOCUMENT_START_EVENT: return .documentStart
      case YAML_STREAM_END_EVENT, YAML_NO_EVENT: return .streamEnd
      default: continue
      }
    }
  }

  private func syntaxError() -> Abandoned {
    let state: yaml_parser_t = parser.pointee
    let problem: String = state.problem.map { String(cString: $0) } ?? "unreadable"
    let lines: [String] = String(utf8: text.dropLast()).lines
    let isOpenEnded: Bool =
      state.context != nil
      && (problem.contains("end of stream") || problem.contains("could not find expected ':'"))
    line =
      state.error == YAML_READER_ERROR
      ? text.prefix(state.problem_offset).count { $0 == 10 } + 1
      : min(lines.count, (isOpenEnded ? state.context_mark : state.problem_mark).line + 1)
    let source: String = lines[line - 1]
    let isInFlow: Bool = state.context.map { String(cString: $0).contains("flow") } ?? false
    let fix: String =
      if state.error == YAML_READER_ERROR {
        "save the file as UTF-8 text"
      } else if source.contains("cron:") {
        "quote it, as in cron: \"*/5 * * * *\""
      } else if isInFlow, source.contains("${") {
        "inside {…} or […] a placeholder must be quoted, as in \"${TOKEN}\""
      } else if source.prefix(while: \.isWhitespace).contains("\t") {
        "indent with spaces, not tabs"
      } else if isInFlow {
        "close the bracket opened on line \(state.context_mark.line + 1), and quote values that hold , [ ] { } or ?"
      } else if problem.contains("mapping values") {
        "check the indentation, and quote a value that holds `: `"
      } else {
        "check the indentation and the quotes"
      }
    return abandon("not valid YAML: \(problem)", fix: fix)
  }

  private func abandon(_ message: String, fix: String? = nil) -> Abandoned {
    problems.add(line: line, message, fix: fix)
    return Abandoned()
  }
}
