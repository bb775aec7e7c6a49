import Model

/// The one answer to "may this job write there?": where freshet's own files and each job's destination
/// really are. A question costs a look-up for each folder of its path, however many jobs there are.
package struct Territory: Sendable {
  package struct Claim: Sendable {
    package enum Role: Sendable {
      /// Nothing may be written at or under it.
      case reserved

      /// Only jobs with tables may write there.
      case database
      case file

      /// A job may be given a destination in it, but none may reach in from outside.
      case folder

      /// The same, except that manifests and archives may share it.
      case manifestFolder
    }

    package let path: String
    package let role: Role

    /// Nil for freshet's own.
    package let owner: String?

    /// As in "it would replace …".
    package let description: String
  }

  /// With their paths as the config has them.
  private let written: [Claim]

  /// Of `include`. A file that comes to match one would be read as config, which holds commands.
  private let patterns: [FilePattern]
  private var claims: [String: [Claim]] = [:]

  /// For each folder, a claim that lies somewhere below it.
  private var holders: [String: Claim] = [:]

  package static let secretsName: String = "saved-secrets"
  package static let shardNoteName: String = "agent.shard"
  package static let groupNoteName: String = "state-group"
  private static let stateFiles: [String] =
    ["runs.db", "files.db"].flatMap { [$0] + companions(of: $0) }
    + [
      secretsName, "work", "agent.lock", "writer.lock", "agent.sock", "sync.sock", shardNoteName,
      groupNoteName,
    ]

  package init(
    configPath: String, including included: [String] = [], matching patterns: [FilePattern] = [],
    envFile: String, stateFolder: String, jobs: [Job]
  ) {
    // A state folder that the user chose may hold other things too.
    let isAllState: Bool = Path.name(of: stateFolder) == ".freshet"
    let own: [Claim] =
      [
        Claim(path: configPath, role: .reserved, owner: nil, description: "the config"),
        Claim(path: envFile, role: .reserved, owner: nil, description: "the env file"),
        Claim(
          path: stateFolder, role: isAllState ? .database : .folder, owner: nil,
          description: "the state folder"),
      ]
      + included.map(Territory.claim(ofIncluded:))
      + Territory.stateFiles.map {
        Claim(
          path: "\(stateFolder)/\($0)", role: .reserved, owner: nil, description: "the state folder's \($0)")
      }
    self.init(own + jobs.compactMap(Territory.claim(of:)), patterns: patterns)
  }

  private init(_ written: [Claim], patterns: [FilePattern]) {
    self.written = written
    self.patterns = patterns.map(\.real)
    var resolved: [String: String] = ["/": "/"]
    var databases: Set<String> = []
    for claim in written where claim.role != .database || databases.insert(claim.path).inserted {
      let path: String = resolve(claim.path, for: claim, known: &resolved)
      add(claim, at: path, as: claim.role)
      guard claim.role == .database, claim.owner != nil else { continue }
      for companion in Territory.companions(of: path) { add(claim, at: companion, as: .reserved) }
    }
  }

  /// With symbolic links as they are now.
  package func refreshed() -> Territory { Territory(written, patterns: patterns) }

  /// `folder` is a real path.
  package func mayHoldIncludes(_ folder: String) -> Bool { patterns.contains { $0.mayLead(through: folder) } }

  /// What stands against the job's writing at `path`; a manifest's folder only if nothing else does.
  /// Both `path` and the job's `destination` are real paths.
  package func obstacle(to path: String, for job: Job, destination: String) -> Claim? {
    if patterns.contains(where: { $0.matches(path) }) { return Territory.claim(ofIncluded: path) }
    var shared: Claim?
    for place in sequence(first: path, next: { $0 == "/" ? nil : Path.parent(of: $0) }) {
      let isEntered: Bool = place.utf8.count > destination.utf8.count
      for claim in claims[place] ?? [] where claim.bars(job, entering: isEntered) {
        guard claim.role == .manifestFolder, place != path else { return claim }
        shared = claim
      }
    }
    // A file there would stand in the way of a folder that is yet to be made.
    return (path != destination ? holders[path] : nil) ?? shared
  }

  /// The jobs whose destination is this real path.
  package func owners(of path: String) -> [String] { claims[path]?.compactMap(\.owner) ?? [] }

  /// What lies inside the job's folder, a real path, and is not the job's to touch.
  package func claims(inside folder: String, for job: Job) -> [Claim] {
    guard holders[folder] != nil else { return [] }
    let start: String = folder == "/" ? folder : folder + "/"
    return claims.filter { $0.key.utf8.starts(with: start.utf8) && $0.key != folder }.sorted {
      $0.key < $1.key
    }
    .compactMap { $0.value.first { $0.bars(job, entering: true) } }
  }

  /// A link on the way is claimed too, since to replace it would move what lies behind it.
  private mutating func resolve(_ path: String, for claim: Claim, known: inout [String: String]) -> String {
    if let real: String = known[path] { return real }
    let parent: String = resolve(Path.parent(of: path), for: claim, known: &known)
    var real: String = Path.resolve("./" + Path.name(of: path), from: parent)
    if FileSystem.status(of: real, following: false)?.isLink == true || Path.name(of: path) == ".." {
      let target: String = FileSystem.realPath(real)
      if target != real, Path.name(of: path) != ".." { add(claim, at: real, as: .folder) }
      real = target
    }
    known[path] = real
    return real
  }

  private mutating func add(_ given: Claim, at path: String, as role: Claim.Role) {
    let claim: Claim = Claim(path: path, role: role, owner: given.owner, description: given.description)
    claims[path, default: []].append(claim)
    var folder: String = Path.parent(of: path)
    while holders[folder] == nil {
      holders[folder] = claim
      folder = Path.parent(of: folder)
    }
  }

  private static func claim(ofIncluded path: String) -> Claim {
    Claim(path: path, role: .reserved, owner: nil, description: "a file that `include` reads")
  }

  private static func claim(of job: Job) -> Claim? {
    let kept: String = "what `\(job.name.excerpt())` keeps"
    return switch job.work {
    case .table:
      job.work.destination.map {
        Claim(
          path: $0, role: .database, owner: job.name, description: "the database of `\(job.name.excerpt())`")
      }
    case .file(_, _, _, let rules):
      Claim(path: rules.destination, role: .file, owner: job.name, description: kept)
    case .manifest(_, _, let rules), .archive(_, _, _, _, let rules):
      Claim(path: rules.destination, role: .manifestFolder, owner: job.name, description: kept)
    case .mirror, .checkout:
      job.work.destination.map { Claim(path: $0, role: .folder, owner: job.name, description: kept) }
    case .command: nil
    }
  }

  private static func companions(of database: String) -> [String] {
    ["-wal", "-shm", "-journal"].map { database + $0 }
  }
}

extension Territory.Claim {
  /// `entering` says that the claim lies inside the job's folder, and not around its destination.
  fileprivate func bars(_ job: Job, entering: Bool) -> Bool {
    switch role {
    case .reserved: true
    case .database: if case .table = job.work { false } else { true }
    case .file: owner != job.name
    case .folder, .manifestFolder: entering
    }
  }
}
