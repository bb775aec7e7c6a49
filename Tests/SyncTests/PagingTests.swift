import Formats
import HTTP
import Model
import OS
import TestSupport
import Testing

extension Server {
  /// Answers the requests in turn, whatever they ask for.
  func script(_ replies: Reply...) {
    let left = Locked(replies[...])
    answer { _ in left.withLock { $0.popFirst() } ?? Reply("out of replies", status: 418) }
  }

  var targets: [String] { requests.map(\.target) }
}

extension Project {
  func ids() throws -> [Int] { try query("SELECT id FROM t ORDER BY id").compactMap { Int($0) } }
}

func page(_ ids: [Int], _ rest: String = "") -> Server.Reply {
  "{\"users\":\(records(ids))\(rest.isEmpty ? "" : ",")\(rest)}"
}

@Suite struct Paging {
  @Test(arguments: [
    ("", page([1], #""next":"/b?x=%2F+y""#), "/b?x=%2F+y"),
    ("", page([1], #""links":{"next":"?p=2"}"#), "/a.json?p=2"),
    ("", page([1], #""@odata.nextLink":"Users?$skip=1""#), "/Users?$skip=1"),
    ("", page([1], #""next":"2.json""#), "/2.json"),
    (
      "",
      Server.Reply(
        #"{"users":[{"id":1}]}"#,
        headers: ["Link": #"</z>; title="a, rel=next"; rel="prev", </b?q=1,2;3>; REL="last next""#]),
      "/b?q=1,2;3"
    ),
    ("pages: {by: url, path: m.u}", page([1], #""m":{"u":"b"}"#), "/b"),
    ("pages: {by: token, path: t, param: c}", page([1], #""t":"a+b=""#), "/a.json?size=5&c=a%2Bb%3D"),
    (
      "pages: {by: token, header: X-Next, param: c}",
      Server.Reply(#"{"users":[{"id":1}]}"#, headers: ["x-next": "7"]), "/a.json?size=5&c=7"
    ),
  ])
  func theNextPageIsFound(keys: String, first: Server.Reply, second: String) throws {
    let server = try Server()
    server.script(first, page([2], #""next":null,"t":"""#))
    let project = try Project(from: server.url("/a.json"), "key: id, params: {size: 5}, " + keys)
    #expect(try project.sync().summary == "changed +2 ~0 -0")
    #expect(server.targets == ["/a.json?size=5", second] && server.connections == 1)
  }

  @Test func onlyCountedStylesEndOnAnEmptyPage() throws {
    let server = try Server()
    server.script(page([1], #""t":"a""#), page([], #""t":"b""#), page([2], #""t":"c""#), #"{"users":null}"#)
    let project = try Project(from: server.url(), "pages: {by: token, path: t, param: c}")
    #expect(try project.sync().summary == "changed +2 ~0 -0" && server.requests.count == 4)
  }

  @Test(arguments: [
    ("by: offset, param: n", ["0", "2", "3"]), ("by: number, param: n", ["1", "2", "3"]),
    ("by: number, param: n, start: 0", ["0", "1", "2"]),
    ("by: last, path: id, param: n", [nil, "8", "9"]),
  ])
  func aShortPageIsNotTheEnd(rule: String, sent: [String?]) throws {
    let server = try Server()
    server.script(page([7, 8]), page([9]), page([]))
    let project = try Project(from: server.url("/?limit=100"), "pages: {\(rule)}")
    try project.sync()
    #expect(try project.ids() == [7, 8, 9] && server.requests.map { $0["n"] } == sent)
  }

  @Test(arguments: [("more: m", #""m":false"#), ("done: m", #""m":true"#), ("total: m", #""m":"1""#)])
  func stopRulesBeatAToken(rule: String, sign: String) throws {
    let server = try Server { _ in page([1], #""t":"again","# + sign) }
    #expect(
      try Project(from: server.url(), "pages: {by: token, path: t, param: c, \(rule)}").sync().requests == 1)
  }

  @Test func notFoundAfterTheLastNumberedPageIsTheEndButNotBeforeTheFirst() throws {
    let server = try Server { $0["p"] == "1" ? page([1]) : Server.Reply(status: 404) }
    #expect(try Project(from: server.url(), "pages: {by: number, param: p}").sync().state == .changed)
    #expect(
      try Project(from: server.url(), "pages: {by: number, param: p, start: 2}").sync().state == .failed)
  }

  @Test(arguments: [
    "", "pages: {by: token, path: t, param: c}", "pages: {by: number, param: p}",
    "pages: {by: offset, param: p}", "pages: {by: last, path: id, param: p}",
  ])
  func loopsFail(keys: String) throws {
    let count = Locked(0)
    let server = try Server { _ in
      let number = count.withLock {
        $0 += 1
        return $0
      }
      return page([1], #""at":\#(number),"t":"\#(number % 2)","next":"/\#(number % 2)""#)
    }
    let project = try Project(from: server.url(), keys)
    #expect(
      try project.sync().complaint.contains("paging loop") && !project.has("data.db")
        && server.requests.count <= 3)
  }

  @Test(arguments: [
    ("", "`has_more: true`"), ("pages: {by: token, path: typo, param: c}", "`has_more: true`"),
    ("pages: {by: offset, param: o, more: typo}", "no `typo`"),
    ("pages: {by: offset, param: o, total: typo}", "no `typo`"),
  ])
  func aFirstPageNeverPassesQuietlyForAll(keys: String, wording: String) throws {
    let server = try Server { _ in page([1], #""has_more":true"#) }
    let outcome = try Project(from: server.url(), keys).sync()
    #expect(outcome.summary == "failed validate/data" && outcome.complaint.contains(wording))
    #expect(try Project(from: server.url(), "pages: none").sync().state == .changed)
  }

  @Test func noBytesIsAnEmptyLaterPageOfJSONLines() throws {
    let server = try Server { $0["p"] == "1" ? #"{"id":1}"# : "" }
    #expect(
      try Project(from: server.url(), "format: jsonl, pages: {by: number, param: p}").sync().summary
        == "changed +1 ~0 -0")
  }

  @Test(arguments: ["", "pages: {by: token, path: next_cursr, param: c}"])
  func aTokenThatIsNotFollowedWarnsAndDeletesNothing(keys: String) throws {
    let server = try Server()
    server.script(page([1, 2]), page([1], #""next_cursor":"abc""#))
    let project = try Project(from: server.url(), "key: id, delete_missing: true, " + keys)
    try project.sync()
    #expect(try project.sync().warnings.first?.contains("`next_cursor`") == true && project.ids() == [1, 2])
  }

  @Test func aChangeOnALaterPageLandsThoughTheFirstIsAsItWas() throws {
    let server = try Server()
    let project = try Project(from: server.url(), "key: id")
    for last in [2, 3] {
      server.answer { request in
        if request.headers["if-none-match"] != nil { return Server.Reply(status: 304) }
        return request.path == "/"
          ? Server.Reply(records([1]), headers: ["ETag": "\"1\"", "Link": "</2>; rel=next"])
          : Server.Reply(records([last]))
      }
      #expect(try project.sync().state == .changed)
    }
    #expect(try project.sync().summary == "unchanged" && project.ids() == [1, 2, 3])
  }

  @Test func aTokenGoesIntoTheBodyWithItsType() throws {
    let server = try Server()
    server.script(page([1], #""t":10"#), page([2]))
    let project = try Project(
      from: server.url(),
      "body: {q: '${Q}', n: 1.50, zip: 007, all: true}, pages: {by: token, path: t, param: v.after, in: body}"
    )
    project.environment["Q"] = "say \"hi\""
    try project.sync()
    #expect(
      server.requests.map(\.body) == [
        #"{"q":"say \"hi\"","n":1.50,"zip":"007","all":true}"#,
        #"{"q":"say \"hi\"","n":1.50,"zip":"007","all":true,"v":{"after":10}}"#,
      ])
    #expect(
      server.requests.allSatisfy { $0.method == "POST" && $0.headers["content-type"] == "application/json" })
  }

  @Test func credentialsStayBehindWhenTheNextPageIsElsewhere() throws {
    let other = try Server { _ in page([2], #""next":"file:///nonexistent/3.json""#) }
    let home = try Server { [away = other.url()] _ in page([1], "\"next\":\"\(away)\"") }
    let outcome = try Project(
      from: home.url(), "auth: {basic: {user: me, password: pw}}, headers: {X-Key: k}"
    ).sync()
    #expect(
      home.requests[0].headers["authorization"] == "Basic bWU6cHc="
        && outcome.complaint.contains("not followed"))
    #expect(other.requests[0].headers["authorization"] == nil && other.requests[0].headers["x-key"] == nil)
  }
}

@Suite(.namingTheStore, .inEachStore) struct Backfills {
  /// Five pages, of which the given one fails.
  func serve(_ server: Server, failing: Int? = nil, with failure: Server.Reply = Server.Reply(status: 400)) {
    server.answer { request in
      let number = Int(request["p"] ?? "1") ?? 1
      return number == failing
        ? failure
        : page([number], number < 5 ? #""next":"?p=\#(number + 1)&key=\#(request["key"] ?? "")""# : "")
    }
  }

  @Test(arguments: [
    Server.Reply(status: 502), Server.Reply(manner: .reset), Server.Reply("[1,2]", manner: .cut(after: 2)),
  ]) func oneBadReplyIsRetriedInTheRun(bad: Server.Reply) throws {
    let server = try Server()
    server.script(page([1], #""next":"/2""#), bad, page([2]))
    #expect(
      try Project(from: server.url()).sync().summary == "changed +2 ~0 -0"
        && server.targets == ["/", "/2", "/2"])
  }

  @Test func aKeyedJobGoesOnFromTheFailedPageAndDeletesNothing() throws {
    let server = try Server { _ in page([1, 99]) }
    let project = try Project(from: server.url("/?key=${KEY}"), "key: id, delete_missing: true")
    project.environment["KEY"] = "topsecret"
    try project.sync()
    serve(server, failing: 4)
    #expect(try project.sync().state == .failed && project.ids() == [1, 99])
    #expect(try project.shell("grep -rl topsecret .freshet || true") == "")
    serve(server)
    #expect(
      try project.sync().summary == "changed +4 ~0 -0"
        && server.targets == ["/?p=4&key=topsecret", "/?p=5&key=topsecret"])
    #expect(
      try project.sync().summary == "changed +0 ~0 -1"
        && FileSystem.names(in: project.path(".freshet/work")) == [])
  }

  /// Three runs read two pages each.
  @Test(arguments: [
    ([[1, 1], [2], [3], [4], [5], [6]], "record 2 (line 1) of page 1"),
    ([[1], [1, 2], [3], [4], [5], [6]], "record 1 (line 1) of page 2"),
    ([[1], [2], [2, 3], [3, 4], [5], [6]], "record 1 (line 1) of page 4"),
    ([[1], [2], [3], [4], [5], [6, 5]], "record 2 (line 1) of page 6"),
    ([[1], [2], [2, 3], [4], [4, 5], [1, 6]], nil),
  ]) func strictMindsAKeyThatOneOfTheRunsReadTwice(pages: [[Int]], place: String?) throws {
    let server = try Server()
    let project = try Project(from: server.url(), "key: id, strict: true")
    func sync(_ pages: [[Int]], failing: Int? = nil) throws -> Outcome {
      server.answer { request in
        let number = Int(request["p"] ?? "1") ?? 1
        return number == failing
          ? Server.Reply(status: 500)
          : page(pages[number - 1], number < 6 ? #""next":"?p=\#(number + 1)""# : "")
      }
      return try project.sync()
    }
    for failing in [3, 5] { #expect(try sync(pages, failing: failing).state == .failed) }
    let outcome = try sync(pages)
    #expect(server.targets == ["/?p=5", "/?p=6"])
    if let place {
      #expect(
        outcome.failure?.message.contains(place) == true && outcome.failure?.hint?.contains("strict") == true)
    } else {
      #expect(
        outcome.state == .changed && outcome.standingWarnings?.first?.contains("3 records repeated") == true)
    }
    #expect(try sync((1...6).map { [$0] }).standingWarnings == [] && project.ids() == Array(1...6))
  }

  @Test(arguments: ["refused", "edited", "damaged", "keyless"]) func itStartsAgainWhereItMust(reason: String)
    throws
  {
    let server = try Server()
    let project = try Project(from: server.url(), reason == "keyless" ? "" : "key: id")
    serve(server, failing: 2)
    try project.sync()
    if reason == "edited" { try project.define(from: server.url(), "key: id, where: id > 0") }
    if reason == "damaged" {
      try project.shell("cd .freshet/work; truncate -s -120 .*.pages; printf 9 >> $(ls .*.pages)")
    }
    serve(server)
    if reason == "refused" { server.script(Server.Reply(status: 410), page([1, 2, 3, 4, 5])) }
    #expect(try project.sync().summary == "changed +5 ~0 -0" && server.targets.contains("/"))
  }

  @Test func aSourceThatIsAllSecretIsResumedToo() throws {
    let server = try Server()
    let project = try Project(from: "${ADDRESS}", "key: id")
    project.environment["ADDRESS"] = server.url("/orders2024?key=hunter22")
    serve(server, failing: 5)
    #expect(
      try project.sync().state == .failed
        && project.shell("grep -rlE 'orders2024|hunter22' .freshet || true") == "")
    serve(server)
    #expect(
      try project.sync().summary == "changed +5 ~0 -0" && server.targets == ["/orders2024?p=5&key=hunter22"])
  }

  @Test func theKeptPagesOfAJobThatGoesOnFailingDoNotPileUp() throws {
    let server = try Server()
    let project = try Project(from: server.url(), "key: id")
    serve(server, failing: 5, with: Server.Reply(status: 501))
    let sizes = try (1...30).map { _ in
      try project.sync()
      return Int(try project.shell("cat .freshet/work/.*.pages | wc -c").trimmed) ?? 0
    }
    serve(server)
    #expect(
      try sizes.allSatisfy { $0 > 0 && $0 < 4 * sizes[0] } && project.sync().summary == "changed +5 ~0 -0")
  }

  @Test func aDeferredEachKeepsTheParentsThatAreDone() throws {
    let server = try Server {
      $0.path == "/3"
        ? Server.Reply(status: 429, headers: ["Retry-After": "60"])
        : Server.Reply(records([Int($0.path.dropFirst()) ?? 0]))
    }
    let config =
      "jobs: {j: {from: '\(server.url("/{n}"))', each: 'SELECT column1 AS n FROM (VALUES (1), (2), (3)) AS v', parallel: 1, table: t, key: id}}"
    let project = try Project(config)
    #expect(try project.sync().state == .deferred)
    server.answer(with: Server.Reply(records([3])))
    project.restart()
    #expect(try project.sync().summary == "changed +3 ~0 -0" && server.targets == ["/3"])
  }
}

@Suite struct Waiting {
  @Test(arguments: [
    (429, [("Retry-After", "120")], 120),
    (503, [("Retry-After", "Tue, 02 Jan 2024 03:05:00 GMT"), ("Date", "Tue, 02 Jan 2024 03:04:00 GMT")], 60),
    (
      403,
      [
        ("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1704164740"),
        ("Date", "Tue, 02 Jan 2024 03:04:00 GMT"),
      ], 100
    ),
    (403, [("RateLimit-Remaining", "0"), ("RateLimit-Reset", "45.5")], 45.5),
    (429, [("Retry-After", "99999999")], 86_400),
  ])
  func aLongWaitDefersEveryJobOfThatOrigin(status: Int, headers: [(String, String)], seconds: Double) throws {
    var reply = Server.Reply(status: status)
    reply.headers = headers
    let server = try Server { [reply] _ in reply }
    let project = try Project(
      "jobs: {j: {from: '\(server.url())', table: t}, k: {from: '\(server.url("/k"))', table: u}}")
    let before = Clock.now()
    let outcome = try project.sync()
    let resumeAt = try #require(outcome.resumeAt)
    #expect(outcome.state == .deferred && (before...Clock.now()).contains(resumeAt - Span(seconds: seconds)))
    #expect(try project.sync("k").resumeAt == resumeAt && server.requests.count == 1)
  }

  @Test func aShortWaitIsSpentInTheRun() throws {
    let server = try Server()
    server.script(Server.Reply(status: 429, headers: ["Retry-After": "0.5"]), "[1]")
    let before = Clock.steady()
    #expect(
      try Project(from: server.url()).sync().state == .changed
        && Clock.steady() >= before + Span(milliseconds: 500))
  }

  @Test func aLimitThatIsUsedUpStopsTheNextRequest() throws {
    let server = try Server { _ in
      Server.Reply("[1]", headers: ["X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "60"])
    }
    let project = try Project(from: server.url())
    #expect(
      try [project.sync().state, project.sync().state] == [.changed, .deferred] && server.requests.count == 1)
  }

  @Test func rateSpacesRequestsAcrossLanes() throws {
    let server = try Server { _ in "[1]" }
    let project = try Project(
      "jobs: {j: {from: \((1...6).map { server.url("/\($0)") }.json.text), rate: 10/s, table: t}}")
    let before = Clock.steady()
    #expect(try project.sync().requests == 6 && Clock.steady() >= before + Span(milliseconds: 500))
  }
}

@Suite(.namingTheStore, .inEachStore) struct Cursors {
  @Test(arguments: [
    ("9, 10, 2", "", "10"), (#""9", "10", null, "n/a""#, "", "10"),
    ("9007199254740993, 9007199254740992", "", "9007199254740993"),
    (#""2024-01-01T12:00:00+02:00", "2024-01-01T11:00:00+00:00""#, "", "2024-01-01T11:00:00+00:00"),
    (#""2024-01-01T00:10:00.25+02:00""#, "lookback: 1h", "2023-12-31T23:10:00.25+02:00"),
    (#""2024-03-01 00:00:00""#, "lookback: 1d", "2024-02-29 00:00:00"),
    (#""2024-03-01""#, "lookback: 1h", "2024-02-29"), (#""1700000000.000216""#, "lookback: 1m", "1699999940"),
    ("1700000000000", "lookback: 1s", "1699999999000"),
    (#""2024-01-02T03:04:05Z""#, "format: unix", "1704164645"),
    ("1704164645", "format: unix_ms", "1704164645000"),
    ("1704164645", #"format: "%d.%m.%Y %H", template: "at >= '{}'""#, "at >= '02.01.2024 03'"),
    (
      #""Tue, 02 Jan 2024 03:04:05 GMT", "Wed, 27 Dec 2023 00:00:00 GMT""#, "",
      "Tue, 02 Jan 2024 03:04:05 GMT"
    ),
  ])
  func theHighestValueIsSent(values: String, keys: String, sent: String) throws {
    let rows = (JSON(parsing: "[\(values)]".utf8)?.elements ?? []).enumerated().map {
      JSON(["id": $0, "m": JSON(["at": $1])])
    }
    let server = try Server()
    server.script(Server.Reply(rows.json.text), "[]", "[]")
    let project = try Project(
      from: server.url(),
      "key: id, where: id < 0, columns: [id], cursor: {field: m.at, param: since, \(keys)}")
    #expect(try (1...3).map { _ in try project.sync().summary } == ["unchanged", "unchanged", "unchanged"])
    #expect(server.requests.map { $0["since"] } == [nil, sent, sent])
  }

  @Test func lateRowsLandAndOnlyAFullReadDeletes() throws {
    let source = Locked([1: 10, 2: 20, 3: 20])
    let server = try Server { request in
      Server.Reply(
        source.withLock { $0 }.filter { $0.value >= Int(request["since"] ?? "") ?? 0 }.map {
          JSON(["id": $0.key, "at": $0.value])
        }.json.text)
    }
    let project = try Project(
      from: server.url(), "key: id, delete_missing: true, cursor: {field: at, param: since, start: 5}")
    try project.sync()
    source.withLock { $0 = [2: 20, 3: 20, 4: 20, 5: 19] }
    #expect(try project.sync().summary == "changed +1 ~0 -0")
    try project.execute("UPDATE _freshet_tables SET full_read_at = '2020-01-01T00:00:00.000Z'")
    #expect(
      try project.sync().summary == "changed +1 ~0 -1"
        && server.requests.map { $0["since"] } == ["5", "20", "5"])
    #expect(try project.query("SELECT cursor FROM _freshet_sources") == [#""20""#])
  }

  @Test func aCursorNeverGetsAheadOfItsRows() throws {
    let server = try Server()
    server.script("id,at\n1,1\n", "id,at\n2,2\n,3\n", "id,at\n")
    let project = try Project(from: server.url("/a.csv"), "key: id, cursor: {field: at, param: since}")
    #expect(try (1...3).map { _ in try project.sync().state } == [.changed, .failed, .unchanged])
    #expect(server.requests.map { $0["since"] } == [nil, "1", "1"])
  }
}
