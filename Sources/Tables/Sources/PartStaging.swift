import Formats
import HTTP
import Model
import Running

/// Turns the payloads of one part into its result: container, filter, format and `expect`. It is a
/// value, so that a read can go back to where it was.
struct PartStaging {
  typealias Page = (rows: StagedRows, reading: Reading)

  var result: PartResult = PartResult()
  var watch: CursorWatch
  private let plan: ReadingPlan
  private let run: RunContext

  /// That of a payload which needs no work, since the table holds all that it says.
  let storedDigest: String?

  init(from saved: PartState?, by plan: ReadingPlan, in run: RunContext) {
    self.plan = plan
    self.run = run
    let field: String? = plan.table.cursor?.field
    watch = CursorWatch(
      patterns: plan.table.cursorPatterns,
      isOrder: plan.ownKey == [field] || plan.table.paging.lastPath == field)
    storedDigest = plan.maySkip ? saved?.contentDigest : nil
    result.shape = saved?.shape ?? plan.usualShape
    result.evidence.isNarrowed = !plan.isFull && saved?.cursor.value != nil
  }

  private var table: TableJob { plan.table }

  /// With what the values of the cursor's field have shown.
  var finished: PartResult {
    var finished: PartResult = result
    finished.evidence.highest = watch.highest
    finished.evidence.highestBeforeStart = watch.highestBeforeStart
    if let value: CursorValue = watch.highest, value.isUnreadDate {
      let text: String =
        "the cursor's values, such as \(value.json.text.excerpt()), are compared as text, which is not the order of such dates; say how they are written with the cursor's `format`"
      finished.warnings.include([Warning(text, topic: "cursor")])
    }
    return finished
  }

  /// For a part that is one payload.
  func readWhole(_ payload: Payload, mayBeEmpty: Bool) throws -> PartResult {
    var staging: PartStaging = self
    let (digest, page) = try staging.read(
      payload, as: order(for: payload), mayBeEmpty: mayBeEmpty, unlessDigestIs: storedDigest)
    staging.result.digest = digest
    if let page {
      staging.note(page.reading)
      try staging.add(page.rows)
    } else {
      staging.result.evidence.result = .unchanged
    }
    return staging.finished
  }

  /// Relative links start at `home`.
  func order(for payload: Payload, home: URL? = nil) -> ReadingOrder {
    var order = ReadingOrder(options: table.reading)
    order.key = plan.ownKey
    order.knownShape = result.shape
    order.likelyListNames = [table.table, payload.likelyListName]
    order.isOneOfMany = table.hasManySources
    order.resolveLink = { reference, base in
      URL(reference, relativeTo: base.flatMap { URL($0) } ?? home)?.text
    }
    return order
  }

  /// Returns no page if the payload has the given digest. Nothing of a page counts until it is added.
  mutating func read(
    _ fetched: Payload, as given: ReadingOrder, number: Int = 1, mayBeEmpty: Bool, unlessDigestIs old: String?
  ) throws -> (digest: String, page: Page?) {
    var order: ReadingOrder = given
    var watching: CursorWatch = watch
    defer { watch = watching }
    if let field: String = table.cursor?.field {
      order.probes.insert(
        Probe(path: table.reading.path(of: field)) { cell, _ in watching.observe(cell) }, at: 0)
    }
    result.bytes += fetched.body.size
    let payload: Payload = try run.stage(.validate) {
      try plan.reader.content(of: fetched, by: run.unpacking)
    }
    // A filter must not be started for a payload that turns out to be old.
    return try Digesting.run(payload.body, skipping: old, overlaps: table.filter == nil, in: run) { run in
      do {
        return try PayloadValidation(table: table, reader: plan.reader, run: run).read(
          payload, as: order, mayBeEmpty: mayBeEmpty)
      } catch var failure as Failure {
        if number > 1 { failure.message = "page \(number): \(failure.message)" }
        throw failure
      }
    }
  }

  /// Takes a page's shape and warnings.
  mutating func note(_ reading: Reading, ofPage number: Int = 1) {
    result.shape = reading.shape ?? result.shape
    result.warnings.include(reading.warnings.map { $0.placed(in: number > 1 ? "page \(number)" : nil) })
  }

  mutating func add(_ page: StagedRows) throws {
    run.advance { $0.records += page.count }
    guard let rows: StagedRows = result.rows else {
      result.rows = page
      return
    }
    result.pageStarts.append(rows.count)
    try rows.absorb(page)
  }
}
