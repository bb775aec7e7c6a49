import Formats
import Model
import OS
import Sync

/// Reads the keys that say how a reply's bytes become records.
enum FormatReader {
  static let keys: [JobKey] = readers.map(\.key)

  private static let formats: [Format] = Implementations.standard.formats.map { $0.name }

  private static let readers: [KeyReader<ReadingOptions>] = [
    KeyReader("format", .parsedTable, .content) { $0.format = $1.choice(among: formats) },
    KeyReader("member", .parsedTable, .content) { $0.member = $1.text() },
    KeyReader("sheet", .parsedTable, .content, synonyms: ["worksheet", "sheet_name", "tab"]) {
      options, entry in
      options.sheet = sheet(entry)
      if options.format ?? .xlsx != .xlsx {
        entry.complain("applies only to `format: xlsx`", fix: "remove one of them")
      }
      options.format = .xlsx
    },
    KeyReader("encoding", .parsedTable, .content) { $0.encoding = encoding($1) },
    KeyReader("delimiter", .parsedTable, .content) { $0.delimiter = delimiter($1) },
    KeyReader("decimal", .parsedTable, .content) { options, entry in
      options.decimal = entry.parsed(as: "\".\" or \",\"") { $0 == "." || $0 == "," ? $0.utf8.first : nil }
    },
    KeyReader("skip", .parsedTable, .content) { $0.skip = $1.integer(in: 0...1_000_000) },
    KeyReader("footer", .parsedTable, .content) { $0.footer = $1.integer(in: 0...1_000_000) },
    KeyReader("quote", .parsedTable, .content) { $0.quote = $1.choice() },
    KeyReader("comment", .parsedTable, .content) { options, entry in
      options.comment = mark(entry, as: "one ASCII character in quotes") { $0 > 32 && $0 != 34 }
    },
    KeyReader("thousands", .parsedTable, .content) { options, entry in
      options.thousands = mark(entry, as: #"",", ".", " ", "'", "_""#) { ",. '_".utf8.contains($0) }
      if options.decimal != nil, options.thousands?.byte == options.decimal {
        entry.complain("is the same as `decimal`")
      }
    },
    KeyReader("nulls", .table, .content) { $0.nulls = nulls($1) },
    KeyReader("header", .listedTable, .content) { $0.header = header($1) },
    KeyReader("shape", .parsedTable, .content) { $0.arrangement = $1.choice() },
    KeyReader("records", .listedTable, .content) { $0.records = $1.text().map(TableReader.path) },
    KeyReader(
      "name_column", .listedTable, .content, companion: ("records", "with a `*` whose match it keeps")
    ) {
      $0.nameColumn = $1.text()
    },
    KeyReader("flatten", .recordTable, .content, rivals: ["columns"]) { $0.flattens = $1.flag() ?? false },
    KeyReader("lenient", .parsedTable, .content) { $0.isLenient = $1.flag() },
    KeyReader("columns", .recordTable, .content) { $0.columns = columns($1) },
    KeyReader("types", .table, .content) { $0.types = $1.entries(like: "{zip: text}").compactMap(type) },
  ]

  static func read(_ section: Section) -> ReadingOptions { section.read(readers, into: ReadingOptions()) }

  /// Checks what no single key can.
  static func check(_ options: ReadingOptions, in section: Section) {
    if options.nameColumn != nil, options.records?.split(separator: ".").contains("*") == false {
      section["name_column"]?.complain("needs a `*` in `records`, whose match it keeps")
    }
  }

  /// A number in quotes is a name.
  private static func sheet(_ entry: Entry) -> ReadingOptions.Sheet? {
    entry.parsed(as: "a sheet's name, or its number from 1") { text in
      guard let number: Int = entry.node.json.integer else { return text.isEmpty ? nil : .named(text) }
      return number > 0 ? .numbered(number) : nil
    }
  }

  private static func encoding(_ entry: Entry) -> String? {
    entry.parsed(as: "the name of an encoding", fix: "`iconv --list` shows the names") {
      Encodings.isKnown($0) ? $0 : nil
    }
  }

  private static func delimiter(_ entry: Entry) -> UInt8? {
    entry.parsed(as: "one ASCII character or `tab`", fix: "quote it, as in \";\"") { text in
      if text == "tab" || text == #"\t"# { return 9 }
      return text.utf8.count == 1 && !"\"\r\n".utf8.contains(where: text.utf8.contains)
        ? text.utf8.first : nil
    }
  }

  private static func type(_ entry: Entry) -> ForcedType? {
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
    return type.map { ForcedType(column: entry.key, type: $0) }
  }

  private static func mark(_ entry: Entry, as wanted: String, where isAllowed: (UInt8) -> Bool)
    -> ReadingOptions.Mark?
  {
    entry.parsed(as: wanted + " or `none`") { text in
      if ["none", "false", ""].contains(text) { return .absent }
      let plain: String = ["\u{a0}": " ", "\u{202f}": " ", "space": " ", "’": "'"][text] ?? text
      return plain.utf8.first.flatMap { plain.utf8.count == 1 && isAllowed($0) ? .character($0) : nil }
    }
  }

  private static func header(_ entry: Entry) -> ReadingOptions.Header? {
    if entry.node.items != nil { return .names(entry.names()) }
    guard entry.node.entries != nil else { return entry.flag().map { $0 ? .firstRow : .absent } }
    let section = Section(entry.entries(like: ""), known: ["path"])
    return section.required("path", in: entry)?.text().map { .path(TableReader.path($0)) }
  }

  /// An empty list says that no text means NULL.
  private static func nulls(_ entry: Entry) -> ReadingOptions.Nulls {
    func texts(_ entry: Entry) -> [String] {
      entry.node.items?.isEmpty == true
        ? [] : entry.items().compactMap { $0.parsed(as: "a list of texts") { $0 } }
    }
    guard entry.node.entries != nil else { return .everywhere(texts(entry)) }
    return .byColumn(Dictionary(entry.entries(like: "").map { ($0.key, texts($0)) }) { $1 })
  }

  /// A list keeps those fields under their own names.
  private static func columns(_ entry: Entry) -> [ReadingOptions.Selection] {
    if entry.node.items != nil { return entry.names().map { ReadingOptions.Selection(name: $0, path: $0) } }
    let columns: [ReadingOptions.Selection] = entry.entries(like: "{name: path.in.record}").compactMap {
      column in
      (column.node.isNull ? column.key : column.text()).map {
        ReadingOptions.Selection(name: column.key, path: TableReader.path($0))
      }
    }
    if entry.node.entries?.isEmpty == true { entry.complain("is empty", fix: "fill it or remove the key") }
    if Set(columns.map(\.name.folded)).count < columns.count {
      entry.complain("has names that differ only in case", fix: "SQLite takes those for one; rename one")
    }
    return columns
  }
}
