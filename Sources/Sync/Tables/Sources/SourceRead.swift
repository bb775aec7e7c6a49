import Bytes
import Formats
import HTTP
import Model
import OS

/// What one source gave.
struct PartResult {
  /// Nil if the source has no news.
  var rows: StagedRows?
  var evidence: ReadEvidence = ReadEvidence()
  var shape: Shape?

  /// Of all its replies, and what would let it answer "not modified".
  var digest: String?
  var validators: Validators = Validators()
  var warnings: [Warning] = []
  var bytes: Int = 0

  /// The number of rows before each page but the first.
  var pageStarts: [Int] = []
}

/// Fetches and validates one source, page by page. It gathers the evidence, and leaves it to `Coverage`
/// to say what follows from it.
final class SourceRead {
  private typealias Page = (rows: StagedRows, reading: Reading)

  private let part: Part
  private let plan: ReadingPlan
  private let run: RunContext
  private let known: PartState?
  private var result: PartResult = PartResult()
  private var pager: Pager
  private var watch: CursorWatch
  private var lastValue: (json: JSON, row: Int) = (.null, -1)

  private var edge: PageEdge?

  /// Whether a page of a job with no key had the last record of the page before.
  private var hasRecurringRecord: Bool = false

  /// Where the latest reply was found, unless that would put a secret into its links.
  private var home: URL?

  init(_ part: Part, known: PartState?, plan: ReadingPlan, in run: RunContext) {
    self.part = part
    self.known = known
    self.plan = plan
    self.run = run
    pager = Pager(plan.table)
    let field: String? = plan.table.cursor?.field
    watch = CursorWatch(
      patterns: plan.table.cursorPatterns, isOrder: plan.ownKey == [field] || pager.lastPath == field)
    result.shape = known?.shape ?? plan.usualShape
    result.evidence.isNarrowed = !plan.isFull && known?.cursor.value != nil
  }

  private var table: TableJob { plan.table }
  private var maySkip: Bool { !plan.isFull && plan.skipsUnchanged }

  func perform() throws -> PartResult {
    if let fault: Failure = part.fault { throw fault }
    switch part.place {
    case .command(let command):
      try readOnlyReply(Payload(body: CommandRun.capture(command, in: run)), mayBeEmpty: true)
    case .file(let location): try readFile(location)
    case .web(let url): if let fetch: WebFetch = plan.fetch { try readSteadily(url, with: fetch) }
    }
    result.evidence.maySlip = pager.maySlip
    result.evidence.highest = watch.highest
    result.evidence.highestBeforeStart = watch.highestBeforeStart
    if let value: CursorValue = watch.highest, value.isUnreadDate {
      let text: String =
        "the cursor's values, such as \(value.json.text.excerpt()), are compared as text, which is not the order of such dates; say how they are written with the cursor's `format`"
      result.warnings.include([Warning(text, topic: "cursor")])
    }
    return result
  }

  private func readFile(_ location: String) throws {
    let untouched: PartResult = result
    try Bodies.readingSteadily(location, in: run) { file in
      result = untouched
      try readOnlyReply(Payload(body: file, name: location), mayBeEmpty: false)
    }
  }

  private func readOnlyReply(_ fetched: Payload, mayBeEmpty: Bool) throws {
    let (digest, page) = try read(
      fetched, mayBeEmpty: mayBeEmpty, unlessDigestIs: maySkip ? known?.contentDigest : nil)
    result.digest = digest
    if let page { try take(page) } else { result.evidence.result = .unchanged }
  }

  /// With no key, only a second read tells a record that was pushed onto the next page from one that is there twice.
  private func readSteadily(_ url: URL, with fetch: WebFetch) throws {
    let fresh: (PartResult, Pager) = (result, pager)
    try readPages(from: url, with: fetch)
    guard hasRecurringRecord else { return }
    let earlier: String? = result.digest
    (result, pager) = fresh
    edge = nil
    hasRecurringRecord = false
    try readPages(from: url, with: fetch)
    guard hasRecurringRecord, result.digest != earlier else { return }
    let text: String =
      "the source changed while its pages were read, so a record may be stored twice; give the job a `key`"
    result.warnings.include([Warning(text, topic: "recurring", about: .read)])
  }

