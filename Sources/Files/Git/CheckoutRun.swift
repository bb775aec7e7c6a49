import Fetch
import Model
import OS
import Running

/// One run of a job that keeps a folder at a git commit. git's own checkout writes over files in place, so it
/// writes to the staging folder, from which each is renamed.
package struct CheckoutRun {
  private let job: FileJob
  private let repository: Repository
  private let folder: ListedFolder
  private let kept: KeptFiles
  private let staging: Staging
  private let git: Git
  private let run: RunContext

  private var deletion: DeletionGuard { DeletionGuard(rule: job.rules.deletion, run: run, isAdopted: false) }

  package init(_ job: FileJob, of repository: Repository, in run: RunContext) throws {
    self.job = job
    self.repository = repository
    self.run = run
    let address: String = try MirrorRun.source(
      run.placeholders.fill(login: repository.location), for: job.rules, through: "git", in: run)
    folder = try ListedFolder(of: job, holdsLinks: true)
    kept = try KeptFiles(of: job, in: run)
    // A dry run that finds no repository makes one aside.
    let isAside: Bool = run.options.isDry && !FileSystem.exists(folder.path + "/.git")
    staging = Staging(in: run.options.isDry ? run.environment.workFolder : folder.path, of: run.job.name)
    git = Git(in: isAside ? staging.path + "/aside" : folder.path, from: address, run: run)
  }

  package func perform() throws -> Outcome {
    staging.remove()
    defer { staging.remove() }
    let fetch = try RefFetch(repository.ref, with: git)
    if run.options.isDry {
      try run.stage(.persist) { try FileSystem.makeFolder(run.environment.workFolder, private: true) }
    }
    if !FileSystem.exists(git.folder + "/.git") { try createRepository() }
    let checkout = try Checkout(opening: git)
    let commit: String = try fetch.commit(beside: checkout.head)
    let isThorough: Bool = checkout.head != commit || kept.isFull
    let plan = try CheckoutPlan(
      of: checkout, in: folder, to: commit, scratch: staging, isThorough: isThorough, until: run.stop)
    try checkEdits(plan, of: checkout, to: commit)
    if isThorough {
      try review(commit, by: plan)
    } else {
      run.doubts.letStand(nil)
    }
    if run.options.isDry {
      for name in plan.removals { kept.count(.removed, name) }
      for name in plan.writes { kept.count(folder.holds(name) ? .updated : .added, name) }
    } else if !plan.isEmpty || !plan.edited.isEmpty || !checkout.isSettled(at: commit) {
      try run.stage(.persist) { try land(commit, by: plan, in: checkout) }
    }
    try kept.close()
    var outcome = Outcome(run.changes)
    if isThorough, fetch.isBranch, run.job.learnsRhythm { noteTimes(upTo: commit) }
    guard checkout.head != commit else { return outcome }
    outcome.state = .changed
    let move: String = "\(checkout.head?.prefix(12) ?? "nothing") -> \(commit)\n"
    Array(move.utf8).withUnsafeBytes(run.output.append)
    return outcome
  }

  /// The commits of a branch that was merged are older than the change that they made to this one. The
  /// checkout has landed, so nothing here may fail the run.
  private func noteTimes(upTo commit: String) {
    let oldest: Int64 = (SystemClock.now() - Stamps.reach).milliseconds / 1000
    let listing: [String] = ["rev-list", "--first-parent", "--timestamp", "--max-count=20000"]
    for line in (try? git.call(listing + ["--max-age=\(oldest)", commit]))?.lines ?? [] {
      if let seconds: UInt32 = line.cut(at: " ").flatMap({ UInt32($0.before) }) {
        run.stamps.add(Instant(milliseconds: Int64(seconds) * 1000))
      }
    }
    run.stamps.noteRead(isWhole: true)
  }

  private func createRepository() throws {
    if try MirrorBounds(of: job, in: run).holdsAnything {
      try deletion.refuse(
        "\(folder.path) holds files but is no git checkout, and the commit's files would replace those of their names",
        orElse: "choose another `folder`")
    }
    try run.stage(.persist) {
      try FileSystem.makeFolder(git.folder)
      try Checkout.create(with: git, in: staging)
    }
  }

  private func checkEdits(_ plan: CheckoutPlan, of checkout: Checkout, to commit: String) throws {
    for name in plan.writes + plan.removals {
      do throws(Failure) {
        try ListedFolder.checkName(name)
        try folder.checkIsUnclaimed(name, isKnown: false)
        if name.unicodeScalars.contains("\u{fffd}") {
          throw Failure(.validate, .data, "its name is not UTF-8", hint: "rename it in the repository")
        }
      } catch {
        throw error.about(name)
      }
    }
    if !plan.edited.isEmpty {
      try deletion.refuse(
        "\(folder.path) has local edits, which this run would discard: \(plan.edited.map { $0.excerpt(200) }.listed(limit: Change.limit))",
        orElse: "move them away, or commit and push them")
    }
    guard try checkout.hasOwnCommits(beside: commit) else { return }
    try deletion.refuse(
      "\(folder.path) is at \(checkout.head?.prefix(12) ?? ""), which has commits that freshet didn't bring and \(repository.ref ?? "the source") doesn't hold",
      orElse: "push them, or check `from` and `ref`")
  }

  /// Guards the removals, and warns of what a plain checkout lacks.
  private func review(_ commit: String, by plan: CheckoutPlan) throws {
    let entries: [String] = try git.call(["ls-tree", "-r", "-z", commit]).records
    let submodules: [String] = entries.filter { $0.hasPrefix("160000") }.compactMap {
      $0.cut(at: "\t")?.after
    }
    let count: Int = entries.count - submodules.count
    try folder.checkRemoval(
      of: plan.removals, beside: count - plan.writes.count { !folder.holds($0) }, leaving: count,
      in: run)
    if !submodules.isEmpty, !repository.forgoesSubmodules {
      run.warn(
        Warning(
          "its submodules are not fetched (\(submodules.map { $0.excerpt() }.listed(limit: 5))); give each that you need a job, and set `submodules: false`",
          topic: "submodules", about: .read))
    }
    if try run.placeholders.variables(adding: run.job.environment)["GIT_LFS_SKIP_SMUDGE"] != "1",
      try git.ask(["config", "--get-regexp", #"^filter\.lfs\.(process|smudge)$"#]) == nil,
      try git.ask(["grep", "--quiet", "-E", "^[^#].*filter=lfs", commit, "--", "*.gitattributes"]) != nil
    {
      throw Failure(
        .validate, .config, "the repository keeps files in Git LFS, which would land as pointers",
        hint: "install git-lfs or, to take the pointers, set GIT_LFS_SKIP_SMUDGE: \"1\" in `env`")
    }
    try run.checkStrictness()
  }

  private func land(_ commit: String, by plan: CheckoutPlan, in checkout: Checkout) throws {
    let staged: String = staging.path + "/files"
    if !plan.writes.isEmpty {
      try staging.make()
      try checkout.write(plan.writes, of: commit, under: staged)
      _ = try FileSystem.syncFileSystems(of: [staging.path])
    }
    if checkout.head != commit || !plan.isEmpty { try kept.expectChange() }
    try checkout.noteLanding(of: commit)
    for name in plan.removals { try folder.remove(name, from: kept, in: run) }
    for name in plan.writes {
      try folder.makeWay(for: name)
      let action: Change.Action = folder.holds(name) ? .updated : .added
      try FileSystem.put("\(staged)/\(name)", at: "\(folder.path)/\(name)")
      kept.count(action, name)
    }
    try checkout.finishLanding(of: commit, converting: Set(plan.converted))
  }
}
