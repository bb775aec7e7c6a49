import Fetch
import Formats
import Model

/// What one part gave.
package struct PartResult {
  /// Nil if it has no news.
  var rows: StagedRows?
  var evidence: ReadEvidence = ReadEvidence()
  var shape: Shape?

  /// Of all its replies, and what would let it answer "not modified".
  var digest: String?
  var validators: Validators = .absent
  var warnings: [Warning] = []
  var bytes: Int = 0

  /// The number of rows before each page but the first.
  var pageStarts: [Int] = []
}
