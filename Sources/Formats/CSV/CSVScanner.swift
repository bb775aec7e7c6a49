import Model

/// The characters that give a CSV file its rows and cells.
struct CSVSyntax {
  var delimiter: UInt8

  /// Whether a space after a delimiter is part of the delimiter, as people type.
  var isSpaced: Bool = false
  var quote: ReadingOptions.Quote = .double

  /// A line that starts with it is no row.
  var comment: UInt8?
}

/// Splits text into rows and cells (RFC 4180, with any delimiter and any line ending).
final class CSVScanner {
  struct WrittenCell {
    let bytes: UnsafeBufferPointer<UInt8>

    /// Set if a quote in it is written with another character before it.
    let escapes: ReadingOptions.Quote?

    /// Writes the cell's text, and returns its size.
    func write(to output: UnsafeMutablePointer<UInt8>) -> Int {
      var (index, size): (Int, Int) = (0, 0)
      while index < bytes.count {
        let next: UInt8 = index &+ 1 < bytes.count ? bytes[index &+ 1] : 0
        let isEscape: Bool =
          escapes != nil && bytes[index] == 34
          || escapes == .backslash && bytes[index] == 92 && (next == 34 || next == 92)
        output[size] = isEscape ? next : bytes[index]
        size &+= 1
        index &+= isEscape ? 2 : 1
      }
      return size
    }

    var text: String {
      String(unsafeUninitializedCapacity: bytes.count) { $0.baseAddress.map(write) ?? 0 }
    }
  }

  private enum Progress {
    case row
    case needsMore
  }

  private let window: TextWindow
  private let delimiter: UInt8
  private let isSpaced: Bool
  private let quote: ReadingOptions.Quote
  private let comment: UInt8?

  /// Set once the space after a delimiter has been missing before a value without quotes.
  private(set) var hasMissedSpace: Bool = false
  private var position: UnsafePointer<UInt8>
  private var rowStart: UnsafePointer<UInt8>
  private var nextLine: Int

  /// The first line on which a quote after a backslash failed to end a quoted cell.
  private(set) var lineWithBackslash: Int?

  /// The current row, which lasts until the next is read.
  private(set) var cells: [WrittenCell] = []

  /// The line on which the current row starts.
  private(set) var line: Int = 0

  /// Far above the limit for columns, since `columns` can pick a few from many.
  private static let cellLimit: Int = 100_000

  /// `line` is the number of the window's first line.
  init(_ window: TextWindow, syntax: CSVSyntax, line: Int = 1) {
    self.window = window
    delimiter = syntax.delimiter
    isSpaced = syntax.isSpaced
    quote = syntax.quote
    comment = syntax.comment
    position = window.start
    rowStart = window.start
    nextLine = line
  }

  /// How much of the text lies before the current row.
  var offset: Int { window.offset + (rowStart - window.start) }

  /// The current row as it stands in the text.
  var written: UnsafeBufferPointer<UInt8> { UnsafeBufferPointer(start: rowStart, count: position - rowStart) }
  var lineCount: Int { nextLine &- line }

  /// Moves to the next row that has something in it. Returns false at the end.
  func next() throws -> Bool {
    while position < window.end || !window.isLast {
      line = nextLine
      rowStart = position
      if position.pointee == comment {
        try skipLines(nextLine)
      } else if try scanRow() == .needsMore {
        try readOn()
      } else if cells.contains(where: { !$0.bytes.isEmpty }),
        cells.count > 1 || !cells[0].bytes.allSatisfy(\.isSpace)
      {
        return true
      }
    }
    return false
  }

  /// Passes over lines without looking at their quotes.
  func skipLines(_ count: Int) throws {
    while nextLine <= count, position < window.end || !window.isLast {
      var end: UnsafePointer<UInt8> = position
      while end < window.end, end.pointee != 10, end.pointee != 13 { end += 1 }
      if end + 1 >= window.end, !window.isLast {
        try readOn()
        continue
      }
      position = min(window.end, end + (end[0] == 13 && end[1] == 10 ? 2 : 1))
      nextLine += 1
    }
  }

  private func readOn() throws {
    guard try window.refill(keepingFrom: position) else {
      throw FormatError.recordTooLarge(line: nextLine, hint: "look there for a quote that is never closed")
    }
    position = window.start
  }

