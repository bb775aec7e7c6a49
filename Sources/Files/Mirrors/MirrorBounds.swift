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
    let written = Exclusions(fileJob.rules.exclude)
    var claimed: [(name: String, claim: Territory.Claim)] = territory.claims(inside: folder, for: job).map {
      (Path.relative($0.path, from: folder), $0)
    }
    if isPush, fileJob.rules.followsLinks {
      for (name, real) in MirrorBounds.links(under: folder, but: written, until: run.stop) {
        if let claim: Territory.Claim = territory.obstacle(to: real, for: job, destination: real) {
          claimed.append((name, claim))
        }
        claimed += territory.claims(inside: real, for: job).map {
          ("\(name)/\(Path.relative($0.path, from: real))", $0)
        }
      }
    }
    if isPush { claimed.removeAll { $0.claim.role != .reserved && $0.claim.role != .database } }
    exclusions = Exclusions(
      fileJob.rules.exclude, reserving: [Staging.name] + claimed.map(\.name),
      hiding: isPush ? [".freshet-*"] : [])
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

  /// The symbolic links that a tool meets if it follows them, and where each leads.
  private static func links(under root: String, but exclusions: Exclusions, until stop: StopSignal)
    -> [(name: String, real: String)]
  {
    var links: [(name: String, real: String)] = []
    var open: [(prefix: String, way: [String])] = [("", [root])]
    while stop.reason == nil, let (prefix, way) = open.popLast() {
      for name in FileSystem.names(in: "\(root)/\(prefix)").map({ prefix + $0 }) {
        let path: String = "\(root)/\(name)"
        let isFolder: Bool = FileSystem.status(of: path)?.isFolder == true
        let isLink: Bool = FileSystem.status(of: path, following: false)?.isLink == true
        guard isFolder || isLink, !exclusions.excludes(name, isFolder: isFolder) else { continue }
        let real: String = FileSystem.realPath(path)
        if isLink { links.append((name, real)) }
        if isFolder, !way.contains(real) { open.append((name + "/", way + [real])) }
      }
    }
    return links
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
