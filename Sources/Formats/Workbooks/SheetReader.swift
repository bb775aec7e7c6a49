import Model

/// Reads the cells of one sheet into a grid.
final class SheetReader: StringEvents {
  private enum CellType {
    case number
    case shared
    case text
    case boolean
    case error
    case date
  }

  /// In the place of a formula's value, where the workbook has none.
  static let unsaved: String = "="

  /// Whether some cell has a value.
  private(set) var hasData: Bool = false

  /// Whether it has the element that holds a sheet's cells, as a chart doesn't.
  private(set) var isSheet: Bool = false

  /// The rows that each column has formulas in, for as long as every formula's value has been 0.
  private(set) var zeroFormulas: [Int: ClosedRange<Int>]? = [:]

  /// Nil reads only up to the first value.
  private let grid: Grid?
  private let strings: SharedStrings
  private let formats: [NumberFormat]
  private let numbers: SheetNumbers

  private var row: Int = 0
  private var isInRow: Bool = false
  private var column: Int = -1
  private var type: CellType = .number
  private var style: Int = 0
  private var hasFormula: Bool = false
  private var hasValue: Bool = false
  private var hasInlineString: Bool = false

  init(of workbook: Workbook, into grid: Grid?) {
    self.grid = grid
    strings = workbook.strings
    formats = workbook.formats
    numbers = SheetNumbers(countsFrom1904: workbook.countsFrom1904)
  }

  override func open(_ name: Name, _ attributes: Attributes) throws {
    guard isInRow else {
      if name == "sheetData" {
        isSheet = true
      } else if isSheet, name == "row" {
        try beginRow(attributes)
      } else if name == "worksheet" {
        try super.open(name, attributes)
      }
      return
    }
    if name == "c" {
      try beginCell(attributes)
    } else if name == "v" {
      isInText = !hasInlineString
      hasValue = true
    } else if name == "f" {
      hasFormula = true
    } else if name == "is" {
      buffer.count = 0
      hasInlineString = true
      type = .text
    } else {
      try super.open(name, attributes)
    }
  }

  override func close(_ name: Name) throws {
    if name == "c", isInRow {
      try endCell()
    } else if name == "row", isInRow {
      isInRow = false
      try grid?.endRow()
    } else if name == "sheetData" {
      isDone = true
    } else {
      try super.close(name)
    }
  }

  private var place: String { Grid.letters(of: column) + String(row) }

  /// Rows and cells that don't say where they are follow those before them.
  private func beginRow(_ attributes: Attributes) throws {
    let number: Int? = attributes["r"].map { Int(Numbers.integer($0) ?? 0) } ?? row + 1
    guard let number, number > row, number <= Int32.max else {
      throw XMLEvents.damage("the row after row \(row) is out of order")
    }
    row = number
    column = -1
    isInRow = true
    grid?.beginRow(row)
  }

  @inline(__always) private func beginCell(_ attributes: Attributes) throws {
    var letters: Int = 0
    if let reference: UnsafeBufferPointer<UInt8> = attributes["r"] {
      for byte in reference where byte.isLetter {
        letters = min(letters &* 26 &+ Int(byte.lowercased &- 96), 1 << 20)
      }
    }
    column = letters > 0 ? letters &- 1 : column &+ 1
    guard column < Grid.widthLimit else { throw XMLEvents.damage("row \(row) goes past the last column") }
    style = Int(truncatingIfNeeded: attributes["s"].flatMap(Numbers.integer) ?? 0)
    let written: UnsafeBufferPointer<UInt8>? = attributes["t"]
    switch written?.first {
    case UInt8(ascii: "s"): type = written?.count == 1 ? .shared : .text
    case UInt8(ascii: "i"): type = .text
    case UInt8(ascii: "b"): type = .boolean
    case UInt8(ascii: "e"): type = .error
    case UInt8(ascii: "d"): type = .date
    default: type = .number
    }
    buffer.count = 0
    hasFormula = false
    hasValue = false
    hasInlineString = false
  }

  @inline(__always) private func endCell() throws {
    if hasFormula { noteFormula() }
    guard buffer.count > 0, case let cell = try value(), !cell.bytes.allSatisfy(\.isSpace) else { return }
    hasData = true
    guard let grid else {
      isDone = true
      return
    }
    try grid.add(cell.bytes, as: cell.kind, at: column)
  }

  private func noteFormula() {
    // A formula can give an empty text.
    if buffer.count == 0, type != .text || !hasValue && !hasInlineString {
      buffer.append(SheetReader.unsaved.utf8)
      type = .error
    } else if buffer.bytes.elementsEqual("0".utf8) {
      let first: Int = zeroFormulas?[column]?.lowerBound ?? row
      zeroFormulas?[column] = first...row
    } else {
      zeroFormulas = nil
    }
  }

  @inline(__always) private func value() throws -> Cell {
    switch type {
    case .text: return Cell(kind: .text, bytes: string())
    case .error: return Cell(kind: .fault, bytes: buffer.bytes)
    case .number: return numbers.cell(buffer.bytes, as: try format())
    case .date: return numbers.date(buffer.bytes, as: try format())
    case .boolean:
      let word: StaticString = "1tT".utf8.contains(buffer.start.pointee) ? "true" : "false"
      return Cell(
        kind: .boolean, bytes: UnsafeBufferPointer(start: word.utf8Start, count: word.utf8CodeUnitCount))
    case .shared:
      guard let text = Numbers.integer(buffer.bytes.unpadded).flatMap({ strings[Int($0)] }) else {
        throw XMLEvents.damage("\(place) refers to a text that isn't there")
      }
      return Cell(kind: .text, bytes: text)
    }
  }

  /// Without its style, a date would pass for a number.
  @inline(__always) private func format() throws -> NumberFormat {
    if style >= 0, style < formats.count { return formats[style] }
    guard style == 0 else { throw XMLEvents.damage("\(place) has a style that isn't there") }
    return .number
  }
}
