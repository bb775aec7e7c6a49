import Formats
import Model

/// What a destination remembers about one of its tables.
package struct TableState: Sendable {
  package var job: String
  package let config: String
  package var rowIdentity: String
  package var isAdopted: Bool = false
  package var hasRows: Bool = false
  package var signature: String = ""
  package var shape: Shape?
  package var fullReadAt: Instant?
  package var beganAt: Instant?
  package var changes: Int = 0

  /// Those about its columns and keys that still stand. Nil in format 1.
  package var warnings: [Warning]?
  package var thousands: UInt8?

  /// For the table and for its history, the columns whose values have no one type.
  package var mixedColumns: [String: Set<String>] = [:]

  package init(job: String, config: String, rowIdentity: String) {
    self.job = job
    self.config = config
    self.rowIdentity = rowIdentity
  }

  /// What tells the table's rows apart. The order of a key's columns makes no difference.
  package static func rowIdentity(of table: TableJob) -> String {
    table.appendColumn == nil ? table.key.map { String(utf8: $0.folded) }.sorted().json.text : "append"
  }
}
