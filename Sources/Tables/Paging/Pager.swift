import Fetch
import Formats
import HTTP
import Model

/// Decides which page comes next, and when there are no more.
struct Pager: Sendable {
  /// Enough to ask for a page, also in a later run.
  enum Position: Equatable {
    /// A link in the answer to a GET is for a GET, even where a redirect made one of the job's POST.
    case url(URL, isPlainGet: Bool)
    case value(JSON)
  }

  enum Step {
    case next(Position)

    /// With a doubt, there seem to be records that were not reached.
    case end(doubt: String?)

    var position: Position? { if case .next(let position) = self { position } else { nil } }
  }

  struct Page {
    let url: URL
    let response: Response

    /// Whether it answers a GET that took the place of the job's method and body.
    let becameGet: Bool
    let reading: Reading
    let recordCount: Int

    /// The last record's value at `lastPath`.
    let lastValue: JSON

    let edge: PageEdge?

    /// The same for two pages with the same records.
    let recordsDigest: () throws -> String

    var envelope: [String: JSON] { reading.envelope }
  }

  private let paging: Paging
  private let hasFilter: Bool
  private let hasBody: Bool
  private var seen: Set<String> = []
  private(set) var pages: Int = 0
  private var records: Int = 0

  /// The number of records on the latest page.
  private var pageSize: Int = 0
  private(set) var total: Int?

  /// A total that has changed under the read doesn't say when it has all.
  private var hasTotalChanged: Bool = false

  /// Whether a row could have moved from a page that was still to come to one that was past.
  private(set) var maySlip: Bool = false

  /// The words in which the last page said outright that another follows.
  private var promise: String?

  /// The count of all records that the page before the latest gave, if it was above those read.
  private var totalSign: PagingSigns.Sign?

  /// Where a next URL is followed unasked. OData's may be any relative reference.
  private static let oDataLinks: [String] = [
    "@odata.nextLink", "@nextLink", "odata.nextLink", "nextLink", "d.__next",
  ]
  private static let links: [String] = [
    "next", "links.next", "links.next.href", "_links.next.href", "next_url",
  ]

  init(_ table: TableJob) {
    paging = table.paging
    hasFilter = table.filter != nil
    hasBody = table.http?.hasJSONBody == true
  }

  /// Goes on from what an earlier run has read.
  mutating func resume(pages: Int, records: Int, total: Int?) {
    self.pages = pages
    self.records = records
    self.total = total
    hasTotalChanged = total == nil
  }

  var readsAhead: Bool { rule?.parallel ?? 1 > 1 }
  var steadyTotal: Int? { hasTotalChanged ? nil : total }

  /// Whether the headers could say that there is more, even beside the same body as before.
  static func speaksOfPages(_ response: Response) -> Bool {
    response.nextLink != nil
      || response.headers.contains { $0.isNamed("Content-Range") || PagingName($0.name) != nil }
  }

  private var rule: PageRule? { if case .rule(let rule) = paging { rule } else { nil } }

  var envelopePaths: [String] {
    guard let rule else { return [] }
    let own: String? =
      switch rule.style {
      case .url(let path), .token(let path, _): path
      case .link, .headerToken, .last, .number, .offset: nil
      }
    return [own, rule.more, rule.done, rule.total].compactMap { $0 }
  }

  /// Many servers answer 404 for the page after the last. Nil where that is a failure.
  var stepAfterNotFound: Step? {
    guard case .number = rule?.style, pages > 0, promise == nil else { return nil }
    return .end(doubt: shortfall)
  }

  private var shortfall: String? {
    guard let total, records < total else { return nil }
    return
      "the pages ended after \(records.counted("record")), though `\(rule?.total ?? "")` is \(total.grouped)"
  }

  /// The request for a position; nil is the first page. A next URL is used untouched.
  func query(for position: Position?, from first: Query) -> Query {
    switch (position, rule?.style) {
    case (.url(let url, let isPlainGet), _): Query(url: url, document: first.document, isPlainGet: isPlainGet)
    case (.value(let value), .token(_, let place)), (.value(let value), .headerToken(_, let place)),
      (.value(let value), .last(_, let place)),
      (.value(let value), .number(_, let place)), (.value(let value), .offset(let place)):
      first.setting(place, to: value)
    case (nil, .number(let start, let place)): first.setting(place, to: start.json)
    case (nil, .offset(let place)): first.setting(place, to: 0.json)
    default: first
    }
  }

