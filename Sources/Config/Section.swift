import Model

/// A mapping with a fixed set of keys.
struct Section {
  private(set) var entries: [Entry]

  init(_ entries: [Entry]) { self.entries = entries }

  /// Keeps the entries whose keys are known, and complains of the rest.
  init(_ entries: [Entry], known: [String], misplaced: (String) -> String? = { _ in nil }) {
    self.entries = entries.filter { entry in
      if known.contains(entry.key) { return true }
      let fix: String =
        misplaced(entry.key) ?? known.nearest(to: entry.key).map { "did you mean `\($0)`?" }
        ?? (known.count > 12
          ? "the manual's config.md lists the keys, or leads to them" : "the keys here are \(known.listed())")
      entry.problems.add(line: entry.line, "unknown key `\(entry.key.excerpt())`", fix: fix)
      return false
    }
  }

  subscript(key: String) -> Entry? { entries.first { $0.key == key } }

  /// Complains at the section's owner if the key is missing.
  func required(_ key: String, in owner: Entry) -> Entry? {
    if self[key] == nil, owner.node.entries != nil { owner.complain("needs `\(key)`") }
    return self[key]
  }
}
