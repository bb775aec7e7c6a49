import Model

/// Reads JSON and JSON Lines: one document or a series, each with its records at the same path.
final class JSONReader {
  private struct Wanted {
    let name: String
    let rest: FieldPath
  }

  /// Where a walk through the document stands.
  private struct Place {
    /// What is left of the way to the records; nil off that way.
    var records: FieldPath?
    var wanted: [Wanted]

    /// The path so far with a dot after it, while the order may take an interest in what lies here.
    var prefix: String?
    var depth: Int = 0

    /// What the last `*` stood for.
    var match: RecordParser.Name?
  }

  private let stream: JSONStream
  private let parser: RecordParser
  private let order: ReadingOrder
  private let rows: StagedRows

  /// Nil reads only what lies around them.
  private let records: String?

  /// Nil until the first document shows whether the path holds a list or a single record.
  private(set) var isListed: Bool?
  private(set) var envelope: [String: JSON] = [:]
  private var hasFoundRecords: Bool = false
  private var hasFoundNull: Bool = false
  private var awaitsHeader: Bool

  private static let errorNames: [String] = ["error", "errors"]

  init(_ stream: JSONStream, order: ReadingOrder, records: String?, isListed: Bool?, rows: StagedRows) throws
  {
    self.stream = stream
    self.order = order
    self.records = records
    self.isListed = isListed
    self.rows = rows
    parser = try RecordParser(order: order, rows: rows)
    awaitsHeader = order.options.header == .firstRow
  }

  /// Whether a record was a list, and went into `value` for want of names.
  var hasUnnamedLists: Bool { parser.hasUnnamedLists }

  func nameListItems(_ names: [String]) { parser.nameListItems(names) }

  func read() throws {
    let path: FieldPath? = records.map(FieldPath.init)
    let names: [String] = order.envelopePaths + (path?.hasArrived == true ? [] : JSONReader.errorNames)
    let wanted: [Wanted] = names.map { Wanted(name: $0, rest: FieldPath($0)) }
    repeat {
      hasFoundRecords = false
      try walk(Place(records: path, wanted: wanted, prefix: order.interest == nil ? nil : ""))
      guard hasFoundRecords || path == nil || order.mayLackRecords else {
        throw ShapeMismatch(found: "nothing at `\(shownPath)`")
      }
      if order.options.format == .json { try stream.requireEnd() }
    } while try stream.peek() != nil
    if hasFoundNull, let complaint {
      throw ShapeMismatch(found: "null at `\(shownPath)`, and an `\(complaint.name)`")
    }
  }

  var complaint: JSON.Member? {
    JSONReader.errorNames.compactMap { name in envelope[name].map { JSON.Member(name, $0) } }.first(
      where: \.value.isComplaint)
  }

  private var shownPath: String { records?.excerpt() ?? "" }

  private func walk(_ place: Place) throws {
    if place.records?.hasArrived == true, !hasFoundRecords || place.match != nil {
      return try readRecords(at: place)
    }
    if place.records == nil, place.prefix == nil, place.wanted.contains(where: \.rest.hasArrived) {
      return keep(place.wanted, from: try stream.step { try $0.tree(depth: place.depth) })
    }
    let isWanted: Bool = place.records != nil || place.prefix != nil || !place.wanted.isEmpty
    let first: UInt8? = isWanted ? try stream.peek() : nil
    var isEmpty: Bool = true
    func enter(_ name: [UInt8], isIndex: Bool) throws {
      isEmpty = false
      try walk(self.place(named: name, isIndex: isIndex, in: place))
    }
    if first == UInt8(ascii: "{") {
      keep(place.wanted.filter(\.rest.hasArrived), from: .object([]))
      try stream.forEachMember(depth: place.depth) { try enter($0, isIndex: false) }
    } else if first == UInt8(ascii: "[") {
      keep(place.wanted.filter(\.rest.hasArrived), from: .array([]))
      try stream.forEachElement(depth: place.depth) { try enter(Array(String($0).utf8), isIndex: true) }
    } else {
      isEmpty = first == UInt8(ascii: "n") && place.depth > 0
      try stream.skipValue(depth: place.depth)
    }
    // A `*` that has nothing to stand for is an empty list.
    if isEmpty, place.records?.afterWildcard != nil {
      hasFoundRecords = true
      hasFoundNull = hasFoundNull || first == UInt8(ascii: "n")
      isListed = true
    }
  }

