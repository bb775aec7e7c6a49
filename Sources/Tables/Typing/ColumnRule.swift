import Formats
import Model

/// How one column's cells become values, settled once all of them have been seen.
package struct ColumnRule {
  /// Set by the user's `types`.
  package let forced: ColumnType?
  let isDate: Bool
  package let isKey: Bool
  package let kinds: KindSet
  package let notation: Notation

  /// In a format without types, one value that isn't a number makes the whole column text.
  package let plainCellsAreText: Bool

  /// Set where the cells could be numbers, but only the user can say how to read them.
  let isAmbiguous: Bool
  private let isUnclear: Bool

  /// A database has decimals of any length, and may write one key as both `2.50` and `2.5`.
  var isFromDatabase: Bool = false

  /// The kinds whose marks, in this column, all lie between thousands, and those that have decimals.
  private let grouped: KindSet
  private let plainReals: KindSet

  init(
    kinds: KindSet, forced: ColumnType?, isDate: Bool = false, isKey: Bool, stored: Affinity?,
    notation: Notation
  ) {
    self.kinds = kinds
    self.forced = forced
    self.isDate = isDate
    self.isKey = isKey
    self.notation = notation
    let surePoints: KindSet = [.plainReal, .groupedPointReal]
    let sureCommas: KindSet = [.commaReal, .unaskedCommaReal, .groupedCommaReal]
    let pointsGroup: Bool = notation.thousands == Notation.point && !kinds.containsAny(of: surePoints)
    let commasGroup: Bool = notation.thousands == Notation.comma && !kinds.containsAny(of: sureCommas)
    let points: KindSet = surePoints.union(pointsGroup ? [] : [.pointOrThousands])
    let commas: KindSet = sureCommas.union(commasGroup ? [] : [.commaOrThousands])
    grouped = ([.groupedInteger] as KindSet).union(pointsGroup ? [.pointOrThousands, .pointGroups] : [])
      .union(commasGroup ? [.commaOrThousands, .commaGroups] : [])
    plainReals = points.union(commas)

    let hasNumbers: Bool = kinds.containsAny(of: .plainNumbers)
    let hasUnreadGroups: Bool =
      kinds.contains(.pointGroups) && !pointsGroup || kinds.contains(.commaGroups) && !commasGroup
      || kinds.contains(.otherGroups) && hasNumbers
    let (hasPoints, hasCommas) = (kinds.containsAny(of: points), kinds.containsAny(of: commas))
    isUnclear =
      hasUnreadGroups
      || (notation.hasDecimalCommas
        ? hasPoints && (hasCommas || !kinds.containsAny(of: surePoints)) : hasCommas)
    let isOnlyBlank: Bool = kinds.contains(.blank) && !hasNumbers && stored != .integer && stored != .real
    let isText: Bool =
      kinds.contains(.plainText) || (isKey && (hasPoints || hasCommas)) || isOnlyBlank
      || (kinds.contains(.otherGroups) && !hasNumbers)
    isAmbiguous = isUnclear && !isText && forced != .text
    plainCellsAreText = isText || isUnclear || stored == .text
  }

  /// The rule for these values and some more, whatever the column is declared as.
  package func unbound(adding more: KindSet = []) -> ColumnRule {
    ColumnRule(
      kinds: kinds.union(more), forced: forced, isDate: isDate, isKey: isKey, stored: nil, notation: notation)
  }

  package var hasValues: Bool { kinds.hasValues }

  /// Those that would be read in another way, or stay text, if no other number showed the notation.
  var kindsReadByClue: KindSet {
    grouped.contains(.pointOrThousands) ? [.pointOrThousands, .commaOrThousands] : [.commaOrThousands]
  }

  /// Whether it is a key such as `1.0`, which could be a version or a whole number.
  var isDecimalKey: Bool {
    isKey && forced == nil && !kinds.contains(.plainText) && kinds.containsAny(of: plainReals)
  }

  /// The type that all of this run's values have, if they have one. Whole numbers among reals are
  /// real where that is exact.
  package var type: ColumnType? {
    if let forced { return forced }
    if kinds.contains(.blob) { return nil }
    if givesText { return givesIntegers || givesReals ? nil : .text }
    if givesReals { return givesWideIntegers ? nil : .real }
    return givesIntegers ? .integer : nil
  }

  /// The type that stored values should be rewritten to, where they have another.
  package var restatement: ColumnType? { forced ?? (givesPlainText ? .text : nil) }

  /// Whether a column of that affinity would store every value as it is.
  package func isSafe(under affinity: Affinity) -> Bool {
    guard hasValues, givesText || givesIntegers || givesReals || forced != nil || kinds.contains(.blob) else {
      return true
    }
    switch affinity {
    case .none: return true
    case .text: return type == .text
    case .integer, .numeric: return type == .integer
    case .real: return !isKey && (type == .real || (type == .integer && forced == nil && !givesWideIntegers))
    }
  }

  /// Nil if the cell doesn't fit the type that the user has set.
  @inline(__always) package func value(of cell: Cell) -> Value? {
    if case .null = cell.kind { return .null }
    if let forced { return value(of: cell, as: forced) }
    switch cell.kind {
    case .null, .fault: return .null
    case .blob: return .blob(cell.bytes)
    case .text, .nested, .longNumber, .plainText, .otherGroups, .date: return .text(cell.bytes)
    case _ where plainCellsAreText && cell.kind.isPlain: return .text(cell.bytes)
    case .blank: return .null
    case .boolean: return .integer(cell.bytes.first == UInt8(ascii: "t") ? 1 : 0)
    case .integer, .wideInteger, .plainInteger, .plainWideInteger:
      return Numbers.integer(cell.bytes.unpadded).map(Value.integer)
    case .real, .plainReal, .commaReal, .unaskedCommaReal, .pointOrThousands, .commaOrThousands:
      if grouped.contains(cell.kind) { return Numbers.ungrouped(cell.bytes.unpadded, hasDecimals: false) }
      guard isKey else { return .real(Numbers.real(cell.bytes.unpadded)) }
      // In JSON, 5.0 is the number 5, and so the same key.
      return ColumnRule.number(cell.bytes, as: .integer)
        ?? .text(isFromDatabase ? ColumnRule.trimmed(cell.bytes) : cell.bytes)
    case .groupedInteger, .pointGroups, .commaGroups, .groupedPointReal, .groupedCommaReal:
      return Numbers.ungrouped(cell.bytes.unpadded, hasDecimals: !grouped.contains(cell.kind))
    }
  }

  /// Whether only the way that the numbers are written keeps the cell from being one.
  func isUnread(_ kind: CellKind) -> Bool {
    [.pointOrThousands, .commaOrThousands, .unaskedCommaReal].contains(kind) && isUnclear
      || [.pointGroups, .commaGroups, .otherGroups].contains(kind) && !grouped.contains(kind)
  }

  private func value(of cell: Cell, as type: ColumnType) -> Value? {
    if cell.kind == .blob { return nil }
    if type == .text { return isDate && cell.kind != .date ? nil : .text(cell.bytes) }
    let bytes: UnsafeBufferPointer<UInt8> = cell.bytes.unpadded
    let kind: CellKind =
      cell.kind.isTypedText && notation.classifier.isSettled && !bytes.isEmpty
      ? notation.classifier.kind(of: bytes) : cell.kind
    switch kind {
    case .boolean: return .integer(bytes.first == UInt8(ascii: "t") ? 1 : 0)
    case .blank: return .null
    case .integer, .plainInteger, .real, .plainReal, .commaReal: return ColumnRule.number(bytes, as: type)
    case _ where isUnread(kind): return nil
    case _ where grouped.contains(kind), .groupedPointReal, .groupedCommaReal:
      let value: Value = Numbers.ungrouped(bytes, hasDecimals: !grouped.contains(kind))
      if case .integer(let whole) = value, type == .real { return .real(Double(whole)) }
      if case .real(let real) = value, type == .integer { return Int64(exactly: real).map(Value.integer) }
      return value
    default:
      return KindSet.plainNumbers.contains(kind) || Numbers.isNumber(bytes)
        ? ColumnRule.number(bytes, as: type) : nil
    }
  }

  private static func trimmed(_ real: UnsafeBufferPointer<UInt8>) -> UnsafeBufferPointer<UInt8> {
    guard real.contains(UInt8(ascii: ".")), !real.contains(where: \.isLetter),
      let last: Int = real.lastIndex(where: { $0 != UInt8(ascii: "0") })
    else { return real }
    return UnsafeBufferPointer(rebasing: real.prefix(real[last] == UInt8(ascii: ".") ? last : last + 1))
  }

  /// Text that is known to be a number, as that type; nil if it would have to be rounded.
  static func number(_ bytes: UnsafeBufferPointer<UInt8>, as type: ColumnType) -> Value? {
    if let integer: Int64 = Numbers.integer(bytes) {
      return type == .integer ? .integer(integer) : Double(exactly: integer).map(Value.real)
    }
    let real: Double = Numbers.real(bytes)
    if type == .real {
      // Asking for reals is asking for long decimals to be rounded, but not for digits to vanish.
      let isDecimal: Bool = real != 0 && !bytes.dropFirst().allSatisfy(\.isDigit)
      return isDecimal || Numbers.isExactAsReal(bytes) ? .real(real) : nil
    }
    guard Numbers.isExactAsReal(bytes), abs(real) <= Double(Numbers.largestExactInteger) else { return nil }
    return Int64(exactly: real).map(Value.integer)
  }

  private func hasNumbers(_ typed: KindSet, orPlain plain: KindSet) -> Bool {
    kinds.containsAny(of: typed) || (!plainCellsAreText && kinds.containsAny(of: plain))
  }

  private var givesIntegers: Bool {
    hasNumbers(
      [.integer, .wideInteger, .boolean], orPlain: grouped.union([.plainInteger, .plainWideInteger]))
      || (isKey && kinds.contains(.real))
  }
  private var givesWideIntegers: Bool { hasNumbers([.wideInteger], orPlain: [.plainWideInteger]) }
  private var givesReals: Bool { !isKey && hasNumbers([.real], orPlain: plainReals) }

  private var givesPlainText: Bool {
    plainCellsAreText
      && kinds.containsAny(of: KindSet.plainNumbers.union([.plainText, .otherGroups, .blank]))
  }
  private var givesText: Bool {
    kinds.containsAny(of: KindSet.typedText.union([.date])) || (isKey && kinds.contains(.real))
      || givesPlainText
  }
}
