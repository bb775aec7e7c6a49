import Model

extension Format {
  package static let csv: Format = "csv"
}

/// Delimited text.
package enum CSVFormat: RecordFormat {
  package static let name: Format = .csv
  package static let hasTypes: Bool = false
  package static let picksFields: Bool = true
  package static let hasHeader: Bool = true

  package static func claim(_ input: FormatInput) -> FormatClaim? {
    let type: String = input.payload.mediaType ?? ""
    return ["csv", "tsv"].contains(input.payload.suffix)
      || ["csv", "tab-separated"].contains(where: type.contains)
      ? .named : .lastResort
  }

  package static func read(_ input: FormatInput, into rows: StagedRows, noting reading: inout Reading) throws
  {
    let (text, opening) = try input.text()
    let order: ReadingOrder = input.order
    if opening.isPlainlyJSON, order.options.hasHeaderRow {
      throw ShapeMismatch(found: "JSON where CSV should be")
    }
    let dialect = try CSVDialect(of: text, order: order)
    let before: Int = rows.count
    var reader = try CSVReader(text, dialect: dialect, order: order, rows: rows)
    try reader.read()
    guard input.isCertain || reader.headings.count > 1 || rows.count > before else {
      throw FormatError(
        "the reply is one line of text, not data: \(opening.excerpt)",
        hint: "if it is a table with no rows, set `format: csv`")
    }
    reading.warnings += dialect.warning.map { [$0] } ?? []
    let review = CSVReview(reader: reader, dialect: dialect, options: order.options)
    let layout: LayoutReview = try review.layout()
    let hasRecords: Bool = rows.count > before
    reading.warnings +=
      layout.warnings(after: order.knownShape, hasRecords: hasRecords) + review.warnings(about: rows)
    guard input.isCertain || hasRecords else { return }
    reading.shape = layout.shape(as: name, after: order.knownShape, hasRecords: hasRecords)
  }
}
