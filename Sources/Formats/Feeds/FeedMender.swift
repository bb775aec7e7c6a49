import Model

/// Makes a sloppy feed well formed on its way to the parser. It keeps every character of the content and
/// adds nothing at the end, so a feed that is cut short still fails.
final class FeedMender: XMLInput {
  typealias Bytes = Slice<UnsafeBufferPointer<UInt8>>

  private enum Place {
    case text
    case startTag
    case attribute(quote: UInt8)

    /// CDATA, a comment or a processing instruction.
    case literal(end: String)

    /// `<!DOCTYPE` as far as its `[`, or a declaration inside it.
    case declaration(quote: UInt8?)
    case afterRoot
  }

  /// Longer than any name or reference that is recognised.
  private static let lookahead: Int = 256

  private let window: TextWindow
  private var position: Int = 0
  private var output: [UInt8] = []
  private var place: Place = .text
  private var elements: OpenElements = OpenElements()
  private var references: References = References()

  init(_ window: TextWindow) { self.window = window }

  func read(into buffer: UnsafeMutableRawBufferPointer) throws -> Int {
    while output.count < buffer.count {
      let ahead = try bytesAhead()
      guard let byte = ahead.first else { break }
      step(at: byte, ahead)
    }
    let count = min(buffer.count, output.count)
    buffer.copyBytes(from: output.prefix(count))
    output.removeFirst(count)
    return count
  }

  func restored(_ value: String) -> String { StandIn.restoring(value) }

  private func bytesAhead() throws -> Bytes {
    while window.text.count - position < FeedMender.lookahead, !window.isLast {
      _ = try window.refill(keepingFrom: window.start + position)
      position = 0
    }
    return window.text[position...].prefix(FeedMender.lookahead)
  }

  private func step(at byte: UInt8, _ ahead: Bytes) {
    switch (place, Unicode.Scalar(byte)) {
    case (.text, "<"): beginMarkup(ahead)
    case (.text, _) where elements.isEmpty: copyMarkup(byte)
    case (.text, "&"), (.attribute, "&"):
      let reference = references.mend(ahead)
      write(reference.text, for: reference.length)
    case (.text, ">"): write("&gt;", for: 1)
    case (.startTag, "\""), (.startTag, "'"): copy(1, entering: .attribute(quote: byte))
    case (.startTag, "/") where ahead.starts(with: "/>".utf8): endEmptyElement(length: 2)
    case (.startTag, ">") where elements.isVoid: endEmptyElement(length: 1)
    case (.startTag, ">"), (.declaration(nil), ">"), (.declaration(nil), "["): copy(1, entering: .text)
    case (.startTag, _): copyMarkup(byte)
    case (.attribute(byte), _): copy(1, entering: .startTag)
    // An end tag here means a quote that was never closed, which would swallow what follows.
    case (.attribute, "<") where !ahead.starts(with: "</".utf8): write("&lt;", for: 1)
    case (.literal(let end), _) where ahead.starts(with: end.utf8): copy(end.utf8.count, entering: .text)
    case (.declaration(nil), "\""), (.declaration(nil), "'"): copy(1, entering: .declaration(quote: byte))
    case (.declaration(byte), _): copy(1, entering: .declaration(quote: nil))
    case (.afterRoot, _):
      // Servers append scripts and warnings. An entry is passed on, for the parser to refuse.
      let isEntry = ahead.starts(with: "<item".utf8) || ahead.starts(with: "<entry".utf8)
      write(isEntry ? "<item/>" : byte == 10 ? "\n" : "", for: 1)
    default: copyCharacter(at: byte, ahead)
    }
  }

  private func beginMarkup(_ ahead: Bytes) {
    let rest = ahead.dropFirst()
    if rest.starts(with: "![CDATA[".utf8) { return copy(9, entering: .literal(end: "]]>")) }
    if rest.starts(with: "!--".utf8) { return copy(4, entering: .literal(end: "-->")) }
    if rest.first == UInt8(ascii: "?"), name(at: rest.dropFirst()) != nil {
      // Renamed, an XML declaration may stand anywhere. The text is decoded already.
      place = .literal(end: "?>")
      return write("<?_", for: 2)
    }
    if rest.first == UInt8(ascii: "!"), elements.isEmpty {
      if rest.starts(with: "!ENTITY".utf8), let name = name(at: rest.dropFirst(7).drop(while: \.isSpace)) {
        references.declare(String(utf8: name))
      }
      return copy(2, entering: .declaration(quote: nil))
    }
    if rest.first == UInt8(ascii: "/"), let name = name(at: rest.dropFirst()) {
      let tail = rest[name.endIndex...].drop(while: \.isSpace)
      if tail.first == UInt8(ascii: ">") {
        write(elements.close(String(utf8: name)), for: tail.startIndex + 1 - ahead.startIndex)
        return leaveElement()
      }
    } else if let name = name(at: rest), endsStartTag(rest[name.endIndex...]) {
      elements.open(String(utf8: name))
      return copy(name.count + 1, entering: .startTag)
    }
    write("&lt;", for: 1)
  }

  /// Neither `<ann@example.com>` nor the `<b` of `a <b and c` is a tag.
  private func endsStartTag(_ afterName: Bytes) -> Bool {
    var rest = afterName
    while rest.first?.isSpace == true {
      // Among the feed's own elements, a bad tag is for the parser to refuse, as text there is not stored.
      guard elements.isInText else { return true }
      rest = rest.drop(while: \.isSpace)
      guard let name = name(at: rest) else { break }
      rest = rest[name.endIndex...].drop(while: \.isSpace)
      guard rest.popFirst() ?? UInt8(ascii: "=") == UInt8(ascii: "=") else { return false }
      rest = rest.drop(while: \.isSpace)
      guard let quote = rest.popFirst() else { break }
      guard "\"'".utf8.contains(quote) else { return false }
      rest = rest.drop { $0 != quote }.dropFirst()
    }
    // A tag that runs on beyond what can be seen is taken for one.
    return rest.first == UInt8(ascii: ">") || "/>".utf8.starts(with: rest.prefix(2))
  }

  private func name(at bytes: Bytes) -> Bytes? {
    bytes.first?.startsName == true ? bytes.prefix(while: \.isInName) : nil
  }

  private func endEmptyElement(length: Int) {
    write("/>", for: length)
    elements.closeInnermost()
    leaveElement()
  }

  private func leaveElement() { place = elements.isEmpty ? .afterRoot : .text }

  /// Outside the content, a control character means no more than a space.
  private func copyMarkup(_ byte: UInt8) {
    output.append(byte < 32 && !byte.isSpace ? 32 : byte)
    position += 1
  }

  private func copyCharacter(at byte: UInt8, _ ahead: Bytes) {
    // Every character that needs a stand-in starts with one of these bytes.
    if byte < 32 || byte == 0xef, let scalar = String(utf8: ahead.prefix(3)).unicodeScalars.first,
      StandIn.isNeeded(for: scalar)
    {
      return write(StandIn.text(for: scalar), for: UTF8.width(scalar))
    }
    copy(1, entering: place)
  }

  private func copy(_ length: Int, entering next: Place) {
    output += window.text[position..<position + length]
    position += length
    place = next
  }

  private func write(_ text: String, for length: Int) {
    output += text.utf8
    position += length
  }
}
