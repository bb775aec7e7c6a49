import Model
import TestSupport
import Testing

@Suite(.namingTheStore, .inEachStore) struct ParentsAndTheirRows {
  func project(_ server: Server, _ keys: String, parents: String) throws -> Project {
    let project = try Project(from: server.url("/users/{u}/items"), "each: SELECT * FROM p, " + keys)
    try project.execute(parents)
    return project
  }

  @Test func aColumnThatChangesBackReachesTheChildren() throws {
    let server = try Server { _ in Server.Reply(records([1]), headers: ["ETag": "\"1\""]) }
    let project = try project(
      server, "key: [u, id]", parents: "CREATE TABLE p AS SELECT 1 AS u, '' AS status")
    for status in ["open", "held", "open"] {
      try project.execute("UPDATE p SET status = '\(status)'")
      #expect(
        try project.sync().state == .changed && project.query("SELECT status FROM t") == ["\"\(status)\""])
    }
  }

  @Test(arguments: [
    ("DECIMAL", "(52.0), (52.5)", ""), ("TEXT", "('007'), ('8')", "types: {u: integer}"),
    ("TEXT", "('\u{e9}'), ('e\u{301}')", ""),
    ("REAL", "(52.0), (3)", "types: {u: text}"),
  ]) func withoutAKeyTheyAreReplacedHoweverTheParentIsStored(type: String, values: String, keys: String)
    throws
  {
    let server = try Server()
    let project = try project(
      server, keys, parents: "CREATE TABLE p (u \(type)); INSERT INTO p VALUES \(values)")
    for value in 1...3 {
      server.answer(with: Server.Reply(records([1], value: value)))
      #expect(
        try project.sync().state == .changed && project.query("SELECT v FROM t") == ["\(value)", "\(value)"])
    }
  }

  @Test(arguments: ["..", ".", ""]) func aValueThatLeadsElsewhereFailsItsSource(value: String) throws {
    let server = try Server { _ in Server.Reply(records([1])) }
    let project = try project(
      server, "max_failed: 50%",
      parents: "CREATE TABLE p (u text); INSERT INTO p VALUES ('\(value)'), ('a..b')")
    #expect(
      try project.sync().doubts.contains("can't be a step of a path")
        && server.targets == ["/users/a..b/items"])
  }

  @Test(arguments: ["key: [u, id]", ""]) func orphansGoAtACompleteFullRead(key: String) throws {
    let server = try Server { _ in Server.Reply(records([1])) }
    let project = try project(
      server, "delete_orphans: true, ignore_status: [410], max_failed: 50%, " + key,
      parents: "CREATE TABLE p (u integer); INSERT INTO p VALUES (1), (2), (3)")
    func parents() throws -> [String] { try project.query("SELECT u FROM t ORDER BY u") }
    try project.sync()
    try project.execute("DELETE FROM p WHERE u = 3")
    #expect(try project.sync().summary == "unchanged")
    try project.makeFullReadDue()
    server.answer { $0.path.contains("/2/") ? Server.Reply(status: 400) : Server.Reply(records([1])) }
    #expect(try project.sync().state.isSuccess && parents() == ["1", "2", "3"])
    server.answer { $0.path.contains("/2/") ? Server.Reply(status: 410) : Server.Reply(records([1])) }
    #expect(try project.sync().doubts == "" && parents() == ["1", "2"])
  }

  @Test func anIgnoredStatusIsNoNewsButOnlyForTheFirstPage() throws {
    let server = try Server()
    let gone = Server.Reply(status: 404)
    server.script(page([1]), gone, page([2], #""next":"/2""#), gone)
    let project = try Project(from: server.url(), "ignore_status: 404")
    #expect(
      try (1...3).map { _ in try project.sync().state } == [.changed, .unchanged, .failed]
        && project.ids() == [1])
  }

  @Test(arguments: [#"[{"id":3,"v":0},{"v":0,"junk":"x"}]"#, #"[{"id":3,"v":"x"}]"#])
  func aRecordThatDoesNotFitIsItsSourcesFailure(text: String) throws {
    let project = try Project(
      "jobs: {j: {from: [a.json, b.json], table: t, key: id, types: {v: integer}, max_failed: 50%, source_column: s, delete_missing: true}}",
      files: ["a.json": records([1]), "b.json": records([2])])
    try project.sync()
    try project.write("b.json", records([4]))
    #expect(try project.sync("a.json", holding: text).doubts.hasPrefix("1 of 2 sources failed"))
    #expect(try project.ids() == [1, 4] && project.columns().count == 3)
  }
}

@Suite(.namingTheStore, .inEachStore) struct TheUsersEdits {
  @Test func aRenamedKeyColumnIsGuarded() throws {
    let project = try Project(from: "a.json", "key: id")
    try project.sync("a.json", holding: records(1...2))
    try project.execute("ALTER TABLE t RENAME id TO ident")
    #expect(try project.sync().summary == "failed persist/guard" && project.rows().count == 2)
    #expect(try project.sync("j", RunOptions(allowsDelete: true)).summary == "changed +2 ~0 -2")
  }

  @Test func anArchivedHistoryIsFollowedByANewOneWithItsIndex() throws {
    let project = try Project(from: "a.json", "key: id, history: true")
    try project.sync("a.json", holding: records(1...2))
    try project.execute("ALTER TABLE t_history RENAME TO archive")
    try project.sync()
    #expect(
      try project.number("SELECT count(*) FROM t_history") == 2 && project.indexCount(of: "t_history") == 1)
  }

  @Test(
    arguments: [["2 b", "3 a"], ["1 c", "2 b", "3 a"], ["1 b", "2 c"], ["1 b", "2 a"]],
    [
      "CREATE UNIQUE INDEX u ON t (email)", "CREATE UNIQUE INDEX u ON t (lower(email))",
      "DROP TABLE t; CREATE TABLE t (id INTEGER PRIMARY KEY, email TEXT NOT NULL UNIQUE CHECK (length(email) = 1))",
    ])
  func aUniqueValueMayMoveToAnotherKey(rows: [String], constraint: String) throws {
    func csv(_ rows: [String]) -> String {
      "id,email\n" + rows.map { $0.replacing(" ", with: ",") + "\n" }.joined()
    }
    let project = try Project(from: "a.csv", "key: id, delete_missing: true, history: true")
    try project.sync("a.csv", holding: csv(["1 a", "2 b"]))
    // PostgreSQL can't be made to overlook a CHECK for the value that stands in.
    try project.execute(
      byStore(
        sqlite: constraint, postgres: constraint.replacing("UNIQUE CHECK", with: "UNIQUE DEFERRABLE CHECK")))
    try project.sync()
    #expect(try project.sync("a.csv", holding: csv(rows)).complaint == "")
    for table in ["t", "t_history WHERE _valid_to IS NULL"] {
      #expect(
        try project.query("SELECT id || ' ' || email FROM \(table) ORDER BY id") == rows.map(\.json.text))
    }
    #expect(try project.sync("a.csv", holding: csv(["1 z", "2 z"])).summary == "failed persist/storage")
  }
}

