import Model
import OS
import TestSupport
import Testing

/// Each folder of `Tests/Fixtures` holds what one stored format looked like, and must open whole for ever.
@Suite struct StoredByAnEarlierRelease {
  static let formats = FileSystem.names(in: checkout + "/Tests/Fixtures").filter { $0.hasPrefix("format-") }

  static let logQueries = [
    "SELECT id, job, cause, state, session, queued_at, started_at, finished_at, seconds, added, updated, removed, requests, bytes, warnings, output FROM runs",
    "SELECT run_id, job, failed_at, stage, kind, message, retry_at FROM failures",
    "SELECT job, last_run_at, last_success_at, last_change_at, next_run_at, reason, consecutive_failures FROM job_status",
    "SELECT job, name, state, url, bytes, sha256, message, updated_at FROM items",
  ]

  func restore(_ format: String) throws -> Project {
    let project = try Project()
    try project.shell(
      """
      set -e; cp -r \(checkout.quotedForShell)/Tests/Fixtures/\(format)/* .; mkdir -m 700 .freshet copies
      cp served/orders.json served/places.csv copies
      sqlite3 -bail data.db < data.sql; for name in runs files; do sqlite3 -bail .freshet/$name.db < $name.sql; done
      """)
    return project
  }

  @Test func thePresentFormatHasAFixture() throws {
    let scripts = FileSystem.names(in: checkout + "/Migrations").filter { $0.hasSuffix(".sql") }
    let latest = scripts.compactMap { Int($0.filter(\.isNumber)) }.max() ?? 0
    #expect(Self.formats.count >= latest && latest > 0, "record one with Tests/Fixtures/record.py")
  }

  @Test(arguments: formats) func theRunLogOpensWhole(format: String) throws {
    let project = try restore(format)
    let before = try Self.logQueries.map(project.log)
    let jobs = try project.freshet("status", "--json").json["jobs"].elements
    #expect(jobs.filter { $0["health"].string == "paused" }.map { $0["job"].string } == ["readings"])
    #expect(jobs.last?["last_failure"]["message"].string == "the command exited with code 3: oh dear")
    #expect(try project.freshet("runs", "--json").json.elements.count == before[0].count)
    #expect(try project.freshet("report").stdout.contains("oh dear"))
    #expect(try project.freshet("pause", "readings").exitCode == 0)
    #expect(try Self.logQueries.map(project.log) == before && before.allSatisfy { $0.count > 1 })
  }

  @Test(arguments: formats) func aRhythmCarriesOver(format: String) throws {
    let project = try restore(format)
    func chart() throws -> String? {
      try project.freshet("status", "orders").stdout.cut(at: "When it changes")?.after
    }
    #expect(try chart() != nil)
    let proxy = try Server { _ in "[]" }
    project.environment["http_proxy"] = proxy.url()
    #expect(try project.freshet("sync", "orders").exitCode == 0 && chart() != nil)
    #expect(
      try project.log("SELECT hex(substr(rhythm, 1, 1)) FROM rhythms WHERE job = 'orders'") == [#""02""#])
  }

  @Test func aCursorOfFormat1OutlivesANewSecret() throws {
    let project = try Project()
    try project.shell(
      "cp \(checkout.quotedForShell)/Tests/Fixtures/secret-in-format-1/* . && sqlite3 -bail data.db < data.sql"
    )
    let proxy = try Server { _ in "[]" }
    (project.environment["http_proxy"], project.environment["API_KEY"]) = (proxy.url(), "rotated")
    #expect(try project.freshet("sync", "orders").exitCode == 0)
    #expect(
      proxy.requests.map { [$0["api_key"], $0["since"]] } == [["rotated", "2026-01-02T10:00:00+01:00"]])
  }

