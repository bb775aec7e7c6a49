import CCrypto
import Model

extension String {
  /// Nil unless this is base64, in any number of lines, of UTF-8 text.
  var decodedFromBase64: String? {
    let digits = Array(utf8.filter { !$0.isSpace })
    var bytes = [UInt8](repeating: 0, count: digits.count)
    guard let count = Int32(exactly: digits.count), count % 4 == 0 else { return nil }
    let padding = digits.suffix(2).count { $0 == UInt8(ascii: "=") }
    let size = Int(EVP_DecodeBlock(&bytes, digits, count)) - padding
    return size > 0 ? String(validating: bytes.prefix(size), as: UTF8.self) : nil
  }
}
