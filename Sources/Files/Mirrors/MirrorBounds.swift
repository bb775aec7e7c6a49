import Model
import OS
import Running

/// The part of a folder that is a mirror's: not what the job excludes, nor what is freshet's or another job's.
struct MirrorBounds {
  let exclusions: Exclusions
  private let folder: String
  private let territory: Territory
  private let job: Job
  private let stop: StopSignal

  /// Those that only their claim leaves out, by their paths from the folder.
  private let unforeseen: [(name: String, claim: Territory.Claim)]

  /// Whether the folder is the source, and not the destination.
  private let isPush: Bool

  init(of fileJob: FileJob, in run: RunContext) throws(Failure) {
    self.init(at: fileJob.rules.destination, isPush: false, of: fileJob, in: run)
    try territory.checkIsOpen(folder, to: job)
  }

  /// What other jobs keep may be sent. Secrets may not, nor a database, whose copy could be torn.
  init(pushing source: String, of fileJob: FileJob, in run: RunContext) {
    self.init(at: source, isPush: true, of: fileJob, in: run)
  }

  private init(at path: String, isPush: Bool, of fileJob: FileJob, in run: RunContext) {
    let folder: String = MirrorTool.isLocal(path) ? FileSystem.realPath(path) : path
    self.folder = folder
    self.isPush = isPush
    territory = fileJob.territory.refreshed()
    job = fileJob.definition
    stop = run.stop
    let claimed: [(name: String, claim: Territory.Claim)] = territory.claims(inside: folder, for: job)
      .filter { !isPush || $0.role == .reserved || $0.role == .database }
      .map { (Path.relative($0.path, from: folder), $0) }
    exclusions = Exclusions(
      fileJob.rules.exclude, reserving: [Staging.name] + claimed.map(\.name),
      hiding: isPush ? [".freshet-*"] : [])
    let written = Exclusions(fileJob.rules.exclude)
    unforeseen = claimed.filter {
      !written.excludes($0.name, isFolder: FileSystem.status(of: $0.claim.path)?.isFolder == true)
    }
  }

  /// Of regular files.
  func fileCount() throws -> Int {
    var count: Int = 0
    _ = holds(under: "") { status in
      if status.isRegular { count += 1 }
      return stop.reason != nil
    }
    try stop.check()
    return count
  }

  /// Other than folders.
  var holdsAnything: Bool { holds(under: "") { _ in true } }

  func warnOfClashes(with localSource: String, in run: RunContext) {
    for (name, claim) in unforeseen where FileSystem.exists("\(localSource)/\(name)") {
      run.warn(
        Warning(
          "\(name.excerpt(200)) is left out, since it \(isPush ? "is" : "would overwrite") \(claim.description); `exclude` it to confirm that",
          topic: "reserved \(claim.owner ?? "")", about: .read))
    }
  }

  /// For a tool that writes through a link in the folder, wherever that leads.
  func checkMayWrite(_ name: String) throws(Failure) {
    let path: String = Path.resolve("./" + name, from: folder)
    let real: String = Path.resolve(
      "./" + Path.name(of: path), from: FileSystem.realPath(Path.parent(of: path)))
    guard real != path,
      let claim: Territory.Claim = territory.obstacle(
        to: real, for: job, destination: Path.isInside(real, folder) ? folder : real)
    else { return }
    throw Failure(
      .persist, .guard, "\(name.excerpt(200)) leads through a symbolic link to \(claim.description)",
      hint: "`exclude` it, or remove the link")
  }

  /// Stops at the first that is wanted.
  private func holds(under prefix: String, _ isWanted: (FileStatus) -> Bool) -> Bool {
    FileSystem.names(in: "\(folder)/\(prefix)").contains { last in
      let name: String = prefix + last
      guard let status: FileStatus = FileSystem.status(of: "\(folder)/\(name)", following: false),
        !exclusions.excludes(name, isFolder: status.isFolder)
      else { return false }
      return status.isFolder ? holds(under: name + "/", isWanted) : isWanted(status)
    }
  }
}
