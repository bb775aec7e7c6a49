import Bytes
import Fetch
import HTTP
import Model
import OS
import Running

/// Takes files through the stages, for jobs that keep one and for those that keep many.
struct FileTransfer: Sendable {
  let job: FileJob
  let fetch: WebFetch
  let kept: KeptFiles

  /// The origin that may see the job's credentials. Nil means each URL's own.
  let home: URL?

  var rules: FileRules { job.rules }

  /// The target's record, if the file is still just as it was left. One that was touched is read to make sure.
  func intactRecord(of target: Target, in run: RunContext) throws -> FileRecord? {
    guard var record: FileRecord = kept.records[target.name],
      let status: FileStatus = FileSystem.status(of: target.path), target.access.fits(status)
    else { return nil }
    guard kept.isFull || status.stamp != record.stamp else { return record }
    record.stamp = status.stamp
    return try digest(ofFileAt: target.path, in: run) == record.digest ? record : nil
  }

  /// The same, if the file is known without a request to be what the target's digest asks for.
  func vouchedRecord(of target: Target, from place: Place, in run: RunContext) throws -> FileRecord? {
    guard let wanted: String = target.sha256 else { return nil }
    if let record: FileRecord = try intactRecord(of: target, in: run) {
      let isMadeAlike: Bool =
        rules.filter == nil
        ? record.digest == wanted : record.source == identity(of: place) && !run.options.isFull
      return record.sourceDigest == wanted && isMadeAlike ? record : nil
    }
    guard rules.filter == nil, let status: FileStatus = FileSystem.status(of: target.path),
      target.access.fits(status),
      try digest(ofFileAt: target.path, in: run) == wanted
    else { return nil }
    return FileRecord(
      isOwned: kept.records[target.name]?.isOwned == true, source: identity(of: place),
      sourceDigest: wanted, digest: wanted, stamp: status.stamp, validators: .absent)
  }

  /// Fetches and validates. Returns nil if the source is as it was when `known` was made.
  func receive(from place: Place, for target: Target, unless given: FileRecord?, in run: RunContext) throws
    -> Arrival?
  {
    let known: FileRecord? = given.flatMap {
      !kept.isFull && $0.source == identity(of: place)
        && target.sha256 ?? $0.sourceDigest == $0.sourceDigest ? $0 : nil
    }
    let download: Download = try run.stage(.persist) {
      try Download(
        to: target.path, beside: stagingPlace(for: target, in: run), source: identity(of: place),
        access: target.access,
        stop: run.rootStop)
    }
    return switch place {
    case .web(let url): try receive(url, for: target, into: download, unless: known, in: run)
    case .file(let path): try copy(path, into: download, unless: known, in: run)
    case .command(let command): try capture(command, into: download, in: run)
    }
  }

  /// Filters the content and readies it to take the target's place, unless that already holds the same.
  /// With `takes`, the arrival's own file may be used up.
  func place(_ arrival: Arrival, from place: Place, at target: Target, takes: Bool, in run: RunContext) throws
    -> Placed
  {
    try target.checkDigest(of: arrival)
    let old: FileRecord? = try intactRecord(of: target, in: run)
    var record = FileRecord(
      isOwned: kept.records[target.name]?.isOwned == true, source: identity(of: place),
      sourceDigest: arrival.digest, digest: arrival.digest,
      stamp: "", validators: arrival.validators)
    let before: FileStatus? = FileSystem.status(of: target.path)
    if let old, !kept.isFull, old.source == record.source, old.sourceDigest == arrival.digest {
      record.digest = old.digest
      record.stamp = old.stamp
      return Placed(name: target.name, record: record, size: before?.size ?? 0)
    }
    let made: Arrival = rules.filter == nil && takes ? arrival : try remake(arrival, for: target, in: run)
    record.digest = made.digest
    let contentGuard = ContentGuard(job: job, target: target, source: place, run: run)
    return try run.stage(.persist) {
      guard before?.isRegular != false else {
        throw Failure(
          .persist, .storage, "\(target.path) is there, but is not a regular file", hint: "move it away")
      }
      if let before, before.size == made.size, target.access.fits(before),
        try old?.digest ?? digest(ofFileAt: target.path, in: run) == made.digest
      {
        if kept.isFull { try contentGuard.validate(made.staged) }
        record.stamp = before.stamp
        return Placed(name: target.name, record: record, size: made.size)
      }
      try contentGuard.check(
        made, madeFrom: arrival,
        isRedefined: kept.isEdited && (rules.filter != nil || old?.digest != old?.sourceDigest))
      // Thousands may wait, which is more than a process can keep open.
      made.staged.close()
      return Placed(
        name: target.name, record: record, size: made.size,
        replacement: (made.staged, target.path, before == nil))
    }
  }

