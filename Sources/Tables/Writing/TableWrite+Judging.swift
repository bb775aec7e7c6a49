import Formats
import Model
import Running

/// The records of one run whose key an earlier record has too.
package struct RepeatedKeys {
  package var count: Int = 0
  private(set) var first: String = ""

  package init(count: Int = 0) { self.count = count }

  package mutating func noteFirst(at ordinal: Int, of feed: RowFeed) throws {
    try feed.rewind()
    if try feed.advance(to: ordinal) { first = "\(feed.keyText), at \(feed.place)" }
  }
}

/// What a store finds as it writes, and whether that is worth a warning or a refusal.
extension TableWrite {
  /// Call it before the rows are written. `sample` looks at those of the sources that were read.
  package func review(_ layout: TableLayout, holdsLongNumbers: Bool, sample: ColumnSample) throws {
    let reading: ReadingOptions = table.reading
    let hasStrayRows: Bool =
      reading.footer == 0 || reading.header == .firstRow || reading.comment == .absent
      || run.doubts.given.contains {
        $0.table == table.label && ["header", "repeated header", "footer", "comment"].contains($0.topic)
      }
    warnings += try layout.unknownNames.filter { try !isElsewhere($0.column, namedBy: $0.key) }.map(\.warning)
    warnings += try ValueReview(
      rows: load.rows, columns: layout.columns, nulls: table.reading.nulls, hasStrayRows: hasStrayRows
    ).warnings(holdsLongNumbers: holdsLongNumbers)
    warnings += [try load.borrowedNotation(in: layout)].compactMap { $0 }
    // After an edit, other fields are to be expected. A log's stream is judged by its schema.
    guard !isEdited, !run.options.allowsDelete, !coverage.isChangeLog else { return }
    warnings += try VanishedFields(table: table, load: load, map: map, stored: stored).warnings(
      after: previous?.warnings ?? [], sample: sample)
  }

  /// `withinARun` is asked only of a read that was resumed.
  package func judge(_ repeats: RepeatedKeys, withinARun: () throws -> RepeatedKeys) throws {
    guard repeats.count > 0, table.duplicates != .last else { return }
    let count: String = "\(repeats.count.counted("record")) repeated a key"
    guard table.duplicates == nil else {
      throw Failure(
        .validate, .data, "\(count); the first is \(repeats.first)",
        hint: "check `key`, or set `duplicates: last`")
    }
    // A row that moves between two runs can come in both, and that says nothing against the key.
    let doubtful: RepeatedKeys = try coverage.reads.contains(where: \.isResumed) ? withinARun() : repeats
    let subject: Warning.Subject = doubtful.count == 0 ? .run : coverage.speaksForAllRows ? .values : .read
    let first: String = doubtful.count == 0 ? repeats.first : doubtful.first
    warnings.append(
      Warning(
        "\(count), and the last of each was kept; the first is \(first); add a column to `key`, or set `duplicates: last`",
        topic: "duplicates", about: subject))
  }

  /// A cursor's read must not cost as much as the table is large, and stored rows met `where` once.
  package func mayHaveStrangers(asConditionMayChange mayChange: Bool) -> Bool {
    coverage.isFull || !coverage.hasCursor || mayChange
  }

  package func refuseRowsWithoutKey() throws {
    try deletionGuard.refuse(
      "the rows of `\(table.table)` can't be told apart by `key`, so this run would replace them all",
      orElse: "choose another `key` or `table`")
    state.isAdopted = false
  }

  /// For a table without a key. `usersColumn` is one of the user's in which a row to be replaced has a value.
  package func checkReplacement(
    _ changes: Changes, of before: Int, usersColumn: String?, names: (_ count: Int) throws -> [String]
  ) throws {
    if let usersColumn {
      try deletionGuard.refuse(
        "this run would replace rows of `\(table.table)` that hold your own data in `\(usersColumn)`",
        orElse: "give the job a `key`, so that rows are updated in place")
    }
    if state.isAdopted {
      try deletionGuard.refuse(
        "this run would replace rows of `\(table.table)`, which freshet didn't make",
        orElse: "choose another `table`")
    }
    let after: Int = before + changes.added - changes.removed
    try deletionGuard.check(
      removing: max(0, before - after), of: before, leaving: after, from: "`\(table.table)`", noun: "row"
    ) { try names(min(before - after, Change.limit)) }
  }

  /// `rule` is a noun for what the user has put on the table.
  package func warnOfDropped(_ count: Int, by rule: String, cure: String) {
    guard count > 0 else { return }
    droppedCount += count
    warnings.removeAll { $0.topic == "conflicts" }
    warnings.append(
      Warning(
        "\(rule) of `\(table.table)` dropped \(droppedCount.counted("record")), so the table lacks what the source has; \(cure), or leave such records out with `where`",
        topic: "conflicts"))
  }

  /// For a column that stays text over this stored value.
  package func warnOfMarker(_ obstacle: String?, in column: TableLayout.Column) {
    guard let obstacle, MissingValue.isMarker(obstacle), table.reading.nulls?.texts(in: column.name) != [],
      !column.rule.isKey
    else { return }
    warnings.append(ValueReview.warning(about: [obstacle], in: column.name))
  }

  /// Whether a name in the job's own `types` or `nulls` is, or may yet be, another table's column.
  private func isElsewhere(_ column: String, namedBy key: String) throws -> Bool {
    guard table.sharedKeys.contains(key) else { return false }
    let sharers: [TableJob] = tables.filter { $0.sharedKeys.contains(key) }
    return try sharers.last?.table != table.table
      || sharers.contains { try open($0).name(of: column) != nil }
  }
}

extension Failure {
  package static func notAHistory(_ name: String) -> Failure {
    Failure(
      .persist, .guard, "`\(name)` is there already, and isn't a history that freshet made",
      hint: "rename it, or turn `history` off")
  }
}
