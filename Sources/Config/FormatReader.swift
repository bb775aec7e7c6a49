import Model
import OS

/// Reads the keys that say how a reply's bytes become records.
enum FormatReader {
  static func read(_ section: Section) -> ReadingOptions {
    var options = ReadingOptions()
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
    options.footer = section["footer"]?.integer(in: 0...1_000_000)
    options.quote = section["quote"]?.choice()
    options.comment = section["comment"].flatMap {
      mark($0, as: "one ASCII character in quotes") { $0 > 32 && $0 != 34 }
    }
    options.thousands = section["thousands"].flatMap { entry in
      mark(entry, as: #"",", ".", " ", "'", "_""#) { ",. '_".utf8.contains($0) }
    }
    if options.decimal != nil, options.thousands?.byte == options.decimal {
      section["thousands"]?.complain("is the same as `decimal`")
    }
    options.nulls = section["nulls"].map(nulls)
    options.header = section["header"].flatMap(header)
    options.arrangement = section["shape"]?.choice()
    options.nameColumn = section["name_column"]?.text()
    options.records = section["records"]?.text().map(TableReader.path)
    options.flattens = section["flatten"]?.flag() ?? false
    options.isLenient = section["lenient"]?.flag()
    options.columns = section["columns"].map(columns)
    return options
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
