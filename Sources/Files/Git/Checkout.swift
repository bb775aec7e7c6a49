import Model
import OS
import Running

/// A folder's repository, and what has happened in it since freshet last moved it.
struct Checkout {
  /// A file that differs between two versions. Submodules count as absent.
  struct Difference {
    let name: String
    let isInOld: Bool
    let isInNew: Bool

    /// The old content's id, if nothing but the content differs.
    let oldContent: String?
  }

  let git: Git

  /// Nil before the first commit has landed.
  let head: String?

  /// The commits that runs began to land, and didn't finish.
  let unfinished: [String]
  private let landed: String?

  private static let landedRef: String = "refs/freshet/landed"
  private static let unfinishedRefs: String = "refs/freshet/landing/"

  /// git knows this tree without having it.
  private static let emptyTree: String = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

  /// Makes the repository aside, so that no crash leaves half of one.
  static func create(with git: Git, in staging: Staging) throws {
    try staging.make()
    let made: String = staging.path + "/.git"
    try git.call(["init", "--quiet", "--template=", "--initial-branch=main", "--", staging.path])
    try git.call(["config", "--file", made + "/config", "remote.origin.url", git.address])
    try FileSystem.move(made, to: git.folder + "/.git")
  }

  init(opening git: Git) throws {
    self.git = git
    Checkout.removeStaleLocks(in: try git.call(["rev-parse", "--absolute-git-dir"]).trimmed, of: git.folder)
    guard try git.ask(["config", "--bool", "core.sparseCheckout"]) != "true" else {
      throw Failure(
        .persist, .config, "\(git.folder) is a sparse checkout",
        hint: "run `git sparse-checkout disable` there")
    }
    head = try git.commit(named: "HEAD")
    let refs: [(before: String, after: String)] = try git.call([
      "for-each-ref", "--format=%(refname) %(objectname)", Checkout.landedRef, Checkout.unfinishedRefs,
    ]).lines.compactMap { $0.cut(at: " ") }
    landed = refs.first { $0.before == Checkout.landedRef }?.after
    unfinished = refs.filter { $0.before != Checkout.landedRef }.map(\.after)
  }

  /// Whether there is nothing to note about it.
  func isSettled(at commit: String) -> Bool { head == commit && landed == commit && unfinished.isEmpty }

  /// Whether HEAD has commits that neither freshet brought nor the new commit holds. After a force push it hasn't.
  func hasOwnCommits(beside commit: String) throws -> Bool {
    let known: [String] = [commit] + unfinished + (landed.map { [$0] } ?? [])
    guard let head, !known.contains(head) else { return false }
    // What a clone has from its remote isn't its own, unless it is another project's clone.
    let remotes: [String] = try git.ask(["merge-base", head, commit]) == nil ? [] : ["--remotes"]
    return try !git.call(["rev-list", "--max-count=1", head, "--not"] + known + remotes).trimmed.isEmpty
  }

  func differences(from old: String?, to new: String) throws -> [Difference] {
    old == new ? [] : try differences(["diff-tree", "-r", old ?? Checkout.emptyTree, new])
  }

  /// How the folder's tracked files differ from HEAD.
  func edits() throws -> [Difference] {
    let found: [Difference] = try differences([
      "diff", "--no-ext-diff", "--ignore-submodules=all", head ?? Checkout.emptyTree,
    ])
    // A file that was committed with line ends which its attributes forbid looks edited when it isn't.
    let suspects: [Difference] = Array(found.filter { $0.oldContent != nil }.prefix(1000))
    guard !suspects.isEmpty else { return found }
    let ids: [String] = try git.call(["hash-object", "--no-filters", "--"] + suspects.map(\.name)).lines
    let same: Set<String> = Set(zip(suspects, ids).filter { $0.oldContent == $1 }.map(\.0.name))
    return found.filter { !same.contains($0.name) }
  }

