import Bytes
import Fetch
import Formats
import Model
import OS
import Running

/// One run of a job that keeps an archive's files in a folder, as a manifest's are kept.
package struct ArchiveRun {
  private let job: FileJob
  private let place: Place
  private let folder: ListedFolder
  private let staging: Staging
  private let access: Access
  private let transfer: FileTransfer
  private let run: RunContext

  /// The archive's own record, under a name that no file can have. It is there only while all of it has landed.
  private static let ownName: String = ""

  private var kept: KeptFiles { transfer.kept }

  package init(_ job: FileJob, from location: Template, http: HTTPOptions, in run: RunContext) throws {
    self.job = job
    self.run = run
    place = try Place(location, parameters: http.parameters, placeholders: run.placeholders)
    folder = try ListedFolder(of: job, holdsLinks: true)
    staging = Staging(in: run.options.isDry ? run.environment.workFolder : folder.path, of: run.job.name)
    access = try Access(job.rules.access)
    transfer = FileTransfer(
      job: job, fetch: try WebFetch(http, network: job.network, placeholders: run.placeholders),
      kept: try KeptFiles(of: job, in: run), home: place.url)
  }

  package func perform(sha256: Template?, strip: Int) throws -> Outcome {
    staging.remove()
    defer { staging.remove() }
    do {
      try update(sha256: sha256, strip: strip)
    } catch let error as StatusError where transfer.fetch.ignores(error) {
      run.remark(error.asNoNews)
      run.doubts.letStand(nil)
    } catch var failure as Failure where failure.hint?.contains("`filter`") == true {
      failure.hint = "unpack it with a `run` job, and mirror that"
      throw failure
    }
    return Outcome(run.changes)
  }

  private func update(sha256: Template?, strip: Int) throws {
    try run.stage(.persist) { try FileSystem.makeFolder(run.environment.workFolder, private: true) }
    var archive = Target(
      name: place.fileName, path: "\(run.environment.workFolder)/archive \(run.job.name.signature)")
    archive.sha256 = try sha256.map {
      try place.digest(by: $0, alsoNamed: nil, with: transfer.fetch, reader: job.reader, in: run)
    }
    let isIntact: Bool = kept.records.allSatisfy { $0 == ArchiveRun.ownName || isAsLeft($0, $1) }
    let known: FileRecord? = isIntact && !kept.isFull ? kept.records[ArchiveRun.ownName] : nil
    guard let arrival: Arrival = try transfer.receive(from: place, for: archive, unless: known, in: run)
    else {
      return run.doubts.letStand(nil)
    }
    try archive.checkDigest(of: arrival)
    if known?.sourceDigest == arrival.digest {
      run.doubts.letStand(nil)
    } else {
      let payload = Payload(body: try LocalFile(path: arrival.staged.path), mediaType: arrival.mediaType)
      try land(
        run.stage(.validate) {
          try StagedArchive(
            Contents(of: payload, reader: job.reader, by: run.makeUnpacking()), for: folder, in: staging,
            strip: strip, access: access, run: run)
        })
    }
    let record = FileRecord(
      isOwned: false, source: transfer.identity(of: place), sourceDigest: arrival.digest,
      digest: arrival.digest,
      stamp: "archive", validators: arrival.validators)
    if record != known { try kept.save([ArchiveRun.ownName: record]) }
    try kept.close()
  }

  private func isAsLeft(_ name: String, _ record: FileRecord) -> Bool {
    folder.status(of: name).map { $0.stamp == record.stamp && ($0.isLink || access.fits($0)) } == true
  }

  private func land(_ archive: StagedArchive) throws {
    let unnamed: [String: FileRecord] = kept.records.filter {
      $0.key != ArchiveRun.ownName && !archive.has($0.key)
    }
    let doomed: [String] = folder.doomed(
      among: unnamed.keys.filter { !folder.isExcluded($0) }.sorted(), in: kept)
    let blocked: Set<String> = try check(archive, removing: doomed)
    try kept.save([ArchiveRun.ownName: nil])
    // These go first, since one may be in a new file's way.
    for name in doomed { try folder.remove(name, from: kept, in: run) }

    var records: [String: FileRecord?] = [:]
    var batch: [Placed] = []
    for (name, content) in archive.members {
      try run.stop.check()
      if run.options.isDry, blocked.contains(name) {
        kept.count(.added, name)
      } else if case .file(let arrival, let target) = content {
        try run.stage(.persist) {
          if !run.options.isDry { try makeWay(forFile: name) }
          batch.append(try transfer.place(arrival, from: place, at: target, takes: true, in: run))
        }
      }
    }
    for placed in try transfer.commit(batch, in: run).map({ try $0.get() }) {
      // One that was there already, as after a move from tar, is the archive's as much as one that is replaced.
      var record: FileRecord = placed.record
      record.isOwned = true
      records[placed.name] = record
    }
    for case (let name, .link(let target)) in archive.members
    where !(run.options.isDry && blocked.contains(name)) {
      records[name] = try run.stage(.persist) { try land(link: name, to: target) }
    }
    // One that has left the archive can't be restored, so it is the job's only while it is untouched.
    for (name, record) in unnamed where folder.isExcluded(name) || !isAsLeft(name, record) {
      records[name] = .some(nil)
    }
    try kept.save(records.filter { kept.records[$0.key] != $0.value })
  }

  /// Returns the names that are free only once the doomed files have gone.
  private func check(_ archive: StagedArchive, removing doomed: [String]) throws -> Set<String> {
    if archive.members.isEmpty, job.rules.deletion.limit < 100 {
      try DeletionGuard(rule: job.rules.deletion, run: run, isAdopted: false).refuse(
        "the archive has no file to unpack", orElse: "check the source, `strip` and `exclude`")
    }
    try folder.checkRemoval(
      of: doomed, beside: kept.records.keys.count(where: archive.has), leaving: archive.members.count, in: run
    )
    let leaving: Set<String> = Set(doomed)
    var blocked: Set<String> = []
    for other in folder.sharers { try checkIsApart(archive, from: other) }
    for (name, _) in archive.members {
      do throws(Failure) {
        try folder.checkIsUnclaimed(name, isKnown: kept.records[name] != nil)
        let obstacles: [String] = folder.obstacles(to: name)
        if let obstacle: String = obstacles.first(where: { !leaving.contains($0) }) {
          throw Failure(
            .validate, .data, "\(folder.path)/\(obstacle) is in its way",
            hint: kept.records[obstacle] == nil
              ? "move that away" : "an earlier archive brought that; set `delete_missing`")
        }
        if obstacles.isEmpty { try folder.checkStaysInside(name) } else { blocked.insert(name) }
      } catch {
        throw error.about("the archive's \(name)")
      }
    }
    try run.checkStrictness()
    return blocked
  }

  /// Else two jobs would undo each other's work at every run.
  private func checkIsApart(_ archive: StagedArchive, from other: String) throws {
    let theirs: [String: FileRecord] = try kept.records(of: other)
    for (name, content) in archive.members {
      guard let record: FileRecord = theirs[name], folder.status(of: name)?.stamp == record.stamp else {
        continue
      }
      let isSame: Bool =
        switch content {
        case .file(let arrival, _): arrival.digest == record.digest
        case .link(let target): FileSystem.target(ofLink: "\(folder.path)/\(name)") == target
        }
      guard !isSame else { continue }
      throw Failure(
        .validate, .data, "it would overwrite what `\(other.excerpt())` keeps",
        hint: "`exclude` it in one of the two jobs"
      ).about("the archive's \(name)")
    }
  }

  /// A link would be taken for the file that it leads to.
  private func makeWay(forFile name: String) throws {
    try folder.makeWay(for: name)
    guard folder.status(of: name)?.isLink == true else { return }
    try kept.expectChange()
    FileSystem.remove("\(folder.path)/\(name)")
  }

  private func land(link name: String, to target: String) throws -> FileRecord {
    let path: String = "\(folder.path)/\(name)"
    if FileSystem.target(ofLink: path) != target {
      let action: Change.Action = folder.status(of: name) == nil ? .added : .updated
      if !run.options.isDry {
        try kept.expectChange()
        try kept.noteUnfinished([name], owning: true)
        try folder.makeWay(for: name)
        try FileSystem.makeLink(at: staging.path + "/link", to: target)
        try FileSystem.put(staging.path + "/link", at: path)
      }
      kept.count(action, name)
    }
    return FileRecord(
      isOwned: true, source: "", sourceDigest: "", digest: "", stamp: folder.status(of: name)?.stamp ?? "",
      validators: .absent)
  }
}
