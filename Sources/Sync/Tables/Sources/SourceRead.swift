import Bytes
import Formats
import HTTP
import Model
import OS

/// What one source gave.
struct Yield {
  /// Nil if the source is as it was.
  var rows: StagedRows?
  var state: SourceState
  var bytes: Int = 0

  /// Whether it is known to be all that the source holds, so that what is missing is gone.
  var isComplete: Bool = true

  /// The number of rows before each page but the first.
  var pageStarts: [Int] = []
}

/// Fetches and validates one source, page by page.
final class SourceRead {
  private typealias Page = (rows: StagedRows, envelope: [String: JSON])

  private let origin: Origin
  private let plan: ReadingPlan
  private let run: RunContext
  private let known: SourceState?
  private var result: Yield
  private var pager: Pager
  private var lastValue: (json: JSON, row: Int) = (.null, -1)

  init(_ origin: Origin, known: SourceState?, plan: ReadingPlan, in run: RunContext) {
    (self.origin, self.known, self.plan, self.run) = (origin, known, plan, run)
    pager = Pager(plan.table.paging)
    result = Yield(
      state: SourceState(
        name: origin.name, shape: known?.shape ?? plan.usualShape, cursor: plan.isFull ? nil : known?.cursor))
  }

  private var table: TableJob { plan.table }
  private var maySkip: Bool { !plan.isFull && plan.skipsUnchanged }

  func perform() throws -> Yield {
    switch origin.place {
    case .command(let command):
      try readOnlyReply(Reply(body: CommandRun.capture(command, in: run)), mayBeEmpty: true)
    case .file(let location): try readFile(location)
    case .web(let url): if let fetch: WebFetch = plan.fetch { try readPages(from: url, with: fetch) }
    }
    return result
  }

  private func readFile(_ location: String) throws {
    let untouched: Yield = result
    try Bodies.readingSteadily(location, in: run) { file in
      result = untouched
      try readOnlyReply(Reply(body: file, name: location), mayBeEmpty: false)
    }
  }

  private func readOnlyReply(_ fetched: Reply, mayBeEmpty: Bool) throws {
    let reading: (digest: String, page: Page?) = try read(
      fetched, mayBeEmpty: mayBeEmpty, unlessDigestIs: maySkip ? known?.contentDigest : nil)
    result.state.contentDigest = reading.digest
    if let page: Page = reading.page { try take(page.rows) }
  }

  private func readPages(from url: URL, with fetch: WebFetch) throws {
    var first: Query = Query(url: url, document: fetch.document)
    if let rule: CursorRule = table.cursor,
      let value: JSON = try CursorValue.parameter(for: rule, highest: result.state.cursor)
    {
      first = first.setting(rule.placement, to: value)
    }
    let name: String = SHA256.hex(of: origin.id + first.url.text + (first.document?.text ?? ""))
    let fresh: (Yield, Pager) = (result, pager)
    var position: Pager.Position? = try resume(name)
    if position == nil, pager.pages > 0 { return }
    if position != nil {
      do {
        position = try readPage(at: position, of: first, as: name, with: fetch)
        guard position != nil else { return }
      } catch {
        guard isRefusal(error) else { throw error }

        ((result, pager), position) = (fresh, nil)
      }
    }
    repeat { position = try readPage(at: position, of: first, as: name, with: fetch) } while position != nil
  }

  /// Returns where the next page is.
  private func readPage(at position: Pager.Position?, of first: Query, as name: String, with fetch: WebFetch)
    throws -> Pager.Position?
  {
    // A first page can stay the same while later ones change, so it stands for all only if it is all.
    let mayStandAlone: Bool = position == nil && (table.paging == .unaided || table.paging == .off)
    let body: Spool = run.makeSpool()
    let answer: WebFetch.Result
    do {
      answer = try fetch.get(
        pager.query(for: position, from: first), home: first.url,
        unless: mayStandAlone && maySkip ? known?.validators : nil, into: body, in: run)
    } catch let error as StatusError {
      guard error.status == 404, let end: Pager.Step = pager.stepAfterNotFound else { throw error }
      heed(end)
      return nil
    }
    if answer.isNotModified, let known {
      result.state = known
      return nil
    }
    let response: Response = answer.response
    // JSON Lines has no other way to say that a later page, or a cursor's read, holds nothing.
    let isEmptyList: Bool =
      (table.reading.format ?? result.state.shape?.format) == .jsonl
      && (position != nil || (table.cursor != nil && !plan.isFull))
    let isSkippable: Bool = mayStandAlone && maySkip && (response.nextLink == nil || table.paging == .off)
    let (digest, page): (String, Page?) = try read(
      Reply(body: body, name: answer.url.path, mediaType: response.mediaType, charset: response.charset),
      mayBeEmpty: response.status == 204 || isEmptyList,
      unlessDigestIs: isSkippable ? known?.contentDigest : nil)
    guard let page else {
      (result.state.contentDigest, result.state.validators) = (digest, answer.validators)
      return nil
    }
    let step: Pager.Step = try pager.step(
      after: Pager.Page(
        url: answer.url, response: response, envelope: page.envelope, recordCount: page.rows.count,
        lastValue: lastValue.row == page.rows.count - 1 ? lastValue.json : .null,
        recordsDigest: { [run] in try SHA256.hex(of: page.rows.saved().blocks, until: run.stop) }))
    let next: Pager.Position? = step.position
    if next != nil || table.hasManySources {
      let mark: Backlog.Mark = Backlog.Mark(
        pages: pager.pages, next: next?.saved(hiding: run.placeholders.redactor) ?? .null,
        cursor: result.state.cursor, shape: result.state.shape)
      try plan.backlog?.add(page.rows, of: name, at: mark, until: run.stop)
    }

    try take(page.rows)
    run.advance {
      $0.pages = $0.pages + 1
      $0.totalBytes = nil
      $0.totalRecords = table.hasManySources ? nil : pager.total
    }
    heed(step)
    let isAll: Bool = mayStandAlone && next == nil
    result.state.validators = isAll && result.isComplete ? answer.validators : Validators()
    result.state.contentDigest =
      !result.isComplete ? nil : isAll ? digest : SHA256.hex(of: (result.state.contentDigest ?? "") + digest)
    return next
  }

