import CGumbo
import Model
import OS

/// One node of a page. It lasts as long as the page does.
struct HTMLNode {
  private let node: UnsafePointer<GumboNode>

  init(_ node: UnsafePointer<GumboNode>) { self.node = node }

  /// Nil unless it is an element. What a template holds is no part of the page.
  var tag: GumboTag? { node.pointee.type == GUMBO_NODE_ELEMENT ? node.pointee.v.element.tag : nil }

  var text: UnsafePointer<CChar>? {
    [GUMBO_NODE_TEXT, GUMBO_NODE_WHITESPACE, GUMBO_NODE_CDATA].contains(node.pointee.type)
      ? node.pointee.v.text.text : nil
  }

  var children: [HTMLNode] {
    guard tag != nil, case let list = node.pointee.v.element.children else { return [] }
    return UnsafeBufferPointer(start: list.data, count: Int(list.length)).compactMap {
      $0.map { HTMLNode($0.assumingMemoryBound(to: GumboNode.self)) }
    }
  }

  var hasEndTag: Bool { node.pointee.parse_flags.rawValue & GUMBO_INSERTION_IMPLICIT_END_TAG.rawValue == 0 }

  subscript(attribute: String) -> String? {
    guard tag != nil, node.pointee.v.element.attributes.length > 0 else { return nil }
    var list: GumboVector = node.pointee.v.element.attributes
    return gumbo_get_attribute(&list, attribute).map { String(cString: $0.pointee.value) }
  }
}

/// A page as a browser parses it, and its tables. It is held in memory, at many times its size.
final class HTMLPage {
  struct Table {
    let node: HTMLNode

    /// Its own, and those of the elements that hold it.
    let id: String?
    let holderIds: [String]
    var holdsTables: Bool = false
  }

  /// In the order in which they begin.
  private(set) var tables: [Table] = []

  /// Whether the text gets as far as closing the page.
  let isClosed: Bool

  private let text: TextWindow
  private let stop: StopSignal
  private var page: OpaquePointer?
  private var failure: (any Error)?
  private let startedAt: TimeSpan = SystemClock.busy()

  static let sizeLimit: Int = 16 << 20
  private static let memoryLimit: Int = 384 << 20
  private static let depthLimit: Int = 1000

  private static let cure: String = "ask for the data in another format, or cut the table out with a `filter`"
  static let tooLarge: FormatError = FormatError(
    "the page is larger than \(sizeLimit.asByteSize), or needs more than \(memoryLimit.asByteSize) to be read",
    hint: cure)
  private static let tooDeep: FormatError = FormatError(
    "the page is nested more than \(depthLimit.grouped) deep", hint: cure)

  init(_ source: PayloadText) throws {
    text = try source.whole()
    stop = source.stop
    let end: [UInt8] = text.text.suffix(1 << 16).map(\.lowercased)
    isClosed = ["</body", "</html"].contains { end.firstRange(of: $0.utf8) != nil }
    page = freshet_page_parse(
      UnsafeRawPointer(text.start).assumingMemoryBound(to: CChar.self), text.text.count,
      { context, bytes, allocations in
        context.map {
          Unmanaged<HTMLPage>.fromOpaque($0).takeUnretainedValue().mayGoOn(
            bytes: bytes, allocations: allocations)
        } ?? false
      }, Unmanaged.passUnretained(self).toOpaque())
    guard let root: UnsafePointer<GumboNode> = freshet_page_root(page) else {
      throw failure ?? FormatError("the page's markup is too broken for the HTML parser", hint: HTMLPage.cure)
    }
    var ids: [String] = []
    try findTables(in: HTMLNode(root), ids: &ids, depth: 1)
  }

  deinit { freshet_page_free(page) }

  /// The parser's time for a tag grows with the depth, which it doesn't tell. So a parse is ended once it has
  /// taken many times as long as its work should.
  private func mayGoOn(bytes: Int, allocations: Int) -> Bool {
    do {
      try stop.check()
      guard bytes <= HTMLPage.memoryLimit else { throw HTMLPage.tooLarge }
      let allowed: Int = 1500 + allocations / 500 + text.text.count / 4000
      guard SystemClock.busy().milliseconds - startedAt.milliseconds <= allowed else {
        throw HTMLPage.tooDeep
      }
      return true
    } catch {
      failure = error
      return false
    }
  }

  private func findTables(in node: HTMLNode, ids: inout [String], depth: Int) throws {
    guard depth <= HTMLPage.depthLimit else { throw HTMLPage.tooDeep }
    let id: String? = node["id"]
    let index: Int = tables.count
    if node.tag == GUMBO_TAG_TABLE { tables.append(Table(node: node, id: id, holderIds: ids.suffix(4))) }
    if let id { ids.append(id) }
    for child in node.children where child.tag != nil {
      try findTables(in: child, ids: &ids, depth: depth + 1)
    }
    if id != nil { ids.removeLast() }
    if node.tag == GUMBO_TAG_TABLE { tables[index].holdsTables = tables.count > index + 1 }
  }
}
