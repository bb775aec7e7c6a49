import Formats
import Model
import Running

/// Stores a table and then its children, which are made from the rows that have landed.
struct FamilyWriter<Store: Transaction> {
  private let load: Load
  private let store: Store
  private let run: RunContext

  init(of load: Load, in store: Store, run: RunContext) {
    self.load = load
    self.store = store
    self.run = run
  }

  func write(_ table: TableLoad, as child: ChildLoad? = nil, under parents: Store.Parents? = nil) throws
    -> [TableReceipt]
  {
    let stored: Store.Table = try store.open(table.table)
    let write = try TableWrite(table, as: child, of: load, into: stored, beside: store.state, in: run) {
      try store.open($0)
    }
    var receipts: [TableReceipt] = [
      try table.table.named {
        try write.perform { try store.writeRows(of: write, into: stored, under: parents) }
      }
    ]
    guard !table.table.nested.isEmpty, let feed: RowFeed = write.feed else { return receipts }
    var last: (parents: Store.Parents, omitted: Int?)?
    for child in load.job.all where child.parent == table.table.table {
      let omitted: Int? = table.omissions?.property(at: NestedList(of: child).outerPath)
      let parents: Store.Parents =
        try last.flatMap { $0.omitted == omitted ? $0.parents : nil }
        ?? store.parents(
          in: stored, from: feed, areAll: table.coverage.speaksForAllRows,
          mayHaveOrphans: receipts[0].changes.removed > 0 || table.coverage.isFull, omitted: omitted)
      last = (parents, omitted)
      let rows: ChildLoad = try child.named {
        try run.stage(.validate) { try table.child(child, from: feed, landed: parents.landed, in: run) }
      }
      run.advance { $0.stage = .persist }
      receipts += try self.write(rows.load, as: rows, under: parents)
    }
    try last?.parents.discard()
    return receipts
  }
}
