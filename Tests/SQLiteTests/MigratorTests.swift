import Migrations
import Model
import OS
import SQLite
import TestSupport
import Testing

@Suite struct Migrating {
  @Test func everyScriptInTheFolderIsBuiltIn() throws {
    let names = FileSystem.names(in: checkout + "/Migrations").filter { $0.hasSuffix(".sql") }.sorted()
    let scripts = try names.map {
      String(utf8: try FileSystem.readBytes("\(checkout)/Migrations/\($0)")).trimmed
    }
    let builtIn = Migrations.destination + Migrations.files + Migrations.postgres + Migrations.runLog
    #expect(builtIn.map(\.trimmed) == scripts)
  }

  @Test func aScriptThatFailsLeavesTheVersionBeforeIt() throws {
    let database = try Database(path: "")
    let migrator = Migrator(
      scripts: ["CREATE TABLE a (x)", "CREATE TABLE b (x); nonsense"], ledger: .userVersion)
    #expect(throws: SQLiteError.self) { try migrator.migrate(database) }
    #expect(try migrator.version(of: database) == 1)
    #expect(try database.rows("SELECT name FROM sqlite_master").map(\.values) == [[.text("a")]])
  }

  @Test func onlyTheMissingScriptsAreApplied() throws {
    let database = try Database(path: "")
    let scripts = [
      "CREATE TABLE a (x); INSERT INTO a VALUES (1)", "UPDATE a SET x = x * 10", "UPDATE a SET x = x + 2",
    ]
    try Migrator(scripts: Array(scripts.prefix(2)), ledger: .userVersion).migrate(database)
    try Migrator(scripts: scripts, ledger: .userVersion).migrate(database)
    #expect(try database.integer("SELECT x FROM a") == 12)
    #expect(throws: Refusal.self) {
      try Migrator(scripts: [scripts[0]], ledger: .userVersion).migrate(database)
    }
  }

  @Test func aStatementCannotCarryASecond() throws {
    #expect(throws: SQLiteError.self) { try Database(path: "").prepare("SELECT 1; SELECT 2") }
  }
}
