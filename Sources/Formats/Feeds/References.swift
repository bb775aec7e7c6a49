import CXML
import Model

/// Rewrites whatever starts with `&` so that XML accepts it.
struct References {
  typealias Mended = (text: String, length: Int)

  private var declared: Set<String> = ["amp", "lt", "gt", "quot", "apos"]

  mutating func declare(_ name: String) { declared.insert(name) }

  /// What to write for the first `length` bytes. An `&` that begins nothing known is itself.
  func mend(_ bytes: FeedMender.Bytes) -> Mended {
    let ampersand = (text: "&amp;", length: 1)
    if let number = References.number(at: bytes) {
      return References.character(number, before: bytes.dropFirst(number.length)) ?? ampersand
    }
    let name = bytes.dropFirst().prefix(while: \.isInName)
    guard bytes.dropFirst(name.count + 1).first == UInt8(ascii: ";") else { return ampersand }
    let text = String(utf8: name)
    if declared.contains(text) { return ("&\(text);", name.count + 2) }
    return htmlEntityLookup(text).map { ("&#\($0.pointee.value);", name.count + 2) } ?? ampersand
  }

  private static func character(_ number: (value: UInt32, length: Int), before rest: FeedMender.Bytes)
    -> Mended?
  {
    if let scalar = Unicode.Scalar(number.value) {
      return (StandIn.isNeeded(for: scalar) ? StandIn.text(for: scalar) : "&#\(scalar.value);", number.length)
    }
    // Programs that count in UTF-16 write an emoji as two references.
    guard (0xd800..<0xdc00).contains(number.value), let low = self.number(at: rest),
      (0xdc00..<0xe000).contains(low.value)
    else { return nil }
    let value = 0x10000 + (number.value - 0xd800) << 10 + (low.value - 0xdc00)
    return ("&#\(value);", number.length + low.length)
  }

  private static func number(at bytes: FeedMender.Bytes) -> (value: UInt32, length: Int)? {
    guard bytes.starts(with: "&#".utf8) else { return nil }
    let isHex = bytes.dropFirst(2).first?.lowercased == UInt8(ascii: "x")
    let start = isHex ? 3 : 2
    let digits = bytes.dropFirst(start).prefix { $0.hexValue != nil }
    guard bytes.dropFirst(start + digits.count).first == UInt8(ascii: ";"),
      let value = UInt32(String(utf8: digits), radix: isHex ? 16 : 10)
    else { return nil }
    return (value, start + digits.count + 1)
  }
}

extension UInt8 {
  var startsName: Bool { isLetter || self == UInt8(ascii: "_") || self >= 0x80 }
  var isInName: Bool { startsName || isDigit || ":-.".utf8.contains(self) }
}
