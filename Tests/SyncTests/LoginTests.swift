import Model
import OS
import TestSupport
import Testing

@Suite struct RefreshTokens {
  @Test func aRotatedTokenIsSharedAndWinsUntilTheConfigsValueChanges() throws {
    let api = try TokenServer()
    let project = try Project(
      "jobs: {\(api.job("a")), \(api.job("b", more: "scope: other"))}",
      files: [".env": "LOGIN=refresh-token-0"])
    for name in ["a", "a", "b"] { #expect(try project.sync(name).state.isSuccess) }
    project.restart()
    #expect(try project.sync("a", RunOptions(isDry: true)).state.isSuccess)
    project.restart()
    #expect(try project.sync("a").state.isSuccess)
    try project.write(".env", "LOGIN=new-login")
    #expect(try project.sync("a").state.isSuccess)
    #expect(api.presented == (0...3).map { "refresh-token-\($0)" } + ["new-login"])
    #expect(try project.shell("find .freshet/saved-secrets -perm /077") == "")
    #expect(
      api.server.requests[0].body == "grant_type=refresh_token&refresh_token=refresh-token-0&client_id=c")
  }

  @Test func aRunThatIsStoppedLeavesTheTradeToEnd() throws {
    let api = try TokenServer()
    let project = try Project("jobs: {\(api.job("j"))}", files: [".env": "LOGIN=refresh-token-0"])
    api.letReplies(go: false)
    let stop = StopSignal()
    let run = Errand { try project.sync(stop: stop).summary }
    try eventually("the token is spent") { api.presented.count == 1 }
    stop.raise(.timedOut)
    #expect(try run.value(until: StopSignal()) == "failed fetch/timeout")
    api.letReplies(go: true)
    #expect(try project.sync().state == .changed && api.presented == ["refresh-token-0", "refresh-token-1"])
  }

  @Test func aRefusedTokenIsPresentedOnceAndNotShown() throws {
    let api = try TokenServer()
    let project = try Project(
      "jobs: {\(api.job("j", more: "client_secret: s3cret"))}", files: [".env": "LOGIN=refresh-token-0"])
    try project.sync()
    try project.shell("mv .freshet/saved-secrets kept")
    project.restart()
    let lost = try project.sync()
    #expect(
      lost.summary == "failed fetch/auth" && lost.complaint.contains("state folder is lost")
        && api.presented.count == 2)
    try project.shell("sed -i s/token-1/token-7/ kept/*; cp kept/* .freshet/saved-secrets")
    let revoked = try project.sync()
    #expect(revoked.complaint.contains("*** is spent") && revoked.complaint.contains("log in again"))
  }

  @Test func noTokenIsSpentUnlessTheNextCanBeSaved() throws {
    let api = try TokenServer()
    let project = try Project(
      "jobs: {\(api.job("j"))}", files: [".env": "LOGIN=refresh-token-0", ".freshet/saved-secrets": "a file"])
    #expect(try project.sync().summary == "failed fetch/storage" && api.presented == [])
  }

  @Test func aReplyThatIsNotUnderstoodIsKept() throws {
    let server = try Server { _ in "access_token=a&refresh_token=the-next" }
    let project = try Project(
      from: server.url(),
      "auth: {oauth2: {token_url: \"\(server.url())\", client_id: c, refresh_token: first-one}}")
    let complaint = try project.sync().complaint
    #expect(complaint.contains("is kept in") && !complaint.contains("the-next"))
    #expect(try project.shell("cat .freshet/saved-secrets/*.reply").hasSuffix("the-next"))
  }

  @Test func aRequestThatBreaksOffIsNotSentAgain() throws {
    let server = try Server { _ in Server.Reply(manner: .reset) }
    let project = try Project(
      from: server.url(), "auth: {oauth2: {token_url: \"\(server.url())\", client_id: c, refresh_token: r}}")
    #expect(try project.sync().summary == "failed fetch/network" && server.requests.count == 1)
  }

  @Test(arguments: ["", "refresh_token: lasting,"]) func paramsAreMoreFieldsOfTheForm(grant: String) throws {
    let server = try Server { $0.path == "/token" ? #"{"access_token":"a"}"# : "[1]" }
    let project = try Project(
      from: server.url(),
      "auth: {oauth2: {token_url: \"\(server.url("/token"))\", client_id: c, client_secret: s, \(grant) params: {audience: a&b}}}"
    )
    for _ in 0..<2 {
      #expect(try project.sync().state.isSuccess)
      project.restart()
    }
    let forms = server.requests.filter { $0.path == "/token" }
    #expect(
      forms.map { [$0.field("audience"), $0.field("refresh_token")] }
        == Array(repeating: ["a&b", grant.isEmpty ? nil : "lasting"], count: 2))
  }
}

@Suite struct TokensFromCommands {
  private let counter = #"'echo >> count; echo "minted-$(wc -l < count)"'"#

  @Test func itIsKeptUntilA401AndStaysAtHome() throws {
    let other = try Server { _ in "[1]" }
    let server = try Server { _ in Server.Reply(status: 302, headers: ["Location": other.url()]) }
    let project = try Project(from: server.url(), "auth: {command: \(counter), header: X-Key}")
    for _ in 0..<2 { #expect(try project.sync().state.isSuccess) }
    #expect(
      server.requests.map { $0.headers["x-key"] } == ["minted-1", "minted-1"]
        && other.requests[0].headers["x-key"] == nil)
    server.answer { Server.Reply("not \($0.headers["x-key"] ?? "")", status: 401) }
    let refused = try project.sync()
    #expect(
      server.requests.map { $0.headers["x-key"] } == ["minted-1", "minted-2"]
        && refused.complaint.contains("not ***"))
  }

  @Test func orForItsTTL() throws {
    let server = try Server { _ in "[1]" }
    let project = try Project(from: server.url(), "auth: {command: \(counter), ttl: 20ms}")
    try eventually("it is asked again") {
      try project.sync().state.isSuccess
        && server.requests.last?.headers["authorization"] == "Bearer minted-2"
    }
  }

  @Test(arguments: [
    ("true", "printed nothing"), ("echo the-token-1; echo more", "more than one line"),
    ("yes", "more than 64"),
    ("echo the-token-1; echo no the-token-1 >&2; exit 4", "exited with code 4: no ***"),
  ])
  func oneThatGivesNoTokenSendsNothing(script: String, words: String) throws {
    let server = try Server { _ in "[1]" }
    let outcome = try Project(from: server.url(), "auth: {command: '\(script)'}").sync()
    #expect(
      outcome.summary == "failed fetch/auth" && outcome.complaint.contains(words) && server.requests.isEmpty)
    #expect(!(outcome.complaint + (outcome.output ?? "")).contains("the-token"))
  }
}
