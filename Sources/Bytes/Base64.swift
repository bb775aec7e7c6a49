import CCrypto
import Model

extension String {
  package var base64: String {
    // libcrypto takes the size as an Int32, and ends its output with a NUL.
    let count = Int32(clamping: utf8.count)
    return String(unsafeUninitializedCapacity: (Int(count) + 2) / 3 * 4 + 1) {
      Int(EVP_EncodeBlock($0.baseAddress, Array(utf8), count))
    }
  }

  /// Nil unless this is base64, in any number of lines, of UTF-8 text.
  package var decodedFromBase64: String? {
    let digits = Array(utf8.filter { !$0.isSpace })
    var bytes = [UInt8](repeating: 0, count: digits.count)
    guard let count = Int32(exactly: digits.count), count % 4 == 0 else { return nil }
    let padding = digits.suffix(2).count { $0 == UInt8(ascii: "=") }
    let size = Int(EVP_DecodeBlock(&bytes, digits, count)) - padding
    return size > 0 ? String(validating: bytes.prefix(size), as: UTF8.self) : nil
  }
}
