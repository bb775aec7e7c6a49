import Model

/// Checks JSON syntax (RFC 8259) and finds the bounds of values, in text that is followed by zeros.
struct JSONScanner {
  /// Thrown with `position` at the fault. At the end of the text it may only mean "read on".
  enum Expected: Error {
    case value
    case name
    case colon
    case commaOrBrace
    case commaOrBracket
    case closingQuote
    case escape
    case digit
    case lessNesting
    case fewerValues
    case end
  }

  /// A value as it stands in the text. A string's bytes leave out its quotes.
  struct Token {
    enum Form {
      case verbatim
      case escapedString

      /// An object or array with white space or escapes in it.
      case looseContainer
    }

    let bytes: UnsafeBufferPointer<UInt8>
    let kind: CellKind
    let form: Form
  }

  var position: UnsafePointer<UInt8>
  let end: UnsafePointer<UInt8>

  /// Whether nothing follows `end`.
  let isLast: Bool
  var line: Int = 1
  private var sawSlack: Bool = false

  init(start: UnsafePointer<UInt8>, end: UnsafePointer<UInt8>, isLast: Bool, line: Int = 1) {
    (position, self.end, self.isLast, self.line) = (start, end, isLast, line)
  }

  /// Scans text that is all in memory.
  static func over<Result>(_ text: some Sequence<UInt8>, _ body: (inout JSONScanner) throws -> Result)
    rethrows -> Result
  {
    var buffer: ByteBuffer = ByteBuffer()
    buffer.append(text)
    buffer.reserve(TextWindow.padding).update(repeating: 0, count: TextWindow.padding)
    var scanner: JSONScanner = JSONScanner(
      start: buffer.start, end: buffer.start + buffer.count, isLast: true)
    let result: Result = try body(&scanner)
    _ = consume buffer
    return result
  }

  /// Skips white space, and returns the byte after it: 0 at the end.
  @inline(__always) mutating func peek() -> UInt8 {
    if position.pointee <= 32 { skipSpace() }
    return position.pointee
  }

  @inline(__always) mutating func skip(_ symbol: Unicode.Scalar) -> Bool {
    guard peek() == UInt8(truncatingIfNeeded: symbol.value) else { return false }
    position += 1
    return true
  }

  /// Steps to an object's next member, or past its end. Call it first with `position` after the brace.
  @inline(__always) mutating func hasMember(isFirst: Bool) throws(Expected) -> Bool {
    if skip("}") { return false }
    guard isFirst || skip(",") else { throw .commaOrBrace }
    guard peek() == 34 else { throw .name }
    return true
  }

  @inline(__always) mutating func hasElement(isFirst: Bool) throws(Expected) -> Bool {
    if skip("]") { return false }
    guard isFirst ? position < end : skip(",") else { throw .commaOrBracket }
    return true
  }

  @inline(__always) mutating func name() throws(Expected) -> Token {
    let name: Token = try string()
    guard skip(":") else { throw .colon }
    return name
  }

  @inline(__always) mutating func value(depth: Int) throws(Expected) -> Token {
    switch peek() {
    case 34: return try string()
    case UInt8(ascii: "{"), UInt8(ascii: "["): return try container(depth: depth)
    case UInt8(ascii: "t"): return try literal("true", as: .boolean)
    case UInt8(ascii: "f"): return try literal("false", as: .boolean)
    case UInt8(ascii: "n"): return try literal("null", as: .null)
    // Not JSON, but what DuckDB and Python write for such reals.
    case UInt8(ascii: "N"): return try literal("NaN", as: .text)
    case UInt8(ascii: "I"): return try literal("Infinity", as: .text)
    case UInt8(ascii: "-") where position[1] == UInt8(ascii: "I"): return try literal("-Infinity", as: .text)
    default: return try number()
    }
  }

  private mutating func skipSpace() {
    while position.pointee.isSpace {
      if position.pointee == 10 { line &+= 1 }
      position += 1
      sawSlack = true
    }
  }

