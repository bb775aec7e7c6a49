import Model

/// Reads delimited text into staged rows.
struct CSVReader {
  private typealias Target = Headings.Target

  /// The first line of each kind that may be no record.
  struct Oddities {
    var repeatedHeader: Int?
    var note: Int?
    var swallowedRows: Int?
    var backslash: Int?
  }

  private let text: PayloadText
  private let scanner: CSVScanner
  private let dialect: CSVDialect
  private let options: ReadingOptions
  private let probes: [Probe]
  private let rows: StagedRows
  private(set) var headings: [String] = []
  private(set) var oddities: Oddities = Oddities()

  /// Where the latest rows start, in a ring.
  private var starts: [(offset: Int, line: Int)] = Array(repeating: (0, 0), count: SampleRow.tailSize)
  private var count: Int = 0

  init(_ text: PayloadText, dialect: CSVDialect, order: ReadingOrder, rows: StagedRows) throws {
    self.text = text
    self.dialect = dialect
    self.rows = rows
    scanner = CSVScanner(try text.window(size: order.windowSize), syntax: dialect.syntax)
    options = order.options
    probes = order.probes
  }

  mutating func read() throws {
    let limit: Int = try options.footer.flatMap { $0 > 0 ? try countRows() - $0 : nil } ?? .max
    var hasRow: Bool = try readHeader()
    guard !headings.isEmpty else { return }
    let targets: [Target] = try Headings(headings).targets(in: rows, by: options)
    let classifier = PlainClassifier(options, commasSeparate: dialect.syntax.delimiter == UInt8(ascii: ","))
    let watched: [(cell: Int, probe: Probe)] = probes.compactMap { probe in
      headings.firstIndex(of: probe.path).map { ($0, probe) }
    }
    let headingStart: UInt8? = headings[0].utf8.first?.lowercased
    while hasRow {
      starts[count % SampleRow.tailSize] = (scanner.offset, scanner.line)
      count &+= 1
      // Most rows are told from the odd ones by their first byte.
      let start: UInt8? = scanner.cells[0].bytes.first?.lowercased
      let mayBeOdd: Bool =
        start == headingStart || start == UInt8(ascii: "#") || start == 0xef || scanner.lineCount > 1
      if count <= limit, !mayBeOdd || isRecord() {
        try add(to: targets, classifier: classifier, watched: watched)
      }
      hasRow = try scanner.next()
    }
    oddities.backslash = scanner.lineWithBackslash
  }

  /// The last rows, with those that `footer` left out.
  func tail() throws -> [SampleRow] {
    guard count > 0 else { return [] }
    let first = starts[count < SampleRow.tailSize ? 0 : count % SampleRow.tailSize]
    let scanner = CSVScanner(
      try text.window(size: 16 << 10, from: first.offset), syntax: dialect.syntax, line: first.line)
    var tail: [SampleRow] = []
    while tail.count < min(count, SampleRow.tailSize), try scanner.next() { tail.append(SampleRow(scanner)) }
    return tail
  }

  /// Returns whether there is a row under it.
  private mutating func readHeader() throws -> Bool {
    try scanner.skipLines(dialect.skip)
    let hasRow: Bool = try scanner.next()
    switch options.header {
    case .names(let names): headings = names
    case .absent: headings = hasRow ? scanner.cells.map { _ in "" } : []
    case .path: throw FormatError("`header` is a path, but the reply is CSV", hint: "give it a list of names")
    case .firstRow, nil:
      guard hasRow else {
        throw FormatError("the reply has no header row", hint: dialect.skip > 0 ? "check `skip`" : nil)
      }
      headings = scanner.cells.map(\.text.trimmed)
      return try scanner.next()
    }
    return hasRow
  }

  private func countRows() throws -> Int {
    let scanner = CSVScanner(try text.window(), syntax: dialect.syntax)
    try scanner.skipLines(dialect.skip)
    var count: Int = options.hasHeaderRow ? -1 : 0
    while try scanner.next() { count += 1 }
    return count
  }

