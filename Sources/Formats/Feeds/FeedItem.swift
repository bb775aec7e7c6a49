import Bytes
import Model

/// An item of any kind of feed, as that wrote it.
struct FeedItem {
  struct Link {
    let reference: String
    let base: LinkBase

    var absolute: String { base.resolving(reference) }
  }

  static let columns: [String] = [
    "id", "title", "link", "author", "published", "updated", "summary", "content", "enclosure",
  ]

  var id: String?
  var title: String?
  var link: Link?
  var authors: [String] = []
  var published: String?
  var updated: String?
  var summary: String?
  var content: String?
  var enclosure: Link?

  var record: JSON {
    let author = authors.isEmpty ? nil : authors.joined(separator: ", ")
    let values = [
      id, title, link?.absolute, author, published, updated, summary, content, enclosure?.absolute,
    ]
    return .object(zip(FeedItem.columns, values).map { JSON.Member($0, $1.json) })
  }

  /// Depends on nothing outside the item. Stored rows are keyed by it, so it must never change.
  var contentID: String {
    let values = [title, link?.reference, published, updated, summary, content, enclosure?.reference]
    return "sha256:" + SHA256.hex(of: (values + authors).json.text).prefix(32)
  }
}

extension String {
  /// Trimmed, or nil if that leaves nothing.
  var unlessBlank: String? {
    let text = trimmed
    return text.isEmpty ? nil : text
  }
}
