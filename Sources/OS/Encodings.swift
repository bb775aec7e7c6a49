import Glibc

/// Names of encodings, and iconv's converters for them.
package enum Encodings {
  package static let utf8: String = "UTF-8"
  package static let western: String = "CP1252"

  /// Text under these labels is in a wider encoding than iconv takes them for, or iconv doesn't know
  /// them. Browsers read them so (WHATWG Encoding, 4.2).
  private static let meanings: [String: [String]] = [
    utf8: ["utf8"], western: ["iso88591", "latin1", "windows1252", "cp1252", "usascii", "ascii"],
    "CP932": ["shiftjis", "sjis", "xsjis", "mskanji", "csshiftjis"],
    "CP949": ["euckr", "ksc56011987", "ksc5601", "korean", "windows949"],
    "GB18030": ["gb2312", "gbk", "xgbk", "chinese"], "BIG5-HKSCS": ["big5", "xxbig5"],
    "CP1254": ["iso88599", "latin5"], "CP874": ["tis620", "iso885911"],
  ]

  /// iconv's name for a label; nil if it has none.
  package static func name(for label: String) -> String? {
    // A suffix such as //IGNORE would make iconv drop what it can't convert.
    guard !label.contains("/"), case let bare = label.lowercased().filter({ $0.isLetter || $0.isNumber }),
      !bare.isEmpty
    else { return nil }
    if let meaning = meanings.first(where: { $0.value.contains(bare) }) { return meaning.key }
    return [label, label.replacing("_", with: "-"), bare].first {
      converter(from: $0).map(iconv_close) != nil
    }
  }

  package static func isKnown(_ label: String) -> Bool { name(for: label) != nil }

  /// An iconv converter to UTF-8, for the caller to close.
  package static func converter(from name: String) -> iconv_t? {
    iconv_open(utf8, name).flatMap { Int(bitPattern: $0) == -1 ? nil : $0 }
  }
}
