import Model

/// Rewrites JSON text that the scanner has already checked. The result is never longer.
enum JSONText {
  /// Writes what a token stands for, and returns its size. An object or array comes out in one
  /// form however it was spaced or escaped, so that a change of style is no change of data.
  static func write(_ token: JSONScanner.Token, to output: UnsafeMutablePointer<UInt8>) -> Int {
    guard var input: UnsafePointer<UInt8> = token.bytes.baseAddress else { return 0 }
    let end: UnsafePointer<UInt8> = input + token.bytes.count
    let staysJSON: Bool = token.form == .looseContainer
    var isInString: Bool = !staysJSON
    var size: Int = 0
    func emit(_ byte: UInt8) {
      output[size] = byte
      size &+= 1
    }
    while input < end {
      let byte: UInt8 = input.pointee
      guard byte == 92, token.form != .verbatim,
        let escape: (scalar: Unicode.Scalar, length: Int) = escape(at: input, before: end)
      else {
        if byte == 34, staysJSON { isInString.toggle() }
        if isInString || !byte.isSpace { emit(byte) }
        input += 1
        continue
      }
      if staysJSON, escape.scalar.isASCII, let written: String = JSON.escape(for: UInt8(escape.scalar.value))
      {
        for unit in written.utf8 { emit(unit) }
      } else {
        UTF8.encode(escape.scalar, into: emit)
      }
      input += escape.length
    }
    return size
  }

  static func bytes(of token: JSONScanner.Token) -> [UInt8] {
    // With no capacity, Swift writes the count into the empty array that all threads share.
    Array(unsafeUninitializedCapacity: max(1, token.bytes.count)) { buffer, count in
      count = buffer.baseAddress.map { write(token, to: $0) } ?? 0
    }
  }

  /// The byte that a backslash and this letter stand for.
  static func unescaped(_ letter: UInt8) -> UInt8? {
    switch Unicode.Scalar(letter) {
    case "\"", "\\", "/": letter
    case "b": 8
    case "f": 12
    case "n": 10
    case "r": 13
    case "t": 9
    default: nil
    }
  }

  /// Nil for half of a surrogate pair. UTF-8 has no way to write one, so its escape stays as it is.
  private static func escape(
    at start: UnsafePointer<UInt8>, before end: UnsafePointer<UInt8>
  ) -> (scalar: Unicode.Scalar, length: Int)? {
    if let byte: UInt8 = unescaped(start[1]) { return (Unicode.Scalar(byte), 2) }
    func unit(at offset: Int) -> UInt32 {
      (2..<6).reduce(0) { $0 << 4 | UInt32(start[offset + $1].hexValue ?? 0) }
    }
    let high: UInt32 = unit(at: 0)
    if let scalar: Unicode.Scalar = Unicode.Scalar(high) { return (scalar, 6) }
    guard high < 0xdc00, end - start >= 12, start[6] == 92, start[7] == UInt8(ascii: "u"),
      case let low = unit(at: 6), (0xdc00...0xdfff).contains(low)
    else { return nil }
    return Unicode.Scalar(0x10000 + (high - 0xd800) << 10 + (low - 0xdc00)).map { ($0, 12) }
  }
}

extension JSON {
  /// Nil unless the text is one JSON value.
  package init?(parsing text: some Sequence<UInt8>) {
    let parsed: JSON? = JSONScanner.over(text) { scanner in
      guard let value: JSON = try? scanner.tree(depth: 0) else { return nil }
      return scanner.peek() == 0 && scanner.position == scanner.end ? value : nil
    }
    guard let parsed else { return nil }
    self = parsed
  }
}

extension JSONScanner {
  /// The next value, as a tree. For small values only.
  mutating func tree(depth: Int) throws(Expected) -> JSON {
    var room: Int = Limits.treeValues
    return try tree(depth: depth, room: &room)
  }

  private mutating func tree(depth: Int, room: inout Int) throws(Expected) -> JSON {
    room -= 1
    guard room >= 0 else { throw .fewerValues }
    let first: UInt8 = peek()
    if first == UInt8(ascii: "{") || first == UInt8(ascii: "[") {
      guard depth < Limits.nesting else { throw .lessNesting }
    }
    if skip("{") {
      var members: [JSON.Member] = []
      while try hasMember(isFirst: members.isEmpty) {
        members.append(
          JSON.Member(String(utf8: JSONText.bytes(of: try name())), try tree(depth: depth + 1, room: &room)))
      }
      return .object(members)
    }
    if skip("[") {
      var elements: [JSON] = []
      while try hasElement(isFirst: elements.isEmpty) {
        elements.append(try tree(depth: depth + 1, room: &room))
      }
      return .array(elements)
    }
    let token: Token = try value(depth: depth)
    let text: String = String(utf8: JSONText.bytes(of: token))
    if token.kind == .text { return .string(text) }
    return token.kind == .null ? .null : token.kind == .boolean ? .bool(text == "true") : .number(text)
  }
}
