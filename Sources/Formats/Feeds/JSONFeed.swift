import Model

/// Reads JSON Feed 1.0 and 1.1. A first pass checks that it is one and finds its authors, since the
/// members may come in any order.
package enum JSONFeed {
  /// The members that are read from around the items.
  private static let headNames: [String] = ["version", "title", "author", "authors", "error", "errors"]

  package static func isJSONFeed(_ document: JSON) -> Bool {
    guard case .array = document["items"] else { return false }
    return document["version"].string?.contains("://jsonfeed.org/version/") == true
  }

  static func read(
    _ text: PayloadText, as order: ReadingOrder, into rows: FeedRows, noting reading: inout Reading
  )
    throws
  {
    let paths = order.envelopePaths + ["next_url"]
    let head = try head(of: JSONStream(text.window(size: order.windowSize)), keeping: paths)
    for path in paths { reading.envelope[path] = head.value(at: FieldPath(path)) }
    // Some feeds give the version's number alone, as an API's envelope might. That has no title.
    let isLooseFeed =
      head["items"] == .array([]) && head["title"].string != nil
      && ["1", "1.0", "1.1"].contains(head["version"].scalarText)
    guard isJSONFeed(head) || isLooseFeed else {
      throw ShapeMismatch(found: "JSON without the `version` and `items` of a JSON Feed")
    }
    guard head["error"] == .null, head["errors"].elements.isEmpty else {
      throw ShapeMismatch(found: "an error beside its `items`")
    }

    let base = LinkBase(of: order)
    let authors = authors(of: head)
    let stream = JSONStream(try text.window(size: order.windowSize))
    _ = try stream.peek()
    try stream.forEachMember(depth: 0) { name in
      guard name.elementsEqual("items".utf8), try stream.peek() == UInt8(ascii: "[") else {
        return try stream.skipValue(depth: 1)
      }
      try stream.forEachElement(depth: 1) { index in
        guard try stream.peek() == UInt8(ascii: "{") else {
          throw ShapeMismatch(found: "something other than an object at `items.\(index)`")
        }
        let line = stream.line
        let item = try stream.step { try $0.tree(depth: 2) }
        try rows.add(self.item(item, base: base), line: line, feedAuthors: authors)
      }
    }
  }

  /// The document with its list of items emptied, and only the members that are needed.
  private static func head(of stream: JSONStream, keeping paths: [String]) throws -> JSON {
    guard try stream.peek() == UInt8(ascii: "{") else {
      throw ShapeMismatch(found: "a JSON list where a feed should be")
    }
    let wanted = (headNames + paths).map(FieldPath.init)
    var members: [String: JSON] = [:]
    try stream.forEachMember(depth: 0) { name in
      if name.elementsEqual("items".utf8) {
        members["items"] = try stream.peek() == UInt8(ascii: "[") ? .array([]) : .null
        try stream.skipValue(depth: 1)
      } else if wanted.contains(where: { $0.entering(name) != nil }) {
        members[String(utf8: name)] = try stream.step { try $0.tree(depth: 1) }
      } else {
        try stream.skipValue(depth: 1)
      }
    }
    try stream.requireEnd()
    return .object(members.sorted { $0.key < $1.key }.map { JSON.Member($0.key, $0.value) })
  }

  private static func item(_ item: JSON, base: LinkBase) -> FeedItem {
    func text(_ name: String) -> String? { item[name].scalarText?.unlessBlank }
    let link = text("url") ?? text("external_url")
    let attachment = item["attachments"].elements.compactMap { $0["url"].string?.unlessBlank }.first
    return FeedItem(
      id: text("id") ?? link, title: text("title"),
      link: link.map { FeedItem.Link(reference: $0, base: base) },
      authors: authors(of: item), published: text("date_published"), updated: text("date_modified"),
      summary: text("summary"), content: text("content_html") ?? text("content_text"),
      enclosure: attachment.map { FeedItem.Link(reference: $0, base: base) })
  }

  /// Version 1.1 has `authors`, which wins over the `author` of 1.0.
  private static func authors(of holder: JSON) -> [String] {
    let people = holder["authors"].elements.isEmpty ? [holder["author"]] : holder["authors"].elements
    return people.compactMap { person in
      [person["name"], person["url"], person].compactMap { $0.string?.unlessBlank }.first
    }
  }
}
