import Model

/// The names that records have been seen to hold, and the fields that each one fills.
///
/// Records nearly always list their names in the same order, so each node remembers which came next,
/// and most names are found with one comparison.
final class FieldTree {
  struct Node {
    /// Nil where the name needs escapes, and so can't be compared as it stands in the text.
    var plainName: UnsafeBufferPointer<UInt8>?

    /// The field that keeps this value under the source's own name.
    var field: Int = FieldTree.none
    var isKept: Bool = false

    /// Whether it is a chosen column's path, or on the way to one.
    var isChosen: Bool = false
    var firstChild: Int = FieldTree.none
    var nextSibling: Int = FieldTree.none
  }

  struct Choice {
    let rest: FieldPath

    /// For a probe, the complement of its index.
    let field: Int
  }

  private struct Detail {
    let path: [String]
    let choices: [Choice]
    var children: [[UInt8]: Int] = [:]
  }

  static let none: Int = -1
  static let root: Int = 0

  /// Stands for every unwanted name once the tree is full.
  private static let unwanted: Int = 1
  private static let usualLimit: Int = 10_000

  private(set) var nodes: UnsafeMutablePointer<Node>
  private var capacity: Int = 64
  private var details: [Detail] = []
  private let rows: StagedRows
  private let keepsAll: Bool
  private let probePaths: [String]
  let flattens: Bool

  init(order: ReadingOrder, rows: StagedRows) throws(FormatError) {
    let options: ReadingOptions = order.options
    probePaths = order.probes.map(\.path)
    var choices: [Choice] = probePaths.enumerated().map { Choice(rest: FieldPath($1), field: ~$0) }
    for column in options.columns ?? [] {
      choices.append(Choice(rest: FieldPath(column.path), field: try rows.field(path: [column.name])))
    }
    nodes = .allocate(capacity: capacity)
    self.rows = rows
    keepsAll = options.columns == nil
    flattens = options.flattens
    _ = add(Node(isChosen: !choices.isEmpty), Detail(path: [], choices: choices))
    _ = add(Node(), Detail(path: [], choices: []))
  }

  deinit {
    for index in details.indices { nodes[index].plainName?.deallocate() }
    nodes.deallocate()
  }

  func choices(at node: Int) -> [Choice] { details[node].choices }

  func child(named name: [UInt8], of parent: Int) -> Int {
    if let known: Int = details[parent].children[name] { return known }
    let path: [String] = details[parent].path + [String(utf8: name)]
    var choices: [Choice] = details[parent].choices.compactMap { choice in
      choice.rest.entering(name).map { Choice(rest: $0, field: choice.field) }
    }
    if flattens, path.count > 1 {
      // A probe may go by the flattened column's name.
      choices += probePaths.indices.filter { probePaths[$0] == path.joined(separator: "_") }.map {
        Choice(rest: FieldPath("."), field: ~$0)
      }
    }
    let isKept: Bool = keepsAll && (parent == FieldTree.root || (flattens && nodes[parent].isKept))
    guard isKept || !choices.isEmpty || details.count < FieldTree.usualLimit else {
      return FieldTree.unwanted
    }

    var node: Node = Node(isKept: isKept, isChosen: !choices.isEmpty)
    if name.allSatisfy({ JSON.escape(for: $0) == nil }) {
      let copy: UnsafeMutableBufferPointer<UInt8> = .allocate(capacity: name.count)
      _ = copy.initialize(from: name)
      node.plainName = UnsafeBufferPointer(copy)
    }
    let index: Int = add(node, Detail(path: path, choices: choices))
    details[parent].children[name] = index
    if isKept, nodes[parent].field != FieldTree.none { rows.requireValues(ofField: nodes[parent].field) }
    return index
  }

  /// Gives a kept node its field, when its first value arrives.
  func makeField(for node: Int) throws(FormatError) -> Int {
    let field: Int = try rows.field(path: details[node].path)
    nodes[node].field = field
    if flattens, !details[node].children.isEmpty { rows.requireValues(ofField: field) }
    return field
  }

  private func add(_ node: Node, _ detail: Detail) -> Int {
    if details.count == capacity {
      let larger: UnsafeMutablePointer<Node> = .allocate(capacity: capacity * 2)
      larger.moveInitialize(from: nodes, count: capacity)
      nodes.deallocate()
      (nodes, capacity) = (larger, capacity * 2)
    }
    (nodes + details.count).initialize(to: node)
    details.append(detail)
    return details.count - 1
  }
}
