import Agent
import Config
import Formats
import Glibc
import Model
import OS
import TestSupport
import Testing

@Suite struct Hooks {
  @Test func runOneAtATimeInOrderOutsideThePoolAndSyncWaitsForThem() throws {
    let project = try Project(
      """
      sessions: 1
      defaults:
        on_change: echo "$FRESHET_JOB $FRESHET_EVENT" >> log; until test -e both; do sleep 0.02; done; cat > $FRESHET_JOB.json; echo end >> log
        on_success: echo "$FRESHET_JOB $FRESHET_EVENT" >> log; exit 7
      jobs:
        a: {run: "echo [1,2]", table: t}
        b: {run: touch both, after: a}
      """)
    let sync = try project.freshet("sync", "a")
    #expect(try sync.exitCode == 0 && sync.stderr.contains("on_success: the command exited with code 7"))
    let log = try project.read("log").lines
    #expect(log.prefix(2) == ["a change", "end"] && log.count == 7)
    #expect(log.firstIndex(of: "b change").map { log[$0 + 1] } == "end", "nothing overlaps")
    for job in ["a", "b"] {
      #expect(log.filter { $0.hasPrefix(job) } == ["\(job) change", "\(job) success"])
    }
    let given = JSON(parsing: try project.read("a.json").utf8)
    #expect(
      given?["text"].string == "freshet: a changed: 2 added" && given?["added"].integer == 2
        && given?["id"].integer == 1)
    #expect(
      try project.log("SELECT stage, kind, state FROM failures JOIN runs ON id = run_id")
        == Array(repeating: #""hook","command","changed""#, count: 2))
  }

  @Test func failureAndRecoveryArePostedOnceEach() throws {
    let server = try Server { _ in Server.Reply(status: 500) }
    let project = try Project(
      "jobs: {j: {run: 'test -e ok || { echo \"<!channel>\" >&2; false; }', alert_after: 2, on_failure: &to {post: '${HOOK}'}, on_recovery: *to}}"
    )
    project.environment["HOOK"] = server.url("/hush")
    for step in ["true", "true", "true", "touch ok", "true"] {
      try project.shell(step)
      try project.freshet("sync")
    }
    #expect(
      server.requests.map { JSON(parsing: $0.body.utf8)?["text"].string } == [
        "freshet: j failed 2 times in a row: the command exited with code 1: &lt;!channel&gt;",
        "freshet: j recovered after 3 failures",
      ])
    #expect(
      try server.requests[0].headers["content-type"] == "application/json"
        && project.count("failures WHERE stage = 'hook' AND message LIKE '%${HOOK}%'") == 2)
  }

  @Test func aKillDuringAHookRepeatsItAndEndsItsGhost() throws {
    let project = try Project(
      "jobs: {j: {run: 'true', every: 1h, on_change: 'if test -e pid; then touch again; else echo $$ > pid; exec sleep 999; fi'}}"
    )
    var agent = try project.startAgent()
    let ghost = try project.pid(in: "pid")
    agent.signal(SIGKILL)
    _ = try agent.exitCode
    agent = try project.startAgent()
    try eventually("the hook runs again") { project.has("again") }
    #expect(
      try project.shell("ps -o stat= -p \(ghost) | grep -v Z || true") == "" && project.count("runs") == 1)
  }

  @Test func aKillJustAfterTheRowsCommitLosesNoSignal() throws {
    let project = try Project(
      "jobs: {a: {from: a.json, table: t, key: id, on_change: echo >> hooked}, b: {run: echo >> followed, after: a}}",
      files: ["a.json": "[{\"id\":1}]"])
    try project.freshet("sync", "a")
    // The rows commit, and the run log never hears of it.
    try project.write("a.json", "[{\"id\":2}]")
    #expect(try project.sync("a").state == .changed)
    for _ in 1...2 { try project.freshet("sync", "a") }
    #expect(try project.read("hooked") == "\n\n" && project.read("followed") == "\n\n")
  }
}

