import Bytes
import Model

/// An entry or a channel, whose children are found by vocabulary and name. Extensions reuse names, as
/// `media:title` does, so the name alone won't do.
struct FeedElement {
  struct Name {
    /// Nil for the feed's own vocabulary.
    fileprivate let prefix: String?
    fileprivate let local: String

    static func own(_ name: String) -> Name { Name(prefix: nil, local: name) }
    static func atom(_ name: String) -> Name { Name(prefix: "atom", local: name) }
    static func module(_ name: String) -> Name { Name(prefix: "content", local: name) }
    static func dc(_ name: String) -> Name { Name(prefix: "dc", local: name) }
    static func dcTerms(_ name: String) -> Name { Name(prefix: "dcterms", local: name) }
    static func itunes(_ name: String) -> Name { Name(prefix: "itunes", local: name) }
    static func xhtml(_ name: String) -> Name { Name(prefix: "xhtml", local: name) }
  }

  static let atomNamespace: String = "http://www.w3.org/2005/Atom"

  /// In lower case and with no scheme, since feeds vary in both.
  private static let usualPrefixes: [String: String] = [
    "www.w3.org/2005/atom": "atom",
    "purl.org/rss/1.0/modules/content/": "content",
    "purl.org/dc/elements/1.1/": "dc",
    "purl.org/dc/terms/": "dcterms",
    "www.itunes.com/dtds/podcast-1.0.dtd": "itunes",
    "www.w3.org/1999/xhtml": "xhtml",
  ]

  private static let authorNames: [Name] = [
    .own("author"), .dc("creator"), .dc("author"), .dcTerms("creator"), .itunes("author"), .atom("author"),
  ]

  let element: XMLElement
  private let children: [String: [XMLElement]]

  init(_ element: XMLElement) {
    self.element = element
    children = Dictionary(grouping: element.children, by: \.localName)
  }

  static func mayNameAuthor(_ element: XMLElement) -> Bool {
    element.localName == "managingEditor" || authorNames.contains { $0.local == element.localName }
  }

  func all(_ name: Name) -> [XMLElement] {
    (children[name.local] ?? []).filter { child in
      guard let prefix = name.prefix else { return child.namespace == element.namespace }
      return FeedElement.usualPrefix(of: child) == prefix
    }
  }

  func texts(_ name: Name) -> [String] { all(name).compactMap(\.feedText) }

  /// The text under the first of these names that has any.
  func text(_ names: Name...) -> String? { names.lazy.compactMap { texts($0).first }.first }

  var authors: [String] {
    let lists = FeedElement.authorNames.lazy.map { all($0).compactMap(FeedElement.person) }
    return lists.first { !$0.isEmpty } ?? []
  }

  private static func person(_ element: XMLElement) -> String? {
    let parts = ["name", "email", "uri", "url", "homepage"].flatMap { name in
      element.children.filter { $0.localName == name }
    }
    return (parts.isEmpty ? [element] : parts).lazy.compactMap(\.feedText).first
  }

  /// A prefix that the feed never declared is taken at its word.
  private static func usualPrefix(of element: XMLElement) -> String? {
    if element.namespace.isEmpty { return element.name.cut(at: ":")?.before }
    return element.namespace.cut(at: "://").flatMap { usualPrefixes[$0.after.lowercased()] }
  }
}

extension XMLElement {
  /// Its text or markup. Atom wraps XHTML in a div that is no part of the content (RFC 4287, 3.1.1.3).
  fileprivate var feedText: String? {
    if isBase64, let decoded = text.decodedFromBase64 { return decoded.unlessBlank }
    let children = children
    guard self[attribute: "type"] == "xhtml", children.count == 1, children[0].localName == "div",
      ownText.unlessBlank == nil
    else { return text.unlessBlank }
    let div = children[0]
    guard div.children.isEmpty else { return div.text.unlessBlank }
    return div.ownText.escapedForMarkup.replacing("&quot;", with: "\"").unlessBlank
  }

  /// Atom 0.3 says so, and in Atom 1.0 it follows from the media type (RFC 4287, 4.1.3.3).
  private var isBase64: Bool {
    if let mode = self[attribute: "mode"] { return mode == "base64" }
    guard let type = self[attribute: "type"]?.lowercased(), type.contains("/") else { return false }
    return !type.hasPrefix("text/") && !type.hasSuffix("xml")
  }
}
