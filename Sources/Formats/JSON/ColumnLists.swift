import Bytes
import Model
import OS

/// An object with a list for each column, turned into a record for each position in those lists.
final class ColumnLists {
  private struct Column {
    let name: String
    let start: Int
    var count: Int = 0
  }

  /// Each list's values as JSON, one after another.
  private let spool: Spool
  private let stop: StopSignal
  private var columns: [Column] = []

  init(beside rows: StagedRows) {
    spool = Spool(in: rows.workFolder)
    stop = rows.stop
  }

  var isEmpty: Bool { columns.isEmpty }

  /// The stream's next value must be a list.
  func add(_ name: [UInt8], from stream: JSONStream, depth: Int) throws {
    guard columns.count < Limits.columns else { throw FormatError.tooManyColumns }
    var column = Column(name: String(utf8: name), start: spool.size)
    var pending: [UInt8] = []
    try stream.forEachElement(depth: depth) { _ in
      try stream.step { pending += try $0.written(depth: depth + 1) }
      pending.append(10)
      column.count += 1
      guard pending.count >= Spool.chunkSize else { return }
      try pending.withUnsafeBytes { try spool.append($0) }
      pending.removeAll(keepingCapacity: true)
    }
    try pending.withUnsafeBytes { try spool.append($0) }
    if let first: Column = columns.first, first.count != column.count {
      throw FormatError(
        "line \(stream.line): `\(column.name.excerpt())` has \(column.count.counted("value")), but `\(first.name.excerpt())` has \(first.count.grouped)",
        hint: "with `shape: columns`, `records` must point at an object whose lists are all as long")
    }
    columns.append(column)
  }

  func forEachRecord(_ body: (inout JSONScanner) throws -> Void) throws {
    let names: [[UInt8]] = columns.map { Array(($0.name.json.text + ":").utf8) }
    let streams: [JSONStream] = try columns.map {
      JSONStream(try TextWindow(VerbatimText(body: spool, offset: $0.start), size: 4096, stop: stop))
    }
    var record: [UInt8] = []
    for _ in 0..<(columns.first?.count ?? 0) {
      record.removeAll(keepingCapacity: true)
      for (name, stream) in zip(names, streams) {
        record.append(UInt8(ascii: record.isEmpty ? "{" : ","))
        record += name
        try stream.step { record += try $0.written(depth: 0) }
      }
      record.append(UInt8(ascii: "}"))
      try JSONScanner.over(record, body)
    }
  }
}

extension JSONScanner {
  /// The next value, as it stands in the text.
  fileprivate mutating func written(depth: Int) throws(Expected) -> UnsafeBufferPointer<UInt8> {
    _ = peek()
    let start: UnsafePointer<UInt8> = position
    _ = try value(depth: depth)
    return UnsafeBufferPointer(start: start, count: position - start)
  }
}
