import Bytes
import Fetch
import Model
import OS
import Running
import SQLite

/// One kept file.
struct FileRecord: Equatable, Sendable {
  var isOwned: Bool
  var source: String
  var sourceDigest: String
  var digest: String
  var stamp: String
  var validators: Validators

  var isUnfinished: Bool { stamp.isEmpty }
}

/// One job's part of the ledger, for one run. Several threads may use it.
final class KeptFiles: Sendable {
  private let run: RunContext
  private let rules: FileRules
  private let ledger: Ledger
  private let startedAt: Instant = SystemClock.now()
  private let hasCountedChange: Locked<Bool> = Locked(false)
  private let changesBefore: Int

  /// Whether the destination held files before this job first came to it.
  let isAdopted: Bool

  /// Whether everything is to be read again, whatever is remembered.
  let isFull: Bool

  /// Whether a key that decides the content has changed since the last complete run.
  let isEdited: Bool
  let records: [String: FileRecord]

  /// The folder that its files are in, as the run log names it.
  private let folder: String

  /// Whether no run has got through yet.
  private let isFirstLoad: Bool

  /// `given` tells the destination from any other, where its path alone can't.
  init(of fileJob: FileJob, at given: String? = nil, in run: RunContext) throws {
    let rules: FileRules = fileJob.rules
    self.run = run
    self.rules = rules
    ledger = fileJob.ledger
    let job: String = run.job.name
    let written: String = Path.shortened(rules.destination, from: run.environment.folder)
    let place: String = given ?? written
    // What a remote has already counts as another's.
    let isOccupied: Bool = rules.remote != nil || !FileSystem.names(in: rules.destination).isEmpty
    let (row, files): (Row?, [String: FileRecord]) = try run.stage(.persist) {
      try fileJob.ledger.use { database in
        let row: Row? = try database.rows("SELECT * FROM jobs WHERE job = ?", job).first
        if [place, written].contains(row?["destination"].text) {
          if row?["destination"].text != place, !run.options.isDry {
            try database.run("UPDATE jobs SET destination = ? WHERE job = ?", place, job)
          }
          return (row, try KeptFiles.records(of: job, in: database))
        }
        // A push's can only have a file sent again, and its remote may well be the same.
        let lasting: [String: FileRecord] =
          rules.remote == nil ? [:] : try KeptFiles.records(of: job, in: database)
        guard !run.options.isDry else { return (nil, lasting) }
        if lasting.isEmpty { try database.run("DELETE FROM files WHERE job = ?", job) }
        try database.run(
          "INSERT OR REPLACE INTO jobs VALUES (?, ?, '', ?, NULL, ?)", job, place, isOccupied,
          row?["changes"].integer ?? 0)
        return (try database.rows("SELECT * FROM jobs WHERE job = ?", job).first, lasting)
      }
    }
    records = files
    let isOneFile: Bool = if case .file = fileJob.definition.work { true } else { false }
    folder =
      rules.remote?.description
      ?? Path.shortened(
        isOneFile ? rules.dated?.folder ?? Path.parent(of: rules.destination) : rules.destination,
        from: run.environment.folder)
    isFirstLoad = row?["signature"].text ?? "" == ""
    isAdopted = isOccupied && row?["adopted"].isTrue != false
    changesBefore = row?["changes"].integer ?? 0
    isEdited = ![nil, "", rules.contentSignature].contains(row?["signature"].text)
    isFull =
      run.options.isFull || row?["signature"].text != rules.contentSignature
      || rules.refresh.isDue(since: row?["full_read_at"].instant, at: startedAt)
    run.note(changeCount: changesBefore)
  }

  /// Counts a file that has landed or gone. What a first load adds isn't worth a list.
  func count(_ action: Change.Action, _ name: String) {
    run.count(Change(action, name, in: folder), isListed: !isFirstLoad || action != .added)
  }

  /// Counts what a tool would do, or is found to have done, in place of all that is counted so far.
  func count(only forecast: Forecast) {
    var list = ChangeList()
    for action in Change.Action.allCases where !isFirstLoad || action != .added {
      for change in forecast.list[action] { list.add(Change(action, change.name, in: folder)) }
    }
    run.recount(forecast.changes, listing: list)
  }

  /// Call it before the destination is touched, so that a crash can't hide the change from followers.
  func expectChange() throws { try countChange(true) }

  /// Takes `expectChange` back, where nothing came of it.
  func withdrawChange() throws { try countChange(false) }

  /// Notes that work on these files is under way. Call it with `owning` before they are put in place,
  /// so that a crash can't leave them for the user's own.
  func noteUnfinished(_ names: [String], owning: Bool) throws {
    guard !names.isEmpty else { return }
    try write {
      try $0.run(
        """
        INSERT INTO files (job, name, owned, source, source_sha256, sha256, stamp)
        SELECT ?1, value, ?2, '', '', '', '' FROM json_each(?3) WHERE true
        ON CONFLICT DO UPDATE SET owned = owned OR ?2, stamp = ''
        """, run.job.name, owning, names.json.text)
    }
  }

  /// Nil forgets a file.
  func save(_ changed: [String: FileRecord?]) throws {
    guard !changed.isEmpty else { return }
    try write { database in
      for (name, record) in changed {
        guard let record else {
          try database.run("DELETE FROM files WHERE job = ? AND name = ?", run.job.name, name)
          continue
        }
        try database.run(
          "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", run.job.name, name,
          record.isOwned, record.source,
          record.sourceDigest, record.digest, record.stamp, record.validators.etag,
          record.validators.lastModified, record.validators.url)
      }
    }
  }

  func records(of otherJob: String) throws -> [String: FileRecord] {
    try run.stage(.persist) { try ledger.use { try KeptFiles.records(of: otherJob, in: $0) } }
  }

  /// A run that brought nothing new has no grounds to lift a warning about what is kept.
  func keepWarningsIfUnchanged() {
    if run.changes.isEmpty, run.doubts.given.isEmpty, !isEdited { run.doubts.letStand(nil) }
  }

  /// Every file has been looked at. `ownsAll` says that none of the user's can be left.
  func close(ownsAll: Bool = false) throws {
    guard isFull || (ownsAll && isAdopted) else { return }
    try write { database in
      try database.run(
        "UPDATE jobs SET signature = ?, full_read_at = coalesce(?, full_read_at), adopted = ? WHERE job = ?",
        rules.contentSignature,
        isFull ? startedAt : nil, isAdopted && !ownsAll, run.job.name)
    }
  }

  private func countChange(_ isCounted: Bool) throws {
    try hasCountedChange.withLock { hasCounted in
      guard hasCounted != isCounted else { return }
      let count: Int = changesBefore &+ (isCounted ? 1 : 0)
      try write { try $0.run("UPDATE jobs SET changes = ? WHERE job = ?", count, run.job.name) }
      run.note(changeCount: count)
      hasCounted = isCounted
    }
  }

  private func write(_ body: (Database) throws -> Void) throws {
    if !run.options.isDry { try run.stage(.persist) { try ledger.use(body) } }
  }

  private static func records(of job: String, in database: Database) throws -> [String: FileRecord] {
    var records: [String: FileRecord] = [:]
    try database.forEachRow("SELECT * FROM files WHERE job = ?", job) { row in
      records[row["name"].text ?? ""] = FileRecord(
        isOwned: row["owned"].isTrue, source: row["source"].text ?? "",
        sourceDigest: row["source_sha256"].text ?? "",
        digest: row["sha256"].text ?? "", stamp: row["stamp"].text ?? "",
        validators: Validators(stored: { row[$0].text }))
    }
    return records
  }
}
