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
    let shape: Shape?
    let warnings: [Warning]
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

  /// Whether the reading that it belongs to is a full one, and when that began.
  let isFull: Bool
  let beganAt: Instant

  /// Longer than any server may order a job to wait.
  package static let shelfLife: TimeSpan = .days(2)
  private static let patience: Int = 3
  private static let pageLimit: Int = 100_000

  /// Takes up the pages of an unfinished reading, unless the job was edited or needs a fuller one.
  init(for table: TableJob, isFull: Bool, at now: Instant, in run: RunContext) {
    sizeLimit = run.job.maxSize
    let path: String = "\(run.environment.workFolder)/.freshet-\(run.job.name.signature).pages"
    let owner: String =
      "\(StagedRows.savedFormat) \(table.contentSignature) \(table.database) \(run.job.name)".signature
    let isFresh: Bool =
      FileSystem.status(of: path).map { now - $0.modifiedAt < SavedPages.shelfLife } ?? false
    var old = EntryFile(at: path)
    let isWanted: Bool = isFresh && !run.options.isFull && !run.options.allowsDelete
    let entries: [EntryFile.Entry] = isWanted ? (try? SavedPages.compacted(&old, until: run.stop)) ?? [] : []
    guard let first: JSON = entries.first?.note, first["owner"].string == owner,
      first["full"].isTrue || !isFull,
      let began: Instant = first["began"].string.flatMap({ Instant(iso: $0) })
    else {
      FileSystem.remove(path)
      self.isFull = isFull
      beganAt = now
      found = Contents([])
      file = Locked(EntryFile(at: path))
      header = JSON(["owner": owner, "full": isFull, "began": now])
      return
    }
    self.isFull = first["full"].isTrue
    beganAt = began
    found = Contents(entries)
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
      highestBeforeStart: note["cursor_before_start"], shape: Shape(json: note["shape"]),
      warnings: note["warnings"].elements.compactMap(Warning.init))
  }

  /// Returns the number of rows before each page but the first.
  func load(_ source: String, into rows: StagedRows) throws -> [Int] {
    let starts: [Int] = try (found.pages[source] ?? []).map { page in
      let start: Int = rows.count
      try rows.absorb(savedFields: page.note["fields"], blocks: file.withLock { try $0.contents(of: page) })
      return start
    }
    return Array(starts.dropFirst())
  }

  func add(_ rows: StagedRows, of source: String, at mark: Mark, until stop: StopSignal) throws {
    guard overflow == nil else { return }
    let saved: (fields: JSON, blocks: any ByteStore) = try rows.saved()
    let note = JSON([
      "source": source, "pages": mark.pages, "next": mark.next, "total": mark.total, "cursor": mark.highest,
      "cursor_before_start": mark.highestBeforeStart, "warnings": mark.warnings,
      "shape": mark.shape, "fields": saved.fields,
    ])
    try file.withLock { file in
      if file.size == 0 { try file.append(header, until: stop) }
      try file.append(note, contents: saved.blocks, until: stop)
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
      (table.removesMissingRows || table.deletesOrphans) && (table.cursor == nil || isFull)
    if run.stop.reason == .displaced, mayRemove, !isResumed { discard() }
    if !(error is Deferral), run.stop.reason == nil { noteFailure() }
    return error
  }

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
