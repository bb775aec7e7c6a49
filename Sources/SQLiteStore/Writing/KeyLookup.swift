import Formats
import Model
import SQLite
import Tables

/// Finds the stored row that has an incoming row's key, and says whether the two differ.
///
/// Sources mostly keep their order from run to run, so it first tries the row after the last one
/// that it found, which saves the two searches of a lookup by key.
final class KeyLookup {
  typealias Found = (row: Int64, differs: Bool)

  private let layout: TableLayout
  private let byKey: Statement
  private let inOrder: Statement

  /// For each key column, whether it holds both numbers and text, so that 5 must also find "5".
  private let isMixed: [Bool]
  @exclusivity(unchecked) private var hasCandidate: Bool = false
  @exclusivity(unchecked) private var lastFound: Int64 = 0

  /// How many rows were not the next in order.
  @exclusivity(unchecked) private(set) var searches: Int = 0

  /// Where the row number is in a result. A result can be no wider than a table can, so in the
  /// widest of tables it takes a query of its own.
  private let rowColumn: Int?
  private let rowByKey: Statement

  init(layout: TableLayout, schema: TableSchema) throws {
    self.layout = layout
    let row: String = try schema.rowNumber
    isMixed = layout.keyNames.map { schema[$0]?.affinity == Affinity.none }
    let match: String = zip(layout.keyNames, isMixed).map {
      "\($0.quotedName) COLLATE BINARY \($1 ? "IN (?, ?)" : "= ?")"
    }.joined(separator: " AND ")
    rowColumn = layout.columns.count < Limits.columns ? layout.columns.count : nil
    let select: String =
      "SELECT \(layout.nameList)\(rowColumn == nil ? "" : ", " + row) FROM \(schema.quoted)"
    byKey = try schema.database.prepare("\(select) WHERE \(match)")
    inOrder = try schema.database.prepare("\(select) WHERE \(row) > ? ORDER BY \(row)")
    rowByKey = try schema.database.prepare("SELECT \(row) FROM \(schema.quoted) WHERE \(match)")
  }

  func find(_ values: UnsafeBufferPointer<Value>) throws -> Found? {
    if hasCandidate, let rowColumn, layout.key.allSatisfy({ inOrder.value(at: $0).isSame(as: values[$0]) }) {
      lastFound = inOrder.integer(at: rowColumn)
      let differs: Bool = differs(values, from: inOrder)
      hasCandidate = try inOrder.step()
      return (lastFound, differs)
    }
    searches &+= 1
    defer { byKey.reset() }
    guard try search(byKey, for: values) else { return nil }
    let row: Int64 = try rowColumn.map(byKey.integer) ?? rowNumber(of: values)
    // Two neighbours in a row suggest that the order has been found again.
    if row == lastFound &+ 1 {
      inOrder.reset()
      inOrder.bind(Value.integer(row), at: 0)
      hasCandidate = try inOrder.step()
    }
    lastFound = row
    return (row, differs(values, from: byKey))
  }

  /// Lets go of the table, which must happen before any stored row is changed.
  func close() { inOrder.reset() }

  private func differs(_ values: UnsafeBufferPointer<Value>, from stored: Statement) -> Bool {
    for index in 0..<values.count where !stored.value(at: index).isSame(as: values[index]) { return true }
    return false
  }

  private func rowNumber(of values: UnsafeBufferPointer<Value>) throws -> Int64 {
    defer { rowByKey.reset() }
    return try search(rowByKey, for: values) ? rowByKey.integer(at: 0) : 0
  }

  private func search(_ statement: Statement, for values: UnsafeBufferPointer<Value>) throws -> Bool {
    var parameter: Int = 0
    for position in layout.key.indices {
      let value: Value = values[layout.key[position]]
      statement.bind(value, at: parameter)
      parameter += 1
      guard isMixed[position] else { continue }
      switch value {
      case .integer(let number): try statement.bind(Stored.text(String(number)), at: parameter)
      case .text(let bytes):
        statement.bind(Numbers.canonicalInteger(bytes).map(Value.integer) ?? value, at: parameter)
      case .null, .real, .blob: statement.bind(value, at: parameter)
      }
      parameter += 1
    }
    return try statement.step()
  }
}
