import Formats
import Model

/// A `TableLoad.Reach` in a table's terms: its columns, and values as those would store them, which `types` can change.
package struct StoredReach {
  /// With none, it is every row.
  package var columns: [String] = []

  /// Nil stands for any values but NULL.
  package var only: [[Stored]]?
  package var except: [[Stored]] = []

  /// Whether values count only up to `TableJob.memberMark`.
  package var endsAtMember: Bool = false
}

extension TableWrite {
  /// The run may remove the rows that any of these reaches.
  package func reaches(in layout: TableLayout) -> [StoredReach] {
    [load.reach, load.orphans].compactMap { reach in
      guard case .rows(let fields, let only, let except) = reach else {
        return if case .everyRow = reach { StoredReach() } else { nil }
      }
      let columns: [TableLayout.Column] = fields.compactMap { field in
        map.entries.firstIndex { $0.identity == field }.map { layout.columns[$0] }
      }
      guard columns.count == fields.count else { return nil }
      func converted(_ row: [Stored]) -> [Stored] {
        zip(row, columns).map { value, column in
          KeptCell(value).lend { column.rule.value(of: $0).map(Stored.init) } ?? value
        }
      }
      return StoredReach(
        columns: columns.map(\.name), only: only?.map(converted), except: except.map(converted),
        endsAtMember: table.readsManyMembers && fields == [.source])
    }
  }
}
