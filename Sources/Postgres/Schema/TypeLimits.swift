import Model

/// What `numeric` and `jsonb` would refuse, and so has to be text.
package enum TypeLimits {
  /// It holds 16,383 decimals, and an exponent of three digits takes a few of those.
  static func fitsNumeric(_ number: UnsafeBufferPointer<UInt8>) -> Bool {
    number.count < 15_000 && number.drop { !$0.isLetter }.count(where: \.isDigit) <= 3
  }

  /// For JSON that has been read already. It may have `NaN`, a NUL, or half of a surrogate pair, the only one to stay escaped.
  package static func fitsJSONB(_ text: UnsafeBufferPointer<UInt8>) -> Bool {
    var isInString: Bool = false
    var index: Int = 0
    while index < text.count {
      let byte: UInt8 = text[index]
      var end: Int = index &+ 1
      if byte == 34 {
        isInString.toggle()
      } else if byte == 92 {
        let escape: Slice<UnsafeBufferPointer<UInt8>> = text[end...]
        if escape.starts(with: "u0000".utf8) || escape.lazy.map(\.lowercased).starts(with: "ud".utf8) {
          return false
        }
        end &+= 1
      } else if !isInString, byte.isDigit {
        end = text[end...].firstIndex { !$0.isDigit && !".eE+-".utf8.contains($0) } ?? text.count
        if !fitsNumeric(UnsafeBufferPointer(rebasing: text[index..<end])) { return false }
      } else if !isInString, byte == UInt8(ascii: "N") || byte == UInt8(ascii: "I") {
        return false
      }
      index = end
    }
    return true
  }
}
