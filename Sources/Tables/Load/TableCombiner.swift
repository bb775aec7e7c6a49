import Formats
import Model
import Running

/// Combines what a job's parts give for one table, in the order listed, into what is to be stored.
final class TableCombiner {
  private let list: PartList
  private let plan: ReadingPlan
  private let own: TablePlan
  private let known: KnownParts
  private let run: RunContext
  private let combined: CombinedRows
  private var shape: Shape?
  private var coverage: Coverage
  private var siblings: SiblingComparison = SiblingComparison()
  private var siblingDoubts: [Warning] = []

  /// What is to be remembered of each part, if its rows land.
  private var states: [PartState?]

  /// Whether any part has something to say that the table may not hold yet.
  private(set) var hasNews: Bool

  /// `index` is the table's in the plan.
  init(for index: Int, of reader: PartReader, in run: RunContext) {
    list = reader.list
    plan = reader.plan
    own = plan.tables[index]
    known = reader.known[index]
    self.run = run
    let table: TableJob = own.table
    combined = CombinedRows(in: run)
    shape = own.usualShape
    states = known.states
    hasNews = table.each == nil && !known.outdated.isEmpty
    let hasSourceColumn: Bool = table.sourceColumn != nil && table.hasManySources
    coverage = Coverage(
      isFull: plan.isFull, hasCursor: table.cursor != nil, removesMissing: table.removesMissingRows,
      removesOrphans: table.deletesOrphans,
      provenance: !list.addressColumns.isEmpty ? .parent : hasSourceColumn ? .sourceColumn : .unknown,
      reads: list.parts.map { _ in ReadEvidence() })
  }

  private var table: TableJob { own.table }

  /// Returns the read with its warnings as they are stored. What was stored once is good again.
  func checked(_ given: TableRead, of part: PartResult, at index: Int) throws -> TableRead {
    var read: TableRead = given
    let name: String? = table.hasManySources ? list.parts[index].name : nil
    func warn(_ warnings: [Warning]) -> [Warning] {
      let placed: [Warning] = warnings.map { run.placeholders.redactor.redact($0.placed(in: name)) }
      for warning in placed { run.warn(warning.about(table: table.label)) }
      return placed
    }
    // They may explain why a check fails.
    read.warnings = warn(given.warnings)
    try table.named {
      if isNews(part, at: index) {
        try FieldCheck(plan: own, reader: plan.reader, job: run.job.name).check(read)
      }
      if table.hasManySources { try compareWithSiblings(read, at: index) }
    }
    return read
  }

  /// A file that is left unread counts too, by what is remembered of it.
  private func compareWithSiblings(_ read: TableRead, at index: Int) throws {
    let name: String = list.parts[index].name
    let shape: Shape? = read.rows == nil ? known.states[index]?.shape : read.shape
    let isMatch: Bool = list.parts[index].stamp != nil
    let fields: [String] = isMatch ? read.rows.map(SiblingComparison.fields) ?? shape?.headings ?? [] : []
    let renamed: Warning? = try siblings.compare(fields, of: name, hasHeader: hasHeader(shape))
    for doubt in [renamed].compactMap(\.self)
      + siblings.compare(layout: shape, of: name, footer: table.reading.footer)
    {
      let warning: Warning = run.placeholders.redactor.redact(doubt).about(table: table.label)
      siblingDoubts.include([warning])
      if hasNews || read.rows != nil { run.warn(warning) }
    }
  }

  private func hasHeader(_ shape: Shape?) -> Bool { plan.reader[shape?.format]?.hasHeader == true }

  func take(_ read: TableRead, of part: PartResult, at index: Int) throws {
    try table.named {
      try run.stage(.validate) {
        try combined.add(
          read, from: list.parts[index], at: index, table: table, parentColumns: list.parentColumns)
      }
    }
    hasNews = hasNews || isNews(part, at: index)
    coverage.reads[index] = part.evidence
    shape = shape ?? read.shape
    if part.evidence.result != .ignored { states[index] = state(after: read, of: part, at: index) }
  }

  func noteFailure(of index: Int) {
    coverage.reads[index] = ReadEvidence(result: .failed)
    states[index] = known.states[index]
    if plan.isFull {
      // Its next read makes up for this one.
      states[index]?.forgetReply()
      states[index]?.cursor = CursorState()
    }
  }

  func removeRows(of parts: Set<Int>) throws { try combined.removeRows(of: parts, in: run) }

  func withholdRemoval() { coverage.isUnconfirmed = true }

  /// What is to be stored, as things stand.
  func combine() -> TableLoad {
    let lacksCursor: Bool =
      table.cursor != nil && table.table == plan.table.table && combined.rows.count > 0
      && states.allSatisfy { $0?.cursor ?? CursorState() == CursorState() }
      && coverage.reads.allSatisfy { $0.highest == nil && !$0.hasFutureValues }
    return TableLoad(
      table: table, combined: combined, shape: shape, format: plan.reader[shape?.format], coverage: coverage,
      reach: reach(of: coverage.removal),
      orphans: coverage.mayRemoveOrphans ? reach(of: .rowsExcept(of: Array(list.parts.indices))) : .noRow,
      stateChanges: stateChanges(), beganAt: coverage.isCaughtUp ? plan.beganAt : nil,
      lacksCursor: lacksCursor)
  }

  /// Those that stand for the parts once the load has landed.
  func standingWarnings(after load: TableLoad) -> [Warning] {
    let kept: [PartState] =
      known.all.filter { load.stateChanges[$0.key] == nil }.values
      + load.stateChanges.values.compactMap { $0 }
    return siblingDoubts
      + kept.filter { !$0.warnings.isEmpty }.sorted { $0.name < $1.name }.flatMap(\.warnings).map {
        $0.about(table: table.label)
      }
  }

  var runWarnings: [Warning] {
    var texts: [(topic: String, text: String)] = []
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
    return (texts.map { Warning($0.text, topic: $0.topic, about: .run) } + [mixedForms].compactMap { $0 }).map
    { $0.about(table: table.label) }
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

  private func isNews(_ part: PartResult, at index: Int) -> Bool {
    part.evidence.result == .read
      && (!part.evidence.isComplete || part.digest != known.states[index]?.contentDigest)
  }

  private func state(after read: TableRead, of part: PartResult, at index: Int) -> PartState {
    var state: PartState = known.states[index] ?? PartState()
    state.name = list.parts[index].name
    state.contentDigest = part.digest
    state.validators = part.validators
    guard part.evidence.result == .read else { return state }
    state.shape = read.shape
    if list.parts[index].stamp != nil, hasHeader(read.shape) {
      state.shape?.headings = read.rows.map(SiblingComparison.fields) ?? []
    }
    state.cursor = Coverage.cursor(after: part.evidence, from: state.cursor)
    state.warnings = read.warnings.standing(
      after: state.warnings, speakingForAllRows: !part.evidence.isNarrowed)
    return state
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