  private func readPages(from url: URL, with fetch: WebFetch) throws {
    var first = Query(url: url, document: fetch.document)
    if let rule: CursorRule = table.cursor,
      let value: JSON = try cursorParameter?.value(
        after: result.evidence.isNarrowed ? known?.cursor.value : nil)
    {
      first = first.setting(rule.placement, to: value)
    }
    let name: String = SHA256.hex(of: part.id + first.url.text + (first.document?.text ?? ""))
    let fresh: (PartResult, Pager, CursorWatch) = (result, pager, watch)
    var position: Pager.Position? = try resume(name)
    if position == nil, pager.pages > 0 { return }
    if position != nil {
      do {
        position = try readPage(at: position, of: first, as: name, with: fetch)
        guard position != nil else { return }
      } catch {
        guard isRefusal(error) else { throw error }
        (result, pager, watch) = fresh
        position = nil
      }
    }
    repeat { position = try readPage(at: position, of: first, as: name, with: fetch) } while position != nil
  }

  private var cursorParameter: CursorParameter? {
    table.cursor.map { CursorParameter(rule: $0, patterns: table.cursorPatterns, stop: run.stop) }
  }

  /// Returns where the next page is.
  private func readPage(at position: Pager.Position?, of first: Query, as name: String, with fetch: WebFetch)
    throws -> Pager.Position?
  {
    // A first page can stay the same while later ones change, so it stands for all only if it is all.
    let mayStandAlone: Bool = position == nil && (table.paging == .unaided || table.paging == .off)
    let body: Spool = run.makeSpool()
    let askedAt: TimeSpan = SystemClock.steady()
    let answer: WebFetch.Result
    do {
      answer = try fetch.get(
        pager.query(for: position, from: first), home: first.url,
        unless: mayStandAlone && maySkip ? known?.validators : nil, into: body, in: run)
    } catch let error as StatusError {
      try heed(error, isFirstPage: position == nil)
      return nil
    }
    let response: Response = answer.response
    let startedAt: Instant =
      (response["Date"].flatMap(Instant.init(httpDate:)) ?? SystemClock.now())
      - TimeSpan(milliseconds: SystemClock.steady().milliseconds - askedAt.milliseconds)
    guard !answer.isNotModified else {
      result.evidence.result = .unchanged
      result.digest = known?.contentDigest
      result.validators = known?.validators ?? Validators()
      return nil
    }
    home =
      run.placeholders.redactor.redact(answer.url.withoutQuery) == answer.url.withoutQuery ? answer.url : nil
    // JSON Lines has no other way to say that a later page, or a cursor's read, holds nothing.
    let isEmptyList: Bool =
      (table.reading.format ?? result.shape?.format) == .jsonl
      && (position != nil || (table.cursor != nil && !plan.isFull))
    let isSkippable: Bool =
      mayStandAlone && maySkip && (table.paging == .off || !Pager.speaksOfPages(response))
    let (digest, page) = try read(
      Payload(body: body, name: answer.url.path, mediaType: response.mediaType, charset: response.charset),
      mayBeEmpty: response.status == 204 || isEmptyList,
      unlessDigestIs: isSkippable ? known?.contentDigest : nil)
    guard let page else {
      result.evidence.result = .unchanged
      result.digest = digest
      result.validators = answer.validators
      return nil
    }
    try FieldCheck.check(page.rows, asPage: pager.pages + 1, after: result.rows)
    if table.key.isEmpty, pager.maySlip, try edge?.recurs(in: page.rows) == true { hasRecurringRecord = true }
    edge = table.paging == .off ? nil : try PageEdge(of: page.rows)
    let step: Pager.Step = try pager.step(
      after: Pager.Page(
        answer: answer, reading: page.reading, recordCount: page.rows.count,
        lastValue: lastValue.row == page.rows.count - 1 ? lastValue.json : .null, edge: edge,
        recordsDigest: { [run] in try SHA256.hex(of: page.rows.saved().blocks, until: run.stop) }))
    let next: Pager.Position? = step.position
    heed(step)
    try take(page, keepingAs: next != nil || table.hasManySources ? name : nil, next: next)
    if position == nil, next != nil, let parameter: CursorParameter = cursorParameter {
      watch.proof = .clock(utc: startedAt, local: startedAt + (try parameter.offset(at: startedAt)))
    }
    run.advance {
      $0.pages = $0.pages + 1
      $0.totalBytes = nil
      $0.totalRecords = table.hasManySources ? nil : pager.total
    }
    let isAll: Bool = mayStandAlone && next == nil
    result.validators = isAll ? answer.validators : Validators()
    result.digest = isAll ? digest : SHA256.hex(of: (result.digest ?? "") + digest)
    return next
  }

  private func heed(_ error: StatusError, isFirstPage: Bool) throws {
    if isFirstPage, plan.fetch?.ignores(error) == true {
      if !table.hasManySources { run.remark(error.asNoNews) }
      result.evidence.result = .ignored
      return
    }
    guard error.status == 404, let end: Pager.Step = pager.stepAfterNotFound else { throw error }
    heed(end)
  }

