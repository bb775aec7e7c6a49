import Model
import OS

/// A database as files: opening, checking and moving it and its companions.
extension Database {
  /// Opens one of freshet's own for writing, private to its owner and up to date.
  package static func openPrivate(_ path: String, migrator: Migrator) throws -> Database {
    if !FileSystem.exists(path) {
      try FileSystem.makeFolder(Path.parent(of: path), private: true)
      removeCompanions(of: path)
      // Made here, since SQLite would let everyone read it. Its companions take this one's mode.
      _ = try File(updating: path)
    }
    let database: Database = try Database(path: path)
    database.patience = .seconds(2)
    _ = try migrator.version(of: database)
    try database.useWriteAheadLog()
    // A power cut may lose the last few changes, but never the file.
    try database.execute("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")
    try migrator.migrate(database)
    return database
  }

  /// Reading takes a file beside the database, which a full or read-only disk may have no room for.
  /// Nothing can be writing then either, so the database is read as it lies.
  package static func openForReading(_ path: String, until stop: StopSignal? = nil) throws -> Database {
    func open(_ access: Access) throws(SQLiteError) -> Database {
      let database: Database = try Database(path: path, access: access)
      database.stop = stop
      return database
    }
    do {
      let database: Database = try open(.readOnly)
      _ = try database.integer("PRAGMA schema_version")
      return database
    } catch {
      // A journal is what it takes to undo half of a write.
      guard error.isOfTheDisk,
        ["-wal", "-journal"].allSatisfy({ FileSystem.status(of: path + $0)?.size ?? 0 == 0 })
      else { throw error }
      return try open(.frozen)
    }
  }

  /// Throws unless every page is in order.
  package static func verify(_ path: String) throws(SQLiteError) {
    // SQLite takes an emptied file for a new one.
    let verdict: String? =
      FileSystem.status(of: path)?.size == 0
      ? "it is empty"
      : try Database(path: path, access: .readOnly).rows("PRAGMA quick_check(1)").first?.values.first?.text
    if let verdict, verdict != "ok" { throw SQLiteError(damage: verdict, path: path) }
  }

  /// Renames a damaged database, so that a new one can start and nothing is overwritten. Returns its new path.
  @discardableResult package static func setAside(_ path: String) throws -> String {
    let newPath: String = "\(path).damaged-\(SystemClock.now().iso.filter { $0.isLetter || $0.isNumber })"
    try FileSystem.move(path, to: newPath)
    try? FileSystem.move(path + "-wal", to: newPath + "-wal")
    return newPath
  }

  /// SQLite would take what a deleted database left behind for part of a new one.
  package static func removeCompanions(of path: String) {
    for suffix in ["-wal", "-shm", "-journal"] { FileSystem.remove(path + suffix) }
  }
}
