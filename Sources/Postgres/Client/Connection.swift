import CPostgres
import Glibc
import Model
import OS
import Running

/// One connection to a PostgreSQL server, for one thread at a time. Every wait ends when `stop` is raised.
final class Connection {
  private let handle: OpaquePointer
  var stop: StopSignal
  private var isBusy: Bool = false

  /// Set while every answer should come at once, and so any wait is for the server or for a lock.
  var wait: DestinationWait?

  /// The URL overrules these.
  private static let usualOptions: [(name: String, value: String)] = [
    ("connect_timeout", "30"), ("keepalives_idle", "60"), ("keepalives_interval", "10"),
    ("fallback_application_name", "freshet"),
  ]

  /// `hide` gets the URL's secrets before anything can quote them.
  static func open(
    _ url: String, until stop: StopSignal, wait: DestinationWait? = nil, hide: (String) -> Void
  ) throws -> Connection {
    // libpq's own words for this quote the URL, and it would take the end of such a password for the host.
    guard !url.hasRawPassword, let options: UnsafeMutablePointer<PQconninfoOption> = PQconninfoParse(url, nil)
    else {
      throw PostgresError(
        kind: .config, message: "the URL is not one that PostgreSQL takes",
        hint:
          "write it like postgresql://user:${PASSWORD}@host:5432/name?sslmode=require; in a password that is no placeholder of its own, write @ as %40, / as %2F and % as %25"
      )
    }
    defer { PQconninfoFree(options) }
    for option in sequence(first: options, next: { $0 + 1 }).prefix(while: { $0.pointee.keyword != nil })
    where option.pointee.dispchar.pointee == UInt8(ascii: "*") {
      if let value: UnsafeMutablePointer<CChar> = option.pointee.val { hide(String(cString: value)) }
    }
    // Looking up a host's name can't be interrupted.
    return try Errand { try Connection(to: url, until: stop) }.value(until: stop) { wait?.goOn() }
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
    PQsetnonblocking(handle, 1)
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

  /// Whether it can serve another run.
  var isIdle: Bool { !isBusy && PQtransactionStatus(handle) == PQTRANS_IDLE }

  /// Whether the server can still be told to undo something.
  var isUsable: Bool { !isBusy && PQstatus(handle) == CONNECTION_OK }

  func endWait() {
    wait?.end()
    wait = nil
  }

  /// Runs a script, which takes no values. Returns how many rows its last statement wrote.
  @discardableResult func execute(_ script: String) throws -> Int {
    var count: Int = 0
    try results(of: PQsendQuery(handle, script)) { count = $0.writtenRows }
    return count
  }

  /// Runs a script, holding one row at a time.
  func forEachRow(of script: String, _ body: (QueryResult) throws -> Void) throws {
    try eachRow(of: PQsendQuery(handle, script), body)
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
    try eachRow(of: sent, body)
  }

  /// `target` is a table, with or without its columns. Returns how many rows it took.
  @discardableResult func copy(into target: String, _ fill: (CopyStream) throws -> Void) throws -> Int {
    var count: Int = 0
    try results(of: PQsendQuery(handle, "COPY \(target) FROM STDIN")) { result in
      count = result.writtenRows
      guard PQresultStatus(result.handle) == PGRES_COPY_IN else { return }
      let stream = CopyStream { [self] start, size in
        try send(PQputCopyData(handle, start, Int32(size)))
      }
      try fill(stream)
      try stream.flush()
      try send(PQputCopyEnd(handle, nil))
    }
    return count
  }

  private func eachRow(of sent: Int32, _ body: (QueryResult) throws -> Void) throws {
    PQsetSingleRowMode(handle)
    try results(of: sent) { if $0.isRow { try body($0) } }
  }

  /// `queued` is what libpq has said to the data.
  private func send(_ queued: Int32) throws {
    guard queued == 1 else { throw PostgresError(of: handle) }
    while case let pending = PQflush(handle), pending != 0 {
      try stop.awaitInput(on: PQsocket(handle), orRoom: true)
      guard pending == 1, PQconsumeInput(handle) == 1 else { throw PostgresError(of: handle) }
    }
  }

  private func results(of sent: Int32, _ take: (QueryResult) throws -> Void) throws {
    isBusy = true
    try send(sent)
    var refusal: PostgresError?
    while true {
      while PQisBusy(handle) == 1 {
        wait?.goOn()
        try stop.awaitInput(
          on: PQsocket(handle), atMost: wait == nil ? .minutes(1) : TimeSpan(milliseconds: 100))
        guard PQconsumeInput(handle) == 1 else { throw refusal ?? PostgresError(of: handle) }
      }
      guard let next: OpaquePointer = PQgetResult(handle) else { break }
      defer { PQclear(next) }
      switch PQresultStatus(next) {
      case PGRES_COMMAND_OK, PGRES_TUPLES_OK, PGRES_SINGLE_TUPLE, PGRES_COPY_IN:
        try take(QueryResult(handle: next))
      case PGRES_FATAL_ERROR where PQstatus(handle) == CONNECTION_OK:
        refusal = refusal ?? PostgresError(in: next)
      default: throw refusal ?? PostgresError(in: next)
      }
    }
    isBusy = false
    if let refusal { throw refusal }
  }
}

extension String {
  /// Whether the login of this URL holds a character that should have been encoded.
  fileprivate var hasRawPassword: Bool {
    guard let rest: String = cut(at: "://")?.after, let end: Index = rest.lastIndex(of: "@") else {
      return false
    }
    let login: Substring = rest[..<end]
    guard login.contains(":"), login.cut(at: "?")?.after.contains("=") != true else { return false }
    guard let authority: String = login.cut(at: "/")?.before else { return login.contains("@") }
    // Or the last `@` is in the name of a database, after a host.
    let isHost: Bool = authority.contains("@") || UInt16(authority.split(separator: ":").last ?? "") != nil
    return !isHost || rest[end...].prefix { $0 != "?" }.contains { ":/".contains($0) }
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
