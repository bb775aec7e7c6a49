import Formats
import Model

/// How the parts of one run are read.
package struct ReadingPlan: Sendable {
  /// For each table that is read from the source itself. Pages and the cursor go by the first.
  let tables: [TablePlan]
  let reader: PayloadReader
  var savedPages: SavedPages?
  let isFull: Bool
  let beganAt: Instant

  /// Whether a part that hasn't changed can be left out.
  let maySkip: Bool

  var table: TableJob { tables[0].table }
}

/// What one table expects of each part.
struct TablePlan: Sendable {
  let table: TableJob

  /// The key without the columns that the job adds, which no record has.
  let ownKey: [String]

  /// The shape of a part that has none of its own yet.
  let usualShape: Shape?

  /// A part that has none of these fields is sending something else. Empty if any will do.
  let usualFields: Set<Field.Identity>

  /// Whether the stored rows are from a reply that held too little to tell where its records are.
  let isShapeOpen: Bool

  /// Whether each row can come from only one part, as when the key includes `source_column`.
  let areRowsTiedToParts: Bool

  init(_ table: TableJob, for list: PartList, after memory: TableMemory?, options: RunOptions) {
    self.table = table
    let added: [[UInt8]] = (list.parentColumns + [table.sourceColumn ?? ""]).map(\.folded)
    ownKey = table.key.filter { !added.contains($0.folded) }
    usualShape = table.hasManySources && table.each == nil ? nil : memory?.state.shape
    let hasUsualFields: Bool = memory.map { $0.isIntact && $0.state.hasRows } == true && !options.allowsDelete
    usualFields = hasUsualFields ? memory?.fields ?? [] : []
    isShapeOpen = memory?.state.shape == nil
    areRowsTiedToParts = TablePlan.areRows(of: table, tiedTo: list)
  }

  private static func areRows(of table: TableJob, tiedTo list: PartList) -> Bool {
    guard table.hasManySources else { return true }
    let key: [[UInt8]] = table.key.map(\.folded)
    if let column: String = table.sourceColumn {
      if key.contains(column.folded) || key.isEmpty && table.readsMatches && table.each == nil { return true }
    }
    return table.sources.count == 1 && !table.readsMatches && !list.addressColumns.isEmpty
      && list.addressColumns.allSatisfy { key.contains(list.parentColumns[$0].folded) }
  }
}
