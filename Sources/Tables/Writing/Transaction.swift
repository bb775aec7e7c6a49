import Model
import OS
import Running

/// A store's side of one commit, which no other commit to its tables can overlap.
package protocol Transaction {
  associatedtype Table: StoredTable
  associatedtype Parents: ReadParents
  associatedtype State: StateTables

  var state: State { get }

  func open(_ table: TableJob) throws -> Table

  /// Types the columns, and writes what differs. A child table is given its parents.
  func writeRows(of write: TableWrite, into table: Table, under parents: Parents?) throws -> Changes

  /// Call it once they are stored. `omitted` is the property that holds their children, if some records omit it.
  func parents(in table: Table, from feed: RowFeed, areAll: Bool, mayHaveOrphans: Bool, omitted: Int?) throws
    -> Parents

  /// For `validate`: the first row of a query that may only read.
  func firstRow(ofCheck query: String) throws -> Row?
}

/// A table as it stands in a transaction, whether or not it is there yet. Names are compared as `folded`.
package protocol StoredTable {
  associatedtype Earlier: ValuesByKey

  static var columnLimit: Int { get }

  /// Nil where a config's path says nothing, since other machines write there too.
  var claim: ConfigClaim? { get }

  /// Empty if there is no such table.
  var columnNames: [String] { get }

  /// As the table spells it. Nil if there is no such column.
  func name(of column: String) -> String?
  func isGenerated(_ column: String) -> Bool
  func isEmpty() throws -> Bool
  func holdsValues(in column: String) throws -> Bool
  func dropKey() throws
  func earlierValues() throws -> Earlier

  /// So that a read of a few parents costs little, and so does a user's join.
  func index(parentKey columns: [String]) throws
}

/// The parents that a run has read, which say whose children it replaces.
package protocol ReadParents {
  /// The ordinals of the records that became rows: the last of each key, unless `where` leaves it out.
  var landed: RowSet { get }

  func discard() throws
}

extension Transaction {
  /// All of `TableStore.commit` that is the same in every store.
  package func write(_ load: Load, in run: RunContext) throws -> [TableReceipt] {
    guard try state.stand(as: load.recalled, for: run.job.name) else { throw Superseded() }
    for update in load.stateUpdates {
      try state.save(update.state.row, of: update.table)
      try state.save(update.stateChanges, of: update.table)
    }
    var receipts: [TableReceipt] = []
    var missing: [String: RowSet] = [:]
    for table in load.tables {
      do {
        receipts += try FamilyWriter(of: load, in: self, run: run).write(table)
      } catch let removal as UnconfirmedRemoval {
        // All will be undone, but one second read must be enough for every table.
        missing.merge(removal.rows) { $1 }
      }
    }
    guard missing.isEmpty else { throw UnconfirmedRemoval(rows: missing) }
    for query in load.job.allChecks { try check(query) }
    if let tap: TapState = load.tap, let table: TableJob = load.recalled.tap?.table {
      try state.save(tap: tap.row(as: run.job.name), beside: table)
    }
    return receipts
  }

  private func check(_ query: String) throws {
    guard let row: Row = try firstRow(ofCheck: query) else { return }
    let values: [String] = zip(row.names, row.values).prefix(8).map {
      "\($0.excerpt()) = \($1.blob == nil ? $1.json.text.excerpt() : "a blob")"
    }
    throw Failure(
      .validate, .data,
      "`validate` found a row (\(values.joined(separator: ", "))) with \(query.excerpt(200))",
      hint:
        "nothing was committed; a check passes only if it returns no rows, so have it select what is wrong")
  }
}

/// What is wrong with a query that a job puts to its own database.
extension Failure {
  package static func check(_ query: String, failedWith message: String) -> Failure {
    Failure(
      .validate, .config, "`validate` can't be run: \(message), in \(query.excerpt(200))",
      hint: "for a table, it is a SQL query on the job's database, or a list of them")
  }

  package static func notACheck(_ query: String) -> Failure {
    Failure(
      .validate, .config,
      "`validate` must be a query that only reads, with no parameter: \(query.excerpt(200))")
  }

  package static func each(failedWith message: String) -> Failure {
    Failure(
      .fetch, .config, "`each` can't be run: \(message)",
      hint: "if it reads another job's table, that job must have run first")
  }

  package static let notAnEach: Failure = Failure(
    .fetch, .config, "`each` must be a query that only reads, with no parameter but :last_success")
}
