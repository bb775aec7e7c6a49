import Model
import OS
import Running

/// Makes sure that no job can harm what another keeps, or freshet's own files.
struct DestinationCheck {
  private typealias Defined = (job: Job, entry: Entry)

  private let jobs: [Defined]
  private let config: Config
  private let territory: Territory
  private let realPaths: [String: String]

  static func check(_ jobs: [(job: Job, entry: Entry)], in config: Config) {
    let destinations: Set<String> = Set(jobs.compactMap(\.job.work.destination))
    let check = DestinationCheck(
      jobs: jobs, config: config, territory: config.territory,
      realPaths: Dictionary(uniqueKeysWithValues: destinations.map { ($0, FileSystem.realPath($0)) }))
    check.findSharedPlaces()
    check.findDatabasesTakenForFiles()
    check.findIntruders()
    check.findMirrorsOverOthers()
    check.findFoldersOverUnnamed()
  }

  private func destination(of job: Job) -> String? { job.work.destination.flatMap { realPaths[$0] } }

  private func server(of job: Job) -> String? {
    if case .table(let table) = job.work { table.database } else { nil }
  }

  /// Two ways to write a date can give one name.
  private func presentFile(of job: Job) -> String? {
    guard let dated: DatedFile = job.work.fileRules?.dated else { return nil }
    let environment = RunEnvironment(configPath: config.path, workFolder: config.stateFolder, variables: [:])
    return FileSystem.realPath(
      "\(dated.folder)/\(Placeholders(in: environment.adapted(to: job)).show(dated.name))")
  }

  private func findSharedPlaces() {
    var owners: [[UInt8]: String] = [:]
    for (job, entry) in jobs {
      guard let path: String = presentFile(of: job) ?? destination(of: job) ?? server(of: job) else {
        continue
      }
      // Several manifests can fill one folder, since each removes only its own files.
      let parts: [String] =
        switch job.work {
        case .table(let first) where first.takesEveryStream: []
        case .table(let first): first.all.flatMap { [$0.table] + ($0.keepsHistory ? [$0.historyTable] : []) }
        case .file, .checkout: [""]
        case .manifest, .archive, .mirror, .command: []
        }
      for part in parts {
        guard let owner: String = owners.updateValue(job.name, forKey: path.utf8 + [0] + part.folded) else {
          continue
        }
        let noun: String = !part.isEmpty ? "table" : job.work.readsTree ? "folder" : "file"
        let place: String = part.isEmpty ? "\(noun) \(Path.name(of: path))" : "table `\(part.excerpt())`"
        guard owner != job.name else {
          entry.complain("writes the \(place) twice", fix: "give each of its `tables` a name of its own")
          continue
        }
        entry.complain(
          "writes the \(place), as `\(owner)` does",
          fix: "give each job a \(noun) of its own")
      }
    }
  }

  /// Even to read an open database as a plain file would cost SQLite its locks.
  private func findDatabasesTakenForFiles() {
    let databases: Set<String> = Set(
      jobs.compactMap { if case .table = $0.job.work { destination(of: $0.job) } else { nil } })
    for (job, entry) in jobs {
      guard case .file(.location(let location), _, _, _) = job.work, let source: String = location.constant,
        source.urlScheme == nil,
        case let path = FileSystem.realPath(Path.resolve(source, from: config.folder)),
        databases.contains(path)
      else { continue }
      entry.complain(
        "takes \(Path.name(of: path)) for a plain file, but it is another job's database",
        fix: "to copy it, use `run: sqlite3 FILE \".backup COPY\"`")
    }
  }

  private func findIntruders() {
    for (job, entry) in jobs {
      guard let path: String = destination(of: job),
        let claim: Territory.Claim = territory.obstacle(to: path, for: job, destination: path)
      else { continue }
      let name: String = Path.shortened(path, from: FileSystem.realPath(config.folder))
      guard claim.path == path, case .file = job.work else {
        entry.complain(
          "would write \(name), which is \(claim.path == path ? "" : "inside ")\(claim.description)",
          fix: "choose another place")
        continue
      }
      // `findSharedPlaces` tells of two jobs with one file.
      guard claim.role != .file else { continue }
      entry.complain(
        "takes \(name) for a plain file, but it is \(claim.description)", fix: "choose another `file`")
    }
  }

  /// A mirror leaves alone what it is told of by name, which files that are yet to come don't have.
  private func findFoldersOverUnnamed() {
    let dated: [(owner: String, folder: String)] = jobs.compactMap { job, _ in
      job.work.fileRules?.dated.map { (job.name, FileSystem.realPath($0.folder)) }
    }
    for (job, entry) in jobs where job.work.readsTree {
      guard let folder: String = destination(of: job) else { continue }
      if territory.mayHoldIncludes(folder) {
        entry.complain("could write files that `include` reads, in its folder", fix: "choose another folder")
      } else if case .mirror(_, _, let rules) = job.work, rules.deletion.deletesMissing,
        let owner: String = dated.first(where: { Path.isInside($0.folder, folder) })?.owner
      {
        entry.complain(
          "would remove the dated files of `\(owner)`, which lie in its folder", fix: "choose another folder")
      }
    }
  }

  /// A run leaves these alone in any case, but a job that doesn't foresee them is likely a mistake.
  private func findMirrorsOverOthers() {
    for (job, entry) in jobs {
      guard case .mirror(_, _, let rules) = job.work, rules.deletion.deletesMissing, rules.exclude.isEmpty,
        let folder: String = destination(of: job)
      else { continue }
      let inside: [Territory.Claim] = territory.claims(inside: folder, for: job)
      let own: String? = [("the config", config.path), ("the state folder", config.stateFolder)].first {
        Path.isInside(FileSystem.realPath($0.1), folder)
      }?.0
      let sharer: Job? = jobs.first { $0.job.name != job.name && destination(of: $0.job) == folder }?.job
      let other: String? = sharer?.name ?? inside.lazy.compactMap(\.owner).first { $0 != job.name }
      if let victim: String = own ?? other.map({ "what `\($0)` keeps" }) {
        entry.complain(
          "would remove \(victim), which lies in its folder", fix: "choose another folder, or `exclude` that")
      }
    }
  }
}
