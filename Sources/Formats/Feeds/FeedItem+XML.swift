import Model

extension FeedItem {
  /// From an RSS item or an Atom entry. `base` is the one inside it.
  init(entry: FeedElement, base: LinkBase) {
    func link(_ element: XMLElement, _ reference: String?) -> Link? {
      reference?.unlessBlank.map { Link(reference: $0, base: base.entering(element)) }
    }
    let links = entry.all(.own("link")) + entry.all(.atom("link"))
    func related(as relation: String) -> Link? {
      links.lazy.filter { $0.relation == relation }.compactMap { link($0, $0[attribute: "href"]) }.first
    }
    func first(_ name: String, _ reference: (XMLElement) -> String?) -> Link? {
      entry.all(.own(name)).compactMap { link($0, reference($0)) }.first
    }

    self.link = first("link", \.text) ?? related(as: "alternate") ?? first("guid", \.permalink)
    enclosure = first("enclosure") { $0[attribute: "url"] } ?? related(as: "enclosure")
    id =
      FeedItem.storedID(of: entry) ?? entry.element[attribute: "rdf:about"]?.unlessBlank
      ?? entry.text(.atom("id"), .dc("identifier")) ?? self.link?.reference
    title = entry.text(.own("title"), .dc("title"), .itunes("title"), .atom("title"))
    authors = entry.authors
    // An entry that was copied from another feed names that one's authors (RFC 4287, 4.2.1).
    if authors.isEmpty { authors = entry.all(.own("source")).flatMap { FeedElement($0).authors } }
    published = entry.text(
      .own("pubDate"), .own("published"), .dc("date"), .own("issued"), .atom("published"), .dcTerms("issued"))
    updated = entry.text(.own("updated"), .atom("updated"), .own("modified"), .dcTerms("modified"))
    summary = entry.text(
      .own("description"), .own("summary"), .dc("description"), .itunes("summary"), .atom("summary"),
      .itunes("subtitle"))
    content = entry.text(
      .module("encoded"), .own("content"), .atom("content"), .xhtml("body"), .own("body"), .own("fullitem"))
  }

  /// Stored rows are keyed by this, so it takes the guid or link just as written, and shares no rule
  /// with the other fields, which are free to improve.
  private static func storedID(of entry: FeedElement) -> String? {
    let written = ["guid", "id", "link"].flatMap { entry.all(.own($0)) }.compactMap { element in
      (element[attribute: "type"] == "xhtml" ? element.children.first ?? element : element).text.unlessBlank
    }
    let atomLinks = entry.all(.atom("link")).filter { $0.namespace == FeedElement.atomNamespace }
    let alternates = (entry.all(.own("link")) + atomLinks).filter {
      $0[attribute: "rel"] ?? "alternate" == "alternate"
    }
    return written.first ?? alternates.compactMap { $0[attribute: "href"] }.first { !$0.isEmpty }
  }
}

extension XMLElement {
  fileprivate var relation: String {
    let written = self[attribute: "rel"]?.unlessBlank?.lowercased() ?? "alternate"
    return String(written.trimmingPrefix("http://www.iana.org/assignments/relation/"))
  }

  /// RSS calls every guid a permalink unless it says otherwise, but many that say nothing are mere numbers.
  fileprivate var permalink: String? {
    let claim = attributes.first { $0.name.lowercased() == "ispermalink" }?.value.trimmed.lowercased()
    let guid = text.trimmed
    let isRelativeLink = !guid.hasScheme && (claim == "true" || guid.hasPrefix("/"))
    return claim != "false" && (guid.isWebAddress || isRelativeLink) ? guid : nil
  }
}
