/// The source of a job with `sql`.
package struct SQLQuery: Equatable, Sendable {
  package let text: String

  /// Nil reads `database`.
  package let location: Template?
  package let database: Template

  package init(_ text: String, from location: Template?, orElse database: Template) {
    self.text = text
    self.location = location
    self.database = database
  }
}

extension TableJob {
  package var query: SQLQuery? { if case .query(let query) = sources.first { query } else { nil } }
}

/// A query, cut at each `:cursor`, or other mark, that stands outside its strings, quoted names and comments.
package struct QueryMarks {
  /// One more than there are marks.
  package private(set) var pieces: [String] = []
  private let bytes: [UInt8]

  package static let mark: String = ":cursor"

  /// Those of a cast to a type that a cursor can have.
  private static let castWords: Set<Substring> = [
    "as", "bigint", "date", "double", "float", "int", "integer", "numeric", "precision", "real", "text",
    "time", "timestamp", "timestamptz",
    "uuid", "varchar", "with", "without", "zone",
  ]

  package init(in query: String, mark: String = QueryMarks.mark) {
    bytes = Array(query.utf8)
    var start: Int = 0
    var position: Int = 0
    while position < bytes.count {
      let end: Int = endOfToken(at: position)
      if bytes[position..<end].elementsEqual(mark.utf8) {
        pieces.append(String(utf8: bytes[start..<position]))
        start = end
      }
      position = end
    }
    pieces.append(String(utf8: bytes[start...]))
  }

  package var count: Int { pieces.count - 1 }

  /// Whether it provides for a NULL cursor, with which a plain comparison holds for no row.
  package var allowsForNull: Bool {
    zip(pieces, pieces.dropFirst()).contains { before, after in
      let call: Substring? =
        before.trimmed.hasSuffix("(")
        ? before.suffix(80).lowercased().split { !$0.isLetter }.filter { $0 != "cast" }.last : nil
      return ["coalesce", "ifnull", "greatest"].contains(call)
        || QueryMarks.words(in: after).first { !QueryMarks.castWords.contains($0) }.map(QueryMarks.isNullTest)
          == true
    }
  }

  /// With `$1`, `$2` and so on. PostgreSQL tells a parameter's type from its use, and `IS NULL` tells none.
  package var numbered: String {
    pieces[0]
      + pieces.dropFirst().enumerated().map { index, after in
        let isOnlyTested: Bool =
          after.trimmed.first != ":" && QueryMarks.words(in: after).first.map(QueryMarks.isNullTest) == true
        return " $\(index + 1)\(isOnlyTested ? "::text" : "")" + after
      }.joined()
  }

  private static func words(in text: String) -> [Substring] {
    text.prefix(80).lowercased().split { !$0.isLetter }
  }
  private static func isNullTest(_ word: Substring) -> Bool { ["is", "isnull", "notnull"].contains(word) }
  private static func isWordByte(_ byte: UInt8) -> Bool {
    byte.isLetter || byte.isDigit || byte == 95 || byte > 127
  }

  private func endOfToken(at start: Int) -> Int {
    let rest: ArraySlice<UInt8> = bytes[start...]
    let wordEnd: Int = rest.dropFirst().firstIndex { !QueryMarks.isWordByte($0) } ?? bytes.count
    if rest.starts(with: "--".utf8) { return end(of: [10], from: start) }
    if rest.starts(with: "/*".utf8) { return end(of: Array("*/".utf8), from: start + 2) }
    if rest.starts(with: "::".utf8) { return start + 2 }
    if rest.starts(with: "E'".utf8) || rest.starts(with: "e'".utf8) {
      return endOfEscapedString(from: start + 2)
    }
    switch bytes[start] {
    case 34, 39, 96: return end(of: [bytes[start]], from: start + 1)
    case 36 where bytes.dropFirst(wordEnd).first == 36:
      return end(of: Array(bytes[start...wordEnd]), from: wordEnd + 1)
    case let first: return first == 58 || QueryMarks.isWordByte(first) ? wordEnd : start + 1
    }
  }

  private func end(of closing: [UInt8], from start: Int) -> Int {
    bytes[start...].firstRange(of: closing)?.upperBound ?? bytes.count
  }

  private func endOfEscapedString(from start: Int) -> Int {
    var position: Int = start
    while position < bytes.count {
      let isPair: Bool = bytes[position] == 92 || bytes[position...].starts(with: [39, 39])
      if bytes[position] == 39, !isPair { return position + 1 }
      position += isPair ? 2 : 1
    }
    return bytes.count
  }
}
