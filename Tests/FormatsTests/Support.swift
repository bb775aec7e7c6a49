import Bytes
import Formats
import Model
import OS
import Sync
import TestSupport

/// What a reader made of some bytes: for each row, the kind and text of each field that has a value.
struct Staged {
  struct Entry: Equatable {
    let kind: CellKind
    let bytes: [UInt8]
  }

  var rows: [[String: Entry]] = []
  let reading: Reading

  init(
    _ bytes: [UInt8], name: String = "", window: Int? = nil, adjust: (inout ReadingOrder) -> Void = { _ in }
  ) throws {
    let (spool, stop) = (Spool(in: "/tmp"), StopSignal())
    try bytes.withUnsafeBytes { try spool.append($0) }
    var order = ReadingOrder(options: ReadingOptions())
    if let window { order.windowSize = window }
    adjust(&order)
    let staged: StagedRows
    (staged, reading) = try Implementations.standard.payloadReader.read(
      Payload(body: spool, name: name), as: order, into: StagedRows(workFolder: "/tmp", stop: stop),
      until: stop)
    let cursor = try staged.cursor()
    while try cursor.next() {
      let cells = zip(staged.fields, cursor.cells).filter { $1.kind != .null }
      rows.append(Dictionary(cells.map { ($0.name, Entry(kind: $1.kind, bytes: Array($1.bytes))) }) { $1 })
    }
  }

  var texts: [[String: String]] { rows.map { $0.mapValues { String(utf8: $0.bytes) } } }
}

extension Dice {
  /// Text with all that a reader could trip over.
  mutating func awkwardText() -> String {
    let pieces = [
      "a", "Z", " ", ",", ";", "\"", "\"\"", "\\", "/", "\n", "\r\n", "\r", "\t", "\0", "é", "e\u{301}", "東",
      "😀", "{", "]", "null", "0", "'",
    ]
    return (0..<(chance(0.02) ? 300 : roll(1...9))).map { _ in pick(pieces) }.joined()
  }
}
