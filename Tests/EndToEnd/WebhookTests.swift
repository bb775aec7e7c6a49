import Glibc
import Model
import OS
import TestSupport
import Testing

@Suite struct TakingWebhooks {
  let port: Int
  let project: Project

  /// GitHub's documentation gives this signature for this secret and the body `Hello, World!`.
  static let secret = "It's a Secret to Everybody"
  static let signature =
    "X-Hub-Signature-256: sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"

  init() throws {
    port = try freePort()
    project = try Project(
      """
      listen: \(port)
      listen_token: pages
      defaults: {cron: "0 0 29 2 *"}
      jobs:
        a: {run: 'echo "$SECRET"', webhook: "${SECRET}"}
        "b é": {run: "true", webhook: "x+y/z="}
        c: {run: "true", webhook: "${SECRET}"}
        plain: {run: "true"}
      """, files: [".env": "SECRET=\"\(Self.secret)\"\n"])
  }

  func post(_ path: String, _ options: String...) throws -> String {
    let words = options.map(\.quotedForShell).joined(separator: " ")
    return try project.shell(
      "curl -s --noproxy '*' --max-time 60 -o /dev/null -w '%{http_code}' -X POST \(words) '127.0.0.1:\(port)/hooks/\(path)' || true"
    )
  }

  func runs() throws -> Int { try project.count("runs WHERE cause = 'webhook' AND state = 'changed'") }

  @Test func eachWayToShowTheSecretStartsTheJob() throws {
    let agent = try project.startAgent()
    try awaitListener(at: port)
    let calls: [() throws -> String] = [
      { try post("a", "-H", "Authorization: Bearer \(Self.secret)", "-H", "Host: proxy.example") },
      { try post("a", "-H", "X-Gitlab-Token: \(Self.secret)", "-d", "{}") },
      { try post("a?token=\(Self.secret.percentEncoded)") },
      { try post("a", "-H", Self.signature, "-d", "Hello, World!") },
      { try post("a", "-H", Self.signature, "-H", "Transfer-Encoding: chunked", "-d", "Hello, World!") },
      { try post("a", "-H", Self.signature, "-d", "payload=Hello%2C+World%21") },
      { try post("b%20%C3%A9?token=x+y/z=") },
    ]
    for (earlier, call) in calls.enumerated() {
      #expect(try call() == "202")
      try eventually("the job has run") { try runs() == earlier + 1 }
    }
    let shown = try [["status", "a"], ["runs", "--json"], ["check"], ["status", "b é"]].map {
      try project.freshet($0).stdout
    }
    #expect(!(shown.joined() + agent.stderr).contains("Everybody") && !shown.joined().contains("x+y"))
    #expect(shown[0].contains("/hooks/a"))
  }

  @Test func aFormThatGiteaSignsMayComeInPieces() throws {
    let agent = try project.startAgent()
    try awaitListener(at: port)
    try project.write("payload", String(repeating: #"{"é": "1 + 1 & 100%"}"#, count: 20_000))
    let code = try project.shell("openssl dgst -r -sha256 -hmac 'x+y/z=' payload").prefix(64)
    #expect(
      try post(
        "b%20%C3%A9", "-H", "X-Hub-Signature-256: sha256=\(code)", "--data-urlencode", "payload@payload")
        == "202")
    #expect(agent.isRunning)
  }

  @Test func aRefusedRequestStartsNothing() throws {
    let agent = try project.startAgent()
    try awaitListener(at: port)
    try project.shell("truncate -s \((25 << 20) + 1) large; truncate -s \(25 << 20) largest")
    let (right, pages) = ("X-Gitlab-Token: \(Self.secret)", "Authorization: Bearer pages")
    #expect(
      try [
        post("a"), post("a?token="), post("a?token"), post("a?token=It"), post("a?token=x+y/z="),
        post("a", "-H", pages),
        post("a", "-H", Self.signature, "-d", "Hello, World"),
        post("a", "-H", "X-Hub-Signature-256: sha256="),
        post("plain?token="), post("nothing"),
      ].allSatisfy { $0 == "401" })
    #expect(
      try [post("plain", "-H", pages), post("nothing", "-H", pages), post("", "-H", pages)].allSatisfy {
        $0 == "404"
      })
    #expect(try post("a", "-H", right, "-X", "GET") == "405")
    #expect(try post("a", "-H", right, "-T", "large") == "413")
    #expect(try post("a", "-H", right, "-T", "large", "-H", "Transfer-Encoding: chunked") == "413")
    #expect(try post("a", "-H", right, "-T", "/dev/zero", "-H", "Transfer-Encoding: chunked") != "202")
    #expect(try post("a", "-H", right, "-H", "Content-Length: 9", "-d", "cut", "--max-time", "0.3") == "000")

    try eventually("it says so") { agent.stderr.contains("a: a call was refused; it didn't show") }
    #expect(agent.stderr.ranges(of: "refused").count == 1)

    try project.write(".env", "SECRET=\n")
    #expect(try post("a?token=") == "401" && post("a", "-H", right) == "401" && post("c") == "401")
    #expect(try project.freshet("check").stderr.contains("`webhook` is empty"))
    try eventually("it says why") { agent.stderr.contains("c: a call was refused; `webhook` is empty") }
    #expect(try project.count("runs") == 0 && project.count("jobs WHERE webhook_owed") == 0)

    try project.write(".env", "SECRET=new\n")
    let before = try agent.figure("VmHWM")
    #expect(try post("a?token=new", "-T", "largest", "-H", Self.signature) == "202")
    try eventually("the job has run") { try runs() == 1 }
    #expect(try agent.figure("VmHWM") - before < 15 << 10)
  }

  @Test func aCallThatWasTakenOutlivesAKill() throws {
    var agent = try project.startAgent()
    try awaitListener(at: port)
    try project.freshet("pause", "b é")
    #expect(try post("b%20%C3%A9?token=x+y/z=") == "202")
    try eventually("it is owed") { try project.count("jobs WHERE webhook_owed") == 1 }
    agent.signal(SIGKILL)
    _ = try agent.exitCode
    agent = try project.startAgent()
    #expect(try project.count("runs") == 0)
    try project.freshet("resume", "b é")
    try eventually("the job has run") { try runs() == 1 && agent.isRunning }
  }

  @Test(arguments: [
    ("jobs: {a: {run: x, webhook: s}}", "needs `listen`"),
    ("listen: 1\njobs: {a: {run: x, webhook: true}}", "must be the secret"),
    ("listen: 1\njobs: {a: {run: x, webhook: 'https://h/'}}", "on_change: {post: URL}"),
    ("listen: 1\njobs: {a: {run: x, webhook: ''}}", "`webhook` must be text"),
  ]) func aMistakeIsNamed(config: String, wording: String) throws {
    let check = try Project(config).freshet("check")
    #expect(try check.exitCode == 2 && check.stderr.contains(wording))
  }
}
