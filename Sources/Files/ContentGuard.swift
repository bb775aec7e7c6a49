import Bytes
import Formats
import Model
import OS
import Running

/// Stands between a file and new content that is empty, or is something else in its place.
struct ContentGuard {
  let rules: FileRules
  let target: Target
  let run: RunContext

  /// `made` is what would land: the `arrival`, or what the filter made of that. `isRedefined` says that
  /// an edit of the job may have changed the file's kind on purpose.
  func check(_ made: Arrival, madeFrom arrival: Arrival, replacing before: FileStatus?, isRedefined: Bool)
    throws
  {
    // A digest vouches for the content only as it was before the filter.
    guard target.sha256 == nil || rules.filter != nil else { return }
    let hasKept: Bool = before?.size ?? 0 > 0
    guard made.size == 0 else {
      return try checkKind(of: made, mindingKept: hasKept && !isRedefined && !run.options.allowsDelete)
    }
    guard rules.deletion.limit < 100 else { return }
    let deletion = DeletionGuard(rule: rules.deletion, run: run, isAdopted: false)
    if hasKept {
      try deletion.refuse("this run would empty \(target.name)", orElse: "check the source")
    } else if arrival.size > 0 {
      try deletion.refuse("the filter printed nothing for \(target.name)", orElse: "have it write to stdout")
    }
  }

  private func checkKind(of made: Arrival, mindingKept: Bool) throws {
    let subject: String = rules.filter == nil ? "the source sent" : "the filter printed"
    let advice: String = "check the source, and whether it needs a login"
    switch try DataCheck.verdict(
      on: LocalFile(path: made.staged.path), named: Path.name(of: target.name), mediaType: made.mediaType,
      replacing: mindingKept ? try? LocalFile(path: target.path) : nil)
    {
    case .sound: break
    case .doubtful(let what):
      // A filter may well change a file's kind, and a manifest's names stay the source's.
      guard rules.filter == nil else { break }
      run.warn(
        Warning(
          "\(target.name.excerpt(200)) is \(what); \(advice). If it is right, a `sha256` or a fitting name says so",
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
