import Model

/// Matches a run's sources with what the destination remembers.
struct KnownParts: Sendable {
  /// By the id under which each is stored.
  let all: [String: PartState]

  /// For each source of the run, what still holds of it.
  let states: [PartState?]

  /// The ids of what no longer holds.
  let outdated: [String]

  /// With `listsAll`, a source that the run doesn't have is gone; with `each` it may be back tomorrow.
  init(_ all: [String: PartState], for parts: [Part], listsAll: Bool) {
    self.all = all
    let ids: [String] = parts.map(\.id)
    let listed: Set<String> = Set(ids)
    let unlisted: [(key: String, value: PartState)] = all.filter { !listed.contains($0.key) }
    // Under the name of a listed source lies its state from when a secret, or its parent's row, was different.
    let namesakes: [[UInt8]: [(key: String, value: PartState)]] = Dictionary(grouping: unlisted) {
      Array($0.value.name.utf8)
    }
    states = zip(parts, ids).map { part, id in
      let earlier: [PartState] = namesakes[Array(part.name.utf8)]?.map(\.value) ?? []
      // Of two states for one source, nothing tells which the stored rows are from.
      guard all[id] == nil, earlier.count == 1 else { return earlier.isEmpty ? all[id] : nil }
      return earlier[0].lastingId.map { $0 == part.lastingId } ?? part.isToldByName ? earlier[0] : nil
    }
    outdated =
      listsAll ? unlisted.map(\.key) : parts.flatMap { namesakes[Array($0.name.utf8)]?.map(\.key) ?? [] }
  }
}
