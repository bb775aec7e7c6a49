import Bytes
import Model
import OS
import TestSupport
import Testing

@Suite struct KeepingFiles {
  @Test func aDownloadKilledMidwayResumesAndMatchesItsDigest() throws {
    let text = (1...200_000).map(String.init).joined(separator: " ")
    let server = try Server { request in
      guard let start = Int(request.headers["range"]?.filter(\.isNumber) ?? "") else {
        return Server.Reply(text, headers: ["ETag": "\"1\""], manner: .stalled(after: 500_000))
      }
      return Server.Reply(
        bytes: Array(text.utf8.dropFirst(start)), status: 206,
        headers: ["Content-Range": "bytes \(start)-\(text.utf8.count - 1)/\(text.utf8.count)"])
    }
    let project = try Project(
      "jobs: {j: {from: '\(server.url())', file: out/a, sha256: \(SHA256.hex(of: text))}}")
    let first = try project.start("sync")
    try eventually("half has arrived") { try project.shell("cat out/.*.part | wc -c") == "500000\n" }
    first.signal(9)
    #expect(
      try first.exitCode == -9
        && project.freshet("sync", "--json").json.elements[0]["bytes"].integer == text.utf8.count - 500_000)
    #expect(try project.read("out/a") == text && FileSystem.names(in: project.path("out")) == ["a"])
  }

  @Test func itemsShowEachStepAndCancelStopsThemAll() throws {
    let server = try Server {
      $0.path == "/list"
        ? "done\nheld\nmissing\nslow\n"
        : $0.path == "/missing"
          ? Server.Reply(status: 404)
          : Server.Reply(
            "12", headers: ["ETag": "\"1\""], manner: $0.path == "/slow" ? .stalled(after: 1) : .whole)
    }
    let project = try Project(
      "jobs: {j: {manifest: '\(server.url("/list"))', folder: out, every: 1h, filter: 'test $FRESHET_ITEM = done || sleep 999; cat'}, next: {run: touch followed, after: j}}"
    )
    let agent = try project.startAgent()
    try eventually("each is in its state") {
      try project.log("SELECT state FROM items ORDER BY name") == [
        #""filtered""#, #""downloaded""#, #""failed""#, #""new""#,
      ]
    }
    let status = try project.freshet("status", "j").stdout
    #expect(status.contains("missing") && status.contains("downloaded"))
    #expect(
      try project.freshet("cancel", "j").stdout.contains("cancelled")
        && FileSystem.names(in: project.path("out")) == ["done"])
    try eventually("what landed starts its follower") { project.has("followed") && agent.isRunning }
  }

  @Test func aWatchedPatternSeesNewAndCorrectedFiles() throws {
    let project = try Project(
      from: "in/**/*.csv", "source_column: file, watch: true, debounce: 50ms, every: 1h")
    try project.write("in/a.csv", "n\n1\n")
    let agent = try project.startAgent()
    for (step, rows) in [
      ("true", ["1"]), ("mkdir in/new; printf 'n\\n2\\n' > in/new/b.csv", ["1", "2"]),
      ("printf 'n\\n3\\n' > in/a.csv", ["2", "3"]), ("rm in/new/b.csv", ["3"]),
    ] {
      try project.shell(step)
      try eventually("`\(step)` has arrived") {
        try project.query("SELECT n FROM t ORDER BY n") == rows && agent.isRunning
      }
    }
  }

  @Test func aWatchedFolderIsFollowedAtAnyDepth() throws {
    let project = try Project(
      "jobs: {j: {from: in, folder: out, watch: true, debounce: 50ms, every: 1h}}", files: ["in/a": "1"])
    let agent = try project.startAgent()
    try eventually("the first run is over") { try project.count("runs WHERE state = 'changed'") == 1 }
    for text in ["2", "3"] {
      try project.shell("mkdir -p in/new/deep; printf \(text) > in/new/deep/b")
      try eventually("it has arrived") { try project.read("out/new/deep/b") == text && agent.isRunning }
    }
  }
}
