import CPostgres
import Glibc
import Model
import OS

/// One connection to a PostgreSQL server, for one thread at a time. Every wait ends when `stop` is raised.
final class Connection {
  private let handle: OpaquePointer
  private let stop: StopSignal
  private var isBusy: Bool = false

  /// The URL overrules these.
  private static let usualOptions: [(name: String, value: String)] = [
    ("connect_timeout", "30"), ("keepalives_idle", "60"), ("fallback_application_name", "freshet"),
  ]

  /// `hide` gets the URL's secrets before anything can quote them.
  static func open(_ url: String, until stop: StopSignal, hide: (String) -> Void) throws -> Connection {
    // libpq's own words for this quote the URL.
    guard let options: UnsafeMutablePointer<PQconninfoOption> = PQconninfoParse(url, nil) else {
      throw PostgresError(
        kind: .config, message: "the URL is not one that PostgreSQL takes",
        hint: "write it like postgresql://user:${PASSWORD}@host:5432/name?sslmode=require")
    }
    defer { PQconninfoFree(options) }
    for option in sequence(first: options, next: { $0 + 1 }).prefix(while: { $0.pointee.keyword != nil })
    where option.pointee.dispchar.pointee == UInt8(ascii: "*") {
      if let value: UnsafeMutablePointer<CChar> = option.pointee.val { hide(String(cString: value)) }
    }
    // Looking up a host's name can't be interrupted.
    return try Errand { try Connection(to: url, until: stop) }.value(until: stop)
  }

  private init(to url: String, until stop: StopSignal) throws {
    let options: [(name: String, value: String)] =
      Connection.usualOptions + [("dbname", url), ("client_encoding", "UTF8")]
    let opened: OpaquePointer? = options.map { $0.name as String? }.withCStrings { names in
      options.map { $0.value as String? }.withCStrings { PQconnectdbParams(names, $0, 1) }
    }
    guard let opened, PQstatus(opened) == CONNECTION_OK else {
      defer { PQfinish(opened) }
      throw PostgresError(connecting: opened)
    }
    handle = opened
    self.stop = stop
    PQsetNoticeProcessor(handle, { _, _ in }, nil)
  }

  /// The server would go on with a query until it next had something to send.
  deinit {
    if isBusy, let address: Int = PQgetCancel(handle).map({ Int(bitPattern: $0) }) {
      let cancel = Errand {
        var complaint: [CChar] = Array(repeating: 0, count: 256)
        PQcancel(OpaquePointer(bitPattern: address), &complaint, Int32(complaint.count))
        PQfreeCancel(OpaquePointer(bitPattern: address))
      }
      try? cancel.value(until: StopSignal(timeout: TimeSpan(milliseconds: 500)))
    }
    PQfinish(handle)
  }

  /// Runs a script, which takes no values.
  func execute(_ script: String) throws {
    try results(of: PQsendQuery(handle, script)) { _ in }
  }

  /// Prepares one statement without running it, and returns what it would give.
  func prepare(_ sql: String) throws -> (columns: [QueryResult.Column], parameterCount: Int) {
    try results(of: PQsendPrepare(handle, "", sql, 0, nil)) { _ in }
    var described: (columns: [QueryResult.Column], parameterCount: Int) = ([], 0)
    try results(of: PQsendDescribePrepared(handle, "")) { described = ($0.columns, $0.parameterCount) }
    return described
  }

  /// Runs the prepared statement, holding one row at a time. It can still fail after the last.
  func forEachRow(with values: [String?], _ body: (QueryResult) throws -> Void) throws {
    let sent: Int32 = values.withCStrings {
      PQsendQueryPrepared(handle, "", Int32(clamping: values.count), $0, nil, nil, 0)
    }
    PQsetSingleRowMode(handle)
    try results(of: sent) { if $0.isRow { try body($0) } }
  }

  private func results(of sent: Int32, _ take: (QueryResult) throws -> Void) throws {
    guard sent == 1 else { throw PostgresError(of: handle) }
    isBusy = true
    while true {
      while PQisBusy(handle) == 1 {
        try stop.awaitInput(on: PQsocket(handle))
        guard PQconsumeInput(handle) == 1 else { throw PostgresError(of: handle) }
      }
      guard let next: OpaquePointer = PQgetResult(handle) else { break }
      defer { PQclear(next) }
      guard [PGRES_COMMAND_OK, PGRES_TUPLES_OK, PGRES_SINGLE_TUPLE].contains(PQresultStatus(next)) else {
        isBusy = false
        throw PostgresError(in: next)
      }
      try take(QueryResult(handle: next))
    }
    isBusy = false
  }
}

/// A description or a row, which lasts only for the call that it is handed to.
struct QueryResult {
  typealias Column = (name: String, type: Oid)

  let handle: OpaquePointer

  var isRow: Bool { PQresultStatus(handle) == PGRES_SINGLE_TUPLE }
  var parameterCount: Int { Int(PQnparams(handle)) }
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
}

extension [String?] {
  /// As a C array with NULL at its end.
  fileprivate func withCStrings<Value>(_ body: ([UnsafePointer<CChar>?]) -> Value) -> Value {
    let copies: [UnsafeMutablePointer<CChar>?] = map { $0.flatMap { strdup($0) } }
    defer { for copy in copies { free(copy) } }
    return body(copies.map { UnsafePointer($0) } + [nil])
  }
}
