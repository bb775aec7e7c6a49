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
  case text

  /// The numbers are those of `pg_type`, and never change.
  init(of type: Oid) {
    self =
      switch type {
      case 16: .boolean
      case 17: .bytes
      case 20, 21, 23, 26, 1700: .number
      case 700, 701: .float
      case 1114, 1184: .timestamp
      default: .text
      }
  }

  func add(_ text: UnsafeBufferPointer<UInt8>?, to column: Int, of rows: ResultRows) throws {
    guard let text else { return try rows.add(Value.null, to: column) }
    switch self {
    case .text: try rows.add(text, as: .text, to: column)
    case .boolean: try rows.add(text.first == UInt8(ascii: "t") ? "true" : "false", as: .boolean, to: column)
    case .number: try rows.add(number: text, to: column)
    case .float: try rows.add(text, as: text.last?.isDigit == true ? .real : .text, to: column)
    case .timestamp: try rows.add(ValueType.iso(text) ?? String(utf8: text), as: .text, to: column)
    case .bytes:
      var count: Int = 0
      guard let bytes: UnsafeMutablePointer<UInt8> = PQunescapeBytea(text.baseAddress, &count) else {
        throw FormatError("a bytea value is too large to hold")
      }
      defer { PQfreemem(bytes) }
      try rows.add(UnsafeBufferPointer(start: bytes, count: count), as: .blob, to: column)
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
