import Model

/// What one source's read shows about how complete it was.
package struct ReadEvidence: Equatable {
  enum Result {
    case read

    /// A 304, or the same bytes as before.
    case unchanged

    /// A status in `ignore_status`.
    case ignored
    case failed
  }

  var result: Result = .read

  /// Whether a cursor asked for only what has changed.
  var isNarrowed: Bool = false

  /// Whether the last page said that there is more.
  var isCutShort: Bool = false

  /// Whether some of its pages are from an earlier run.
  package var isResumed: Bool = false

  /// Whether its pages go by position, so that a row can slide from an unread page to a read one.
  var maySlip: Bool = false

  /// The highest value of the cursor's field, and the highest that is known to be older than the read.
  var highest: CursorValue?
  var highestBeforeStart: CursorValue?

  /// Whether the field has times that are yet to come, which count for neither.
  var hasFutureValues: Bool = false

  /// Whether it has all that was asked for, as of one run.
  var isComplete: Bool { result == .read && !isCutShort && !isResumed }
}

/// The one judge of whether a run's reading is complete: what it may remove, how far each cursor may
/// go, what may be remembered as stored, and whether a full read is done. It only decides.
///
/// A read that is deferred, as by a 202, or that fails the run, never comes here: nothing of it lands.
package struct Coverage: Equatable {
  /// How a stored row shows which source it came from.
  enum Provenance {
    case unknown
    case sourceColumn
    case parent
  }

  /// The stored rows that may be removed if the sources no longer have them.
  enum Removal: Equatable {
    case noRow
    case everyRow

    /// Those of the complete sources, which are given by their index.
    case rows(of: [Int])
    case rowsExcept(of: [Int])
  }

  package var isFull: Bool
  package var hasCursor: Bool = false
  var removesMissing: Bool = false
  var removesOrphans: Bool = false
  var provenance: Provenance = .unknown
  package var reads: [ReadEvidence] = []

  /// Set once a second read, which was to confirm a removal, has failed or has disagreed.
  var isUnconfirmed: Bool = false

  /// Set for a child table. A parent's record holds all of its children, however the parents were read.
  var isNested: Bool = false

  /// Set if the records are the changes in a database's log, which show nothing of the other rows.
  package var isChangeLog: Bool = false

  var removal: Removal {
    guard isRemovalDue, !isUnconfirmed, !reads.isEmpty else { return .noRow }
    let complete: [Int] = reads.indices.filter { reads[$0].isComplete }
    if provenance == .parent { return .rows(of: complete) }
    if complete.count == reads.count { return .everyRow }
    return provenance == .sourceColumn
      ? .rowsExcept(of: reads.indices.filter { !reads[$0].isComplete }) : .noRow
  }

  /// Whether a row must be missing from a second read too before it is removed.
  var needsConfirmation: Bool {
    !isNested && removal != .noRow && reads.contains { $0.isComplete && $0.maySlip }
  }

  /// Whether the rows of parents that `each` no longer gives may be removed.
  var mayRemoveOrphans: Bool { removesOrphans && isFull && provenance == .parent && isSettled }

  /// Whether some of the run's rows are from a source whose stored rows must all stay.
  package var hasPartialRows: Bool { !isNested && reads.contains { $0.result == .read && !$0.isComplete } }

  /// Whether the run's rows are all that its sources hold.
  package var speaksForAllRows: Bool {
    (isFull || provenance != .parent) && reads.allSatisfy { $0.result == .read && !$0.isNarrowed }
  }

  /// Whether rows could not be removed only because nothing tells which source they came from.
  var lacksProvenance: Bool {
    isRemovalDue && provenance == .unknown && reads.contains(where: \.isComplete)
      && reads.contains { $0.result == .failed || $0.result == .ignored }
  }

  /// Whether rows could not be removed because some pages are from an earlier run.
  var isRemovalPutOff: Bool { isRemovalDue && reads.contains(where: \.isResumed) }

  /// Whether the `refresh` clock starts again. It doesn't while a removal is owed that an ordinary run
  /// might never make.
  package var isFullReadDone: Bool {
    let owesRemoval: Bool = removesMissing && (reads.contains(where: \.isResumed) || hasCursor && !isSettled)
    return isFull && !owesRemoval && !(removesOrphans && !isSettled)
  }

  /// Whether `:last_success` may move on, which takes the parents of this run off the list.
  var isCaughtUp: Bool {
    !isUnconfirmed
      && reads.allSatisfy { $0.result != .failed && !$0.isCutShort && !($0.isResumed && removesMissing) }
  }

  /// Whether the table will hold all that a complete source's reply implies, so that the same reply
  /// needs no work next time.
  var mayRememberReplies: Bool { !isRemovalDue || removal != .noRow }

  /// Where a source's cursor stands after its read.
  ///
  /// While the pages are read, a row can change on one that is past, and then a row on a later one. So
  /// the cursor goes only as far as a value that is older than the read. A higher one waits in `seen`
  /// for the next read, which begins after it.
  static func cursor(after read: ReadEvidence, from old: CursorState) -> CursorState {
    guard read.result == .read, !read.isCutShort else { return old }
    var earlier: CursorValue? = CursorValue.higher(old.value, old.seen)
    // A read of everything may go back, as when the source was restored from a backup.
    if !read.isNarrowed, CursorValue.higher(earlier, read.highest) != read.highest { earlier = read.highest }
    let value: CursorValue? = CursorValue.higher(earlier, read.highestBeforeStart)
    return CursorState(
      value: value, seen: CursorValue.higher(value, read.highest) == value ? nil : read.highest)
  }

  private var isRemovalDue: Bool { removesMissing && (isFull || !hasCursor) }

  /// Whether every source gave all that it has to give.
  private var isSettled: Bool {
    !isUnconfirmed && reads.allSatisfy { $0.isComplete || $0.result == .ignored }
  }
}
