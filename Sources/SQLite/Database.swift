import CSQLite
import Model
import OS

/// One connection. It has no lock of its own: use it from one thread at a time.
package final class Database {
  package enum Access {
    case readOnly
    case readWrite

    /// Read-only and with no locks, for a file that nothing can be writing.
    case frozen
  }

  let handle: OpaquePointer
  package let path: String
  package let isFrozen: Bool
  let identity: FileStatus.Identity?
  private var cachedStatements: [String: Statement] = [:]
  private var collations: Set<String> = []
  private var waitingSince: TimeSpan = .zero

  /// How long to wait for another connection's lock.
  package var patience: TimeSpan = .seconds(15)

  /// If set, it decides in place of `patience`, from the steady time at which the wait began.
  package var isWorthWaiting: ((_ since: TimeSpan) -> Bool)?

  /// Ends waits and long statements early.
  package var stop: StopSignal?

  /// The statistics cost a process-wide lock around every allocation.
  private static let isConfigured: Bool = freshet_sqlite_skip_memory_statistics() == SQLITE_OK

  /// An empty path opens a temporary database.
  package init(path: String, access: Access = .readWrite) throws(SQLiteError) {
    _ = Database.isConfigured
    let mode: Int32 = access == .readWrite ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY
    let name: String =
      access == .frozen ? "file:\(path.utf8.map { "%" + $0.hex }.joined())?immutable=1" : path
    var opened: OpaquePointer?
    let code: Int32 = sqlite3_open_v2(name, &opened, mode | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI, nil)

    guard code == SQLITE_OK, let opened else {
      defer { sqlite3_close(opened) }
      throw SQLiteError(connection: opened, path: path)
    }
    handle = opened
    self.path = path
    isFrozen = access == .frozen
    identity = FileSystem.status(of: path)?.identity
    OpenDatabases.count(1, for: identity)

    let context: UnsafeMutableRawPointer = Unmanaged.passUnretained(self).toOpaque()
    sqlite3_busy_handler(handle, { Database.from($0)?.keepsWaiting(attempt: $1) == true ? 1 : 0 }, context)
    sqlite3_progress_handler(handle, 200_000, { Database.from($0)?.stop?.reason == nil ? 0 : 1 }, context)
  }

  deinit {
    sqlite3_busy_handler(handle, nil, nil)
    sqlite3_progress_handler(handle, 0, nil, nil)
    cachedStatements = [:]
    sqlite3_close_v2(handle)
    OpenDatabases.count(-1, for: identity)
  }

  package var changedRows: Int { Int(sqlite3_changes64(handle)) }
  package var lastInsertedRow: Int64 { sqlite3_last_insert_rowid(handle) }

  /// How many pages it has had to read so far.
  package var cacheMisses: Int {
    var (count, highest): (Int32, Int32) = (0, 0)
    sqlite3_db_status(handle, SQLITE_DBSTATUS_CACHE_MISS, &count, &highest, 0)
    return Int(count)
  }

  /// False once a constraint or a trigger has rolled the transaction back.
  package var isInTransaction: Bool { sqlite3_get_autocommit(handle) == 0 }

  /// Whether the file has been deleted, renamed or replaced since it was opened.
  package var hasMoved: Bool {
    var moved: Int32 = 0
    sqlite3_file_control(handle, "main", SQLITE_FCNTL_HAS_MOVED, &moved)
    return moved != 0
  }

  /// Runs a script, which takes no values.
  package func execute(_ script: String) throws(SQLiteError) {
    guard sqlite3_exec(handle, script, nil, nil, nil) == SQLITE_OK else {
      throw SQLiteError(connection: handle, path: path)
    }
  }

  package func prepare(_ sql: String) throws(SQLiteError) -> Statement { try Statement(sql, on: self) }

  package func run(_ sql: String, _ values: any Storable...) throws(SQLiteError) {
    _ = try rows(sql, values: values)
  }

  /// For small results: all rows are held in memory.
  package func rows(_ sql: String, _ values: any Storable...) throws(SQLiteError) -> [Row] {
    try rows(sql, values: values)
  }

  package func rows(_ sql: String, values: [any Storable]) throws(SQLiteError) -> [Row] {
    let statement: Statement = try cached(sql)
    defer { statement.reset() }
    for (index, value) in values.enumerated() { try statement.bind(value.stored, at: index) }
    var rows: [Row] = []
    while try statement.step() { rows.append(statement.row()) }
    return rows
  }

  package func forEachRow(_ sql: String, _ value: any Storable, _ body: (Row) -> Void) throws(SQLiteError) {
    let statement: Statement = try cached(sql)
    defer { statement.reset() }
    try statement.bind(value.stored, at: 0)
    while try statement.step() { body(statement.row()) }
  }

  /// The first column of the first row.
  package func integer(_ sql: String, _ values: any Storable...) throws(SQLiteError) -> Int? {
    try rows(sql, values: values).first?.values.first?.integer
  }

  package func hasRow(_ sql: String, _ values: any Storable...) throws(SQLiteError) -> Bool {
    try rows("SELECT EXISTS (\(sql))", values: values).first?.values.first?.isTrue == true
  }

  /// Takes the write lock first, since a read that later becomes a write can't wait for it.
  /// Everything is undone if `body` throws, or if `commits` is false.
  package func writing<Result>(commits: Bool = true, _ body: () throws -> Result) throws -> Result {
    try transaction("BEGIN IMMEDIATE", commits: commits, body)
  }

  /// Lets several queries see one moment.
  package func reading<Result>(_ body: () throws -> Result) throws -> Result {
    try transaction("BEGIN", commits: false, body)
  }

  /// For rewriting how values are stored, which is no change that the user's triggers should see.
  package func withoutTriggers<Result>(_ body: () throws -> Result) rethrows -> Result {
    freshet_sqlite_enable_triggers(handle, 0)
    defer { freshet_sqlite_enable_triggers(handle, 1) }
    return try body()
  }

  /// Prepares SQL in which a double-quoted word that names no column is an error, and not text.
  package func prepareStrictly(_ sql: String) throws(SQLiteError) -> Statement {
    freshet_sqlite_allow_quoted_text(handle, 0)
    defer { freshet_sqlite_allow_quoted_text(handle, 1) }
    return try prepare(sql)
  }

  /// Lets readers and the writer work side by side.
  package func useWriteAheadLog() throws(SQLiteError) {
    // Changing the mode upgrades a read lock, for which SQLite doesn't call the busy handler.
    var attempt: Int32 = 0
    let started: TimeSpan = SystemClock.steady()
    while true {
      do {
        return try execute("PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 4194304")
      } catch {
        attempt += 1
        waitingSince = started
        guard error.isBusy, keepsWaiting(attempt: attempt) else { throw error }
      }
    }
  }

  /// Moves the write-ahead log into the main file and empties it, unless readers keep it busy for
  /// longer than `wait`. The main file alone is then a whole copy, and swapping it leaves no stale log behind.
  /// Returns whether it got that far.
  package func checkpoint(waiting wait: TimeSpan) -> Bool {
    let usual: ((TimeSpan) -> Bool)? = isWorthWaiting
    isWorthWaiting = { SystemClock.steady() < $0 + wait }
    defer { isWorthWaiting = usual }
    // Only one: before SQLite 3.51.3, a second straight after it can race with another program's commit.
    return sqlite3_wal_checkpoint_v2(handle, "main", SQLITE_CHECKPOINT_TRUNCATE, nil, nil) == SQLITE_OK
  }

  /// Leaves the emptied log and its index in place on closing. A reader that may not write to the folder
  /// needs both, and can't make them.
  package func keepCompanions() throws(SQLiteError) {
    var keeps: Int32 = 1
    sqlite3_file_control(handle, "main", SQLITE_FCNTL_PERSIST_WAL, &keeps)
    try execute("PRAGMA journal_size_limit = 4194304")
  }

  /// Makes `COLLATE name` compare text with this function. It can be defined only once.
  package func defineCollation(
    _ name: String,
    _ compare:
      @escaping @convention(c) (UnsafeMutableRawPointer?, Int32, UnsafeRawPointer?, Int32, UnsafeRawPointer?)
      -> Int32
  ) {
    if collations.insert(name).inserted { sqlite3_create_collation(handle, name, SQLITE_UTF8, nil, compare) }
  }

  package func releaseMemory() { sqlite3_db_release_memory(handle) }

  private func transaction<Result>(_ begin: String, commits: Bool, _ body: () throws -> Result) throws
    -> Result
  {
    try run(begin)
    defer { if isInTransaction { sqlite3_exec(handle, "ROLLBACK", nil, nil, nil) } }
    let result: Result = try body()
    if commits { try run("COMMIT") }
    return result
  }

  private func cached(_ sql: String) throws(SQLiteError) -> Statement {
    if let statement: Statement = cachedStatements[sql], statement.sql.utf8.elementsEqual(sql.utf8) {
      return statement
    }
    if cachedStatements.count >= 64 { cachedStatements = [:] }
    let statement: Statement = try prepare(sql)
    cachedStatements[sql] = statement
    return statement
  }

  private func keepsWaiting(attempt: Int32) -> Bool {
    if attempt == 0 { waitingSince = SystemClock.steady() }
    guard stop?.reason == nil,
      isWorthWaiting?(waitingSince) ?? (SystemClock.steady() < waitingSince + patience)
    else {
      return false
    }
    SystemClock.sleep(TimeSpan(milliseconds: Int64(min(attempt + 1, 25))))
    return true
  }

  private static func from(_ context: UnsafeMutableRawPointer?) -> Database? {
    context.map { Unmanaged<Database>.fromOpaque($0).takeUnretainedValue() }
  }
}
