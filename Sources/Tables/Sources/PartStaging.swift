import Bytes
import Formats
import HTTP
import Model
import OS
import Running

/// Turns the payloads of one part into its result, for each table. It is a value, so that a read can go
/// back to where it was.
struct PartStaging {
  /// What one payload gave, in the order of the plan's tables.
  typealias Page = [TablePage]

  var result: PartResult
  var watch: CursorWatch
  private let name: String
  private let cursor: CursorValue?
  private let plan: ReadingPlan
  private let run: RunContext

  /// That of a payload which needs no work, since the tables hold all that it says.
  let storedDigest: String?

  init(of part: Part, from saved: PartMemory, by plan: ReadingPlan, in run: RunContext) throws {
    self.plan = plan
    self.run = run
    name = part.name
    let field: String? = plan.table.cursor?.field
    watch = CursorWatch(
      patterns: plan.table.cursorPatterns,
      isOrder: plan.tables[0].ownKey == [field] || plan.table.paging.lastPath == field,
      numbersAreTimes: plan.table.cursor?.format?.hasPrefix("unix") == true)
    storedDigest = plan.maySkip ? saved.contentDigest : nil
    result = PartResult(
      tables: zip(saved.states, plan.tables).map { TableRead(shape: $0?.shape ?? $1.usualShape) })
    cursor = plan.isFull ? nil : saved.cursor
    result.evidence.isNarrowed = cursor != nil
    watch.localOffset = cursorParameter?.widestOffset(around: SystemClock.now())
    watch.stamps = StampReading(for: plan.table, in: run)
  }

  var cursorParameter: CursorParameter? {
    plan.table.cursor.map { CursorParameter(rule: $0, patterns: plan.table.cursorPatterns) }
  }

  /// Nil if the source is to get none.
  func cursorToSend() throws -> JSON? { try cursorParameter?.value(after: cursor) }

  /// With what the values of the cursor's field have shown.
  var finished: PartResult {
    var finished: PartResult = result
    run.stamps.noteRead(
      isWhole: cursor == nil && !result.evidence.isResumed && result.evidence.result != .unchanged)
    finished.evidence.highest = watch.highest
    finished.evidence.hasFutureValues = watch.hasSeenFuture
    finished.evidence.highestBeforeStart = watch.highestBeforeStart
    if let value: CursorValue = watch.highest, value.isUnreadDate {
      let text: String =
        "the cursor's values, such as \(value.json.text.excerpt()), are compared as text, which is not the order of such dates; say how they are written with the cursor's `format`"
      finished.lead.warnings.include([Warning(text, topic: "cursor")])
    }
    return finished
  }

  /// For a part that is one payload.
  func readWhole(_ payload: Payload, mayBeEmpty: Bool) throws -> PartResult {
    var staging: PartStaging = self
    let (digest, page) = try staging.read(payload, mayBeEmpty: mayBeEmpty, unlessDigestIs: storedDigest)
    return try staging.finishing(with: page, digest: digest)
  }

  /// For a part that has no payload, and stages its rows itself.
  func readRows(_ stage: (ReadingOrder) throws -> StagedRows) throws -> PartResult {
    var staging: PartStaging = self
    var order: ReadingOrder = order(for: 0, home: nil)
    order.probes = cursorProbes { staging.watch.observe($0) }
    let rows: StagedRows = try stage(order)
    let saved: (fields: JSON, blocks: any ByteStore) = try rows.saved()
    let digest: String = SHA256.hex(of: try SHA256.hex(of: saved.blocks, until: run.stop) + saved.fields.text)
    return try staging.finishing(
      with: digest == storedDigest ? nil : [TablePage(rows: rows, reading: Reading())], digest: digest)
  }

  private mutating func finishing(with page: Page?, digest: String) throws -> PartResult {
    result.digest = digest
    if let page {
      note(page)
      try add(page)
    } else {
      result.evidence.result = .unchanged
    }
    return finished
  }

  private func cursorProbes(_ observe: @escaping (Cell) -> Void) -> [Probe] {
    plan.table.cursor.map {
      [Probe(path: plan.table.reading.path(of: $0.field)) { cell, _ in observe(cell) }]
    } ?? []
  }

