import Model
import SQLite
import Tables

/// As a row of `_freshet_taps`.
extension TapState {
  private static let firstFormat: Int = 4

  init?(of job: String, in database: Database) throws {
    guard try TableState.migrator.version(of: database) >= TapState.firstFormat,
      let row: Row = try database.rows("SELECT * FROM _freshet_taps WHERE job = ?", job).first
    else { return nil }
    self.init(signature: row["signature"].text ?? "")
    state = row["state"].text
    for member in row["streams"].parsedJSON.members { streams[member.name] = StreamState(json: member.value) }
    fullReadAt = row["full_read_at"].instant
    commits = row["commits"].integer ?? 0
  }

  func save(as job: String, in database: Database) throws {
    let tables: JSON = .object(streams.sorted { $0.key < $1.key }.map { JSON.Member($0.key, $0.value.json) })
    try TableState.migrator.migrateInTransaction(database)
    try database.run(
      "INSERT OR REPLACE INTO _freshet_taps VALUES (?, ?, ?, ?, ?, ?)", job, signature, state, tables.text,
      fullReadAt, commits)
  }
}