  @inline(__always) private func add(
    to targets: [Target], classifier: PlainClassifier, watched: [(cell: Int, probe: Probe)]
  ) throws {
    for (cell, probe) in watched where cell < scanner.cells.count {
      var text: String = scanner.cells[cell].text
      text.withUTF8 { probe.observe(Cell(kind: classifier.kind(of: $0), bytes: $0), rows.count) }
    }
    if scanner.cells.count > headings.count { try checkSurplus(beyond: headings.count) }
    let mark: Int = rows.beginRow(line: scanner.line)
    scanner.cells.withUnsafeBufferPointer { cells in
      for target in targets where target.cell < cells.count && !cells[target.cell].bytes.isEmpty {
        let cell: CSVScanner.WrittenCell = cells[target.cell]
        if cell.escapes != nil {
          rows.add(to: target.field, atMost: cell.bytes.count) { (.plainText, cell.write(to: $0)) }
        } else {
          rows.add(cell.bytes, as: classifier.kind(of: cell.bytes), to: target.field)
        }
      }
    }
    try rows.endRow(mark)
  }

  /// Notes what is odd about the current row. Only a header that the job has named is known to be no record.
  private mutating func isRecord() -> Bool {
    let cells: [CSVScanner.WrittenCell] = scanner.cells
    if isHeader(cells) {
      oddities.repeatedHeader = oddities.repeatedHeader ?? scanner.line
      return options.header == nil
    }
    if oddities.note == nil, scanner.written.first == UInt8(ascii: "#"), headings.count > 1,
      cells.count < headings.count || scanner.written.starts(with: "# ".utf8) && !SampleRow(scanner).hasNumber
    {
      oddities.note = scanner.line
    }
    if oddities.swallowedRows == nil, scanner.lineCount > 1, isEachLineARow() {
      oddities.swallowedRows = scanner.line
    }
    return true
  }

  /// Joined files keep their byte order marks, and a quote after one isn't seen as such.
  private func isHeader(_ cells: [CSVScanner.WrittenCell]) -> Bool {
    guard options.header != .absent, cells.count == headings.count, headings.count > 1 || options.hasHeaderRow
    else { return false }
    return zip(cells, headings).allSatisfy { cell, heading in
      guard abs(cell.bytes.count - heading.utf8.count) <= 8 else { return false }
      let isMarked: Bool = cell.bytes.starts(with: "\u{feff}".utf8)
      return (isMarked ? String(utf8: cell.bytes.dropFirst(3).filter { $0 != 34 }) : cell.text.trimmed)
        == heading
    }
  }

  /// Whether the lines that a quote has joined would each be a whole row without it.
  private func isEachLineARow() -> Bool {
    let delimiter: UInt8 = dialect.syntax.delimiter
    let lines: [Slice<UnsafeBufferPointer<UInt8>>] = scanner.written.split { $0 == 10 || $0 == 13 }
    guard headings.count > 1, lines.count > 1,
      lines.allSatisfy({ $0.count { $0 == delimiter } == headings.count - 1 })
    else { return false }
    // Prose has commas too, but then as a rule a space after them.
    return delimiter == 9 || dialect.syntax.isSpaced
      || !lines.dropFirst().contains { $0.firstRange(of: [delimiter, 32]) != nil }
  }

  private func checkSurplus(beyond width: Int) throws(FormatError) {
    if dialect.hasTrailingDelimiter, scanner.cells.count == width + 1, scanner.cells[width].bytes.isEmpty {
      return
    }
    throw FormatError(
      "line \(scanner.line) has \(scanner.cells.count) cells, but the \(options.header == .absent ? "first row" : "header") has \(width)",
      hint:
        scanner.lineWithBackslash == scanner.line
        ? "if a quote is written \\\" there, set `quote: backslash`"
        : "a cell that holds the delimiter must be quoted; if the header is wrong, set `skip`, `header` or `delimiter`, and if the line is a note, `footer` or `comment`"
    )
  }
}
