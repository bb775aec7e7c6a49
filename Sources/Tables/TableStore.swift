import Formats
import Model
import Running

/// A kind of database that keeps tables, and their state beside them. One serves all jobs, on any thread.
package protocol TableStore: Sendable {
  /// Whether a job's `database` is of this kind.
  static func claims(_ table: TableJob) -> Bool

  /// Whether agents on other machines may have the same job. Then a run that finds nothing new commits too, so that
  /// what one of those has read before it can't land after it.
  static var isShared: Bool { get }

  init()

  func recall(_ table: TableJob, in run: RunContext) throws -> Recollection

  /// For showing. It writes nothing, and waits for no run.
  func glance(at table: TableJob, in run: RunContext) throws -> Recollection

  /// Whoever wrote them.
  func holdsRows(of table: TableJob, in run: RunContext) throws -> Bool

  /// Nil unless this job has run a tap into that table's database.
  func recallTap(beside table: TableJob, in run: RunContext) throws -> TapState?

  /// For `each`. The query may only read, and `since` is what `:last_success` stands for.
  func answer(_ query: String, since: Instant, beside table: TableJob, in run: RunContext) throws
    -> QueryAnswer

  /// Stores every table with its state, or nothing, and returns a receipt for each, children too. A dry run is undone,
  /// and so is a load that fails the job's checks.
  /// It throws `UnfitParts` or `UnconfirmedRemoval` for the run to come back with another load, and `Superseded`
  /// unless the state is still what the run recalled. `Transaction.write` does all that.
  func commit(_ load: Load, in run: RunContext) throws -> [TableReceipt]

  /// Lets go of what no run is using.
  func close()
}

package struct Recollection {
  var revision: Revision = Revision()

  /// Nil unless this job wrote the table last, and has not been edited since.
  package var memory: TableMemory?

  /// Of a table that freshet has never written.
  package static var blank: Recollection { Recollection() }
}

/// What a job's last run left.
package struct TableMemory {
  let state: TableState
  package let parts: [String: PartState]

  /// The source's fields that the table has columns for.
  let fields: Set<Field.Identity>

  /// Whether the table is still there as it was left, as far as a quick look can tell.
  let isIntact: Bool

  /// Format 1 kept no warnings, so nothing says that its data had none.
  var mayBeDoubtful: Bool {
    state.warnings.map { ($0 + parts.values.flatMap(\.warnings)).contains(where: \.isAboutData) } ?? true
  }
}

package struct QueryAnswer {
  let columns: [String]
  let rows: [[Stored]]

  package static let mark: String = ":last_success"

  package init(columns: [String], rows: [[Stored]]) {
    self.columns = columns
    // No request can be made of a blob.
    self.rows = rows.map { $0.map { $0.blob == nil ? $0 : .null } }
  }
}

/// What a commit did to one table, and what is now remembered of it.
package struct TableReceipt {
  let table: TableJob
  package let changes: Changes
  let list: ChangeList
  let state: TableState

  init(of table: TableJob, changes: Changes, list: ChangeList, state: TableState) {
    self.table = table
    self.changes = changes
    self.list = list
    self.state = state
  }
}
