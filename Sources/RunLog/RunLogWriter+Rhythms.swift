import Model
import SQLite

/// What jobs have learned of their sources, as bytes that only the schedule reads.
extension RunLogWriter {
  package func rhythm(of job: String) throws -> [UInt8]? {
    try database.rows("SELECT rhythm FROM rhythms WHERE job = ?", job).first?["rhythm"].blob
  }

  package func jobsWithRhythms() throws -> [String] {
    try database.rows("SELECT job FROM rhythms").compactMap { $0["job"].text }
  }

  package func save(rhythm: [UInt8], of job: String) throws {
    try database.run(
      "INSERT INTO rhythms VALUES (?1, ?2) ON CONFLICT DO UPDATE SET rhythm = ?2", job, Stored.blob(rhythm))
  }
}
