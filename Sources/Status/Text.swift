import Model

/// One line for the terminal. Whatever goes into it is made harmless on the way, so text from a
/// server or a command can never move the cursor or change a colour.
package struct Text: ExpressibleByStringInterpolation, Sendable {
  /// The raw values are ANSI's.
  package enum Style: Int, Sendable {
    case plain = 0
    case bold = 1
    case dim = 2
    case red = 31
    case green = 32
    case yellow = 33
    case cyan = 36
  }

  private var pieces: [(text: String, style: Style)]

  package init(_ text: String, _ style: Style = .plain) { pieces = [(text.withVisibleControls, style)] }
  package init(stringLiteral text: String) { self.init(text) }

  package var width: Int { pieces.reduce(0) { $0 + $1.text.displayWidth } }

  package static func + (left: Text, right: Text) -> Text {
    var sum: Text = left
    sum.pieces += right.pieces
    return sum
  }

  package func padded(to columns: Int, onLeft: Bool = false) -> Text {
    let spaces: Text = Text(String(repeating: " ", count: max(0, columns - width)))
    return onLeft ? spaces + self : self + spaces
  }

  package func truncated(to columns: Int) -> Text {
    guard width > columns else { return self }
    var room: Int = columns - 1
    var short: Text = ""
    for piece in pieces where room >= 0 {
      let kept: Substring = piece.text.prefix { character in
        room -= character.displayWidth
        return room >= 0
      }
      short.pieces.append((String(kept) + (room < 0 ? "…" : ""), piece.style))
    }
    return short
  }

  /// In the style of its first piece.
  package func wrapped(to columns: Int) -> [Text] {
    pieces.map(\.text).joined().wrapped(to: columns).map { Text($0, pieces[0].style) }
  }

  package func rendered(inColour: Bool) -> String {
    var line: String = pieces.map {
      inColour && $0.style != .plain ? "\u{1b}[\($0.style.rawValue)m\($0.text)\u{1b}[0m" : $0.text
    }.joined()
    while line.last == " " { line.removeLast() }
    return line
  }
}

extension String {
  var displayWidth: Int { utf8.allSatisfy { $0 < 0x80 } ? utf8.count : reduce(0) { $0 + $1.displayWidth } }

  /// Breaks between words. A blank line starts a new paragraph.
  package func wrapped(to columns: Int) -> [String] {
    split(separator: "\n\n").map { paragraph in
      paragraph.split(whereSeparator: \.isWhitespace).reduce(into: [String]()) { lines, word in
        if let last: String = lines.last, last.displayWidth + 1 + String(word).displayWidth <= columns {
          lines[lines.count - 1] += " " + word
        } else {
          // A word that is too long for a line, such as a URL, is broken rather than cut.
          lines.append("")
          var used: Int = 0
          for character in word {
            if used > 0, used + character.displayWidth > columns { (lines, used) = (lines + [""], 0) }
            lines[lines.count - 1].append(character)
            used += character.displayWidth
          }
        }
      }
    }.joined(separator: [""]).map { $0 }
  }
}

extension Character {
  /// The East Asian scripts and symbols that take two columns.
  private static let wideRanges: [ClosedRange<UInt32>] = [
    0x1100...0x115f, 0x2e80...0x303e, 0x3041...0xa4cf, 0xa960...0xa97f, 0xac00...0xd7a3, 0xf900...0xfaff,
    0xfe30...0xfe6f, 0xff01...0xff60, 0xffe0...0xffe6, 0x20000...0x3fffd,
  ]

  fileprivate var displayWidth: Int {
    guard !isASCII, let first: Unicode.Scalar = unicodeScalars.first else { return 1 }
    if [.nonspacingMark, .enclosingMark, .format].contains(first.properties.generalCategory) { return 0 }
    return first.properties.isEmojiPresentation || Character.wideRanges.contains { $0.contains(first.value) }
      ? 2 : 1
  }
}
