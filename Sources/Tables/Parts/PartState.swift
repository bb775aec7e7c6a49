import Fetch
import Formats
import Model

/// What a destination remembers about one part of a table.
package struct PartState: Equatable, Sendable {
  package var name: String = ""

  /// Its part's `lastingId`. Nil in format 1.
  package var lastingId: String?
  package var shape: Shape?

  /// Set only where the table holds all that a reply with this digest says.
  package var contentDigest: String?
  package var validators: Validators = .absent
  package var cursor: CursorState = CursorState()

  /// Those that its reads gave, and that still stand.
  package var warnings: [Warning] = []

  package init() {}

  /// Makes the next read fetch and store the reply, even if it is the same.
  mutating func forgetReply() {
    contentDigest = nil
    validators = .absent
  }
}
