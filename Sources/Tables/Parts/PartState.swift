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

/// What a job's tables remember about one part.
package struct PartMemory: Sendable {
  /// In the order of the plan's tables.
  let states: [PartState?]

  init(of part: Int, in known: [KnownParts]) { states = known.map { $0.states[part] } }

  var cursor: CursorValue? { states[0]?.cursor.value }

  /// A reply needs no work only if every table holds all that it says.
  var contentDigest: String? { agreed(on: \.contentDigest) }
  var validators: Validators { agreed(on: \.validators) ?? .absent }

  private func agreed<Value: Equatable>(on value: (PartState) -> Value?) -> Value? {
    let values: [Value?] = states.map { $0.flatMap(value) }
    return values.allSatisfy { $0 == values[0] } ? values[0] : nil
  }
}
