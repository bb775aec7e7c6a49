import Bytes
import Fetch
import Formats
import HTTP
import Model
import OS
import Running

/// Fetches one web address page by page, going on from any pages that an earlier run has saved. `Pager`
/// decides where each page leads.
final class PagedRead {
  private let first: Query
  private let saved: PartMemory
  private let fetch: WebFetch
  private let plan: ReadingPlan
  private let run: RunContext
  private let ahead: PagesAhead

  /// What its pages are saved under.
  private let name: String
  private var staging: PartStaging
  private var pager: Pager
  private var edge: PageEdge?

  /// Whether a page of a job with no key had the last record of the page before.
  private(set) var hasRecurringRecord: Bool = false

  init(
    _ query: Query, of part: Part, from saved: PartMemory, with fetch: WebFetch, by plan: ReadingPlan,
    in run: RunContext
  ) throws {
    self.saved = saved
    self.fetch = fetch
    self.plan = plan
    self.run = run
    staging = try PartStaging(of: part, from: saved, by: plan, in: run)
    pager = Pager(plan.table)
    if case .request(let placement) = plan.table.cursor?.target, let value: JSON = try staging.cursorToSend()
    {
      first = query.setting(placement, to: value)
    } else {
      first = query
    }
    ahead = PagesAhead(in: run) { [first, pager] position, run in
      let body: Spool = run.makeSpool()
      return PagesAhead.Reply(
        answer: try fetch.get(pager.query(for: position, from: first), home: first.url, into: body, in: run),
        body: body)
    }
    name = SHA256.hex(of: part.id + first.url.text + (first.document?.text ?? ""))
  }

  var result: PartResult {
    var result: PartResult = staging.finished
    result.evidence.maySlip = pager.maySlip
    return result
  }

  private var table: TableJob { plan.table }

  func perform() throws {
    defer { ahead.forget() }
    let fresh: (PartStaging, Pager) = (staging, pager)
    var position: Pager.Position? = try resume()
    if position == nil, pager.pages > 0 { return }
    if position != nil {
      do {
        position = try readPage(at: position)
        guard position != nil else { return }
      } catch {
        guard isRefusal(error) else { throw error }
        (staging, pager) = fresh
        position = nil
      }
    }
    repeat { position = try readPage(at: position) } while position != nil
  }

  /// Nil is the first page. Returns where the next one is.
  private func readPage(at position: Pager.Position?) throws -> Pager.Position? {
    // A first page can stay the same while later ones change, so it stands for all only if it is all.
    let mayStandAlone: Bool = position == nil && (table.paging == .unaided || table.paging == .off)
    let askedAt: TimeSpan = SystemClock.steady()
    guard let reply: PagesAhead.Reply = try ask(at: position, ifChanged: mayStandAlone && plan.maySkip) else {
      return nil
    }
    let answer: WebFetch.Result = reply.answer
    let startedAt: Instant =
      (answer.response["Date"].flatMap(Instant.init(httpDate:)) ?? SystemClock.now())
      - TimeSpan(milliseconds: SystemClock.steady().milliseconds - askedAt.milliseconds)

    let payload = Payload(reply.body, answering: answer)
    var last: (value: JSON, row: Int) = (.null, -1)
    let isSkippable: Bool = mayStandAlone && (table.paging == .off || !Pager.speaksOfPages(answer.response))
    // A secret in the address must not get into the links that are stored.
    let isPublic: Bool = run.placeholders.redactor.redact(answer.url.withoutQuery) == answer.url.withoutQuery
    let (digest, page) = try staging.read(
      payload, number: pager.pages + 1, home: isPublic ? answer.url : nil,
      mayBeEmpty: answer.response.status == 204 || mayBeEmptyList(isFirstPage: position == nil),
      unlessDigestIs: isSkippable ? staging.storedDigest : nil
    ) { order in
      watchPaging(in: &order) { last = ($0.json, $1) }
    }
    guard let page else {
      noteUnchanged(digest: digest, validators: answer.validators)
      return nil
    }

    let next: Pager.Position? = try take(
      page, of: answer, lastValue: last.row == page[0].rows.count - 1 ? last.value : .null)
    if position == nil, next != nil, let parameter: CursorParameter = staging.cursorParameter {
      staging.watch.proof = .clock(utc: startedAt, local: startedAt + parameter.offset(at: startedAt))
    }
    let isAll: Bool = mayStandAlone && next == nil
    staging.result.validators = isAll ? answer.validators : .absent
    staging.result.digest = isAll ? digest : SHA256.hex(of: (staging.result.digest ?? "") + digest)
    return next
  }

  /// Nil if the answer has no page, and ends the read.
  private func ask(at position: Pager.Position?, ifChanged: Bool) throws -> PagesAhead.Reply? {
    do {
      if let position { return try ahead.reply(toFirstOf: pager.forecast(from: position)) }
      let body: Spool = run.makeSpool()
      let answer: WebFetch.Result = try fetch.get(
        pager.query(for: nil, from: first), home: first.url, unless: ifChanged ? saved.validators : nil,
        into: body, in: run)
      guard answer.isNotModified else { return PagesAhead.Reply(answer: answer, body: body) }
      noteUnchanged(digest: saved.contentDigest, validators: saved.validators)
    } catch let error as StatusError where position == nil && fetch.ignores(error) {
      if !table.hasManySources { run.remark(error.asNoNews) }
      staging.result.evidence.result = .ignored
    } catch let error as StatusError {
      guard error.status == 404, let end: Pager.Step = pager.stepAfterNotFound else { throw error }
      heed(end)
    }
    return nil
  }

