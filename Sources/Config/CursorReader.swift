import Model
import OS

/// Reads `cursor`.
enum CursorReader {
  private static let commonKeys: [String] = ["field", "lookback", "template", "format", "timezone", "start"]

  /// The kind of job that it is written for. As a default, it reaches no other.
  static func kind(of entry: Entry) -> JobKind {
    let keys: [String] = entry.node.entries?.map(\.key) ?? []
    return keys.contains("param") ? .fetchedTable : keys.contains("env") ? .commandTable : .queryTable
  }

  /// The source is nil for a default.
  static func read(_ entry: Entry, for source: Source?) -> CursorRule? {
    let kind: JobKind =
      switch source {
      case .location: .fetchedTable
      case .command: .commandTable
      case .query: .queryTable
      case .tap, nil: kind(of: entry)
      }
    let own: [String] = kind == .fetchedTable ? ["param", "in"] : kind == .commandTable ? ["env"] : []
    let section = Section(
      entry.entries(like: "{field: updated_at\(own.first.map { ", \($0): since" } ?? "")}"),
      known: commonKeys + own
    ) { key in
      ["param", "in", "env"].contains(key)
        ? "a request gets its cursor by `param`, a command by `env`, and a query as :cursor" : nil
    }
    let field: String? = section.required("field", in: entry)?.text()
    guard let target: CursorRule.Target = target(for: kind, in: section, owner: entry), let field else {
      return nil
    }
    var rule = CursorRule(field: kind == .queryTable ? field : TableReader.path(field), target: target)
    rule.lookback = section["lookback"]?.span()
    rule.template = section["template"]?.parsed(as: "text with {} where the value goes") {
      $0.contains("{}") ? $0 : nil
    }
    rule.format = section["format"]?.parsed(as: "unix, unix_ms or a pattern such as %Y-%m-%d") {
      $0 == "unix" || $0 == "unix_ms" || $0.contains("%") ? $0 : nil
    }
    rule.timezone = section["timezone"]?.zone()
    rule.start = section["start"].flatMap { $0.text() == nil ? nil : $0.node.json }
    return rule
  }

  /// A query and its `cursor` mean nothing without each other.
  static func checkQuery(of table: TableJob, section: Section) {
    guard let query: SQLQuery = table.query else { return }
    let marks = QueryMarks(in: query.text)
    if marks.count > 0, section["cursor"] == nil {
      section["sql"]?.complain(
        "has :cursor, but the job has no `cursor`", fix: "add one, like {field: updated_at}")
    }
    guard let cursor: CursorRule = table.cursor else { return }
    let example: String = "write it like WHERE :cursor IS NULL OR \(cursor.field.excerpt()) >= :cursor"
    if marks.count == 0 {
      section["sql"]?.complain("has no :cursor, so the job's `cursor` would do nothing", fix: example)
    } else if cursor.start == nil, !marks.allowsForNull {
      section["sql"]?.complain(
        "would give no rows in a full read, where :cursor is NULL",
        fix: example + ", or give the cursor a `start`")
    }
  }

  private static func target(for kind: JobKind, in section: Section, owner: Entry) -> CursorRule.Target? {
    switch kind {
    case .fetchedTable: PagingReader.placement(section, owner: owner).map(CursorRule.Target.request)
    case .commandTable:
      section.required("env", in: owner)?.parsed(as: "a variable's name") {
        Template.isVariableName($0) ? .variable($0) : nil
      }
    default: .parameter
    }
  }
}
