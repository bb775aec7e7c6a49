import CPostgres
import Formats
import Model

/// How the text of one of PostgreSQL's types becomes a value.
enum ValueType {
  case boolean
  case number

  /// Its text is the shortest that names one real.
  case float
  case bytes
  case timestamp
  case json
  case text

  /// These change only how values are written. The time zone stays, since a query's meaning depends on it.
  static let settings: String =
    "SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex"

  /// The numbers are those of `pg_type`, and never change.
  init(of type: Oid) {
    self =
      switch type {
      case 16: .boolean
      case 17: .bytes
      case 20, 21, 23, 26, 1700: .number
      case 700, 701: .float
      case 1114, 1184: .timestamp
      case 3802: .json
      default: .text
      }
  }

  /// Nil text is NULL.
  @inline(__always) func lend<Result>(_ text: UnsafeBufferPointer<UInt8>?, _ body: (Cell) throws -> Result)
    throws -> Result
  {
    guard let text else { return try body(.null) }
    func lend(_ made: String, as kind: CellKind) throws -> Result {
      var made: String = made
      return try made.withUTF8 { try body(Cell(kind: kind, bytes: $0)) }
    }
    switch self {
    case .text: return try body(Cell(kind: .text, bytes: text))
    case .json: return try body(Cell(kind: .nested, bytes: text))
    case .boolean: return try lend(text.first == UInt8(ascii: "t") ? "true" : "false", as: .boolean)
    case .number: return try body(Cell(kind: Numbers.kind(of: text), bytes: text))
    case .float: return try body(Cell(kind: text.last?.isDigit == true ? .real : .text, bytes: text))
    case .timestamp: return try lend(ValueType.iso(text) ?? String(utf8: text), as: .text)
    case .bytes:
      var count: Int = 0
      guard let bytes: UnsafeMutablePointer<UInt8> = PQunescapeBytea(text.baseAddress, &count) else {
        throw FormatError("a bytea value is too large to hold")
      }
      defer { PQfreemem(bytes) }
      return try body(Cell(kind: .blob, bytes: UnsafeBufferPointer(start: bytes, count: count)))
    }
  }

  /// With a `T`, and in UTC if it has an offset, so that it sorts as text and SQLite's functions read it. Nil
  /// for what ISO 8601 has no plain way to write, such as `infinity` or a year BC.
  static func iso(_ text: UnsafeBufferPointer<UInt8>) -> String? {
    guard text.count >= 19, text[10] == 32, text.last?.isDigit == true else { return nil }
    let fraction = String(utf8: text[19...].prefix { $0.isDigit || $0 == UInt8(ascii: ".") })
    let zone: Slice<UnsafeBufferPointer<UInt8>> = text[(19 + fraction.utf8.count)...]
    let wall: String = String(utf8: text[..<10]) + "T" + String(utf8: text[11..<19])
    guard !zone.isEmpty else { return wall + fraction }
    let parts: [Int64] = zone.dropFirst().split(separator: UInt8(ascii: ":")).map {
      Int64(UInt8(String(utf8: $0)) ?? 0)
    }
    let offset: Int64 =
      zip(parts, [3600, 60, 1]).reduce(0) { $0 + $1.0 * $1.1 } * (zone.first == UInt8(ascii: "-") ? -1 : 1)
    guard offset != 0 else { return wall + fraction + "+00:00" }
    guard let utc: String = Instant(iso: wall).map({ ($0 - TimeSpan(milliseconds: offset * 1000)).iso }),
      utc.utf8.count == 24,
      !utc.hasPrefix("0000")
    else { return nil }
    return utc.prefix(19) + fraction + "+00:00"
  }
}
