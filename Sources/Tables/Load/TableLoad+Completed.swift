import Formats
import Model
import OS
import Running

/// The values that some columns have under each key, as a load's records are gone through.
package protocol ValuesByKey {
  /// Call it first. With `startsStored`, a key that no record has had yet has the values of its stored row.
  func open(key: [String], columns: [String], startsStored: Bool) throws
  func values(under key: [Stored]) throws -> [KeptCell]?
  func set(_ values: [KeptCell], under key: [Stored]) throws
}

extension TableLoad {
  /// With each value that a record omits taken from the record before it of that key, or else from its row.
  /// The fields keep their indexes.
  package func completed(mapped: [MappedColumn], from earlier: some ValuesByKey, in run: RunContext) throws
    -> TableLoad
  {
    let notation = Notation(of: rows, options: table.reading, remembered: nil)
    let layout = try TableLayout(table, mapped: mapped, rows: rows, notation: notation) { _ in nil }
    let completed: StagedRows = try rows.emptyCopy()
    let open: [(column: Int, property: Int, field: Int)] = try mapped.enumerated().compactMap {
      column, entry in
      // In a whole stream, a field that no record has is one that is no longer sent.
      guard !layout.key.contains(column), !coverage.isFull || layout.columns[column].rule.hasValues,
        let property: Int = path(of: entry.identity).flatMap({ omissions?.property(at: $0) })
      else { return nil }
      return (column, property, try completed.index(of: Field(identity: entry.identity, name: entry.name)))
    }
    guard !open.isEmpty else { return self }
    try earlier.open(
      key: layout.keyNames, columns: open.map { mapped[$0.column].name }, startsStored: !coverage.isFull)
    var load: TableLoad = self
    // No row is wanted yet, so none is judged.
    let feed = try RowFeed(self, layout: layout, condition: { _ in false }, time: SystemClock.now())
    while try feed.next() {
      let key: [Stored] = layout.key.map { Stored(feed.values[$0]) }
      var values: [KeptCell] = open.map { feed.cell(ofColumn: $0.column) }.map {
        KeptCell(kind: $0.kind, text: $0.bytes)
      }
      var gaps: [Int] = open.indices.filter { feed.omits(open[$0].property) }
      if feed.hasWholeKey {
        let before: [KeptCell]? = gaps.isEmpty ? values : try earlier.values(under: key)
        if let before {
          for gap in gaps { values[gap] = before[gap] }
        }
        if before == nil, coverage.isChangeLog {
          load.unfilled.insert(Int64(feed.ordinal))
        } else {
          try earlier.set(values, under: key)
        }
      }
      gaps.removeAll { values[$0].kind == .null }
      try feed.copyRow(
        to: completed,
        with: gaps.map { gap in
          (
            open[gap].field, layout.columns[open[gap].column].rule.isDate ? .date : values[gap].kind,
            values[gap].text
          )
        })
    }
    load.combined = CombinedRows(completed)
    return load
  }

  /// What the records that have landed left out, and nothing could supply.
  package func doubtsAboutGaps(in feed: RowFeed) throws -> [Warning] {
    try [doubtAboutUnfilled(in: feed), doubtAboutDeletions(in: feed)].compactMap { $0 }
  }

  /// A log names a deleted row by the database's own key, which need not be the table's.
  private func doubtAboutDeletions(in feed: RowFeed) throws -> Warning? {
    guard let deletionMark else { return nil }
    try feed.rewind()
    while try feed.next() {
      guard !feed.hasWholeKey, feed.cell(ofField: deletionMark).kind != .null else { continue }
      return Warning(
        "a deletion came without the key \(table.key.map { "`\($0.excerpt())`" }.listed()), so its row is still there; set `key` to what the log names its rows by, or have it name them in full, and run it with `--full`",
        topic: "deletion")
    }
    return nil
  }

  private func doubtAboutUnfilled(in feed: RowFeed) throws -> Warning? {
    guard unfilled.count > 0 else { return nil }
    var first: String?
    try feed.rewind()
    try unfilled.forEachRow { ordinal in
      if first == nil, try feed.advance(to: Int(ordinal)), feed.isWanted { first = feed.keyText }
    }
    return first.map {
      Warning(
        "the log left values out of the row \($0), which is new to the table, so they are NULL; run it with `--full`",
        topic: "omitted")
    }
  }

  /// Where in a record a field's value is.
  private func path(of field: Field.Identity) -> String? {
    guard field.isPath, let steps: [String] = JSON(parsing: field.text.utf8)?.strings,
      let first: String = steps.first
    else { return nil }
    return table.reading.columns == nil ? first : table.reading.path(of: first)
  }
}
