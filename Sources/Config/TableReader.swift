import Model
import OS

/// Reads the keys that say what a table holds.
enum TableReader {
  static func name(_ entry: Entry) -> String? {
    entry.parsed(as: "a name that starts with neither sqlite_ nor _freshet_") { name in
      name.isEmpty || name.lowercased().hasPrefix("sqlite_") || name.lowercased().hasPrefix("_freshet_")
        ? nil : name
    }
  }

  static func read(_ section: Section, source: Source, table name: String, folder: String) -> TableJob {
    var table: TableJob = TableJob(
      source: source, database: PlaceReader.database(section["database"], from: folder),
      table: name)
    table.reading = readingOptions(section)
    table.filter = section["filter"]?.command()
    table.key = section["key"]?.names() ?? []
    table.condition = section["where"]?.text()
    table.appendColumn = section["append"]?.parsed(
      as: "the name of a column for the time", fix: "write it like `append: fetched_at`"
    ) {
      ["", "true", "false"].contains($0) ? nil : $0
    }
    table.keepsHistory = section["history"]?.flag() ?? false
    table.deletion = deletion(section)
    if let refresh: Span? = section["refresh"]?.spanOrNever() { table.refresh = refresh }
    table.expectations = (section["expect"]?.entries(like: "{ok: true}") ?? []).map {
      JSON.Member(path($0.key), $0.node.json)
    }
    table.types = (section["types"]?.entries(like: "{zip: text}") ?? []).compactMap { entry in
      let type: ColumnType? = entry.choice()
      if type == .real, table.key.contains(entry.key) {
        entry.complain("is part of the key, which can't be real", fix: "use text or integer")
      }
      return type.map { ForcedType(column: entry.key, type: $0) }
    }
    table.paging = section["pages"].flatMap(PagingReader.paging) ?? .unaided
    table.cursor = section["cursor"].flatMap(PagingReader.cursor)
    table.each = section["each"]?.text()
    table.sourceColumn = section["source_column"]?.text()
    table.failureLimit = section["max_failed"]?.percentage() ?? 0
    checkNames(in: table, section: section)
    return table
  }

  static func deletion(_ section: Section) -> DeletionRule {
    var rule: DeletionRule = DeletionRule()
    rule.deletesMissing = section["delete_missing"]?.flag() ?? false
    if let limit: Double = section["max_delete"]?.percentage() { rule.limit = limit }
    return rule
  }

  /// Also takes jq's and JSONPath's ways to start a path, and to write an index.
  static func path(_ written: String) -> String {
    var path: String = written.hasPrefix("$.") ? String(written.dropFirst()) : written == "$" ? "." : written
    guard path.hasPrefix("."), path != "." else { return path }
    for suffix in ["[]", "[*]"] where path.hasSuffix(suffix) { path.removeLast(suffix.count) }
    path = String(path.replacing("[", with: ".").replacing("]", with: "").drop { $0 == "." })
    return path.isEmpty ? "." : path
  }

  private static func readingOptions(_ section: Section) -> ReadingOptions {
    var options: ReadingOptions = ReadingOptions()
    options.format = section["format"]?.choice()
    options.encoding = section["encoding"]?.parsed(
      as: "the name of an encoding", fix: "`iconv --list` shows the names"
    ) {
      Encodings.isKnown($0) ? $0 : nil
    }
    options.delimiter = section["delimiter"]?.parsed(
      as: "one ASCII character or `tab`", fix: "quote it, as in \";\""
    ) { text in
      if text == "tab" || text == #"\t"# { return 9 }
      return text.utf8.count == 1 && !"\"\r\n".utf8.contains(where: text.utf8.contains)
        ? text.utf8.first : nil
    }
    options.decimal = section["decimal"]?.parsed(as: "\".\" or \",\"") {
      $0 == "." || $0 == "," ? $0.utf8.first : nil
    }
    options.skip = section["skip"]?.integer(in: 0...1_000_000)
    if let header: Entry = section["header"] {
      options.header =
        header.node.items != nil ? .names(header.names()) : header.flag() == false ? .absent : .firstRow
    }
    options.records = section["records"]?.text().map(path)
    options.flattens = section["flatten"]?.flag() ?? false
    options.isLenient = section["lenient"]?.flag()
    options.columns = section["columns"].map(columns)
    return options
  }

  /// A list keeps those fields under their own names.
  private static func columns(_ entry: Entry) -> [ReadingOptions.Selection] {
    if entry.node.items != nil { return entry.names().map { ReadingOptions.Selection(name: $0, path: $0) } }
    let columns: [ReadingOptions.Selection] = entry.entries(like: "{name: path.in.record}").compactMap {
      column in
      (column.node.isNull ? column.key : column.text()).map {
        ReadingOptions.Selection(name: column.key, path: path($0))
      }
    }
    if entry.node.entries?.isEmpty == true { entry.complain("is empty", fix: "fill it or remove the key") }
    if Set(columns.map(\.name.folded)).count < columns.count {
      entry.complain("has names that differ only in case", fix: "SQLite takes those for one; rename one")
    }
    return columns
  }

  /// With `columns`, the table's columns are known before anything is fetched.
  private static func checkNames(in table: TableJob, section: Section) {
    guard let chosen: [String] = table.reading.columns?.map(\.name), !chosen.isEmpty, table.each == nil else {
      return
    }
    let columns: [String] = chosen + [table.sourceColumn].compactMap { $0 }
    for (key, names) in [("key", table.key), ("types", table.types.map(\.column))] {
      for name in names where !columns.contains(where: { $0.folded == name.folded }) {
        section[key]?.complain(
          "names `\(name.excerpt())`, which is not one of `columns`",
          fix: columns.nearest(to: name).map { "did you mean `\($0)`?" } ?? "add it there")
      }
    }
  }
}
