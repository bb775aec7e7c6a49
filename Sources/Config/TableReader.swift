import HTTP
import Model

/// Reads the keys that say what a table holds.
enum TableReader {
  static let keys: [JobKey] =
    [
      JobKey("table", .table, .content), JobKey("tables", .recordTable, .content, rivals: ["table"]),
      JobKey("database", .table, .method, synonyms: ["db"]),
    ]
    + readers.map(\.key)

  private static let pagedTable: JobKey.Need = JobKey.Need(
    kinds: [.fetchedTable], source: .web, description: "tables from http and https sources")
  private static let incrementalTable: JobKey.Need = JobKey.Need(
    kinds: [.fetchedTable, .commandTable, .queryTable], source: .web,
    description: "tables from http and https sources, `run` and `sql`")
  private static let fetchedTable: JobKey.Need = JobKey.Need(
    kinds: [.fetchedTable], description: "jobs with `from` and `table`")

  private static let readers: [KeyReader<TableJob>] = [
    KeyReader("key", .table, .content, synonyms: ["primary_key", "pk"]) { $0.key = $1.names() },
    KeyReader("where", .table, .content) { $0.condition = $1.text() },
    KeyReader("append", .table, .content, rivals: ["key"]) { $0.appendColumn = timeColumn($1) },
    KeyReader(
      "history", .table, .content, rivals: ["append"],
      companion: ("key", "to tell which row a version belongs to")
    ) { $0.keepsHistory = $1.flag() ?? false },
    KeyReader("expect", .parsedTable, .content) { table, entry in
      table.expectations = entry.entries(like: "{ok: true}").map { JSON.Member(path($0.key), $0.node.json) }
    },
    KeyReader("duplicates", .table, .content, companion: ("key", "to tell which records are the same")) {
      $0.duplicates = $1.choice()
    },
    KeyReader("pages", pagedTable, .content, synonyms: ["paging", "pagination"]) {
      $0.paging = PagingReader.paging($1) ?? .unaided
    },
    KeyReader(
      "cursor", incrementalTable, .content, rivals: ["append"],
      companion: ("key", "since it brings only some of the rows"), synonyms: ["incremental"]
    ) { $0.cursor = CursorReader.read($1, for: $0.sources.first) },
    KeyReader("stream", .tap, .source) { $0.stream.name = $1.text() },
    KeyReader("metadata", .tap, .content) { table, entry in
      table.stream.metadata = entry.entries(like: "{replication-key: updated_at}").map {
        JSON.Member($0.key, $0.node.json)
      }
    },
    KeyReader("each", fetchedTable, .source) { $0.each = $1.text() },
    KeyReader(
      "delete_orphans", fetchedTable, .content, rivals: ["append"],
      companion: ("each", "whose rows are the parents")
    ) { $0.deletesOrphans = $1.flag() ?? false },
    KeyReader("source_column", fetchedTable, .content) { $0.sourceColumn = $1.text() },
    KeyReader("max_failed", fetchedTable, .method) { $0.failureLimit = $1.percentage() ?? 0 },
  ]

  private static func name(_ entry: Entry) -> String? {
    entry.parsed(as: "a name that starts with neither sqlite_ nor _freshet_") { $0.isTableName ? $0 : nil }
  }

  /// Whatever has a problem is left empty, so that the rest is still checked.
  static func read(_ section: Section, sources: [Source], folder: String) -> TableJob {
    let server: Template? = section["database"].flatMap(PlaceReader.server)
    var table = TableJob(
      sources: sources,
      database: server.map(shown) ?? PlaceReader.database(section["database"], from: folder),
      table: section["table"].flatMap(name) ?? "")
    table.server = server
    table.reading = FormatReader.read(section)
    let content: ContentRules = .read(section)
    table.filter = content.filter
    table.deletion = content.deletion
    table.checks = section["validate"]?.items().compactMap(check) ?? []
    // A tap's full read can take days, and use up a quota.
    table.refresh = content.refresh ?? (table.tap == nil ? table.refresh : nil)
    table.stream.namesRefresh = table.tap != nil && content.refresh != nil
    table.stream.keepsRows =
      table.tap != nil && section["delete_missing"] != nil && !table.deletion.deletesMissing
    table = section.read(readers, into: table)
    checkKeyIsExact(in: table, section: section)
    if server != nil, !table.table.isEmpty { readSchema(of: &table, from: section["table"]) }
    return table
  }

