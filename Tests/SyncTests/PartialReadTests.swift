import Model
import OS
import TestSupport
import Testing

extension Outcome {
  /// The standing warnings, one a line.
  var doubts: String { standingWarnings?.joined(separator: "\n") ?? "as they were" }
}

extension Project {
  func makeFullReadDue() throws {
    try execute("UPDATE _freshet_tables SET full_read_at = '2020-01-01T00:00:00.000Z'")
  }
}

@Suite struct SignsOfMorePages {
  @Test(arguments: [
    (#""total_pages":3"#, "{by: number, param: page}"),
    (#""total_count":75"#, "{by: offset, param: offset, total: total_count}"),
    (#""totalUsers":"75""#, "total: totalUsers"),
    (#""meta":{"pagination":{"total":75}}"#, "total: meta.pagination.total"),
    (#""paging":{"next":"https://e.test/2"}"#, "{by: url, path: paging.next}"),
    (#""paging":{"next":{"after":"x"}}"#, "{by: token, path: paging.next.after, param: after}"),
    (#""meta":{"next_page":2}"#, "{by: token, path: meta.next_page, param: page}"),
    (#""done":false,"nextRecordsUrl":"/q/2""#, "{by: url, path: nextRecordsUrl}"),
    (
      #""pageInfo":{"hasNextPage":true,"endCursor":"c"}"#,
      "path: pageInfo.endCursor, param: after, more: pageInfo.hasNextPage"
    ),
    (#""exceededTransferLimit":true"#, "{by: offset, param: resultOffset}"),
    (#""last":false,"number":0"#, "{by: number, start: 0, param: page, done: last}"),
    (#""offset":"itrX/recY""#, "{by: token, path: offset, param: offset}"),
    (#""IsTruncated":true"#, "pages: {"),
    (#""links":[{"rel":"self","href":"/1"},{"rel":"next","href":"/2"}]"#, "{by: url, path: links.1.href}"),
    (#""LastEvaluatedKey":{"id":{"S":"a"}}"#, "path: LastEvaluatedKey"),
    (#""total":null,"page":1,"size":1"#, "{by: number, param: page}"),
    (#""offset":0,"limit":1"#, "{by: offset, param: offset}"),
    (#""next_page":"Pmk6MQ""#, "path: next_page, param: cursor"),
    (#""numFound":9"#, "total: numFound"),
    (#""continuationToken":"x""#, "param: continuationToken"),
    (#""total":{"value":9}"#, "total: total.value"),
  ]) func warnWithTheKeyToWriteAndDeleteNothing(sign: String, way: String) throws {
    let server = try Server { _ in page([1, 2]) }
    let project = try Project(from: server.url(), "key: id, delete_missing: true")
    try project.sync()
    server.answer(with: page([1], sign))
    for _ in 1...2 { #expect(try project.sync().doubts.contains(way) && project.ids() == [1, 2]) }
    try project.define(from: server.url(), "key: id, delete_missing: true, records: users, pages: none")
    #expect(try project.sync().doubts == "" && project.ids() == [1])
  }

  @Test(arguments: [
    #""count":1"#, #""total":99.5"#, #""total":1,"total_pages":1,"page":1,"per_page":25"#,
    #""next":null,"cursor":"""#,
    #""has_more":false,"next_cursor":"x""#, #""next_billing_date":"2027-01-01","country":9,"account":40"#,
    #""author":{"count":5,"next":"x"}"#, #""offset":0,"limit":100,"size":1"#, #""size":1"#,
    #""page":1,"size":1,"total":1"#,
    #""next_cursor":0,"last":true"#,
    #""nextSyncToken":"x","truncated":false"#, #""page_count":1,"max_results":50,"last_updated":1700000000"#,
  ]) func areNotSeenInOtherFields(fields: String) throws {
    let server = try Server { _ in page([1], fields) }
    #expect(try Project(from: server.url(), "key: id").sync().doubts == "")
  }

  @Test(arguments: [
    ("X-Total-Count", "75"), ("x-wp-totalpages", "3"), ("X-Next-Page", "2"), ("Content-Range", "0-0/75"),
  ])
  func areSeenInHeadersBesideTheSameBody(name: String, value: String) throws {
    let server = try Server { _ in Server.Reply(records([1])) }
    let project = try Project(from: server.url(), "key: id")
    try project.sync()
    var reply = Server.Reply(records([1]))
    reply.headers = [(name, value)]
    server.answer(with: reply)
    #expect(try project.sync().doubts.hasPrefix("`\(name)` is"))
  }

  @Test(arguments: [
    #"{"result":{"total":75,"records":[{"id":1}]}}"#,
    #"{"data":{"a":{"nodes":[{"id":1}],"pageInfo":{"hasNextPage":true}}}}"#,
    "<r><IsTruncated>true</IsTruncated><i id='1'/><i id='2'/></r>", "<r total='9'><i id='1'/><i id='2'/></r>",
  ]) func areSeenWhereverTheRecordsAre(body: String) throws {
    let server = try Server { _ in Server.Reply(body) }
    #expect(try Project(from: server.url()).sync().doubts.contains("`pages: none`"))
  }

  @Test(arguments: [
    #"{"value":RECORDS,"@nextLink":NEXT}"#, #"{"value":RECORDS,"odata.nextLink":NEXT}"#,
    #"{"value":RECORDS,"nextLink":NEXT}"#,
    #"{"d":{"results":RECORDS,"__next":NEXT}}"#,
  ]) func ofODataAreFollowed(form: String) throws {
    let server = try Server { request in
      let isFirst = request.path == "/"
      return Server.Reply(
        form.replacing("RECORDS", with: records([isFirst ? 1 : 2])).replacing(
          "NEXT", with: isFirst ? #""Two""# : "null"))
    }
    let outcome = try Project(from: server.url()).sync()
    #expect(outcome.summary == "changed +2 ~0 -0" && outcome.doubts == "")
  }

  @Test func holdTheCursorBack() throws {
    let server = try Server()
    server.script(page([5]), page([9], #""total":2"#), page([]))
    let project = try Project(from: server.url(), "key: id, cursor: {field: id, param: since}")
    for _ in 1...3 { try project.sync() }
    #expect(server.requests.map { $0["since"] } == [nil, "5", "5"])
  }

  @Test func doNotDoubleTheRowsOfAListWithoutAKey() throws {
    let server = try Server { $0.path == "/a" ? page([1], #""total":9"#) : page([2]) }
    let project = try Project(
      "jobs: {j: {from: ['\(server.url("/a"))', '\(server.url("/b"))'], table: t, source_column: s}}")
    for _ in 1...2 { try project.sync() }
    #expect(try project.ids() == [1, 2])
  }

  @Test func aNextLinkAfterA303IsFetchedWithGet() throws {
    let server = try Server {
      $0.path == "/"
        ? Server.Reply(status: 303, headers: ["Location": "/1"])
        : $0.path == "/1" ? page([1], #""next":"/2""#) : page([2])
    }
    #expect(try Project(from: server.url(), "body: {q: 1}").sync().summary == "changed +2 ~0 -0")
    #expect(server.requests.map(\.method) == ["POST", "GET", "GET"])
  }
}

@Suite(.namingTheStore, .inEachStore) struct ReadsThatWereDisturbed {
  @Test(arguments: ["key: id, delete_missing: true", ""]) func aRowThatSlidOntoAPastPageStays(keys: String)
    throws
  {
    let (source, deletesOnPageTwo) = (Locked(Array(1...6)), Locked(false))
    let server = try Server { request in
      let offset = Int(request["o"] ?? "") ?? 0
      if offset == 2, deletesOnPageTwo.withLock({ $0 }) { source.withLock { $0.removeAll { $0 == 1 } } }
      return page(Array(source.withLock { $0 }.dropFirst(offset).prefix(2)))
    }
    let project = try Project(from: server.url(), "pages: {by: offset, param: o}, " + keys)
    try project.sync()
    deletesOnPageTwo.withLock { $0 = true }
    #expect(try project.sync().state.isSuccess && project.ids() == [1, 2, 3, 4, 5, 6])
    #expect(try project.sync().summary == "changed +0 ~0 -1" && project.ids() == [2, 3, 4, 5, 6])
    #expect(try project.sync().requests == 4, "with nothing to remove, once is enough")
  }

  @Test(arguments: [("", 6), ("v", 6), ("key", 3)]) func aLinkIsTakenToGoByKeyOnlyIfItShowsThat(
    form: String, requests: Int
  ) throws {
    let source = Locked([10, 20, 30, 40, 50, 60])
    let server = try Server { request in
      let (all, mark) = (source.withLock { $0 }, Int(request["n"]?.filter(\.isNumber) ?? "") ?? 0)
      let start = form == "key" ? all.count { $0 <= mark } : mark
      let ids = Array(all.dropFirst(start).prefix(2))
      let next = form == "key" ? "\(ids[ids.count - 1])" : "\(form)\(start + 2)"
      return page(ids, start + 2 < all.count ? #""next":"?n=\#(next)""# : "")
    }
    let project = try Project(from: server.url(), "key: id, delete_missing: true")
    try project.sync()
    source.withLock { _ = $0.removeFirst() }
    #expect(try project.sync().requests == requests && project.ids() == [20, 30, 40, 50, 60])
  }

  @Test func withoutAKeyARecordThatComesAgainIsCheckedByASecondRead() throws {
    let server = try Server()
    let project = try Project(from: server.url(), "pages: {by: number, param: p}")
    server.script(page([1, 2]), page([2, 3]), page([]), page([0, 1]), page([2, 3]), page([]))
    #expect(try project.sync().doubts == "" && project.ids() == [0, 1, 2, 3])
    server.answer { [page([0, 1, 2]), page([2, 3]), page([])][(Int($0["p"] ?? "") ?? 1) - 1] }
    #expect(try project.sync().doubts == "" && project.ids() == [0, 1, 2, 2, 3])
    server.script(page([0, 1, 2]), page([2, 3]), page([]), page([9, 0, 1, 2]), page([2, 3]), page([]))
    #expect(try project.sync().doubts.contains("stored twice"))
  }

  @Test(
    arguments: [
      ("", Server.Reply(#"{"error":"timeout","users":[]}"#)), (#","count":3"#, Server.Reply(status: 204)),
      (#","count":3"#, Server.Reply(#"{"users":null}"#)), ("", Server.Reply(#"{"users":[{"error":"x"}]}"#)),
    ], ["key: id, delete_missing: true", "pages: {by: url, path: next}"])
  func aPageThatFailedDoesNotPassForTheEnd(pages: (count: String, last: Server.Reply), keys: String) throws {
    let last = Locked(page([3]))
    let server = try Server {
      $0["p"] == nil ? page([1, 2], #""next":"?p=2""# + pages.count) : last.withLock { $0 }
    }
    let project = try Project(from: server.url(), keys)
    try project.sync()
    last.withLock { $0 = pages.last }
    let outcome = try project.sync()
    #expect(try project.ids() == [1, 2, 3] && (outcome.doubts + outcome.complaint).contains("page 2"))
  }

  @Test func nullIsAnEmptyList() throws {
    let server = try Server()
    let project = try Project(from: server.url(), "pages: {by: number, param: p}")
    server.script("null", Server.Reply(records([1])), "null")
    #expect(try project.sync().changes.added == 0 && project.sync().doubts == "" && project.ids() == [1])
  }

  @Test func aHeadersTotalCountsBesideALoneRecord() throws {
    let server = try Server { _ in Server.Reply(#"{"topics":["a","b"]}"#, headers: ["X-Total-Count": "12"]) }
    #expect(try Project(from: server.url()).sync().doubts.contains("`X-Total-Count` is 12"))
  }

  @Test func theFirstReadLandsIfTheSecondFails() throws {
    let server = try Server()
    let project = try Project(
      from: server.url(), "key: id, delete_missing: true, pages: {by: number, param: p}")
    server.script(
      page([1, 2]), page([]), page([2, 3]), page([]), Server.Reply(status: 400), page([2, 3]), page([]),
      page([2, 3]), page([]))
    try project.sync()
    #expect(try project.sync().doubts.contains("nothing was removed") && project.ids() == [1, 2, 3])
    #expect(try project.sync().doubts == "" && project.ids() == [2, 3])
  }

  @Test func aResumedReadsCursorDoesNotPassAChangeOnItsFirstPage() throws {
    let (source, failsPageTwo) = (Locked([1: 1, 2: 2]), Locked(true))
    let server = try Server { request in
      func day(_ number: Int) -> String { "2024-01-0\(number)" }
      let rows = source.withLock { $0 }.filter {
        day($0.value) >= request["since"] ?? "" && $0.key > Int(request["a"] ?? "") ?? 0
      }
      if request["a"] != nil, failsPageTwo.withLock({ $0 }) { return Server.Reply(status: 501) }
      return Server.Reply(
        rows.min { $0.key < $1.key }.map { [JSON(["id": $0.key, "at": day($0.value)])].json.text } ?? "[]")
    }
    let project = try Project(
      from: server.url(), "key: id, cursor: {field: at, param: since}, pages: {by: last, path: id, param: a}")
    #expect(try project.sync().state == .failed)
    source.withLock { $0 = [1: 3, 2: 4] }
    failsPageTwo.withLock { $0 = false }
    for _ in 1...2 { try project.sync() }
    #expect(try project.rows().sorted() == [#"1,"2024-01-03""#, #"2,"2024-01-04""#])
  }

  @Test func aResumedFullReadStaysDueWithAWarning() throws {
    let server = try Server { _ in page([1, 9]) }
    let project = try Project(
      from: server.url(), "key: id, delete_missing: true, strict: true, cursor: {field: id, param: since}")
    try project.sync()
    try project.makeFullReadDue()
    let first = page([1], #""next":"/two""#)
    server.script(first, Server.Reply(status: 501), page([2]), first, page([2]), first, page([2]))
    #expect(try project.sync().state == .failed)
    #expect(try project.sync().doubts.contains("stays due") && project.ids() == [1, 2, 9])
    #expect(
      try project.sync().doubts == "" && project.ids() == [1, 2]
        && server.requests.allSatisfy { $0["since"] == nil })
  }
}

@Suite struct CursorsInTime {
  func sent(after values: [String], _ cursor: String, _ keys: String = "") throws -> (
    value: String?, doubts: String
  ) {
    let server = try Server()
    server.script(Server.Reply(values.enumerated().map { JSON(["id": $0, "at": $1]) }.json.text), "[]")
    let project = try Project(
      from: server.url(), "key: id, cursor: {field: at, param: since, \(cursor)}, \(keys)")
    project.environment["TZ"] = "America/New_York"
    for _ in 1...2 { try project.freshet("sync") }
    return (server.requests.last?["since"], try project.log("SELECT ifnull(warnings, '') FROM job_status")[0])
  }

  @Test(arguments: [
    (["2026-01-03T12:00:00Z"], "format: '%s'", "1767441600"),
    (["2026-07-03T12:00:00Z"], "format: '%F %R %z', timezone: Europe/Berlin", "2026-07-03 14:00 +0200"),
    (
      ["2026-01-03T12:00:00Z"], "format: '%F %R', timezone: America/New_York, lookback: 1h",
      "2026-01-03 06:00"
    ),
    (["2026-01-03 12:00:00"], "format: '%F %R', timezone: Asia/Tokyo", "2026-01-03 12:00"),
    (["2026-01-03 12:00:00"], "format: unix, timezone: America/New_York", "1767459600"),
    (["28/12/2025", "03/01/2026"], "format: '%d/%m/%Y'", "03/01/2026"),
    (["20251228", "20260103"], "format: '%Y%m%d'", "20260103"),
  ]) func areWrittenAndComparedAsTheJobSays(values: [String], cursor: String, wanted: String) throws {
    #expect(try sent(after: values, cursor) == (wanted, #""""#))
  }

  @Test func datesThatDoNotSortAreWarnedOfUnlessTypesReadsThem() throws {
    #expect(try sent(after: ["28/12/2025", "03/01/2026"], "").doubts.contains("`format`"))
    #expect(
      try sent(after: ["28/12/2025", "03/01/2026"], "", "types: {at: 'date %d/%m/%Y'}") == (
        "03/01/2026", #""""#
      ))
  }

  @Test(arguments: [("api_key", "5"), ("account", nil), ("project_key", nil), ("assignee", nil)])
  func outliveASecretButNotAnotherAccount(
    parameter: String, since: String?
  ) throws {
    let server = try Server { _ in page([5]) }
    let project = try Project(
      from: server.url(), "key: id, params: {\(parameter): '${VALUE}'}, cursor: {field: id, param: since}")
    for value in ["first-one", "second-one"] {
      try project.write(".env", "VALUE=\(value)")
      try project.sync()
    }
    #expect(
      try server.requests.map { $0["since"] } == [nil, since]
        && project.number("SELECT count(*) FROM _freshet_sources") == 1)
  }
}
