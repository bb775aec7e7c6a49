import Model

/// One record's worth of XML, in memory.
struct XMLElement {
  enum Node {
    case element(XMLElement)
    case text(String)
  }

  /// With its prefix, as written.
  let name: String
  let namespace: String
  var attributes: [(name: String, value: String)] = []
  var content: [Node] = []

  var localName: String { name.cut(at: ":")?.after ?? name }
  var children: [XMLElement] {
    content.compactMap { if case .element(let child) = $0 { child } else { nil } }
  }

  subscript(attribute name: String) -> String? { attributes.first { $0.name == name }?.value }

  /// Its text or, where that is mixed with elements, its markup.
  var text: String { children.isEmpty ? ownText : innerMarkup }

  var ownText: String {
    content.compactMap { if case .text(let text) = $0 { text } else { nil } }.joined()
  }

  private var innerMarkup: String {
    content.map { node in
      switch node {
      case .text(let text): return text.escapedForMarkup
      case .element(let child):
        let tag: String =
          child.name + child.attributes.map { " \($0.name)=\"\($0.value.escapedForMarkup)\"" }.joined()
        return child.content.isEmpty ? "<\(tag)/>" : "<\(tag)>\(child.innerMarkup)</\(child.name)>"
      }
    }.joined()
  }
}
