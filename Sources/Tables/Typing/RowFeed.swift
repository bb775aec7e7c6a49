import Formats
import Model
import Running

/// Some parts of a list have records that don't fit the table. Nothing has been written.
struct UnfitParts: Detour {
  let faults: [(part: Int, failure: Failure)]
}

/// Goes through a run's staged rows, giving each as the values of the table's columns.
package final class RowFeed {
  /// Whether a row meets the job's `where`.
  package typealias Condition = (UnsafeBufferPointer<Value>) throws -> Bool

  private struct Source {
    /// Negative where the column's value is the same in every row.
    let field: Int
    let rule: ColumnRule
  }

  package let layout: TableLayout
  private let table: TableJob
  private let combined: CombinedRows
  private let omissions: Omissions?
  private let condition: Condition?
  private let sources: [Source]
  private let fields: [Int]
  private let storage: UnsafeMutableBufferPointer<Value>
  private let time: UnsafeMutableBufferPointer<UInt8>
  @exclusivity(unchecked) private var cursor: RowCursor

  /// Whether the current row meets `where`.
  @exclusivity(unchecked) package private(set) var isWanted: Bool = true

  package init(_ load: TableLoad, layout: TableLayout, condition: Condition?, time now: Instant) throws {
    cursor = try load.rows.cursor()
    table = load.table
    combined = load.combined
    omissions = load.omissions
    self.layout = layout
    self.condition = condition
    sources = layout.columns.map { Source(field: $0.field ?? -1, rule: $0.rule) }
    fields = sources.map(\.field)
    time = .allocate(capacity: now.iso.utf8.count)
    _ = time.initialize(from: now.iso.utf8)
    storage = .allocate(capacity: layout.columns.count)
    _ = storage.initialize(
      from: layout.columns.map { [time] in $0.isTime ? .text(UnsafeBufferPointer(time)) : .null })
  }

  deinit {
    storage.deallocate()
    time.deallocate()
  }

  /// The current row. Its text lasts for `rowsLeftInBlock` more rows.
  package var values: UnsafeBufferPointer<Value> { UnsafeBufferPointer(storage) }
  package var count: Int { combined.rows.count }
  package var ordinal: Int { cursor.ordinal }
  package var rowsLeftInBlock: Int { cursor.rowsLeftInBlock }
  package var hasCondition: Bool { condition != nil }
  package var place: String { combined.place(ofRow: cursor.ordinal, line: cursor.line) }

  /// Which of the earlier runs, counted from 1, read the current row. Nil if this one did.
  package var earlierRun: Int? { combined.earlierRun(ofRow: cursor.ordinal, line: cursor.line) }

  package var hasWholeKey: Bool { layout.key.allSatisfy { !storage[$0].isNull } }

  /// As `id = 5`, for a message.
  package var keyText: String {
    layout.key.map { "\(layout.columns[$0].name) = \(Stored(storage[$0]).shown.text.excerpt())" }.joined(
      separator: ", ")
  }

  /// As it was staged, for a field that has no column.
  func cell(ofField index: Int) -> Cell { cursor.cells[index] }

  /// As it was staged. Null if the column has no field.
  @inline(__always) package func cell(ofColumn index: Int) -> Cell {
    fields[index] < 0 ? .null : cursor.cells[fields[index]]
  }

  /// Adds the current row as it was staged.
  func copyRow(to rows: StagedRows, with extras: [(field: Int, kind: CellKind, text: [UInt8])]) throws {
    try rows.add(cursor, with: extras)
  }

  /// Whether the current record leaves out one of the properties in its load's `omissions`.
  func omits(_ property: Int) -> Bool {
    omissions.map { $0.says(cursor.cells[$0.field], lacks: property) } ?? false
  }

  /// Whether the current record says which children its key has. `omitted` is their property, if some records omit it.
  package func speaksOfChildren(in omitted: Int?) -> Bool {
    hasWholeKey && (!isWanted || omitted.map(omits) != true)
  }

  package func rewind() throws { cursor = try combined.rows.cursor() }

  /// Moves to the next row, wanted or not. Returns false after the last.
  package func next() throws -> Bool { try advance(to: cursor.ordinal &+ 1) }

  package func nextWanted() throws -> Bool {
    while try next() { if isWanted { return true } }
    return false
  }

  package func advance(to ordinal: Int) throws -> Bool {
    guard try cursor.advance(to: ordinal) else { return false }
    let cells: UnsafeMutableBufferPointer<Cell> = cursor.cells
    var misfit: Int?
    sources.withUnsafeBufferPointer { sources in
      for index in 0..<sources.count where sources[index].field >= 0 {
        let cell: Cell = cells[sources[index].field]
        let value: Value? = sources[index].rule.value(of: cell)
        if value == nil { misfit = misfit ?? index }
        storage[index] = value ?? .text(cell.bytes)
      }
    }
    // A row that `where` leaves out may be as odd as it likes.
    if let condition { isWanted = try condition(values) }
    if isWanted, misfit != nil || !hasWholeKey { throw fault(misfit: misfit) }
    return true
  }

  /// Throws the first fault of each part that has one, so that the others can land without them.
  func checkParts(fault: (RowFeed) -> Failure?) throws {
    var faults: [(part: Int, failure: Failure)] = []
    while true {
      do {
        guard try next() else { break }
        if isWanted, let failure: Failure = fault(self) { throw failure }
      } catch let failure as Failure where failure.stage == .validate {
        if case let part = combined.part(ofRow: ordinal, line: cursor.line), faults.last?.part != part {
          faults.append((part, table.named(in: failure)))
        }
      }
    }
    guard faults.isEmpty else { throw UnfitParts(faults: faults) }
    try rewind()
  }

  private func fault(misfit: Int?) -> Failure {
    guard let misfit else {
      let name: String = layout.key.first { storage[$0].isNull }.map { layout.columns[$0].name } ?? ""
      return Failure(
        .validate, .data, "\(place) has no value for the key `\(name)`",
        hint:
          "choose a key that every record has, or leave such records out with `where: \(name) IS NOT NULL`")
    }
    let column: TableLayout.Column = layout.columns[misfit]
    let type: String =
      column.rule.isDate ? "pattern of its dates" : "type \(column.rule.forced?.rawValue ?? "")"
    return Failure(
      .validate, .data,
      "\(place): `\(column.name)` is \(Stored(storage[misfit]).json.text.excerpt()), which doesn't fit the \(type)",
      hint: column.field.map { column.rule.isUnread(cursor.cells[$0].kind) } == true
        ? "set `decimal` or `thousands` to say how its numbers are written"
        : "change its entry in `types`, list that text in `nulls`, or leave such records out with `where`")
  }
}
