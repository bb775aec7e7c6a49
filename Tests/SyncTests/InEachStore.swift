import TestSupport
import Testing

/// Runs each test twice: with its projects' tables in SQLite, and then in PostgreSQL.
struct InEachStore: SuiteTrait, TestTrait, TestScoping {
  let isRecursive = true

  func scopeProvider(for test: Test, testCase: Test.Case?) -> InEachStore? { self }

  func provideScope(
    for test: Test, testCase: Test.Case?, performing function: @Sendable () async throws -> Void
  )
    async throws
  {
    let server = try PostgresServer.shared()
    try await function()
    guard testCase != nil, !test.tags.contains(.onlySQLite) else { return withExtendedLifetime(server) {} }
    try await Project.$usualServer.withValue(server) { try await function() }
  }
}

extension Trait where Self == InEachStore {
  static var inEachStore: InEachStore { InEachStore() }
}

extension Trait where Self == IssueHandlingTrait {
  static var namingTheStore: IssueHandlingTrait {
    .compactMapIssues { issue in
      var named = issue
      if Project.usualServer != nil { named.comments.append("in PostgreSQL") }
      return named
    }
  }
}

extension Tag {
  /// For what is about SQLite's files, or its own ways.
  @Tag static var onlySQLite: Tag
}

/// Where the stores differ.
func byStore<Value>(sqlite: Value, postgres: Value) -> Value {
  Project.usualServer == nil ? sqlite : postgres
}

extension Project {
  /// Only SQLite's schema is edited in ways that could damage it.
  func isSound() throws -> Bool {
    try Project.usualServer != nil || query("PRAGMA integrity_check") == [#""ok""#]
  }

  func indexCount(of table: String) throws -> Int {
    try number(
      "SELECT count(*) FROM "
        + byStore(
          sqlite: "pragma_index_list('\(table)')", postgres: "pg_index WHERE indrelid = '\(table)'::regclass")
    )
  }

  /// From now on, `writes()` lists each row that is inserted, updated or deleted in `t`.
  func watchWrites() throws {
    try execute(
      "CREATE TABLE writes (what text);"
        + byStore(
          sqlite: ["INSERT", "UPDATE", "DELETE"].map {
            "CREATE TRIGGER on_\($0) AFTER \($0) ON t BEGIN INSERT INTO writes VALUES ('\($0)'); END;"
          }.joined(),
          postgres: """
            CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO writes VALUES (TG_OP); RETURN NULL; END';
            CREATE TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION note()
            """))
  }

  func writes() throws -> [String] { try query("SELECT what FROM writes") }
}
