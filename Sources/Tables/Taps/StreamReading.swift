import Formats
import Model
import Running

/// One stream of a tap, from its messages to the loads of its tables.
final class StreamReading {
  /// What holds for all streams of a reading.
  struct Circumstances {
    /// The state of each attempt.
    let given: [Bookmarks]
    let isFull: Bool

    /// What the last commit left.
    let stored: TapState
    let filledTables: Set<String>

    /// Whether any stream shows one. An empty table's doesn't.
    let hasSnapshots: Bool
  }

  private final class Sighting { var hasHappened: Bool = false }

  let name: String
  let tables: [TableJob]
  let stagings: [RecordStaging]
  var evidence: StreamEvidence = StreamEvidence()

  /// Whether its messages came as those of a child stream do.
  var seemsNested: Bool = false
  private let entry: Catalog.Stream?
  private var schema: SingerMessage.Schema
  private let followsLog: Bool
  private let rowFromNoLog: Sighting = Sighting()

  /// Set in a record that stands for a deletion, as taps that read a database's log send them.
  private static let deletionMark: String = "_sdc_deleted_at"

  /// A record's place in the log. It is null in one that was read from the table itself.
  private static let logMark: String = "_sdc_lsn"

  init(
    _ schema: SingerMessage.Schema, listedAs entry: Catalog.Stream?, into given: [TableJob],
    in run: RunContext
  ) throws {
    name = schema.stream
    self.schema = schema
    self.entry = entry
    followsLog = entry?.followsLog == true
    let mark: String = StreamReading.deletionMark
    let mayHaveMark: Bool = followsLog || schema.properties.contains(mark)
    tables = given.map { table in
      var table: TableJob = table
      if mayHaveMark, table.reading.columns?.contains(where: { $0.name == mark }) == false {
        table.reading.columns?.append(ReadingOptions.Selection(name: mark, path: mark))
      }
      return table
    }
    let probe = Probe(path: StreamReading.logMark) { [rowFromNoLog] cell, _ in
      if cell.kind == .null { rowFromNoLog.hasHappened = true }
    }
    let stamping: Probe? = StampReading(for: tables[0], in: run).flatMap { stamps in
      entry?.replicationKey.map { Probe(path: $0) { cell, _ in stamps.observe(cell.json) } }
    }
    stagings = try tables.map { table in
      var order = ReadingOrder(options: table.reading)
      order.nested = table.nested
      order.probes = [probe, stamping].compactMap { $0 }.filter { schema.properties.contains($0.path) }
      return try RecordStaging(as: order, workFolder: run.environment.workFolder, stop: run.rootStop)
    }
    try take(schema)
  }

  var recordCount: Int { stagings[0].count }

  /// Whether it follows a log, and has sent the rows that were there before.
  var showsSnapshot: Bool { followsLog && (evidence.hasVersion || rowFromNoLog.hasHappened) }

  func take(_ schema: SingerMessage.Schema) throws {
    self.schema = schema
    for staging in stagings {
      try staging.declare(schema.properties)
      // A store of documents lists no fields beforehand, and a field that its record lacks is gone.
      if let entry, schema.properties.contains(StreamReading.deletionMark) {
        try staging.noteOmissions(among: entry.properties.filter { !$0.hasPrefix("_sdc_") })
      }
    }
  }

  func loads(under circumstances: Circumstances, in run: RunContext) throws -> [(
    load: TableLoad, state: StreamState
  )] {
    try zip(tables, stagings).map { written, staging in
      var table: TableJob = try keyed(written)
      var verdict: StreamEvidence.Verdict = verdict(for: table, under: circumstances)
      run.stamps.noteRead(isWhole: verdict.isComplete)
      let times: [String] = followsLog ? schema.times : []
      let (rows, warnings) = try staging.finish(keeping: verdict.kept, times: times)
      let mark: Int? = rows.fields.firstIndex {
        $0.identity == Field.Identity(path: [StreamReading.deletionMark])
      }
      let deletes: Bool =
        mark.map { rows.kinds(ofField: $0).hasValues } == true && !table.stream.keepsRows
        && !table.key.isEmpty
      if deletes {
        table.condition =
          (table.condition.map { "(\n\($0)\n) AND " } ?? "") + StreamReading.deletionMark + " IS NULL"
      }
      verdict.state.followsLog = followsLog || mark != nil
      for warning in warnings + doubtsAboutLog(for: table, since: verdict.state)
        + verdict.doubts(about: table, isIncremental: isIncremental == true, isFull: circumstances.isFull)
      {
        run.warn(warning.about(table: table.label))
      }
      var load: TableLoad = load(of: rows, into: table, verdict: verdict)
      load.omissions = staging.omissions(in: rows)
      load.deletionMark = deletes ? mark : nil
      return (load, verdict.state)
    }
  }

  private var fields: [String] { schema.properties.filter { !$0.hasPrefix("_sdc_") } }

