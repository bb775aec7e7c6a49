import HTTP
import Model
import OS
import TestSupport
import Testing

@Suite struct Accepted {
  static let pending = Server.Reply(#"{"status":"processing"}"#, status: 202)

  @Test(arguments: ["from: 'URL', table: t", "from: 'URL', file: out/a", "manifest: 'URL', folder: out"])
  func isNeverDataAndHoldsUpNoOtherJob(keys: String) throws {
    let server = try Server { $0.path == "/other" ? "[1]" : Accepted.pending }
    let project = try Project(
      "jobs: {j: {\(keys.replacing("URL", with: server.url()))}, k: {from: '\(server.url("/other"))', file: k}}"
    )
    let outcome = try project.sync()
    #expect(outcome.state == .deferred && outcome.requests == 4)
    #expect(try project.tree() == [] && !project.has("data.db") && project.sync("k").state == .changed)
  }

  @Test func isAskedAgainOrPutOffAsTheServerSays() throws {
    let replies = Locked([Accepted.pending, "[1]"])
    let server = try Server { _ in replies.withLock { $0.removeFirst() } }
    let project = try Project(from: server.url())
    #expect(try project.sync().state == .changed && project.rows() == ["1"])
    server.answer(with: Server.Reply("[]", status: 202, headers: ["Retry-After": "600"]))
    let outcome = try project.sync()
    #expect(outcome.requests == 1 && (outcome.resumeAt ?? Clock.now()) - Clock.now() > .minutes(9))
  }

  @Test func leavesAPartialDownloadToBeResumed() throws {
    let server = try Server()
    let project = try Project(job: "from: '\(server.url("/a"))', file: out/a")
    server.serve(["/a": "0123456789"], cuttingAt: 2)
    try project.sync()
    server.answer(with: Server.Reply("wait", status: 202, headers: ["Retry-After": "60"]))
    #expect(try project.sync().state == .deferred)
    server.serve(["/a": "0123456789"])
    #expect(try project.sync().bytes == 2 && project.tree() == ["a=0123456789"])
  }

  @Test func forOneFileOfAManifestLetsTheRestLand() throws {
    let server = try Server {
      $0.path == "/a"
        ? Server.Reply(status: 202, headers: ["Retry-After": "60"]) : $0.path == "/" ? "a\nb\nc" : "1"
    }
    let project = try Project(job: "manifest: '\(server.url())', folder: out, parallel: 1")
    #expect(try project.sync().state == .deferred && project.tree() == ["b=1", "c=1"])
  }

  @Test func isASuccessForAHook() throws {
    let server = try Server { _ in Accepted.pending }
    let project = try Project(job: "run: 'true', on_change: {post: '\(server.url())'}")
    let sync = try project.freshet("sync")
    #expect(try sync.exitCode == 0 && server.requests.count == 1 && project.count("failures") == 0)
  }
}

@Suite struct Codings {
  static func packed(_ script: String, in project: Project) throws -> [UInt8] {
    try project.shell("printf 'a\\n1\\n' | \(script) > packed")
    return try FileSystem.readBytes(project.path("packed"))
  }

  static func deflate(_ bits: Int) -> String {
    "python3 -c 'import sys, zlib; z = zlib.compressobj(wbits=\(bits)); sys.stdout.buffer.write(z.compress(sys.stdin.buffer.read()) + z.flush())'"
  }

  @Test(arguments: [
    (["gzip, gzip"], "gzip | gzip"), (["gzip", "X-GZIP"], "gzip | gzip"), (["gzip,aws-chunked"], "gzip"),
    (["deflate"], deflate(-15)), (["deflate"], deflate(15)), (["deflate, gzip"], deflate(-15) + " | gzip"),
    (["identity"], "cat"), (["UTF-8"], "cat"), (["none"], "cat"), (["aws-chunked"], "cat"),
    (["text/csv"], "cat"),
  ])
  func areUndoneInTurn(labels: [String], script: String) throws {
    let server = try Server()
    let project = try Project(job: "from: '\(server.url())', file: a")
    var reply = Server.Reply(bytes: try Codings.packed(script, in: project))
    reply.headers = labels.map { ("Content-Encoding", $0) }
    server.answer(with: reply)
    #expect(try project.sync().state == .changed && project.read("a") == "a\n1\n")
  }

