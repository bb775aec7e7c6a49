import Model

/// A dotted path to elements. It may start with the root's name or leave it out, and `*` is any name.
struct ElementPath {
  struct Match {
    /// The last name that a `*` stood for.
    var wildName: String?
    var leavesRootOut: Bool = false
  }

  let text: String
  private let path: FieldPath
  private let steps: [Substring]

  /// Stars alone start below the root, or `*` would be the whole document.
  private let mayNameRoot: Bool

  init(_ text: String) {
    self.text = text
    path = FieldPath(text)
    steps = text.split(separator: ".")
    mayNameRoot = steps.contains { $0 != "*" }
  }

  var endsInStar: Bool { steps.last == "*" }

  /// The elements that would hold these: their parent, and the last one before a `*`.
  var holders: [ElementPath] {
    [steps.dropLast(), steps.dropLast().prefix { $0 != "*" }].filter { !$0.isEmpty }.map {
      ElementPath($0.joined(separator: "."))
    }
  }

  /// `names` leads from the root to an element.
  func match(_ names: [String]) -> Match? {
    if path.hasArrived { return names.count == 1 ? Match() : nil }
    if mayNameRoot, let whole = follow(names[...]) { return whole }
    var belowRoot = follow(names.dropFirst())
    belowRoot?.leavesRootOut = true
    return belowRoot
  }

  /// The path that finds the same elements, but in no document with another root.
  func anchored(at root: String, after match: Match) -> String {
    if path.hasArrived { return root }
    let starMayBeRoot = mayNameRoot && steps.first == "*"
    return match.leavesRootOut && !starMayBeRoot ? "\(root).\(text)" : text
  }

  private func follow(_ names: ArraySlice<String>) -> Match? {
    var rest = path
    var match = Match()
    for name in names {
      let afterStar = rest.entering("*".utf8)
      guard let next = afterStar ?? rest.entering(name.utf8) else { return nil }
      if afterStar != nil { match.wildName = name }
      rest = next
    }
    return rest.hasArrived ? match : nil
  }
}