  /// Returns no page if the payload has the given digest. Nothing of a page counts until it is added.
  /// Relative links start at `home`, and `lead` adds to how the first table is read.
  mutating func read(
    _ fetched: Payload, number: Int = 1, home: URL? = nil, mayBeEmpty: Bool, unlessDigestIs old: String?,
    lead: (inout ReadingOrder) -> Void = { _ in }
  ) throws -> (digest: String, page: Page?) {
    var orders: [ReadingOrder] = plan.tables.indices.map { order(for: $0, home: home) }
    lead(&orders[0])
    var watching: CursorWatch = watch
    defer { watch = watching }
    orders[0].probes.insert(contentsOf: cursorProbes { watching.observe($0) }, at: 0)
    result.bytes += fetched.body.size
    let payload: Payload = try run.stage(.validate) {
      try plan.reader.unwrapped(fetched, by: run.makeUnpacking())
    }
    // A filter must not be started for a payload that turns out to be old.
    let overlaps: Bool = plan.tables.allSatisfy { $0.table.filter == nil }
    return try Digesting.run(payload.body, skipping: old, overlaps: overlaps, in: run) { run in
      do {
        return try read(
          payload, as: orders, mayBeEmpty: mayBeEmpty, mayBeLast: number > 1 || result.evidence.isNarrowed,
          in: run)
      } catch var failure as Failure {
        if number > 1 { failure.message = "page \(number): \(failure.message)" }
        throw failure
      }
    }
  }

  /// Takes a page's shapes and warnings.
  mutating func note(_ page: Page, number: Int = 1) {
    for (table, given) in page.enumerated() {
      result.tables[table].shape = given.reading.shape ?? result.tables[table].shape
      result.tables[table].warnings.include(
        given.reading.warnings.map { $0.placed(in: number > 1 ? "page \(number)" : nil) })
    }
  }

  mutating func add(_ page: Page) throws {
    for (table, given) in page.enumerated() {
      run.advance { $0.records += given.rows.count }
      let start: Int = result.tables[table].rows?.count ?? 0
      result.tables[table].memberStarts += given.memberStarts.map { (start + $0.start, $0.name) }
      guard let rows: StagedRows = result.tables[table].rows else {
        result.tables[table].rows = given.rows
        continue
      }
      result.tables[table].pageStarts.append(start)
      try rows.absorb(given.rows)
    }
  }

  private func order(for index: Int, home: URL?) -> ReadingOrder {
    let table: TableJob = plan.tables[index].table
    var order = ReadingOrder(options: table.reading)
    order.key = plan.tables[index].ownKey
    order.knownShape = result.tables[index].shape
    order.likelyListNames = [table.table]
    order.isOneOfMany = table.hasManySources
    order.nested = table.nested
    if let stamps: StampReading = watch.stamps { order.observeItemDate = stamps.observe(itemDate:) }
    order.resolveLink = { reference, base in
      URL(reference, relativeTo: base.flatMap { URL($0) } ?? home)?.text
    }
    return order
  }

  /// With `mayBeLast`, a reply that has no records for the first table needn't have the others' lists.
  private func read(
    _ payload: Payload, as orders: [ReadingOrder], mayBeEmpty: Bool, mayBeLast: Bool, in run: RunContext
  ) throws -> Page {
    let unpacking: Unpacking = run.makeUnpacking()
    let contents = Contents(
      of: payload, expecting: orders.compactMap(\.options.member), reader: plan.reader, by: unpacking)
    return try zip(plan.tables, orders).reduce(into: []) { page, next in
      var order: ReadingOrder = next.1
      order.unpacking = unpacking
      order.mayLackRecords = mayBeLast && page.first?.rows.count == 0
      let reading = TableReading(table: next.0.table, source: name, reader: plan.reader, run: run)
      page.append(
        try next.0.table.named {
          try reading.read(payload, holding: contents, as: order, mayBeEmpty: mayBeEmpty)
        })
    }
  }
}
