import Model

/// Reads the keys that say what a table holds.
enum TableReader {
  static func name(_ entry: Entry) -> String? {
    entry.parsed(as: "a name that starts with neither sqlite_ nor _freshet_") { name in
      name.isEmpty || name.lowercased().hasPrefix("sqlite_") || name.lowercased().hasPrefix("_freshet_")
        ? nil : name
    }
  }

  static func read(_ section: Section, source: Source, table name: String, folder: String) -> TableJob {
    var table = TableJob(
      source: source, database: PlaceReader.database(section["database"], from: folder),
      table: name)
    table.reading = FormatReader.read(section)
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
    if let refresh: TimeSpan? = section["refresh"]?.spanOrNever() { table.refresh = refresh }
    table.expectations = (section["expect"]?.entries(like: "{ok: true}") ?? []).map {
      JSON.Member(path($0.key), $0.node.json)
    }
    table.types = (section["types"]?.entries(like: "{zip: text}") ?? []).compactMap {
      type($0, key: table.key)
    }
    table.duplicates = section["duplicates"]?.choice()
    table.deletesOrphans = section["delete_orphans"]?.flag() ?? false
    table.paging = section["pages"].flatMap(PagingReader.paging) ?? .unaided
    table.cursor = section["cursor"].flatMap(PagingReader.cursor)
    table.each = section["each"]?.text()
    table.sourceColumn = section["source_column"]?.text()
    table.failureLimit = section["max_failed"]?.percentage() ?? 0
    checkNames(in: table, section: section)
    return table
  }

  private static func type(_ entry: Entry, key: [String]) -> ForcedType? {
    if entry.node.scalar?.lowercased().hasPrefix("date") == true {
      return entry.parsed(
        as: "`date` and a pattern that has the year, and no week or name of a zone",
        fix: #"write it like "date %d/%m/%Y", with %I beside %p, and %z for an offset"#
      ) { text in
        guard let pattern: String = text.cut(at: " ")?.after.trimmed,
          ["%Y", "%y", "%F", "%D"].contains(where: pattern.contains),
          // strptime reads these, and then makes no use of them.
          !["%V", "%U", "%W", "%G", "%g", "%Z"].contains(where: pattern.contains),
          !pattern.lowercased().contains("%p") || !["%H", "%k", "%R", "%T"].contains(where: pattern.contains)
        else { return nil }
        return ForcedType(column: entry.key, type: .text, datePattern: pattern)
      }
    }
    let type: ColumnType? = entry.choice()
    if type == .real, key.contains(entry.key) {
      entry.complain("is part of the key, which can't be real", fix: "use text or integer")
    }
    return type.map { ForcedType(column: entry.key, type: $0) }
  }

  static func deletion(_ section: Section) -> DeletionRule {
    var rule = DeletionRule()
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

  /// With `columns`, the table's columns are known before anything is fetched.
  private static func checkNames(in table: TableJob, section: Section) {
    guard let chosen: [String] = table.reading.columns?.map(\.name), !chosen.isEmpty, table.each == nil else {
      return
    }
    let columns: [String] = chosen + [table.sourceColumn, table.reading.nameColumn].compactMap { $0 }
    for (key, names) in [("key", table.key), ("types", table.types.map(\.column))] {
      for name in names where !columns.contains(where: { $0.folded == name.folded }) {
        section[key]?.complain(
          "names `\(name.excerpt())`, which is not one of `columns`",
          fix: columns.nearest(to: name).map { "did you mean `\($0)`?" } ?? "add it there")
      }
    }
  }
}