  private func scanRow() throws -> Progress {
    cells.removeAll(keepingCapacity: true)
    let end: UnsafePointer<UInt8> = window.end
    let isLast: Bool = window.isLast
    var cursor: UnsafePointer<UInt8> = position
    var breaks: Int = 0
    while true {
      let start: UnsafePointer<UInt8> = cursor
      var isPlain: Bool = true
      if cursor.pointee == 34, quote != .none {
        let breaksBefore: Int = breaks
        var hasEscapes: Bool = false
        cursor = closingQuote(from: start + 1, end: end, breaks: &breaks, hasEscapes: &hasEscapes)
        if cursor + 1 >= end, !isLast { return .needsMore }
        let inside: UnsafeBufferPointer<UInt8> = UnsafeBufferPointer(
          start: start + 1, count: cursor - start &- 1)
        isPlain =
          cursor >= end
          || !(cursor + 1 == end || cursor[1] == delimiter || cursor[1] == 10 || cursor[1] == 13)
        if isPlain, cursor[-1] == 92, lineWithBackslash == nil { lineWithBackslash = line + breaks }
        // A cell such as `"Weird Al" Yankovic` is taken as typed, unless its quotes could hide others.
        if isPlain, cursor >= end || breaks > breaksBefore || inside.contains(delimiter) {
          throw FormatError(
            "line \(line + breaksBefore): a quote is opened in cell \(cells.count + 1) but not closed at the cell's end",
            hint:
              "inside a quoted cell a quote must be doubled; if it is written \\\" set `quote: backslash`, and if no cell is quoted, `quote: none`"
          )
        }
        if !isPlain { cells.append(WrittenCell(bytes: inside, escapes: hasEscapes ? quote : nil)) }
        cursor += 1
      }
      if isPlain {
        cursor = cellEnd(from: cursor, end: end)
        cells.append(
          WrittenCell(bytes: UnsafeBufferPointer(start: start, count: cursor - start), escapes: nil))
      }
      guard cursor.pointee == delimiter else { break }
      guard cells.count < CSVScanner.cellLimit else { throw FormatError.tooManyColumns }
      cursor += 1
      guard isSpaced else { continue }
      if cursor.pointee == 32 {
        cursor += 1
      } else if cursor.pointee > 32, cursor.pointee != delimiter, cursor.pointee != 34 {
        hasMissedSpace = true
      }
    }
    if cursor + 1 >= end, !isLast { return .needsMore }
    position = min(end, cursor + (cursor[0] == 13 && cursor[1] == 10 ? 2 : 1))
    nextLine &+= breaks &+ 1
    return .row
  }

  @inline(__always) private func cellEnd(from start: UnsafePointer<UInt8>, end: UnsafePointer<UInt8>)
    -> UnsafePointer<UInt8>
  {
    var cursor: UnsafePointer<UInt8> = start
    while cursor < end {
      let word: UInt64 = cursor.word
      let stops: UInt64 = word.bytes(equalTo: delimiter) | word.bytes(equalTo: 10) | word.bytes(equalTo: 13)
      if stops != 0 { return cursor + stops.firstMarkedByte }
      cursor += 8
    }
    return end
  }

  /// Returns `end` if there is none.
  private func closingQuote(
    from start: UnsafePointer<UInt8>, end: UnsafePointer<UInt8>, breaks: inout Int,
    hasEscapes: inout Bool
  ) -> UnsafePointer<UInt8> {
    var cursor: UnsafePointer<UInt8> = start
    while cursor < end {
      let word: UInt64 = cursor.word
      let stops: UInt64 =
        word.bytes(equalTo: 34) | word.bytes(equalTo: 10) | word.bytes(equalTo: 13)
        | (quote == .backslash ? word.bytes(equalTo: 92) : 0)
      cursor += stops.firstMarkedByte
      if stops == 0 { continue }
      if cursor.pointee == 34 {
        guard cursor[1] == 34 else { return cursor }
        hasEscapes = true
        cursor += 1
      } else if cursor.pointee == 92 {
        hasEscapes = true
        if cursor[1] == 34 || cursor[1] == 92 { cursor += 1 }
      } else if cursor.pointee == 10 || cursor[1] != 10 {
        breaks &+= 1
      }
      cursor += 1
    }
    return end
  }
}