  /// Less its password, even one that is written with a character that ends a URL's login.
  private static func shown(_ server: Template) -> String {
    let url: String = server.description.withUserOnly
    guard let (scheme, rest) = url.cut(at: "://"), let end: String.Index = rest.lastIndex(of: "@") else {
      return url
    }
    return "\(scheme)://\(rest[..<end].prefix { $0 != ":" })\(rest[end...])"
  }

  private static func readSchema(of table: inout TableJob, from entry: Entry?) {
    table.schema = table.table.cut(at: ".")?.before
    let name: String = table.nameInSchema
    if table.schema == "" || !name.isTableName || name.contains(".") || table.table.contains("\"") {
      entry?.complain(
        "must be a name or `schema.name`, with no quotes, not `\(table.table.excerpt())`",
        fix: name.hasPrefix("_freshet_") ? "names that start with _freshet_ are freshet's own" : nil)
    } else if let fault: String = table.faultOfNameOnServer {
      entry?.complain(fault, fix: "choose a shorter one")
    }
  }

  /// As text, a placeholder would make a check that can never fail.
  private static func check(_ entry: Entry) -> String? {
    guard let query: String = entry.text() else { return nil }
    if let template: Template = try? Template(parsing: query), template.constant == nil {
      entry.complain("can't have a placeholder", fix: "for dates, use SQL's, such as date('now', '-1 day')")
    }
    return query
  }

  private static func timeColumn(_ entry: Entry) -> String? {
    entry.parsed(as: "the name of a column for the time", fix: "write it like `append: fetched_at`") {
      ["", "true", "false"].contains($0) ? nil : $0
    }
  }

  private static func checkKeyIsExact(in table: TableJob, section: Section) {
    for entry in section["types"]?.entries(like: "{zip: text}") ?? []
    where table.key.contains(entry.key) && entry.node.scalar?.lowercased() == ColumnType.real.rawValue {
      entry.complain("is part of the key, which can't be real", fix: "use text or integer")
    }
  }

  /// Also takes jq's and JSONPath's ways to start a path, and to write an index.
  static func path(_ written: String) -> String {
    var path: String = written.hasPrefix("$.") ? String(written.dropFirst()) : written == "$" ? "." : written
    guard path.hasPrefix("."), path != "." else { return path }
    for suffix in ["[]", "[*]"] where path.hasSuffix(suffix) { path.removeLast(suffix.count) }
    path = String(path.replacing("[", with: ".").replacing("]", with: "").drop { $0 == "." })
    return path.isEmpty ? "." : path
  }

  /// With `columns`, the table's columns are known before anything is fetched.
  static func checkNames(in table: TableJob, section: Section, beside added: [String] = []) {
    guard let chosen: [String] = table.reading.columns?.map(\.name), !chosen.isEmpty, table.each == nil else {
      return
    }
    let columns: [String] = chosen + added + [table.sourceColumn, table.reading.nameColumn].compactMap { $0 }
    for (key, names) in [("key", table.key), ("types", table.reading.types.map(\.column))]
    where key == "key" || !table.sharedKeys.contains(key) {
      for name in names where !columns.contains(where: { $0.folded == name.folded }) {
        section[key]?.complain(
          "names `\(name.excerpt())`, which is not one of `columns`",
          fix: columns.nearest(to: name).map { "did you mean `\($0)`?" } ?? "add it there")
      }
    }
  }
}
