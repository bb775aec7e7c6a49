import Formats
import Model
import SQLite

/// Reads all of a job's sources side by side, and combines what they give in the order listed.
final class Gathering {
  private let list: OriginList
  private let plan: ReadingPlan
  private let known: KnownSources
  private let run: RunContext
  private let harvest: Harvest
  private var coverage: Coverage
  private var failures: [Failure] = []

  /// What is to be remembered of each source, if its rows land.
  private var states: [SourceState?]

  /// Whether any source has something to say that the table may not hold yet.
  private(set) var hasNews: Bool

  init(_ list: OriginList, plan: ReadingPlan, known: KnownSources, in run: RunContext) throws {
    (self.list, self.plan, self.known, self.run) = (list, plan, known, run)
    let table: TableJob = plan.table
    harvest = Harvest(in: run)
    harvest.shape = plan.usualShape
    states = known.states
    hasNews = table.each == nil && !known.outdated.isEmpty
    let hasSourceColumn: Bool = table.sourceColumn != nil && table.hasManySources
    coverage = Coverage(
      isFull: plan.isFull, hasCursor: table.cursor != nil, removesMissing: table.removesMissingRows,
      removesOrphans: table.deletesOrphans,
      provenance: !list.addressColumns.isEmpty ? .parent : hasSourceColumn ? .sourceColumn : .unknown,
      reads: list.origins.map { _ in ReadEvidence() })
    try readAll()
  }

  private var table: TableJob { plan.table }

  /// What is to be stored, as things stand.
  func conclude() -> Harvest {
    harvest.coverage = coverage
    harvest.beganAt = coverage.isCaughtUp ? plan.beganAt : nil
    harvest.reach = reach(of: coverage.removal)
    harvest.orphans =
      coverage.mayRemoveOrphans ? reach(of: .rowsExcept(of: Array(list.origins.indices))) : .noRow
    harvest.sourceChanges = Dictionary(known.outdated.map { ($0, nil) }) { first, _ in first }
    let mayRememberReplies: Bool = coverage.mayRememberReplies
    for (index, origin) in list.origins.enumerated() {
      var state: SourceState? = states[index]
      let read: ReadEvidence = coverage.reads[index]
      if read.result == .read, !read.isComplete || !mayRememberReplies { state?.forgetReply() }
      state?.lastingId = origin.lastingId
      if case let id = origin.id, state != known.all[id] { harvest.sourceChanges[id] = state }
    }
    harvest.lacksCursor =
      table.cursor != nil && harvest.rows.count > 0
      && states.allSatisfy { $0?.cursor ?? CursorState() == CursorState() }
      && coverage.reads.allSatisfy { $0.highest == nil }
    return harvest
  }

  /// Those that stand for the sources once the harvest has landed, and for how the run went.
  var standingWarnings: [Warning] {
    var standing: [Warning] = runWarnings
    let kept: [SourceState] =
      known.all.filter { harvest.sourceChanges[$0.key] == nil }.values
      + harvest.sourceChanges.values.compactMap { $0 }
    standing.include(kept.filter { !$0.warnings.isEmpty }.sorted { $0.name < $1.name }.flatMap(\.warnings))
    return standing
  }

  var runWarnings: [Warning] {
    var texts: [(topic: String, text: String)] = []
    if let first: Failure = failures.first {
      let count: String = "\(failures.count) of \(list.origins.count.counted("source"))"
      texts.append(("max_failed", "\(count) failed, and their rows stay as they were; \(first.message)"))
    }
    if coverage.lacksProvenance {
      texts.append(
        (
          "source_column",
          "no rows were removed, since without `source_column` it is unknown which came from the sources that gave none"
        ))
    }
    if coverage.isFull, !coverage.isFullReadDone, coverage.reads.contains(where: \.isResumed),
      table.refresh != nil
    {
      texts.append(
        (
          "refresh",
          "the full read was spread over several runs, so nothing was removed and it stays due; if it never fits in one run, ask for larger pages, or set `refresh: never`"
        ))
    } else if coverage.isRemovalPutOff, !coverage.isFull {
      texts.append(
        (
          "resumed",
          "the read was spread over several runs, so nothing was removed; the next that fits in one run makes up for it"
        ))
    }
    return texts.map { Warning($0.text, topic: $0.topic, about: .run) } + [mixedForms].compactMap { $0 }
  }

  /// Each source of XML settles for itself whether a field is text or JSON.
  private var mixedForms: Warning? {
    var forms: [String: Shape.Form] = [:]
    let fields = states.lazy.compactMap { $0?.shape?.forms }.joined()
    guard !table.reading.flattens, table.reading.columns == nil,
      let field: String = fields.first(where: {
        forms.updateValue($0.value, forKey: $0.key) ?? $0.value != $0.value
      })?.key
    else { return nil }
    return Warning(
      "`\(field.excerpt())` is text from some sources, and JSON from those in which it always has attributes; pick `\(field.excerpt()).text` in `columns`",
      topic: "attributes \(field)")
  }

  /// For sources whose records turn out not to fit the table.
  func withdraw(_ faults: [(source: Int, failure: Failure)]) throws {
    for fault in faults { try tolerate(fault.failure, of: fault.source) }
    try harvest.removeRows(of: Set(faults.map(\.source)), in: run)
  }

  func withholdRemoval() { coverage.isUnconfirmed = true }