@Suite(.namingTheStore, .inEachStore) struct FieldsThatVanish {
  @Test(arguments: ["key: id", "", "key: id, columns: [id, name]"]) func areWarnedOfUntilTheyAreBack(
    keys: String
  ) throws {
    let project = try Project(from: "a.json", keys)
    func sync(_ name: String, _ value: Int) throws -> String {
      try project.sync(
        "a.json",
        holding: (1...3).map { JSON.object([.init("id", $0.json), .init(name, value.json)]) }.json.text
      ).doubts
    }
    #expect(try sync("name", 1) == "")
    for value in 1...2 { #expect(try sync("full_name", value).contains("no record has `name`")) }
    #expect(try !sync("name", 3).contains("`name` any longer"))
  }

  @Test func areNotThoseThatFewRecordsHad() throws {
    let project = try Project(from: "a.json", "key: id")
    try project.sync("a.json", holding: #"[{"id":1,"locked":true},{"id":2},{"id":3}]"#)
    #expect(try project.sync("a.json", holding: #"[{"id":1},{"id":2},{"id":3}]"#).doubts == "")
  }

  @Test func areSettledByColumnsOrByDroppingTheColumn() throws {
    for isDropped in [true, false] {
      let project = try Project(from: "a.csv", "key: id")
      try project.sync("a.csv", holding: "id,a,b\n1,x,\n2,,y\n")
      #expect(try project.sync("a.csv", holding: "id,a\n1,x\n2,\n").doubts.contains("`columns`"))
      try isDropped
        ? project.execute("ALTER TABLE t DROP b") : project.define(from: "a.csv", "key: id, columns: [id, a]")
      #expect(try project.sync().doubts == "")
    }
  }
}