  private func noteUnchanged(digest: String?, validators: Validators) {
    staging.result.evidence.result = .unchanged
    staging.result.digest = digest
    staging.result.validators = validators
  }

  /// Some formats have no other way to say that a later page, or a cursor's read, holds nothing.
  private func mayBeEmptyList(isFirstPage: Bool) -> Bool {
    plan.reader[table.reading.format ?? staging.result.lead.shape?.format]?.mayBeEmpty == true
      && (!isFirstPage || (table.cursor != nil && !plan.isFull))
  }

  /// `seeLast` gets each record's value at the path that `by: last` goes by.
  private func watchPaging(in order: inout ReadingOrder, seeLast: @escaping (Cell, Int) -> Void) {
    order.envelopePaths = pager.envelopePaths
    if table.paging != .off { order.interest = PagingName.interest }
    if case .rule = table.paging { order.isPage = true }
    if let path: String = table.paging.lastPath {
      order.probes.append(Probe(path: table.reading.path(of: path), observe: seeLast))
    }
  }

  /// Returns where the next page is.
  private func take(_ pages: PartStaging.Page, of answer: WebFetch.Result, lastValue: JSON) throws -> Pager
    .Position?
  {
    let page: TablePage = pages[0]
    try FieldCheck.check(page.rows, asPage: pager.pages + 1, after: staging.result.lead.rows)
    if table.key.isEmpty || pager.readsAhead, pager.maySlip, try edge?.recurs(in: page.rows) == true {
      hasRecurringRecord = table.key.isEmpty
      // Rows have been pushed back, and a later page that was answered before that would lack some.
      ahead.forget()
    }
    edge = table.paging == .off ? nil : try PageEdge(of: page.rows)
    let step: Pager.Step = try pager.step(
      after: Pager.Page(
        url: answer.url, response: answer.response, becameGet: answer.becameGet, reading: page.reading,
        recordCount: page.rows.count, lastValue: lastValue, edge: edge,
        recordsDigest: { [run] in try SHA256.hex(of: page.rows.saved().blocks, until: run.stop) }))
    heed(step)
    staging.note(pages, number: pager.pages)
    if step.position != nil || table.hasManySources { try save(pages.map(\.rows), leadingTo: step.position) }
    try staging.add(pages)
    run.advance {
      $0.pages += 1
      $0.totalBytes = nil
      $0.totalRecords = table.hasManySources || pages.count > 1 ? nil : pager.total
    }
    return step.position
  }

  private func heed(_ step: Pager.Step) {
    guard case .end(let doubt?) = step else { return }
    staging.result.lead.warnings.include([Warning(doubt, topic: "pages", about: .read)])
    staging.result.evidence.isCutShort = true
  }

  /// A token or next URL from an earlier run may have expired, and some servers answer that with 500.
  private func isRefusal(_ error: any Error) -> Bool {
    guard let status: Int = (error as? StatusError)?.status else {
      return (error as? Failure)?.stage == .validate
    }
    return status != 429 && (status < 500 || plan.savedPages?.isStuck == true)
  }

  /// For a later run to go on from.
  private func save(_ rows: [StagedRows], leadingTo next: Pager.Position?) throws {
    guard let savedPages: SavedPages = plan.savedPages else { return }
    let secrets: Redactor = run.placeholders.redactor
    let mark = SavedPages.Mark(
      pages: pager.pages, next: next?.saved(hiding: secrets) ?? .null, total: pager.steadyTotal,
      highest: staging.watch.highest?.json ?? .null,
      highestBeforeStart: staging.watch.highestBeforeStart?.json ?? .null,
      tables: staging.result.tables.map { ($0.shape, $0.warnings.map(secrets.redact)) })
    try savedPages.add(rows, of: name, at: mark, in: run)
  }

  /// Takes up the pages that earlier runs left, and returns where they stopped.
  private func resume() throws -> Pager.Position? {
    guard let savedPages: SavedPages = plan.savedPages, let mark: SavedPages.Mark = savedPages.mark(of: name)
    else { return nil }
    let position = Pager.Position(saved: mark.next, revealing: run.placeholders.redactor)
    guard position != nil || mark.next == .null, mark.tables.count == plan.tables.count else { return nil }
    staging.result.tables = try mark.tables.enumerated().map { index, table in
      let rows: StagedRows = run.makeRows()
      return TableRead(
        rows: rows, shape: table.shape, warnings: table.warnings,
        pageStarts: try savedPages.load(name, table: index, into: rows),
        earlierRuns: savedPages.runs(of: name))
    }
    let counts: [Int] = staging.result.tables.map { $0.rows?.count ?? 0 }
    staging.result.evidence.isResumed = true
    staging.result.evidence.isCutShort = staging.result.lead.warnings.contains { $0.topic == "pages" }
    staging.watch.resume(highest: mark.highest, beforeStart: mark.highestBeforeStart)
    pager.resume(pages: mark.pages, records: counts[0], total: mark.total)
    run.advance {
      $0.pages += mark.pages
      $0.records += counts.reduce(0, +)
    }
    return position
  }
}
