import Glibc
import Model

/// Turns one JSON value into one staged row.
final class RecordParser {
  /// What a `*` in `records` has matched.
  struct Name {
    let bytes: [UInt8]
    let kind: CellKind
  }

  /// For the records that follow.
  var name: Name?

  /// One more cell for them, which is no part of a record.
  var note: (field: Int, bytes: [UInt8])?
  private let nameField: Int?
  private let nameProbes: [Probe]

  /// The node for each item of a record that is a list.
  private var listItems: [Int]?
  private(set) var hasUnnamedLists: Bool = false

  private let rows: StagedRows
  private let tree: FieldTree
  private let probes: [Probe]

  /// The depth at which each chosen field of this row was found. A name with dots of its own is
  /// nearer the top than a path that is spelled the same, and wins.
  private var foundAtDepth: [Int: Int] = [:]

  /// The column of a record that isn't an object.
  private static let bareValueName: [UInt8] = Array("value".utf8)

  init(order: ReadingOrder, rows: StagedRows) throws(FormatError) {
    self.rows = rows
    probes = order.probes
    nameField = try order.options.nameColumn.map { name throws(FormatError) in
      try rows.index(of: .matchedName(name))
    }
    nameProbes = order.probes.filter { $0.path == order.options.nameColumn }
    tree = try FieldTree(order: order, rows: rows)
  }

  var namesListItems: Bool { listItems != nil }

  /// A name that is blank or comes twice is told apart by its position.
  func nameListItems(_ names: [String]) {
    var taken: Set<String> = [""]
    listItems = names.enumerated().map { index, name in
      let own: String = taken.insert(name).inserted ? name : "\(name.isEmpty ? "column" : name)_\(index + 1)"
      return tree.child(named: Array(own.utf8), of: FieldTree.root)
    }
  }

  func parse(_ scanner: inout JSONScanner, depth: Int) throws {
    let first: UInt8 = scanner.peek()
    let mark: Int = rows.beginRow(line: scanner.line)
    do {
      if tree.nodes[FieldTree.root].isChosen {
        foundAtDepth.removeAll(keepingCapacity: true)
        try fillChoices(at: FieldTree.root, from: scanner, depth: depth)
      }
      if let nameField { addName(to: nameField) }
      if let note { note.bytes.withUnsafeBufferPointer { rows.add($0, as: .blob, to: note.field) } }
      if first == UInt8(ascii: "{") {
        try members(of: FieldTree.root, &scanner, depth: depth)
      } else if first == UInt8(ascii: "["), let listItems {
        try items(named: listItems, &scanner, depth: depth)
      } else {
        hasUnnamedLists = hasUnnamedLists || first == UInt8(ascii: "[")
        try value(
          of: tree.child(named: RecordParser.bareValueName, of: FieldTree.root), &scanner, depth: depth)
      }
    } catch {
      rows.abandonRow(mark)
      throw error
    }
    try rows.endRow(mark)
  }

  private func addName(to field: Int) {
    guard let name else { return }
    name.bytes.withUnsafeBufferPointer { bytes in
      rows.add(bytes, as: name.kind, to: field)
      for probe in nameProbes { probe.observe(Cell(kind: name.kind, bytes: bytes), rows.count) }
    }
  }

  private func items(named nodes: [Int], _ scanner: inout JSONScanner, depth: Int) throws {
    scanner.position += 1
    var index: Int = 0
    while try scanner.hasElement(isFirst: index == 0) {
      guard index < nodes.count else {
        throw FormatError(
          "line \(scanner.line): a record has more than the \(nodes.count.counted("item")) that `header` names",
          hint: "give `header` a name for each")
      }
      try value(of: nodes[index], &scanner, depth: depth &+ 1)
      index += 1
    }
  }

