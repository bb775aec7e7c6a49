import Model

/// Finds the records of an XML document.
final class XMLReader {
  struct Record {
    let value: XMLValue
    let line: Int

    /// The last name that a `*` in the path stood for.
    let wildName: String?
  }

  private let walk: XMLWalk
  private let path: ElementPath

  /// The records' path from the root element down, once one has been met.
  private(set) var fullPath: String?

  /// Whether a record, or an element outside the records, is named as an error message is.
  private(set) var mentionsError: Bool = false

  init(_ text: PayloadText, records: String, for order: ReadingOrder? = nil) throws {
    walk = XMLWalk(try XMLStream(text), envelopePaths: order?.envelopePaths ?? [], interest: order?.interest)
    path = ElementPath(records)
  }

  var envelope: [String: JSON] { walk.envelope }

  /// XML has no way to write an empty list, so a reply with no records is empty if their holder is there.
  func forEachRecord(_ take: (Record) throws -> Void) throws {
    let holders = path.holders
    var hasHolder = false
    var isRootEmpty = true
    var count = 0
    var isLoneError = false
    try walk.forEachElement { names, element in
      mentionsError = mentionsError || XMLReader.isError(element.name)
      guard let match = path.match(names) else {
        hasHolder = hasHolder || holders.contains { $0.match(names) != nil }
        isRootEmpty = isRootEmpty && names.count == 1
        return false
      }
      fullPath = fullPath ?? path.anchored(at: names[0], after: match)
      count += 1
      isLoneError = count == 1 && names.contains(where: XMLReader.isError)
      let line = walk.stream.line
      let value = XMLValue(try walk.stream.complete(element), isRecord: true)
      try take(Record(value: value, line: line, wildName: match.wildName))
      return true
    }
    if isLoneError, path.endsInStar {
      throw ShapeMismatch(found: "an error at `\(path.text.excerpt())`")
    }
    if count == 0, isRootEmpty, walk.hasRootText { throw ShapeMismatch(found: "no records, only text") }
    // With only the element's own name to go by, any document would pass for an empty list.
    let needsNoHolder = holders.isEmpty || path.text.hasPrefix("*.")
    let isEmptyList = (hasHolder || (needsNoHolder && isRootEmpty)) && !mentionsError
    guard count > 0 || isEmptyList else {
      throw ShapeMismatch(found: "no element at `\(path.text.excerpt())`")
    }
  }

  private static func isError(_ name: String) -> Bool {
    ["error", "fault", "exception"].contains((name.cut(at: ":")?.after ?? name).lowercased())
  }
}
