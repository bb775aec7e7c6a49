import Migrations
import Model
import OS
import SQLite

/// Where the run log is, and how it is opened.
package struct RunLogFile: Sendable {
  package let path: String

  private let claim: ConfigClaim

  static let migrator: Migrator = Migrator(scripts: Migrations.runLog, ledger: .userVersion)

  package init(stateFolder: String, configPath: String) {
    path = stateFolder + "/runs.db"
    claim = ConfigClaim(of: configPath, on: stateFolder)
  }

  package static func isDamage(_ error: any Error) -> Bool { (error as? SQLiteError)?.isDamage == true }

  /// Reads the whole file afresh, and throws if it is damaged.
  package func verify() throws { try Database.verify(path) }

  /// Returns where it is now.
  package func setAside() throws -> String { try Database.setAside(path) }

  func openForWriting() throws -> Database {
    let database: Database = try Database.openPrivate(path, migrator: RunLogFile.migrator)
    try checkOwner(database)
    try database.keepCompanions()
    try database.run(
      "INSERT INTO agent (id, config) VALUES (1, ?1) ON CONFLICT DO UPDATE SET config = ?1", claim.stored)
    return database
  }

  /// Nil if nothing has been logged yet.
  func openForReading() throws -> Database? {
    guard try FileSystem.isThere(path) else { return nil }
    let database: Database = try Database.openForReading(path)
    let version: Int = try RunLogFile.migrator.version(of: database)
    guard version > 0 else { return nil }
    if version < RunLogFile.migrator.latest { try RunLogFile.migrator.migrate(Database(path: path)) }
    try checkOwner(database)
    return database
  }

  private func checkOwner(_ database: Database) throws {
    guard
      let other: String = try database.rows("SELECT config FROM agent").first?["config"].text.flatMap(
        claim.rival)
    else { return }

    throw Refusal(
      "\(Path.parent(of: path)) already serves \(other)",
      hint: "give this config a folder of its own with `state:`")
  }
}
