import Fetch
import Formats
import Model

/// What one part gave.
package struct PartResult {
  /// In the order of the plan's tables.
  var tables: [TableRead]
  var evidence: ReadEvidence = ReadEvidence()

  /// Of all its replies, and what would let it answer "not modified".
  var digest: String?
  var validators: Validators = .absent
  var bytes: Int = 0

  /// The table that pages and the cursor go by, and that keeps the warnings about them.
  var lead: TableRead {
    get { tables[0] }
    set { tables[0] = newValue }
  }
}

/// What one part gave for one table.
struct TableRead {
  /// Nil if it has no news.
  var rows: StagedRows?
  var shape: Shape?
  var warnings: [Warning] = []

  /// The number of rows before each page but the first.
  var pageStarts: [Int] = []

  /// For each page that was saved, which of the earlier runs read it.
  var earlierRuns: [Int] = []

  /// The number of rows before each match of a `member` pattern.
  var memberStarts: [(start: Int, name: String)] = []
}