  /// Those of these files that are edited, though git was told not to look: by skip-worktree or assume-unchanged.
  func hiddenEdits(among names: Set<String>) throws -> [String] {
    guard !names.isEmpty else { return [] }
    // Each is `TAG MODE ID STAGE`, a tab, and its name.
    return try git.call(["ls-files", "-v", "--stage", "-z"]).records.compactMap { record in
      guard !record.hasPrefix("H "), let entry: (before: String, after: String) = record.cut(at: "\t"),
        names.contains(entry.after),
        try !entry.before.contains(git.call(["hash-object", "--", entry.after]).trimmed)
      else { return nil }
      return entry.after
    }
  }

  /// Call it before the first file is touched, so that what a crash leaves isn't taken for a user's edits.
  func noteLanding(of commit: String) throws {
    try git.call(["update-ref", Checkout.unfinishedRefs + commit, commit])
  }

  /// Writes these files of a commit under a folder, as a checkout would. As a work tree of its own, that has the
  /// commit's attributes, and not those that are live.
  func write(_ names: [String], of commit: String, under folder: String) throws {
    let index: String = folder + ".index"
    try git.call(["read-tree", commit], index: index)
    try FileSystem.makeFolder(folder)
    try git.call(["--work-tree=" + folder, "checkout-index", "-z", "--stdin"], input: names, index: index)
  }

  /// Tells git that the files are now this commit's. No branch moves.
  func finishLanding(of commit: String, converting converted: Set<String>) throws {
    try git.call(["read-tree", "--reset", "-i", commit])
    if !converted.isEmpty {
      // This makes it forget their old sizes, by which it would take them for edited.
      let entries: [String] = try git.call(["ls-files", "--stage", "-z"]).records.filter {
        converted.contains($0.cut(at: "\t")?.after ?? "")
      }
      try git.call(["update-index", "-z", "--index-info"], input: entries)
    }
    _ = try git.ask(["update-index", "-q", "--ignore-submodules", "--refresh"])
    if head != commit { try git.call(["update-ref", "--no-deref", "-m", "freshet", "HEAD", commit]) }
    try git.call(["update-ref", Checkout.landedRef, commit])
    for done in Set(unfinished + [commit]) {
      try git.call(["update-ref", "-d", Checkout.unfinishedRefs + done])
    }
  }

  /// Each is `:MODE MODE ID ID STATUS`, and then its name.
  private func differences(_ command: [String]) throws -> [Difference] {
    let records: [String] = try git.call(command + ["--raw", "-z", "--no-renames", "--no-abbrev", "--"])
      .records
    return stride(from: 0, to: records.count - 1, by: 2).compactMap { index in
      let fields: [Substring] = records[index].dropFirst().split(separator: " ")
      let isFile: [Bool] = fields.prefix(2).map { $0 != "000000" && $0 != "160000" }
      guard fields.count == 5, isFile.contains(true) else { return nil }
      return Difference(
        name: records[index + 1], isInOld: isFile[0], isInNew: isFile[1],
        oldContent: fields[0] == fields[1] && fields[0].hasPrefix("100") ? String(fields[2]) : nil)
    }
  }

  /// A killed git leaves its locks, and every later one would refuse to work. One that is at work keeps them.
  private static func removeStaleLocks(in repository: String, of folder: String) {
    let names: [String] =
      FileSystem.names(in: repository)
      + FileSystem.names(in: repository + "/objects").map { "objects/" + $0 }
      + ["refs", "logs", "objects/info", "objects/pack"].flatMap { place in
        FileSystem.files(under: "\(repository)/\(place)").map { "\(place)/\($0)" }
      }
    let stale: [String] = names.filter {
      $0.hasSuffix(".lock") || $0.hasPrefix("objects/pack/tmp_") || $0 == "packed-refs.new"
    }
    guard !stale.isEmpty, !ProcessTable.isRunning("git", in: FileSystem.realPath(folder)) else { return }
    for name in stale { FileSystem.remove("\(repository)/\(name)") }
  }
}