  private func members(of parent: Int, _ scanner: inout JSONScanner, depth: Int) throws {
    guard depth < Limits.nesting else { throw JSONScanner.Expected.lessNesting }
    scanner.position += 1
    var previous: Int = FieldTree.none
    while try scanner.hasMember(isFirst: previous == FieldTree.none) {
      var node: Int =
        previous == FieldTree.none ? tree.nodes[parent].firstChild : tree.nodes[previous].nextSibling
      if node == FieldTree.none || !skipName(tree.nodes[node].plainName, &scanner) {
        node = tree.child(named: JSONText.bytes(of: try scanner.name()), of: parent)
        if previous == FieldTree.none {
          tree.nodes[parent].firstChild = node
        } else {
          tree.nodes[previous].nextSibling = node
        }
      }
      try value(of: node, &scanner, depth: depth &+ 1)
      previous = node
    }
  }

  @inline(__always) private func skipName(_ name: UnsafeBufferPointer<UInt8>?, _ scanner: inout JSONScanner)
    -> Bool
  {
    guard let name, let expected: UnsafePointer<UInt8> = name.baseAddress,
      scanner.end - scanner.position > name.count &+ 2,
      scanner.position[name.count &+ 1] == 34, scanner.position[name.count &+ 2] == UInt8(ascii: ":"),
      memcmp(scanner.position + 1, expected, name.count) == 0
    else { return false }
    scanner.position += name.count &+ 3
    return true
  }

  @inline(__always) private func value(of index: Int, _ scanner: inout JSONScanner, depth: Int) throws {
    let node: FieldTree.Node = tree.nodes[index]
    if node.isChosen { try fillChoices(at: index, from: scanner, depth: depth) }
    if tree.flattens && node.isKept || node.isChosen, scanner.peek() == UInt8(ascii: "{"),
      try flattensOrSearches(index, &scanner, depth: depth)
    {
      return
    }
    let token: JSONScanner.Token = try scanner.value(depth: depth)
    if node.isKept {
      add(token, to: node.field == FieldTree.none ? try tree.makeField(for: index) : node.field)
    }
  }

  /// Goes into an object. Returns whether that has consumed it, or it is still to be kept whole.
  private func flattensOrSearches(_ node: Int, _ scanner: inout JSONScanner, depth: Int) throws -> Bool {
    let start: JSONScanner = scanner
    try members(of: node, &scanner, depth: depth)
    guard tree.nodes[node].isKept, !tree.flattens else { return true }
    scanner = start
    return false
  }

  /// Fills the chosen fields whose paths end at this value or lead into it by a list's index. It
  /// works on a copy of the scanner, and leaves any syntax error for the caller's own pass to report.
  private func fillChoices(at node: Int, from start: JSONScanner, depth: Int) throws {
    var leadsDeeper: Bool = false
    for choice in tree.choices(at: node) {
      var scanner: JSONScanner = start
      if !choice.rest.hasArrived {
        leadsDeeper = true
      } else if depth <= foundAtDepth[choice.field] ?? depth,
        let token: JSONScanner.Token = try? scanner.value(depth: depth)
      {
        foundAtDepth[choice.field] = depth
        if choice.field >= 0 { add(token, to: choice.field) } else { show(token, to: probes[~choice.field]) }
      }
    }
    var scanner: JSONScanner = start
    guard leadsDeeper, depth < Limits.nesting, scanner.skip("[") else { return }
    do {
      for index in 0... {
        guard try scanner.hasElement(isFirst: index == 0) else { return }
        let child: Int = tree.child(named: Array(String(index).utf8), of: node)
        // A list is kept whole even under `flatten`, so its elements fill only chosen fields.
        tree.nodes[child].isKept = false
        try value(of: child, &scanner, depth: depth + 1)
      }
    } catch is JSONScanner.Expected {}
  }

  private func show(_ token: JSONScanner.Token, to probe: Probe) {
    guard token.form != .verbatim else {
      return probe.observe(Cell(kind: token.kind, bytes: token.bytes), rows.count)
    }
    JSONText.bytes(of: token).withUnsafeBufferPointer {
      probe.observe(Cell(kind: token.kind, bytes: $0), rows.count)
    }
  }

  @inline(__always) private func add(_ token: JSONScanner.Token, to field: Int) {
    if token.form == .verbatim {
      return rows.add(token.kind == .null ? Cell.null.bytes : token.bytes, as: token.kind, to: field)
    }
    rows.add(to: field, atMost: token.bytes.count) { (token.kind, JSONText.write(token, to: $0)) }
  }
}
