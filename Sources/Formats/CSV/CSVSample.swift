import Model

/// A file's first rows, as one delimiter would split them.
struct CSVSample {
  let syntax: CSVSyntax
  private(set) var hasMissedSpace: Bool = false
  private(set) var rows: [CSVRow] = []
  private(set) var titleRows: Int = 0

  /// Whether the file has more rows.
  private(set) var isCut: Bool = false
  private var isBroken: Bool = false

  static let usualSize: Int = 60

  /// `key` is nil where the header is known to come first.
  init(of text: PayloadText, syntax: CSVSyntax, skip: Int, size: Int, findingTitleBy key: [String]?) throws {
    self.syntax = syntax
    let scanner = CSVScanner(try text.window(size: 16 << 10), syntax: syntax)
    try scanner.skipLines(skip)
    do {
      while !isCut, rows.count < 3 || scanner.offset < 1 << 20, try scanner.next() {
        rows.append(CSVRow(scanner))
        isCut = rows.count == size
      }
    } catch is FormatError {
      isBroken = true
    }
    hasMissedSpace = scanner.hasMissedSpace
    guard let key else { return }
    // A long preamble has more rows than the table under it.
    let lastWidth: Int = rows.last?.cells.count ?? 0
    let late: Int? = lastWidth != usualWidth ? header(ofWidth: lastWidth, key: key) : nil
    let isTable: Bool =
      late.map { header in
        header + 1 < rows.count && rows[header].isAllNames(of: lastWidth)
          && rows[..<header].allSatisfy { $0.cells.count < lastWidth || $0.isProse }
      } ?? false
    titleRows = (isTable ? late : header(ofWidth: usualWidth, key: key)) ?? 0
  }

  var width: Int { rows.isEmpty ? 0 : rows[titleRows].cells.count }
  var body: ArraySlice<CSVRow> { rows.dropFirst(titleRows + 1) }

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

  /// Rows above the header count as a title only on evidence, since a short header over long rows
  /// looks much the same and is an error.
  private func header(ofWidth width: Int, key: [String]) -> Int? {
    func holdsKey(_ row: CSVRow) -> Bool {
      !key.isEmpty && key.allSatisfy { name in row.cells.contains { $0.folded == name.folded } }
    }
    func isShort(_ row: CSVRow) -> Bool {
      row.cells.count < width || (row.filled == 1 && row.kinds[0] != .null)
        || (row.cells[0].hasPrefix("#") && row.cells[0].count > 1 && row.filled < width)
    }
    guard width > 1, let first: Int = rows.firstIndex(where: { holdsKey($0) || !isShort($0) }) else {
      return nil
    }
    if holdsKey(rows[first]), rows[first].cells.count == width { return first }
    if let header: Int = headerUnderWideTitle(from: first, width: width, holdsKey: holdsKey) { return header }
    guard first > 0, rows[first].cells.count == width else { return nil }
    let isSetApart: Bool = rows[first].isSetApart(from: rows[first - 1]) || rows[0].cells[0].hasPrefix("#")
    let isPlainlyShort: Bool = rows[..<first].allSatisfy {
      $0.filled == 1 || $0.filled * 2 <= width || $0.isProse
    }
    let isOverNumbers: Bool =
      rows[first].isAllNames(of: width) && rows[(first + 1)...].contains(where: \.hasNumber)
    // A spreadsheet pads its title to the table's width.
    let isPadded: Bool =
      width > 2 && rows[..<first].allSatisfy { $0.filled == 1 && $0.cells.count == width }
      && !rows[first].hasNumber && rows[first].filled * 2 > width && first + 1 < rows.count
    return isSetApart && rows[first].filled > 1 || isPadded || isOverNumbers && isPlainlyShort ? first : nil
  }

  /// A title with a comma in it can be as wide as its table. The header is then the last row of names
  /// above the numbers, and a blank line or the title's prose sets it apart.
  private func headerUnderWideTitle(from first: Int, width: Int, holdsKey: (CSVRow) -> Bool) -> Int? {
    func isRecord(_ row: CSVRow) -> Bool { row.hasNumber && !row.isProse }
    let keyed: Int? = rows[first...].prefix { !isRecord($0) }.firstIndex(where: holdsKey)
    guard let header: Int = keyed ?? rows[first...].firstIndex(where: isRecord).map({ $0 - 1 }),
      header > first,
      rows[header].cells.count == width
    else { return nil }
    if keyed != nil { return header }
    let isApart: Bool =
      rows[header].isSetApart(from: rows[header - 1]) && !rows[header + 1].isSetApart(from: rows[header])
    let isUnderProse: Bool =
      rows[first..<header].allSatisfy { $0.isProse || $0.cells.count < width } && !rows[header].isProse
    let areNames: Bool = rows[(header + 1)...].numericColumns.allSatisfy(rows[header].hasWords)
    return rows[header].isAllNames(of: width) && areNames && (isApart || isUnderProse) ? header : nil
  }
}
