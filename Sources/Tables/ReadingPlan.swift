import Formats
import Model

/// How the parts of one run are read.
package struct ReadingPlan: Sendable {
  let table: TableJob
  let reader: PayloadReader
  var savedPages: SavedPages?
  let isFull: Bool
  let beganAt: Instant

  /// The key without the columns that the job adds, which no record has.
  let ownKey: [String]

  /// Whether a part that hasn't changed can be left out. Its rows must not be able to clash with another's.
  let maySkip: Bool

  /// The shape of a part that has none of its own yet.
  let usualShape: Shape?

  /// A part that has none of these fields is sending something else. Empty if any will do.
  let usualFields: Set<Field.Identity>

  /// Whether the stored rows are from a reply that held too little to tell where its records are.
  let isShapeOpen: Bool

  init(
    for list: PartList, of table: TableJob, after memory: TableMemory?, isFull: Bool, beganAt: Instant,
    reader: PayloadReader, options: RunOptions
  ) {
    self.table = table
    self.reader = reader
    self.isFull = isFull
    self.beganAt = beganAt
    let added: [[UInt8]] = (list.parentColumns + [table.sourceColumn ?? ""]).map(\.folded)
    ownKey = table.key.filter { !added.contains($0.folded) }
    maySkip = !isFull && ReadingPlan.areRows(of: table, tiedTo: list)
    usualShape = table.hasManySources && table.each == nil ? nil : memory?.state.shape
    let hasUsualFields: Bool = memory.map { $0.isIntact && $0.state.hasRows } == true && !options.allowsDelete
    usualFields = hasUsualFields ? memory?.fields ?? [] : []
    isShapeOpen = memory?.state.shape == nil
  }

  /// Whether each row can come from only one part, as when the key includes `source_column`.
  private static func areRows(of table: TableJob, tiedTo list: PartList) -> Bool {
    guard table.hasManySources else { return true }
    let key: [[UInt8]] = table.key.map(\.folded)
    if let column: String = table.sourceColumn, key.contains(column.folded) { return true }
    return table.sources.count == 1 && !list.addressColumns.isEmpty
      && list.addressColumns.allSatisfy { key.contains(list.parentColumns[$0].folded) }
  }
}
