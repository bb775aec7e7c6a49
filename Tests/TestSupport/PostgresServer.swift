import Glibc
import Model
import OS

/// Debian's PostgreSQL on loopback, for as long as a test holds it.
package final class PostgresServer {
  package static let password = "p@ss/w0rd?"
  package let port: Int
  private let home: Project
  private let programs: String
  private var server: Child?

  package init() throws {
    home = try Project(files: ["password": PostgresServer.password])
    programs = try shell("ls -dv /usr/lib/postgresql/*/bin | tail -n 1").trimmed
    port = try freePort()
    // It refuses to run as root.
    let user = getuid() == 0 ? ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] : []
    if !user.isEmpty { try home.shell("chown -R nobody .") }
    try home.shell(
      "\(user.joined(separator: " ")) \(programs)/initdb -D data -U shop --pwfile=password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
    )
    server = try Child(
      user + ["\(programs)/postgres", "-D", "data", "-h", "127.0.0.1", "-p", "\(port)", "-k", "", "-F"],
      folder: home.folder)
    try eventually("PostgreSQL is up") { try sql("SELECT 1") == "1" }
  }

  deinit { server = nil }

  /// With the password as `${PASSWORD}`.
  package var url: String { "postgresql://shop:${PASSWORD}@127.0.0.1:\(port)/postgres" }

  @discardableResult package func sql(_ script: String) throws -> String {
    try shell(
      "PGPASSWORD='\(PostgresServer.password)' \(programs)/psql -XqAt -h 127.0.0.1 -p \(port) -U shop postgres -c \(script.quotedForShell)"
    ).trimmed
  }
}
