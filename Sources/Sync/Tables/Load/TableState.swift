import Formats
import Model

/// What a destination remembers about one of its tables.
package struct TableState: Sendable {
  var job: String
  let config: String
  var rowIdentity: String
  var isAdopted: Bool = false
  var hasRows: Bool = false
  var signature: String = ""
  var shape: Shape?
  var fullReadAt: Instant?
  var beganAt: Instant?
  var changes: Int = 0

  /// Those about its columns and keys that still stand. Nil in format 1.
  var warnings: [Warning]?
  var thousands: UInt8?

  /// For the table and for its history, the columns whose values have no one type.
  var mixedColumns: [String: Set<String>] = [:]

  init(job: String, config: String, rowIdentity: String) {
    self.job = job
    self.config = config
    self.rowIdentity = rowIdentity
  }

  /// What tells the table's rows apart. The order of a key's columns makes no difference.
  static func rowIdentity(of table: TableJob) -> String {
    table.appendColumn == nil ? table.key.map { String(utf8: $0.folded) }.sorted().json.text : "append"
  }

}
