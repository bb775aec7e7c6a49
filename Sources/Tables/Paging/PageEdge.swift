import Formats
import Model

/// The last record of a page, which shows how the next page follows on from it.
struct PageEdge {
  private let cells: [Field.Identity: [UInt8]]

  /// Nil for a page with no records.
  init?(of rows: StagedRows) throws {
    let cursor: RowCursor = try rows.cursor()
    guard rows.count > 0, try cursor.advance(to: rows.count - 1) else { return nil }
    let filled = zip(rows.fields, cursor.cells).filter { $1.kind != .null }
    cells = Dictionary(filled.map { ($0.identity, Array($1.bytes)) }) { first, _ in first }
  }

  func holds(_ value: some StringProtocol) -> Bool { cells.values.contains { $0.elementsEqual(value.utf8) } }

  /// A row that is added upstream pushes those after it onto the next page, where they come again.
  func recurs(in rows: StagedRows) throws -> Bool {
    let wanted: [[UInt8]] = rows.fields.map { cells[$0.identity] ?? [] }
    let cursor: RowCursor = try rows.cursor()
    while try cursor.next() {
      if zip(cursor.cells, wanted).allSatisfy({ $0.bytes.elementsEqual($1) }) { return true }
    }
    return false
  }
}
