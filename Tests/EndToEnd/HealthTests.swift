import Glibc
import Model
import OS
import SQLite
import TestSupport
import Testing

extension Project {
  /// Runs a program as a user with no account. It takes root to be someone else.
  fileprivate func asStranger(_ arguments: String...) throws -> Child {
    try shell("cp -n \(Child.freshet.quotedForShell) freshet; chmod 755 .")
    let child = try Child(
      ["setpriv", "--reuid=54321", "--regid=54321", "--clear-groups"] + arguments, folder: folder,
      environment: environment)
    _ = try child.exitCode
    return child
  }

  func metric(_ sample: String) throws -> Double? {
    try freshet("status", "--prometheus").stdout.lines.first { $0.hasPrefix("freshet_\(sample) ") }
      .flatMap { Double($0.split(separator: " ").last ?? "") }
  }
}

@Suite(.enabled(if: User.current.isRoot, "it takes root to be another user")) struct WithTwoUsers {
  let project: Project

  init() throws { project = try Project("jobs: {j: {run: 'echo [1,2]', table: t, on_success: id -u > who}}") }

  @Test(arguments: ["--check", "--prometheus", "--json"]) func unreadableStateIsNeverOK(form: String) throws {
    try project.freshet("sync")
    let status = try project.asStranger("./freshet", "status", form)
    #expect(try status.exitCode == 1 && status.stdout.isEmpty && status.stderr.contains("permission denied"))
  }

  @Test func rootWorksAsTheOwnerOfTheState() throws {
    try project.shell("chown -R 54321:54321 .")
    #expect(try project.asStranger("./freshet", "pause", "j").exitCode == 0)
    let sync = try project.freshet("sync", "j")
    #expect(try sync.exitCode == 0 && sync.stderr.contains("running as user 54321"))
    #expect(try project.shell("find . -user root ! -name freshet") == "" && project.read("who") == "54321\n")
    #expect(try project.asStranger("./freshet", "sync", "j", "--full").exitCode == 0)
  }

  @Test func rootStaysRootWhereItHasAlwaysRun() throws {
    try project.shell("chown -R 54321:54321 .")
    #expect(try project.freshet("sync").stderr.contains(".freshet will be root's"))
    try project.shell("chown 54321 .freshet")
    #expect(try project.freshet("sync").stderr == "" && project.read("who") == "0\n")
  }

  @Test func aReaderThatMayNotWriteReadsWhileFreshetIsStopped() throws {
    for _ in 1...2 {
      try project.freshet("sync")
      #expect(try project.asStranger("sqlite3", "data.db", "SELECT count(*) FROM t").stdout == "2\n")
    }
  }
}

@Suite struct WhatStatusCannotSee {
  @Test func metricsSayWhyTheyMayNotBeTrusted() throws {
    let project = try Project("jobs: {j: {run: 'true'}}")
    #expect(try project.freshet("status", "--prometheus").stderr.contains("nothing has run yet"))
    #expect(try project.metric("check_ok") == 0 && project.freshet("status", "--check").exitCode == 1)
    try project.freshet("sync")
    #expect(try project.metric("check_ok") == 1 && project.freshet("status", "--prometheus").stderr == "")
    try project.write("freshet.yaml", "jobs: {j: {run: 'true', evry: 1s}}")
    #expect(try project.freshet("status", "--prometheus").stderr.contains("the config is invalid"))
    #expect(try project.metric("check_ok") == 0 && project.freshet("status", "--check").exitCode == 1)
  }

  @Test func metricsTellOfTheLastRun() throws {
    let project = try Project("jobs: {j: {run: 'echo [1,2]', table: t, on_change: exit 1}}")
    let run = try project.freshet("sync", "--json").json.elements[0]
    #expect(try project.metric(#"job_last_run_duration_seconds{name="j"}"#) == run["seconds"].real)
    #expect(try project.metric(#"job_last_run_rows{name="j",action="added"}"#) == 2)
    #expect(try project.metric(#"job_last_run_session_wait_seconds{name="j"}"#) != nil)
    #expect(try project.metric(#"job_warnings{name="j"}"#) == 1 && project.metric("agent_up") == 0)
  }

  @Test func aFrozenAgentIsNotTakenForAWorkingOne() throws {
    let project = try Project("jobs: {j: {run: 'true'}}")
    let agent = try project.startAgent()
    try eventually("it answers") { try project.metric("agent_answering") == 1 }
    agent.signal(SIGSTOP)
    defer { agent.signal(SIGCONT) }
    #expect(
      try project.metric("agent_answering") == 0 && project.freshet("status").stdout.contains("not answering")
    )
  }

  @Test func aStoppedProjectsDatabaseCanBeCopiedAsAFile() throws {
    let source = try Project("jobs: {j: {run: 'echo [1,2]', table: t}}")
    try source.freshet("sync")
    let project = try Project("jobs: {j: {from: '\(source.path("data.db"))', file: copy.db}}")
    #expect(
      try project.freshet("sync").exitCode == 0
        && project.number("SELECT count(*) FROM t", in: "copy.db") == 2)
  }
}