  @Test func aTapOfFormat4GoesOnFromItsStateAndVersion() throws {
    let project = try Project(streams: ["t": ""])
    try project.shell(
      "cp \(checkout.quotedForShell)/Tests/Fixtures/tap-in-format-4/* . && sqlite3 -bail data.db < data.sql")
    project.environment["API_KEY"] = "rotated"
    let outcome = try project.tap(
      Singer.schema("t"), Singer.records("t", [3], version: 7), Singer.activate("t", 7))
    #expect(outcome.summary == "changed +1 ~0 -0" && outcome.standingWarnings == [])
    #expect(
      try project.given("state").text == #"{"bookmarks":{"t":{"at":2}}}"#
        && project.rows() == ["1,0", "2,0", "3,0"])
  }

  @Test(arguments: 1...FileSystem.names(in: checkout + "/Migrations").count { $0.hasPrefix("postgres-") })
  func aDumpOfPostgresGoesOnWhereItWas(format: Int) throws {
    let server = try PostgresServer()
    let project = try Project()
    try project.shell("cp -r \(checkout.quotedForShell)/Tests/Fixtures/postgres-format-\(format)/* .")
    try server.sql(project.read("data.sql"))
    let proxy = try Server { _ in Server.Reply(status: 304) }
    project.environment["http_proxy"] = proxy.url()
    project.environment["DATABASE_URL"] = "postgresql://shop@127.0.0.1:\(server.port)/postgres"
    project.environment["PGPASSWORD"] = PostgresServer.password
    let runs = try project.freshet("sync", "--json").json.elements
    #expect(runs.map { $0["state"].string } == Array(repeating: "unchanged", count: 3))
    #expect(proxy.requests.compactMap { $0["since"] } == ["2026-01-02T10:00:00+01:00"])
    #expect(try project.read("given-state").trimmed == #"{"at":1}"#)

    proxy.answer(with: #"[{"id":"x6","updated":"2026-01-03T00:00:00Z","total":"free","tags":["z"]}]"#)
    #expect(try project.freshet("sync", "orders").exitCode == 0, "a restored column still widens")
    #expect(
      try server.sql(
        "SELECT id, total, note, (SELECT count(*) FROM shop.tags WHERE orders_id = id) FROM shop.orders ORDER BY 1"
      )
        == "9007199254740993|0.1|mine|2\nx5|2|mine|0\nx6|free||1")
    #expect(try server.sql("SELECT count(*) FROM shop.orders_history") == "4")
  }

  @Test(arguments: formats) func everyJobGoesOnWhereItWas(format: String) throws {
    let project = try restore(format)
    let proxy = try Server { [folder = project.folder] request in
      guard request.headers["if-none-match"] == nil else { return Server.Reply(status: 304) }
      return Server.Reply(
        bytes: (try? FileSystem.readBytes("\(folder)/served/\(Path.name(of: request.path))")) ?? [])
    }
    project.environment["http_proxy"] = proxy.url()
    func tables() throws -> [[String]] {
      try ["orders", "orders_history", "places", "parts", "readings"].map {
        try project.query("SELECT * FROM \($0)")
      }
    }
    let before = try tables()
    let runs = try project.freshet("sync", "--json").json.elements
    #expect(runs.map { $0["state"].string } == Array(repeating: "unchanged", count: 5) + ["failed"])
    #expect(try tables() == before && before.map(\.count) == [2, 3, 2, 4, 4])
    #expect(
      before[0][0] == #"9007199254740993,"2026-01-01T10:00:00Z",0.1,"007","[\"a\",{\"b\":null}]",null,"mine""#
    )
    #expect(proxy.requests.compactMap { $0["since"] } == ["2026-01-02T10:00:00+01:00"])
    #expect(proxy.requests.count { $0.headers["if-none-match"] != nil } >= 3)
    #expect(try project.log("SELECT consecutive_failures FROM job_status WHERE job = 'broken'") == ["3"])

    try project.write("served/list.txt", "orders.json\n")
    #expect(
      try project.freshet("sync", "copies").exitCode == 0
        && FileSystem.names(in: project.path("copies")) == ["orders.json"])
  }
}
