import Formats
import Migrations
import Model
import Tables

/// A table's state is in its own schema, so that the two are granted, dumped and dropped together.
final class PostgresState: StateTables {
  let connection: Connection
  private let job: String
  private var versions: [String: Int] = [:]

  /// By the name of each table that names none.
  private var usualSchemas: [String: String] = [:]

  init(on connection: Connection, for job: String) {
    self.connection = connection
    self.job = job
  }

  func schema(of table: TableJob) throws -> String {
    if let schema: String = table.schema ?? usualSchemas[table.nameInSchema] { return schema }
    let path: Row? = try connection.rows(
      "SELECT current_schema() AS first, CASE current_schema() WHEN current_user THEN (current_schemas(false))[2] END AS former"
    ).first
    guard var schema: String = path?["first"].text else {
      throw Failure(
        .persist, .config, "the search_path has no schema that the user may use",
        hint: "write `table` as schema.name, or grant USAGE and CREATE on one")
    }
    // A new schema of the user's name comes first in the usual path. The table would move, and leave a stale copy.
    if let former: String = path?["former"].text, try !knows(table, in: schema), try knows(table, in: former)
    {
      schema = former
    }
    usualSchemas[table.nameInSchema] = schema
    return schema
  }

  func open(_ table: TableJob, suffix: String = "") throws -> PostgresTable {
    if let fault: String = table.faultOfNameOnServer {
      throw Failure(.persist, .config, "the job \(fault)", hint: "name its table in `tables`, with `stream`")
    }
    let schema: String = try schema(of: table)
    return try PostgresTable(
      table.nameInSchema + suffix, in: schema, on: connection, hasState: version(of: schema) > 0)
  }

  /// Call it first. With `reopening`, each script commits by itself and in one message, so that an agent that
  /// freezes later holds up no other job.
  func migrate(schemasOf tables: [TableJob], reopening: String?) throws {
    for schema in Set(try tables.map(schema(of:))).sorted() {
      var raced: Int = 0
      while case let version = try version(of: schema), version < Migrations.postgres.count {
        versions[schema] = nil
        let isMissing: Bool = try !connection.hasRow(
          "SELECT FROM pg_namespace WHERE nspname = \(schema.literal)")
        let script: String =
          (isMissing ? "CREATE SCHEMA \(schema.quotedName);\n" : "")
          + Migrations.postgres[version].lines.filter { !$0.hasPrefix("--") }.joined(separator: "\n")
          .replacing("@schema@", with: schema.quotedName)
          + "INSERT INTO \(schema.quotedName)._freshet_version VALUES (\(version + 1));"
        do {
          try connection.execute(script + (reopening.map { "COMMIT; " + $0 } ?? ""))
        } catch let error as PostgresError
          where ["23505", "42P06", "42P07", "42710"].contains(error.code) && raced < 3
        {
          guard let reopening else { throw error }
          raced += 1
          try connection.execute("ROLLBACK; " + reopening)
        } catch var error as PostgresError where error.kind == .auth {
          error.hint =
            isMissing
            ? "make the schema `\(schema.excerpt())` for this role, or grant it CREATE on the database"
            : "grant this role USAGE and CREATE on the schema `\(schema.excerpt())`"
          throw error
        }
      }
    }
  }

  func recall(_ table: TableJob) throws -> Recollection {
    try recall(table, for: job) { state in
      let stored: PostgresTable = try open(table)
      guard try fields(of: table).allSatisfy({ stored[$0.column] != nil }) else { return false }
      return try !state.hasRows
        || !stored.isEmpty() && !(table.keepsHistory && open(table, suffix: "_history").isEmpty())
    }
  }

  func row(of table: TableJob) throws -> Row? {
    guard try version(of: schema(of: table)) > 0 else { return nil }
    return try connection.rows(
      "SELECT * FROM \(named("tables", table)) WHERE name = \(table.nameInSchema.literal)"
    ).first
  }

  func forEachPart(of table: TableJob, _ body: (Row) -> Void) throws {
    try connection.forEach("SELECT * FROM \(own("sources", table))", body)
  }

  func fields(of table: TableJob) throws -> [(identity: Field.Identity, column: String)] {
    try connection.rows("SELECT field, name FROM \(own("columns", table))").map {
      (Field.Identity(stored: $0["field"].text ?? ""), $0["name"].text ?? "")
    }
  }

