import Model
import Tables

/// The commit of one load, once its tables' locks are held.
struct PostgresTransaction: Transaction {
  let state: PostgresState

  func open(_ table: TableJob) throws -> PostgresTable { try state.open(table) }

  func writeRows(of write: TableWrite, into table: PostgresTable, under parents: ParentKeys?) throws
    -> Changes
  {
    try RowWriter(of: write, into: table, under: parents, beside: state).writeRows()
  }

  func parents(in table: PostgresTable, from feed: RowFeed, areAll: Bool, mayHaveOrphans: Bool, omitted: Int?)
    throws -> ParentKeys
  {
    try ParentKeys(feed: feed, table: table, areAll: areAll, mayHaveOrphans: mayHaveOrphans, omitted: omitted)
  }

  func firstRow(ofCheck query: String) throws -> Row? {
    let connection: Connection = state.connection
    do {
      try connection.execute(
        "SAVEPOINT checking; SET LOCAL transaction_read_only = on; SET LOCAL TimeZone TO DEFAULT")
      guard case (let columns, let parameterCount) = try connection.prepare(query), !columns.isEmpty,
        parameterCount == 0
      else { throw Failure.notACheck(query) }
      // A cursor, so that a check which every row fails sends only one.
      _ = try connection.prepare("DECLARE _freshet_check NO SCROLL CURSOR FOR \(query)")
      try connection.forEachRow(with: []) { _ in }
      let row: Row? = try connection.rows("FETCH 1 FROM _freshet_check").first
      try connection.execute("ROLLBACK TO checking; RELEASE checking")
      return row
    } catch let error as PostgresError where error.isOfTheStatement {
      throw Failure.check(query, failedWith: error.message)
    }
  }
}
