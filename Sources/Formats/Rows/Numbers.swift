import CLinux
import Glibc
import Model

/// Reads numbers, and tells which of them SQLite can hold without bending.
package enum Numbers {
  package typealias Bytes = UnsafeBufferPointer<UInt8>

  /// Every whole number up to this is also a real.
  package static let largestExactInteger: Int64 = 1 << 53

  /// Digits with an optional sign. Nil for anything else, or if it doesn't fit in 64 bits.
  package static func integer(_ bytes: Bytes) -> Int64? {
    guard let sign: UInt8 = bytes.first else { return nil }
    let isNegative: Bool = sign == UInt8(ascii: "-")
    let first: Int = isNegative || sign == UInt8(ascii: "+") ? 1 : 0
    guard first < bytes.count else { return nil }
    var magnitude: UInt64 = 0
    for index in first..<bytes.count {
      guard bytes[index].isDigit, magnitude < 1_000_000_000_000_000_000 else { return nil }
      magnitude = magnitude &* 10 &+ UInt64(bytes[index] &- 48)
    }
    guard magnitude <= (isNegative ? 1 << 63 : 1 << 63 - 1) else { return nil }
    return Int64(truncatingIfNeeded: isNegative ? 0 &- magnitude : magnitude)
  }

  /// The nearest real to text that is known to be a number, with a decimal point or comma.
  package static func real(_ bytes: Bytes) -> Double {
    guard bytes.count <= 16 else { return slowReal(bytes) }
    var digits: UInt64 = 0
    var scale: Double = 0
    for byte in bytes {
      if byte.isDigit {
        digits = digits &* 10 &+ UInt64(byte &- 48)
        scale *= 10
      } else if byte == UInt8(ascii: ".") || byte == UInt8(ascii: ",") {
        scale = 1
      } else if byte.isLetter {
        return slowReal(bytes)
      }
    }
    // Both numbers are exact, so the one division rounds correctly.
    let magnitude: Double = scale == 0 ? Double(digits) : Double(digits) / scale
    return bytes.first == UInt8(ascii: "-") ? -magnitude : magnitude
  }

  /// The value of at most 15 digits with marks between them, of which the last may start the decimals.
  package static func ungrouped(_ bytes: Bytes, hasDecimals: Bool) -> Value {
    let digits: Int64 = bytes.lazy.filter(\.isDigit).reduce(0) { $0 &* 10 &+ Int64($1 &- 48) }
    let signed: Int64 = bytes.first == UInt8(ascii: "-") ? 0 &- digits : digits
    guard hasDecimals else { return .integer(signed) }
    return .real(
      Double(signed) / bytes.reversed().prefix(while: \.isDigit).reduce(1) { scale, _ in scale * 10 })
  }

  /// Whether the nearest real keeps every digit that was written.
  package static func isExactAsReal(_ bytes: Bytes) -> Bool {
    let written: [UInt8] = significantDigits(bytes)
    if written.isEmpty { return true }
    let value: Double = slowReal(bytes)
    guard value.isFinite, value != 0, written.count <= 60 else { return false }
    if written.count <= 15, value.isNormal { return true }
    if significantDigits(value.description.utf8) == written { return true }
    var printed: [CChar] = Array(repeating: 0, count: 80)
    let count: Int32 = freshet_print_digits(&printed, printed.count, Int32(written.count), value)
    return significantDigits(printed.prefix(Int(count)).map { UInt8(truncatingIfNeeded: $0) }) == written
  }

  /// Whether a real that is exact has just the digits that it is written back with.
  package static func isShortest(_ bytes: Bytes) -> Bool {
    bytes.count <= 16 || significantDigits(slowReal(bytes).description.utf8) == significantDigits(bytes)
  }

  /// The number, if this is the one way to write it: `5`, but not `05`, `+5` or `-0`.
  package static func canonicalInteger(_ bytes: Bytes) -> Int64? {
    let first: Int = bytes.first == UInt8(ascii: "-") ? 1 : 0
    guard first < bytes.count, bytes[first].isDigit, bytes[first] != 48 || bytes.count == 1 else {
      return nil
    }
    return integer(bytes)
  }

  /// Whether text is a number in any usual notation, for a column whose type the user has set.
  package static func isNumber(_ bytes: Bytes) -> Bool {
    bytes.allSatisfy { $0.isDigit || "+-.eE".utf8.contains($0) }
      && Double(String(utf8: bytes))?.isFinite == true
  }

  /// Orders two cells of a column without types: as numbers if both are plain ones, else as bytes.
  package static func comparePlain(_ left: Bytes, _ right: Bytes) -> Int {
    func order<Item: Comparable>(_ first: Item, _ second: Item) -> Int {
      first < second ? -1 : first > second ? 1 : 0
    }
    let classifier: PlainClassifier = PlainClassifier(decimal: UInt8(ascii: "."), commasSeparate: true)
    let numbers: KindSet = [.plainInteger, .plainWideInteger, .plainReal]
    guard numbers.contains(classifier.kind(of: left)), numbers.contains(classifier.kind(of: right)) else {
      return left.elementsEqual(right) ? 0 : left.lexicographicallyPrecedes(right) ? -1 : 1
    }
    if let first: Int64 = integer(left.unpadded), let second: Int64 = integer(right.unpadded) {
      return order(first, second)
    }
    return order(real(left.unpadded), real(right.unpadded))
  }

  /// Of a number as a database writes it. `NaN` and the like are text.
  package static func kind(of bytes: Bytes) -> CellKind {
    guard bytes.last?.isDigit == true else { return .text }
    guard bytes.contains(where: { $0 == UInt8(ascii: ".") || $0.isLetter }) else {
      return isWide(bytes).map { $0 ? .wideInteger : .integer } ?? .longNumber
    }
    return isExactAsReal(bytes) ? .real : .longNumber
  }

  /// Which kind a long run of digits is; nil if it is too large for an integer.
  static func isWide(_ bytes: Bytes) -> Bool? { integer(bytes).map { $0.magnitude > largestExactInteger } }

  private static func slowReal(_ bytes: Bytes) -> Double {
    withUnsafeTemporaryAllocation(of: CChar.self, capacity: bytes.count + 1) { text in
      for (index, byte) in bytes.enumerated() {
        text[index] = CChar(truncatingIfNeeded: byte == UInt8(ascii: ",") ? UInt8(ascii: ".") : byte)
      }
      text[bytes.count] = 0
      return text.baseAddress.map { strtod($0, nil) } ?? 0
    }
  }

  private static func significantDigits(_ text: some Sequence<UInt8>) -> [UInt8] {
    var digits: [UInt8] = []
    digits.reserveCapacity(24)
    for byte in text {
      if byte.isLetter { break }
      if byte.isDigit, byte != 48 || !digits.isEmpty { digits.append(byte) }
    }
    while digits.last == 48 { digits.removeLast() }
    return digits
  }
}

extension UnsafeBufferPointer<UInt8> {
  /// Without the spaces that line a number up with its column.
  @inlinable @inline(__always) package var unpadded: Self {
    var range: Range<Int> = indices
    while !range.isEmpty, self[range.lowerBound] == 32 { range = range.dropFirst() }
    while !range.isEmpty, self[range.upperBound &- 1] == 32 { range = range.dropLast() }
    return Self(rebasing: self[range])
  }
}
