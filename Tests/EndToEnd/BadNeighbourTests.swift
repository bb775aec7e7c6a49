import Dispatch
import Glibc
import Model
import OS
import SQLite
import TestSupport
import Testing

/// The agent's side of what `FairnessTests` decides in virtual time. Each waits for something that
/// would not come at all, within the test's patience, if one job held up the rest.
@Suite struct BesideABadNeighbour {
  func jobs(_ count: Int, _ job: (Int) -> String) -> String {
    (1...count).map { "  bad\($0): \(job($0))\n" }.joined()
  }

  @Test func aRunOnAStallingOriginMakesWay() throws {
    let dead = try Server { _ in Server.Reply("[1]", manner: .stalled(after: 1)) }
    let project = try Project(
      "jobs:\n" + jobs(6) { "{from: '\(dead.url())', table: t\($0)}" }
        + "  well: {run: 'true', cron: '0 0 29 2 *'}")
    let agent = try project.startAgent()
    try eventually("the origin has every session") { dead.requests.count == 3 }
    let status = try project.freshet("status").stdout
    #expect(status.contains("3 jobs waiting for a session") && status.contains(" late "), "\(status)")
    #expect(try project.metric(#"job_session_wait_seconds{name="bad6"}"#) ?? 0 > 0)
    #expect(try project.freshet("sync", "well").exitCode == 0)
    #expect(
      try project.log("SELECT job, state, warnings FROM runs WHERE job != 'well' AND state != 'running'") == [
        #""bad3","interrupted","it gave its session to well, which had to wait, and starts again""#
      ])
    #expect(agent.isRunning)
  }

  @Test func oneOfThreeOriginsThatFallSilentMakesWayAndStillLands() throws {
    let servers = try (1...3).map { _ in try Server { _ in "[1]" } }
    let never = "cron: '0 0 29 2 *'"
    let project = try Project(
      "jobs:\n" + jobs(3) { "{from: '\(servers[$0 - 1].url())', table: t\($0), \(never)}" }
        + "  well: {run: 'true', \(never)}")
    let agent = try project.startAgent()
    try eventually("they are known to be quick") {
      try project.freshet("sync", "--json", "bad1", "bad2", "bad3").json.elements.count {
        $0["seconds"].real ?? 9 < 2
      } == 3
    }
    for server in servers { server.answer(with: Server.Reply("[1, 2]", manner: .stalled(after: 2))) }
    let sync = try project.start("sync", "bad1", "bad2", "bad3")
    try eventually("they have every session") { servers.allSatisfy { $0.requests.count == 1 } }
    for server in servers { server.answer(with: "[1, 2]") }
    #expect(try project.freshet("sync", "well").exitCode == 0)
    #expect(try project.log("SELECT job FROM runs WHERE state = 'interrupted'") == [#""bad3""#])
    try eventually("its second try has landed") {
      try project.count("runs WHERE job = 'bad3' AND state = 'changed'") == 2
    }
    #expect(try project.count("runs WHERE state = 'running'") == 2 && sync.isRunning && agent.isRunning)
  }

  @Test func aRunThatWaitsForALockMakesWayAndStillLands() throws {
    let project = try Project(
      "jobs:\n" + jobs(6) { "{from: a.json, table: t\($0), every: 1h}" }
        + "  well: {run: 'echo [1]', table: t, database: other.db, every: 1h}", files: ["a.json": "[1]"])
    try project.freshet("sync")
    let agent = try project.startAgent()
    try project.write("a.json", "[1, 2]")
    let lock = try Database(path: project.path("data.db"))
    let sync = try lock.writing {
      let sync = try Child(
        [Child.freshet, "sync", "--json"] + (1...6).map { "bad\($0)" }, folder: project.folder,
        environment: project.environment)
      try eventually("they have every session") { try project.count("runs WHERE state = 'running'") == 3 }
      #expect(try project.freshet("sync", "well").exitCode == 0)
      return sync
    }
    #expect(try project.count("runs WHERE state = 'interrupted'") == 1)
    #expect(
      try sync.exitCode == 0
        && sync.json.elements.map { $0["added"].integer } == Array(repeating: 1, count: 6))
    #expect(agent.isRunning)
  }

  @Test func soDoesOneThatWaitsForPostgres() throws {
    let project = try Project.$usualServer.withValue(PostgresServer.shared()) {
      try Project(
        "jobs:\n" + jobs(6) { "{from: a.json, table: t\($0), every: 1h}" }
          + "  well: {run: 'true', every: 1h}",
        files: ["a.json": "[1]"])
    }
    #expect(try project.freshet("sync").exitCode == 0)
    let agent = try project.startAgent()
    try project.write("a.json", "[1, 2]")
    try project.execute("BEGIN; LOCK TABLE t1, t2, t3, t4, t5, t6 IN SHARE MODE")
    let sync = try Child(
      [Child.freshet, "sync"] + (1...6).map { "bad\($0)" }, folder: project.folder,
      environment: project.environment)
    try eventually("they have every session") { try project.count("runs WHERE state = 'running'") == 3 }
    #expect(try project.freshet("sync", "well").exitCode == 0)
    try project.execute("COMMIT")
    #expect(
      try sync.exitCode == 0 && project.count("runs WHERE state = 'interrupted'") == 1 && agent.isRunning)
  }

  @Test func aHookThatHangsHoldsUpOnlyItsOwnLine() throws {
    let hanging = try Server { _ in Server.Reply("x", manner: .stalled(after: 0)) }
    let alerts = try Server { _ in "ok" }
    let project = try Project(
      """
      jobs:
        slow: {run: "true", every: 20ms, on_change: "until test -e go; do sleep 0.02; done; rm go; echo slow >> log"}
        stuck: {run: "true", every: 1h, on_change: {post: "\(hanging.url())"}}
        posts: {run: "false", cron: "0 0 29 2 *", on_failure: {post: "\(alerts.url())"}}
        runs: {run: "true", cron: "0 0 29 2 *", on_change: echo runs >> log}
      """)
    let agent = try project.startAgent()
    try eventually("there is a backlog") {
      try hanging.requests.count == 1 && project.count("pending_hooks") > 10
    }
    #expect(try project.freshet("status").stdout.contains("a backlog of"))
    #expect(try project.metric(#"job_hook_backlog{name="slow"}"#) ?? 0 > 9)
    #expect(try project.freshet("sync", "posts").exitCode == 1 && alerts.requests.count == 1)
    #expect(try project.count("failures WHERE stage = 'hook'") == 0)

    let sync = try project.start("sync", "runs")
    try eventually("its hook is due") { try project.count("pending_hooks WHERE job = 'runs'") == 1 }
    try project.write("go", "")
    #expect(try sync.exitCode == 0 && project.read("log") == "slow\nruns\n" && agent.isRunning)
  }

  @Test func aWaitForAnotherJobsTokenEndsOnTimeout() throws {
    let server = try Server { _ in Server.Reply("{}", manner: .stalled(after: 0)) }
    let auth = "auth: {oauth2: {token_url: '\(server.url("/token"))', client_id: a, client_secret: secret}}"
    let project = try Project(
      """
      jobs:
        first: {from: "\(server.url())", table: a, \(auth)}
        second: {from: "\(server.url())", table: b, timeout: 300ms, cron: "0 0 29 2 *", \(auth)}
      """)
    let agent = try project.startAgent()
    try eventually("the token is asked for") { server.requests.count == 1 }
    #expect(try project.freshet("sync", "second").stderr.contains("timed out after 300ms, with no data"))
    #expect(
      try project.log("SELECT state FROM runs WHERE job = 'first'") == [#""running""#] && agent.isRunning)
  }
}
