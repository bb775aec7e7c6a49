import Formats
import Model

extension TableLoad {
  /// Warns where a number such as `2.125` was read by a clue that only another file gave.
  package func borrowedNotation(in layout: TableLayout) throws -> Warning? {
    let columns: [(name: String, field: Int, kinds: KindSet)] = layout.columns.compactMap { column in
      guard let field: Int = column.field, column.rule.type != .text,
        case let kinds = column.rule.kindsReadByClue,
        column.rule.kinds.containsAny(of: kinds)
      else { return nil }
      return (column.name, field, kinds)
    }
    guard !columns.isEmpty, table.hasManySources || table.readsManyMembers else { return nil }
    let clues: KindSet = [.commaReal, .groupedCommaReal, .groupedPointReal]
    let cursor: RowCursor = try rows.cursor()
    for range in combined.rangesOfFiles {
      var doubt: String?
      var hasClue = false
      for ordinal in range where try !hasClue && cursor.advance(to: ordinal) {
        hasClue = cursor.cells.contains { clues.contains($0.kind) }
        guard doubt == nil,
          let column = columns.first(where: { $0.kinds.contains(cursor.cells[$0.field].kind) })
        else { continue }
        doubt =
          "\(combined.place(ofRow: ordinal, line: cursor.line)) has \(String(utf8: cursor.cells[column.field].bytes)) in `\(column.name.excerpt())`"
      }
      guard let doubt, !hasClue else { continue }
      return Warning(
        "\(doubt), and only another file shows whether that mark is for decimals or for thousands; set `decimal` if all write numbers alike, else give each kind a job",
        topic: "decimal")
    }
    return nil
  }
}
