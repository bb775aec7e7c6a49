import Model

/// Puts placeholders back in place of their values, however a server or command has echoed them.
package struct Redactor: Sendable {
  private struct Secret: Equatable {
    let value: [UInt8]
    let placeholder: String
  }

  /// The longest first, since one can contain another.
  private var secrets: [Secret] = []

  /// A shorter value, such as `1` or `eu`, is replaced only where it stands as a word.
  private static let shortLength: Int = 4

  /// Where a message cuts text short, this much of a secret before the cut is still hidden.
  private static let shortestStub: Int = 3
  private static let ellipsis: [UInt8] = Array("…".utf8)
  private static let entities: [UInt8: [String]] = [
    34: ["&quot;", "&#34;"], 38: ["&amp;"], 39: ["&#39;", "&#x27;", "&apos;"], 60: ["&lt;"], 62: ["&gt;"],
  ]

  package init() {}

  package var values: [String] { secrets.map { String(utf8: $0.value) } }

  /// The most bytes that one echoed secret can take.
  var longestEcho: Int { (secrets.first?.value.count ?? 0) * 6 }

  package mutating func add(_ value: String, as placeholder: String) {
    guard !secrets.contains(where: { $0.value.elementsEqual(value.utf8) }) else { return }
    // Messages put text on one line, and a command may print one line of several.
    let forms: [String] =
      [value, value.trimmed, value.excerpt(1 << 20)]
      + value.lines.map(\.trimmed).filter { $0.utf8.count >= 8 }
    for form in forms { insert(form, as: placeholder) }
    // A whole URL or header has a key inside it, which can be echoed alone.
    for part in value.utf8.split(whereSeparator: { $0.isSpace || "/?&=:@;".utf8.contains($0) })
    where part.count >= 8 && part.contains(where: \.isLetter)
      && (part.contains(where: \.isDigit) || part.count >= 20)
    {
      insert(String(utf8: part), as: "***")
    }
  }

  private mutating func insert(_ form: String, as placeholder: String) {
    let secret = Secret(value: Array(form.utf8), placeholder: placeholder)
    guard !form.trimmed.isEmpty, !secrets.contains(where: { $0.value == secret.value }) else { return }
    secrets.insert(secret, at: secrets.firstIndex { $0.value.count < secret.value.count } ?? secrets.count)
  }

  package func redact(_ text: String) -> String {
    secrets.isEmpty ? text : String(utf8: redact(Array(text.utf8)))
  }

  /// Leaves out what comes before `start`, but still hides a secret that reaches across it.
  func redact(_ text: [UInt8], from start: Int = 0) -> [UInt8] {
    replacing(in: text, from: start) { secret, _ in secret.placeholder }
  }

  /// `echo` is the secret as the text has it, which may be escaped.
  package func replacing(in text: String, with standIn: (_ secret: String, _ echo: String) -> String)
    -> String
  {
    String(
      utf8: replacing(in: Array(text.utf8), from: 0) { standIn(String(utf8: $0.value), String(utf8: $1)) })
  }

  private func replacing(
    in text: [UInt8], from start: Int, with standIn: (Secret, ArraySlice<UInt8>) -> String
  ) -> [UInt8] {
    var result: [UInt8] = []
    var index: Int = 0
    while index < text.count {
      let found: (secret: Secret, end: Int)? = secrets.lazy.compactMap { secret in
        end(of: secret.value, in: text, at: index).map { (secret, $0) }
      }.first
      let next: Int = found?.end ?? index + 1
      if next > start {
        result += found.map { Array(standIn($0.secret, text[index..<next]).utf8) } ?? [text[index]]
      }
      index = next
    }
    return result
  }

  private func end(of secret: [UInt8], in text: [UInt8], at start: Int) -> Int? {
    let first: UInt8 = text[start]
    guard first == secret[0] || "%\\&+".utf8.contains(first) else { return nil }
    guard
      let end: Int = end(of: secret, in: text, at: start, decoding: true)
        ?? end(of: secret, in: text, at: start, decoding: false)
    else { return nil }
    func isWordByte(_ index: Int) -> Bool {
      text.indices.contains(index) && (text[index].isLetter || text[index].isDigit)
    }
    return secret.count < Redactor.shortLength && (isWordByte(start - 1) || isWordByte(end)) ? nil : end
  }

  private func end(of secret: [UInt8], in text: [UInt8], at start: Int, decoding: Bool) -> Int? {
    var (position, matched): (Int, Int) = (start, 0)
    while matched < secret.count {
      let rest: ArraySlice<UInt8> = text[position...]
      if decoding,
        let step: (text: Int, secret: Int) = Redactor.escape(of: secret[matched...], starting: rest)
      {
        position += step.text
        matched += step.secret
      } else if rest.first == secret[matched] {
        position += 1
        matched += 1
      } else {
        // The cut may fall inside an escape.
        let cut: Range<Int>? = rest.prefix(8).firstRange(of: Redactor.ellipsis)
        let isStub: Bool =
          cut?.lowerBound == position || (cut != nil && rest.first.map("%\\&".utf8.contains) == true)
        return isStub && matched >= Redactor.shortestStub ? cut?.lowerBound : nil
      }
    }
    return position
  }

  /// How many bytes of each are used up, if `text` starts with an escape for the start of `secret`:
  /// as in a URL (also encoded twice), in JSON, or in HTML.
  private static func escape(of secret: ArraySlice<UInt8>, starting text: ArraySlice<UInt8>) -> (
    text: Int, secret: Int
  )? {
    guard let byte: UInt8 = secret.first, let first: UInt8 = text.first, "%\\&+".utf8.contains(first) else {
      return nil
    }
    let scalar = String(String(utf8: secret.prefix(4)).unicodeScalars.prefix(1))
    var forms: [(text: String, secret: Int)] = [
      ("%25" + byte.hex, 1), ("%" + byte.hex, 1), (JSON.escape(for: byte) ?? "\\" + scalar, 1),
      (scalar.utf16.map { "\\u" + UInt8($0 >> 8).hex + UInt8($0 & 0xff).hex }.joined(), scalar.utf8.count),
    ]
    forms += ((entities[byte] ?? []) + (byte == 32 ? ["+"] : [])).map { ($0, 1) }
    return forms.first { text.lazy.map(\.lowercased).starts(with: $0.text.folded) }.map {
      ($0.text.utf8.count, min($0.secret, secret.count))
    }
  }
}
