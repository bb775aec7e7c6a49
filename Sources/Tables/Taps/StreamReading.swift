import Formats
import Model
import Running

/// One stream of a tap, from its messages to the loads of its tables.
final class StreamReading {
  let name: String
  let tables: [TableJob]
  let stagings: [RecordStaging]
  var evidence: StreamEvidence = StreamEvidence()

  /// Whether its messages came as those of a child stream do.
  var seemsNested: Bool = false
  private let entry: Catalog.Stream?
  private var schema: SingerMessage.Schema

  /// Set in a record that stands for a deletion, as taps that read a database's log send them.
  private static let deletionMark: String = "_sdc_deleted_at"

  init(
    _ schema: SingerMessage.Schema, listedAs entry: Catalog.Stream?, into given: [TableJob],
    in run: RunContext
  ) throws {
    name = schema.stream
    self.schema = schema
    self.entry = entry
    tables = given.map { table in
      var table: TableJob = table
      let mark: String = StreamReading.deletionMark
      if schema.properties.contains(mark),
        table.reading.columns?.contains(where: { $0.name == mark }) == false
      {
        table.reading.columns?.append(ReadingOptions.Selection(name: mark, path: mark))
      }
      return table
    }
    stagings = try tables.map { table in
      var order = ReadingOrder(options: table.reading)
      order.nested = table.nested
      return try RecordStaging(as: order, workFolder: run.environment.workFolder, stop: run.rootStop)
    }
    try take(schema)
  }

  var recordCount: Int { stagings[0].count }

  func take(_ schema: SingerMessage.Schema) throws {
    self.schema = schema
    for staging in stagings { try staging.declare(schema.properties) }
  }

  /// `given` has the state of each attempt, and `stored` is what the last commit left.
  func loads(given: [Bookmarks], isFull: Bool, after stored: TapState, in run: RunContext) throws -> [(
    load: TableLoad, state: StreamState
  )] {
    try zip(tables, stagings).map { written, staging in
      var table: TableJob = try keyed(written)
      let earlier: StreamState? = stored.streams[table.table]
      let isNested: Bool = seemsNested || entry?.isNested == true || earlier?.isNested == true
      let isIncremental: Bool? = entry?.isIncremental ?? (schema.isIncremental ? true : nil)
      var verdict: StreamEvidence.Verdict = evidence.verdict(
        records: recordCount,
        scopes: given.map {
          $0.scope(of: [name] + (entry?.names ?? []), isIncremental: isIncremental, isNested: isNested)
        },
        hasKey: !table.key.isEmpty, isFull: isFull, after: earlier)
      let (rows, warnings) = try staging.finish(keeping: verdict.kept)
      let mark: Int? = rows.fields.firstIndex {
        $0.identity == Field.Identity(path: [StreamReading.deletionMark])
      }
      if let mark, rows.kinds(ofField: mark).hasValues, !table.stream.keepsRows, !table.key.isEmpty {
        table.condition =
          (table.condition.map { "(\n\($0)\n) AND " } ?? "") + StreamReading.deletionMark + " IS NULL"
      }
      verdict.state.isNested = isNested
      verdict.state.marksDeletions = mark != nil
      for warning in warnings + doubts(about: table, verdict: verdict, isIncremental: isIncremental == true) {
        run.warn(warning.about(table: table.label))
      }
      return (load(of: rows, into: table, verdict: verdict), verdict.state)
    }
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

  private func doubts(about table: TableJob, verdict: StreamEvidence.Verdict, isIncremental: Bool)
    -> [Warning]
  {
    var warnings: [Warning] = []
    if table.key.isEmpty, table.appendColumn == nil, isIncremental || !verdict.isComplete {
      warnings.append(
        Warning(
          "the stream has no key and may send only some of its rows, so none is removed, and one that changes lands beside its old self; set `key`, or `append`",
          topic: "key"))
    }
    if verdict.state.owesRemoval, !table.stream.keepsRows {
      warnings.append(
        Warning(
          "the tap spread a new version of the stream over several runs, so the rows that it lacks are still there; run it with `--full`, or keep them with `delete_missing: false`",
          topic: "version"))
    }
    return warnings
  }

  private func load(of rows: StagedRows, into table: TableJob, verdict: StreamEvidence.Verdict) -> TableLoad {
    let removes: Bool =
      table.removesMissingRows || verdict.sweeps && table.appendColumn == nil && !table.stream.keepsRows
    let coverage = Coverage(
      isFull: verdict.isComplete, hasCursor: !verdict.isComplete, removesMissing: removes,
      reads: [ReadEvidence(isNarrowed: !verdict.isComplete)])
    return TableLoad(
      table: table, combined: CombinedRows(rows), shape: nil, format: nil, coverage: coverage,
      reach: coverage.removal == .everyRow ? .everyRow : .noRow, orphans: .noRow, stateChanges: [:],
      beganAt: nil, lacksCursor: false)
  }
}
