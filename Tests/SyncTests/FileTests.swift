import Bytes
import Model
import OS
import TestSupport
import Testing

extension Project {
  convenience init(job keys: String, files: [String: String] = [:]) throws {
    try self.init("jobs: {j: {\(keys)}}", files: files)
  }

  /// Hidden ones too, so that debris shows.
  func tree(_ name: String = "out") throws -> [String] {
    try FileSystem.files(under: path(name)).sorted().map { "\($0)=\(try read("\(name)/\($0)").trimmed)" }
  }
  func stamp(_ name: String) -> String? { FileSystem.status(of: path(name))?.stamp }
}

extension Server {
  /// Serves each path's text with an ETag, and answers conditional and range requests as nginx does.
  func serve(_ files: [String: String], cuttingAt cut: Int? = nil) {
    answer { request in
      guard let text = files[request.path] else { return Reply(status: 404) }
      let etag = "\"\(text.signature)\""
      if request.headers["if-none-match"] == etag { return Reply(status: 304) }
      let start =
        request.headers["if-range"] == etag ? Int(request.headers["range"]?.filter(\.isNumber) ?? "") : nil
      return Reply(
        String(text.dropFirst(start ?? 0)), status: start == nil ? 200 : 206,
        headers: ["ETag": etag, "Content-Range": "bytes \(start ?? 0)-\(text.count - 1)/\(text.count)"],
        manner: cut.map(Reply.Manner.cut) ?? .whole)
    }
  }
}

@Suite struct OneFile {
  @Test func isLeftAloneWhenUnchangedKeepsItsModeAndIsRestored() throws {
    let server = try Server()
    let project = try Project(job: "from: '\(server.url("/a"))', file: out/a")
    server.serve(["/a": "one"])
    #expect(try project.sync().summary == "changed +1 ~0 -0")
    try project.shell("chmod 640 out/a")
    let stamp = project.stamp("out/a")
    #expect(
      try project.sync().bytes == 0 && project.sync("j", RunOptions(isFull: true)).summary == "unchanged"
        && project.stamp("out/a") == stamp)
    server.serve(["/a": "two"])
    #expect(
      try project.sync("j", RunOptions(isDry: true)).summary == "changed +0 ~1 -0"
        && project.tree() == ["a=one"])
    #expect(try project.sync().summary == "changed +0 ~1 -0" && project.shell("stat -c %a out/a") == "640\n")
    for mishap in ["rm out/a", "cp -p out/a ref; printf owt > out/a; touch -r ref out/a"] {
      try project.shell(mishap)
      #expect(try project.sync().state == .changed && project.tree() == ["a=two"])
    }
    try project.shell("rm -r .freshet")
    #expect(try project.sync().summary == "unchanged")
  }

  @Test(arguments: [true, false]) func aWrongDigestLandsNothing(inSumsFile: Bool) throws {
    let server = try Server()
    let digest = SHA256.hex(of: "one")
    let project = try Project(
      job:
        "from: '\(server.url("/a.txt"))', file: out/a, filter: [tr, a-z, A-Z], sha256: '\(inSumsFile ? server.url("/SUMS") : digest)'"
    )
    for (text, summary) in [("one", "changed +1 ~0 -0"), ("two", "failed validate/data")] {
      server.serve(["/a.txt": text, "/SUMS": "\(SHA256.hex(of: ""))  other\n\(digest) *dist/a.txt\n"])
      #expect(try project.sync().summary == summary && project.tree() == ["a=ONE"])
    }
  }

  @Test func aGzipFileStaysCompressedButATransferCodingIsUndone() throws {
    let server = try Server()
    let project = try Project(
      "jobs: {j: {from: '\(server.url())', file: a.gz}, k: {from: '\(server.url())', file: a.txt}}")
    server.answer(
      with: Server.Reply(bytes: try project.gzipped("one"), headers: ["Content-Encoding": "gzip"]))
    for job in ["j", "k"] { try project.sync(job) }
    #expect(try project.shell("zcat a.gz; cat a.txt") == "oneone")
  }

  @Test(arguments: [
    Server.Reply(""), Server.Reply("<!DOCTYPE html>Log in", headers: ["Content-Type": "text/html"]),
    Server.Reply("new", manner: .cut(after: 1)),
  ])
  func aBadReplyNeverReplacesIt(reply: Server.Reply) throws {
    let server = try Server { _ in reply }
    let project = try Project(job: "from: '\(server.url())', file: out/a.csv", files: ["out/a.csv": "old"])
    #expect(try project.sync().state == .failed && project.tree() == ["a.csv=old"])
  }

  @Test func aLocalSourceIsCopied() throws {
    let project = try Project(job: "from: a, file: out/a")
    #expect(
      try ["1", "1", "2"].map { try project.sync("a", holding: $0).summary } == [
        "changed +1 ~0 -0", "unchanged", "changed +0 ~1 -0",
      ])
  }

  @Test(arguments: ["as asked", "changed", "whole", "wrong range", "other version", "unsatisfiable"])
  func aCutDownloadIsResumedButNeverSpliced(answer: String) throws {
    let (old, new) = ("0123456789abcdefghij", "ABCDEFGHIJKLMNOPQRST")
    let server = try Server()
    let project = try Project(job: "from: '\(server.url("/a"))', file: out/a")
    server.serve(["/a": old], cuttingAt: 2)
    #expect(try project.sync().state == .failed && !project.has("out/a"))
    let odd: [String: Server.Reply] = [
      "wrong range": Server.Reply(
        String(old.dropFirst(3)), status: 206, headers: ["Content-Range": "bytes 3-19/20"]),
      "other version": Server.Reply(
        String(new.dropFirst(8)), status: 206, headers: ["Content-Range": "bytes 8-19/20", "ETag": "\"new\""]),
      "unsatisfiable": Server.Reply(status: 416), "whole": Server.Reply(new),
    ]
    if let reply = odd[answer] {
      server.answer { $0.headers["range"] == nil ? Server.Reply(new) : reply }
    } else {
      server.serve(["/a": answer == "changed" ? new : old])
    }
    #expect(
      try project.sync().state == .changed && project.tree() == ["a=" + (answer == "as asked" ? old : new)])
    #expect(server.requests[0].headers["range"] == "bytes=8-")
  }

  @Test func aWeakETagIsNotResumedFrom() throws {
    let server = try Server { _ in
      Server.Reply("0123456789", headers: ["ETag": "W/\"1\""], manner: .cut(after: 4))
    }
    let project = try Project(job: "from: '\(server.url())', file: out/a")
    try project.sync()
    #expect(try server.requests.allSatisfy { $0.headers["range"] == nil } && project.tree() == [])
  }
}