  /// That position, and as many after it as `parallel` allows, if all pages are as large as the latest.
  func forecast(from position: Position) -> [Position] {
    guard let rule, case .value(let value) = position, let next: Int = value.integer, pageSize > 0 else {
      return [position]
    }
    let stride: Int = if case .offset = rule.style { pageSize } else { 1 }
    let later: [Int] = (1..<rule.parallel).filter { records + $0 * pageSize < total ?? .max }
    return [position] + later.map { .value((next + $0 * stride).json) }
  }

  mutating func step(after page: Page) throws -> Step {
    if pages == 0 { seen.insert(page.url.text.signature) }
    pages += 1
    records += page.recordCount
    pageSize = page.recordCount
    guard paging != .off, try !isToldToStop(by: page) else { return .end(doubt: nil) }
    var position: Position?
    if let rule { position = try next(after: page, style: rule.style) } else { position = try link(in: page) }
    guard let position else { return .end(doubt: try doubt(atEnd: page)) }
    let (mark, fault): (String, String) =
      switch (position, rule?.style) {
      case (.url(let url, _), _): (url.text, "leads to a page that was read before")
      case (_, .number), (_, .offset): (try page.recordsDigest(), "repeats the records of an earlier one")
      case (.value(let value), _): (value.text, "leads to a page that was read before")
      }
    guard seen.insert(mark.signature).inserted else {
      throw Failure(
        .validate, .data, "paging loop: page \(pages) \(fault)",
        hint: "the server may be ignoring `param`; check `pages` against its documentation")
    }
    maySlip = maySlip || !isByKey(position, after: page)
    totalSign = signs(in: page).total(above: records)
    return .next(position)
  }

  /// A link or a token may hide a page's number or an offset, so it is known to go by key only where all that
  /// is new in it is from the last record, and could be neither of those.
  private func isByKey(_ position: Position, after page: Page) -> Bool {
    func parts(of url: URL) -> Set<String> {
      Set(url.text.split { "?&/".contains($0) }.map { String($0).percentDecoded })
    }
    let news: [String]
    switch (position, rule?.style) {
    case (_, .number), (_, .offset): return false
    case (_, .last): return true
    case (.value(let value), _): news = [value.scalarText ?? value.text]
    case (.url(let url, _), _):
      news = parts(of: url).subtracting(parts(of: page.url)).map { $0.cut(at: "=")?.after ?? $0 }
    }
    let counts: [Int?] = [pages, pages + 1, records, records + 1]
    return !news.isEmpty && news.allSatisfy { page.edge?.holds($0) == true && !counts.contains(Int($0)) }
  }

  private mutating func isToldToStop(by page: Page) throws(Failure) -> Bool {
    guard let rule else { return false }
    func required(_ path: String, as key: String) throws(Failure) -> JSON {
      guard let value: JSON = page.envelope[path] else {
        throw Failure(
          .validate, .data, "page \(pages) has no `\(path)`, which `pages` names as `\(key)`",
          hint: "check the path")
      }
      return value
    }
    promise = nil
    if let path: String = rule.more {
      guard try required(path, as: "more").isTruthy else { return true }
      promise = "\(path): true"
    }
    if let path: String = rule.done, let done: JSON = page.envelope[path] {
      guard !done.isTruthy else { return true }
      // The styles that count end on an empty page, whatever it says.
      if done != .null, page.recordCount > 0 || !rule.style.endsOnEmptyPage {
        promise = promise ?? "\(path): \(done.text.excerpt())"
      }
    }

    guard let path: String = rule.total else { return false }
    guard let count: Int = try required(path, as: "total").count else {
      throw Failure(
        .validate, .data, "`\(path)` on page \(pages) is not a number of records", hint: "check `total`")
    }
    hasTotalChanged = hasTotalChanged || total ?? count != count
    total = count
    guard records >= count, !hasTotalChanged || page.recordCount == 0 else { return false }
    // One row that went and one that came leave the total as it was, and the count one too high.
    maySlip = maySlip || pages > 1
    return true
  }

  private func next(after page: Page, style: PageRule.Style) throws(Failure) -> Position? {
    switch style {
    case .link: return try follow(page.response.nextLink, from: page)
    case .url(let path): return try follow(page.envelope[path]?.string, from: page)
    case .token(let path, _): return page.envelope[path].flatMap { $0.isToken ? .value($0) : nil }
    case .headerToken(let name, _):
      return page.response[name].flatMap { $0.isEmpty || $0 == "null" ? nil : .value(.string($0)) }
    case .number(let start, _): return page.recordCount == 0 ? nil : .value((start + pages).json)
    case .offset: return page.recordCount == 0 ? nil : .value(records.json)
    case .last(let path, _):
      guard page.recordCount > 0 else { return nil }
      guard page.lastValue.isToken else {
        throw Failure(
          .validate, .data, "the last record of page \(pages) has no `\(path)`",
          hint: "check `path` in `pages`")
      }
      return .value(page.lastValue)
    }
  }

