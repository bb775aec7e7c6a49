import Model
import SQLite
import Tables

/// Names the first rows that a merge changes, by their keys. It looks only those up, so it costs the
/// same however many there are.
struct RowNames {
  private let schema: TableSchema
  private let layout: TableLayout
  private let stored: Statement
  private var updates: [(row: Int64, change: Change)] = []
  private var others: ChangeList = ChangeList()

  var list: ChangeList { updates.reduce(into: others) { $0.add($1.change) } }

  init(schema: TableSchema, layout: TableLayout) throws {
    self.schema = schema
    self.layout = layout
    stored = try schema.database.prepare(
      "SELECT \(layout.nameList) FROM \(schema.quoted) WHERE \(schema.rowNumber) = ?")
  }

  /// Of the first of these rows that the table has.
  func keys(of rows: RowSet, except spared: RowSet = RowSet()) throws -> [String] {
    let columns: String = layout.keyNames.map(\.quotedName).joined(separator: ", ")
    let query: String = "SELECT \(columns) FROM \(schema.quoted) WHERE \(try schema.rowNumber) = ?"
    return try rows.first(Change.limit) { !spared.contains($0) }.compactMap { row in
      try schema.database.rows(query, row).first.map { Change.name(ofKey: $0.values) }
    }
  }

  mutating func note(_ action: Change.Action, _ rows: RowSet, except spared: RowSet = RowSet()) throws {
    for key in try keys(of: rows, except: spared) { others.add(Change(action, key, in: schema.name)) }
  }

  /// Call it before the row is given these values.
  mutating func noteUpdate(of row: Int64, to values: UnsafeBufferPointer<Value>) throws {
    guard updates.count < Change.limit else { return }
    stored.bind(Value.integer(row), at: 0)
    defer { stored.reset() }
    guard try stored.step() else { return }
    let columns: [String] = values.indices.filter { !stored.value(at: $0).isSame(as: values[$0]) }.map {
      layout.columns[$0].name
    }
    let name: String = Change.name(ofKey: layout.key.map { Stored(values[$0]) })
    updates.append((row, Change(.updated, name, in: schema.name, columns: columns)))
  }

  mutating func withdrawUpdate(of row: Int64) { updates.removeAll { $0.row == row } }
}
