import Config
import Fetch
import Formats
import Model
import TestSupport
import Testing

@testable import HTTP
@testable import Tables

func table(_ keys: String) throws -> TableJob {
  let text = "jobs: {j: {from: \"https://example.com/list\", table: t, \(keys)}}"
  guard case .table(let table) = try Config.parse(text.bytes, path: "/project/freshet.yaml").jobs[0].work
  else { throw TestFault("no table") }
  return table
}

@Suite struct PagerDecisions {
  /// What came back. Pages that have the same `records` digest have the same records.
  struct Page {
    var count = 2
    var envelope = "{}"
    var headers: [String: String] = [:]
    var last = "null"
    var records: String?
  }

  /// The query of each request after the first, and then how the read ended.
  struct Case: CustomTestStringConvertible {
    let testDescription: String
    let keys: String
    let pages: [Page]
    let expected: [String]
    let maySlip: Bool

    init(_ name: String, _ keys: String, _ pages: [Page], _ expected: [String], maySlip: Bool = false) {
      testDescription = name
      self.keys = keys
      self.pages = pages
      self.expected = expected
      self.maySlip = maySlip
    }
  }

  static let token = "pages: {by: token, path: next, param: after"
  static let number = "pages: {by: number, param: page"
  static let offset = "pages: {by: offset, param: skip"
  static let link = ["Link": "<?page=2>; rel=next"]

