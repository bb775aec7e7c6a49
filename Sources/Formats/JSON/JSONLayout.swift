import Model

/// Finds where a JSON reply keeps its records, for a job that doesn't say.
struct JSONLayout {
  /// The paths of the lists that hold objects, that hold lists, and that hold neither.
  private var lists: [String] = []
  private var listsOfLists: [String] = []
  private var listsOfValues: [String] = []
  private var emptyLists: [String] = []
  private var nulls: [String] = []
  private var topNames: [String] = []
  private var longestList: Int = 0
  private var hasNumberAsId: Bool = false

  /// Whether it says that its count is 0.
  private var countsNothing: Bool = false

  /// Enough to list in a message; an object can have millions.
  private static let nameLimit: Int = 50

  private static let usualListNames: Set<String> = [
    "data", "items", "results", "result", "records", "rows", "features", "value", "values", "entries", "hits",
    "nodes", "edges", "objects", "elements", "list", "docs",
  ]
  private static let countingWords: Set<String> = ["count", "total"]
  private static let usualEnvelopeWords: Set<String> = countingWords.union([
    "next", "prev", "previous", "page", "pages", "paging", "pagination", "limit", "offset", "cursor", "more",
    "meta", "metadata",
    "link", "links", "ok", "status", "success", "generated", "version", "error", "errors",
  ])

  /// These say which reply it is, and not what is in it.
  private static let stampWords: Set<String> = [
    "id", "request", "trace", "took", "time", "timestamp", "date", "code", "message", "kind", "object",
    "type",
  ]

  /// Lists of names or of remarks, which lie beside the records.
  private static let asideWords: Set<String> = [
    "columns", "fields", "keys", "header", "headers", "warnings", "errors", "messages", "notes",
  ]

  struct Guess {
    /// Its `records` is nil for a page that has no list at all.
    let shape: Shape

    /// False where the reply holds too little to settle it for later replies.
    let isSure: Bool
    var warning: Warning?
  }

  static func guess(_ stream: JSONStream, order: ReadingOrder) throws -> Guess {

    let first: UInt8? = try stream.peek()
    guard first == UInt8(ascii: "{") else {
      let isList: Bool = first == UInt8(ascii: "[")
      let isListed: Bool = isList || first == UInt8(ascii: "n")
      return Guess(shape: Shape(format: .json, records: ".", isListed: isListed), isSure: isList)
    }
    var layout: JSONLayout = JSONLayout()
    try layout.survey(stream, path: [], key: order.keyFields)
    if try stream.peek() != nil {
      return Guess(shape: Shape(format: .jsonl, records: ".", isListed: false), isSure: true)
    }

    if let path: String = layout.rowsBesideOtherLists {
      return Guess(shape: Shape(format: .json, records: path, isListed: true), isSure: true)
    }
    guard layout.lists.count <= 1 else {
      throw FormatError(
        "the reply has several lists of objects: \(layout.lists.map { $0.excerpt() }.listed())",
        hint:
          "name the one you want, as in `records: \(layout.lists[0].excerpt())`, or `records: .` to keep it as one row"
      )
    }
    guard layout.lists != ["errors"] || !layout.nulls.contains("data") else {
      throw FormatError(
        "the reply has `errors`, and its `data` is null",
        hint: "if those are the records, set `records: errors`")
    }
    guard let path: String = layout.lists.first else { return layout.guessWithoutList(order: order) }
    let rival: String? = isUsualListName(path) ? nil : layout.rival(of: path, order: order)
    return Guess(
      shape: Shape(format: .json, records: path, isListed: true), isSure: rival == nil,
      warning: rival.map { choice(taken: "`\(path.excerpt())` was taken for the records", as: path, or: $0) })
  }

  static func isUsualListName(_ path: String) -> Bool {
    usualListNames.contains(path.split(separator: ".").last?.lowercased() ?? "")
  }