  @Test(arguments: [
    ("br", "cat"), ("gzip, snappy", "gzip"), ("gzip, gzip", "gzip"),
    ("deflate", deflate(-15) + " | head -c 3"),
    ("aws-chunked", #"{ printf '4\r\n'; cat; printf '\r\n0\r\nx-amz-checksum-crc32:AAAA\r\n\r\n'; }"#),
  ])
  func thatCannotBeUndoneFail(label: String, script: String) throws {
    let server = try Server()
    let project = try Project(job: "from: '\(server.url())', file: a")
    server.answer(
      with: Server.Reply(bytes: try Codings.packed(script, in: project), headers: ["Content-Encoding": label])
    )
    #expect(try project.sync().state == .failed && !project.has("a"))
  }

  @Test(arguments: [("a.gz", "gzip, gzip", "gzip | gzip", "zcat"), ("a.bz2", "x-bzip2", "bzip2", "bzcat")])
  func ofTheFileItselfStay(name: String, label: String, script: String, unpack: String) throws {
    let server = try Server()
    let project = try Project(job: "from: '\(server.url("/" + name))', file: \(name)")
    server.answer(
      with: Server.Reply(bytes: try Codings.packed(script, in: project), headers: ["Content-Encoding": label])
    )
    #expect(try project.sync().state == .changed && project.shell("\(unpack) \(name)") == "a\n1\n")
  }
}

@Suite struct Limits {
  @Test(arguments: [
    Server.Reply(status: 429, headers: ["RateLimit": #""default";r=0;t=50"#]),
    Server.Reply(
      status: 429, headers: ["RateLimit": #""a";r=0;t=1, "b"; r=0; t=50"#, "RateLimit": #""c";r=3;t=900"#]),
    Server.Reply(status: 429, headers: ["RateLimit": "limit=100, remaining=0, reset=50"]),
    Server.Reply(
      #"{"message":"You have exceeded a secondary rate limit."}"#, status: 403,
      headers: ["X-RateLimit-Remaining": "9"]),
  ])
  func areWaitedFor(reply: Server.Reply) throws {
    let server = try Server { _ in reply }
    let outcome = try Project(from: server.url()).sync()
    let wait = (outcome.resumeAt ?? Clock.now()) - Clock.now()
    #expect(outcome.state == .deferred && outcome.requests == 1 && wait > .seconds(20) && wait <= .minutes(1))
  }

  @Test(
    arguments: [("PUT", 1), ("PATCH", 1), ("POST", 4)],
    [Server.Reply(status: 502), Server.Reply(manner: .reset)])
  func aRequestThatMayHaveActedIsNotSentAgain(method: (name: String, count: Int), reply: Server.Reply) throws
  {
    let server = try Server { _ in "[1]" }
    let project = try Project(from: server.url(), "method: \(method.name), body: x")
    // This leaves a connection open, on which libcurl would try again by itself.
    if method.count == 1 { try project.sync() }
    server.answer(with: reply)
    #expect(try project.sync().state == .failed && server.requests.count == method.count)
  }

  @Test func anETagFromModDeflateGetsIts304() throws {
    let server = try Server {
      $0.headers["if-none-match"]?.contains(#""5-a""#) == true
        ? Server.Reply(status: 304) : Server.Reply("[1]", headers: ["ETag": #""5-a-gzip""#])
    }
    let project = try Project(from: server.url())
    #expect(try [project.sync().bytes, project.sync().bytes] == [3, 0])
  }

  @Test(
    arguments: [404, 503],
    ["from: 'URL/a', file: out/a", "manifest: 'URL/list', folder: out, delete_missing: true"])
  func anIgnoredStatusIsNoNews(status: Int, keys: String) throws {
    let server = try Server()
    let project = try Project(
      job: keys.replacing("URL", with: server.url("")) + ", ignore_status: [404, 503]")
    server.serve(["/list": "a", "/a": "1"])
    try project.sync()
    server.answer { $0.path == "/list" ? "a\nnever" : Server.Reply(status: status) }
    #expect(try project.sync().summary == "unchanged" && project.tree() == ["a=1"])
    #expect(server.requests.count { $0.path == "/a" } == 1)
    server.answer(with: Server.Reply(status: 410))
    #expect(try project.sync().summary == "failed fetch/http")
  }
}
