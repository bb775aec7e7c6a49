/// The SQL scripts of this folder, in the order in which they apply. Script n makes version n.
///
/// A released script is never edited: add the next number instead.
package enum Migrations {
  /// For `runs.db`.
  package static let runLog: [String] = scripts(named: "run-log-")

  /// For the `_freshet_` tables in a destination database.
  package static let destination: [String] = scripts(named: "destination-")

  /// For the same tables in a schema of PostgreSQL.
  package static let postgres: [String] = scripts(named: "postgres-")

  /// For `files.db`.
  package static let files: [String] = scripts(named: "files-")

  private static func scripts(named prefix: String) -> [String] {
    embeddedScripts.filter { $0.name.hasPrefix(prefix) }.map(\.sql)
  }
}
