import Model
import OS

/// Stages one table's records as they come, one JSON object at a time.
package final class RecordStaging {
  private let options: ReadingOptions
  private let rows: StagedRows
  private let nesting: NestedValues
  let parser: RecordParser

  package init(as given: ReadingOrder, workFolder: String, stop: StopSignal) throws {
    options = given.options
    rows = StagedRows(workFolder: workFolder, stop: stop, isOneOfMany: true)
    nesting = NestedValues(of: given.nested, beside: rows)
    var order: ReadingOrder = given
    order.probes = nesting.probes
    parser = try RecordParser(order: order, rows: rows)
  }

  package var count: Int { rows.count }

  /// Gives these fields columns even if no record has them.
  package func declare(_ names: [String]) throws {
    guard options.columns == nil, !options.flattens else { return }
    for name in names { _ = try rows.field(path: [name]) }
  }

  /// The records with these ordinals, with the job's `nulls` and dates applied.
  package func finish(keeping ranges: [Range<Int>]) throws -> (rows: StagedRows, warnings: [Warning]) {
    let all: StagedRows = try nesting.adding(
      to: Respelling(nulls: options.nulls, types: options.types).apply(to: rows))
    guard ranges.reduce(0, { $0 + $1.count }) < all.count else { return (all, nesting.warnings) }
    let kept = StagedRows(workFolder: rows.workFolder, stop: rows.stop, isOneOfMany: true)
    for field in all.fields { _ = try kept.index(of: field) }
    let targets: [Int] = Array(all.fields.indices)
    let cursor: RowCursor = try all.cursor()
    for ordinal in ranges.joined() where try cursor.advance(to: ordinal) {
      try kept.endRow(kept.beginRow(copying: cursor, to: targets))
    }
    return (kept, nesting.warnings)
  }
}