  private func heed(_ step: Pager.Step) {
    guard case .end(let doubt?) = step else { return }
    run.remark(doubt)
    (result.isComplete, result.state.contentDigest) = (false, nil)
  }

  /// A token or next URL from an earlier run may have expired, and some servers answer that with 500.
  private func isRefusal(_ error: any Error) -> Bool {
    guard let status: Int = (error as? StatusError)?.status else {
      return (error as? Failure)?.stage == .validate
    }
    return status != 429 && (status < 500 || plan.backlog?.isStuck == true)
  }

  /// Returns no page if the reply has the given digest.
  private func read(_ fetched: Reply, mayBeEmpty: Bool, unlessDigestIs old: String?) throws -> (
    digest: String, page: Page?
  ) {
    var reply: Reply = fetched
    result.bytes += fetched.body.size
    reply.body = try run.stage(.validate) { try Bodies.decompressed(fetched.body, in: run) }
    // A filter must not be started for a reply that turns out to be old.
    return try Bodies.digesting(reply.body, skipping: old, overlaps: table.filter == nil, in: run) { run in
      try validate(reply, mayBeEmpty: mayBeEmpty, in: run)
    }
  }

  private func validate(_ reply: Reply, mayBeEmpty: Bool, in run: RunContext) throws -> Page {
    var order: ReadingOrder = ReadingOrder(options: table.reading)
    (order.key, order.knownShape) = (plan.ownKey, result.state.shape)
    if case .web = origin.place {
      (order.envelopePaths, order.pagingSigns) = (pager.envelopePaths, pager.signs)
      if case .rule = table.paging { order.isPage = true }
    }
    order.resolveLink = { [home = origin.place.url] reference, base in
      URL(reference, relativeTo: base.flatMap { URL($0) } ?? home)?.text
    }
    var highest: CursorValue? = result.state.cursor
    lastValue = (.null, -1)
    func path(_ name: String) -> String { table.reading.columns?.first { $0.name == name }?.path ?? name }
    if let field: String = table.cursor?.field {
      order.probes.append(Probe(path: path(field)) { cell, _ in CursorValue.raise(&highest, to: cell) })
    }
    if let last: String = pager.lastPath {
      order.probes.append(Probe(path: path(last)) { self.lastValue = ($0.json, $1) })
    }
    let rows: StagedRows = run.makeRows()
    do {
      let reading: Reading = try ReplyValidation(table: table, run: run).read(
        reply, as: order, into: rows, mayBeEmpty: mayBeEmpty)
      (result.state.shape, result.state.cursor) = (reading.shape ?? result.state.shape, highest)
      return (rows, reading.envelope)
    } catch var failure as Failure {
      if pager.pages > 0 { failure.message = "page \(pager.pages + 1): \(failure.message)" }
      throw failure
    }
  }

  private func take(_ page: StagedRows) throws {
    run.advance { $0.records += page.count }
    guard let rows: StagedRows = result.rows else {
      result.rows = page
      return
    }
    result.pageStarts.append(rows.count)
    try rows.absorb(page)
  }

  /// Takes up the pages that earlier runs left, and returns where they stopped.
  private func resume(_ name: String) throws -> Pager.Position? {
    guard let backlog: Backlog = plan.backlog, let mark: Backlog.Mark = backlog.mark(of: name) else {
      return nil
    }
    let position: Pager.Position? = Pager.Position(saved: mark.next, revealing: run.placeholders.redactor)
    guard position != nil || mark.next == .null else { return nil }
    let rows: StagedRows = run.makeRows()
    result.pageStarts = try backlog.load(name, into: rows)
    pager = Pager(table.paging, pages: mark.pages, records: rows.count)
    run.advance { ($0.pages, $0.records) = ($0.pages + mark.pages, $0.records + rows.count) }
    // Rows can move between pages while a job waits, so one that is missing may not be gone.
    (result.rows, result.isComplete) = (rows, false)
    (result.state.cursor, result.state.shape) = (mark.cursor, mark.shape)
    return position
  }
}
