import Model

/// Finds the commit that a job's `ref` stands for now, and brings it into the repository.
struct RefFetch {
  private let git: Git
  private let ref: String?

  /// The remote's name for it, and what that leads to. Nil for a commit's own id.
  private let found: (name: String, commit: String)?

  private static let options: [String] = [
    "fetch", "--quiet", "--force", "--update-shallow", "--no-recurse-submodules", "--no-write-fetch-head",
  ]

  /// It asks the remote, unless `ref` is a whole id.
  init(_ ref: String?, with git: Git) throws {
    self.git = git
    self.ref = ref
    let mayBeID: Bool = ref.map { $0.utf8.count >= 7 && $0.utf8.allSatisfy { $0.hexValue != nil } } == true
    guard !mayBeID || ref?.utf8.count != 40 else {
      found = nil
      return
    }
    let name: String = ref ?? "HEAD"
    let names: [String] =
      name == "HEAD" || name.hasPrefix("refs/") ? [name] : ["refs/heads/" + name, "refs/tags/" + name]
    var listed: [String: String] = [:]
    for line in try git.callRemote(["ls-remote", "--", git.address] + names + names.map { $0 + "^{}" }).lines
    {
      if let entry: (before: String, after: String) = line.cut(at: "\t") {
        listed[entry.after] = entry.before
      }
    }
    let matches: [(name: String, commit: String)] = names.compactMap { name in
      (listed[name + "^{}"] ?? listed[name]).map { (name, $0) }
    }
    guard Set(matches.map(\.commit)).count <= 1 else {
      throw Failure(
        .fetch, .config, "`\(name.excerpt())` is both a branch and a tag",
        hint: "write `ref` as \(names.map { $0.excerpt(100) }.listed("or"))")
    }
    found = matches.first
    guard found != nil || mayBeID else { throw RefFetch.absence(of: ref) }
  }

  /// Whether it moves with each commit, unlike a tag or an id.
  var isBranch: Bool { found.map { $0.name == "HEAD" || $0.name.hasPrefix("refs/heads/") } == true }

  /// Returns its id. `head` is known to be there with all of its history.
  func commit(beside head: String?) throws -> String {
    if let found {
      if found.commit == head { return found.commit }
      try git.callRemote(RefFetch.options + ["--", git.address, "\(found.name):refs/freshet/fetched"])
      guard let commit: String = try git.commit(named: "refs/freshet/fetched") else {
        throw RefFetch.absence(of: ref)
      }
      return commit
    }
    let id: String = ref?.lowercased() ?? ""
    if let head, head.hasPrefix(id) { return head }
    // Not every server hands out a commit by its id, and none by a short one.
    try git.callRemote(
      RefFetch.options + [
        "--prune", "--", git.address, "refs/heads/*:refs/freshet/heads/*", "refs/tags/*:refs/freshet/tags/*",
      ])
    if id.count == 40, try git.commit(named: id) == nil {
      try git.callRemote(RefFetch.options + ["--", git.address, "\(id):refs/freshet/fetched"])
    }
    guard let commit: String = try git.commit(named: id), commit.hasPrefix(id) else {
      throw RefFetch.absence(of: ref)
    }
    return commit
  }

  private static func absence(of ref: String?) -> Failure {
    Failure(
      .fetch, .data,
      ref.map { "the repository has no branch, tag or commit `\($0.excerpt())`" }
        ?? "the repository is empty, or has no default branch", hint: "check `from` and `ref`")
  }
}
