import CGumbo
import Glibc
import Model

/// What an element shows, on one line.
struct HTMLText {
  private(set) var bytes: [UInt8] = []
  private var isSpaceDue: Bool = false
  private var isRaised: Bool = false

  private static let unseen: [GumboTag] = [GUMBO_TAG_SCRIPT, GUMBO_TAG_STYLE]
  private static let breaking: [GumboTag] = [
    GUMBO_TAG_BR, GUMBO_TAG_P, GUMBO_TAG_DIV, GUMBO_TAG_LI, GUMBO_TAG_DD, GUMBO_TAG_DT, GUMBO_TAG_HR,
    GUMBO_TAG_TD,
    GUMBO_TAG_TH, GUMBO_TAG_OPTION, GUMBO_TAG_H1, GUMBO_TAG_H2, GUMBO_TAG_H3, GUMBO_TAG_H4, GUMBO_TAG_H5,
    GUMBO_TAG_H6,
    GUMBO_TAG_PRE, GUMBO_TAG_BLOCKQUOTE,
    // An old price stands right beside the new one.
    GUMBO_TAG_DEL, GUMBO_TAG_S, GUMBO_TAG_STRIKE,
  ]

  init(of element: HTMLNode) { for child in element.children { add(child) } }

  private mutating func add(_ node: HTMLNode) {
    if let text: UnsafePointer<CChar> = node.text {
      return add(UnsafeRawBufferPointer(start: text, count: strlen(text)))
    }
    guard let tag: GumboTag = node.tag, !HTMLText.unseen.contains(tag), !HTMLText.isAside(node) else {
      return
    }
    let breaks: Bool = HTMLText.breaking.contains(tag)
    isSpaceDue = isSpaceDue || breaks
    isRaised = isRaised || tag == GUMBO_TAG_SUP
    for child in node.children { add(child) }
    isRaised = isRaised && tag != GUMBO_TAG_SUP
    isSpaceDue = isSpaceDue || breaks
  }

  private mutating func add(_ text: UnsafeRawBufferPointer) {
    var index: Int = 0
    while index < text.count {
      let byte: UInt8 = text[index]
      let isNoBreakSpace: Bool = byte == 0xc2 && text[index...].starts(with: "\u{a0}".utf8)
      index += isNoBreakSpace ? 2 : 1
      guard !byte.isSpace, !isNoBreakSpace else {
        isSpaceDue = true
        continue
      }
      if isSpaceDue, !bytes.isEmpty { bytes.append(32) }
      // Joined to a number, an exponent or a note's mark would make another number.
      if isRaised, bytes.last?.isDigit == true, byte.isDigit || byte == UInt8(ascii: "-") {
        bytes.append(UInt8(ascii: "^"))
      }
      bytes.append(byte)
      isSpaceDue = false
      isRaised = false
    }
  }

  /// Such as a hidden key for sorting, or the mark of a wiki's footnote.
  private static func isAside(_ element: HTMLNode) -> Bool {
    let classes: [Substring] = element["class"]?.split(separator: " ") ?? []
    return element["hidden"] != nil
      || element["style"]?.lowercased().filter { $0 != " " }.contains("display:none") == true
      || classes.contains("sortkey") || element.tag == GUMBO_TAG_SUP && classes.contains("reference")
  }
}