  static let cases: [Case] = [
    Case("one page", "", [Page()], ["end"]),
    Case("a Link header, unasked", "", [Page(headers: link), Page()], ["page=2", "end"], maySlip: true),
    Case(
      "a next URL, unasked", "", [Page(envelope: #"{"next":"?p=b"}"#), Page()], ["p=b", "end"], maySlip: true),
    Case("a token that nothing sends", "", [Page(envelope: #"{"next":"abc"}"#)], ["doubt: `next` is set"]),
    Case("a total above the records", "", [Page(envelope: #"{"total":9}"#)], ["doubt: `total` is 9"]),
    Case("a total that is reached", "", [Page(envelope: #"{"total":2}"#)], ["end"]),
    Case(
      "more, and no way", "", [Page(envelope: #"{"has_more":true}"#)], ["fail: page 1 has `has_more: true`"]),
    Case("only the first", "pages: none", [Page(envelope: #"{"has_more":true}"#, headers: link)], ["end"]),
    Case(
      "a link down to http", "", [Page(headers: ["Link": "<http://other.example/2>; rel=next"])],
      ["fail: https://example.com/list points for its next page"]),
    Case(
      "a link to itself", "", [Page(headers: ["Link": "<https://example.com/list>; rel=next"])],
      ["fail: paging loop: page 1"]),
    Case(
      "tokens", token + "}", [Page(envelope: #"{"next":"a+b"}"#), Page(envelope: #"{"next":""}"#)],
      ["after=a%2Bb", "end"], maySlip: true),
    Case(
      "an empty page between tokens", token + "}",
      [Page(count: 0, envelope: #"{"next":7}"#), Page(envelope: #"{"next":null}"#)], ["after=7", "end"],
      maySlip: true),
    Case(
      "a token that comes again", token + "}",
      [Page(envelope: #"{"next":"a"}"#), Page(envelope: #"{"next":"a"}"#)],
      ["after=a", "fail: paging loop: page 2"], maySlip: true),
    Case(
      "`more` ends it before the token", token + ", more: more}",
      [Page(envelope: #"{"next":"a","more":false}"#)], ["end"]),
    Case(
      "`more` with no token", token + ", more: more}", [Page(envelope: #"{"more":true}"#)],
      ["fail: page 1 has `more: true`"]),
    Case(
      "`more` is missing", token + ", more: more}", [Page(envelope: #"{"next":"a"}"#)],
      ["fail: page 1 has no `more`"]),
    Case(
      "neither `done` nor a token", token + ", done: done}", [Page()], ["doubt: page 1 has neither `done`"]),
    Case(
      "a token in a header", "pages: {by: token, header: X-Next, param: t}",
      [Page(headers: ["x-next": "q"]), Page(headers: ["x-next": "null"])], ["t=q", "end"], maySlip: true),
    Case(
      "numbers", number + "}", [Page(), Page(), Page(count: 0)], ["page=2", "page=3", "end"], maySlip: true),
    Case(
      "numbers from 0", number + ", start: 0}", [Page(), Page(count: 0)], ["page=1", "end"], maySlip: true),
    Case(
      "a number that is ignored", number + "}", [Page(records: "a"), Page(records: "a")],
      ["page=2", "fail: paging loop: page 2 repeats"], maySlip: true),
    Case(
      "offsets go by what came", offset + "}", [Page(count: 3), Page(count: 1), Page(count: 0)],
      ["skip=3", "skip=4", "end"], maySlip: true),
    Case("all on the first page", offset + ", total: n}", [Page(envelope: #"{"n":2}"#)], ["end"]),
    Case(
      "fewer than the total", offset + ", total: n}",
      [Page(envelope: #"{"n":5}"#), Page(count: 0, envelope: #"{"n":5}"#)],
      ["skip=2", "doubt: the pages ended after 2 records"], maySlip: true),
    Case(
      "a total that changes ends nothing", offset + ", total: n}",
      [Page(envelope: #"{"n":5}"#), Page(envelope: #"{"n":4}"#), Page(count: 0, envelope: #"{"n":4}"#)],
      ["skip=2", "skip=4", "end"], maySlip: true),
    Case(
      "a total that is no number", offset + ", total: n}", [Page(envelope: #"{"n":"many"}"#)],
      ["fail: `n` on page 1"]),
    Case(
      "by the last key", "pages: {by: last, path: id, param: after}", [Page(last: "17"), Page(count: 0)],
      ["after=17", "end"]),
    Case(
      "a last record with no key", "pages: {by: last, path: id, param: after}", [Page()],
      ["fail: the last record of page 1"]),
  ]

  @Test(arguments: cases) func whereEachPageLeads(given: Case) throws {
    var pager = Pager(try table(given.keys))
    let first = Query(url: try #require(URL("https://example.com/list")))
    var url = pager.query(for: nil, from: first).url
    var steps: [String] = []
    for (index, page) in given.pages.enumerated() {
      do {
        switch try pager.step(after: Self.page(page, at: url, number: index)) {
        case .end(let doubt): steps.append(doubt.map { "doubt: \($0)" } ?? "end")
        case .next(let position):
          url = pager.query(for: position, from: first).url
          steps.append(url.text.cut(at: "?")?.after ?? "")
        }
      } catch let failure as Failure {
        steps.append("fail: \(failure.message)")
      }
    }
    let shortened = zip(steps, given.expected).map { $1.contains(": ") && $0.hasPrefix($1) ? $1 : $0 }
    #expect(shortened == given.expected)
    #expect(pager.maySlip == given.maySlip)
  }

  @Test(arguments: [
    (number + "}", "{}", true), (number + ", more: more}", #"{"more":true}"#, false),
    (offset + "}", "{}", false),
    (token + "}", #"{"next":"a"}"#, false),
  ])
  func onlyNumberedPagesMayEndInA404(keys: String, envelope: String, isEnd: Bool) throws {
    var pager = Pager(try table(keys))
    #expect(pager.stepAfterNotFound == nil, "the first page must be there")
    _ = try pager.step(
      after: Self.page(Page(envelope: envelope), at: #require(URL("https://example.com/list")), number: 0))
    #expect((pager.stepAfterNotFound != nil) == isEnd)
  }

  static func page(_ page: Page, at url: URL, number: Int) -> Pager.Page {
    var response = Response()
    response.status = 200
    response.headers = page.headers.map { Header($0, $1) }
    var reading = Reading()
    for member in JSON(parsing: page.envelope.bytes)?.members ?? [] {
      reading.envelope[member.name] = member.value
    }
    return Pager.Page(
      url: url, response: response, becameGet: false, reading: reading, recordCount: page.count,
      lastValue: JSON(parsing: page.last.bytes) ?? .null, edge: nil,
      recordsDigest: { page.records ?? "\(number)" })
  }
}
