import Formats
import Model

/// What a name around the records, or a header's, says about paging. It goes by the words that the
/// name is made of, so `totalPages`, `total_pages` and `X-WP-TotalPages` are one, and a name with any
/// other word in it, such as `next_billing_date`, says nothing.
struct PagingName {
  enum Role {
    /// The way to the next page.
    case next

    /// The same, but often there on the last page too.
    case token

    /// True if there are more.
    case more

    /// True if there are no more.
    case last
    case pageCount
    case total
    case page
    case offset

    /// How many records a page may have.
    case size

    /// A part of a link.
    case relation
    case target
  }

  let words: Set<String>

  private static let onward: Set<String> = ["next", "continue", "continuation", "resumption", "evaluated"]
  private static let tokens: Set<String> = ["cursor", "after", "marker", "bookmark", "scroll", "offset"]
  private static let counting: Set<String> = ["total", "count", "found", "matched", "nb", "num"]
  private static let things: Set<String> = [
    "result", "results", "record", "records", "item", "items", "row", "rows", "entries", "elements",
    "objects",
    "features", "hits", "data",
  ]
  private static let containers: Set<String> = [
    "meta", "metadata", "info", "information", "link", "links", "paging", "pagination", "page", "pages",
    "cursor",
    "cursors", "summary", "properties",
  ]
  private static let others: Set<String> = [
    "x", "wp", "ms", "odata", "is", "has", "of", "number", "last", "end", "stream", "max", "more",
    "truncated",
    "exceeded", "transfer", "limit", "incomplete", "done", "token", "url", "uri", "href", "path", "rel",
    "key", "id",
    "start", "batch", "params", "str", "position", "index", "size", "filtered", "table", "available",
    "response",
    "search", "current", "estimated", "approximate", "per", "follow",
  ]
  private static let vocabulary: [UInt8?: [String]] = Dictionary(
    grouping: [onward, tokens, counting, things, containers, others].joined(), by: \.utf8.first)

  /// `listName` is what the records are called, as in `total_orders`.
  init?(_ name: String, listName: String = "") {
    guard name.utf8.count <= 48, !name.utf8.contains(where: \.isDigit) else { return nil }
    let own: [String] = [listName, String(listName.dropLast())].filter { $0.count > 2 }.map {
      $0.lowercased()
    }
    guard let words: [String] = PagingName.split(name.folded.filter(\.isLetter)[...], own: own),
      !words.isEmpty
    else { return nil }
    self.words = Set(words.map { own.contains($0) ? "items" : $0 })
  }

  /// What the reader is to hand over of a reply's envelope.
  static func interest(in name: String, isContainer: Bool) -> ReadingOrder.Interest? {
    if name.utf8.count == 1, name.utf8.allSatisfy(\.isDigit) { return isContainer ? .inside : nil }
    let parsed: PagingName? = PagingName(name)
    guard isContainer else {
      return parsed != nil || ["total", "count"].contains(where: name.lowercased().contains) ? .value : nil
    }
    guard let parsed else { return nil }
    if parsed.has(any: onward) || parsed.words == ["total"] { return .value }
    return parsed.has(any: containers) ? .inside : nil
  }

  func role(of value: JSON) -> Role? {
    if ["true", "false"].contains(value.scalarText?.lowercased()) {
      if has(any: ["more", "next", "truncated", "exceeded", "incomplete"]) { return .more }
      return has(any: ["last", "done", "end"]) ? .last : nil
    }
    if has(any: ["has", "more"]), value.count != nil { return .more }
    if has(any: PagingName.onward) { return has(any: ["size", "limit", "count"]) ? nil : .next }
    if words == ["rel"] { return .relation }
    if words.isSubset(of: ["href", "url"]) { return .target }
    guard value.count != nil else {
      return has(any: PagingName.tokens) && !has(any: ["start", "current"]) || words == ["page", "token"]
        ? .token : nil
    }
    if words == ["offset"] { return .offset }
    if has(any: ["per"]) || words.isSubset(of: ["page", "size", "limit"]) && words != ["page"] {
      return .size
    }
    guard !has(any: ["limit", "current"]) || words == ["current", "page"] else { return nil }
    if has(any: ["page", "pages"]) {
      if has(any: ["size"]) || has(any: PagingName.things) { return nil }
      return has(any: ["pages", "total", "count", "last", "max"]) ? .pageCount : .page
    }
    if words == ["number"] { return .page }
    let isTotal: Bool = has(any: PagingName.counting) || (has(any: ["number"]) && has(any: PagingName.things))
    return isTotal && !has(any: ["key", "id", "token", "link", "links", "table"])
      || words.isSuperset(of: ["rows", "count"]) ? .total : nil
  }

  func has(any others: Set<String>) -> Bool { !words.isDisjoint(with: others) }

  private static func split(_ letters: ArraySlice<UInt8>, own: [String]) -> [String]? {
    // The best split of each ending, from the shortest, so that no ending is tried twice.
    var splits: [Int: [String]] = [letters.endIndex: []]
    for start in letters.indices.reversed() {
      splits[start] = ((vocabulary[letters[start]] ?? []) + own).lazy
        .filter { letters[start...].starts(with: $0.utf8) }
        .compactMap { word in splits[start + word.utf8.count].map { [word] + $0 } }.min {
          $0.count < $1.count
        }
    }
    return splits[letters.startIndex]
  }
}

extension JSON {
  /// A whole number, even one that is written as text.
  var count: Int? { scalarText.flatMap { Int($0) } }

  var isTruthy: Bool { !["false", "0", "", "no", nil].contains(scalarText?.lowercased()) }

  /// Servers end with null, false, an empty string or an empty object.
  var isToken: Bool { ![.null, .bool(false), .string(""), .object([]), .array([])].contains(self) }
}
