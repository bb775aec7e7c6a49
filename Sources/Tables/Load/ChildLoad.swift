import Formats
import Model
import Running

extension TableLoad {
  /// The records in the lists of those parents that have landed, which are given by their ordinals. `feed`
  /// gives the parent's rows.
  package func child(_ child: TableJob, from feed: RowFeed, landed: RowSet, in run: RunContext) throws
    -> ChildLoad
  {
    let nested: Int? = rows.fields.firstIndex { $0.identity == .nested(child.table) }
    var order = ReadingOrder(options: child.reading)
    order.nested = child.nested
    let records = ChildRecords(
      in: NestedList(of: child), as: order, workFolder: run.environment.workFolder, stop: run.rootStop)
    try feed.rewind()
    if let nested {
      try landed.forEachRow { ordinal in
        guard try feed.advance(to: Int(ordinal)) else { return }
        do {
          try records.add(feed.cell(ofField: nested), ofParent: Int(ordinal))
        } catch let error as FormatError {
          throw error.placed(in: feed.place)
        }
      }
    }
    let key: [Field] = zip(table.key, table.keyInChildren).map { Field(identity: .parentKey($0), name: $1) }
    try feed.rewind()
    let (own, warnings) = try records.read(from: format, parentKey: key) { ordinal in
      try feed.advance(to: ordinal) ? feed.keyCells : []
    }
    var coverage: Coverage = coverage
    coverage.isNested = true
    let load = TableLoad(
      table: child, combined: CombinedRows(own, nestedIn: combined), shape: nil,
      format: ChildRecords.format(under: format),
      coverage: coverage, reach: .noRow, orphans: .noRow, stateChanges: [:], beganAt: beganAt,
      lacksCursor: false)
    return ChildLoad(
      load: load, parentKey: key.map(\.identity), warnings: warnings,
      isListMissing: nested == nil && landed.count > 0 && !coverage.isChangeLog)
  }
}

/// All that a run has for a child table.
package struct ChildLoad {
  package let load: TableLoad

  /// The fields that hold the parent's key, in its order.
  package let parentKey: [Field.Identity]
  package let warnings: [Warning]

  /// Whether there are parents, but none has anything at the child's `records`.
  package let isListMissing: Bool
}

extension RowFeed {
  /// The key as it is stored. Where the parent's column turns to text, the child's then does too.
  fileprivate var keyCells: [KeptCell] {
    layout.key.map { column in
      let value = Stored(values[column])
      let isRestated: Bool = value.text != nil && layout.columns[column].rule.restatement == .text
      return KeptCell(value, as: isRestated ? .plainText : nil)
    }
  }
}
