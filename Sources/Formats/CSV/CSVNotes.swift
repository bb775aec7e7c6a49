import Model

/// The lines at the top of a file that start with `#`. They are notes, unless the last few are its
/// header and first rows.
struct CSVNotes {
  private struct Line {
    let number: Int
    let text: String
  }

  private let first: Line
  private var last: [Line]

  /// Nil if there are none, or there is nothing else.
  init?(in text: PayloadText, after skip: Int) throws {
    // No byte of UTF-8 is this delimiter, so each line is one cell.
    let scanner = CSVScanner(
      try text.window(size: 16 << 10), syntax: CSVSyntax(delimiter: 0xff, quote: .none))
    try scanner.skipLines(skip)
    var first: Line?
    last = []
    while true {
      guard try scanner.next() else { return nil }
      guard scanner.written.first == UInt8(ascii: "#") else { break }
      last = last.suffix(SampleRow.headSize) + [Line(number: scanner.line, text: scanner.cells[0].text)]
      first = first ?? last[0]
    }
    guard let first else { return nil }
    self.first = first
  }

  var lastLine: Int { last[last.count - 1].number }

  /// The line that is the header of the rows under the notes, if one is.
  func header(of sample: CSVSample) -> (line: Int, isSure: Bool)? {
    let delimiter = String(Unicode.Scalar(sample.syntax.delimiter))
    let width: Int = sample.usualWidth
    func fits(_ line: Line) -> Bool {
      let isProse: Bool =
        line.text.contains(": ") || (!sample.syntax.isSpaced && line.text.contains(delimiter + " "))
      return !isProse
        && line.text.split(separator: delimiter, omittingEmptySubsequences: false).count == width
    }
    if fits(first), width > 1, !first.text.hasPrefix("# "), !first.text.hasPrefix("##"),
      sample.titleRows == 0,
      first.number == lastLine || sample.rows.first?.isAllNames(of: width) != true
        || !sample.body.contains(where: \.hasNumber)
    {
      return (first.number, true)
    }
    guard let header: Line = last.reversed().prefix(while: fits).last,
      let below: SampleRow = sample.rows.first,
      sample.titleRows == 0
    else { return nil }
    if below.hasNumber { return (last[last.count - 1].text.hasPrefix("# ") ? lastLine : header.number, true) }
    let isHeaderBelow: Bool = below.line > lastLine + 1 || sample.body.contains(where: \.hasNumber)
    return isHeaderBelow ? nil : (lastLine, false)
  }
}
