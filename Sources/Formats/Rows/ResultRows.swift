import Model

/// Stages the rows of a database's result, whose values come with their types.
package final class ResultRows {
  private let order: ReadingOrder
  private let rows: StagedRows
  private let noteSize: (Int) throws -> Void
  private var probes: [(column: Int, probe: Probe)] = []
  private var size: Int = 0
  private var notedSize: Int = 0
  private var rowSize: Int = 0

  /// `noteSize` gets the bytes so far, every so often.
  package init(as order: ReadingOrder, into rows: StagedRows, noteSize: @escaping (Int) throws -> Void) {
    self.order = order
    self.rows = rows
    self.noteSize = noteSize
  }

  /// Call it once, before the first row.
  package func name(_ columns: [String]) throws {
    var occurrences: [[UInt8]: Int] = [:]
    for name in columns {
      occurrences[Array(name.utf8), default: 0] += 1
      _ = try rows.field(path: [name], occurrence: occurrences[Array(name.utf8)] ?? 1)
    }
    probes = try order.probes.map { probe in
      guard let column: Int = columns.firstIndex(where: { $0.folded == probe.path.folded }) else {
        throw FormatError(
          "the query gives no column `\(probe.path.excerpt())`, which `cursor` names",
          hint: "select it; the query gives \(columns.map { $0.excerpt() }.listed())")
      }
      return (column, probe)
    }
  }

  /// `fill` calls `add` for the row's values.
  package func addRow(_ fill: () throws -> Void) throws {
    let mark: Int = rows.beginRow(line: rows.count + 1)
    rowSize = StagedRows.headerSize
    try fill()
    try rows.endRow(mark)
    size += rowSize
    guard size - notedSize >= 1 << 16 else { return }
    notedSize = size
    try noteSize(size)
  }

  package func add(_ bytes: UnsafeBufferPointer<UInt8>, as kind: CellKind, to column: Int) throws {
    rowSize += bytes.count
    guard rowSize <= Limits.recordBytes else {
      throw FormatError(
        "row \((rows.count + 1).grouped) is larger than \(Limits.recordBytes.asByteSize)",
        hint: "leave its large values out of the query")
    }
    rows.add(bytes, as: kind, to: column)
    for watched in probes where watched.column == column {
      watched.probe.observe(Cell(kind: kind, bytes: bytes), rows.count)
    }
  }

  package func add(_ text: String, as kind: CellKind, to column: Int) throws {
    var text: String = text
    try text.withUTF8 { try add($0, as: kind, to: column) }
  }

  package func add(_ value: Value, to column: Int) throws {
    switch value {
    case .null: try add(Cell.null.bytes, as: .null, to: column)
    case .text(let bytes): try add(bytes, as: .text, to: column)
    case .blob(let bytes): try add(bytes, as: .blob, to: column)
    case .real(let number): try add(number.description, as: .real, to: column)
    case .integer(let number):
      try add(
        String(number), as: number.magnitude > Numbers.largestExactInteger ? .wideInteger : .integer,
        to: column)
    }
  }

  /// With the job's `nulls` and dates applied.
  package func finish() throws -> StagedRows {
    try noteSize(size)
    return try Respelling(nulls: order.options.nulls, types: order.options.types).apply(to: rows)
  }
}
