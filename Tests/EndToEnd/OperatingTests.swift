import Formats
import Glibc
import Model
import OS
import TestSupport
import Testing

@Suite struct Operating {
  @Test func theAgentLogsOneJSONObjectALine() throws {
    let project = try Project(
      #"{stop_grace: 0s, jobs: {bad: {run: 'printf "a\nb\033" >&2; false'}, slow: {run: sleep 600}}}"#)
    let agent = try project.start("agent", "--json")
    try eventually("one has failed") { agent.stdout.contains("failed") }
    agent.signal(SIGTERM)
    #expect(try agent.exitCode == 0 && agent.stderr == "")
    let lines = agent.stdout.trimmed.lines.map { JSON(parsing: $0.utf8) ?? .null }
    #expect(
      lines.map { $0["state"].string ?? $0["event"].string } == [
        "message", "failed", "interrupted", "message",
      ])
    #expect(lines[1]["output"].string == "a\nb\u{1b}" && lines.allSatisfy { $0["time"].string != nil })
    #expect(lines[1]["next_run_at"] == lines[1]["failure"]["retry_at"])
  }

  @Test func includedFilesAreReloadedAsTheyComeChangeAndGo() throws {
    let project = try Project("include: d/*.yaml", files: ["d/a.yaml": "jobs: {a: {run: 'true'}}"])
    let agent = try project.startAgent()
    try project.write("d/b.yaml", "jobs:\n  b: {run: touch ran, evry: 1m}")
    try eventually("it names the file") { agent.stderr.contains("d/b.yaml:2: unknown key") }
    #expect(try project.freshet("status", "--check").stdout.contains("d/b.yaml:2"))
    try project.shell("echo 'jobs: {b: {run: touch ran}}' > d/b.yaml")
    try eventually("the new job runs") { project.has("ran") }
    try project.shell("rm d/a.yaml")
    try eventually("the old one is gone") { try project.log("SELECT job FROM job_status") == [#""b""#] }
    try project.write("in.csv", "id\n1\n")
    #expect(try project.freshet("add", "in.csv").exitCode == 0)
  }

  @Test func aPlaceFollowsTheEnvFile() throws {
    let project = try Project("jobs: {a: {run: echo 1, file: '${OUT}/a'}}")
    let agent = try project.startAgent()
    try eventually("it fails") { try project.count("failures WHERE kind = 'config'") == 1 }
    try project.write(".env", "OUT=there")
    try eventually("it lands") { project.has("there/a") && agent.isRunning }
  }

  @Test func aJobThatWaitsForItsWindowIsNotStale() throws {
    let hour = { (ahead: Int64) in
      SystemClock.format(SystemClock.now() + .hours(ahead), as: "%H:%M", inUTC: true)
    }
    let project = try Project(
      """
      {timezone: UTC, defaults: {run: 'true', every: 1ms, window: "\(hour(3))-\(hour(4))"}, jobs: {shut: {}, open: {window: "\(hour(-3))-\(hour(3))"}}}
      """)
    #expect(try project.freshet("sync").exitCode == 0)
    try eventually("one is stale") {
      try project.log("SELECT health FROM job_status") == [#""fresh""#, #""stale""#]
    }
    let agent = try project.startAgent()
    try eventually("the other runs") { try project.count("runs WHERE job = 'open'") > 3 }
    #expect(try project.count("runs WHERE job = 'shut'") == 1 && agent.isRunning)
    #expect(
      try project.log("SELECT health, reason FROM job_status WHERE job = 'shut'") == [
        #""fresh","waiting for its window""#
      ])
  }

  @Test func pingsFrameEachRunAndNeverFailOne() throws {
    let server = try Server { _ in "OK" }
    let project = try Project(
      """
      defaults: {ping: "\(server.url("/${KEY}/${FRESHET_JOB}?create=1"))"}
      jobs: {"a b": {run: "true", on_success: {post: "\(server.url("/hook/${FRESHET_JOB}"))"}}}
      """, files: [".env": "KEY=s3cret-key"])
    try project.freshet("sync", "--dry-run")
    #expect(try project.freshet("check").stderr == "" && project.freshet("sync").stderr == "")
    #expect(
      server.requests.map(\.target) == [
        "/s3cret-key/a%20b/start?create=1", "/hook/a%20b", "/s3cret-key/a%20b?create=1",
      ])
    for reply in ["OK (not found)", Server.Reply(status: 404)] {
      server.answer(with: reply)
      #expect(try project.freshet("sync").exitCode == 0)
      let warning = try project.log("SELECT warnings FROM job_status")[0]
      #expect(warning.contains("ping: ") && !warning.contains("s3cret"))
    }
    server.answer(with: "OK")
    try project.freshet("sync")
    #expect(
      try project.log("SELECT warnings FROM job_status") == ["null"] && project.count("pending_hooks") == 0)
  }
}

