import Model

/// One row, kept to tell a table from what surrounds it.
struct SampleRow {
  let line: Int
  let lastLine: Int
  let kinds: [CellKind]

  /// Trimmed, and cut short where they are long.
  let cells: [String]

  /// Whether it has words, and a space after a delimiter, as a sentence does.
  let isProse: Bool

  /// How many first rows show what a table is like, and how many last ones what follows it.
  static let headSize: Int = 60
  static let tailSize: Int = 32

  private static let classifier: PlainClassifier = PlainClassifier(decimal: nil, commasSeparate: false)

  init(_ scanner: CSVScanner) {
    line = scanner.line
    lastLine = scanner.line + scanner.lineCount - 1
    kinds = scanner.cells.map { SampleRow.classifier.kind(of: $0.bytes) }
    cells = scanner.cells.map { String(utf8: $0.bytes.prefix(200)).trimmed }
    let startsWithWords: Bool = kinds[0] == .plainText && cells[0].contains(" ")
    isProse = zip(scanner.cells, kinds).dropFirst().contains {
      $0.bytes.first == 32 && ($1 == .plainText || startsWithWords)
    }
  }

  /// A grid's row, as it would be if it were saved as CSV.
  init(_ values: [Cell], line: Int) {
    self.line = line
    lastLine = line
    kinds = values.map {
      KindSet.typedNumbers.contains($0.kind) ? .plainReal : SampleRow.classifier.kind(of: $0.bytes)
    }
    cells = values.map { String(utf8: $0.bytes.prefix(200)).trimmed }
    isProse = false
  }

  var filled: Int { cells.count { !$0.isEmpty } }
  var hasNumber: Bool { kinds.contains(where: KindSet.plainNumbers.contains) }

  /// Its words, which stay when dates and figures change. A title or a note has none.
  func outline(inTableOf width: Int) -> String {
    guard filled > 1, filled * 2 > width else { return "" }
    return cells.filter { !$0.isEmpty }.map { $0.contains(where: \.isNumber) ? "#" : $0.lowercased() }.joined(
      separator: ", ")
  }

  /// Whether it could be the header of a table that wide.
  func isAllNames(of width: Int) -> Bool { !hasNumber && filled >= max(min(2, width), width - 1) }

  func isSetApart(from earlier: SampleRow) -> Bool { line > earlier.lastLine + 1 }
  func hasNumber(at column: Int) -> Bool {
    column < kinds.count && KindSet.plainNumbers.contains(kinds[column])
  }

  /// Text that doesn't just stand for a missing number.
  func hasWords(at column: Int) -> Bool {
    column < kinds.count && kinds[column] == .plainText && !MissingValue.isMarker(cells[column])
  }
}

extension Collection<SampleRow> {
  /// The columns that hold more numbers than words.
  var numericColumns: [Int] {
    (0..<(map(\.cells.count).max() ?? 0)).filter { column in
      count { $0.hasNumber(at: column) } > count { $0.hasWords(at: column) }
    }
  }
}
