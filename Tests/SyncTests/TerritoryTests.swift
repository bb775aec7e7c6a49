import Agent
import Config
import Model
import OS
import Sync
import TestSupport
import Testing

@Suite struct OwnFiles {
  static let others = """
    t: {from: rows.json, table: t, database: db/data.db}, f: {from: rows.json, file: kept},
    m: {from: in, folder: mirror}, n: {manifest: list, folder: shared}
    """

  @Test(arguments: [".", "here"]) func areNotAManifestsToWrite(folder: String) throws {
    let names = [
      "freshet.yaml", ".env", "db", "db/data.db", "db/data.db-wal", "db/data.db-journal", "db/data.db/x",
      ".freshet/runs.db",
      ".freshet/new", "kept", "mirror/a", "shared/theirs",
    ]
    let server = try Server { request in
      request.path == "/"
        ? Server.Reply((names + ["db/free", "shared/free"]).joined(separator: "\n")) : "evil"
    }
    let config = "jobs: {j: {manifest: '\(server.url())', folder: \(folder)}, \(OwnFiles.others)}"
    let project = try Project(config, files: ["shared/theirs": "1"])
    try project.shell("ln -s . here")
    #expect(try project.sync().complaint.hasPrefix("\(names.count) of \(names.count + 2) files failed"))
    #expect(try project.shell("grep -rl evil . | sort") == "./db/free\n./shared/free\n")
  }

  @Test func areKnownByWhereTheirLinksLead() throws {
    let project = try Project(
      job: "manifest: in/list, folder: out",
      files: ["in/list": "secrets", "in/secrets": "A=evil", "out/secrets": "A=1"])
    try project.sync("in/list", holding: "[]")
    try project.shell("ln -s out/secrets .env")
    #expect(try project.sync("in/list", holding: "secrets").complaint.contains("the env file"))
    #expect(try project.tree() == ["secrets=A=1"])
  }

  @Test func areNotAFileJobsThroughALinkMadeAfterTheConfigWasRead() throws {
    let project = try Project(job: "from: a, file: b", files: ["a": "1", ".env": "A=1"])
    let config = try Config.load(project.path("freshet.yaml"))
    try project.shell("ln -s .env b")
    let outcome = JobRunner().perform(
      Assignment(
        job: config.jobs[0], options: RunOptions(), resources: SharedResources(of: config, variables: [:]),
        stop: StopSignal()))
    #expect(try outcome.complaint.contains("the env file") && project.read(".env") == "A=1")
  }

  @Test func leaveRoomForOthersInAStateFolderThatTheUserChose() throws {
    let project = try Project(
      "state: .\njobs: {j: {manifest: in/list, folder: .}, k: {from: in/a, file: b}}",
      files: ["in/a": "1", "in/files.db": "2"])
    let outcome = try project.sync("in/list", holding: "a\nfiles.db")
    #expect(
      try outcome.changes.added == 1 && outcome.complaint.hasPrefix("1 of 2")
        && project.sync("k").state == .changed)
  }

  @Test(arguments: ["rsync", "rclone"], ["", ", delete_missing: true, exclude: ['!', '+ .env', '*.json']"])
  func areLeftAloneByAMirror(tool: String, keys: String) throws {
    let source = try Project(files: [
      "freshet.yaml": "evil", ".env": "evil", ".freshet/x": "evil", "k[1]": "evil", "a": "1",
    ])
    let project = try Project(
      """
      jobs: {j: {via: \(tool), from: '\(source.folder)', folder: .\(keys)},
        t: {from: rows.json, table: t, database: db/data.db}, f: {from: rows.json, file: 'k[1]'}}
      """, files: ["rows.json": "[1]", ".env": "A=1"])
    for job in ["t", "f"] { try project.sync(job) }
    let outcome = try project.sync("j", RunOptions(allowsDelete: true))
    #expect(outcome.summary == "changed +1 ~0 -0" && outcome.warnings.joined().contains("is left out"))
    #expect(try project.sync().summary == "unchanged" && project.shell("grep -rl evil .; true") == "")
    #expect(try project.query("SELECT * FROM t", in: "db/data.db") == ["1"] && project.read("k[1]") == "[1]")
  }

  @Test func areNotReachedThroughALinkInAMirror() throws {
    let project = try Project(
      job: "via: rclone, from: in, folder: out", files: ["in/up/.env": "A=evil", ".env": "A=1"])
    try project.shell("mkdir out; ln -s .. out/up")
    #expect(try project.sync().state == .failed && project.read(".env") == "A=1")
  }
}
