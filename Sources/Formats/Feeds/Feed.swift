import Model

/// The elements that frame RSS 0.9 to 2.0 and Atom.
enum Feed {
  static func isRoot(_ localName: String) -> Bool { ["rss", "feed", "RDF"].contains(localName) }

  /// The root is at depth 1.
  static func isEntry(_ element: XMLElement, depth: Int) -> Bool {
    depth <= 3 && (element.localName == "item" || element.localName == "entry")
  }
}
