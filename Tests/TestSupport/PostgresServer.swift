import Glibc
import Model
import OS

/// Debian's PostgreSQL on loopback, for as long as a test holds it.
package final class PostgresServer: @unchecked Sendable {  // Only a test that has its own restarts one.
  private struct Held { weak var server: PostgresServer? }

  package static let password = "p@ss/w0rd?"
  package let port: Int
  private let home: Project
  private let programs: String
  private var server: Child?

  /// It refuses to run as root, and so does pgbouncer.
  private static let user =
    getuid() == 0 ? ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] : []
  private static let held = Locked(Held())

  /// One for all the tests that need it at the same time.
  package static func shared() throws -> PostgresServer {
    try held.withLock { held in
      let server = try held.server ?? PostgresServer()
      held.server = server
      return server
    }
  }

  package init() throws {
    home = try Project(files: ["password": PostgresServer.password])
    programs = try shell("ls -dv /usr/lib/postgresql/*/bin | tail -n 1").trimmed
    port = try freePort()
    if !PostgresServer.user.isEmpty { try home.shell("chown -R nobody .") }
    try home.shell(
      "\(PostgresServer.user.joined(separator: " ")) \(programs)/initdb -D data -U shop --pwfile=password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
    )
    try start()
  }

  deinit { server = nil }

  package func start() throws {
    server = try Child(
      PostgresServer.user + [
        "\(programs)/postgres", "-D", "data", "-h", "127.0.0.1", "-p", "\(port)", "-k", "", "-F",
      ],
      folder: home.folder)
    try eventually("PostgreSQL is up") { try PostgresSession(port: port).rows("SELECT 1").count == 1 }
  }

  package func stop() { server = nil }

  /// With the password as `${PASSWORD}`.
  package var url: String { PostgresServer.url(port: port) }
  package static func url(port: Int) -> String { "postgresql://shop:${PASSWORD}@127.0.0.1:\(port)/postgres" }

  @discardableResult package func sql(_ script: String) throws -> String {
    try shell(
      "PGPASSWORD='\(PostgresServer.password)' \(programs)/psql -XqAt -h 127.0.0.1 -p \(port) -U shop postgres -c \(script.quotedForShell)"
    ).trimmed
  }

  /// pgbouncer in transaction mode, which gives its clients each of two sessions in turn.
  package func startPooler() throws -> (process: Child, port: Int) {
    let pooled = try freePort()
    try home.write("users", "\"shop\" \"\(PostgresServer.password)\"\n")
    try home.write(
      "pooler.ini",
      """
      [databases]
      postgres = host=127.0.0.1 port=\(port)
      [pgbouncer]
      listen_addr = 127.0.0.1
      listen_port = \(pooled)
      unix_socket_dir =
      auth_type = scram-sha-256
      auth_file = users
      pool_mode = transaction
      default_pool_size = 2
      server_round_robin = 1
      """)
    try home.shell("chmod a+r users pooler.ini")
    let process = try Child(PostgresServer.user + ["/usr/sbin/pgbouncer", "pooler.ini"], folder: home.folder)
    try awaitListener(at: pooled)
    return (process, pooled)
  }
}
