import CGumbo
import Model

extension Format {
  package static let html: Format = "html"
}

/// A table on a web page.
package enum HTMLFormat: RecordFormat {
  package static let name: Format = .html
  package static let hasTypes: Bool = false
  package static let hasHeader: Bool = true
  package static let picksFields: Bool = true

  /// A page that wasn't asked for is an error or a login, as a rule.
  package static func claim(_ input: FormatInput) -> FormatClaim? { nil }

  /// Whether it is a table that was cut out of its page, which could pass for XML.
  package static func isBareTable(_ payload: Payload) throws -> Bool {
    guard ["html", "htm"].contains(payload.suffix) || payload.mediaType == "text/html" else { return false }
    return Opening(bytes: try payload.body.prefix(4096)).rootElement?.lowercased() == "table"
  }

  package static func read(_ input: FormatInput, into rows: StagedRows, noting reading: inout Reading) throws
  {
    guard input.payload.body.size <= HTMLPage.sizeLimit else { throw HTMLPage.tooLarge }
    let (text, opening) = try input.text()
    let page: HTMLPage = try input.payload.memo.value { try HTMLPage(text) }
    let options: ReadingOptions = input.order.options
    guard !page.tables.isEmpty else {
      throw FormatError(
        "the page has no table: \(opening.excerpt)",
        hint: "check the address, and whether it needs a login; a table that a script fills in can't be read")
    }
    let chosen: HTMLPage.Table = try table(options.records, among: page.tables)
    // Any text parses as HTML, however it is cut.
    guard chosen.node.hasEndTag || page.isClosed else {
      throw FormatError(
        "the page ends inside its table, so it is cut short", hint: "check that the source sends all of it")
    }
    let table = try withExtendedLifetime(page) {
      try HTMLTable(chosen.node, options: options, by: input.unpacking)
    }
    guard table.grid.rows.count > 0 else {
      throw FormatError("the page's table is empty", hint: "a table that a script fills in can't be read")
    }
    if table.startsWithRecord, options.header == nil, options.skip == nil {
      reading.warnings.append(
        Warning(
          "the first row was taken for the header, but is marked up as a record; set `header: false` or a list of names if it is one, else `header: true`",
          topic: "header", remedy: JSON(["header": false])))
    }
    var reader = try GridReader(table.grid, order: input.order, rows: rows)
    try reader.read(as: name, noting: &reading)
    if options.comment == nil,
      let row: Int = table.bannerRows.first(where: { reader.lines?.dropLast().contains($0) == true })
    {
      reading.warnings.include([
        Warning(
          "row \(row) is one cell across the table, like a section's heading, but was stored as a record; leave such rows out with `where` if they are none, and confirm that with `comment: none`",
          topic: "comment")
      ])
    }
  }

  private static func table(_ wanted: String?, among tables: [HTMLPage.Table]) throws -> HTMLPage.Table {
    let found: [HTMLPage.Table]
    if let id: Substring = wanted.flatMap({ $0.hasPrefix("#") ? $0.dropFirst() : nil }) {
      let own: [HTMLPage.Table] = tables.filter { $0.id == String(id) }
      found = own.isEmpty ? tables.filter { $0.holderIds.contains(String(id)) } : own
    } else {
      found =
        wanted.map { text in tables.indices.filter { $0 + 1 == Int(text) }.map { tables[$0] } } ?? tables
    }
    if found.count == 1 { return found[0] }
    let ids: [String: Int] = tables.compactMap(\.id).reduce(into: [:]) { $0[$1, default: 0] += 1 }
    let names: [String] = tables.enumerated().map {
      $1.id.flatMap { ids[$0] == 1 ? "#" + $0 : nil } ?? String($0 + 1)
    }
    let shown: [String] = zip(names, tables).prefix(12).map { name, table in
      "\(name.excerpt(40)) (`\(String(utf8: HTMLText(of: table.node).bytes.prefix(400)).excerpt(40))`)"
    }
    let count: String = tables.count.counted("table")
    var error = FormatError(
      (wanted.map {
        "the page has \(found.isEmpty ? "no table" : "several tables") at `\($0.excerpt())`; it has \(count)"
      } ?? "the page has \(count)")
        + ": " + (shown + names.dropFirst(shown.count)).listed(),
      hint: ##"pick one with `records`, by its number or as "#id""##)
    error.choices = zip(names, tables).filter { !$1.holdsTables }.map { name, table in
      let caption: String? = table.node.children.first { $0.tag == GUMBO_TAG_CAPTION }.map {
        String(utf8: HTMLText(of: $0).bytes)
      }
      return JSON.Member(
        name.hasPrefix("#") ? name : caption ?? name,
        JSON(["format": Format.html.rawValue, "records": Int(name)?.json ?? name.json]))
    }
    throw error
  }
}
