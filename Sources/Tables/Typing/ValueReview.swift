import Formats
import Model

/// Looks over a run's values for columns whose type may not be the one that was meant.
package struct ValueReview {
  /// What is gathered of one column, for as long as it may lead to a warning.
  private struct Tally {
    let column: TableLayout.Column
    let field: Int
    var isOpen: Bool = true
    var numbers: Int = 0
    var words: [[UInt8]] = []
    var wordCount: Int = 0
    var unreadNumber: String?

    /// Decimals that end in 0, by their value, and a bit for each count of decimals.
    var padded: [Double: [UInt8]] = [:]
    var lengths: UInt64 = 0
    var twins: (String, String)?
  }

  let rows: StagedRows
  let columns: [TableLayout.Column]
  let nulls: ReadingOptions.Nulls?

  /// Set where a stray row, such as a total, has been warned of or confirmed, which explains a word among numbers.
  let hasStrayRows: Bool

  package init(
    rows: StagedRows, columns: [TableLayout.Column], nulls: ReadingOptions.Nulls?, hasStrayRows: Bool
  ) {
    self.rows = rows
    self.columns = columns
    self.nulls = nulls
    self.hasStrayRows = hasStrayRows
  }

  private static let wordLimit: Int = 6
  private static let paddedLimit: Int = 4096

  /// `holdsLongNumbers` says that the store has a type for a number of any length.
  package func warnings(holdsLongNumbers: Bool = false) throws -> [Warning] {
    let keys: [Warning] = columns.filter(\.rule.isDecimalKey).map {
      Warning(
        "the key `\($0.name.excerpt())` has decimals, so it is kept as text; set its `types` entry to text or integer to confirm or change that",
        topic: "types \($0.name)", remedy: ValueReview.asText($0))
    }
    let ambiguous: [String] = columns.filter { $0.rule.isAmbiguous && $0.rule.forced == nil }.map {
      "`\($0.name.excerpt())`"
    }
    let kinds: KindSet = columns.filter(\.rule.isAmbiguous).reduce([]) { $0.union($1.rule.kinds) }
    let commasGroup: Bool =
      kinds.contains(.commaGroups) && !kinds.containsAny(of: [.commaReal, .unaskedCommaReal])
    let marks: [Warning] =
      ambiguous.isEmpty
      ? []
      : [
        Warning(
          "\(ambiguous.listed()) stayed text, since the job doesn't say whether the marks in its numbers are for decimals or for thousands; set `decimal` or `thousands`, or `types` to keep the text",
          topic: "decimal", remedy: commasGroup ? JSON(["thousands": ","]) : .null)
      ]
    return try keys + marks + missingValues(holdsLongNumbers: holdsLongNumbers)
      + (holdsLongNumbers ? [] : longDecimals()) + lostZeros()
  }

  static func warning(about words: [String], in column: String, areMarkers: Bool = true) -> Warning {
    let remedy = JSON(["nulls": JSON.object([JSON.Member(column, words.json)])])
    return Warning(
      "`\(column.excerpt())` has \(words.map(\.json.text).listed()) among its numbers, so it doesn't sort or add up as numbers; set \(remedy.asSettings) if that means no value, or make it text in `types`",
      topic: "nulls \(column)", remedy: areMarkers ? remedy : .null)
  }

  private static func asText(_ column: TableLayout.Column) -> JSON {
    JSON(["types": JSON.object([JSON.Member(column.name, "text".json)])])
  }

  /// One `NA` makes a column text, in which 9 is more than 100.
  private func missingValues(holdsLongNumbers: Bool) throws -> [Warning] {
    let numbers: KindSet = KindSet.plainNumbers.union(.typedNumbers).union(
      holdsLongNumbers ? [.longNumber] : [])
    let texts: KindSet =
      holdsLongNumbers ? [.plainText, .text, .nested] : KindSet.typedText.union([.plainText])
    var tallies: [Tally] = tallies {
      $0.rule.kinds.containsAny(of: texts)
        && ($0.rule.kinds.containsAny(of: numbers) || $0.wasNumeric)
        && nulls?.texts(in: $0.name) != []
    }
    try scan(&tallies) { tally, cell in
      guard texts.contains(cell.kind) else {
        tally.numbers += cell.kind == .blank ? 0 : 1
        return
      }
      let word: UnsafeBufferPointer<UInt8> = cell.bytes.unpadded
      tally.wordCount += 1
      guard !tally.words.contains(where: word.elementsEqual) else { return }
      let hasReals: Bool = tally.column.rule.kinds.contains(.plainReal)
      guard !ValueReview.isDressedNumber(word, mayHaveFlag: hasReals) else {
        tally.unreadNumber = tally.unreadNumber ?? String(utf8: word)
        return
      }
      // Letters and digits together make a code, unless they are apart and the rest have decimals.
      let isCode: Bool =
        word.contains(where: \.isDigit) && !MissingValue.isMarker(String(utf8: word.prefix(21)))
        && !(word.contains(32) && hasReals)
      tally.isOpen = word.count <= 20 && !isCode && tally.words.count < ValueReview.wordLimit
      tally.words.append(Array(word.prefix(20)))
    }
    return tallies.filter(\.isOpen).compactMap { tally in
      if let number: String = tally.unreadNumber {
        return Warning(
          "`\(tally.column.name.excerpt())` has \(number.json.text) among its numbers, a spelling that isn't read, so it doesn't sort or add up as numbers; respell it with `filter`, or make it text in `types`",
          topic: "types \(tally.column.name)", remedy: ValueReview.asText(tally.column))
      }
      let words: [String] = tally.words.map { String(utf8: $0) }
      let markers: [String] = words.filter(MissingValue.isMarker)
      // A read of one new file, or by a cursor, may bring none of the numbers.
      let isRare: Bool =
        words.count - markers.count <= 2 && (tally.wordCount * 2 <= tally.numbers || tally.column.wasNumeric)
      if markers.count == words.count { return ValueReview.warning(about: words, in: tally.column.name) }
      // Once the job has listed its nulls, any other word is meant.
      guard isRare, !hasStrayRows, nulls?.texts(in: tally.column.name) == nil else { return nil }
      return ValueReview.warning(about: words, in: tally.column.name, areMarkers: false)
    }
  }

  /// Such as `(0.75)`, `−3`, `12%`, `<5` or `2.5 p`. A plus before many digits is a phone number's.
  private static func isDressedNumber(_ word: UnsafeBufferPointer<UInt8>, mayHaveFlag: Bool) -> Bool {
    guard word.count <= 30, word.contains(where: \.isDigit) else { return false }
    let text = String(utf8: word)
    let flag: Int =
      mayHaveFlag ? text.cut(at: " ").map { $0.after.allSatisfy(\.isLetter) ? $0.after.count : 0 } ?? 0 : 0
    let figure: String = text.dropLast(flag <= 3 ? flag : 0).filter {
      !$0.isCurrencySymbol && !"−–()%<>≤≥~*+ ".contains($0)
    }
    let digits: Substring = figure.hasSuffix("-") ? figure.dropLast() : figure.drop { $0 == "-" }
    let isDressed: Bool = digits.count < text.count(where: { $0 != " " }) - (text.hasPrefix("-") ? 1 : 0)
    return isDressed && text.contains(digits)
      && !(text.hasPrefix("+") && digits.count > 6 && !text.contains("."))
      && digits.allSatisfy { $0.isNumber || $0 == "." || $0 == "," }
  }

  /// A decimal with more digits than a real stays text, which SQLite puts above every number.
  private func longDecimals() throws -> [Warning] {
    var tallies: [Tally] = tallies {
      $0.rule.kinds.containsAny(of: .typedText)
        && ($0.rule.kinds.containsAny(of: .typedNumbers) || $0.wasNumeric || $0.rule.isFromDatabase)
    }
    try scan(&tallies) { tally, cell in
      guard cell.kind.isTypedText else { return }
      guard Numbers.isNumber(cell.bytes) else {
        tally.isOpen = tally.column.rule.kinds.containsAny(of: .typedNumbers)
        return
      }
      guard cell.bytes.contains(Notation.point), !Numbers.isExactAsReal(cell.bytes) else { return }
      tally.unreadNumber = String(utf8: cell.bytes)
      tally.isOpen = false
    }
    return tallies.compactMap { tally in
      tally.unreadNumber.map {
        Warning(
          "`\(tally.column.name.excerpt())` has \($0.excerpt()), which is stored as text to keep its digits, so it doesn't compare or sort as a number; set its `types` entry to real to round it, or to text",
          topic: "types \(tally.column.name)")
      }
    }
  }

  /// As reals, the versions 1.1 and 1.10 are one.
  private func lostZeros() throws -> [Warning] {
    var tallies: [Tally] = tallies { $0.rule.type == .real && $0.rule.kinds.contains(.plainReal) }
    func decimals(of cell: Cell) -> Int? {
      guard cell.kind == .plainReal || cell.kind == .pointOrThousands else { return nil }
      let bytes: UnsafeBufferPointer<UInt8> = cell.bytes.unpadded
      return bytes.lastIndex { !$0.isDigit }.flatMap {
        bytes[$0] == Notation.point ? bytes.count - $0 - 1 : nil
      }
    }
    try scan(&tallies) { tally, cell in
      guard let count: Int = decimals(of: cell) else { return }
      tally.lengths |= 1 << min(count, 63)
      // No version is 1.05, 1.00 or 1.2500.
      if count > 3 || count > 1 && cell.bytes.unpadded.dropLast(count - 1).last == 48 { tally.isOpen = false }
      guard count > 1, cell.bytes.unpadded.last == 48, tally.padded.count < ValueReview.paddedLimit else {
        return
      }
      tally.padded[Numbers.real(cell.bytes.unpadded)] = Array(cell.bytes.unpadded)
    }
    tallies.removeAll { !$0.isOpen || $0.lengths.nonzeroBitCount < 2 || $0.padded.isEmpty }
    try scan(&tallies) { tally, cell in
      guard decimals(of: cell) != nil, let twin: [UInt8] = tally.padded[Numbers.real(cell.bytes.unpadded)],
        !twin.elementsEqual(cell.bytes.unpadded)
      else { return }
      tally.twins = (String(utf8: cell.bytes.unpadded), String(utf8: twin))
      tally.isOpen = false
    }
    return tallies.compactMap { tally in
      tally.twins.map {
        Warning(
          "`\(tally.column.name.excerpt())` has both \($0) and \($1), which are stored as one number; set its `types` entry to text if they differ, else to real",
          topic: "types \(tally.column.name)", remedy: ValueReview.asText(tally.column))
      }
    }
  }

  private func tallies(where isWanted: (TableLayout.Column) -> Bool) -> [Tally] {
    columns.filter { $0.rule.forced == nil && !$0.rule.isKey && isWanted($0) }.compactMap { column in
      column.field.map { Tally(column: column, field: $0) }
    }
  }

  /// Stops as soon as no tally is open, which for most columns is within a few rows.
  private func scan(_ tallies: inout [Tally], _ take: (inout Tally, Cell) -> Void) throws {
    let cursor: RowCursor = try rows.cursor()
    var isAnyOpen: Bool = !tallies.isEmpty
    while isAnyOpen, try cursor.next() {
      isAnyOpen = false
      for index in tallies.indices where tallies[index].isOpen {
        isAnyOpen = true
        if case let cell = cursor.cells[tallies[index].field], cell.kind != .null {
          take(&tallies[index], cell)
        }
      }
    }
  }
}