  private func readAll() throws {
    let origins: [Origin] = list.origins
    if table.hasManySources {
      run.list(origins.map { Item(name: $0.name, url: $0.name) })
    } else if plan.isFull {
      // It may have been a list before an edit.
      run.list([])
    }
    var early = EarlyYields(in: run)
    try Lanes.run(origins.count, width: run.job.parallel, ahead: 8, in: run) { [plan, known] index, run in
      try SourceRead(origins[index], known: known.states[index], plan: plan, in: run).perform()
    } take: { index, result in
      try early.add(result, at: index)
      run.advance { $0.items += 1 }
      while let next: (index: Int, result: Result<Yield, any Error>) = try early.next() {
        try take(next.result, from: next.index)
      }
    }
  }

  private func take(_ result: Result<Yield, any Error>, from index: Int) throws {
    var yield: Yield?
    do {
      yield = try checked(result.get(), from: index)
    } catch let failure as Failure {
      try tolerate(failure, of: index)
    }
    // Half of its rows may be in by the time that this fails, so no such failure is tolerated.
    if let yield { try take(yield, from: index) }
  }

  /// What was stored once is good again.
  private func checked(_ given: Yield, from index: Int) throws(Failure) -> Yield {
    var yield: Yield = given
    let name: String? = table.hasManySources ? list.origins[index].name : nil
    yield.warnings = given.warnings.map { run.placeholders.redactor.redact($0.placed(in: name)) }
    // They may explain why the check fails.
    for warning in yield.warnings { run.warn(warning) }
    if isNews(yield, from: index) { try FieldCheck(plan: plan, job: run.job.name).check(yield) }
    return yield
  }

  private func isNews(_ yield: Yield, from index: Int) -> Bool {
    yield.evidence.result == .read
      && (!yield.evidence.isComplete || yield.digest != known.states[index]?.contentDigest)
  }

  private func take(_ yield: Yield, from index: Int) throws {
    let origin: Origin = list.origins[index]
    try run.stage(.validate) {
      try harvest.add(yield, from: origin, at: index, table: table, parentColumns: list.parentColumns)
    }
    hasNews = hasNews || isNews(yield, from: index)
    coverage.reads[index] = yield.evidence
    harvest.shape = harvest.shape ?? yield.shape
    if yield.evidence.result != .ignored {
      states[index] = state(after: yield, of: origin, before: known.states[index])
    }
    guard table.hasManySources else { return }
    var item = Item(name: origin.name, state: table.filter == nil ? .downloaded : .filtered, url: origin.name)
    item.bytes = yield.bytes
    item.sha256 = yield.pageStarts.isEmpty ? yield.digest : nil
    item.message = yield.evidence.result == .ignored ? "no news: its status is in `ignore_status`" : nil
    run.report(item)
  }

  private func state(after yield: Yield, of origin: Origin, before: SourceState?) -> SourceState {
    var state: SourceState = before ?? SourceState()
    (state.name, state.contentDigest, state.validators) = (origin.name, yield.digest, yield.validators)
    guard yield.evidence.result == .read else { return state }
    state.shape = yield.shape
    state.cursor = Coverage.cursor(after: yield.evidence, from: state.cursor)
    state.warnings = yield.warnings.standing(
      after: state.warnings, speakingForAllRows: !yield.evidence.isNarrowed)
    return state
  }

  private func tolerate(_ failure: Failure, of index: Int) throws(Failure) {
    guard table.hasManySources, run.stop.reason == nil else { throw failure }
    let origin: Origin = list.origins[index]
    var item = Item(name: origin.name, state: .failed, url: origin.name)
    item.message = failure.message
    run.report(item)
    var named: Failure = failure
    if !failure.message.contains(origin.name) { named.message = "\(origin.name): \(failure.message)" }
    failures.append(named)
    coverage.reads[index] = ReadEvidence(result: .failed)
    states[index] = known.states[index]
    if plan.isFull {
      // Its next read makes up for this one.
      states[index]?.forgetReply()
      states[index]?.cursor = CursorState()
    }
    // A full disk is no fault of this source.
    guard failure.stage != .persist else { throw named }
    let count: Int = list.origins.count
    guard Double(failures.count) * 100 > table.failureLimit * Double(count) || failures.count == count else {
      return
    }
    if table.failureLimit > 0 {
      named.message =
        "\(failures.count) of \(count.counted("source")) failed, more than `max_failed` allows; \(named.message)"
    }
    throw named
  }

  private func reach(of removal: Coverage.Removal) -> Harvest.Reach {
    let isByParent: Bool = coverage.provenance == .parent
    let fields: [Field.Identity] =
      isByParent
      ? list.addressColumns.map { Harvest.parentIdentity(list.parentColumns[$0]) } : [Harvest.sourceIdentity]
    func values(_ indexes: some Sequence<Int>) -> [[Stored]] {
      indexes.map { list.origins[$0] }.flatMap { origin in
        isByParent
          ? origin.parents.map { parent in list.addressColumns.map { parent[$0] } } : [[origin.name.stored]]
      }
    }
    switch removal {
    case .noRow: return .noRow
    case .everyRow: return .everyRow
    case .rowsExcept(let spared): return .rows(fields: fields, only: nil, except: values(spared))
    case .rows(let complete):
      // One parent can have several sources.
      return .rows(
        fields: fields, only: values(complete),
        except: values(Set(list.origins.indices).subtracting(complete)))
    }
  }
}
