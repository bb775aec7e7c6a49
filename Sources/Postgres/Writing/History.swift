import Model
import Tables

/// `TABLE_history`: every version of each row, with the times between which it was current.
struct History {
  private typealias Pair = (version: PostgresTable.Column, current: PostgresTable.Column)

  private let table: PostgresTable
  private let versions: PostgresTable
  private let layout: TableLayout
  private let now: Instant
  let typing: ColumnTyping

  static let timeType: String = "timestamp with time zone"

  /// Call it once the table's columns have their types.
  init(of table: PostgresTable, layout: TableLayout, for write: TableWrite, beside state: PostgresState)
    throws
  {
    let versions: PostgresTable = try state.open(write.table, suffix: "_history")
    self.table = table
    self.versions = versions
    self.layout = layout
    now = write.now
    guard versions.id == nil || versions[TableJob.historyTimes].count == TableJob.historyTimes.count else {
      throw Failure.notAHistory(write.table.historyTable)
    }
    typing = ColumnTyping(versions, for: write, mixed: [])
    let columns: [PostgresTable.Column] = table[layout.names]
    try typing.widen(
      columns.filter { versions[$0.name]?.declaration != $0.declaration }.map {
        ($0.name, $0.holdings)
      })
    try versions.add(
      columns.filter { versions[$0.name] == nil }.map { ($0.name, $0.declaration) }
        + (versions.id == nil ? TableJob.historyTimes.map { ($0, History.timeType) } : []))
    if isNew { try versions.identifyByAllValues() }
  }

  /// Whether the table of versions had to be made.
  var isNew: Bool { versions.wasJustMade }

  /// Makes the open versions match the table, whatever has happened to it since they were written. `keys` is a query
  /// for those to look at.
  func catchUp(among keys: String? = nil) throws {
    let all: [Pair] = Array(zip(versions[layout.names], table[layout.names]))
    let key: [Pair] = Array(zip(versions[layout.keyNames], table[layout.keyNames]))
    // A history keeps a wider type when the table narrows.
    func value(_ pair: Pair, in alias: String) -> String {
      pair.version.declaration == pair.current.declaration
        ? "\(alias).\(pair.current.quoted)" : "\(pair.current.text(in: alias))::\(pair.version.declaration)"
    }
    func hasKey(of alias: String) -> String {
      key.map { "h.\($0.version.quoted) = \(value($0, in: alias))" }.allOf
    }
    func row(_ text: (Pair) -> String) -> String {
      "ROW(\(all.map { $0.version.ownType == nil ? text($0) + "::text" : text($0) }.list))"
    }
    let isCurrent: String =
      key.map { "t.\($0.current.quoted) = k.\($0.current.quoted)" }.allOf
    try table.connection.execute(
      """
      UPDATE \(versions.quoted) AS h SET _valid_to = \(now.literal) WHERE h._valid_to IS NULL
        \(keys.map { "AND EXISTS (SELECT FROM (\($0)) AS k WHERE \(hasKey(of: "k")))" } ?? "")
        AND NOT EXISTS (SELECT FROM \(table.quoted) AS t
          WHERE \(hasKey(of: "t")) AND \(row { "h." + $0.version.quoted }) IS NOT DISTINCT FROM \(row { value($0, in: "t") }));
      INSERT INTO \(versions.quoted) (\(all.map(\.version.quoted).list), _valid_from)
      SELECT \(all.map { value($0, in: "t") }.list), \(now.literal) FROM \(table.quoted) AS t
      WHERE \(keys.map { "EXISTS (SELECT FROM (\($0)) AS k WHERE \(isCurrent)) AND" } ?? "")
        NOT EXISTS (SELECT FROM \(versions.quoted) AS h WHERE \(hasKey(of: "t")) AND h._valid_to IS NULL)
      """)
    try Indexes(of: versions).keep(.versions, on: versions[layout.keyNames + ["_valid_to"]])
  }
}
