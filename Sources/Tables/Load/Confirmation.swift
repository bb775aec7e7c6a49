import Running

/// Rows seem to be gone, but may only have slipped between two pages. Nothing has been written.
package struct UnconfirmedRemoval: Detour {
  /// By table.
  package let rows: [String: RowSet]

  package init(rows: [String: RowSet]) { self.rows = rows }
}

/// Lets a row be removed only once two reads have both missed it, where one is not enough.
package final class Confirmation {
  package let isNeeded: Bool
  private let table: String

  /// Those that the first read missed, if this is the second.
  private let suspects: RowSet?

  /// How many the second read missed, but the first had.
  package private(set) var sparedCount: Int = 0

  package init(for loaded: TableLoad, of load: Load) {
    table = loaded.table.table
    isNeeded = loaded.coverage.needsConfirmation
    suspects = load.suspects.map { $0[loaded.table.table] ?? RowSet() }
  }

  /// Those of the missing rows that are gone.
  package func confirmed(among missing: RowSet) throws -> RowSet {
    guard isNeeded, missing.count > 0 else { return missing }
    guard let suspects else { throw UnconfirmedRemoval(rows: [table: missing]) }
    var gone = RowSet()
    missing.forEachRow { if suspects.contains($0) { gone.insert($0) } }
    sparedCount = missing.count - gone.count
    return gone
  }
}