  private func heed(_ step: Pager.Step) {
    guard case .end(let doubt?) = step else { return }
    result.warnings.include([Warning(doubt, topic: "pages", about: .read)])
    result.evidence.isCutShort = true
  }

  /// A token or next URL from an earlier run may have expired, and some servers answer that with 500.
  private func isRefusal(_ error: any Error) -> Bool {
    guard let status: Int = (error as? StatusError)?.status else {
      return (error as? Failure)?.stage == .validate
    }
    return status != 429 && (status < 500 || plan.savedPages?.isStuck == true)
  }

  /// Returns no page if the reply has the given digest.
  private func read(_ fetched: Payload, mayBeEmpty: Bool, unlessDigestIs old: String?) throws -> (
    digest: String, page: Page?
  ) {
    var reply: Payload = fetched
    result.bytes += fetched.body.size
    reply.body = try run.stage(.validate) { try Bodies.decompressed(fetched.body, in: run) }
    // A filter must not be started for a reply that turns out to be old.
    return try Bodies.digesting(reply.body, skipping: old, overlaps: table.filter == nil, in: run) { run in
      do {
        return try PayloadValidation(table: table, run: run).read(
          reply, as: order(for: reply), mayBeEmpty: mayBeEmpty)
      } catch var failure as Failure {
        if pager.pages > 0 { failure.message = "page \(pager.pages + 1): \(failure.message)" }
        throw failure
      }
    }
  }

  private func order(for reply: Payload) -> ReadingOrder {
    var order = ReadingOrder(options: table.reading)
    order.key = plan.ownKey
    order.knownShape = result.shape
    order.likelyListNames = [table.table, reply.likelyListName]
    order.isOneOfMany = table.hasManySources
    if case .web = part.place {
      order.envelopePaths = pager.envelopePaths
      if table.paging != .off { order.interest = PagingName.interest }
      if case .rule = table.paging { order.isPage = true }
    }
    order.resolveLink = { [home] reference, base in
      URL(reference, relativeTo: base.flatMap { URL($0) } ?? home)?.text
    }
    lastValue = (.null, -1)
    if let field: String = table.cursor?.field {
      order.probes.append(Probe(path: table.reading.path(of: field)) { cell, _ in self.watch.observe(cell) })
    }
    if let last: String = pager.lastPath {
      order.probes.append(Probe(path: table.reading.path(of: last)) { self.lastValue = ($0.json, $1) })
    }
    return order
  }

  /// With a name, the page is also kept for a later run to go on from.
  private func take(_ page: Page, keepingAs name: String? = nil, next: Pager.Position? = nil) throws {
    result.shape = page.reading.shape ?? result.shape
    result.warnings.include(
      page.reading.warnings.map { $0.placed(in: pager.pages > 1 ? "page \(pager.pages)" : nil) })
    if let name, let savedPages: SavedPages = plan.savedPages {
      let secrets: Redactor = run.placeholders.redactor
      let mark = SavedPages.Mark(
        pages: pager.pages, next: next?.saved(hiding: secrets) ?? .null, total: pager.steadyTotal,
        highest: watch.highest?.json ?? .null, highestBeforeStart: watch.highestBeforeStart?.json ?? .null,
        shape: result.shape, warnings: result.warnings.map(secrets.redact))
      try savedPages.add(page.rows, of: name, at: mark, until: run.stop)
    }
    run.advance { $0.records += page.rows.count }
    guard let rows: StagedRows = result.rows else {
      result.rows = page.rows
      return
    }
    result.pageStarts.append(rows.count)
    try rows.absorb(page.rows)
  }

  /// Takes up the pages that earlier runs left, and returns where they stopped.
  private func resume(_ name: String) throws -> Pager.Position? {
    guard let savedPages: SavedPages = plan.savedPages, let mark: SavedPages.Mark = savedPages.mark(of: name)
    else {
      return nil
    }
    let position = Pager.Position(saved: mark.next, revealing: run.placeholders.redactor)
    guard position != nil || mark.next == .null else { return nil }
    let rows: StagedRows = run.makeRows()
    result.pageStarts = try savedPages.load(name, into: rows)
    pager.resume(pages: mark.pages, records: rows.count, total: mark.total)
    watch.resume(highest: mark.highest, beforeStart: mark.highestBeforeStart)
    run.advance {
      $0.pages = $0.pages + mark.pages
      $0.records = $0.records + rows.count
    }
    result.rows = rows
    result.shape = mark.shape
    result.warnings = mark.warnings
    result.evidence.isResumed = true
    result.evidence.isCutShort = mark.warnings.contains { $0.topic == "pages" }
    return position
  }
}