  /// A field such as `next` may as well hold a token, so it counts only if it looks like an address.
  static func isAddress(_ text: String, beside url: URL) -> Bool {
    let suffix: String? = url.path.split(separator: "/").last?.split(separator: ".").dropFirst().last.map {
      ".\($0)"
    }
    return text.urlScheme != nil || ["/", "./", "../"].contains(where: text.hasPrefix) || text.contains("?")
      || suffix.map(text.hasSuffix) == true
  }

  private func link(in page: Page) throws(Failure) -> Position? {
    let envelope: JSON = .object(page.envelope.map { JSON.Member($0, $1) })
    func text(at path: String) -> String? { envelope.value(at: FieldPath(path))?.string }
    let inBody: String? =
      Pager.links.lazy.compactMap(text).first { Pager.isAddress($0, beside: page.url) }
      ?? Pager.oDataLinks.lazy.compactMap(text).first
    return try follow(page.response.nextLink ?? inBody, from: page)
  }

  private func follow(_ reference: String?, from page: Page) throws(Failure) -> Position? {
    guard let reference, !reference.trimmed.isEmpty else { return nil }
    return .url(
      try WebFetch.follow(reference, from: page.url, as: "points for its next page"),
      isPlainGet: page.becameGet)
  }

  private func signs(in page: Page) -> PagingSigns {
    PagingSigns(
      envelope: page.envelope, headers: page.response.headers, records: page.reading.shape?.records,
      url: page.url)
  }

  /// A page that failed can look like the empty one after the last.
  private func doubt(aboutEmpty page: Page) -> String? {
    if let complaint: JSON = page.reading.complaint {
      return
        "page \(pages) has no records but an error, \(complaint.text.excerpt(80)), so no row was removed; if that is how the list ends, say so with `more`, `done` or `total` in `pages`, or with `pages: none`"
    }
    guard !hasFilter, let sign: PagingSigns.Sign = totalSign, !signs(in: page).hasTotal else { return nil }
    return
      "page \(pages) is empty after \(records.counted("record")), though the page before said that \(sign.words), so no row was removed"
  }

  /// There is no way on. That must never pass quietly for the end if the reply says otherwise.
  private func doubt(atEnd page: Page) throws(Failure) -> String? {
    let signs: PagingSigns = signs(in: page)
    let way: String =
      signs.ways(records: records, hasBody: hasBody).first.map { JSON(["pages": $0.rule]).asSettings }
      ?? "`pages`"
    let flag: String? = ["has_more", "hasMore"].first { page.envelope[$0]?.isTruthy == true }
    if let promise: String = promise ?? flag.map({ "\($0): true" }) {
      throw Failure(
        .validate, .data, "page \(pages) has `\(promise)`, but there is no way to the next page",
        hint: rule == nil
          ? "say how, as with \(way), or take only the first with `pages: none`" : "check `path` in `pages`")
    }
    if let shortfall { return shortfall }
    if page.recordCount == 0, let doubt: String = doubt(aboutEmpty: page) { return doubt }
    if let rule {
      // An empty page is an end of its own, and so is a path that is there but holds no token.
      guard page.recordCount > 0 else { return nil }
      if let path: String = rule.done {
        return "page \(pages) has neither `\(path)` nor a way to the next page; check `pages`"
      }
      guard pages == 1, !envelopePaths.contains(where: { page.envelope[$0] != nil }) else { return nil }
    }
    // A feed is a window on its source, and a filter may leave records out.
    guard !page.reading.isWindow,
      let sign: PagingSigns.Sign = signs.evidenceOfMore(
        pages: pages, records: records, isLastPageEmpty: page.recordCount == 0,
        trustsTotals: !(hasFilter && pages > 1), isOneRecord: page.reading.isOneRecord)
    else { return nil }
    let cure: String =
      pages > 1
      ? "to take those pages for all, name their way in `pages`"
      : "read on with \(way), checking that against the API's manual, or set `pages: none`"
    return
      "\(sign.words), so there seems to be more than the \(records.counted("record")) read, and no row was removed; \(cure)"
  }
}
