import Formats
import Model
import SQLite

/// Reads all of a job's sources side by side, and combines what they give in the order listed.
final class Gathering {
  private let list: OriginList
  private let plan: ReadingPlan
  private let known: [String: SourceState]
  private let run: RunContext
  private let harvest: Harvest
  private var failures: [(origin: Origin, failure: Failure)] = []

  /// The sources whose stored rows this run doesn't speak for, and those that it does.
  private var spared: [Origin] = []
  private var covered: [Origin] = []
  private var hasCursor: Bool = false

  /// Whether any source has something to say that the table may not hold yet.
  private(set) var hasNews: Bool = false

  init(_ list: OriginList, plan: ReadingPlan, known: [String: SourceState], in run: RunContext) {
    (self.list, self.plan, self.known, self.run) = (list, plan, known, run)
    harvest = Harvest(in: run)
  }

  private var table: TableJob { plan.table }

  func gather() throws -> Harvest {
    let origins: [Origin] = list.origins
    if table.hasManySources {
      run.list(origins.map { Item(name: $0.name, url: $0.name) })
    } else if plan.isFull {
      // It may have been a list before an edit.
      run.list([])
    }
    harvest.shape = plan.usualShape
    try Lanes.run(origins.count, width: run.job.parallel, inOrder: true, in: run) {
      [plan, known] index, run in
      try SourceRead(origins[index], known: known[origins[index].id], plan: plan, in: run).perform()
    } take: { index, result in
      var yield: Yield?
      do {
        yield = try checked(result.get(), from: origins[index])
      } catch let failure as Failure {
        try tolerate(failure, of: origins[index])
      }
      // Half of its rows may be in by the time that this fails, so no such failure is tolerated.
      if let yield { try take(yield, from: origins[index]) }

      run.advance { $0.items += 1 }
    }
    reportFailures()

    // With `each`, a source that isn't listed today may be tomorrow.
    if table.each == nil || plan.isFull {
      let listed: Set<String> = Set(origins.map(\.id))
      for id in known.keys where !listed.contains(id) { harvest.sourceChanges[id] = .some(nil) }
      hasNews = hasNews || harvest.sourceChanges.values.contains { $0 == nil }
    }
    if let field: String = table.cursor?.field, harvest.rows.count > 0, plan.isFull, !hasCursor {
      run.remark("no record has a value for the cursor's field `\(field)`, so every run reads everything")
    }
    harvest.reach = reach
    harvest.isFullRead = plan.isFull
    harvest.beganAt = failures.isEmpty ? plan.beganAt : nil
    return harvest
  }

  /// What was stored once is good again.
  private func checked(_ yield: Yield, from origin: Origin) throws(Failure) -> Yield {
    if isNews(yield, from: origin) { try FieldCheck(plan: plan, job: run.job.name).check(yield) }
    return yield
  }

  private func isNews(_ yield: Yield, from origin: Origin) -> Bool {
    yield.state.contentDigest == nil || yield.state.contentDigest != known[origin.id]?.contentDigest
  }

  private func take(_ yield: Yield, from origin: Origin) throws {
    try run.stage(.validate) {
      try harvest.add(yield, from: origin, table: table, parentColumns: list.parentColumns)
    }
    let id: String = origin.id
    hasNews = hasNews || isNews(yield, from: origin)
    hasCursor = hasCursor || yield.state.cursor != nil
    if yield.state != known[id] { harvest.sourceChanges[id] = yield.state }
    harvest.shape = harvest.shape ?? yield.state.shape
    if yield.rows != nil, yield.isComplete { covered.append(origin) } else { spared.append(origin) }
    guard table.hasManySources else { return }
    var item: Item = Item(
      name: origin.name, state: table.filter == nil ? .downloaded : .filtered, url: origin.name)
    (item.bytes, item.sha256) = (yield.bytes, yield.pageStarts.isEmpty ? yield.state.contentDigest : nil)
    run.report(item)
  }

  private func tolerate(_ failure: Failure, of origin: Origin) throws(Failure) {
    guard table.hasManySources, run.stop.reason == nil else { throw failure }
    var item: Item = Item(name: origin.name, state: .failed, url: origin.name)
    item.message = failure.message
    run.report(item)
    var named: Failure = failure
    if !failure.message.contains(origin.name) { named.message = "\(origin.name): \(failure.message)" }
    failures.append((origin, named))
    spared.append(origin)
    // A full disk is no fault of this source.
    guard failure.stage != .persist else { throw named }

    if Double(failures.count) * 100 > table.failureLimit * Double(list.origins.count)
      || failures.count == list.origins.count
    {
      if table.failureLimit > 0 {
        named.message =
          "\(failures.count) of \(list.origins.count.counted("source")) failed, more than `max_failed` allows; \(named.message)"
      }
      throw named
    }
  }

  private func reportFailures() {
    guard let first: Failure = failures.first?.failure else { return }
    run.remark(
      "\(failures.count) of \(list.origins.count.counted("source")) failed, and their rows stay as they were; \(first.message)"
    )
    guard case .noRow = reach, table.deletion.deletesMissing || table.key.isEmpty else { return }
    // The others must be stored again once rows can be removed, even if they haven't changed by then.
    for origin in covered { harvest.sourceChanges[origin.id]??.contentDigest = nil }
    run.remark(
      "no rows were removed, since without `source_column` it is unknown which came from the failed sources")
  }

  private var reach: Harvest.Reach {
    if table.cursor != nil, !plan.isFull { return .noRow }
    if !list.addressColumns.isEmpty {
      func parents(_ origins: [Origin]) -> [[Stored]] {
        origins.flatMap(\.parents).map { parent in list.addressColumns.map { parent[$0] } }
      }
      let fields: [Field.Identity] = list.addressColumns.map {
        Harvest.parentIdentity(list.parentColumns[$0])
      }
      return .rows(
        fields: fields, values: Array(Set(parents(covered)).subtracting(parents(spared))), isInverse: false)
    }
    if spared.isEmpty { return list.origins.isEmpty ? .noRow : .everyRow }
    guard table.sourceColumn != nil, table.hasManySources else { return .noRow }
    return .rows(fields: [Harvest.sourceIdentity], values: spared.map { [$0.name.stored] }, isInverse: true)
  }
}
