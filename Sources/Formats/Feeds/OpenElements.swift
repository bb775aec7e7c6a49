import CXML
import Model

/// The elements that are open in a feed that is being mended. Only HTML inside a title or a body is ever
/// closed unasked: closing the feed's own elements could hide a missing part of it.
struct OpenElements {
  private struct Element {
    let name: String
    let holdsHTML: Bool
    let html: htmlElemDesc?
  }

  private static let textNames: Set<String> = ["title", "description", "summary", "content", "encoded"]
  private var elements: [Element] = []

  var isEmpty: Bool { elements.isEmpty }
  var isInText: Bool { elements.last?.holdsHTML == true }

  /// Whether the innermost is such as `<br>`, which HTML never closes.
  var isVoid: Bool { elements.last.map { $0.html?.empty == 1 && $0.name != "link" } ?? false }

  mutating func open(_ name: String) {
    let holdsHTML = isInText || OpenElements.textNames.contains(name.cut(at: ":")?.after ?? name)
    elements.append(Element(name: name, holdsHTML: holdsHTML, html: html(named: name)))
  }

  mutating func closeInnermost() { _ = elements.popLast() }

  /// The end tags to write for this one.
  mutating func close(_ name: String) -> String {
    let unclosed = elements.reversed().prefix { $0.name != name && $0.html != nil }
    guard elements.dropLast(unclosed.count).last?.name == name else {
      // HTML that closes nothing is text. Any other such tag is for the parser to refuse.
      guard let html = html(named: name) else { return "</\(name)>" }
      return html.empty == 1 ? "" : "&lt;/\(name)&gt;"
    }
    let tags = (unclosed.map(\.name) + [name]).map { "</\($0)>" }
    elements.removeLast(tags.count)
    return tags.joined()
  }

  private func html(named name: String) -> htmlElemDesc? { isInText ? htmlTagLookup(name)?.pointee : nil }
}
