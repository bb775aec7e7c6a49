import Model
import SQLite

/// Where a job's cursors stand, for showing.
package enum Cursors {
  /// Empty if it has none, or its destination can't be read.
  package static func of(_ job: Job) -> [(source: String, value: String)] {
    guard case .table(let table) = job.work, table.cursor != nil,
      let database: Database = try? Database(path: table.database, access: .readOnly),
      let sources: [String: PartState] = try? PartState.all(of: table, in: database)
    else { return [] }
    return sources.values.sorted { $0.name < $1.name }.compactMap { source in
      source.cursor.value?.json.scalarText.map { (source.name, $0) }
    }
  }
}