  private func place(named name: [UInt8], isIndex: Bool, in parent: Place) throws -> Place {
    var place = Place(
      records: parent.records?.entering(name), wanted: wanted(parent.wanted, under: name),
      depth: parent.depth + 1,
      match: parent.match)
    if let rest: FieldPath = parent.records?.afterWildcard {
      place.records = rest
      place.match = RecordParser.Name(bytes: name, kind: isIndex ? .integer : .text)
      return place
    }
    guard let prefix: String = parent.prefix, envelope.count < ReadingOrder.envelopeLimit else {
      return place
    }
    let path: String = prefix + String(utf8: name)
    let next: UInt8? = try stream.peek()
    let isContainer: Bool = next == UInt8(ascii: "{") || next == UInt8(ascii: "[")
    switch place.records == nil ? order.interest?(String(utf8: name), isContainer) : .inside {
    case .inside where !place.wanted.contains(where: \.rest.hasArrived) || place.records != nil:
      place.prefix = path + "."
    case .value: place.wanted.append(Wanted(name: path, rest: FieldPath(".")))
    default: break
    }
    return place
  }

  private func readRecords(at place: Place) throws {
    hasFoundRecords = true
    parser.name = place.match
    let first: UInt8? = try stream.peek()
    let isMember: Bool = place.match != nil && FieldPath.endsInWildcard(records ?? "")
    // Servers written in Go send null for an empty list.
    if first == UInt8(ascii: "n"), place.depth > 0 || isListed != false && !order.takesLines, !isMember {
      hasFoundNull = true
      return try stream.skipValue(depth: place.depth)
    }
    if order.options.arrangement == .columns { return try readColumns(at: place) }
    let isRow: Bool = (place.depth == 0 && order.takesLines) || (isMember && parser.namesListItems)
    let isList: Bool = first == UInt8(ascii: "[") && !isRow
    if place.match == nil { try checkShape(isList: isList, first: first, depth: place.depth) }
    isListed = isList || place.match != nil
    guard isList else { return try readRecord(wanted: place.wanted, depth: place.depth) }
    keep(place.wanted, from: .array([]))
    awaitsHeader = order.options.header == .firstRow
    try stream.forEachElement(depth: place.depth) { index in
      let inside: [Wanted] =
        place.wanted.isEmpty ? [] : wanted(place.wanted, under: Array(String(index).utf8))
      try readRecord(wanted: inside, depth: place.depth + 1)
    }
  }

  private func checkShape(isList: Bool, first: UInt8?, depth: Int) throws {
    let isBare: Bool = first != UInt8(ascii: "[") && first != UInt8(ascii: "{")
    guard isList != isListed ?? isList || (isBare && depth > 0) else { return }
    let thing: String = isList ? "a list" : isBare ? "a single value" : "an object"
    let place: String = depth == 0 ? "at the top" : "at `\(shownPath)`"
    try stream.skipValue(depth: depth)
    throw ShapeMismatch(found: "\(thing) \(place), where \(isList ? "one record" : "a list") should be")
  }

  /// What is no list there lies around the records.
  private func readColumns(at place: Place) throws {
    let lists = ColumnLists(beside: rows)
    var around: Place = place
    around.records = nil
    if try stream.peek() == UInt8(ascii: "{") {
      try stream.forEachMember(depth: place.depth) { name in
        guard try stream.peek() != UInt8(ascii: "[") else {
          return try lists.add(name, from: stream, depth: place.depth + 1)
        }
        try walk(self.place(named: name, isIndex: false, in: around))
      }
    }
    guard !lists.isEmpty else { throw ShapeMismatch(found: "no object of lists at `\(shownPath)`") }
    isListed = true
    try lists.forEachRecord { try parser.parse(&$0, depth: 0) }
  }

  @inline(__always) private func readRecord(wanted: [Wanted], depth: Int) throws {
    if awaitsHeader, try readsHeader(depth: depth) { return }
    try stream.step { scanner in
      if !wanted.isEmpty {
        var copy: JSONScanner = scanner
        if let record: JSON = try? copy.tree(depth: depth) { keep(wanted, from: record) }
      }
      try parser.parse(&scanner, depth: depth)
    }
  }

  private func readsHeader(depth: Int) throws -> Bool {
    awaitsHeader = false
    guard try stream.peek() == UInt8(ascii: "[") else { return false }
    guard let names: [String] = try stream.step({ try $0.tree(depth: depth) }).columnNames else {
      throw ShapeMismatch(found: "no list of names in its first record, though `header` says so")
    }
    parser.nameListItems(names)
    return true
  }

  private func wanted(_ wanted: [Wanted], under name: [UInt8]) -> [Wanted] {
    wanted.compactMap { path in path.rest.entering(name).map { Wanted(name: path.name, rest: $0) } }
  }

  private func keep(_ wanted: [Wanted], from value: JSON) {
    for path in wanted { envelope[path.name] = value.value(at: path.rest) ?? envelope[path.name] }
  }
}

extension JSON {
  fileprivate var isComplaint: Bool {
    ![.null, .bool(false), .number("0"), .string(""), .array([]), .object([])].contains(self)
  }
}