  /// A short list among fields that describe no reply may be part of one record, as an order's lines are.
  private func rival(of path: String, order: ReadingOrder) -> String? {
    if let empty: String = emptyLists.first(where: JSONLayout.isUsualListName) { return empty }
    let words: Set<String> = JSONLayout.usualEnvelopeWords.union(JSONLayout.stampWords)
    let others: Int = topNames.count {
      !JSONLayout.name($0, has: words) && FieldPath(path).entering($0.utf8) == nil
    }
    let isNamed: Bool = order.isPage || order.likelyListNames.map(\.folded).contains(path.folded)
    return !isNamed && longestList < 10 && others >= (topNames.contains("id") ? 1 : 3) ? "." : nil
  }

  /// A table of rows that are lists often comes with lists that describe it.
  private var rowsBesideOtherLists: String? {
    guard let rows: String = listsOfLists.first(where: JSONLayout.isUsualListName),
      !lists.isEmpty || !emptyLists.isEmpty
    else { return nil }
    func depth(_ path: String) -> Int { path.count { $0 == "." } }
    return lists.contains { JSONLayout.isUsualListName($0) && depth($0) <= depth(rows) } ? nil : rows
  }

  private static func choice(
    taken: String, as path: String, or other: String, about subject: Warning.Subject = .values
  ) -> Warning {
    Warning(
      "\(taken); set `records: \(path.excerpt())` to confirm that, or `records: \(other.excerpt())` \(other == "." ? "if the reply is one record" : "if that is the list")",
      topic: "records", about: subject)
  }

  private mutating func survey(_ stream: JSONStream, path: [String], key: [String]) throws {
    try stream.forEachMember(depth: path.count) { bytes in
      let here: [String] = path + [String(utf8: bytes)]
      if path.isEmpty, topNames.count < JSONLayout.nameLimit || key.contains(here[0]) {
        topNames.append(here[0])
      }
      let first: UInt8? = try stream.peek()
      hasNumberAsId = hasNumberAsId || (here == ["id"] && first?.isDigit == true)
      if first == UInt8(ascii: "{") { return try survey(stream, path: here, key: key) }
      if first == UInt8(ascii: "0"), JSONLayout.name(here[path.count], has: JSONLayout.countingWords) {
        countsNothing = true
      }
      if first == UInt8(ascii: "n"), nulls.count < JSONLayout.nameLimit {
        nulls.append(here.joined(separator: "."))
      }
      guard first == UInt8(ascii: "[") else { return try stream.skipValue(depth: here.count) }
      var starts: Set<UInt8?> = []
      var last: UInt8?
      var count: Int = 0
      try stream.forEachElement(depth: here.count) { _ in
        count += 1
        if case let start = try stream.peek(), start != last { last = starts.insert(start).memberAfterInsert }
        try stream.skipValue(depth: here.count + 1)
      }
      let kind: WritableKeyPath<JSONLayout, [String]> =
        if starts.contains(UInt8(ascii: "{")) {
          \.lists
        } else if starts.contains(UInt8(ascii: "[")) {
          \.listsOfLists
        } else {
          starts.isEmpty ? \.emptyLists : \.listsOfValues
        }
      if kind == \.lists { longestList = max(longestList, count) }
      if self[keyPath: kind].count < JSONLayout.nameLimit {
        self[keyPath: kind].append(here.joined(separator: "."))
      }
    }
  }

  /// By whole words, so that `totalCount` has "count" and `country` doesn't.
  private static func name(_ name: String, has words: Set<String>) -> Bool {
    let bytes: [UInt8] = Array(name.utf8)
    let spaced: [UInt8] = bytes.indices.flatMap { index -> [UInt8] in
      let startsWord: Bool =
        index > 0 && bytes[index] != bytes[index].lowercased
        && bytes[index - 1] == bytes[index - 1].lowercased
      return (startsWord ? [32] : []) + [bytes[index].lowercased]
    }
    return spaced.split { !$0.isLetter }.contains { words.contains(String(utf8: $0)) }
  }

