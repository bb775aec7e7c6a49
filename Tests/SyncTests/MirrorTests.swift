import Model
import OS
import TestSupport
import Testing

@Suite struct Mirrors {
  static let files = ["in/a": "1", "in/sub/b c": "2", "in/-d": "3", "in/cache/e": "4", "in/f.tmp": "5"]

  /// Starts a server for the project's `in` folder if that way needs one, and returns the job's keys.
  func source(_ way: String, in project: Project) throws -> (keys: String, server: Child?) {
    guard way.contains(" ") else { return ("via: \(way), from: in", nil) }
    let port = try freePort()
    try project.write(
      "rsyncd.conf",
      "use chroot = no\nlog file = /dev/null\n[in]\npath = \(project.path("in"))\n"
        + (try shell("id -u") == "0\n" ? "uid = 0\ngid = 0\n" : ""))
    let isRsync = way == "rsync daemon"
    let server = try Child(
      isRsync
        ? [
          "rsync", "--daemon", "--no-detach", "--address=127.0.0.1", "--port=\(port)", "--config=rsyncd.conf",
        ]
        : ["rclone", "serve", "webdav", "--addr=127.0.0.1:\(port)", "--dir-cache-time=0s", "in"],
      folder: project.folder)
    try awaitListener(at: port)
    return (
      isRsync
        ? "from: 'rsync://127.0.0.1:\(port)/in'"
        : "via: rclone, from: \":webdav,url='http://127.0.0.1:\(port)':\"", server
    )
  }

  @Test(arguments: ["rsync", "rclone", "rsync daemon", "rclone serve"])
  func followTheSourceWithTrueCountsAndAGuard(way: String) throws {
    let project = try Project(files: Mirrors.files)
    let (keys, server) = try source(way, in: project)
    try project.write(
      "freshet.yaml",
      "jobs: {j: {\(keys), folder: deep/out, delete_missing: true, exclude: [cache, '*.tmp']}}")
    #expect(
      try project.sync("j", RunOptions(isDry: true)).summary == "changed +3 ~0 -0" && !project.has("deep"))
    #expect(
      try project.sync().summary == "changed +3 ~0 -0"
        && project.tree("deep/out") == ["-d=3", "a=1", "sub/b c=2"])
    #expect(try project.sync().summary == "unchanged")
    try project.shell("echo 11 > in/a; echo 6 > in/g; rm -r in/sub; echo mine > deep/out/h.tmp")
    #expect(
      try project.sync().summary == "changed +1 ~1 -1"
        && project.tree("deep/out") == ["-d=3", "a=11", "g=6", "h.tmp=mine"])
    try project.shell("rm in/g")
    #expect(try project.sync().summary == "changed +0 ~0 -1")

    try project.shell("rm in/a in/-d")
    for _ in 1...2 {
      #expect(try project.sync().summary == "failed persist/guard" && project.tree("deep/out").count == 3)
    }
    #expect(
      try project.sync("j", RunOptions(allowsDelete: true)).summary == "changed +0 ~0 -2"
        && server?.isRunning != false)
  }

  @Test(arguments: ["rsync", "rclone"]) func removeNothingFromAFolderThatFreshetDidNotMake(tool: String)
    throws
  {
    let project = try Project(
      job: "via: \(tool), from: in/, folder: out", files: ["in/a": "1", "out/mine": "2"])
    #expect(try project.sync().summary == "changed +1 ~0 -0")
    try project.write(
      "freshet.yaml", "jobs: {j: {via: \(tool), from: in/, folder: out, delete_missing: true}}")
    #expect(
      try project.sync().complaint.contains("freshet didn't make") && project.tree() == ["a=1", "mine=2"])
    try project.shell("mv in unmounted")
    #expect(
      try project.sync("j", RunOptions(allowsDelete: true)).state == .failed && project.tree().count == 2)
  }

  @Test(arguments: ["rsync", "rclone"]) func aFullReadFindsAnEditThatKeptSizeAndTime(tool: String) throws {
    let project = try Project(job: "via: \(tool), from: in, folder: out", files: ["in/a": "1"])
    try project.sync()
    try project.shell("printf 2 > out/a; touch -r in/a out/a")
    #expect(
      try project.sync("j", RunOptions(isFull: true)).summary == "changed +0 ~1 -0"
        && project.tree() == ["a=1"])
  }

  @Test(arguments: ["rsync", "rclone"]) func aFileInAFoldersWayCountsAsRemoved(tool: String) throws {
    let project = try Project(
      job: "via: \(tool), from: in, folder: out, delete_missing: true",
      files: ["in/a/b": "1", "out/a": "mine"])
    #expect(try project.sync().summary == "failed persist/guard" && project.tree() == ["a=mine"])
    #expect(
      try project.sync("j", RunOptions(allowsDelete: true)).summary == "changed +1 ~0 -1"
        && project.tree() == ["a/b=1"])
  }

  @Test func rsyncGoesThroughARemoteShell() throws {
    let project = try Project(
      job: "from: 'host:in', folder: out, env: {RSYNC_RSH: sh rsh}",
      files: ["in/a": "1", "rsh": "shift; exec \"$@\""])
    #expect(try project.sync().summary == "changed +1 ~0 -0")
  }

  @Test func aMissingProgramIsNamedWithItsPackage() throws {
    let project = try Project(
      job: "via: rclone, from: in, folder: out, env: {PATH: /nonexistent}", files: ["in/a": "1"])
    #expect(
      try project.sync().complaint.contains("apt install rclone")
        && project.freshet("check").stderr.contains("apt install rclone"))
  }

  @Test(arguments: ["rsync", "rclone"]) func takeRsyncsPatternsWithEitherTool(tool: String) throws {
    let project = try Project(
      job: "via: \(tool), from: in, folder: out, delete_missing: true, exclude: ['[!k]*.tmp', 'cache/***']",
      files: ["in/a": "1", "in/k.tmp": "2", "in/cache/c": "3"])
    try project.sync()
    try project.write("out/my.tmp", "mine")
    #expect(try project.sync().summary == "unchanged" && project.tree() == ["a=1", "k.tmp=2", "my.tmp=mine"])
  }

  @Test(arguments: ["rsync", "rclone"]) func clearAwayWhatACrashLeftHalfWritten(tool: String) throws {
    let project = try Project(job: "via: \(tool), from: in, folder: out", files: ["in/a": "1"])
    try project.sync()
    try project.write("out/.freshet-staging/a.x1Yz9", "half")
    #expect(try project.sync().summary == "unchanged" && project.tree() == ["a=1"])
  }

  @Test func hearRcloneWhateverItsSettingsAndSayWhatItLeavesOut() throws {
    let project = try Project(
      job: "via: rclone, from: in, folder: out, env: {RCLONE_QUIET: 'true'}", files: ["in/a": "1"])
    project.environment["RCLONE_LOG_FILE"] = "rclone.log"
    try project.shell(#"echo 2 > $'in/caf\xe9'"#)
    let outcome = try project.sync()
    #expect(outcome.summary == "changed +1 ~0 -0" && outcome.warnings.joined().contains("not UTF-8"))
  }
}
