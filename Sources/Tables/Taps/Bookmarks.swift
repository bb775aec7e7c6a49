import Formats
import Model

/// What the state that a tap was given says about how much of each stream it then sends.
struct Bookmarks {
  enum Scope {
    case whole

    /// The state is of the tap's own make, or the tap doesn't say how it reads the stream.
    case unknown

    /// The stream's bookmark holds some place to go on from.
    case positioned

    /// It is known to be only what has changed.
    case narrowed
  }

  private let state: JSON
  private let isEmpty: Bool
  private let hasPosition: Bool

  /// Taps keep these for streams that they read whole.
  private static let labels: Set<String> = [
    "currently_syncing", "version", "context", "last_replication_method", "initial_full_table_complete",
    "replication_key",
  ]

  init(of text: String?) {
    isEmpty = ["{}", "null"].contains(text ?? "{}")
    // One that is too large to look into may hold anything.
    state = isEmpty ? .null : text.flatMap { JSON(parsing: $0.utf8) } ?? .bool(true)
    hasPosition = Bookmarks.holdsPosition(state)
  }

  /// `isIncremental` is what the tap says of the stream, if anything.
  func scope(of names: [String], isIncremental: Bool?, isNested: Bool) -> Scope {
    if isEmpty { return .whole }
    if isIncremental == true { return .narrowed }
    guard hasPosition else { return .whole }
    // A child is sent only for the parents that are.
    if isNested || isPartitioned(names) {
      return .narrowed
    }
    if names.contains(where: { Bookmarks.holdsPosition(state["bookmarks"][$0]) }) { return .positioned }
    let isUsual: Bool =
      !state.members.isEmpty
      && !Bookmarks.holdsPosition(.object(state.members.filter { $0.name != "bookmarks" }))
    return isUsual && isIncremental == false ? .whole : .unknown
  }

  /// The SDK keeps a partition for each parent of a child stream.
  func isPartitioned(_ names: [String]) -> Bool {
    names.contains { !state["bookmarks"][$0]["partitions"].elements.isEmpty }
  }

  private static func holdsPosition(_ json: JSON) -> Bool {
    json.scalarText != nil || json.elements.contains(where: holdsPosition)
      || json.members.contains { !labels.contains($0.name) && holdsPosition($0.value) }
  }
}