@Suite struct Manifests {
  @Test(arguments: [true, false]) func theStartOfAFileGoesOnceItIsNoLongerNamed(hadLanded: Bool) throws {
    let server = try Server()
    let project = try Project(job: "manifest: '\(server.url("/list"))', folder: out")
    server.serve(["/list": "a\nb\n", "/a": "1", "/b": "2"])
    if hadLanded { try project.sync() }
    server.answer { request in
      request.path == "/b"
        ? Server.Reply("longer", headers: ["ETag": "\"b\""], manner: .cut(after: 2))
        : request.path == "/a" ? "1" : "a\nb\n"
    }
    #expect(try project.sync().state == .failed && project.tree().contains { $0.hasSuffix(".part=lo") })
    server.serve(["/list": "a\n", "/a": "1"])
    #expect(
      try project.sync().summary == "unchanged" && project.tree() == (hadLanded ? ["a=1", "b=2"] : ["a=1"]))
  }
  static let (one, two) = (SHA256.hex(of: "1"), SHA256.hex(of: "2"))

  @Test(arguments: [
    #"{"a b": "a%20b", "sub/c": "/d/sub/c"}"#,
    #"[{"name":"a b","url":"a b","sha256":"\#(one)"},{"url":"sub/c"}]"#,
    "# list\r\na%20b?x=1\r\n\r\nsub/c\r\n",
    "\(one)  a b\n\(two) *./sub/c\n", "SHA256 (a b) = \(one)\nSHA256 (sub/c) = \(two)\n",
    """
    <?xml version="1.0"?><!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "PropertyList-1.0.dtd">
    <plist version="1.0"><dict> <key>a b</key><string>a%20b</string> <key>sub/c</key><string>sub/c</string> </dict></plist>
    """,
  ])
  func everyFormIsRead(manifest: String) throws {
    let server = try Server()
    server.serve(["/d/list": manifest, "/d/a%20b": "1", "/d/sub/c": "2"])
    let project = try Project(job: "manifest: '\(server.url("/d/list"))', folder: out")
    #expect(try project.sync().summary == "changed +2 ~0 -0" && project.tree() == ["a b=1", "sub/c=2"])
    let again = try project.sync()
    #expect(again.summary == "unchanged" && again.bytes == manifest.utf8.count)
    if manifest.contains(Manifests.two) { #expect(again.requests == 1) }
  }

  @Test func aListingWithAFolderIsRefused() throws {
    let project = try Project(
      job: "manifest: list, folder: out", files: ["list": #"[{"name":"sub","type":"directory"}]"#])
    #expect(try project.sync().complaint.contains("is a folder") && !project.has("out/sub"))
  }

  @Test func oneBadFileStopsNothingAndOnlyItIsFetchedAgain() throws {
    let server = try Server()
    let list = [("a", "a", Manifests.one), ("copy", "a", Manifests.one), ("b", "b", Manifests.two)].map {
      JSON(["name": $0, "url": $1, "sha256": $2])
    }.json.text
    let project = try Project(job: "manifest: '\(server.url("/list"))', folder: out")
    server.serve(["/list": list, "/a": "1", "/b": "damaged"])
    let outcome = try project.sync()
    #expect(
      outcome.state == .failed && outcome.changes.added == 2
        && outcome.complaint.hasPrefix("1 of 3 files failed; b: its SHA-256"))
    #expect(try server.targets.sorted() == ["/a", "/b", "/list"] && project.tree() == ["a=1", "copy=1"])
    server.serve(["/list": list, "/a": "1", "/b": "2"])
    #expect(try project.sync().summary == "changed +1 ~0 -0" && server.targets == ["/list", "/b"])
  }

  @Test func downloadsGoOnWhileAFileIsFiltered() throws {
    let names = (1...30).map(String.init)
    let project = try Project()
    let server = try Server { [folder = project.folder] request in
      if request.path == "/list" { return Server.Reply(names.joined(separator: "\n")) }
      // The second download waits for the first filter, and every filter for the last download.
      if request.path == "/2" {
        try? eventually("a filter runs") { FileSystem.exists(folder + "/filtering") }
      }
      if request.path == "/30" { _ = try? File(creating: folder + "/all") }
      return "x"
    }
    try project.write(
      "freshet.yaml",
      "jobs: {j: {manifest: '\(server.url("/list"))', folder: out, parallel: 1, timeout: 50s, filter: 'touch filtering; until test -e all; do sleep 0.02; done; cat; echo $FRESHET_ITEM'}}"
    )
    #expect(try project.sync().summary == "changed +30 ~0 -0" && project.read("out/7") == "x7\n")
  }

  @Test func nothingIsWrittenOutsideTheFolderOrReadFromThisMachine() throws {
    let server = try Server()
    let project = try Project(
      job: "manifest: '\(server.url("/list"))', folder: out", files: ["elsewhere/kept": "mine"])
    try project.shell("mkdir out; ln -s ../elsewhere out/link; ln -s ../elsewhere/kept out/direct")
    let names = ["../x", project.path("y"), "a/../../z", "link/new", "direct", "", "good"]
    server.serve([
      "/list": JSON.object(
        names.map { JSON.Member($0, "/a".json) } + [
          JSON.Member("local", "file://\(project.path("elsewhere/kept"))".json)
        ]
      ).text, "/a": "1",
    ])
    let outcome = try project.sync()
    #expect(outcome.complaint.hasPrefix("7 of 8 files failed") && outcome.changes.added == 1)
    #expect(
      try project.tree("elsewhere") == ["kept=mine"]
        && !["x", "y", "z", "out/local"].contains(where: project.has))
  }

  @Test func onlyItsOwnFilesAreRemovedAndOnlyWithinTheGuard() throws {
    let project = try Project(
      job: "manifest: in/list, folder: out, delete_missing: true, exclude: '*.tmp'",
      files: ["in/a": "1", "in/sub/b": "2", "in/same": "3", "out/same": "3", "out/mine": "4"])
    try project.sync("in/list", holding: "a\nsub/b\nsame\nsub/x.tmp\n")
    for (list, cause) in [("[]", "would empty"), (#"{"error":"quota"}"#, "1 of 1 file failed")] {
      #expect(try project.sync("in/list", holding: list).complaint.contains(cause))
    }
    #expect(
      try project.sync("in/list", holding: "a\n").summary == "changed +0 ~0 -1"
        && project.tree() == ["a=1", "mine=4", "same=3"] && !project.has("out/sub"))
  }

  @Test func partsThatWereAbandonedLongAgoAreRemoved() throws {
    let project = try Project(
      job: "manifest: list, folder: out",
      files: ["a": "1", "out/.freshet-1.part": "old", "out/.freshet-2.part": "new"])
    try project.shell("touch -d '3 days ago' out/.freshet-1.part")
    try project.sync("list", holding: "a")
    #expect(try project.tree() == [".freshet-2.part=new", "a=1"])
  }

  @Test func credentialsGoOnlyToTheManifestsOrigin() throws {
    let other = try Server { _ in "2" }
    let home = try Server { [away = other.url("/b")] in $0.path == "/list" ? "a\n\(away)" : "1" }
    try Project(job: "manifest: '\(home.url("/list"))', folder: out, auth: {bearer: t}").sync()
    #expect(
      (home.requests + other.requests).map { $0.headers["authorization"] } == ["Bearer t", "Bearer t", nil])
  }
}

@Suite struct Sizes {
  @Test(arguments: [
    "run: yes, table: t", "from: big.gz, table: t", "from: big.gz, file: a, filter: zcat",
    "from: 'URL', table: t", "from: 'URL', file: a",
  ])
  func aReplyThatGrowsPastMaxSizeIsRefused(keys: String) throws {
    let server = try Server()
    let project = try Project(job: keys.replacing("URL", with: server.url()) + ", max_size: 1MB")
    try project.shell("head -c 20000000 /dev/zero | gzip > big.gz")
    server.answer(
      with: Server.Reply(
        bytes: try FileSystem.readBytes(project.path("big.gz")), headers: ["Content-Encoding": "gzip"]))
    #expect(
      try project.sync().complaint.contains("`max_size`") && !project.has("a") && !project.has("data.db"))
  }
}