@Suite struct AnAgentsOwnFiles {
  @Test func aRunLogThatIsOpenedAllTheTimeDoesntPutOffAReload() throws {
    let project = try Project("jobs: {a: {run: 'true', every: 1h}}")
    let agent = try project.startAgent()
    try project.write("freshet.yaml", "jobs: {b: {run: touch reloaded, every: 1h}}")
    try eventually("the config is reloaded") {
      try project.execute("SELECT count(*) FROM runs", in: ".freshet/runs.db")
      return project.has("reloaded")
    }
    #expect(agent.isRunning)
  }

  @Test func norDoesAConfigThatIsSavedAllTheTime() throws {
    let project = try Project("jobs: {a: {run: 'true', every: 1h}}")
    let agent = try project.startAgent()
    try eventually("the config is reloaded") {
      try project.write("freshet.yaml", "jobs: {b: {run: touch reloaded, every: 1h}}")
      return project.has("reloaded")
    }
    #expect(agent.isRunning)
  }

  @Test(arguments: [("up/site", ".freshet"), ("up", ".freshet"), ("up/site", "STATE")])
  func aMovedProjectStopsTheAgentWithTheReason(moved: String, state: String) throws {
    let project = try Project()
    let config = "state: \(state.replacing("STATE", with: project.path("state")))\n"
    try project.write(
      "up/site/freshet.yaml", config + "jobs: {j: {run: 'date +%N', table: t, header: false, every: 100ms}}")
    let agent = try project.start("agent", "-c", "up/site/freshet.yaml")
    try eventually("it has run") { project.has("up/site/data.db") }
    try project.shell("mv \(moved) elsewhere")
    #expect(try agent.exitCode == 1 && agent.stderr.contains("up/site was moved or removed"))
  }

  @Test func syncIsServedFromTheLastGoodConfig() throws {
    let project = try Project("jobs: {j: {run: 'true', every: 1h}}")
    let agent = try project.startAgent()
    try project.write("freshet.yaml", "jobs: [")
    let sync = try project.freshet("sync", "j")
    #expect(
      try sync.exitCode == 0 && sync.stdout.contains("j: changed") && sync.stderr.contains("last good one"))
    #expect(try project.freshet("sync", "k").exitCode == 2)
    agent.signal(SIGTERM)
    #expect(try agent.exitCode == 0 && project.freshet("sync", "j").exitCode == 2)
  }

  @Test func callsAtOnceWithNoAgentAllSucceed() throws {
    let names = (1...8).map { "j\($0)" }
    let project = try Project("jobs: {\(names.map { "\($0): {run: 'true'}" }.joined(separator: ", "))}")
    for command in ["pause", "resume", "pause"] {
      let calls = try names.map { try project.start(command, $0) }
      #expect(try calls.allSatisfy { try $0.exitCode == 0 }, "\(calls.map(\.stderr))")
      #expect(try project.count("job_status WHERE health = 'paused'") == (command == "pause" ? 8 : 0))
    }
  }

  @Test func aWatchFollowsALinkInsideALink() throws {
    let project = try Project(
      "jobs: {j: {from: d.csv, table: t, watch: true, debounce: 20ms, every: 1h}}",
      files: ["1/d.csv": "n\n1\n", "2/d.csv": "n\n2\n", "3/d.csv": "n\n3\n"])
    try project.shell("ln -s 1 current; ln -s current/d.csv d.csv")
    let agent = try project.startAgent()
    for release in 1...3 {
      if release > 1 { try project.shell("ln -s \(release) next; mv -T next current") }
      try eventually("release \(release) lands") { try project.rows() == ["\(release)"] }
    }
    #expect(agent.isRunning)
  }
}

