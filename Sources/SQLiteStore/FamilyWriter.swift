import Formats
import Model
import Running
import SQLite
import Tables

/// Stores a table and then its children, which are made from the rows that have landed.
struct FamilyWriter {
  private let load: Load
  private let database: Database
  private let run: RunContext

  init(of load: Load, database: Database, run: RunContext) {
    self.load = load
    self.database = database
    self.run = run
  }

  func write(_ table: TableLoad, as child: TableWriter.Child? = nil) throws -> [TableReceipt] {
    let writer = try TableWriter(table, as: child, of: load, database: database, in: run)
    var receipts: [TableReceipt] = [try table.table.named(in: writer.write)]
    guard !table.table.nested.isEmpty, let feed: RowFeed = writer.feed else { return receipts }
    var last: ReadParents?
    for child in load.job.all where child.parent == table.table.table {
      let omitted: Int? = table.omissions?.property(at: NestedList(of: child).outerPath)
      let parents: ReadParents =
        try last.flatMap { $0.omitted == omitted ? $0 : nil }
        ?? ReadParents(
          feed: feed, schema: writer.schema, coverage: table.coverage,
          hasLostRows: receipts[0].changes.removed > 0, omitted: omitted)
      last = parents
      let rows: ChildLoad = try child.named {
        try run.stage(.validate) { try table.child(child, from: feed, landed: parents.landed, in: run) }
      }
      run.advance { $0.stage = .persist }
      receipts += try write(rows.load, as: (rows, parents))
    }
    try last?.discard()
    return receipts
  }
}
