import Model

/// Tells plain numbers from codes in text that has no types, such as CSV.
package struct PlainClassifier {
  private let afterPoint: (sure: CellKind, unsure: CellKind)
  private let afterComma: (sure: CellKind, unsure: CellKind)
  private let decimal: UInt8?

  /// Nil where the job leaves it open.
  private let thousands: ReadingOptions.Mark?

  private static let point: UInt8 = UInt8(ascii: ".")
  private static let comma: UInt8 = UInt8(ascii: ",")

  /// Where commas also separate the cells, a comma in a number is never taken as decimal unasked.
  package init(decimal given: UInt8?, thousands grouping: ReadingOptions.Mark? = nil, commasSeparate: Bool) {
    let others: [UInt8?: UInt8] = [Self.point: Self.comma, Self.comma: Self.point]
    decimal = given ?? others[grouping?.byte]
    thousands = grouping ?? others[given].map(ReadingOptions.Mark.character)
    if thousands == nil {
      afterPoint = (.plainReal, .pointOrThousands)
      afterComma = (commasSeparate ? .unaskedCommaReal : .commaReal, .commaOrThousands)
    } else {
      afterPoint = decimal == Self.comma ? (.plainText, .plainText) : (.plainReal, .plainReal)
      afterComma = decimal == Self.point ? (.plainText, .plainText) : (.commaReal, .commaReal)
    }
  }

  package init(_ options: ReadingOptions, commasSeparate: Bool) {
    self.init(decimal: options.decimal, thousands: options.thousands, commasSeparate: commasSeparate)
  }

  /// Whether the job has said how its numbers are written.
  package var isSettled: Bool { thousands != nil }

  @inline(__always) package func kind(of bytes: Numbers.Bytes) -> CellKind {
    guard let first: UInt8 = bytes.first else { return .null }
    // The comma, minus and point are neighbours.
    return first.isDigit || first &- Self.comma < 3 || first == 32
      ? kind(ofLikelyNumber: bytes.unpadded) : .plainText
  }

  private func kind(ofLikelyNumber bytes: Numbers.Bytes) -> CellKind {
    guard !bytes.isEmpty else { return .blank }
    let kind: CellKind = numberKind(of: bytes)
    return kind == .plainText ? groupedKind(of: bytes) : kind
  }

  private func groupedKind(of bytes: Numbers.Bytes) -> CellKind {
    var rest: Slice<Numbers.Bytes> = bytes.dropFirst(bytes[0] == UInt8(ascii: "-") ? 1 : 0)
    var digits: Int = 0
    func skipDigits() -> Int {
      let count: Int = rest.prefix(while: \.isDigit).count
      rest = rest.dropFirst(count)
      digits += count
      return count
    }
    guard rest.first != 48, (1...3).contains(skipDigits()), let mark: UInt8 = Self.mark(starting: rest)?.byte,
      thousands ?? .character(mark) == .character(mark)
    else { return .plainText }
    var group: Int = 0
    while let next = Self.mark(starting: rest), next.byte == mark {
      rest = rest.dropFirst(next.length)
      group = skipDigits()
      // In India only the last group has three digits.
      guard group == 3 || (group == 2 && isSettled) else { return .plainText }
    }
    let separator: UInt8? = rest.popFirst()
    guard group == 3, separator == nil || skipDigits() > 0, rest.isEmpty, digits <= 15,
      separator == nil || [Self.point, Self.comma].contains(separator) && separator == decimal ?? separator
    else { return .plainText }
    guard isSettled || mark == Self.point || mark == Self.comma else { return .otherGroups }
    if let separator { return separator == Self.point ? .groupedPointReal : .groupedCommaReal }
    return isSettled ? .groupedInteger : mark == Self.point ? .pointGroups : .commaGroups
  }

  /// A typographer's spaces and apostrophe count as the keyboard's.
  private static func mark(starting bytes: Slice<Numbers.Bytes>) -> (byte: UInt8, length: Int)? {
    guard let first: UInt8 = bytes.first else { return nil }
    if first < 0x80 { return ".,' _".utf8.contains(first) ? (first, 1) : nil }
    let marks: [(text: String, byte: UInt8)] = [
      ("\u{a0}", 32), ("\u{202f}", 32), ("\u{2009}", 32), ("’", 39),
    ]
    return marks.first { bytes.starts(with: $0.text.utf8) }.map { ($0.byte, $0.text.utf8.count) }
  }

  private func numberKind(of bytes: Numbers.Bytes) -> CellKind {
    let start: Int = bytes[0] == UInt8(ascii: "-") ? 1 : 0
    var index: Int = start
    func skipDigits() -> Int {
      let from: Int = index
      while index < bytes.count, bytes[index].isDigit { index &+= 1 }
      return index &- from
    }
    let whole: Int = skipDigits()
    guard whole <= 1 || bytes[start] != 48 else { return .plainText }
    if index == bytes.count {
      if whole == 0 { return .plainText }
      if whole <= 15 { return start == 1 && bytes[1] == 48 ? .plainText : .plainInteger }
      return Numbers.isWide(bytes).map { $0 ? .plainWideInteger : .plainInteger } ?? .plainText
    }

    let kinds: (sure: CellKind, unsure: CellKind) =
      bytes[index] == UInt8(ascii: ",") ? afterComma : afterPoint
    var decimals: Int = 0
    if bytes[index] == UInt8(ascii: ".") || bytes[index] == UInt8(ascii: ",") {
      index &+= 1
      decimals = skipDigits()
      guard decimals > 0 else { return .plainText }
      if index == bytes.count, whole &+ decimals <= 15 {
        return decimals == 3 && (1...3).contains(whole) && bytes[start] != 48 ? kinds.unsure : kinds.sure
      }
    }
    if index < bytes.count {
      guard bytes[index].lowercased == UInt8(ascii: "e"), whole &+ decimals > 0, index &+ 1 < bytes.count
      else { return .plainText }
      let isSigned: Bool = bytes[index &+ 1] == UInt8(ascii: "-") || bytes[index &+ 1] == UInt8(ascii: "+")
      index &+= isSigned ? 2 : 1
      // `1e-05` and `1.5e7` are numbers, but `0E8` and `12e3` are as likely to be codes.
      guard skipDigits() > 0, index == bytes.count, isSigned || decimals > 0 else { return .plainText }
    }
    return Numbers.isExactAsReal(bytes) ? kinds.sure : .plainText
  }
}
