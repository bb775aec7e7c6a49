import Formats
import Glibc
import Model
import Tables

/// Goes through the rows that a run wants, to find what each column has to hold and what PostgreSQL can't.
struct ValueSurvey {
  private(set) var holdings: [Holdings]

  /// An entry of an index has 2,704 bytes at most.
  static let keyLimit: Int = 2000

  /// Long values are kept outside their row, in which each then takes 18 bytes.
  private static let rowLimit: Int = 8160
  private static let fewColumns: Int = 300

  init(of feed: RowFeed) throws {
    let columns: [TableLayout.Column] = feed.layout.columns
    holdings = Array(repeating: [], count: columns.count)
    let isKey: [Bool] = columns.map(\.rule.isKey)
    let isForced: [Bool] = columns.map { $0.rule.forced != nil }
    try feed.rewind()
    while try feed.nextWanted() {
      if let fault: Failure = ValueSurvey.fault(in: feed) { throw fault }
      let values: UnsafeBufferPointer<Value> = feed.values
      for index in values.indices where !isForced[index] && !values[index].isNull {
        holdings[index].formUnion(
          ValueSurvey.sort(of: values[index], from: feed.cell(ofColumn: index), isKey: isKey[index]))
      }
    }
    for (index, column) in columns.enumerated() {
      if let forced: ColumnType = column.rule.forced { holdings[index] = OwnType(forced).holdings }
    }
    try feed.rewind()
  }

  static func fault(in feed: RowFeed) -> Failure? {
    let values: UnsafeBufferPointer<Value> = feed.values
    for index in values.indices {
      guard case .text(let bytes) = values[index], let start: UnsafePointer<UInt8> = bytes.baseAddress,
        memchr(start, 0, bytes.count) != nil
      else { continue }
      return feed.unfit(
        "`\(feed.layout.columns[index].name.excerpt())` has a NUL character, which PostgreSQL's text can't hold",
        cure: "take it out with `filter`, or leave the field out with `columns`")
    }
    if feed.layout.key.reduce(0, { $0 &+ size(of: values[$1]) }) > keyLimit {
      return feed.unfit(
        "its key has over \(keyLimit.grouped) bytes, too many for an index", cure: "choose another `key`")
    }
    guard values.count > fewColumns,
      values.indices.reduce(
        64 + values.count / 8,
        { $0 + (feed.cell(ofColumn: $1).kind == .boolean ? 1 : min(size(of: values[$1]), 18)) }) > rowLimit
    else { return nil }
    return feed.unfit(
      "its values take more than the \(rowLimit.grouped) bytes of a row in PostgreSQL",
      cure: "pick fewer with `columns`")
  }

  @inline(__always) private static func size(of value: Value) -> Int {
    switch value {
    case .null: 0
    case .integer, .real: 8
    case .text(let bytes), .blob(let bytes): bytes.count &+ 1
    }
  }

  /// A key has one spelling in a table and in its children, so it is whole numbers or text.
  @inline(__always) private static func sort(of value: Value, from cell: Cell, isKey: Bool) -> Holdings {
    switch value {
    case .null: []
    case .blob: .blobs
    case .real: cell.outdoesItsReal ? .longNumbers : .reals
    case .integer where cell.kind == .boolean && !isKey: .booleans
    case .integer(let number): number.magnitude > Numbers.largestExactInteger ? .wideIntegers : .integers
    case .text(let bytes) where cell.kind == .nested:
      !isKey && TypeLimits.fitsJSONB(bytes) ? .documents : .text
    case .text(let bytes) where cell.kind == .longNumber:
      TypeLimits.fitsNumeric(bytes) && (!isKey || bytes.dropFirst().allSatisfy(\.isDigit))
        ? .longNumbers : .text
    case .text: .text
    }
  }
}

extension Cell {
  /// Such as 1234567890123456.25, which a double holds, but would show as 1234567890123456.2.
  @inline(__always) var outdoesItsReal: Bool {
    switch kind {
    case .real, .plainReal, .commaReal, .unaskedCommaReal: !Numbers.isShortest(bytes.unpadded)
    default: false
    }
  }

  /// Every digit of such a number, as PostgreSQL reads it.
  var withDecimalPoint: String { String(utf8: bytes.unpadded).replacing(",", with: ".") }
}

extension RowFeed {
  /// For the current record.
  func unfit(_ trouble: String, cure: String) -> Failure {
    Failure(
      .validate, .data, "\(place)\(layout.key.isEmpty ? "" : ", with \(keyText)"): \(trouble)",
      hint: "\(cure), or leave such records out with `where`")
  }
}
