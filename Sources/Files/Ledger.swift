import Migrations
import OS
import SQLite

/// `files.db` in the state folder: what is known of kept files, which have no place for that themselves.
package final class Ledger: Sendable {
  private let path: String
  private let connection: Locked<Database?> = Locked(nil)

  private static let migrator: Migrator = Migrator(scripts: Migrations.files, ledger: .userVersion)

  package init(path: String) { self.path = path }

  /// Runs `body` in a transaction.
  func use<Result>(_ body: (Database) throws -> Result) throws -> Result {
    try connection.withLock { held in
      do {
        let database: Database = try held.flatMap { $0.hasMoved ? nil : $0 } ?? open(replacing: &held)
        return try database.writing { try body(database) }
      } catch let error as SQLiteError where error.isDamage {
        // The next run starts a new one, which costs a check of each file and loses no data.
        held = nil
        _ = try? Database.setAside(path)
        throw error
      }
    }
  }

  package func close() { connection.withLock { $0 = nil } }

  private func open(replacing held: inout Database?) throws -> Database {
    held = nil
    let database: Database = try Database.openPrivate(path, migrator: Ledger.migrator)
    // It is written seldom, so its log is kept small.
    try database.execute("PRAGMA wal_autocheckpoint = 100")
    held = database
    return database
  }
}
