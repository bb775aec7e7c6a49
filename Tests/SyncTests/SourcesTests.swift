import Model
import OS
import TestSupport
import Testing

@Suite(.namingTheStore, .inEachStore) struct Lists {
  func project(_ server: Server, _ paths: [String], _ keys: String) throws -> Project {
    try Project("jobs: {j: {from: \(paths.map(server.url).json.text), table: t, \(keys)}}")
  }

  @Test func areFetchedSideBySideOnceEachAndCombinedInOrder() throws {
    let inFlight = Locked((now: 0, most: 0, done: 0))
    let server = try Server { request in
      inFlight.withLock { ($0.now, $0.most) = ($0.now + 1, max($0.most, $0.now + 1)) }
      // The first is answered last.
      try? eventually("the others are done") {
        inFlight.withLock { $0.most == 3 && (request.path != "/1" || $0.done == 5) }
      }
      inFlight.withLock { ($0.now, $0.done) = ($0.now - 1, $0.done + 1) }
      return "id\n\(request.path.dropFirst())\n"
    }
    let project = try project(
      server, ["/1", "/2", "/3", "/2", "/4", "/5", "/6"], "parallel: 3, source_column: url")
    #expect(try project.sync().requests == 6 && inFlight.withLock { $0.most } == 3)
    #expect(try project.rows() == (1...6).map { "\($0),\"\(server.url("/\($0)"))\"" })
  }

  @Test func mayMixFormatsAndTheLastSourceWins() throws {
    let project = try Project(
      "jobs: {j: {from: [a.csv, b.json], table: t, key: id}}",
      files: ["a.csv": "id,v\n1,1\n2,1\n", "b.json": records([2], value: 2)])
    try project.sync()
    #expect(try project.sync("a.csv", holding: "id,v\n1,3\n2,3\n").summary == "changed +0 ~1 -0")
    #expect(try project.query("SELECT v FROM t ORDER BY id") == ["3", "2"])
    #expect(
      try project.sync("a.csv", holding: "id,v\n1,3\n,3\n").complaint.hasPrefix("record 2 (line 3) of a.csv"))
  }

  @Test(arguments: [
    ("key: id, delete_missing: true, source_column: url", [1, 5]), ("source_column: url", [1, 5]),
    ("key: id, delete_missing: true", [1, 2, 5]), ("", [1, 2, 5]),
  ])
  func aFailedSourcesRowsStay(keys: String, remaining: [Int]) throws {
    let server = try Server { Server.Reply(records($0.path == "/a" ? [1] : [2])) }
    let project = try project(server, ["/a", "/b"], "max_failed: 50%, " + keys)
    try project.sync()
    server.answer { $0.path == "/a" ? Server.Reply(status: 404) : Server.Reply(records([5])) }
    let outcome = try project.sync()
    #expect(
      try outcome.state == .changed && outcome.warnings[0].hasPrefix("1 of 2 sources failed")
        && project.ids() == remaining)
    server.answer(with: Server.Reply(status: 404))
    #expect(try project.sync().complaint.hasPrefix("2 of 2 sources failed"))
    server.answer { Server.Reply(records($0.path == "/a" ? [1] : [5])) }
    try project.sync()
    #expect(try project.ids() == [1, 5])
  }

  @Test func byDefaultOneFailureFailsTheRunAndStopsTheRest() throws {
    let server = try Server { $0.path == "/a" ? "<html>" : Server.Reply("[1]", manner: .stalled(after: 1)) }
    let outcome = try project(server, ["/a", "/b"], "").sync()
    #expect(outcome.summary == "failed validate/data" && outcome.complaint.hasPrefix(server.url("/a")))
  }

  @Test func withTheSourceInTheKeyEachIsAskedConditionally() throws {
    let server = try Server { _ in Server.Reply(records([1, 2]), headers: ["ETag": "\"1\""]) }
    let project = try project(
      server, ["/a", "/b"], "source_column: url, key: [url, id], delete_missing: true")
    try project.sync()
    server.answer {
      $0.path == "/a" && $0.headers["if-none-match"] != nil
        ? Server.Reply(status: 304) : Server.Reply(records([1]))
    }
    #expect(try project.sync().summary == "changed +0 ~0 -1" && project.ids() == [1, 1, 2])
  }

  @Test func eachSourceHasItsOwnCursor() throws {
    let server = try Server { Server.Reply(records([$0.path == "/a" ? 1 : 50])) }
    let project = try project(server, ["/a", "/b"], "key: id, cursor: {field: id, param: since}")
    for _ in 1...2 { try project.sync() }
    #expect(server.targets.sorted() == ["/a", "/a?since=1", "/b", "/b?since=50"])
  }
}

