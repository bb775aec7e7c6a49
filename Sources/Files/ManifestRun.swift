import Fetch
import Formats
import HTTP
import Model
import OS
import Running

/// One run of a job that keeps every file that a list names.
package final class ManifestRun {
  private let run: RunContext
  private let transfer: FileTransfer
  private let listing: Listing
  private var items: [String: Item]
  private var failures: [(name: String, failure: Failure)]
  private var unsaved: [String: FileRecord?] = [:]
  private var ready: [Placed] = []
  private var savedAt: TimeSpan = SystemClock.steady()
  private var deferrals: [Deferral] = []

  /// A few files that must wait don't hold up the rest. So many show that the rest must too.
  private static let deferralLimit: Int = 8

  package init(_ job: FileJob, from location: Template, http: HTTPOptions, in run: RunContext) throws {
    self.run = run
    let place = try Place(location, parameters: http.parameters, placeholders: run.placeholders)
    let fetch = try WebFetch(http, network: job.network, placeholders: run.placeholders)
    let kept = try KeptFiles(of: job, in: run)
    let manifest: (entries: [Manifest.Entry], place: Place) = try place.readList(
      with: fetch, reader: job.reader, home: nil, in: run)
    transfer = FileTransfer(job: job, fetch: fetch.forOtherFiles, kept: kept, home: place.url)
    listing = try Listing(manifest.entries, base: manifest.place, for: job, in: run)
    items = Dictionary(listing.items.map { ($0.name, $0) }) { first, _ in first }
    failures = listing.items.filter { $0.state == .failed }.map {
      ($0.name, Failure(.validate, .data, $0.message ?? ""))
    }
  }

  private var rules: FileRules { transfer.rules }

  package func perform() throws -> Outcome {
    let gone: [String] = transfer.kept.records.keys.filter {
      items[$0] == nil && !listing.folder.isExcluded($0)
    }
    .sorted()
    let doomed: [String] = listing.folder.doomed(among: gone, in: transfer.kept)
    try checkRemoval(of: doomed)
    if !run.options.isDry { discardParts(of: gone) }
    run.list(listing.items)
    for item in listing.items where item.state == .failed { run.report(item) }
    do {
      try transferAll()
      try save()
      if failures.isEmpty, let first: Deferral = deferrals.first { throw first }
      // What failed is no reason to empty the folder: the manifest itself may have been an error message.
      if failures.isEmpty || (try? checkRemoval(of: doomed)) != nil {
        try remove(doomed)
        if rules.deletion.deletesMissing { for name in gone { unsaved[name] = .some(nil) } }
      }
    } catch {
      try? save()
      try? noteParts()
      throw error
    }
    if transfer.kept.isFull, !run.options.isDry { removeAbandonedParts() }
    try save()
    if !failures.isEmpty { try noteParts() }
    try transfer.kept.close()
    transfer.kept.keepWarningsIfUnchanged()
    guard var failure: Failure = failures.first?.failure else { return Outcome(run.changes) }
    failure.message =
      "\(failures.count.grouped) of \(items.count.counted("file")) failed; \(failures[0].name.excerpt(200)): \(failure.message)"
    if failures.count > 1 { failure.hint = "`freshet status \(run.job.name.quotedForShell)` lists them" }
    throw failure
  }

  private func checkRemoval(of doomed: [String]) throws {
    let kept: Int = transfer.kept.records.keys.count { items[$0] != nil }
    try listing.folder.checkRemoval(
      of: doomed, beside: kept, leaving: max(kept, items.count - failures.count), in: run)
  }

  private func transferAll() throws {
    let parcels: [Listing.Parcel] = listing.parcels
    let download: @Sendable (Int, RunContext) throws -> ParcelTransfer = { [transfer, listing] in
      try ParcelTransfer(parcels[$0], of: listing, with: transfer, in: $1)
    }
    let place: @Sendable (Int, ParcelTransfer, RunContext) -> ParcelTransfer.Report = { $1.place(in: $2) }
    let take: (Int, Result<ParcelTransfer.Report, any Error>) throws -> Void = { index, result in
      switch result {
      case .success(let report): for entry in report { try self.take(entry.result, for: entry.name) }
      case .failure(let error):
        for target in parcels[index].targets { try self.take(.failure(error), for: target.name) }
      }
    }

    if rules.filter == nil {
      try Lanes.run(
        parcels.count, width: run.job.parallel, in: run,
        work: { place($0, try download($0, $1), $1) }, take: take, whenIdle: save)
    } else {
      try Lanes.relay(
        parcels.count, width: run.job.parallel, in: run, first: download, second: place, take: take,
        whenIdle: save)
    }
  }

  private func take(_ result: Result<ParcelTransfer.Fate, any Error>, for name: String) throws {
    switch result {
    case .success(.placed(let placed)): ready.append(placed)
    case .success(.skipped(let reason)): skip(name, because: reason)
    case .failure(let deferral as Deferral) where deferrals.count < ManifestRun.deferralLimit:
      deferrals.append(deferral)
    case .failure(let error): try settle(.failure(error), for: name)
    }
    if SystemClock.steady() >= savedAt + TimeSpan(milliseconds: 250) { try save() }
  }

  private func skip(_ name: String, because reason: String) {
    guard var item: Item = items[name] else { return }
    item.bytes = FileSystem.status(of: "\(rules.destination)/\(name)")?.size
    if item.bytes != nil { item.state = rules.filter == nil ? .downloaded : .filtered }
    item.message = reason
    run.report(item)
    run.advance { $0.items += 1 }
  }

  /// One bad file doesn't stop the rest, but being told to stop does.
  private func settle(_ result: Result<Placed, any Error>, for name: String) throws {
    guard var item: Item = items[name] else { return }
    do {
      let placed: Placed = try result.get()
      item.state = rules.filter == nil ? .downloaded : .filtered
      item.bytes = placed.size
      item.sha256 = placed.record.digest
      if placed.record != transfer.kept.records[name] { unsaved[name] = placed.record }
    } catch let failure as Failure where run.stop.reason == nil {
      item.state = .failed
      item.message = failure.message
      failures.append((name, failure))
    }
    run.report(item)
    run.advance { $0.items += 1 }
  }

  /// Marks the files whose downloads were cut off, in case the manifest stops naming them.
  private func noteParts() throws {
    let cut: [Target] = listing.parcels.flatMap(\.targets).filter { Download.hasPart(for: $0.path) }
    try transfer.kept.noteUnfinished(cut.map(\.name), owning: false)
  }

  private func discardParts(of gone: [String]) {
    for name in gone {
      guard let record: FileRecord = transfer.kept.records[name], record.isUnfinished,
        (try? listing.folder.checkStaysInside(name)) != nil
      else { continue }
      Download.discardPart(for: "\(rules.destination)/\(name)")
      if !record.isOwned { unsaved[name] = .some(nil) }
    }
  }

  /// A crash can leave the start of a file that the manifest then stops naming. Another job may be
  /// writing to this folder too, so only what has long been untouched counts as abandoned.
  private func removeAbandonedParts() {
    let targets: [Target] = listing.parcels.flatMap(\.targets)
    for folder in Set(targets.map { Path.parent(of: $0.path) } + [rules.destination]) {
      let name: String = Path.relative(folder, from: rules.destination)
      guard name == "." || (try? listing.folder.checkStaysInside(name)) != nil else { continue }
      FileSystem.removeFiles(in: folder, olderThan: .days(2)) { name in
        name.hasPrefix(".freshet-") && [".part", ".resume", ".new"].contains(where: name.hasSuffix)
      }
    }
  }

  private func remove(_ names: [String]) throws {
    for name in names {
      try listing.folder.remove(name, from: transfer.kept, in: run)
      unsaved[name] = .some(nil)
    }
  }

  private func save() throws {
    let batch: [Placed] = ready
    ready = []
    for (entry, result) in zip(batch, try transfer.commit(batch, in: run)) {
      try settle(result, for: entry.name)
    }
    try transfer.kept.save(unsaved)
    unsaved = [:]
    savedAt = SystemClock.steady()
  }
}
