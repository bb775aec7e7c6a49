import Model

/// A file's syntax and where its table starts, from the job's keys or else from its first rows.
struct CSVDialect {
  private(set) var sample: CSVSample

  /// Lines to pass over before the table.
  private(set) var skip: Int
  private(set) var warning: Warning?
  private(set) var rowAbove: SampleRow?

  /// Whether the rows, but not the header, end with a delimiter.
  private(set) var hasTrailingDelimiter: Bool = false

  private static let usualDelimiters: [UInt8] = Array(",;\t|".utf8)

  /// How many rows are looked at, while no table has shown among fewer.
  private static let sampleSizes: [Int] = [SampleRow.headSize, 1000, 20_000]

  var syntax: CSVSyntax { sample.syntax }

  init(of text: PayloadText, order: ReadingOrder) throws {
    let options: ReadingOptions = order.options
    let firstLine: [UInt8] = Array(try text.opening().prefix { $0 != 10 && $0 != 13 }.filter { $0 != 34 })
    let declared: UInt8? =
      firstLine.count == 5 && firstLine.map(\.lowercased).starts(with: "sep=".utf8) ? firstLine[4] : nil
    let delimiters: [UInt8] = (options.delimiter ?? declared).map { [$0] } ?? CSVDialect.usualDelimiters
    // To the scanner, that byte is the end of its window.
    guard delimiters != [0] else {
      throw FormatError("a NUL byte can't be the delimiter", hint: "replace it with a `filter`, such as tr")
    }
    let mayHaveTitle: Bool = options.skip == nil && options.hasHeaderRow
    skip = options.skip ?? (declared == nil ? 0 : 1)
    let notes: CSVNotes? = mayHaveTitle && options.comment == nil ? try CSVNotes(in: text, after: skip) : nil
    skip = notes?.lastLine ?? skip
    sample = try CSVDialect.sample(text, by: delimiters, skip: skip, mayHaveTitle: mayHaveTitle, order: order)

    if let header: (line: Int, isSure: Bool) = notes?.header(of: sample) {
      skip = header.line - 1
      sample = try CSVDialect.sample(text, by: delimiters, skip: skip, mayHaveTitle: false, order: order)
      if !header.isSure {
        warning = Warning(
          "line \(header.line) starts with #, but was taken for the header; set `skip: \(skip)` to confirm that, or `comment: \"#\"` if it is a note",
          topic: "skip")
      }
    } else if sample.titleRows > 0 {
      skip = sample.rows[sample.titleRows].line - 1
      warning = TitleSearch.warning(above: skip + 1, unit: "line")
    } else if case .names(let names) = options.header {
      let top = try CSVSample(of: text, syntax: syntax, skip: max(0, skip - 4), size: 5, findingTitleBy: nil)
      rowAbove = top.rows.last { $0.line <= skip }
      warning = Headings(names).movedName(in: top.rows.filter { $0.line <= skip + 1 }, unit: "line")
    }
    hasTrailingDelimiter = options.hasHeaderRow && sample.width > 1 && sample.hasTrailingDelimiter
  }

  private static func sample(
    _ text: PayloadText, by delimiters: [UInt8], skip: Int, mayHaveTitle: Bool, order: ReadingOrder
  ) throws -> CSVSample {
    let options: ReadingOptions = order.options
    func sample(_ delimiter: UInt8, size: Int, isSpaced: Bool) throws -> CSVSample {
      let syntax = CSVSyntax(
        delimiter: delimiter, isSpaced: isSpaced, quote: options.quote ?? .double,
        comment: options.comment?.byte)
      let found = try CSVSample(
        of: text, syntax: syntax, skip: skip, size: size, findingTitleBy: mayHaveTitle ? order.keyFields : nil
      )
      return found.hasMissedSpace ? try sample(delimiter, size: size, isSpaced: false) : found
    }
    func samples(size: Int) throws -> [CSVSample] {
      try delimiters.map { try sample($0, size: size, isSpaced: $0 != 32 && options.hasHeaderRow) }
    }
    var found: [CSVSample] = try samples(size: sampleSizes[0])
    for size in sampleSizes.dropFirst() where mayHaveTitle && !found.contains(where: \.isSteady) {
      found = try samples(size: size)
    }
    if let best: CSVSample = try best(of: found) { return best }
    if mayHaveTitle, let doubtful: CSVSample = found.first(where: \.couldHaveTitle) {
      throw FormatError(
        "line \(doubtful.rows[0].line) has one cell and the rest have \(doubtful.usualWidth), so it is unclear which is the header",
        hint: "set `skip: \(doubtful.rows[0].line)` if that line is a title, or `skip: 0` if it is the header"
      )
    }
    return found[0]
  }

  /// Nil if no delimiter splits the header, as in a file of one column.
  private static func best(of samples: [CSVSample]) throws(FormatError) -> CSVSample? {
    let splitting: [CSVSample] = samples.filter { $0.width > 1 }
    guard let top: (Int, Int) = splitting.map(\.rank).min(by: <) else { return nil }
    let tied: [CSVSample] = splitting.filter { $0.rank == top }
    if tied.count == 1 { return tied[0] }
    // A tab is seldom part of a value.
    if let tabbed: CSVSample = tied.first(where: { $0.syntax.delimiter == 9 }) { return tabbed }
    let shown: [String] = tied.map { "`\(Unicode.Scalar($0.syntax.delimiter))`" }
    throw FormatError(
      "the cells could be separated by \(shown.listed("or"))", hint: "say which with `delimiter`")
  }
}
