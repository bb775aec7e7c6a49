import CCurl
import Model

extension String {
  /// Safe as one path segment or query value.
  package var percentEncoded: String {
    let bytes: [CChar] = utf8.map(CChar.init(truncatingIfNeeded:))
    // libcurl refuses more than a few megabytes at a time.
    let step: Int = 1 << 20
    return stride(from: 0, to: bytes.count, by: step).map { start in
      let piece = Array(bytes[start...].prefix(step))
      let escaped: UnsafeMutablePointer<CChar>? = curl_easy_escape(nil, piece, Int32(piece.count))
      defer { curl_free(escaped) }
      return escaped.map { String(cString: $0) } ?? ""
    }.joined()
  }

  package var percentDecoded: String {
    var count: Int32 = 0
    let bytes: UnsafeMutablePointer<CChar>? = curl_easy_unescape(
      nil, self, Int32(clamping: utf8.count), &count)
    defer { curl_free(bytes) }
    return String(utf8: UnsafeRawBufferPointer(start: bytes, count: Int(count)))
  }

  func percentEncoded(keeping isSafe: (Unicode.Scalar) -> Bool) -> String {
    unicodeScalars.allSatisfy(isSafe)
      ? self : unicodeScalars.map { isSafe($0) ? String($0) : String($0).percentEncoded }.joined()
  }
}
