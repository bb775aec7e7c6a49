import Model
import TestSupport
import Testing

/// What goes wrong between rsync's dry run and its real one.
@Suite struct BrokenMirrors {
  /// A mirror of `in` at `out`, whose next real run of rsync comes after the shell code in `meanwhile`.
  func mirror(isPush: Bool) throws -> Project {
    let project = try Project(files: [
      "in/a": "1", "in/big": "1", "in/c": "1", "in/d": "1", "in/e": "1", "rsh": "shift; exec \"$@\"",
      "meanwhile": "",
    ])
    let real = try shell("command -v rsync").trimmed
    try project.write(
      "bin/rsync",
      "#!/bin/sh\ncase \"$*\" in *--dry-run*|*--server*) ;; *) . ./meanwhile ;; esac\nexec \(real) \"$@\"\n")
    try project.shell("chmod +x bin/rsync")
    try project.write(
      "freshet.yaml",
      "jobs: {j: {from: in, folder: '\(isPush ? "host:out" : "out")', delete_missing: true, env: {RSYNC_RSH: sh rsh, PATH: '\(project.path("bin")):/usr/bin:/bin'}}}"
    )
    try #require(try project.sync().summary == "changed +5 ~0 -0")
    return project
  }

  /// No file can be made in /proc, not even by root.
  let refuseEveryFile = #"set -- --temp-dir=/proc "$@""#

  func listed(_ outcome: Outcome) -> [String] { outcome.changeList.map { "\($0.action) \($0.name)" } }

  @Test(arguments: [false, true]) func aFileThatLeavesMeanwhileStaysUntilTheNextRun(isPush: Bool) throws {
    let project = try mirror(isPush: isPush)
    try project.shell("echo 22 > in/a; rm in/c; mkdir in/c; echo 3 > in/c/f; echo 'rm -f in/d' > meanwhile")
    let outcome = try project.sync()
    #expect(outcome.summary == "failed persist/guard" && project.has("out/d"))
    #expect(listed(outcome) == ["added c/f", "updated a", "removed c"])
    #expect(try project.sync().summary == "changed +0 ~0 -1")
  }

  @Test(arguments: ["", "rm in/d"]) func whatIsSentButRefusedIsNotCounted(meanwhile: String) throws {
    let project = try mirror(isPush: true)
    try project.shell("echo 22 > in/a; echo 3 > in/new; rm in/e")
    try project.write("meanwhile", "\(meanwhile)\n\(refuseEveryFile)")
    let outcome = try project.sync()
    #expect(outcome.summary == "failed fetch/command" && outcome.complaint.contains("mkstemp"))
    #expect(try project.tree() == ["a=1", "big=1", "c=1", "d=1"])
    #expect(outcome.changes == Changes(removed: 1) && listed(outcome) == ["removed e"])
  }

  @Test(arguments: [false, true]) func whatLandedBeforeAnErrorIsCounted(isPush: Bool) throws {
    let project = try mirror(isPush: isPush)
    try project.shell(
      "echo 22 > in/a; head -c 20000 /dev/zero > in/big; echo 22 > in/c; echo 'ulimit -f 4' > meanwhile")
    let outcome = try project.sync()
    #expect(try outcome.state == .failed && project.tree() == ["a=22", "big=1", "c=1", "d=1", "e=1"])
    #expect(outcome.changes == Changes(updated: 1) && listed(outcome) == ["updated a"])
  }

  @Test(arguments: [
    ("Authorized use only", "write failed on a: No space left on device (28)", "failed persist/storage"),
    (
      "Could not create directory '.ssh' (Read-only file system)", "Permission denied (publickey).",
      "failed fetch/auth"
    ),
  ]) func theCauseIsFoundBehindOtherLines(first: String, cause: String, summary: String) throws {
    let project = try mirror(isPush: true)
    try project.write("said", "\(first)\n\(cause)\n")
    try project.shell("echo 22 > in/a; echo 'cat said >&2; exit 12' > meanwhile")
    let outcome = try project.sync()
    #expect(outcome.summary == summary && outcome.complaint.contains(cause))
  }

  @Test(arguments: [
    ("from: 'host:nowhere'", "No such file or directory"),
    ("from: 'host:in', args: [--rsync-path, absent]", "absent: not found"),
    ("from: 'host:nowhere', via: git", "does not appear to be a git repository"),
  ]) func aLoginBannerIsNotTakenForTheCause(keys: String, cause: String) throws {
    let project = try Project(
      job: "\(keys), folder: out, env: {RSYNC_RSH: sh rsh, GIT_SSH_COMMAND: sh rsh, GIT_SSH_VARIANT: simple}",
      files: ["in/a": "1", "rsh": "printf 'Authorized\\nuse\\nonly\\n' >&2; shift; eval \"$*\""])
    #expect(try project.sync().complaint.contains(cause))
  }
}
