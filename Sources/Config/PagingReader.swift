import Model

/// Reads `pages`.
enum PagingReader {
  private enum Way: String, CaseIterable {
    case link
    case url
    case token
    case last
    case number
    case offset

    var keys: [String] {
      switch self {
      case .link: []
      case .url: ["path"]
      case .token: ["path", "header", "param", "in"]
      case .last: ["path", "param", "in"]
      case .number: ["param", "start", "in", "parallel"]
      case .offset: ["param", "in", "parallel"]
      }
    }
  }

  private enum Part: String, CaseIterable {
    case query
    case body
  }

  static func paging(_ entry: Entry) -> Paging? {
    if entry.node.scalar == "none" || entry.node.json == .bool(false) { return .off }
    let entries: [Entry] = entry.entries(like: "{by: token, path: next_cursor, param: cursor}, or `none`")
    guard let way: Way = Section(entries).required("by", in: entry)?.choice() else { return nil }
    let section = Section(entries, known: ["by", "more", "done", "total"] + way.keys) { key in
      Way.allCases.contains { $0.keys.contains(key) } ? "`by: \(way.rawValue)` has no use for it" : nil
    }
    guard let style: PageRule.Style = style(way, section: section, owner: entry) else { return nil }
    func path(_ key: String) -> String? { section[key]?.text().map(TableReader.path) }
    var rule = PageRule(style, more: path("more"))
    rule.done = path("done")
    rule.total = path("total")
    rule.parallel = section["parallel"]?.integer(in: 1...16) ?? 1
    return .rule(rule)
  }

  /// A value can go into the body only if that is JSON.
  static func checkPlacements(of table: TableJob, section: Section) {
    guard table.http?.hasJSONBody != true else { return }
    for key in ["pages", "cursor"] where section[key]?.node.json["in"].string == Part.body.rawValue {
      section[key]?.complain(
        "has `in: body`, but the job has no `body` mapping", fix: "add one, even if it is {}")
    }
  }

  private static func style(_ way: Way, section: Section, owner: Entry) -> PageRule.Style? {
    func path() -> String? { section.required("path", in: owner)?.text().map(TableReader.path) }
    let place: Placement? = way.keys.contains("param") ? placement(section, owner: owner) : nil
    switch way {
    case .link: return .link
    case .url: return path().map { .url(path: $0) }
    case .token:
      guard let header: Entry = section["header"] else {
        return path().flatMap { path in place.map { .token(path: path, $0) } }
      }
      section["path"]?.complain("can't be used with `header`", fix: "remove one of them")
      return header.text().flatMap { name in place.map { .headerToken(name: name, $0) } }
    case .last: return path().flatMap { path in place.map { .last(path: path, $0) } }
    case .number:
      return place.map { .number(start: section["start"]?.integer(in: 0...1_000_000_000) ?? 1, $0) }
    case .offset: return place.map(PageRule.Style.offset)
    }
  }

  static func placement(_ section: Section, owner: Entry) -> Placement? {
    let part: Part? = section["in"]?.choice()
    return section.required("param", in: owner)?.text().map { part == .body ? .body(path: $0) : .query($0) }
  }
}
