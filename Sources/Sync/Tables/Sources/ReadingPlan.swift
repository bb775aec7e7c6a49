import Formats
import Model

/// How the sources of one run are read.
struct ReadingPlan: Sendable {
  let table: TableJob

  /// The key without the columns that the job adds, which no record has.
  let ownKey: [String]
  let fetch: WebFetch?
  var savedPages: SavedPages?
  let isFull: Bool

  /// Whether a source that hasn't changed can be left out, since its rows can't clash with another's.
  let skipsUnchanged: Bool

  /// The shape of a source that has none of its own yet.
  let usualShape: Shape?

  /// A source that has none of these fields is sending something else. Empty if any will do.
  let usualFields: Set<Field.Identity>

  /// Whether the stored rows are from a reply that held too little to tell where its records are.
  let isShapeOpen: Bool
  let beganAt: Instant
}