@Suite struct LiveControl {
  @Test(arguments: [true, false]) func cancelStopsATransferAndLandsNothing(hasAgent: Bool) throws {
    let server = try Server { _ in Server.Reply("a\n1\n2\n", manner: .stalled(after: 4)) }
    let project = try Project(from: server.url(), "every: 1h")
    let runner = hasAgent ? try project.startAgent() : try project.start("sync")
    try eventually("the transfer has begun") { server.requests.count == 1 }
    #expect(try project.freshet("cancel", "j").stdout.contains("j: cancelled"))
    #expect(
      try project.log("SELECT state, consecutive_failures FROM runs JOIN job_status USING (job)") == [
        #""cancelled",0"#
      ] && !project.has("data.db"))
    #expect(try hasAgent ? runner.isRunning : runner.exitCode == 1)
    #expect(try project.freshet("cancel", "j").stdout.contains("neither running nor waiting"))
  }

  @Test func cancelEndsAStubbornCommandAndDropsAWaitingRun() throws {
    let project = try Project(
      "sessions: 1\ndefaults: {every: 1h}\njobs: {a: {run: 'trap \"\" TERM; echo $$ > pid; sleep 999'}, b: {run: touch ran}}"
    )
    let agent = try project.startAgent()
    let pid = try project.pid(in: "pid")
    #expect(try project.freshet("cancel", "b").stdout.contains("waiting run was cancelled"))
    try project.freshet("cancel", "a")
    #expect(try !processExists(pid) && project.count("runs") == 1 && !project.has("ran") && agent.isRunning)
  }

  @Test func pausingNeedsNoAgentAndLastsOverRestarts() throws {
    let project = try Project("defaults: {every: 30ms}\njobs: {a: {run: 'true'}, b: {run: 'true'}}")
    #expect(try project.freshet("pause", "a").exitCode == 0)
    try project.freshet("sync")
    let agent = try project.startAgent()
    try eventually("the other has run a few times") { try project.count("runs") > 4 }
    #expect(
      try project.count("runs WHERE job = 'a'") == 0
        && project.log("SELECT health, next_run_at FROM job_status LIMIT 1") == [#""paused",null"#])
    try project.freshet("resume", "a")
    try eventually("it runs") { try project.count("runs WHERE job = 'a'") > 0 && agent.isRunning }
  }

  @Test func activeSyncsNowAndHoldsTheShortestInterval() throws {
    let project = try Project("jobs: {a: {run: 'true', changed: output}, fixed: {run: 'true', every: 1h}}")
    try project.freshet("sync")
    let agent = try project.startAgent()
    #expect(try project.freshet("active").stdout.hasPrefix("a: every 1m for the next 10m"))
    try eventually("it has run") {
      try project.count("runs WHERE finished_at IS NOT NULL") == 3 && agent.isRunning
    }
    #expect(
      try project.log(
        "SELECT reason, round((julianday(next_run_at) - julianday(last_success_at)) * 86400) FROM job_status LIMIT 1"
      ) == [#""someone is looking",60.0"#])
  }

  @Test func watchSeesWritesRenamesAndFoldersThatComeLater() throws {
    let project = try Project(from: "in/a.csv", "watch: true, debounce: 50ms, every: 1h")
    try project.write("in/a.csv", "a\n1\n")
    let agent = try project.startAgent()
    for (step, rows) in [
      ("true", ["1"]), ("echo 2 >> in/a.csv", ["1", "2"]), ("printf 'a\\n3\\n' > b; mv b in/a.csv", ["3"]),
      ("mkdir new; printf 'a\\n4\\n' > new/a.csv; mv in old; mv new in", ["4"]),
    ] {
      try project.shell(step)
      try eventually("`\(step)` has arrived") { try project.rows() == rows }
    }
    try project.shell("touch in/a.csv")
    try eventually("a touch is no change") {
      try project.log("SELECT cause, state FROM runs ORDER BY id DESC LIMIT 1") == [#""watch","unchanged""#]
        && agent.isRunning
    }
  }

  @Test func watchFollowsALinkThatIsSwappedOnTheWay() throws {
    let project = try Project(from: "current/in/a.csv", "watch: true, debounce: 50ms, every: 1h")
    try project.shell(
      "mkdir -p 1/in 2/in; for n in 1 2; do printf 'a\\n%s\\n' $n > $n/in/a.csv; done; ln -s 1 current")
    let agent = try project.startAgent()
    for (step, rows) in [
      ("true", ["1"]), ("ln -s 2 next; mv -T next current", ["2"]), ("echo 3 >> 2/in/a.csv", ["2", "3"]),
    ] {
      try project.shell(step)
      try eventually("`\(step)` has arrived") { try project.rows() == rows && agent.isRunning }
    }
  }

  @Test func activeWithNoAgentTellsOfAFailure() throws {
    let active = try Project("jobs: {j: {run: exit 3}}").freshet("active")
    #expect(try active.exitCode == 1 && active.stderr.contains("exited with code 3"))
  }

  @Test func checkWarnsOfWhatEveryRunWouldFailOn() throws {
    let check = try Project(from: "https://127.0.0.1/", "where: v >, ca_file: ca.pem").freshet("check")
    #expect(check.stderr.contains("`where`") && check.stderr.contains("`ca_file`"))
  }

  @Test func aSourceThatLeavesTheListLeavesTheItems() throws {
    let project = try Project("jobs: {j: {from: [a.json, b.json], table: t}}", files: ["a.json": "[1]"])
    #expect(try project.freshet("sync").exitCode == 1 && project.count("items") == 2)
    try project.define(from: "a.json")
    #expect(try project.freshet("sync").exitCode == 0 && project.count("items") == 0)
  }

  @Test func simulateReportsAsTextAndJSON() throws {
    let project = try Project(files: [
      "trace": "# a comment\n2025-01-01T00:25:00Z\n2025-01-01T01:00:00+01:00\n\n2025-01-01T00:59:00Z\n",
      "bad": "\nnoon\n",
    ])
    let result = try project.freshet("simulate", "trace", "--every", "10m", "--json").json
    #expect(
      ["polls", "changes", "mean_delay_seconds", "fixed_delay_seconds"].map { result[$0].real } == [
        7, 3, 120, 300,
      ])
    #expect(try project.freshet("simulate", "trace", "--every", "1m..1h").stdout.contains("as many polls"))
    #expect(try project.freshet("simulate", "bad").stderr.contains("bad:2:"))
  }
}

@Suite struct Reloading {
  @Test func aFollowerThatIsPutBackMakesUpForAChangeAndOnlyForOne() throws {
    let leader = "jobs:\n  a: {from: in, file: out}\n"
    let project = try Project(files: [:])
    var runs: [Int] = []
    for (text, isListed) in [("1", true), ("1", false), ("1", true), ("2", false), ("2", true), ("2", true)] {
      try project.write("in", text)
      try project.write("freshet.yaml", leader + (isListed ? "  b: {run: 'true', after: a}" : ""))
      #expect(try project.freshet("sync", "a").exitCode == 0)
      runs.append(try project.count("runs WHERE job = 'b'"))
    }
    #expect(runs == [1, 1, 1, 1, 2, 2])
  }

  @Test func followsSavesAndKeepsTheLastGoodConfig() throws {
    let steady = "jobs:\n  steady: {run: \(gated), every: 1h}\n"
    let project = try Project(steady + "  gone: {run: sleep 999}\n  slow: {run: 'true', every: 1h}\n")
    let agent = try project.startAgent()
    try eventually("all have started") { try project.count("runs") == 3 }

    try project.shell("printf 'jobs:\\n  steady: {run' > freshet.yaml")
    try eventually("it has noticed") { agent.stderr.contains("the last good one stays") }
    #expect(
      try project.freshet("status").stdout.contains("the agent keeps the last good one")
        && project.count("runs WHERE state = 'running'") == 2)

    try project.write(
      "freshet.yaml", steady + "  slow: {run: 'true', every: 50ms}\n  new: {run: 'true', every: 1h}\n")
    try eventually("the timer is re-armed") {
      try project.count("runs WHERE job = 'slow'") > 2 && project.count("runs WHERE state = 'cancelled'") == 1
    }
    #expect(
      try project.log("SELECT job FROM job_status") == [#""steady""#, #""slow""#, #""new""#]
        && project.freshet("runs", "gone").stdout.contains("cancelled"))
    try project.write("go", "")
    try eventually("the untouched run ends by itself") {
      try project.log("SELECT state FROM runs WHERE job = 'steady'") == [#""changed""#]
    }

    agent.signal(SIGHUP)
    try eventually("HUP reloads") { agent.stderr.contains("config reloaded") }
    try project.write("freshet.yaml", steady + "  newest: {run: 'true', cron: '0 0 1 1 *'}\n")
    #expect(try project.freshet("sync", "newest").exitCode == 0)
  }

  @Test(arguments: [Span.hours(8), Span.days(-365)]) func aRealAgentCopesWithAClockThatJumps(step: Span)
    throws
  {
    let project = try Project("jobs: {slow: {run: 'true', every: 1h}, tick: {run: 'true', every: 50ms}}")
    let config = try Config.load(project.path("freshet.yaml"))
    let (offset, lease) = (Locked(Span.zero), Lease(of: StateFolder(of: config), isResident: true))
    #expect(try lease.take() == .held)
    let agent = Agent(
      config: config, lease: lease, now: { Clock.now() + offset.withLock { $0 } }, notify: { _ in })

    try agent.start()
    try eventually("both have run") { try project.count("job_status WHERE last_success_at IS NOT NULL") == 2 }
    offset.withLock { $0 = step }
    let before = try project.count("runs")
    try eventually("the ticks go on") { try project.count("runs") > before + 5 }
    agent.stop(grace: .seconds(10))
    agent.waitUntilStopped()
    #expect(try project.count("runs WHERE job = 'slow'") == (step > .zero ? 2 : 1))
    #expect(
      try project.count("job_status WHERE next_run_at > '\((Clock.now() + step + .hours(1)).iso)'") == 0)
  }
}