@Suite(.enabled(if: User.current.isRoot, "it takes root to be another user")) struct WithAStateGroup {
  let project: Project

  init() throws {
    project = try Project(
      """
      state_group: 54399
      jobs:
        quick: {run: 'echo $KEY', env: {KEY: "${SECRET}"}}
        slow: {run: 'until [ -e go ]; do sleep 0.05; done'}
      """, files: [".env": "SECRET=hunter2hunter2"])
    try project.shell(
      "cp \(Child.freshet.quotedForShell) freshet; chown -R 54321 .; chmod 755 .; chmod 600 .env")
  }

  func start(_ user: Int, inGroup: Bool = true, _ script: String) throws -> Child {
    try Child(
      [
        "setpriv", "--reuid=\(user)", "--regid=\(user)", inGroup ? "--groups=54399" : "--clear-groups", "sh",
        "-c", script,
      ],
      folder: project.folder, environment: project.environment)
  }

  func asMember(_ script: String) throws -> (code: Int, text: String) {
    let child = try start(54322, script)
    return (try child.exitCode, child.stdout + child.stderr)
  }

  @Test func aMemberSeesAllButSecretsAndControlsNothing() throws {
    let agent = try start(54321, "exec ./freshet agent")
    try eventually("a member sees it at work") {
      let status = JSON(parsing: try asMember("./freshet status --json").text.utf8) ?? .null
      return status["agent"]["activity"].elements.map { $0["job"].string } == ["slow"]
        && status["jobs"].elements.map { $0["recent"].elements.first?.string } == ["changed", "running"]
    }
    let seen = try asMember(
      "set -e; for c in status 'status quick' 'status --check' runs 'show 1' report; do ./freshet $c; done")
    #expect(
      seen.code == 0 && seen.text.contains("${SECRET}") && !seen.text.contains("hunter2"), "\(seen.text)")
    for script in [
      "./freshet pause quick", "./freshet cancel slow", "./freshet sync quick", "./freshet active",
      "./freshet agent",
      "flock .freshet/writer.lock true", "ls .freshet/saved-secrets", "ls .freshet/work", "touch .freshet/x",
      "sqlite3 .freshet/runs.db 'DELETE FROM runs'",
    ] {
      #expect(try asMember(script).code != 0, "\(script)")
    }
    #expect(try start(54323, inGroup: false, "./freshet status --check").exitCode == 1)
    #expect(try project.log("SELECT health FROM job_status") == [#""fresh""#, #""new""#])
    try project.write("go", "")
    agent.signal(SIGTERM)
    #expect(try agent.exitCode == 0 && asMember("./freshet status --check").code == 0)
    #expect(try asMember("sqlite3 .freshet/runs.db 'SELECT count(*) FROM runs'") == (0, "2\n"))
    #expect(try asMember("./freshet pause quick").code != 0)
  }

  @Test func whatOnlyTheAgentCannotTakeUpIsNeverOK() throws {
    try project.shell("mkdir d; touch go; sed -i '1i include: d/*.yaml' freshet.yaml")
    let agent = try start(54321, "exec ./freshet agent")
    try eventually("all is well") { try project.freshet("status", "--check").exitCode == 0 }
    try project.shell("umask 077; echo 'jobs: {late: {run: touch ran}}' > d/a.yaml")
    try eventually("root is told") {
      try project.freshet("status", "--check").stdout.contains("for the agent, d/a.yaml")
    }
    #expect(try project.metric("config_valid") == 0)
    try project.shell("chmod 644 d/a.yaml")
    try eventually("it is taken up") {
      try project.has("ran") && project.freshet("status", "--check").exitCode == 0
    }
    try project.shell("sed -i s/54399/54398/ freshet.yaml")
    try eventually("root is told again") {
      try project.freshet("status", "--check").stdout.contains("`state_group`")
    }
    #expect(try asMember("./freshet runs").code != 0 && agent.isRunning)
  }

  @Test func accessOutlastsANewLogAndEndsWithTheKey() throws {
    try project.write("go", "")
    #expect(try start(54321, inGroup: false, "./freshet sync").exitCode == 2)
    let agent = try start(54321, "exec ./freshet agent")
    try eventually("a member can look") { try asMember("./freshet runs").text.contains("quick") }
    try project.shell("rm -r .freshet")
    try eventually("a member can look again") {
      try asMember("./freshet status").text.contains("agent running")
    }
    try project.shell("sed -i 1d freshet.yaml")
    try eventually("that has ended") {
      try project.shell("stat -c %a .freshet .freshet/runs.db") == "700\n600\n"
    }
    #expect(agent.isRunning)
  }
}
