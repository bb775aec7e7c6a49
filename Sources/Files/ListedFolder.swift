import Model
import OS
import Running

/// A folder that is filled by names from outside: a manifest's, an archive's or a commit's. It says which
/// of those may be written, and sees to the files that are no longer named.
struct ListedFolder: Sendable {
  let path: String
  private let realPath: String
  private let deletion: DeletionRule
  private let exclusions: Exclusions
  private let job: Job
  private let territory: Territory

  /// Whether a symbolic link may itself be replaced or removed. None is ever written through.
  private let holdsLinks: Bool

  init(of fileJob: FileJob, holdsLinks: Bool) throws(Failure) {
    self.holdsLinks = holdsLinks
    path = fileJob.rules.destination
    realPath = FileSystem.realPath(path)
    deletion = fileJob.rules.deletion
    exclusions = Exclusions(fileJob.rules.exclude)
    job = fileJob.definition
    territory = fileJob.territory.refreshed()
    try territory.checkIsOpen(realPath, to: job)
  }

  static func steps(of written: String) -> [String] {
    written.utf8.split(separator: 47).map { String(utf8: $0) }.filter { $0 != "." }
  }

  static func checkName(_ written: String) throws(Failure) {
    let steps: [String] = steps(of: written)
    guard written.utf8.first != 47, !steps.isEmpty, !steps.contains(".."), !written.utf8.contains(0),
      !steps.contains(where: { $0.hasPrefix(".freshet-") })
    else {
      throw Failure(
        .validate, .data, "its name is empty, leads out of the folder, or is one of freshet's own")
    }
  }

  /// The folders on the way to a name, from the top.
  static func ancestors(of name: String) -> [String] {
    name.utf8.indices.filter { name.utf8[$0] == 47 }.map { String(utf8: name.utf8[..<$0]) }
  }

  /// The other jobs that keep files in this very folder.
  var sharers: [String] { territory.owners(of: realPath).filter { $0 != job.name } }

  func isExcluded(_ name: String) -> Bool { exclusions.excludes(name) }
  func status(of name: String) -> FileStatus? { FileSystem.status(of: "\(path)/\(name)", following: false) }

  /// Throws unless the name is this job's to write or remove. `isKnown` says that the job has kept it before.
  func checkMayWrite(_ name: String, isKnown: Bool) throws(Failure) {
    try checkStaysInside(name)
    try checkIsUnclaimed(name, isKnown: isKnown)
  }

  func checkIsUnclaimed(_ name: String, isKnown: Bool) throws(Failure) {
    let real: String = (realPath == "/" ? "/" : realPath + "/") + name
    guard let claim: Territory.Claim = territory.obstacle(to: real, for: job, destination: realPath),
      claim.role != .manifestFolder || (!isKnown && FileSystem.exists(real))
    else { return }
    throw Failure(
      .validate, .data, "it would overwrite \(claim.description)",
      hint: "\(job.work.readsTree ? "" : "`exclude` it, or ")choose another `folder`")
  }

  /// Throws if the way to a name leads through a symbolic link, which could point anywhere.
  func checkStaysInside(_ name: String) throws(Failure) {
    for step in ListedFolder.ancestors(of: name) + [name] {
      guard let status: FileStatus = status(of: step) else { return }
      guard status.isRegular || status.isFolder || (holdsLinks && status.isLink && step == name) else {
        throw Failure(
          .validate, .data,
          "\(path)/\(step) is a symbolic link or a special file, which is never written through")
      }
    }
  }

  /// What has to go before a file can have this name: a file where it needs a folder, or a folder's files.
  func obstacles(to name: String) -> [String] {
    for step in ListedFolder.ancestors(of: name) {
      guard let status: FileStatus = status(of: step) else { return [] }
      guard status.isFolder else { return [step] }
    }
    return status(of: name)?.isFolder == true
      ? FileSystem.files(under: "\(path)/\(name)").map { "\(name)/\($0)" } : []
  }

  /// Whether a file or a link has this very name, and not one that a link on the way leads to.
  func holds(_ name: String) -> Bool { status(of: name)?.isFolder == false && obstacles(to: name).isEmpty }

  /// Readies a name for a file to be renamed there, once its obstacles have gone.
  func makeWay(for name: String) throws {
    try checkStaysInside(name)
    if status(of: name)?.isFolder == true, obstacles(to: name).isEmpty {
      FileSystem.removeTree("\(path)/\(name)")
    }
    try FileSystem.makeFolder(Path.parent(of: "\(path)/\(name)"))
  }

  /// Those of the files that are no longer named which `delete_missing` removes: only the job's own.
  func doomed(among gone: [String], in kept: KeptFiles) -> [String] {
    guard deletion.deletesMissing else { return [] }
    return gone.filter {
      kept.records[$0]?.isOwned == true && (try? checkMayWrite($0, isKnown: true)) != nil
        && status(of: $0) != nil
    }
  }

  func checkRemoval(of doomed: [String], beside staying: Int, leaving after: Int, in run: RunContext) throws {
    try DeletionGuard(rule: deletion, run: run, isAdopted: false).check(
      removing: doomed.count, of: staying + doomed.count, leaving: after, from: path, noun: "file"
    ) { doomed }
  }

  func remove(_ name: String, from kept: KeptFiles, in run: RunContext) throws {
    try run.stop.check()
    if !run.options.isDry {
      try kept.expectChange()
      try run.stage(.persist) { try FileSystem.remove(name, andEmptyFoldersUpTo: path) }
    }
    kept.count(.removed, name)
  }
}

extension Failure {
  /// For one that speaks of a file as "it".
  func about(_ name: String) -> Failure {
    Failure(stage, kind, "\(name.excerpt(200)): \(message)", hint: hint)
  }
}