  /// Puts replacements in place, and returns each one's result. Many are flushed to disk in one go,
  /// which is several times faster than flushing each.
  func commit(_ batch: [Placed], in run: RunContext) throws -> [Result<Placed, any Error>] {
    if batch.contains(where: { $0.replacement != nil }) { try run.checkStrictness() }
    let folders: Set<String> =
      run.options.isDry ? [] : Set(batch.compactMap { $0.replacement.map { Path.parent(of: $0.path) } })
    let isFlushed: Bool = try run.stage(.persist) {
      if !folders.isEmpty {
        try kept.expectChange()
        try kept.noteUnfinished(
          batch.filter { $0.replacement != nil && !$0.record.isOwned }.map(\.name), owning: true)
      }
      return try batch.count { $0.replacement != nil } > 16 && FileSystem.syncFileSystems(of: folders)
    }
    // The renames are made durable before the ledger vouches for them.
    defer { for folder in folders { FileSystem.syncFolder(folder) } }
    return batch.map { given in
      guard let replacement: (staged: StagedFile, path: String, isNew: Bool) = given.replacement else {
        return .success(given)
      }
      return Result {
        if !run.options.isDry {
          try run.stage(.persist) {
            if rules.dated != nil { try FileSystem.makeFolder(Path.parent(of: replacement.path)) }
            try replacement.staged.commit(isFlushed: isFlushed, syncingFolder: false)
          }
        }
        kept.count(replacement.isNew ? .added : .updated, given.name)
        var record: FileRecord = given.record
        record.isOwned = true
        record.stamp = FileSystem.status(of: replacement.path)?.stamp ?? ""
        return Placed(name: given.name, record: record, size: given.size)
      }
    }
  }

  /// The path to stage beside. A dry run keeps out of the destination's folder, unless `validate` may need
  /// what lies there.
  private func stagingPlace(for target: Target, in run: RunContext) throws -> String {
    // A series has one place, so that each run clears up after the last, whatever its date was.
    let usual: String = rules.dated.map { "\($0.folder)/\(rules.destination.signature)" } ?? target.path
    let isAside: Bool =
      run.options.isDry && (rules.check == nil || !FileSystem.exists(Path.parent(of: usual)))
    let path: String = isAside ? "\(run.environment.workFolder)/\(target.path.signature)" : usual
    try FileSystem.makeFolder(Path.parent(of: path), private: isAside)
    return path
  }

  func identity(of place: Place) -> String {
    String(SHA256.hex(of: place.address + " " + (rules.filter?.description ?? "")).prefix(32))
  }

  /// Nil for a file that can't be read, which is then replaced.
  private func digest(ofFileAt path: String, in run: RunContext) throws -> String? {
    guard let file: LocalFile = try? LocalFile(path: path), file.status.isRegular else { return nil }
    return try SHA256.hex(of: file, until: run.stop)
  }

  private func receive(
    _ url: URL, for target: Target, into download: Download, unless known: FileRecord?, in run: RunContext
  ) throws -> Arrival? {
    var query = Query(url: url, document: fetch.content.document)
    // Some servers label a .gz file as compressed for the transfer.
    query.keepsEncoding = [".gz", ".tgz"].contains(where: target.name.hasSuffix)
    for mayRestart in [true, false] {
      do {
        let answer: WebFetch.Result = try fetch.get(
          query, home: home ?? url, unless: known?.validators, into: download, in: run)
        guard !answer.isNotModified else { return nil }
        let digest: String = try download.finish()
        guard !download.isPieced || target.sha256 ?? digest == digest else { throw Download.Mismatch() }
        return Arrival(
          staged: download.staged, digest: digest, size: download.size, validators: answer.validators,
          mediaType: answer.response.mediaType)
      } catch {
        let isUnusable: Bool = error is Download.Mismatch || (error as? StatusError)?.status == 416
        if isUnusable { try download.restart() }
        guard !isUnusable || !mayRestart else { continue }
        // What is bad, or too large for `max_size` or the disk, is not worth the room that it takes.
        if (error as? Failure)?.kind != .data, (error as? SystemError)?.isOfTheDisk != true {
          download.suspend()
        }
        if !(error is Download.Mismatch) { throw error }
      }
    }
    throw Failure(.fetch, .http, "\(url.shown) sent a part of the file where the whole was asked for")
  }

  private func copy(
    _ location: String, into download: Download, unless known: FileRecord?, in run: RunContext
  ) throws -> Arrival? {
    try LocalFiles.readingSteadily(location, in: run) { file in
      if let known, try SHA256.hex(of: file, until: run.stop) == known.sourceDigest { return nil }
      try download.restart()
      try file.forEachChunk(until: run.stop, download.receive)
      return Arrival(
        staged: download.staged, digest: try download.finish(), size: download.size, validators: .absent)
    }
  }

  private func capture(_ command: Command, into download: Download, in run: RunContext) throws -> Arrival {
    try CommandRun.execute(command, named: "the command", stage: .fetch, in: run) { chunk in
      try download.receive(chunk)
      run.advance { $0.bytes += chunk.count }
    }
    return Arrival(
      staged: download.staged, digest: try download.finish(), size: download.size, validators: .absent)
  }

  /// A copy for another target, or what the filter makes of it.
  private func remake(_ arrival: Arrival, for target: Target, in run: RunContext) throws -> Arrival {
    try run.stage(.persist) {
      let input = try LocalFile(path: arrival.staged.path)
      let staged = try StagedFile(
        for: target.path, at: StagedFile.path(for: stagingPlace(for: target, in: run), purpose: "new"),
        access: target.access)
      let hasher = SHA256()
      var size: Int = 0
      func write(_ chunk: UnsafeRawBufferPointer) throws {
        try staged.file.write(chunk)
        hasher.add(chunk)
        size += chunk.count
      }
      if let filter: Command = rules.filter {
        try CommandRun.execute(
          filter, named: "the filter", stage: .process, input: input, adding: ["FRESHET_ITEM": target.name],
          in: run, onOutput: write)
      } else {
        try input.forEachChunk(until: run.stop, write)
      }
      return Arrival(
        staged: staged, digest: hasher.finishAsHex(), size: size, validators: arrival.validators,
        mediaType: rules.filter == nil ? arrival.mediaType : nil)
    }
  }
}