  func tapRow(of job: String, beside table: TableJob) throws -> Row? {
    guard try version(of: schema(of: table)) > 0 else { return nil }
    return try connection.rows("SELECT * FROM \(named("taps", table)) WHERE job = \(job.literal)").first
  }

  func save(_ row: Row, of table: TableJob) throws {
    try connection.put(
      [Row(names: row.names + ["checked_at"], values: row.values + [.text("now")])],
      with: ("name", table.nameInSchema), into: named("tables", table), key: "name")
  }

  func save(parts: [Row], forgetting ids: [String], of table: TableJob) throws {
    if !ids.isEmpty {
      try connection.execute(
        "DELETE FROM \(own("sources", table)) AND source IN (\(ids.map(\.literal).list))")
    }
    try connection.put(
      parts, with: ("table_name", table.nameInSchema), into: named("sources", table),
      key: "table_name, source")
  }

  func forgetParts(of table: TableJob) throws {
    try connection.execute("DELETE FROM \(own("sources", table))")
  }

  func forgetDigests(of table: TableJob) throws {
    try connection.execute(
      "UPDATE \(named("sources", table)) SET content_digest = NULL WHERE table_name = \(table.nameInSchema.literal)"
    )
  }

  func save(fields: [MappedColumn], of table: TableJob) throws {
    try connection.execute("DELETE FROM \(own("columns", table))")
    try connection.put(
      fields.enumerated().map { Row(["position": $0, "field": $1.identity.text, "name": $1.name]) },
      with: ("table_name", table.nameInSchema), into: named("columns", table), key: "table_name, position")
  }

  func save(tap row: Row, beside table: TableJob) throws {
    try connection.put([row], into: named("taps", table), key: "job")
  }

  private func knows(_ table: TableJob, in schema: String) throws -> Bool {
    let (state, own): (String, String) =
      table.takesEveryStream ? ("taps", "") : ("tables", "AND name = \(table.nameInSchema.literal)")
    let name = "\(schema.quotedName)._freshet_\(state)"
    return try connection.value("SELECT has_table_privilege(to_regclass(\(name.literal)), 'SELECT')").isTrue
      && connection.hasRow("SELECT FROM \(name) WHERE job = \(job.literal) \(own)")
  }

  private func named(_ kind: String, _ table: TableJob) throws -> String {
    "\(try schema(of: table).quotedName)._freshet_\(kind)"
  }

  private func own(_ kind: String, _ table: TableJob) throws -> String {
    "\(try named(kind, table)) WHERE table_name = \(table.nameInSchema.literal)"
  }

  private func version(of schema: String) throws -> Int {
    if let known: Int = versions[schema] { return known }
    let ledger: String = "\(schema.quotedName)._freshet_version"
    let version: Int =
      try connection.hasRow(
        "SELECT FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE nspname = \(schema.literal) AND relname = '_freshet_version'"
      ) ? connection.value("SELECT max(version) FROM \(ledger)").integer ?? -1 : 0
    guard (0...Migrations.postgres.count).contains(version) else {
      throw Refusal(
        "the schema `\(schema.excerpt())` was written by a newer freshet (its format is \(version); this one knows up to \(Migrations.postgres.count))",
        hint: "upgrade freshet; nothing has been touched")
    }
    // Until it is there, another agent may be about to make it.
    versions[schema] = version > 0 ? version : nil
    return version
  }
}

extension Connection {
  /// Adds or replaces rows that have the same columns, and `shared` beside them.
  func put(_ rows: [Row], with shared: (name: String, value: String)? = nil, into table: String, key: String)
    throws
  {
    for start in stride(from: 0, to: rows.count, by: 500) {
      let names: [String] = (shared.map { [$0.name] } ?? []) + rows[start].names
      let first: [String] = shared.map { [$0.value.literal] } ?? []
      let values: [String] = rows[start...].prefix(500).map { "(\((first + $0.values.map(\.literal)).list))" }
      try execute(
        "INSERT INTO \(table) (\(names.list)) VALUES \(values.list) ON CONFLICT (\(key)) DO UPDATE SET \(names.map { "\($0) = excluded.\($0)" }.list)"
      )
    }
  }
}
