import Model
import SQLite

/// Names the first rows that a merge changes, by their keys. It looks only those up, so it costs the
/// same however many there are.
struct RowNames {
  private let schema: TableSchema
  private let layout: TableLayout
  private let stored: Statement
  private var updatedRows: Int = 0
  private(set) var list: ChangeList = ChangeList()

  init(schema: TableSchema, layout: TableLayout) throws {
    self.schema = schema
    self.layout = layout
    stored = try schema.database.prepare(
      "SELECT \(layout.nameList) FROM \(schema.quoted) WHERE \(schema.rowNumber) = ?")
  }

  /// Of the first of these rows that the table has. A key of several columns is a JSON list.
  func keys(of rows: RowSet, except others: RowSet = RowSet()) throws -> [String] {
    let columns: String = layout.keyNames.map(\.quotedName).joined(separator: ", ")
    let query: String = "SELECT \(columns) FROM \(schema.quoted) WHERE \(try schema.rowNumber) = ?"
    return try rows.first(Change.limit) { !others.contains($0) }.compactMap { row in
      try schema.database.rows(query, row).first.map { RowNames.name($0.values) }
    }
  }

  mutating func note(_ action: Change.Action, _ rows: RowSet, except others: RowSet = RowSet()) throws {
    for key in try keys(of: rows, except: others) { list.add(Change(action, key, in: schema.name)) }
  }

  /// Call it before the row is given these values.
  mutating func noteUpdate(of row: Int64, to values: UnsafeBufferPointer<Value>) throws {
    guard updatedRows < Change.limit else { return }
    updatedRows += 1
    stored.bind(Value.integer(row), at: 0)
    defer { stored.reset() }
    guard try stored.step() else { return }
    let columns: [String] = values.indices.filter { !stored.value(at: $0).isSame(as: values[$0]) }.map {
      layout.columns[$0].name
    }
    list.add(
      Change(
        .updated, RowNames.name(layout.key.map { Stored(values[$0]) }), in: schema.name, columns: columns))
  }

  private static func name(_ key: [Stored]) -> String {
    key.count == 1 ? key[0].json.scalarText ?? "null" : key.json.text
  }
}
