import Model

/// Looks over a file that has been read for signs of another dialect. It changes nothing: each warning names
/// the key that would.
struct CSVReview {
  let reader: CSVReader
  let dialect: CSVDialect
  let options: ReadingOptions

  func layout() throws -> LayoutReview {
    let seen = LayoutReview.Seen(
      unit: "line", headings: reader.headings,
      rowAbove: dialect.rowAbove, firstRows: dialect.sample.rows.dropFirst(dialect.sample.titleRows),
      lastRows: reader.headings.count > 1 && options.footer != 0 ? try reader.tail() : [],
      repeatedHeader: reader.oddities.repeatedHeader, note: reader.oddities.note)
    return LayoutReview(of: seen, options: options)
  }

  func warnings(about rows: StagedRows) -> [Warning] {
    [options.quote == nil ? quoting : nil, pointsAmongSemicolons(in: rows)].compactMap { $0 }
  }

  private var quoting: Warning? {
    if let line: Int = reader.oddities.backslash {
      return Warning(
        "line \(line) has \\\" in a quoted cell, which was stored as written; set `quote: backslash` if it stands for a quote, else `quote: double`",
        topic: "quote", remedy: JSON(["quote": "backslash"]))
    }
    return reader.oddities.swallowedRows.map {
      Warning(
        "a quote on line \($0) joins lines that look like rows of their own; set `quote: none` if they are, else `quote: double`",
        topic: "quote", remedy: dialect.syntax.delimiter == 9 ? JSON(["quote": "none"]) : .null)
    }
  }

  /// Semicolons separate the cells where commas mark decimals, and so where points mark thousands.
  private func pointsAmongSemicolons(in rows: StagedRows) -> Warning? {
    let numeric: [Int] = rows.fields.indices.filter { !rows.kinds(ofField: $0).contains(.plainText) }
    let telling: KindSet = [.plainReal, .commaReal, .groupedPointReal, .groupedCommaReal, .pointGroups]
    guard dialect.syntax.delimiter == UInt8(ascii: ";"),
      !numeric.contains(where: { rows.kinds(ofField: $0).containsAny(of: telling) }),
      let field: Int = numeric.first(where: { rows.kinds(ofField: $0).contains(.pointOrThousands) })
    else { return nil }
    return Warning(
      "a point in `\(rows.fields[field].name.excerpt())` could mark decimals or thousands; set `decimal` to say which",
      topic: "decimal")
  }
}
