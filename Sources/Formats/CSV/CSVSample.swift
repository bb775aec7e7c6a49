import Model

/// A file's first rows, as one delimiter would split them.
struct CSVSample {
  let syntax: CSVSyntax
  private(set) var hasMissedSpace: Bool = false
  private(set) var rows: [SampleRow] = []
  private(set) var titleRows: Int = 0

  /// Whether the file has more rows.
  private(set) var isCut: Bool = false
  private var isBroken: Bool = false

  /// `key` is nil where the header is known to come first.
  init(of text: PayloadText, syntax: CSVSyntax, skip: Int, size: Int, findingTitleBy key: [String]?) throws {
    self.syntax = syntax
    let scanner = CSVScanner(try text.window(size: 16 << 10), syntax: syntax)
    try scanner.skipLines(skip)
    do {
      while !isCut, rows.count < 3 || scanner.offset < 1 << 20, try scanner.next() {
        rows.append(SampleRow(scanner))
        isCut = rows.count == size
      }
    } catch is FormatError {
      isBroken = true
    }
    hasMissedSpace = scanner.hasMissedSpace
    guard let key else { return }
    // A long preamble has more rows than the table under it.
    let lastWidth: Int = rows.last?.cells.count ?? 0
    let search = TitleSearch(rows: rows, key: key)
    let late: Int? = lastWidth != usualWidth ? search.header(ofWidth: lastWidth) : nil
    let isTable: Bool =
      late.map { header in
        header + 1 < rows.count && rows[header].isAllNames(of: lastWidth)
          && rows[..<header].allSatisfy { $0.cells.count < lastWidth || $0.isProse }
      } ?? false
    titleRows = (isTable ? late : search.header(ofWidth: usualWidth)) ?? 0
  }

  var width: Int { rows.isEmpty ? 0 : rows[titleRows].cells.count }
  var body: ArraySlice<SampleRow> { rows.dropFirst(titleRows + 1) }

  /// Lower is better: rows that don't fit the header count first, then more columns win.
  var rank: (Int, Int) { (misfits + (isBroken ? 60 : 0) + min(titleRows, 3), -width) }

  /// Whether it has reached a table, so that more rows would tell nothing new.
  var isSteady: Bool {
    let mayBeProse: Bool = rows.allSatisfy { $0.isProse || (syntax.isSpaced && !$0.hasNumber) }
    return !isCut || (width > 1 && body.count >= 10 && misfits * 2 < body.count && !mayBeProse)
  }

  var hasTrailingDelimiter: Bool {
    body.count > 1 && body.allSatisfy { $0.cells.count == width + 1 && $0.kinds.last == .null }
  }

  var usualWidth: Int {
    let tally: [Int: Int] = rows.reduce(into: [:]) { $0[$1.cells.count, default: 0] += 1 }
    return tally.max { ($0.value, $0.key) < ($1.value, $1.key) }?.key ?? 0
  }

  var couldHaveTitle: Bool {
    let width: Int = usualWidth
    return rows.count > 2 && width > 1 && rows.dropFirst().allSatisfy { $0.cells.count == width }
  }

  private var misfits: Int {
    let width: Int = width
    return hasTrailingDelimiter
      ? 0 : body.reduce(0) { $0 + ($1.cells.count > width ? 2 : $1.cells.count < width ? 1 : 0) }
  }

}