  @inline(__always) private mutating func string() throws(Expected) -> Token {
    position += 1
    let start: UnsafePointer<UInt8> = position
    var form: Token.Form = .verbatim
    while true {
      let word: UInt64 = position.word
      let special: UInt64 = word.bytes(equalTo: 34) | word.bytes(equalTo: 92) | word.bytes(below: 32)
      guard special != 0 else {
        position += 8
        continue
      }
      position += special.firstMarkedByte
      if position.pointee == 34 { break }
      try skipEscape()
      form = .escapedString
    }
    position += 1
    return Token(
      bytes: UnsafeBufferPointer(start: start, count: position - start &- 1), kind: .text, form: form)
  }

  private mutating func skipEscape() throws(Expected) {
    guard position.pointee == 92 else { throw .closingQuote }
    sawSlack = true
    position += 1
    if position.pointee == UInt8(ascii: "u") {
      for _ in 0..<4 {
        position += 1
        guard position.pointee.hexValue != nil else { throw .escape }
      }
    } else if JSONText.unescaped(position.pointee) == nil {
      throw .escape
    }
    position += 1
  }

  @inline(__always) private mutating func literal(_ word: StaticString, as kind: CellKind) throws(Expected)
    -> Token
  {
    let start: UnsafePointer<UInt8> = position
    for index in 0..<word.utf8CodeUnitCount where start[index] != word.utf8Start[index] {
      if start + index >= end { position = end }
      throw .value
    }
    position += word.utf8CodeUnitCount
    return Token(
      bytes: UnsafeBufferPointer(start: start, count: word.utf8CodeUnitCount), kind: kind, form: .verbatim)
  }

  private mutating func number() throws(Expected) -> Token {
    let start: UnsafePointer<UInt8> = position
    if position.pointee == UInt8(ascii: "-") {
      position += 1
    } else if !position.pointee.isDigit {
      throw .value
    }
    if position.pointee == 48 { position += 1 } else { try skipDigits() }
    let hasFraction: Bool = position.pointee == UInt8(ascii: ".")
    if hasFraction {
      position += 1
      try skipDigits()
    }
    let hasExponent: Bool = position.pointee.lowercased == UInt8(ascii: "e")
    if hasExponent {
      position += position[1] == UInt8(ascii: "+") || position[1] == UInt8(ascii: "-") ? 2 : 1
      try skipDigits()
    }
    guard position < end || isLast else { throw .digit }

    // A number that SQLite can't hold exactly is kept as its text.
    let bytes: UnsafeBufferPointer<UInt8> = UnsafeBufferPointer(start: start, count: position - start)
    let kind: CellKind =
      if hasFraction || hasExponent {
        (bytes.count <= 16 && !hasExponent) || Numbers.isExactAsReal(bytes) ? .real : .longNumber
      } else {
        bytes.count <= 15
          ? .integer : Numbers.isWide(bytes).map { $0 ? .wideInteger : .integer } ?? .longNumber
      }
    return Token(bytes: bytes, kind: kind, form: .verbatim)
  }

  @inline(__always) private mutating func skipDigits() throws(Expected) {
    guard position.pointee.isDigit else { throw .digit }
    repeat { position += 1 } while position.pointee.isDigit
  }

  private mutating func container(depth: Int) throws(Expected) -> Token {
    guard depth < Limits.nesting else { throw .lessNesting }
    let start: UnsafePointer<UInt8> = position
    let hadSlack: Bool = sawSlack
    sawSlack = false
    position += 1
    let isObject: Bool = start.pointee == UInt8(ascii: "{")
    var isFirst: Bool = true
    while try isObject ? hasMember(isFirst: isFirst) : hasElement(isFirst: isFirst) {
      if isObject { _ = try name() }
      _ = try value(depth: depth &+ 1)
      isFirst = false
    }
    defer { sawSlack = sawSlack || hadSlack }
    return Token(
      bytes: UnsafeBufferPointer(start: start, count: position - start), kind: .nested,
      form: sawSlack ? .looseContainer : .verbatim)
  }
}
