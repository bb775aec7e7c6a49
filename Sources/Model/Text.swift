extension UInt8 {
  @inlinable package var isDigit: Bool { self &- 48 < 10 }
  @inlinable package var isLetter: Bool { (self | 32) &- 97 < 26 }
  @inlinable package var isSpace: Bool { self == 32 || self == 10 || self == 13 || self == 9 }
  @inlinable package var lowercased: UInt8 { self &- 65 < 26 ? self | 32 : self }

  @inlinable package var hexValue: UInt8? {
    isDigit ? self &- 48 : (self | 32) &- 97 < 6 ? (self | 32) &- 87 : nil
  }

  package var hex: String { [self].hex }
}

extension Int {
  package func padded(_ width: Int) -> String {
    let digits: String = String(self)
    return String(repeating: "0", count: Swift.max(0, width - digits.utf8.count)) + digits
  }

  /// As `1,707`.
  package var grouped: String {
    magnitude < 1000 ? String(self) : "\((self / 1000).grouped),\(Int(magnitude % 1000).padded(3))"
  }

  /// As `1 row` or `1,707 rows`.
  package func counted(_ noun: String) -> String { "\(grouped) \(noun)\(self == 1 ? "" : "s")" }

  /// As `512 B` or `1.4 MiB`.
  package var asByteSize: String {
    var size: Double = Double(self)
    var units: ArraySlice<String> = ["B", "KiB", "MiB", "GiB", "TiB"]
    while size >= 1024, units.count > 1 {
      size /= 1024
      units = units.dropFirst()
    }
    let tenths: Int = Int((size * 10).rounded())
    return "\(tenths / 10)\(tenths % 10 == 0 ? "" : ".\(tenths % 10)") \(units[units.startIndex])"
  }
}

extension StringProtocol {
  /// Without the ASCII white space at either end.
  package var trimmed: String {
    var text: String = String(self)
    return text.withUTF8 { bytes in
      guard let first: Int = bytes.firstIndex(where: { !$0.isSpace }),
        let last: Int = bytes.lastIndex(where: { !$0.isSpace })
      else { return "" }
      return String(utf8: bytes[first...last])
    }
  }

  /// Split at LF or CRLF. (To Swift, CRLF is one character, which `split` would not find.)
  package var lines: [String] {
    utf8.split(separator: 10, omittingEmptySubsequences: false).map {
      String(utf8: $0.last == 13 ? $0.dropLast() : $0)
    }
  }

  /// The parts before and after the first `separator`.
  package func cut(at separator: String) -> (before: String, after: String)? {
    var (text, separator): (String, String) = (String(self), separator)
    return text.withUTF8 { bytes in
      separator.withUTF8 { wanted in
        bytes.indices.first { bytes[$0] == wanted.first && bytes[$0...].starts(with: wanted) }.map {
          (String(utf8: bytes[..<$0]), String(utf8: bytes[($0 + wanted.count)...]))
        }
      }
    }
  }

  /// The form in which SQLite compares names: only ASCII letters fold.
  package var folded: [UInt8] { String(self).utf8.map { $0.lowercased } }

  /// On one line and at most `limit` characters long, for quoting in a message.
  package func excerpt(_ limit: Int = 60) -> String {
    let line: String = prefix(limit * 8).split(whereSeparator: \.isWhitespace).joined(separator: " ")
    let shown: Substring.UnicodeScalarView = line.unicodeScalars.prefix(limit)
    let isWhole: Bool = shown.count == line.unicodeScalars.count && dropFirst(limit * 8).isEmpty
    return String(shown) + (isWhole ? "" : "…")
  }
}

extension String {
  @inlinable package init(utf8 bytes: some Collection<UInt8>) { self.init(decoding: bytes, as: UTF8.self) }

  /// A short digest (FNV-1a) that is the same in every process. It detects edits; it hides nothing.
  package var signature: String { String(stableHash, radix: 16) }

  /// The same as a number.
  package var stableHash: UInt64 {
    utf8.reduce(0xcbf2_9ce4_8422_2325) { ($0 ^ UInt64($1)) &* 0x100_0000_01b3 }
  }
}

extension Collection<String> {
  /// As `a, b or c`, cut short after `limit` items.
  package func listed(_ conjunction: String = "and", limit: Int = 12) -> String {
    let shown: [String] = count > limit ? prefix(limit) + ["\(count - limit) more"] : Array(self)
    guard let last: String = shown.last, shown.count > 1 else { return shown.joined() }
    return shown.dropLast().joined(separator: ", ") + " \(conjunction) \(last)"
  }
}

extension [UInt8] {
  package var hex: String {
    String(unsafeUninitializedCapacity: count * 2) { digits in
      for index in 0..<count * 2 {
        let value: UInt8 = index % 2 == 0 ? self[index / 2] >> 4 : self[index / 2] & 15
        digits[index] = value + (value < 10 ? 48 : 87)
      }
      return count * 2
    }
  }
}
