import Model

/// Reads a reply that is delimited text.
enum CSVFormat {
  /// Without `isCertain`, it is taken for CSV only because it is nothing else.
  static func read(
    _ text: PayloadText, opening: Opening, as order: ReadingOrder, isCertain: Bool, into rows: StagedRows,
    noting reading: inout Reading
  ) throws {
    if opening.isPlainlyJSON, order.options.hasHeaderRow {
      throw ShapeMismatch(found: "JSON where CSV should be")
    }
    let dialect = try CSVDialect(of: text, order: order)
    let before: Int = rows.count
    var reader = try CSVReader(text, dialect: dialect, order: order, rows: rows)
    try reader.read()
    guard isCertain || reader.headings.count > 1 || rows.count > before else {
      throw FormatError(
        "the reply is one line of text, not data: \(opening.excerpt)",
        hint: "if it is a table with no rows, set `format: csv`")
    }
    reading.warnings += dialect.warning.map { [$0] } ?? []
    let review = try CSVReview(of: reader, dialect: dialect, options: order.options)
    let usualFooter: Int? = order.knownShape?.footerRows
    // The first row is never taken for a footer, so a file with no records shows nothing of its end.
    let hasRecords: Bool = rows.count > before
    reading.warnings += review.warnings(about: rows, usualFooter: hasRecords ? usualFooter : nil)
    guard isCertain || hasRecords else { return }
    reading.shape = Shape(format: .csv)
    if order.options.footer ?? 0 > 0 {
      reading.shape?.footerRows = usualFooter ?? (hasRecords ? review.footerRows.count : nil)
    }
  }
}
