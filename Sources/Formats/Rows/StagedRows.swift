import Bytes
import Model
import OS

/// A run's records, read and checked but not yet stored. Every format's reader writes here, and the
/// table is written from here, so neither side knows the other.
///
/// Rows go to a spool in blocks. A block starts with its size and row count, a row with its size and
/// line, and a cell with its field, kind and size. Sizes leave out their own headers.
package final class StagedRows {
  package private(set) var fields: [Field] = []
  package private(set) var count: Int = 0

  private var indexes: [Field.Identity: Int] = [:]
  private let seenKinds: UnsafeMutablePointer<KindSet> = .allocate(capacity: StagedRows.fieldLimit)
  private var block: ByteBuffer = ByteBuffer(capacity: 4096)
  private var rowsInBlock: Int = 0
  private let spool: Spool
  let workFolder: String
  let stop: StopSignal

  static let headerSize: Int = 8

  /// In a cell's header, a size that says the true one follows.
  static let longCell: Int = 255
  private static let blockSize: Int = 128 << 10

  /// Leaves room for fields that get no column.
  private static let fieldLimit: Int = Limits.columns * 2

  /// With `isOneOfMany`, it keeps no whole block in memory.
  package init(workFolder: String, stop: StopSignal, isOneOfMany: Bool = false) {
    spool = Spool(
      in: workFolder, memoryLimit: isOneOfMany ? StagedRows.blockSize - 1 : Spool.usualMemoryLimit)
    self.workFolder = workFolder
    self.stop = stop
    block.count = StagedRows.headerSize
  }

  deinit { seenKinds.deallocate() }

  package func kinds(ofField index: Int) -> KindSet { seenKinds[index] }

  /// The field's index, which is new the first time that it is asked for.
  package func field(path: [String], occurrence: Int = 1, name: String? = nil) throws(FormatError) -> Int {
    try index(
      of: Field(
        identity: Field.Identity(path: path, occurrence: occurrence),
        name: name ?? path.joined(separator: "_")))
  }

  func requireValues(ofField index: Int) { fields[index].needsValues = true }

  /// Reads the rows from the first. Add none while it is in use.
  package func cursor() throws -> RowCursor {
    try flush()
    return RowCursor(blocks: spool, fieldCount: fields.count, stop: stop)
  }

  /// The blocks as they lie in the spool.
  func blocks() throws -> Spool {
    try flush()
    return spool
  }

  /// Adds another's rows, each with the same extra cells. `extras` names fields of this one.
  package func absorb(
    _ other: StagedRows,
    adding extras: (StagedRows) throws -> [(field: Int, kind: CellKind, text: [UInt8])] = { _ in [] }
  ) throws {
    try absorb(other.cursor(), fields: other.fields, adding: extras)
    try noteNulls(in: other.nullFields)
  }

  /// Those that some record has as null. Such a field is there, unlike one that no record has.
  var nullFields: [Field] { fields.indices.filter { seenKinds[$0].contains(.null) }.map { fields[$0] } }

  func noteNulls(in fields: [Field]) throws {
    for field in fields { seenKinds[try index(of: field)].insert(.null) }
  }

  /// Adds some of another's rows. A field that they don't fill gets no column.
  package func absorb(_ other: StagedRows, only ranges: [Range<Int>]) throws {
    let targets: [Int] = try other.fields.map { try index(of: $0) }
    for target in targets { requireValues(ofField: target) }
    let cursor: RowCursor = try other.cursor()
    for ordinal in ranges.joined() where try cursor.advance(to: ordinal) {
      try endRow(beginRow(copying: cursor, to: targets))
    }
  }

  /// One with the same fields, and no rows yet.
  package func emptyCopy() throws -> StagedRows {
    let copy = StagedRows(workFolder: workFolder, stop: stop, isOneOfMany: true)
    for field in fields { _ = try copy.index(of: field) }
    try copy.noteNulls(in: nullFields)
    return copy
  }

  /// Adds a row of the one that it is an `emptyCopy` of.
  package func add(_ cursor: RowCursor, with extras: [(field: Int, kind: CellKind, text: [UInt8])] = [])
    throws
  {
    let mark: Int = beginRow(copying: cursor, to: cursor.cells.indices)
    for extra in extras { extra.text.withUnsafeBufferPointer { add($0, as: extra.kind, to: extra.field) } }
    try endRow(mark)
  }

  func beginRow(copying cursor: RowCursor, to targets: some Sequence<Int>) -> Int {
    let mark: Int = beginRow(line: cursor.line)
    for (cell, target) in zip(cursor.cells, targets) where cell.kind != .null {
      add(cell.bytes, as: cell.kind, to: target)
    }
    return mark
  }

  func absorb(
    _ cursor: RowCursor, fields: [Field],
    adding extras: (StagedRows) throws -> [(field: Int, kind: CellKind, text: [UInt8])]
  ) throws {
    var targets: [Int] = []
    for field in fields { targets.append(try index(of: field)) }
    guard try cursor.next() else { return }
    // After the records' own fields, so that those keep their names.
    let extras: [(field: Int, kind: CellKind, text: [UInt8])] = try extras(self)
    repeat {
      let mark: Int = beginRow(copying: cursor, to: targets)
      for extra in extras { extra.text.withUnsafeBufferPointer { add($0, as: extra.kind, to: extra.field) } }
      try endRow(mark)
    } while try cursor.next()
  }

  /// Returns a mark for `endRow` or `abandonRow`.
  @inline(__always) func beginRow(line: Int) -> Int {
    (block.reserve(StagedRows.headerSize) + 4).store(min(line, Int(UInt32.max)))
    defer { block.count &+= StagedRows.headerSize }
    return block.count
  }

  func abandonRow(_ mark: Int) { block.count = mark }

  @inline(__always) func endRow(_ mark: Int) throws {
    (block.start + mark).store(block.count &- mark &- StagedRows.headerSize)
    rowsInBlock &+= 1
    count &+= 1
    if block.count >= StagedRows.blockSize { try flush() }
  }

  @inline(__always) func add(_ bytes: UnsafeBufferPointer<UInt8>, as kind: CellKind, to field: Int) {
    add(to: field, atMost: bytes.count) { destination in
      if let source: UnsafePointer<UInt8> = bytes.baseAddress {
        destination.initialize(from: source, count: bytes.count)
      }
      return (kind, bytes.count)
    }
  }

  /// For a value that is rewritten on its way in. A later cell of the same field replaces an earlier.
  @inline(__always)
  func add(
    to field: Int, atMost limit: Int,
    writing write: (UnsafeMutablePointer<UInt8>) -> (kind: CellKind, size: Int)
  ) {
    let isLong: Bool = limit >= StagedRows.longCell
    let headerSize: Int = isLong ? 8 : 4
    let header: UnsafeMutablePointer<UInt8> = block.reserve(headerSize &+ limit)
    let cell: (kind: CellKind, size: Int) = write(header + headerSize)
    header.store(field | Int(cell.kind.rawValue) &<< 16 | (isLong ? StagedRows.longCell : cell.size) &<< 24)
    if isLong { (header + 4).store(cell.size) }
    block.count &+= headerSize &+ cell.size
    seenKinds[field].insert(cell.kind)
  }

  package func index(of field: Field) throws(FormatError) -> Int {
    if let known: Int = indexes[field.identity] { return known }
    guard fields.count < StagedRows.fieldLimit else { throw FormatError.tooManyColumns }
    (seenKinds + fields.count).initialize(to: [])
    indexes[field.identity] = fields.count
    fields.append(field)
    return fields.count - 1
  }

  private func flush() throws {
    guard rowsInBlock > 0 else { return }
    try stop.check()
    block.start.store(block.count - StagedRows.headerSize)
    (block.start + 4).store(rowsInBlock)
    try spool.append(UnsafeRawBufferPointer(block.bytes))
    block.count = StagedRows.headerSize
    rowsInBlock = 0
  }
}
