import Formats
import Model

/// All that one transaction stores.
package struct Load {
  /// The job's first table, which holds the others.
  package let job: TableJob

  /// When the run began.
  package let time: Instant
  package let recalled: Recalled

  /// Those that are read from the source. Their children are made from the rows that land.
  package var tables: [TableLoad] = []

  /// For tables that have no row to write.
  package var stateUpdates: [StateUpdate] = []

  /// By table, the rows that an earlier read found missing. Nil unless this is the read that confirms that.
  package var suspects: [String: RowSet]?
  package var tap: TapState?
}

/// All that a run has read and checked for one table.
package struct TableLoad {
  /// Which stored rows the parts that were read speak for, and so may remove.
  package enum Reach {
    case everyRow
    case noRow

    /// Those whose values in these fields are among `only`, if that is given, and not among `except`.
    case rows(fields: [Field.Identity], only: [[Stored]]?, except: [[Stored]])
  }

  package let table: TableJob
  var combined: CombinedRows
  package let shape: Shape?
  package let format: (any RecordFormat.Type)?
  package let coverage: Coverage
  package let reach: Reach

  /// The rows of parents that are gone.
  package let orphans: Reach

  /// What to remember of each part, by its id; nil forgets it.
  package let stateChanges: [String: PartState?]

  /// When the reading began, unless some part is still to be caught up on.
  package let beganAt: Instant?

  /// Whether the job has a cursor, but no record has ever had a value for it.
  package let lacksCursor: Bool

  /// Set if some records leave out values that are to stay as they were.
  package var omissions: Omissions?

  /// The field that is set in a record which stands for a deletion, if there is such a record.
  var deletionMark: Int?

  /// The ordinals of the records with omissions that have no earlier values to keep.
  var unfilled: RowSet = RowSet()

  package var rows: StagedRows { combined.rows }
}

/// New validators, or a new `:last_success`.
package struct StateUpdate {
  package let table: TableJob
  package let state: TableState
  package let stateChanges: [String: PartState?]
}
