package enum RunCause: String, Sendable {
  case schedule
  case retry
  case manual
  case watch
  case after
  case webhook
}

package enum RunState: String, Sendable {
  case running
  case changed
  case unchanged
  case failed
  case deferred
  case cancelled
  case interrupted

  package var isSuccess: Bool { self == .changed || self == .unchanged }
}

/// The flags of `freshet sync`.
package struct RunOptions: Equatable, Sendable {
  package var isFull: Bool
  package var allowsDelete: Bool
  package var isDry: Bool

  package init(isFull: Bool = false, allowsDelete: Bool = false, isDry: Bool = false) {
    self.isFull = isFull
    self.allowsDelete = allowsDelete
    self.isDry = isDry
  }
}

/// What a run did to its destination.
package struct Changes: Equatable, Sendable {
  package var added: Int
  package var updated: Int
  package var removed: Int

  package init(added: Int = 0, updated: Int = 0, removed: Int = 0) {
    self.added = added
    self.updated = updated
    self.removed = removed
  }

  package init(one action: Change.Action) {
    self.init(
      added: action == .added ? 1 : 0, updated: action == .updated ? 1 : 0,
      removed: action == .removed ? 1 : 0)
  }

  package var isEmpty: Bool { self == Changes() }
  package var total: Int { added + updated + removed }

  package static func += (sum: inout Changes, more: Changes) {
    sum = Changes(
      added: sum.added + more.added, updated: sum.updated + more.updated, removed: sum.removed + more.removed)
  }

  /// No count goes below zero.
  package func less(_ other: Changes) -> Changes {
    Changes(
      added: max(0, added - other.added), updated: max(0, updated - other.updated),
      removed: max(0, removed - other.removed))
  }

  /// As `3 added, 1 removed`; nil if there are none.
  package var words: String? {
    let parts: [String] = [(added, "added"), (updated, "updated"), (removed, "removed")].filter { $0.0 > 0 }
      .map { "\($0.grouped) \($1)" }
    return parts.isEmpty ? nil : parts.joined(separator: ", ")
  }
}

/// All that a job reports when its run ends. No text in it holds a secret.
package struct Outcome: Equatable, Sendable {
  package var state: RunState
  package var changes: Changes = Changes()
  package var changeList: [Change] = []
  package var requests: Int = 0
  package var bytes: Int = 0
  package var warnings: [String] = []

  /// All that stand now, from this run and from earlier ones. Nil leaves them as they were.
  package var standingWarnings: [String]?
  package var output: String?
  package var failure: Failure?

  /// Of a bare command's stdout, for `changed: output`.
  package var outputDigest: String?

  /// How many runs have ever changed the destination, by its own count.
  package var changeCount: Int?

  /// For a deferred run: when the server will listen again.
  package var resumeAt: Instant?
  package var stamps: Stamps = Stamps()

  package init(_ state: RunState) { self.state = state }

  /// A success.
  package init(_ changes: Changes) {
    (state, self.changes) = (changes.isEmpty ? .unchanged : .changed, changes)
  }
}
