import Bytes
import Formats
import Model
import OS
import Running

/// The pages that a keyed job has read but not yet stored, kept in the work folder so that a long
/// backfill goes on where it stopped. It is only ever a short cut: whatever can't be trusted in it is
/// fetched again.
///
/// The file's first entry says which reading of which job it belongs to. Each other is a page, or
/// marks the end of a run that failed.
package final class SavedPages: Sendable {
  /// How far a source had got with a page.
  struct Mark {
    let pages: Int

    /// Null after the last page.
    let next: JSON
    let total: Int?

    /// As in `ReadEvidence`.
    let highest: JSON
    let highestBeforeStart: JSON
    /// In the order of the plan's tables.
    let tables: [(shape: Shape?, warnings: [Warning])]
  }

  /// What a file's entries come to.
  private struct Contents {
    var pages: [String: [EntryFile.Entry]] = [:]

    /// Those since the last page.
    var failures: [EntryFile.Entry] = []

    init(_ entries: [EntryFile.Entry]) {
      for entry in entries.dropFirst() {
        if let source: String = entry.note["source"].string {
          if entry.note["pages"].integer == 1 { pages[source] = [] }
          pages[source, default: []].append(entry)
          failures = []
        } else {
          // The failure may last, and the sources that were read to their end would grow stale meanwhile.
          pages = pages.filter { $0.value.last?.note["next"] != .null }
          failures = failures.suffix(SavedPages.patience - 1) + [entry]
        }
      }
    }
  }

  private let file: Locked<EntryFile>
  private let header: JSON
  private let sizeLimit: Int
  private let pageCount: Locked<Int> = Locked(0)
  private let found: Contents

  /// This run's place among those that have added to the file, counted from 1.
  private let runNumber: Int

  /// Whether the reading that it belongs to is a full one, and when that began.
  let isFull: Bool
  let beganAt: Instant

  /// Longer than any server may order a job to wait.
  package static let shelfLife: TimeSpan = .days(2)
  private static let patience: Int = 3
  private static let pageLimit: Int = 100_000

  /// Takes up the pages of an unfinished reading, unless the job was edited or needs a fuller one, or
  /// another agent has since stored what may be newer.
  init(for table: TableJob, after recalled: Recalled, isFull: Bool, at now: Instant, in run: RunContext) {
    sizeLimit = run.job.maxSize
    let path: String = "\(run.environment.workFolder)/.freshet-\(run.job.name.signature).pages"
    let owner: String =
      "\(StagedRows.savedFormat) \(table.contentSignature) \(table.database) \(run.job.name)".signature
    let revision: String = recalled.tables.map(\.revision.text).joined(separator: " ").signature
    let isFresh: Bool =
      FileSystem.status(of: path).map { now - $0.modifiedAt < SavedPages.shelfLife } ?? false
    var old = EntryFile(at: path)
    let isWanted: Bool = isFresh && !run.options.isFull && !run.options.allowsDelete
    let entries: [EntryFile.Entry] = isWanted ? (try? SavedPages.compacted(&old, until: run.stop)) ?? [] : []
    guard let first: JSON = entries.first?.note, first["owner"].string == owner,
      first["after"].string ?? revision == revision, first["full"].isTrue || !isFull,
      let began: Instant = first["began"].string.flatMap({ Instant(iso: $0) })
    else {
      FileSystem.remove(path)
      self.isFull = isFull
      beganAt = now
      found = Contents([])
      runNumber = 1
      file = Locked(EntryFile(at: path))
      header = JSON(["owner": owner, "after": revision, "full": isFull, "began": now])
      return
    }
    self.isFull = first["full"].isTrue
    beganAt = began
    found = Contents(entries)
    runNumber = (entries.lazy.map(SavedPages.run(of:)).max() ?? 0) &+ 1
    file = Locked(old)
    header = first
    pageCount.withLock { [found] in $0 = found.pages.values.reduce(0) { $0 + $1.count } }
  }

  /// Whether earlier runs left any.
  private var isResumed: Bool { !found.pages.isEmpty }

  /// Whether the last few runs have all failed without getting a page further.
  var isStuck: Bool { found.failures.count >= SavedPages.patience }

  /// Set once it takes no more pages, so that no later run could get any further than this one.
  private var overflow: Failure? {
    let count: Int = pageCount.withLock { $0 }
    guard count >= SavedPages.pageLimit || file.withLock({ $0.size }) >= sizeLimit else { return nil }
    let bound: String =
      count >= SavedPages.pageLimit ? "" : " (`max_size` allows \(sizeLimit.asByteSize) in all)"
    return Failure(
      .fetch, .data,
      "the read hasn't ended after \(count.counted("page")), which is all that can be kept for the next run\(bound), so they are dropped",
      hint:
        "if the pages never end, check `pages`; else \(bound.isEmpty ? "ask for larger pages" : "raise `max_size`"), or raise `timeout`"
    )
  }

  /// Nil if earlier runs left nothing of that source.
  func mark(of source: String) -> Mark? {
    guard let pages: [EntryFile.Entry] = found.pages[source], let note: JSON = pages.last?.note else {
      return nil
    }
    return Mark(
      pages: pages.count, next: note["next"], total: note["total"].integer, highest: note["cursor"],
      highestBeforeStart: note["cursor_before_start"],
      tables: SavedPages.tables(in: note).map {
        (Shape(json: $0["shape"]), $0["warnings"].elements.compactMap(Warning.init))
      })
  }

  /// Which run read each of its pages.
  func runs(of source: String) -> [Int] { (found.pages[source] ?? []).map(SavedPages.run(of:)) }

  /// Returns the number of rows before each page but the first.
  func load(_ source: String, table: Int, into rows: StagedRows) throws -> [Int] {
    let starts: [Int] = try (found.pages[source] ?? []).map { page in
      let start: Int = rows.count
      let notes: [JSON] = SavedPages.tables(in: page.note)
      let all: any ByteStore = try file.withLock { try $0.contents(of: page) }
      let offsets: [Int] = notes.map { min(max(0, $0["start"].integer ?? 0), all.size) } + [all.size]
      guard table < notes.count, offsets[table] <= offsets[table + 1] else {
        throw FormatError("the saved pages are damaged")
      }
      try rows.absorb(
        savedFields: notes[table]["fields"],
        blocks: ByteRange(of: all, range: offsets[table]..<offsets[table + 1]))
      return start
    }
    return Array(starts.dropFirst())
  }

  /// The rows of all tables go in one entry, so that a crash can't part them.
  func add(_ rows: [StagedRows], of source: String, at mark: Mark, in run: RunContext) throws {
    guard overflow == nil else { return }
    let saved: [(fields: JSON, blocks: any ByteStore)] = try rows.map { try $0.saved() }
    let joined: Spool = run.makeSpool()
    let tables: [JSON] = try zip(saved, mark.tables).map { rows, table in
      let start: Int = joined.size
      if saved.count > 1 { try rows.blocks.forEachChunk(until: run.stop) { try joined.append($0) } }
      return JSON(["warnings": table.warnings, "shape": table.shape, "fields": rows.fields, "start": start])
    }
    let note: JSON = tables[0].adding([
      "source": source, "pages": mark.pages, "next": mark.next, "total": mark.total, "cursor": mark.highest,
      "cursor_before_start": mark.highestBeforeStart, "others": Array(tables.dropFirst()), "run": runNumber,
    ])
    try file.withLock { file in
      if file.size == 0 { try file.append(header, until: run.stop) }
      try file.append(note, contents: saved.count > 1 ? joined : saved[0].blocks, until: run.stop)
    }
    pageCount.withLock { $0 += 1 }
  }

  /// Decides what becomes of the pages of a run that didn't get through, and returns the error to report.
  func settle(after error: any Error, of table: TableJob, in run: RunContext) -> any Error {
    if error is Deferral || run.stop.reason == .timedOut, run.progress.stage != .persist, let overflow {
      discard()
      return overflow
    }
    // A read that goes on from kept pages removes nothing, and a busy pool is no reason for that.
    let mayRemove: Bool =
      table.roots.contains { $0.removesMissingRows || $0.deletesOrphans } && (table.cursor == nil || isFull)
    if run.stop.reason == .displaced, mayRemove, !isResumed { discard() }
    if !(error is Deferral), run.stop.reason == nil { noteFailure() }
    return error
  }

  /// A page's note speaks of the first table itself.
  private static func tables(in note: JSON) -> [JSON] { [note] + note["others"].elements }

  /// An earlier release didn't say.
  private static func run(of page: EntryFile.Entry) -> Int { page.note["run"].integer ?? 1 }

  private func noteFailure() {
    file.withLock { if $0.size > 0 { try? $0.append(JSON(["failed": true]), until: StopSignal()) } }
  }

  func discard() { file.withLock { FileSystem.remove($0.path) } }

  /// A job that fails for months reads the same pages again and again, and must not keep every copy.
  private static func compacted(_ file: inout EntryFile, until stop: StopSignal) throws -> [EntryFile.Entry] {
    let entries: [EntryFile.Entry] = try file.read(until: stop)
    let contents = Contents(entries)
    let live: [EntryFile.Entry] = entries.prefix(1) + contents.pages.values.joined() + contents.failures
    return live.reduce(0) { $0 + $1.size } * 2 <= file.size ? try file.keep(only: live, until: stop) : entries
  }
}
