import Model
import Running
import Tables

/// The stored rows that a run is about to remove, in a temporary table.
struct DoomedRows {
  private let table: PostgresTable

  /// A row's place in its table, and a number that is the same for it in another transaction.
  static let name: String = "pg_temp._freshet_doomed"

  /// For a stored row `t`.
  static let isListed: String = RowScope.isListed(in: name)

  init(of table: PostgresTable) throws {
    self.table = table
    try table.connection.makeTemporary(DoomedRows.name, columns: RowScope.placeColumns + ["id bigint"])
  }

  /// `query` gives rows that the source seems to have lost, with the columns of `name`.
  func addMissing(_ query: String, asFarAs confirmation: Confirmation) throws {
    let connection: Connection = table.connection
    guard try connection.execute("INSERT INTO \(DoomedRows.name) \(query)") > 0, confirmation.isNeeded else {
      return
    }
    var missing = RowSet()
    try connection.forEach("SELECT id FROM \(DoomedRows.name)") {
      missing.insert(Int64($0["id"].integer ?? 0))
    }
    let gone: RowSet = try confirmation.confirmed(among: missing)
    var spared: [String] = []
    missing.forEachRow { if !gone.contains($0) { spared.append(String($0)) } }
    try connection.execute("DELETE FROM \(DoomedRows.name) WHERE id = ANY ('{\(spared.list)}'::bigint[])")
  }

  /// Call it once all are listed.
  func count() throws -> Int {
    let count: Int = try table.connection.count(
      "(SELECT DISTINCT relation, place FROM \(DoomedRows.name)) AS rows")
    if count > 0 { try table.connection.execute("ANALYZE \(DoomedRows.name)") }
    return count
  }

  func remove(_ expected: Int, guard deletionGuard: DeletionGuard) throws {
    let heir: Stored = try table.connection.value(
      """
      SELECT oid::regclass::text FROM pg_class
      WHERE oid IN (SELECT relation FROM \(DoomedRows.name) WHERE relation <> \(table.id ?? 0)) AND NOT relispartition LIMIT 1
      """)
    if let name: String = heir.text {
      try deletionGuard.refuse(
        "this run would remove rows from \(name.excerpt(130)), which inherits from `\(table.name.excerpt())`")
    }
    let count: Int = try table.connection.execute(
      "DELETE FROM \(table.quoted) AS t WHERE \(DoomedRows.isListed)")
    // A row that someone else changes meanwhile moves to another place.
    guard count != expected else { return }
    throw Failure(
      .persist, .storage,
      "only \(count.grouped) of \(expected.counted("row")) could be removed from `\(table.name.excerpt())`",
      hint:
        "someone changed them during the run, which the next one mends, or a trigger, rule or policy holds them"
    )
  }
}
