import CPostgres
import Formats
import Model

/// A description or a row, which lasts only for the call that it is handed to.
struct QueryResult {
  typealias Column = (name: String, type: Oid)

  let handle: OpaquePointer

  var isRow: Bool { PQresultStatus(handle) == PGRES_SINGLE_TUPLE }
  var parameterCount: Int { Int(PQnparams(handle)) }
  var writtenRows: Int { Int(String(cString: PQcmdTuples(handle))) ?? 0 }
  var columns: [Column] {
    (0..<PQnfields(handle)).map { (String(cString: PQfname(handle, $0)), PQftype(handle, $0)) }
  }

  /// As the server writes it, with a zero byte after it. Nil is NULL.
  func text(at column: Int) -> UnsafeBufferPointer<UInt8>? {
    let index = Int32(truncatingIfNeeded: column)
    guard PQgetisnull(handle, 0, index) == 0 else { return nil }
    return UnsafeBufferPointer(
      start: UnsafeRawPointer(PQgetvalue(handle, 0, index))?.assumingMemoryBound(to: UInt8.self),
      count: Int(PQgetlength(handle, 0, index)))
  }

  var cells: [KeptCell] {
    get throws {
      try (0..<PQnfields(handle)).map { column in
        try ValueType(of: PQftype(handle, column)).lend(text(at: Int(column))) {
          KeptCell(kind: $0.kind, text: $0.bytes)
        }
      }
    }
  }

  /// As SQLite would have them.
  var values: [Stored] { get throws { try cells.map(Stored.init) } }
}

extension Stored {
  init(_ cell: KeptCell) {
    self = cell.lend { cell in
      switch cell.kind {
      case .null: .null
      case .boolean: (cell.bytes.first == UInt8(ascii: "t")).stored
      case .integer, .wideInteger: Numbers.integer(cell.bytes).stored
      case .real: .real(Numbers.real(cell.bytes))
      case .blob: .blob(Array(cell.bytes))
      default: .text(String(utf8: cell.bytes))
      }
    }
  }
}
