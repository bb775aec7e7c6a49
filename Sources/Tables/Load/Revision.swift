import Model

/// A digest of the rows that hold a table's state, in any order. It is the same in every process.
package struct Revision: Equatable, Sendable {
  private var sum: UInt64 = 0

  init(of row: Row? = nil) {
    if let row { add(row) }
  }

  var text: String { String(sum, radix: 16) }

  /// NULLs are left out, so that the column that a migration adds makes no difference.
  mutating func add(_ row: Row) {
    var text: String = ""
    for (name, value) in zip(row.names, row.values) where value != .null {
      text += "\(name)=\(value.json.scalarText ?? "")\n"
    }
    sum &+= text.stableHash
  }
}

/// The state that a run began from. What it has read may be older than whatever was committed since.
package struct Recalled {
  package var tables: [(table: TableJob, revision: Revision)] = []

  /// With the job's first table.
  package var tap: (table: TableJob, revision: Revision)?
}
