import Bytes
import Model
import OS

/// Reads a child table's records out of its parents' lists. Each parent's list becomes one line of JSON, so
/// that a record's line tells its parent.
package final class ChildRecords {
  private let order: ReadingOrder
  private let list: NestedList
  private let lines: Spool
  private let workFolder: String
  private let stop: StopSignal
  private var pending: ByteBuffer = ByteBuffer()
  private var line: Int = 0

  package init(in list: NestedList, as order: ReadingOrder, workFolder: String, stop: StopSignal) {
    self.list = list
    self.order = order
    self.workFolder = workFolder
    self.stop = stop
    lines = Spool(in: workFolder)
  }

  /// Parents come in rising order. A value that is no list is a list of one, as XML has it.
  package func add(_ value: Cell, ofParent ordinal: Int) throws {
    let bytes: UnsafeBufferPointer<UInt8> = value.bytes.unpadded
    guard value.kind != .null, let first: UInt8 = bytes.first, !bytes.elementsEqual("{}".utf8) else { return }
    let isContainer: Bool = first == UInt8(ascii: "[") || first == UInt8(ascii: "{")
    guard !isContainer || ChildRecords.isJSON(bytes) else {
      throw FormatError(
        "`\(list.outerPath.excerpt())` is not a list of records: `\(String(utf8: bytes.prefix(400)).excerpt())`",
        hint: "check `records`")
    }
    pending.append(repeatElement(10, count: ordinal - line))
    line = ordinal
    let isWrapped: Bool = first != UInt8(ascii: "[") && list.innerPath == "."
    if isWrapped { pending.append("[".utf8) }
    if isContainer || !value.kind.isTypedText && value.kind != .date {
      pending.append(bytes.lazy.map { $0 == 10 ? 32 : $0 })
    } else {
      pending.append(String(utf8: value.bytes).json.text.utf8)
    }
    if isWrapped { pending.append("]".utf8) }
    if pending.count > Spool.chunkSize { try flush() }
  }

  /// Each row starts with its parent's key, and has the parent's ordinal for its line. `format` is
  /// the parents'.
  package func read(
    from format: (any RecordFormat.Type)?, parentKey fields: [Field],
    values: (_ parent: Int) throws -> [KeptCell]
  ) throws -> (rows: StagedRows, warnings: [Warning]) {
    let (own, warnings) = try parse()
    let hasTypes: Bool = ChildRecords.format(under: format).hasTypes
    let rows = StagedRows(workFolder: workFolder, stop: stop)
    let keyFields: [Int] = try fields.map { try rows.index(of: $0) }
    let targets: [Int] = try own.fields.map { try rows.index(of: $0) }
    try rows.noteNulls(in: own.nullFields)
    let classifier = PlainClassifier(order.options, commasSeparate: true)
    var parent: (ordinal: Int, key: [KeptCell]) = (-1, [])
    let cursor: RowCursor = try own.cursor()
    while try cursor.next() {
      if parent.ordinal != cursor.line - 1 { parent = (cursor.line - 1, try values(cursor.line - 1)) }
      let mark: Int = rows.beginRow(line: parent.ordinal)
      for (cell, field) in zip(parent.key, keyFields) {
        cell.text.withUnsafeBufferPointer { rows.add($0, as: cell.kind, to: field) }
      }
      for (cell, field) in zip(cursor.cells, targets) where cell.kind != .null {
        rows.add(
          cell.bytes, as: hasTypes || !cell.kind.isTypedText ? cell.kind : classifier.kind(of: cell.bytes),
          to: field)
      }
      try rows.endRow(mark)
    }
    return (rows, warnings)
  }

  /// XML has no types, but JSON in a cell of CSV does.
  package static func format(under parents: (any RecordFormat.Type)?) -> any RecordFormat.Type {
    parents.flatMap { $0.hasTypes || $0.hasHeader ? nil : $0 } ?? JSONFormat.self
  }

  private func parse() throws -> (rows: StagedRows, warnings: [Warning]) {
    try flush()
    let rows = StagedRows(workFolder: workFolder, stop: stop)
    let nesting = NestedValues(of: order.nested, beside: rows)
    var order: ReadingOrder = order
    order.probes = nesting.probes
    order.mayLackRecords = true
    let window = try TextWindow(VerbatimText(body: lines, offset: 0), size: TextWindow.usualSize, stop: stop)
    let reader = try JSONReader(
      JSONStream(window), order: order, records: list.innerPath, isListed: nil, rows: rows)
    if case .names(let names) = order.options.header { reader.nameListItems(names) }
    do {
      if lines.size > 0 { try reader.read() }
    } catch let mismatch as ShapeMismatch {
      throw FormatError(
        "a record's `\(list.outerPath.excerpt())` has \(mismatch.found)", hint: "check `records`")
    }
    let respelled: StagedRows = try Respelling(nulls: order.options.nulls, types: order.options.types).apply(
      to: rows)
    return (try nesting.adding(to: respelled), nesting.warnings)
  }

  private func flush() throws {
    try lines.append(UnsafeRawBufferPointer(pending.bytes))
    pending.count = 0
  }

  private static func isJSON(_ bytes: UnsafeBufferPointer<UInt8>) -> Bool {
    JSONScanner.over(bytes) { (try? $0.value(depth: 0)) != nil && $0.peek() == 0 && $0.position == $0.end }
  }
}
