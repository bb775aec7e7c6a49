import HTTP
import Model
import OS
import TestSupport
import Testing

/// Passes https on a port of its own to a plain server, as a proxy in front of an API does.
private struct SecureFront {
  let process: Child

  init(for server: Server, in project: Project) throws {
    try project.write(
      "front.py",
      """
      import asyncio, ssl
      async def pipe(reader, writer):
          while data := await reader.read(65536):
              writer.write(data)
          writer.close()
      async def serve(reader, writer):
          back = await asyncio.open_connection("127.0.0.1", \(server.port))
          await asyncio.gather(pipe(reader, back[1]), pipe(back[0], writer))
      async def main():
          context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
          context.load_cert_chain("ca.pem", "key.pem")
          front = await asyncio.start_server(serve, "127.0.0.1", 0, ssl=context)
          print(front.sockets[0].getsockname()[1], flush=True)
          await front.serve_forever()
      asyncio.run(main())
      """)
    try project.shell(
      "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem"
    )
    let process = try Child(["python3", "front.py"], folder: project.folder)
    try eventually("it listens") { process.stdout.hasSuffix("\n") }
    self.process = process
  }

  var url: String { "https://127.0.0.1:\(process.stdout.trimmed)" }
}

@Suite struct Routes {
  @Test(arguments: [301, 302, 307, 308]) func aPostIsNeverSentToAnotherOriginAsAGet(status: Int) throws {
    let other = try Server { _ in "[1]" }
    let home = try Server { [away = other.url("/q")] _ in
      Server.Reply(status: status, headers: ["Location": away])
    }
    let outcome = try Project(from: home.url("/q"), "body: {a: 1}").sync()
    #expect(outcome.summary == "failed fetch/http" && outcome.complaint.contains(other.url("/q")))
    #expect(other.requests.isEmpty)
  }

  @Test func norIsItsNextPage() throws {
    let other = try Server { _ in "[2]" }
    let home = try Server { [away = other.url()] _ in
      Server.Reply("[1]", headers: ["Link": "<\(away)>; rel=next"])
    }
    #expect(try Project(from: home.url(), "body: {a: 1}").sync().state == .failed && other.requests.isEmpty)
  }

  @Test(arguments: [(303, "/r", "GET "), (302, "/r", "GET "), (302, "/q/", "POST x"), (301, "/r", "POST x")])
  func aPostBecomesAGetOnlyWhereItsAnswerLiesElsewhere(status: Int, path: String, sent: String) throws {
    let server = try Server {
      $0.path == "/q" ? Server.Reply(status: status, headers: ["Location": path]) : "[1]"
    }
    try Project(from: server.url("/q"), "body: x").sync()
    #expect(server.requests.map { "\($0.method) \($0.body)" } == ["POST x", sent])
  }

  @Test func theWayUpToHTTPSKeepsTheRequestAndLinksStayThere() throws {
    let project = try Project()
    let secure = try Server()
    let front = try SecureFront(for: secure, in: project)
    for status in [301, 302, 308] {
      secure.answer {
        $0.path == "/q"
          ? Server.Reply("[1]", headers: ["Link": "<http://\($0.headers["host"] ?? "")/2>; rel=next"]) : "[2]"
      }
      let plain = try Server { [there = front.url] in
        Server.Reply(status: status, headers: ["Location": there + $0.path])
      }
      try project.define(
        from: plain.url("/q"), "body: x, auth: {bearer: t}, headers: {A: b}, ca_file: ca.pem")
      #expect(try project.sync().state.isSuccess && project.rows() == ["1", "2"])
      #expect(
        secure.requests.map { [$0.method, $0.body, $0.headers["authorization"], $0.headers["a"]] }
          == Array(repeating: ["POST", "x", "Bearer t", "b"], count: 2))
    }
  }

  @Test func onlyTheSameServiceIsTakenForHTTPS() {
    let secured = ["http://h/b?c", "http://H:8443/b?c", "http://h:9000/b", "http://other/b"].map { link in
      URL("https://u:p@h:8443/a").flatMap { URL(link)?.secured(like: $0)?.text }
    }
    #expect(secured == ["https://h:8443/b?c", "https://h:8443/b?c", nil, nil])
  }

  @Test func aLoginStaysWithItsOriginAndOutOfTheState() throws {
    let other = try Server { _ in Server.Reply(status: 400) }
    let server = try Server { [away = other.url()] request in
      let origin = "http://\(request.headers["host"] ?? "")"
      return switch request.path {
      case "/0": Server.Reply(status: 302, headers: ["Location": origin + "/1"])
      case "/1": Server.Reply(records([1]), headers: ["Link": "<\(origin)/2>; rel=next"])
      case "/2": Server.Reply(records([2]), headers: ["Link": "</3>; rel=next"])
      default: Server.Reply(status: 302, headers: ["Location": away])
      }
    }
    for start in ["/0", "/2"] {
      let project = try Project(from: server.url(start).replacing("//", with: "//me:sesame@"), "key: id")
      let outcome = try project.sync()
      #expect(outcome.state == .failed && !outcome.complaint.contains("sesame"))
      #expect(
        try project.shell("grep -rl '/3' .freshet") != ""
          && project.shell("grep -rl sesame .freshet; true") == "")
    }
    #expect(
      server.requests.map { $0.headers["authorization"] }
        == Array(repeating: "Basic " + "me:sesame".base64, count: 6))
    #expect(other.requests.map { $0.headers["authorization"] } == [nil, nil])
  }

  @Test(arguments: [("", "s=1"), ("headers: {Cookie: mine=2}", "s=1; mine=2")])
  func cookiesLastThroughOneChainOnTheirOwnHost(keys: String, sent: String) throws {
    let other = try Server { _ in "[1]" }
    let server = try Server { [away = "http://localhost:\(other.port)/"] in
      $0.path == "/a"
        ? Server.Reply(
          status: 302,
          headers: ["Location": "/b", "Set-Cookie": "s=1; HttpOnly", "Set-Cookie": "t=1; Domain=localhost"])
        : Server.Reply(status: 302, headers: ["Location": away])
    }
    let project = try Project(from: server.url("/a"), keys)
    for _ in 1...2 { try project.sync() }
    let first = keys.isEmpty ? nil : "mine=2"
    #expect(server.requests.map { $0.headers["cookie"] } == [first, sent, first, sent])
    #expect(other.requests.map { $0.headers["cookie"] } == [nil, nil])
  }

  @Test func anInternationalHostNameIsFetched() throws {
    let server = try Server { _ in "[1]" }
    #expect(try Project(from: "http://bücher.localhost:\(server.port)/").sync().state == .changed)
    #expect(server.requests.map { $0.headers["host"] } == ["xn--bcher-kva.localhost:\(server.port)"])
  }
}
