import Model

/// Reads RSS and Atom. A first pass finds the feed's authors, who may come after its entries, and
/// whether it needs mending, so that a well-formed feed is never touched.
enum XMLFeed {
  /// The feed's authors are held in memory, and repeated in every row.
  private static let creditLimit: Int = 100

  static func read(
    _ text: PayloadText, as order: ReadingOrder, into rows: FeedRows, noting reading: inout Reading
  )
    throws
  {
    var input: any XMLInput = try StrictInput(text)
    let authors: [String]
    do {
      authors = try feedAuthors(in: StrictInput(text))
    } catch let fault as FormatError {
      // What mending can't put right is the better thing to report.
      authors = try feedAuthors(in: FeedMender(text.window(size: order.windowSize)))
      input = FeedMender(try text.window(size: order.windowSize))
      try tolerate(fault, isLenient: order.options.isLenient, noting: &reading)
    }

    let walk = XMLWalk(XMLStream(reading: input), envelopePaths: order.envelopePaths)
    defer { reading.envelope = walk.envelope }
    var bases = [LinkBase(of: order)]
    try walk.forEachElement { names, element in
      bases.removeLast(bases.count - names.count)
      let base = bases[names.count - 1].entering(element)
      bases.append(base)
      guard Feed.isEntry(element, depth: names.count) else { return false }
      let line = walk.stream.line
      let entry = FeedElement(try walk.stream.complete(element))
      try rows.add(FeedItem(entry: entry, base: base), line: line, feedAuthors: authors)
      return true
    }
  }

  private static func tolerate(_ fault: FormatError, isLenient: Bool?, noting reading: inout Reading)
    throws(FormatError)
  {
    guard isLenient != false else {
      throw FormatError(fault.message, hint: "set `lenient: true` to have the feed mended")
    }
    guard isLenient == nil else { return }
    let text =
      "the feed was mended to be read (\(fault.message)); "
      + "set `lenient` to true to accept that, or to false to refuse it"
    reading.warnings.append(Warning(text, topic: "lenient", remedy: JSON(["lenient": true])))
  }

  /// Also checks that all of it is a well-formed feed.
  private static func feedAuthors(in input: any XMLInput) throws -> [String] {
    let walk = XMLWalk(XMLStream(reading: input))
    var head = XMLElement(name: "", namespace: "")
    var headNames: [String] = []
    try walk.forEachElement { names, element in
      if names.count == 1, !Feed.isRoot(element.localName) {
        throw ShapeMismatch(found: "<\(element.name.excerpt())> where a feed should be")
      }
      if names.count == 1 || (names.count == 2 && element.localName == "channel") {
        head = element
        headNames = names
        return false
      }
      let isCredit = FeedElement.mayNameAuthor(element) && names.dropLast().elementsEqual(headNames)
      guard isCredit, head.content.count < creditLimit else { return false }
      head.content.append(.element(try walk.stream.complete(element)))
      return true
    }
    let feed = FeedElement(head)
    return feed.authors.isEmpty ? feed.texts(.own("managingEditor")) : feed.authors
  }
}
