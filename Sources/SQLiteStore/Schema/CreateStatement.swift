import Model

/// Finds the declared types in a `CREATE TABLE` statement that SQLite has already accepted.
struct CreateStatement {
  private let text: [UInt8]

  /// The words that can follow a column's type.
  private static let constraintWords: Set<[UInt8]> = Set(
    [
      "constraint", "primary", "not", "null", "unique", "check", "default", "collate", "references",
      "generated", "as",
    ].map(\.folded))

  init(_ sql: String) { text = Array(sql.utf8) }

  /// The statement with other types for the columns at these positions. All else stays as written.
  func replacingTypes(_ types: [Int: String]) -> String {
    var result: [UInt8] = []
    var copied: Int = 0
    for (position, tokens) in definitions().enumerated() {
      guard let type: String = types[position], let name: Range<Int> = tokens.first else { continue }
      let old: ArraySlice<Range<Int>> = tokens.dropFirst().prefix {
        !CreateStatement.constraintWords.contains(text[$0].map(\.lowercased))
      }
      let end: Int = old.last?.upperBound ?? name.upperBound
      let touchesNext: Bool = end < text.count && isWordByte(text[end])
      result +=
        text[copied..<name.upperBound] + ((type.isEmpty ? "" : " " + type) + (touchesNext ? " " : "")).utf8
      copied = end
    }
    return String(utf8: result + text[copied...])
  }

  /// The statement with more columns after the `count` that it has, and so before the table's constraints.
  func adding(_ columns: [String], after count: Int) -> String {
    let end: Int = definitions().prefix(count).last?.last?.upperBound ?? text.count
    return String(utf8: text[..<end] + columns.map { ",\n  " + $0 }.joined().utf8 + text[end...])
  }

  /// The tokens of each comma-separated part between the outer brackets.
  private func definitions() -> [[Range<Int>]] {
    var parts: [[Range<Int>]] = [[]]
    var depth: Int = 0
    for token in tokens() {
      let symbol = Unicode.Scalar(text[token.lowerBound])
      if symbol == ")" { depth -= 1 }
      if symbol == ",", depth == 1 {
        parts.append([])
      } else if depth > 0 {
        parts[parts.count - 1].append(token)
      }
      if symbol == "(" { depth += 1 }
    }
    return parts
  }

  private func tokens() -> [Range<Int>] {
    var tokens: [Range<Int>] = []
    var start: Int = 0
    func end(of closing: String, from index: Int) -> Int {
      text[min(index, text.count)...].firstRange(of: closing.utf8)?.upperBound ?? text.count
    }
    while start < text.count {
      let byte: UInt8 = text[start]
      var next: Int = start + 1
      var isToken: Bool = !byte.isSpace && byte != 12
      if text[start...].starts(with: "--".utf8) || text[start...].starts(with: "/*".utf8) {
        next = end(of: byte == UInt8(ascii: "-") ? "\n" : "*/", from: start + 2)
        isToken = false
      } else if byte == UInt8(ascii: "[") {
        next = end(of: "]", from: next)
      } else if "\"'`".utf8.contains(byte) {
        // A doubled quote stands for itself.
        next = start
        repeat {
          next = end(of: String(Unicode.Scalar(byte)), from: next + 1)
        } while next < text.count && text[next] == byte
      } else if isWordByte(byte) {
        next = text[start...].firstIndex { !isWordByte($0) } ?? text.count
      }
      if isToken { tokens.append(start..<next) }
      start = next
    }
    return tokens
  }

  private func isWordByte(_ byte: UInt8) -> Bool {
    byte.isLetter || byte.isDigit || byte >= 0x80 || "_$".utf8.contains(byte)
  }
}
