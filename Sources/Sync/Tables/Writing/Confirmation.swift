/// Rows seem to be gone, but may only have slipped between two pages. Nothing has been written.
struct UnconfirmedRemoval: Error {
  let rows: RowSet
}

/// Lets a row be removed only once two reads have both missed it, where one is not enough.
final class Confirmation {
  let isNeeded: Bool

  /// Those that the first read missed, if this is the second.
  private let suspects: RowSet?

  /// How many the second read missed, but the first had.
  private(set) var sparedCount: Int = 0

  init(isNeeded: Bool, suspects: RowSet?) {
    self.isNeeded = isNeeded
    self.suspects = suspects
  }

  /// Those of the missing rows that are gone.
  func confirmed(among missing: RowSet) throws -> RowSet {
    guard isNeeded, missing.count > 0 else { return missing }
    guard let suspects else { throw UnconfirmedRemoval(rows: missing) }
    var gone = RowSet()
    missing.forEachRow { if suspects.contains($0) { gone.insert($0) } }
    sparedCount = missing.count - gone.count
    return gone
  }
}
