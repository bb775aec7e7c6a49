import Formats
import Model
import Running

/// Combines what a job's parts give, in the order listed, into what is to be stored.
final class PartCombiner {
  private let list: PartList
  private let plan: ReadingPlan
  private let known: KnownParts
  private let run: RunContext
  private let combined: CombinedRows
  private var shape: Shape?
  private var coverage: Coverage
  private var failures: [Failure] = []

  /// What is to be remembered of each part, if its rows land.
  private var states: [PartState?]

  /// Whether any part has something to say that the table may not hold yet.
  private(set) var hasNews: Bool

  init(for reader: PartReader, in run: RunContext) {
    list = reader.list
    plan = reader.plan
    known = reader.known
    self.run = run
    let table: TableJob = plan.table
    combined = CombinedRows(in: run)
    shape = plan.usualShape
    states = known.states
    hasNews = table.each == nil && !known.outdated.isEmpty
    let hasSourceColumn: Bool = table.sourceColumn != nil && table.hasManySources
    coverage = Coverage(
      isFull: plan.isFull, hasCursor: table.cursor != nil, removesMissing: table.removesMissingRows,
      removesOrphans: table.deletesOrphans,
      provenance: !list.addressColumns.isEmpty ? .parent : hasSourceColumn ? .sourceColumn : .unknown,
      reads: list.parts.map { _ in ReadEvidence() })
  }

  private var table: TableJob { plan.table }

  func add(_ result: Result<PartResult, any Error>, from index: Int) throws {
    var read: PartResult?
    do {
      read = try checked(result.get(), from: index)
    } catch let failure as Failure {
      try tolerate(failure, of: index)
    }
    // Half of its rows may be in by the time that this fails, so no such failure is tolerated.
    if let read { try take(read, from: index) }
  }

  /// What is to be stored, as things stand.
  func combine() -> TableLoad {
    let lacksCursor: Bool =
      table.cursor != nil && combined.rows.count > 0
      && states.allSatisfy { $0?.cursor ?? CursorState() == CursorState() }
      && coverage.reads.allSatisfy { $0.highest == nil }
    return TableLoad(
      table: table, combined: combined, shape: shape, format: plan.reader[shape?.format], coverage: coverage,
      reach: reach(of: coverage.removal),
      orphans: coverage.mayRemoveOrphans ? reach(of: .rowsExcept(of: Array(list.parts.indices))) : .noRow,
      stateChanges: stateChanges(), beganAt: coverage.isCaughtUp ? plan.beganAt : nil,
      lacksCursor: lacksCursor)
  }

  /// Those that stand for the parts once the load has landed, and for how the run went.
  func standingWarnings(after load: TableLoad) -> [Warning] {
    var standing: [Warning] = runWarnings
    let kept: [PartState] =
      known.all.filter { load.stateChanges[$0.key] == nil }.values
      + load.stateChanges.values.compactMap { $0 }
    standing.include(kept.filter { !$0.warnings.isEmpty }.sorted { $0.name < $1.name }.flatMap(\.warnings))
    return standing
  }

  var runWarnings: [Warning] {
    var texts: [(topic: String, text: String)] = []
    if let first: Failure = failures.first {
      let count: String = "\(failures.count) of \(list.parts.count.counted("source"))"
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
  func withdraw(_ faults: [(part: Int, failure: Failure)]) throws {
    for fault in faults { try tolerate(fault.failure, of: fault.part) }
    try combined.removeRows(of: Set(faults.map(\.part)), in: run)
  }

  func withholdRemoval() { coverage.isUnconfirmed = true }

  private func stateChanges() -> [String: PartState?] {
    var changes: [String: PartState?] = Dictionary(known.outdated.map { ($0, nil) }) { first, _ in first }
    let mayRememberReplies: Bool = coverage.mayRememberReplies
    for (index, part) in list.parts.enumerated() {
      var state: PartState? = states[index]
      let read: ReadEvidence = coverage.reads[index]
      if read.result == .read, !read.isComplete || !mayRememberReplies { state?.forgetReply() }
      state?.lastingId = part.lastingId
      if case let id = part.id, state != known.all[id] { changes[id] = state }
    }
    return changes
  }

  /// What was stored once is good again.
  private func checked(_ given: PartResult, from index: Int) throws(Failure) -> PartResult {
    var read: PartResult = given
    let name: String? = table.hasManySources ? list.parts[index].name : nil
    read.warnings = given.warnings.map { run.placeholders.redactor.redact($0.placed(in: name)) }
    // They may explain why the check fails.
    for warning in read.warnings { run.warn(warning) }
    if isNews(read, from: index) { try FieldCheck(plan: plan, job: run.job.name).check(read) }
    return read
  }

  private func isNews(_ read: PartResult, from index: Int) -> Bool {
    read.evidence.result == .read
      && (!read.evidence.isComplete || read.digest != known.states[index]?.contentDigest)
  }

  private func take(_ read: PartResult, from index: Int) throws {
    let part: Part = list.parts[index]
    try run.stage(.validate) {
      try combined.add(read, from: part, at: index, table: table, parentColumns: list.parentColumns)
    }
    hasNews = hasNews || isNews(read, from: index)
    coverage.reads[index] = read.evidence
    shape = shape ?? read.shape
    if read.evidence.result != .ignored {
      states[index] = state(after: read, of: part, before: known.states[index])
    }
    guard table.hasManySources else { return }
    var item = Item(name: part.name, state: table.filter == nil ? .downloaded : .filtered, url: part.name)
    item.bytes = read.bytes
    item.sha256 = read.pageStarts.isEmpty ? read.digest : nil
    item.message = read.evidence.result == .ignored ? "no news: its status is in `ignore_status`" : nil
    run.report(item)
  }

  private func state(after read: PartResult, of part: Part, before: PartState?) -> PartState {
    var state: PartState = before ?? PartState()
    state.name = part.name
    state.contentDigest = read.digest
    state.validators = read.validators
    guard read.evidence.result == .read else { return state }
    state.shape = read.shape
    state.cursor = Coverage.cursor(after: read.evidence, from: state.cursor)
    state.warnings = read.warnings.standing(
      after: state.warnings, speakingForAllRows: !read.evidence.isNarrowed)
    return state
  }

  private func tolerate(_ failure: Failure, of index: Int) throws(Failure) {
    guard table.hasManySources, run.stop.reason == nil else { throw failure }
    let part: Part = list.parts[index]
    var item = Item(name: part.name, state: .failed, url: part.name)
    item.message = failure.message
    run.report(item)
    var named: Failure = failure
    if !failure.message.contains(part.name) { named.message = "\(part.name): \(failure.message)" }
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
    let count: Int = list.parts.count
    guard Double(failures.count) * 100 > table.failureLimit * Double(count) || failures.count == count else {
      return
    }
    if table.failureLimit > 0 {
      named.message =
        "\(failures.count) of \(count.counted("source")) failed, more than `max_failed` allows; \(named.message)"
    }
    throw named
  }

  private func reach(of removal: Coverage.Removal) -> TableLoad.Reach {
    let isByParent: Bool = coverage.provenance == .parent
    let fields: [Field.Identity] =
      isByParent
      ? list.addressColumns.map { .parent(list.parentColumns[$0]) }
      : [.source]
    func values(_ indexes: some Sequence<Int>) -> [[Stored]] {
      indexes.map { list.parts[$0] }.flatMap { part in
        isByParent
          ? part.parents.map { parent in list.addressColumns.map { parent[$0] } } : [[part.name.stored]]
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
        except: values(Set(list.parts.indices).subtracting(complete)))
    }
  }
}