  /// Tells `{"total": 0, "orders": []}`, which has no records, from `{"id": 1, "tags": []}`, which is one.
  private func guessWithoutList(order: ReadingOrder) -> Guess {
    func isAround(_ name: String, list: String?) -> Bool {
      JSONLayout.name(name, has: JSONLayout.usualEnvelopeWords)
        || (order.envelopePaths + [list].compactMap { $0 }).contains {
          FieldPath($0).entering(name.utf8) != nil
        }
    }
    let usual: String? = emptyLists.first(where: JSONLayout.isUsualListName)
    let named: String? = emptyLists.first { order.likelyListNames.map(\.folded).contains($0.folded) }
    // Servers written in Go send null for an empty list.
    let list: String? =
      usual ?? named ?? emptyLists.first
      ?? nulls.first { (order.isPage || countsNothing) && !isAround($0, list: nil) }
    let others: [String] = topNames.filter { !isAround($0, list: list) }
    let hasKey: Bool = !order.key.isEmpty && order.keyFields.allSatisfy(topNames.contains)
    let hasNoRecords: Bool =
      if !order.key.isEmpty {
        !hasKey && (list != nil || order.isPage && others.isEmpty)
      } else if emptyLists.isEmpty {
        others.isEmpty && (list != nil || order.isPage)
      } else {
        others.isEmpty || usual != nil || order.isPage
      }
    // An error message has no records either, but must not pass for an empty list.
    if hasNoRecords,
      list != nil || !topNames.contains(where: { JSONLayout.name($0, has: ["error", "errors"]) })
    {
      return guess(emptyAt: list, isUsual: usual != nil)
    }
    guard let list, !emptyLists.isEmpty else {
      return Guess(shape: Shape(format: .json, records: ".", isListed: false), isSure: true)
    }
    let areStamps: Bool =
      !hasNumberAsId && others.allSatisfy { JSONLayout.name($0, has: JSONLayout.stampWords) }
    if listsOfValues.isEmpty, listsOfLists.isEmpty,
      areStamps || usual != nil && !order.isOneOfMany || named != nil
    {
      let warning: Warning = JSONLayout.choice(
        taken: "nothing was stored, since `\(list.excerpt())` is empty", as: list, or: ".", about: .read)
      return Guess(
        shape: Shape(format: .json, records: list, isListed: true), isSure: false, warning: warning)
    }
    let isPlainlyRecord: Bool = hasKey && (order.isOneOfMany || others.count > 3)
    return Guess(
      shape: Shape(format: .json, records: ".", isListed: false), isSure: false,
      warning: isPlainlyRecord
        ? nil : JSONLayout.choice(taken: "the reply was taken for one record", as: ".", or: list))
  }

  /// An empty list gives way to one with content, unless its name says that it is the one.
  private func guess(emptyAt list: String?, isUsual: Bool) -> Guess {
    let filled: [String] = (listsOfLists + listsOfValues).filter {
      !JSONLayout.name($0, has: JSONLayout.asideWords)
    }
    guard let other: String = filled.first(where: JSONLayout.isUsualListName) ?? filled.first else {
      return Guess(shape: Shape(format: .json, records: list, isListed: true), isSure: false)
    }
    if let list, isUsual, !JSONLayout.isUsualListName(other) {
      let warning: Warning = JSONLayout.choice(
        taken: "nothing was stored, since `\(list.excerpt())` is empty", as: list, or: other, about: .read)
      return Guess(
        shape: Shape(format: .json, records: list, isListed: true), isSure: false, warning: warning)
    }
    return Guess(
      shape: Shape(format: .json, records: other, isListed: true), isSure: false,
      warning: JSONLayout.choice(
        taken: "`\(other.excerpt())` was taken for the records", as: other, or: list ?? "."))
  }
}
