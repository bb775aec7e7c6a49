import CSQLite
import Model

/// A prepared statement. Parameters and columns both count from 0.
package final class Statement {
  private let handle: OpaquePointer
  private let path: String
  let sql: String

  /// Refuses more than one statement, so that a user's text can't carry a second.
  init(_ sql: String, on database: Database) throws(SQLiteError) {
    var prepared: OpaquePointer?
    var rest: String = ""
    let code: Int32 = sql.withCString { text in
      var tail: UnsafePointer<CChar>?
      defer { rest = tail.map { String(cString: $0).trimmed } ?? "" }
      return sqlite3_prepare_v2(database.handle, text, -1, &prepared, &tail)
    }
    guard code == SQLITE_OK else { throw SQLiteError(connection: database.handle, path: database.path) }
    guard let prepared,
      rest.split(whereSeparator: \.isNewline).allSatisfy({ $0.drop(while: \.isWhitespace).hasPrefix("--") })
    else {
      sqlite3_finalize(prepared)
      throw SQLiteError(message: "exactly one SQL statement is needed", path: database.path)
    }
    handle = prepared
    path = database.path
    self.sql = sql
  }

  deinit { sqlite3_finalize(handle) }

  /// Returns whether there is a row to read.
  package func step() throws(SQLiteError) -> Bool {
    let code: Int32 = sqlite3_step(handle)
    if code == SQLITE_ROW { return true }
    if code == SQLITE_DONE { return false }
    defer { reset() }
    throw lastError
  }

  package var isReadOnly: Bool { sqlite3_stmt_readonly(handle) != 0 }
  package var columnNames: [String] {
    (0..<sqlite3_column_count(handle)).map {
      sqlite3_column_name(handle, $0).map { String(cString: $0) } ?? ""
    }
  }

  /// As written, such as `:name`.
  package var parameterNames: [String] {
    (0..<sqlite3_bind_parameter_count(handle)).map {
      sqlite3_bind_parameter_name(handle, $0 + 1).map { String(cString: $0) } ?? "?"
    }
  }

  package func reset() { sqlite3_reset(handle) }

  /// Runs it to its end, ready for the next values.
  package func run() throws(SQLiteError) {
    while try step() {}
    reset()
  }

  /// Bytes are not copied: they must stay where they are until the statement has run.
  package func bind(_ value: Value, at index: Int) {
    let position: Int32 = Int32(truncatingIfNeeded: index &+ 1)
    switch value {
    case .null: sqlite3_bind_null(handle, position)
    case .integer(let number): sqlite3_bind_int64(handle, position, number)
    case .real(let number): sqlite3_bind_double(handle, position, number)
    case .text(let bytes):
      freshet_sqlite_bind_borrowed(handle, position, Statement.start(of: bytes), Int32(clamping: bytes.count))
    case .blob(let bytes):
      sqlite3_bind_blob(handle, position, Statement.start(of: bytes), Int32(clamping: bytes.count), nil)
    }
  }

  /// To SQLite, no address means NULL, where an empty buffer means an empty value.
  @inline(__always) private static func start(of bytes: UnsafeBufferPointer<UInt8>) -> UnsafeRawPointer {
    UnsafeRawPointer(bytes.baseAddress ?? ("" as StaticString).utf8Start)
  }

  package func bind(_ values: UnsafeBufferPointer<Value>, from first: Int = 0) {
    for index in 0..<values.count { bind(values[index], at: first &+ index) }
  }

  package func bind(_ value: Stored, at index: Int) throws(SQLiteError) {
    switch value {
    case .null: bind(Value.null, at: index)
    case .integer(let number): bind(Value.integer(number), at: index)
    case .real(let number): bind(Value.real(number), at: index)
    case .blob(let bytes):
      guard
        freshet_sqlite_bind_blob(handle, Int32(index + 1), bytes, Int32(clamping: bytes.count)) == SQLITE_OK
      else { throw lastError }
    case .text(let text):
      guard
        freshet_sqlite_bind_copy(handle, Int32(index + 1), text, Int32(clamping: text.utf8.count))
          == SQLITE_OK
      else { throw lastError }
    }
  }

  /// Text lasts until the next step.
  package func value(at column: Int) -> Value {
    let value: OpaquePointer? = sqlite3_column_value(handle, Int32(truncatingIfNeeded: column))
    switch sqlite3_value_type(value) {
    case SQLITE_INTEGER: return .integer(sqlite3_value_int64(value))
    case SQLITE_FLOAT: return .real(sqlite3_value_double(value))
    case SQLITE_TEXT:
      let start: UnsafePointer<UInt8>? = sqlite3_value_text(value)
      return .text(
        UnsafeBufferPointer(start: start, count: start == nil ? 0 : Int(sqlite3_value_bytes(value))))
    case SQLITE_BLOB:
      let start: UnsafePointer<UInt8>? = sqlite3_value_blob(value)?.assumingMemoryBound(to: UInt8.self)
      return .blob(
        UnsafeBufferPointer(start: start, count: start == nil ? 0 : Int(sqlite3_value_bytes(value))))
    default: return .null
    }
  }

  package func integer(at column: Int) -> Int64 {
    sqlite3_column_int64(handle, Int32(truncatingIfNeeded: column))
  }

  /// A copy of the current row.
  package func row() -> Row {
    let names: [String] = columnNames
    return Row(names: names, values: names.indices.map { Stored(value(at: $0)) })
  }

  private var lastError: SQLiteError { SQLiteError(connection: sqlite3_db_handle(handle), path: path) }
}
