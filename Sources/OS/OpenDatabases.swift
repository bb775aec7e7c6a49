/// The files that this process has open as SQLite databases. Closing any other descriptor for one of
/// them would drop SQLite's locks on it.
package enum OpenDatabases {
  private static let connections: Locked<[FileStatus.Identity: Int]> = Locked([:])

  package static func count(_ step: Int, for file: FileStatus.Identity?) {
    guard let file else { return }
    connections.withLock {
      let count: Int = $0[file, default: 0] + step
      $0[file] = count > 0 ? count : nil
    }
  }

  /// Whether the file is a database that this process has open, or that lacks what is in its write-ahead
  /// log; or the index to such a log.
  package static func isInUse(_ path: String) -> Bool {
    let real: String = FileSystem.realPath(path)
    let database: String = real.hasSuffix("-shm") ? String(real.dropLast(4)) : real
    return FileSystem.status(of: database + "-wal")?.size ?? 0 > 0
      || FileSystem.status(of: database).map { status in connections.withLock { $0[status.identity] != nil } }
        == true
  }
}
