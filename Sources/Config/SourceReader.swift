import Model
import OS

/// Reads the keys that say where a job's data comes from.
enum SourceReader {
  static let keys: [JobKey] = [
    JobKey("from", .anyJob, .source, synonyms: ["url", "source"]),
    JobKey("run", .anyJob, .source, rivals: ["from"], synonyms: ["command", "cmd"]),
    JobKey("manifest", .anyJob, .source, rivals: ["from", "run"]),
    JobKey("sql", .anyJob, .source, rivals: ["run", "manifest"], synonyms: ["select"]),
    JobKey("tap", .anyJob, .source, rivals: ["from", "run", "manifest", "sql"]),
    JobKey("config", .tap, .source, synonyms: ["settings"]),
  ]

  /// Those of a table.
  static func read(_ section: Section, folder: String) -> [Source] {
    if let tap: Entry = section["tap"] {
      return tap.command().map {
        [.tap(Tap(command: $0, settings: section["config"].map(settings) ?? .object([])))]
      } ?? []
    }
    if let sql: Entry = section["sql"] {
      let database: Template =
        section["database"].flatMap(PlaceReader.server)
        ?? Template(
          literal: Path.resolve(section["database"]?.node.scalar ?? PlaceReader.usualDatabase, from: folder))
      return sql.text().map {
        [.query(SQLQuery($0, from: section["from"].flatMap(self.database), orElse: database))]
      } ?? []
    }
    guard let from: Entry = section["from"] else {
      return section["run"]?.command().map { [.command($0)] } ?? []
    }
    return from.items().compactMap(location).map(Source.location)
  }

  /// Whether it is a web address, or starts with a placeholder that could make it one.
  static func mayBeWeb(_ from: Entry) -> Bool {
    (from.node.items ?? [from.node]).contains {
      $0.scalar.map { $0.isWebAddress || $0.hasPrefix("${") || $0.hasPrefix("{") } ?? true
    }
  }

  static func mayBeLocal(_ from: Entry) -> Bool {
    (from.node.items ?? [from.node]).contains {
      $0.scalar.map { [nil, "file"].contains($0.urlScheme) } ?? true
    }
  }

  static func location(_ entry: Entry) -> Template? {
    guard let text: String = entry.text() else { return nil }
    if let scheme: String = text.urlScheme, !text.isWebAddress, scheme != "file" {
      entry.complain(
        "can't be read over \(scheme.excerpt())",
        fix: text.isPostgresAddress
          ? "add `sql`, with a query, and `table`" : "use http, https or a local path, or fetch it with `run`"
      )
    }
    return entry.template()
  }

  private static func settings(_ entry: Entry) -> JSON {
    if entry.node.entries == nil {
      entry.complain(
        "must be a mapping of the tap's settings",
        fix: "`freshet add --tap COMMAND --settings FILE` writes it from a JSON file")
    }
    return entry.document()
  }

  private static func database(_ entry: Entry) -> Template? {
    guard
      let text: String = entry.parsed(
        as: "one database", fix: "give each a job of its own", { $0.isEmpty ? nil : $0 })
    else { return nil }
    if ![nil, "file"].contains(text.urlScheme) && !text.isPostgresAddress
      || PlaceReader.isConnectionString(text) && text.urlScheme == nil
    {
      entry.complain(
        "must be a SQLite file or a postgresql:// URL, beside `sql`",
        fix: "read other databases with `tap` or `run`")
    }
    return entry.template()
  }
}
