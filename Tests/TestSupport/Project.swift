import Agent
import Config
import Glibc
import Model
import OS
import SQLite
import Sync

/// A temporary folder with a config in it, whose jobs can be run in this process or by the binary.
package final class Project: @unchecked Sendable {  // Each test uses its own, from one thread at a time.
  package let folder: String
  package var environment = ThisProcess.environment.filter {
    !$0.key.hasPrefix("FRESHET_") && !$0.key.lowercased().hasSuffix("_proxy")
  }
  package var implementations = Implementations.standard
  private let runner = JobRunner()
  private var resources: SharedResources?
  private var digests: [String: String] = [:]

  /// Where a project with a server keeps its tables, and what `data.db` then stands for.
  private var postgres: (server: PostgresServer, url: String, session: PostgresSession)?

  /// Each project that is made meanwhile has a schema there for its usual database.
  @TaskLocal package static var usualServer: PostgresServer?

  package init(_ config: String? = nil, files: [String: String] = [:]) throws {
    ThisProcess.surviveWriteErrors()
    var template = Array("/tmp/freshet-test-XXXXXX".utf8CString)
    guard let made = mkdtemp(&template) else { throw SystemError("make a test folder") }
    folder = String(cString: made)
    environment["XDG_CONFIG_HOME"] = folder + "/xdg"
    if let server = Project.usualServer {
      let schema = "s" + folder.signature
      postgres = (
        server, "\(server.url)?options=-csearch_path%3D\(schema)",
        try PostgresSession(port: server.port, schema: schema)
      )
      environment["PASSWORD"] = PostgresServer.password
      try execute("CREATE SCHEMA \(schema)")
    }
    if let config { try write("freshet.yaml", config) }
    for (name, text) in files { try write(name, text) }
  }

  /// One job, `j`, that fills the table `t` from a source. `keys` is the inside of a YAML flow mapping.
  package convenience init(from source: String, _ keys: String = "") throws {
    try self.init()
    try define(from: source, keys)
  }

  deinit {
    resources?.close()
    _ = try? shell("chmod -R u+rwX \(folder); rm -rf \(folder)")
  }

  package func define(from source: String, _ keys: String = "") throws {
    try write("freshet.yaml", "jobs:\n  j: {from: \"\(source)\", table: t, \(keys)}\n")
  }

  package func path(_ name: String) -> String { Path.resolve(name, from: folder) }
  package func has(_ name: String) -> Bool { FileSystem.exists(path(name)) }
  package func read(_ name: String) throws -> String {
    String(utf8: try FileSystem.readBytes(path(name), limit: 1 << 30))
  }
  package func write(_ name: String, _ text: String) throws {
    guard name == "freshet.yaml", let postgres else { return try write(name, bytes: text.bytes) }
    try write(name, bytes: "\(text)\ndefaults: {database: \"\(postgres.url)\"}\n".bytes)
  }

  /// By rename, so that nothing can read half of it.
  package func write(_ name: String, bytes: [UInt8]) throws {
    try FileSystem.makeFolder(Path.parent(of: path(name)))
    let file = try File(creating: path(name) + ".new")
    try bytes.withUnsafeBytes { try file.write($0) }
    rename(path(name) + ".new", path(name))
  }

  @discardableResult package func shell(_ script: String) throws -> String {
    try TestSupport.shell(script, in: folder)
  }

  /// Runs a job in this process, with no agent and no run log.
  @discardableResult package func sync(
    _ name: String = "j", _ options: RunOptions = RunOptions(), stop: StopSignal? = nil
  ) throws -> Outcome {
    let config = try Config.load(path("freshet.yaml"))
    guard let job = config.jobs.first(where: { $0.name == name }) else { throw TestFault("no job \(name)") }
    var resources =
      self.resources ?? SharedResources(of: config, variables: environment, implementations: implementations)

    resources.environment.program = Child.freshet
    self.resources = resources
    var assignment = Assignment(
      job: job, options: options, resources: resources, stop: stop ?? StopSignal(timeout: job.timeout))
    assignment.lastOutputDigest = digests[name]
    let outcome = runner.perform(assignment)
    digests[name] = outcome.outputDigest
    return outcome
  }

  /// Forgets all that is held in memory, as a new process would.
  package func restart() { resources = nil }

  /// Writes the source file, and runs `j`.
  @discardableResult package func sync(
    _ file: String, holding text: String, _ options: RunOptions = RunOptions()
  ) throws -> Outcome {
    try write(file, text)
    return try sync("j", options)
  }

  /// Each row as its values in JSON, joined by commas, so that types show: `5,"5",5.0,null`.
  package func query(_ sql: String, in database: String = "data.db") throws -> [String] {
    let rows =
      try session(for: database)?.rows(sql)
      ?? Database(path: path(database), access: .readOnly).rows(sql).map { $0.values.map(\.json) }
    return rows.map { $0.map(\.text).joined(separator: ",") }
  }

  package func number(_ sql: String, in database: String = "data.db") throws -> Int {
    try Int(query(sql, in: database).first ?? "") ?? -1
  }

  package func log(_ sql: String) throws -> [String] { try query(sql, in: ".freshet/runs.db") }
  package func count(_ rows: String) throws -> Int {
    try number("SELECT count(*) FROM \(rows)", in: ".freshet/runs.db")
  }
  package func execute(_ sql: String, in database: String = "data.db") throws {
    if try session(for: database)?.rows(sql) == nil { try Database(path: path(database)).execute(sql) }
  }
  package func rows() throws -> [String] { try query("SELECT * FROM t") }

  private func session(for database: String) -> PostgresSession? {
    database == "data.db" ? postgres?.session : nil
  }

  /// As `name TYPE`, in SQLite's words where it has the type.
  package func columns(of table: String = "t") throws -> [String] {
    if let postgres {
      return try postgres.session.rows(
        "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = to_regclass('\(table.quotedName)') AND attnum > 0 AND NOT attisdropped ORDER BY attnum"
      ).map { row in
        let type = row[1].string ?? ""
        return
          "\(row[0].string ?? "") \(["bigint": "INTEGER", "double precision": "REAL", "text": "TEXT"][type] ?? type)"
      }
    }
    return try Database(path: path("data.db"), access: .readOnly).rows(
      "SELECT name, type FROM pragma_table_info(?)", table
    ).map {
      "\($0["name"].text ?? "") \($0["type"].text ?? "")".trimmed
    }
  }
}

extension Outcome {
  /// As `changed +1 ~0 -0`, or `failed validate/data`.
  package var summary: String {
    if let failure { return "failed \(failure.stage.rawValue)/\(failure.kind.rawValue)" }
    return changes.isEmpty
      ? state.rawValue : "\(state.rawValue) +\(changes.added) ~\(changes.updated) -\(changes.removed)"
  }

  /// The failure's message and hint.
  package var complaint: String {
    [failure?.message, failure?.hint].compactMap { $0 }.joined(separator: " | ")
  }
}
