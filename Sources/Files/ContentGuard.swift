import Bytes
import Fetch
import Formats
import Model
import OS
import Running

/// Stands between a file and new content that is empty, is something else in its place, or fails `validate`.
struct ContentGuard {
  let job: FileJob
  let target: Target
  let source: Place
  let run: RunContext

  private var rules: FileRules { job.rules }
  private var keptPath: String { target.forerunner ?? target.path }
  private var isPrinted: Bool { if case .command = source { true } else { false } }

  /// `made` is what would land: the `arrival`, or what the filter made of that. `isRedefined` says that
  /// an edit of the job may have changed the file's kind on purpose.
  func check(_ made: Arrival, madeFrom arrival: Arrival, isRedefined: Bool) throws {
    // A digest vouches for the content only as it was before the filter.
    if target.sha256 == nil || rules.filter != nil {
      let hasKept: Bool = FileSystem.status(of: keptPath)?.size ?? 0 > 0
      if try !isEmpty(made) {
        try checkKind(of: made, mindingKept: hasKept && !isRedefined && !run.options.allowsDelete)
      } else if rules.deletion.limit < 100 {
        try checkEmptiness(madeFrom: arrival, hasKept: hasKept)
      }
    }
    try validate(made.staged)
  }

  /// A command's `| gzip` makes a few bytes of nothing.
  private func isEmpty(_ made: Arrival) throws -> Bool {
    guard isPrinted, (1...256).contains(made.size) else { return made.size == 0 }
    let payload = Payload(body: try LocalFile(path: made.staged.path))
    return (try? Contents(of: payload, reader: job.reader, by: run.makeUnpacking()).holdsNothing()) == true
  }

  private func checkEmptiness(madeFrom arrival: Arrival, hasKept: Bool) throws {
    let deletion = DeletionGuard(rule: rules.deletion, run: run, isAdopted: false)
    if hasKept {
      try deletion.refuse(
        target.forerunner.map { "\(target.name) would be empty, unlike \(Path.name(of: $0))" }
          ?? "this run would empty \(target.name)", orElse: "check the \(isPrinted ? "command" : "source")")
    } else if arrival.size > 0 || isPrinted {
      try deletion.refuse(
        "the \(rules.filter != nil && arrival.size > 0 ? "filter" : "command") printed nothing for \(target.name)",
        orElse: "have it write to stdout")
    }
  }

  func validate(_ staged: StagedFile) throws {
    guard let command: Command = rules.check else { return }
    let before: FileStatus? = FileSystem.status(of: staged.path)
    // Such as the `-wal` that sqlite3 leaves.
    defer {
      let (folder, name): (String, String) = (Path.parent(of: staged.path), Path.name(of: staged.path))
      for other in FileSystem.names(in: folder) where other.hasPrefix(name) && other != name {
        FileSystem.remove("\(folder)/\(other)")
      }
    }
    try CommandRun.check(
      with: command, input: LocalFile(path: staged.path), adding: ["FRESHET_FILE": staged.path], in: run)
    guard FileSystem.status(of: staged.path) != before else { return }
    throw Failure(
      .validate, .config, "`validate` changed or moved $FRESHET_FILE",
      hint: "it may only read that; change the content with a `filter`")
  }

  private func checkKind(of made: Arrival, mindingKept: Bool) throws {
    let subject: String =
      rules.filter != nil ? "the filter printed" : isPrinted ? "the command printed" : "the source sent"
    let advice: String = isPrinted ? "check the command" : "check the source, and whether it needs a login"
    switch try DataCheck.verdict(
      on: LocalFile(path: made.staged.path), named: Path.name(of: target.name), mediaType: made.mediaType,
      replacing: mindingKept ? try? LocalFile(path: keptPath) : nil)
    {
    case .sound: break
    case .doubtful(let what):
      // A filter may well change a file's kind, and a manifest's names stay the source's.
      guard rules.filter == nil else { break }
      run.warn(
        Warning(
          "\(target.name.excerpt(200)) is \(what); \(advice). If it is right, a \(isPrinted ? "" : "`sha256` or a ")fitting name says so",
          topic: "kind " + target.name))
    case .foreign(let what):
      throw Failure(
        .validate, .data, "\(subject) \(what)",
        hint: "\(advice); if it is right, give the file a name that fits")
    case .unlikeKept(let what):
      throw Failure(
        .validate, .data, "\(subject) \(what)",
        hint: "\(advice); if it is right, run `freshet sync \(run.job.name.quotedForShell) --allow-delete`")
    }
  }
}
