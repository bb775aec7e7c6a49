import Model

/// Decodes a form that is one field, `payload`, as its pieces come. Gitea signs that value, where GitHub
/// signs the form.
struct FormPayload {
  private var nameLeft: Int = "payload=".utf8.count

  /// Of a `%XX`, which a piece may end in.
  private var digitsLeft: Int = 0
  private var escaped: UInt8 = 0

  /// What isn't such a form gives bytes that fit no signature.
  mutating func decode(_ piece: UnsafeRawBufferPointer) -> [UInt8] {
    defer { nameLeft = max(0, nameLeft - piece.count) }
    var decoded: [UInt8] = []
    for byte in piece.dropFirst(nameLeft) {
      if digitsLeft > 0 {
        (escaped, digitsLeft) = (escaped << 4 | UInt8(byte.hexValue ?? 0), digitsLeft - 1)
        if digitsLeft == 0 { decoded.append(escaped) }
      } else if byte == UInt8(ascii: "%") {
        digitsLeft = 2
      } else {
        decoded.append(byte == UInt8(ascii: "+") ? UInt8(ascii: " ") : byte)
      }
    }
    return decoded
  }
}
