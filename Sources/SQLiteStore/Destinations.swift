import Model
import OS
import Running
import SQLite

/// The open destination databases. Jobs that share one take turns with its one connection.
///
/// Connections stay open, since opening and closing one makes plain `sqlite3` readers meet a lock.
final class Destinations: Sendable {
  /// `turn` guards the variables.
  final class Shared: @unchecked Sendable {
    let turn: Turn = Turn()
    var database: Database?
    var lock: ForeignLock = ForeignLock()

    /// Whether a reader outlasted the last checkpoint. It may stay for days, so it isn't waited for again.
    private var isPinned: Bool = false

    /// The file and its write-ahead log, as this connection last left them.
    var status: FileStatus?
    var logStatus: FileStatus?

    func checkpoint(waiting wait: TimeSpan) {
      isPinned = database?.checkpoint(waiting: isPinned ? .zero : wait) == false
    }

    /// A held connection would go on writing to a file that was deleted, or trust its memory of one that
    /// was overwritten with a backup.
    func forgetIfReplaced(at path: String) {
      let now: FileStatus? = FileSystem.status(of: path)
      guard database != nil, now != status else { return }
      // SQLite would take the old file's last commits for part of the new one.
      if now?.identity != status?.identity, logStatus?.size ?? 0 > 0,
        FileSystem.status(of: path + "-wal") == logStatus
      {
        Database.removeCompanions(of: path)
      }
      database = nil
      logStatus = nil
    }
  }

  /// With how many jobs are using or waiting for each. The least recently used comes first.
  private let open: Locked<[(path: String, shared: Shared, users: Int)]> = Locked([])

  /// Each connection takes three descriptors.
  private static let idleLimit: Int = 32

  /// Long enough for a dashboard's query to end. Waiting holds up no reader.
  private static let readersGrace: TimeSpan = TimeSpan(milliseconds: 250)

  /// Lends the connection for reading. Returns nil if there is no such file.
  func reading<Result>(_ path: String, in run: RunContext, _ body: (Database) throws -> Result?) throws
    -> Result?
  {
    let wait = DestinationWait(in: run)
    return try takingTurn(at: path, wait: wait) { shared, path in
      guard FileSystem.exists(path) else {
        wait.end()
        return nil
      }
      return try lend(shared, at: path, wait: wait) { database in
        // A reader may have outlasted the last commit.
        if shared.logStatus?.size ?? 0 > 0 { shared.checkpoint(waiting: .zero) }
        return try database.reading {
          _ = try database.integer("PRAGMA schema_version")
          wait.end()
          return try body(database)
        }
      }
    }
  }

  /// Lends the connection inside one write transaction. A dry run's is undone, and makes no file.
  func writing<Result>(
    _ path: String, in run: RunContext, _ body: (Database) throws -> Result
  ) throws -> Result {
    let isDry: Bool = run.options.isDry
    let wait = DestinationWait(in: run)
    if !isDry { try FileSystem.makeFolder(Path.parent(of: path)) }
    return try takingTurn(at: path, wait: wait) { shared, path in
      guard FileSystem.exists(path) else {
        shared.database = nil
        wait.end()
        let result: Result = try Destinations.create(isDry ? nil : path, until: run.stop, body)
        // Opened at once, so that a reader's connection is not the only one.
        if !isDry { _ = try? lend(shared, at: path, wait: wait, SQLiteState.migrator.version) }
        return result
      }
      return try lend(shared, at: path, wait: wait) { database in
        _ = try SQLiteState.migrator.version(of: database)
        if !isDry { try database.useWriteAheadLog() }
        var isCommitted: Bool = false
        defer {
          // An edit of the schema that was undone must not live on in this connection's copy of it.
          if !isCommitted { try? database.execute("PRAGMA writable_schema = RESET") }
          shared.checkpoint(waiting: isCommitted ? Destinations.readersGrace : .zero)
          database.releaseMemory()
        }
        let result: Result = try database.writing(commits: !isDry) {
          shared.lock.noteGone()
          wait.end()
          return try body(database)
        }
        isCommitted = !isDry
        return result
      }
    }
  }

  func closeAll() { open.withLock { $0.removeAll { $0.users == 0 } } }

  /// Fills a new database beside its place, where no reader can see it and so it needs no journal,
  /// which halves the writing. It appears whole, or not at all. Without a path it is thrown away.
  private static func create<Result>(
    _ path: String?, until stop: StopSignal, _ body: (Database) throws -> Result
  ) throws -> Result {
    let staged: StagedFile? = try path.map { try StagedFile(for: $0) }
    func fill() throws -> Result {
      let database = try Database(path: staged?.path ?? "")
      try tune(database)
      database.stop = stop
      try database.execute("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF")
      let result: Result = try database.writing(commits: staged != nil) { try body(database) }
      if staged != nil { try database.useWriteAheadLog() }
      return result
    }
    let result: Result = try fill()
    guard let staged, let path else { return result }
    if !FileSystem.exists(path) { Database.removeCompanions(of: path) }
    try staged.commitAsNew()
    return result
  }

  private func takingTurn<Result>(
    at givenPath: String, wait: DestinationWait,
    _ body: (Shared, _ realPath: String) throws -> Result
  ) throws -> Result {
    let path: String = FileSystem.realPath(givenPath)
    let shared: Shared = join(path)
    defer { leave(shared) }
    return try wait.take(shared.turn) { try body(shared, path) }
  }

  private func lend<Result>(
    _ shared: Shared, at path: String, wait: DestinationWait,
    _ body: (Database) throws -> Result
  ) throws -> Result {
    shared.forgetIfReplaced(at: path)
    let database: Database = try shared.database ?? Database(path: path)
    database.stop = wait.stop
    database.isWorthWaiting = { start in
      wait.goOn()
      return shared.lock.isWorthWaitingFor(since: start, at: SystemClock.steady())
    }
    defer {
      database.stop = nil
      database.isWorthWaiting = nil
      shared.status = database.hasMoved ? nil : FileSystem.status(of: path)
      shared.logStatus = FileSystem.status(of: path + "-wal")
      if shared.status == nil { shared.database = nil }
    }
    do {
      if shared.database == nil {
        try Destinations.tune(database)
        try database.keepCompanions()
        shared.database = database
      }
      return try body(database)
    } catch let error as SQLiteError where error.isReadOnly || error.isDamage {
      // Only a new connection would see that the file has been mended.
      shared.database = nil
      throw error
    }
  }

  private static func tune(_ database: Database) throws {
    // Checkpoints follow each commit, so SQLite need not make any.
    try database.execute(
      "PRAGMA cache_size = -8192; PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 0"
    )
  }

  private func join(_ path: String) -> Shared {
    open.withLock { open in
      var entry: (path: String, shared: Shared, users: Int) =
        open.firstIndex { $0.path == path }.map { open.remove(at: $0) } ?? (path, Shared(), 0)
      entry.users += 1
      open.append(entry)
      return entry.shared
    }
  }

  private func leave(_ shared: Shared) {
    open.withLock { open in
      if let index: Int = open.firstIndex(where: { $0.shared === shared }) { open[index].users -= 1 }
      if open.count > Destinations.idleLimit, let idle: Int = open.firstIndex(where: { $0.users == 0 }) {
        open.remove(at: idle)
      }
    }
  }
}
