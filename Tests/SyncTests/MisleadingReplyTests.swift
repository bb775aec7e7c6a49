import Model
import OS
import TestSupport
import Testing

/// Replies that come with status 200, but are less than they seem.
@Suite struct MisleadingReplies {
  @Test(arguments: ["", "key: p", "key: p, columns: [name, price]", "columns: [name, price]"])
  func anErrorFromOneOfManySourcesReplacesNothing(keys: String) throws {
    let server = try Server { _ in #"{"name":"b","price":6}"# }
    let project = try Project(from: server.url("/{p}"), "each: SELECT 1 AS p UNION SELECT 2, \(keys)")
    try project.sync()
    let rows = try project.rows()
    server.answer { $0.path == "/2" ? #"{"error":"quota"}"# : #"{"name":"b","price":6}"# }
    #expect(try project.sync().summary == "failed validate/data" && project.rows() == rows && rows.count == 2)
    server.answer(with: #"{"name":null,"price":null}"#)
    #expect(try project.sync().state == .changed)
  }

  @Test(arguments: [
    ("{by: token, path: t, param: c, done: d}", page([1], #""d":false"#), page([]), "failed validate/data"),
    ("{by: token, path: t, param: c, done: d}", page([1]), page([]), "unchanged"),
    ("{by: number, param: c, total: n}", page([1], #""n":2"#), Server.Reply(status: 404), "unchanged"),
    ("{by: number, param: c}", page([1]), #"{"users":null,"error":"quota"}"#, "failed validate/data"),
  ]) func pagesThatEndTooSoonDeleteNothing(
    pages: String, first: Server.Reply, second: Server.Reply, result: String
  ) throws {
    let server = try Server()
    server.script(page([1, 2], #""d":true,"n":2"#), page([]))
    let project = try Project(from: server.url(), "key: id, delete_missing: true, pages: \(pages)")
    try project.sync()
    server.script(first, second)
    let outcome = try project.sync()
    #expect(try outcome.summary == result && project.ids() == [1, 2])
    #expect(outcome.failure != nil || outcome.warnings.count == 1)
  }

  @Test(arguments: [#""users":[],"#, #""users":null,"#, ""], ["", "key: id"])
  func aFirstPageWithNoRecordsIsNoRecord(list: String, key: String) throws {
    let server = try Server()
    server.script("{\(list)\"marker\":\"a\"}", page([1]))
    let project = try Project(from: server.url(), "pages: {by: token, path: marker, param: m}, \(key)")
    #expect(
      try project.sync().summary == "changed +1 ~0 -0" && project.columns() == ["id INTEGER", "v INTEGER"])
  }

  @Test(arguments: [
    (#"{"count":0,"users":null}"#, "unchanged"),
    (#"{"data":null,"errors":[{"message":"no"}]}"#, "failed validate/data"),
  ]) func aFirstReplyWithNoRecordsSettlesNothing(first: Server.Reply, result: String) throws {
    let server = try Server()
    server.script(first, page([1]))
    let project = try Project(from: server.url())
    #expect(try project.sync().summary == result)
    #expect(try project.sync().summary == "changed +1 ~0 -0" && project.rows() == ["1,0"])
  }

  @Test func anObjectWithAnEmptyListIsOneRecordWithAWarning() throws {
    let outcome = try Project(from: "a.json").sync("a.json", holding: #"{"shop":"acme","orders":[]}"#)
    #expect(outcome.summary == "changed +1 ~0 -0" && outcome.warnings.joined().contains("`records: orders`"))
  }

  @Test func aFoldedLinkHeaderIsFollowed() throws {
    let server = try Server()
    server.answer {
      $0.path == "/"
        ? Server.Reply(records([1]), headers: ["Link": "</2>;\r\n\trel=next"]) : Server.Reply(records([2]))
    }
    #expect(try Project(from: server.url()).sync().summary == "changed +2 ~0 -0")
  }

  @Test func aReplyThatEndsAmongItsHeadersIsNoEmptyFile() throws {
    let server = try Server { _ in Server.Reply("HTTP/1.1 200 OK\r\nETag: \"a\"\r\n", manner: .raw) }
    let project = try Project(job: "from: '\(server.url())', file: f")
    #expect(try project.sync().summary == "failed fetch/network" && !project.has("f"))
  }

  @Test(arguments: [("03:04:05", false), ("03:04:06", true)])
  func aDateFromTheSecondOfTheReplyIsNoValidator(sent: String, isUsed: Bool) throws {
    let day = "Tue, 02 Jan 2024"
    let server = try Server { _ in
      Server.Reply(
        records([1]), headers: ["Last-Modified": "\(day) 03:04:05 GMT", "Date": "\(day) \(sent) GMT"])
    }
    let project = try Project(from: server.url())
    for _ in 1...2 { try project.sync() }
    #expect(server.requests.map { $0.headers["if-modified-since"] != nil } == [false, isUsed])
  }

  @Test(arguments: [(#""65937d25-9""#, "05", false), (#""65937d25-9""#, "06", true), (#""a1""#, "05", true)])
  func norIsAnETagThatIsMadeOfIt(tag: String, second: String, isUsed: Bool) throws {
    let time = "Tue, 02 Jan 2024 03:04"
    let server = try Server { _ in
      Server.Reply(
        records([1]),
        headers: ["ETag": tag, "Last-Modified": "\(time):05 GMT", "Date": "\(time):\(second) GMT"])
    }
    let project = try Project(from: server.url())
    for _ in 1...2 { try project.sync() }
    #expect(server.requests.map { $0.headers["if-none-match"] != nil } == [false, isUsed])
  }

  @Test func oneFilesDateIsNotSentForAnotherBehindTheSameRedirect() throws {
    let server = try Server()
    let project = try Project(job: "from: '\(server.url())', file: f")
    for version in ["1", "2"] {
      server.answer { request in
        guard let id = request["id"] else {
          return Server.Reply(status: 302, headers: ["Location": "/get?id=\(version)"])
        }
        return request.headers["if-modified-since"] != nil
          ? Server.Reply(status: 304)
          : Server.Reply(id, headers: ["Last-Modified": "Tue, 02 Jan 2024 03:04:05 GMT"])
      }
      #expect(try project.sync().state == .changed && project.read("f") == version)
    }
  }

  @Test func aSavedPageThatKeepsFailingIsGivenUp() throws {
    let server = try Server { $0.path == "/" ? page([1], #""next":"/expired""#) : Server.Reply(status: 501) }
    let project = try Project(from: server.url(), "key: id")
    try project.sync()
    server.answer { $0.path == "/" ? page([1, 2]) : Server.Reply(status: 501) }
    #expect(try (1...3).map { _ in try project.sync().state } == [.failed, .failed, .changed])
  }

  @Test(arguments: [
    (#"{"country":"DE","status":"ok","region":null}"#, ""), (#"{"country":"DE","tags":[]}"#, ""),
    (#"{"total":12,"last":null}"#, ""),
    (#"{"name":"x","tags":[]}"#, "source_column: s, key: s"),
  ]) func aRecordIsNotTakenForAnEmptyEnvelope(body: String, keys: String) throws {
    #expect(try Project(from: "a.json", keys).sync("a.json", holding: body).summary == "changed +1 ~0 -0")
  }

  @Test(arguments: ["null", "false"]) func anEmptyPageEndsACountWhateverDoneSays(done: String) throws {
    let server = try Server()
    server.script(page([1], #""d":\#(done)"#), page([], #""d":\#(done)"#))
    let outcome = try Project(from: server.url(), "pages: {by: number, param: p, done: d}").sync()
    #expect(outcome.summary == "changed +1 ~0 -0" && outcome.warnings == [])
  }

  @Test func aListMayLackEveryChosenColumn() throws {
    let project = try Project(
      "jobs: {j: {from: [a.json, b.json], table: t, columns: [email]}}",
      files: ["a.json": #"[{"email":"a"}]"#])
    for id in 1...2 { #expect(try project.sync("b.json", holding: records([id])).state.isSuccess) }
  }
}