  private func doubtsAboutLog(for table: TableJob, since snapshot: StreamState) -> [Warning] {
    guard followsLog else { return [] }
    var warnings: [Warning] = []
    let changed: [String] = Set(fields).symmetricDifference(snapshot.fields).sorted().filter { field in
      table.reading.columns?.contains { $0.path == field || $0.path.hasPrefix(field + ".") } != false
    }
    if !changed.isEmpty {
      warnings.append(
        Warning(
          "the stream has gained or lost \(changed.map { "`\($0.excerpt())`" }.listed(limit: 3)), and a log doesn't tell what that did to the other rows; run it with `--full`",
          topic: "fields"))
    }
    if entry?.keepsNoPlace == true, schema.properties.contains(StreamReading.logMark) {
      warnings.append(
        Warning(
          "the tap keeps no place in the log, so it may send old changes over newer rows; add `replication-key: \(StreamReading.logMark)` to `metadata`",
          topic: "log key"))
    }
    if !table.stream.namesRefresh, table.appendColumn == nil {
      warnings.append(
        Warning(
          "a log can miss changes with no sign of it, and only a full read mends that; set `refresh`, even if to `never`",
          topic: "refresh", about: .run))
    }
    return warnings
  }

  private var isIncremental: Bool? { entry?.isIncremental ?? (schema.isIncremental ? true : nil) }

  private func verdict(for table: TableJob, under circumstances: Circumstances) -> StreamEvidence.Verdict {
    let earlier: StreamState? = circumstances.stored.streams[table.table]
    let isNested: Bool = seemsNested || entry?.isNested == true || earlier?.isNested == true
    let hasRows: Bool = circumstances.filledTables.contains(table.table)
    let scopes: [Bookmarks.Scope] = circumstances.given.map {
      let scope: Bookmarks.Scope = $0.scope(
        of: [name] + (entry?.names ?? []), isIncremental: isIncremental, isNested: isNested)
      // With no state, a tap may still send only what is in the log.
      return scope == .whole && followsLog && !showsSnapshot ? .unknown : scope
    }
    var verdict: StreamEvidence.Verdict = evidence.verdict(
      records: recordCount, scopes: scopes, hasKey: !table.key.isEmpty,
      hasRowsToLose: hasRows && removesMissingRows(from: table), isFull: circumstances.isFull, after: earlier)
    verdict.state.isNested = isNested
    // An edit confirms the rows that are there.
    let missesSnapshot: Bool =
      circumstances.isFull && hasRows && !showsSnapshot && (earlier != nil || circumstances.hasSnapshots)
    let isEmptySnapshot: Bool =
      circumstances.hasSnapshots && !hasRows && (circumstances.isFull || earlier == nil)
    verdict.state.lacksSnapshot =
      followsLog && !showsSnapshot && !isEmptySnapshot
      && (missesSnapshot || earlier?.lacksSnapshot ?? !hasRows)
    if followsLog, circumstances.isFull || earlier == nil || showsSnapshot && verdict.isComplete {
      verdict.state.fields = fields
    }
    return verdict
  }

  /// A log tells of deletions, so its snapshot must make up for those that were missed.
  private func removesMissingRows(from table: TableJob) -> Bool {
    table.removesMissingRows || followsLog && table.appendColumn == nil && !table.stream.keepsRows
  }

  /// A tap may send a row as often as it changes, so only a key of the job's own choosing is doubted for that.
  private func keyed(_ written: TableJob) throws(Failure) -> TableJob {
    var table: TableJob = written
    let own: [String] = (schema.key.isEmpty ? entry?.key ?? [] : schema.key).map { field in
      table.reading.columns?.first { $0.path == field }?.name ?? field
    }
    if table.key.isEmpty, table.appendColumn == nil { table.key = own }
    if table.duplicates == nil, !own.isEmpty, Set(own).isSubset(of: table.key) { table.duplicates = .last }
    guard table.keepsHistory, table.key.isEmpty else { return table }
    throw Failure(
      .validate, .config, "the stream `\(name.excerpt())` has no key, which `history` needs",
      hint: "give its table a `key`")
  }

  private func load(of rows: StagedRows, into table: TableJob, verdict: StreamEvidence.Verdict) -> TableLoad {
    let removes: Bool =
      removesMissingRows(from: table)
      || verdict.sweeps && table.appendColumn == nil && !table.stream.keepsRows
    var coverage = Coverage(
      isFull: verdict.isComplete, hasCursor: !verdict.isComplete, removesMissing: removes,
      reads: [ReadEvidence(isNarrowed: !verdict.isComplete)])
    coverage.isChangeLog = followsLog && !verdict.isComplete
    return TableLoad(
      table: table, combined: CombinedRows(rows), shape: nil, format: nil, coverage: coverage,
      reach: coverage.removal == .everyRow ? .everyRow : .noRow, orphans: .noRow, stateChanges: [:],
      beganAt: nil, lacksCursor: false)
  }
}