@Suite(.namingTheStore, .inEachStore) struct Each {
  @Test(arguments: ["key: id, delete_missing: true", ""]) func deletionsReachOnlyTheParentsFetched(
    keys: String
  ) throws {
    let server = try Server { Server.Reply(records($0.path == "/a%20b%2Fc" ? [1, 2] : [3, 4])) }
    let project = try Project(
      from: server.url("/{name}"), "each: 'SELECT name, tag FROM p WHERE at >= :last_success', " + keys)
    try project.execute(
      "CREATE TABLE p (name text, tag integer, at text); INSERT INTO p VALUES ('a b/c', 7, '2999'), ('${HOME}', NULL, '2001')"
    )
    try project.sync()
    #expect(
      try project.rows() == [
        #"1,0,"a b/c",7"#, #"2,0,"a b/c",7"#, #"3,0,"${HOME}",null"#, #"4,0,"${HOME}",null"#,
      ])
    #expect(server.targets.sorted() == ["/%24%7BHOME%7D", "/a%20b%2Fc"])
    server.answer(with: "[]")
    #expect(
      try project.sync().summary == "changed +0 ~0 -2" && project.ids() == [3, 4]
        && server.requests.count == 1)
  }

  @Test func oneURLServesEveryRowThatLeadsToIt() throws {
    let server = try Server { _ in #"{"id":9}"# }
    let project = try Project(
      from: "{url:raw}",
      "each: \"SELECT '\(server.url("/x?y=1"))' AS url, column1 AS id FROM (VALUES (1), (2)) AS v\"")
    try project.sync()
    #expect(try server.targets == ["/x?y=1"] && project.query("SELECT id, id_2 FROM t") == ["9,1", "9,2"])
  }

  @Test(arguments: [
    ("SELECT 'a.json' AS url", "not a valid URL"), ("SELECT 1 AS other", "no such column"),
    ("SELECT url FROM absent", "that job must have run first"),
    ("CREATE TABLE x (url text)", "only reads"),
  ])
  func mistakesAreNamedAndDataCannotMakeASourceLocal(query: String, wording: String) throws {
    let project = try Project(from: "{url:raw}", "each: \"\(query)\"")
    let outcome = try project.sync("a.json", holding: "[1]")
    #expect(outcome.summary == "failed fetch/config" && outcome.complaint.contains(wording))
  }
}

@Suite struct Authentication {
  @Test(arguments: [true, false]) func anOAuthTokenIsCachedAndRenewed(takesBasic: Bool) throws {
    let tokens = Locked((issued: 0, valid: 1, life: 3600))
    let server = try Server { request in
      guard request.path == "/token" else {
        let given = request.headers["authorization"] ?? ""
        return given == "Bearer token-\(tokens.withLock { $0.valid })"
          ? "[1]" : Server.Reply("refused \(given)", status: 401)
      }
      let isKnown =
        takesBasic
        ? request.headers["authorization"] == "Basic bWU6aHVzaA=="
        : request.body.hasSuffix("client_id=me&client_secret=hush")
      guard isKnown, request.body.hasPrefix("grant_type=client_credentials&scope=a%20b") else {
        return Server.Reply(status: 401)
      }
      return tokens.withLock {
        $0.issued += 1
        return #"{"access_token":"token-\#($0.issued)","expires_in":\#($0.life)}"#
      }
    }
    let project = try Project(
      from: server.url(),
      "auth: {oauth2: {token_url: '\(server.url("/token"))', client_id: me, client_secret: hush, scope: a b}}"
    )
    func issuedAfterSync() throws -> Int {
      try project.sync().state.isSuccess ? tokens.withLock { $0.issued } : -1
    }
    #expect(try [issuedAfterSync(), issuedAfterSync()] == [1, 1])
    tokens.withLock { ($0.valid, $0.life) = (2, 0) }
    #expect(try issuedAfterSync() == 2, "after a 401")
    tokens.withLock { $0.valid = 3 }
    #expect(try project.sync().requests == (takesBasic ? 2 : 3), "on expiry, without waiting for a 401")
    tokens.withLock { $0.valid = 99 }
    let outcome = try project.sync()
    #expect(outcome.summary == "failed fetch/auth" && outcome.complaint.contains("refused Bearer ***"))
  }

  @Test func aDateIsFilledInAndIsNoSecret() throws {
    let server = try Server { _ in Server.Reply(status: 404) }
    let year = Clock.format(Clock.now(), as: "%Y")
    #expect(try Project(from: server.url("/${date:%Y}.csv")).sync().complaint.contains("/\(year).csv"))
  }
}