@Suite struct SettingsThatFreshetDoesntSee {
  @Test func checkWarnsOfThemAndShowsTheZone() throws {
    let project = try Project(
      """
      jobs:
        web: {from: "https://example.com/a.csv", table: t, env: {https_proxy: "http://proxy"}, filter: cat}
        nightly: {run: "true", cron: "0 3 * * *", env: {TZ: Asia/Tokyo}}
        fine: {run: curl x, env: {TZ: Asia/Tokyo, https_proxy: "http://proxy"}}
      """, files: [".env": "http_proxy=http://user:secret@proxy\nTZ=Europe/Berlin\nKEY=1\n"])
    project.environment["TZ"] = "Asia/Tokio"
    let check = try project.freshet("check")
    let warned = check.stderr.lines.filter { !$0.isEmpty }.map { $0.dropFirst(9).cut(at: " in ")?.before }
    #expect(warned.dropFirst() == ["TZ", "http_proxy", "web: https_proxy", "nightly: TZ"])
    #expect(check.stderr.contains("TZ=Asia/Tokio is no time zone") && !check.stderr.contains("secret"))
    #expect(try check.exitCode == 0 && check.stdout.contains("Time zone: UTC"))
    project.environment["TZ"] = "Asia/Tokyo"
    #expect(
      try project.freshet("check").stdout.lines.contains {
        $0.hasPrefix("Time zone: Asia/Tokyo") && $0.hasSuffix("+0900)")
      })
  }

  @Test(arguments: ["", "UTC", ":Europe/Berlin", "EST5EDT", "CET-1CEST,M3.5.0,M10.5.0/3", "<+03>-3"])
  func aZoneThatLibcKnowsGivesNoWarning(zone: String) { #expect(LocalZone(variable: zone).doubt == nil) }

  @Test func aUnitCarriesThemOverButForAPassword() throws {
    let project = try Project("jobs: {j: {run: 'true'}}")
    project.environment.merge([
      "TZ": "Asia/Tokyo", "http_proxy": "http://p:1/%41", "https_proxy": "http://u:secret@p",
    ]) { $1 }
    let unit = try project.freshet("service", "print")
    #expect(
      unit.stdout.contains(#"Environment="TZ=Asia/Tokyo""#)
        && unit.stdout.contains("http_proxy=http://p:1/%%41"))
    #expect(!unit.stdout.contains("secret") && unit.stderr.contains("https_proxy has a password"))
  }
}

@Suite struct TheRealCause {
  /// As OpenSSH 9.2 prints them.
  static let refusals = [
    (
      "@@@@@@@@@@@@\n@    WARNING: REMOTE HOST IDENTIFICATION HAS CHANGED!     @\n@@@@@@@@@@@@\nHost key verification failed.",
      "auth", ": WARNING: REMOTE HOST IDENTIFICATION HAS CHANGED! | the server's host key"
    ),
    ("Host key verification failed.", "auth", "accept the server's host key"),
    (
      "Warning: Permanently added 'h' (ED25519) to the list of known hosts.\nme@h: Permission denied (publickey).",
      "auth", ": me@h: Permission denied (publickey). | the server refused"
    ),
    ("ssh: connect to host h port 22: Connection refused", "network", "Connection refused"),
  ]

  @Test(arguments: refusals) func ofSSHIsNamed(printed: String, kind: String, complaint: String) throws {
    let project = try Project(
      "jobs: {j: {from: 'h:in', folder: out, env: {RSYNC_RSH: sh rsh}}}",
      files: ["printed": printed + "\n", "rsh": "cat printed >&2; exit 255"])
    let outcome = try project.sync()
    #expect(
      outcome.summary == "failed fetch/\(kind)" && outcome.complaint.contains(complaint),
      "\(outcome.complaint)")
  }

  @Test func ofADeadS3EndpointIsNamed() throws {
    let remote = [
      "TYPE: s3", "PROVIDER: Other", "REGION: x", "ACCESS_KEY_ID: key", "SECRET_ACCESS_KEY: secret",
      "ENDPOINT: 'http://127.0.0.1:\(try Server().port)'",
    ]
    let project = try Project(
      "jobs: {j: {via: rclone, from: 'dead:bucket', folder: out, timeout: 100s, env: {\(remote.map { "RCLONE_CONFIG_DEAD_" + $0 }.joined(separator: ", "))}}}"
    )
    project.environment["AWS_CA_BUNDLE"] = nil
    let outcome = try project.sync()
    #expect(
      outcome.summary == "failed fetch/network" && outcome.complaint.contains("connection refused"),
      "\(outcome.complaint)")
  }

  @Test func ofALackOfDescriptorsIsNamed() throws {
    let server = try Server { _ in "[1]" }
    let project = try Project(from: server.url())
    var complaints = [String]()
    for limit in 12...30 {
      let sync = try Child(
        ["prlimit", "--nofile=\(limit)", Child.freshet, "sync", "--full"], folder: project.folder,
        environment: project.environment)
      if try sync.exitCode == 0 { break }
      complaints.append(sync.stderr)
    }
    #expect(complaints.contains { $0.contains("can't open a connection") })
    #expect(
      complaints.allSatisfy { $0.contains("too many open files") && $0.contains("ulimit -n") },
      "\(complaints)")
  }

  @Test(arguments: [
    ("jitter", "config.md"), ("retries", "config.md"), ("name", "config.md"), ("evry", "`every`?"),
    ("delete_mising", "`delete_missing`?"), ("timeout_seconds", "`timeout`?"),
  ]) func ofAnUnknownKeyIsANearOneOrThePage(key: String, fix: String) throws {
    let complaint = try Project("jobs: {j: {run: 'true', \(key): 1}}").freshet("check").stderr
    #expect(complaint.contains(fix) && complaint.count < 150, "\(complaint)")
  }
}
