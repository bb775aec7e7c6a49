import Model
import Tables

/// Makes a table without a key hold what the staged rows hold. The two are compared as multisets, by digest, so that
/// only rows that really came and went are written.
struct Replacement {
  let rows: RowCopy
  let write: TableWrite

  /// The ordinal of each staged row that the table lacks, and the place of each stored row that the run lacks.
  private static let unmatched: String = "pg_temp._freshet_unmatched"

  private var table: PostgresTable { rows.table }

  /// `scope` is a condition for the rows that may be removed; with none, new rows are only added.
  func replace(within scope: String?) throws -> Changes {
    let connection: Connection = table.connection
    func digest(_ alias: String) -> String {
      "sha256(convert_to(ROW(\(rows.columns.map { "\(alias).\($0.quoted)" }.list))::text, 'UTF8')) AS digest"
    }
    func stored(where condition: String, isOwn: Bool) -> String {
      "SELECT t.tableoid AS relation, t.ctid AS place, \(isOwn) AS own, \(digest("t")) FROM \(table.quoted) AS t WHERE \(condition)"
    }
    var compared: [String] = [stored(where: scope ?? RowScope.everyRow, isOwn: scope != nil)]
    // Then some of the run's rows may be stored outside the scope.
    if let scope, write.coverage.hasPartialRows {
      compared.append(stored(where: "NOT \(scope)", isOwn: false))
    }
    try connection.makeTemporary(
      Replacement.unmatched,
      as: """
        SELECT ordinal, relation, place, own, hashtextextended(digest::text || copy, 0) AS id FROM (
          SELECT *, row_number() OVER (PARTITION BY digest ORDER BY ordinal) AS copy
          FROM (SELECT _freshet_ordinal AS ordinal, \(digest("s")) FROM \(RowCopy.staged) AS s) AS s) AS s
        FULL JOIN (
          SELECT *, row_number() OVER (PARTITION BY digest ORDER BY own, place) AS copy
          FROM (\(compared.joined(separator: " UNION ALL "))) AS t) AS t USING (digest, copy)
        WHERE ordinal IS NULL OR place IS NULL
        """)
    let doomed = try DoomedRows(of: table)
    try doomed.addMissing(
      "SELECT relation, place, id FROM \(Replacement.unmatched) WHERE own", asFarAs: write.confirmation)
    var changes = try Changes(
      added: connection.count("\(Replacement.unmatched) WHERE ordinal IS NOT NULL"), removed: doomed.count())
    if changes.removed > 0 {
      try write.checkReplacement(changes, of: table.count(), usersColumn: filledUsersColumn()) { limit in
        try connection.rows("SELECT place FROM \(DoomedRows.name) ORDER BY 1 LIMIT \(limit)").map {
          "ctid \($0["place"].text ?? "")"
        }
      }
      try doomed.remove(changes.removed, guard: write.deletionGuard)
    }
    try connection.execute("ANALYZE \(Replacement.unmatched) (ordinal)")
    changes.added = try rows.insert(
      from: "\(RowCopy.staged) WHERE _freshet_ordinal IN (SELECT ordinal FROM \(Replacement.unmatched))",
      changes.added,
      for: write)
    return changes
  }

  private func filledUsersColumn() throws -> String? {
    let owned: Set<Int> = Set(rows.columns.map(\.number))
    return try table.columns.first { column in
      guard !owned.contains(column.number), !column.isGenerated, !column.isCounter else { return false }
      return try table.connection.hasRow(
        """
        SELECT FROM \(table.quoted) AS t WHERE \(DoomedRows.isListed) AND t.\(column.quoted) IS NOT NULL
          AND t.\(column.quoted)::text IS DISTINCT FROM (\(column.defaultValue ?? "NULL"))::\(column.declaration)::text
        """)
    }?.name
  }
}
