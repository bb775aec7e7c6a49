/// A job that keeps a SQLite table fresh.
package struct TableJob: Equatable, Sendable {
  package var sources: [Source]

  /// Set if its sources are locations.
  package var http: HTTPOptions?
  package var database: String
  package var table: String
  package var reading: ReadingOptions = ReadingOptions()
  package var filter: Command?
  package var key: [String] = []

  /// Nil keeps the last, and warns.
  package var duplicates: DuplicateRule?

  package var condition: String?
  package var expectations: [JSON.Member] = []
  package var appendColumn: String?
  package var keepsHistory: Bool = false
  package var deletion: DeletionRule = DeletionRule()
  package var paging: Paging = .unaided
  package var cursor: CursorRule?

  /// A query whose rows each fill in the source's `{column}` marks.
  package var each: String?

  /// Whether the rows of parents that `each` no longer gives are removed.
  package var deletesOrphans: Bool = false
  package var sourceColumn: String?

  /// The share of sources that may fail while the rest land, in percent.
  package var failureLimit: Double = 0

  /// The longest time between full reads. Nil is never.
  package var refresh: TimeSpan? = .days(1)

  /// Changes when a key that decides what the table holds is edited.
  package var contentSignature: String = ""

  package init(sources: [Source], database: String, table: String) {
    self.sources = sources
    self.database = database
    self.table = table
  }

  package var historyTable: String { table + "_history" }

  /// Whether it removes the rows that its sources no longer have.
  package var removesMissingRows: Bool { appendColumn == nil && (key.isEmpty || deletion.deletesMissing) }

  /// Whether its sources are shown as items.
  package var hasManySources: Bool { sources.count > 1 || each != nil }
}

/// What to do when two records of one read have the same key.
package enum DuplicateRule: String, CaseIterable, Sendable {
  case last
  case fail
}

package enum ColumnType: String, CaseIterable, Sendable {
  case text
  case integer
  case real
}

package struct ForcedType: Equatable, Sendable {
  package let column: String
  package let type: ColumnType

  /// Set for dates, which are text: how the source writes them.
  package let datePattern: String?

  package init(column: String, type: ColumnType, datePattern: String? = nil) {
    self.datePattern = datePattern
    self.column = column
    self.type = type
  }
}

package struct DeletionRule: Equatable, Sendable {
  package var deletesMissing: Bool = false

  /// The share of a destination that one run may remove, in percent. 100 turns the guard off.
  package var limit: Double = 50

  /// Removals up to this many are never too large a share.
  package static let smallRemoval: Int = 10

  package init() {}

  package func forbids(removing removed: Int, of before: Int, leaving after: Int) -> Bool {
    guard limit < 100, removed > 0 else { return false }
    return after == 0
      || (removed > DeletionRule.smallRemoval && Double(removed) * 100 > limit * Double(before))
  }
}
