import Glibc
import Model
import OS
import TestSupport
import Testing

/// Of three shards, 0 has `b`, 1 has `a` with its follower, and 2 has `d`. Of two, 0 has `d` too.
@Suite struct WorkingInShards {
  let project: Project

  static let jobs = """
    defaults: {every: 1h}
    jobs:
      a: {run: echo a >> ran}
      follower: {run: echo follower >> ran, after: a}
      b: {run: echo b >> ran}
      d: {run: echo d >> ran; test ! -e broken}

    """

  init() throws { project = try Project(Self.jobs) }

  func ran() throws -> [String] { try project.read("ran").lines.filter { !$0.isEmpty }.sorted() }

  func shown(_ options: String...) throws -> [String] {
    try project.freshet(["status", "--json"] + options).json["jobs"].elements.compactMap { $0["job"].string }
  }

  func startAgent(_ shard: String) throws -> Child {
    project.environment["FRESHET_SHARD"] = shard
    defer { project.environment["FRESHET_SHARD"] = nil }
    let agent = try project.startAgent()
    try eventually("its jobs have run") {
      try project.count("job_status WHERE health = 'new'") + project.count("runs WHERE state = 'running'")
        == 0
    }
    return agent
  }

  func expectRefusal(_ words: String..., saying wording: String) throws {
    let refused = try project.freshet(words)
    #expect(try refused.exitCode == 2 && refused.stderr.contains(wording), "\(words): \(refused.stderr)")
  }

  @Test(arguments: [
    ("3/3", "count from 0"), ("1", "must be I/N"), ("a/b", "must be I/N"), ("$(X)/3", "wasn't expanded"),
    ("-1/3", "must be I/N"), ("/3", "must be I/N"), ("0/3/1", "must be I/N"), ("0/0", "1 to 256"),
    ("0/257", "1 to 256"), ("0/99999999999999999999", "1 to 256"), ("99999999999999999999/3", "count from 0"),
  ]) func aMalformedShardIsAUsageError(text: String, wording: String) throws {
    for command in ["agent", "sync", "check"] { try expectRefusal(command, "--shard", text, saying: wording) }
    project.environment["FRESHET_SHARD"] = text
    try expectRefusal("status", "--check", saying: "$FRESHET_SHARD")
    #expect(!project.has(".freshet"))
  }

  @Test func theShardsTogetherRunEachJobOnceAndTheFlagWins() throws {
    try project.write("freshet.yaml", "state: shards/${FRESHET_SHARD}\n" + Self.jobs)
    for index in 0..<3 {
      project.environment["FRESHET_SHARD"] = "\(index)/3"
      #expect(try project.freshet("sync").exitCode == 0)
    }
    #expect(try ran() == ["a", "b", "d", "follower"])
    #expect(try shown() == ["d"] && shown("--shard", "1/3") == ["a", "follower"])
    #expect(try project.freshet("status", "--shard", "1/3", "--check").exitCode == 0, "it sets the variable")
    try project.write("freshet.yaml", "state: shards/2/3\n" + Self.jobs)
    #expect(try project.freshet("status", "--shard", "1/3", "--check").exitCode == 1)
  }

  @Test func statusShowsOnlyTheShardAndSaysSo() throws {
    let agent = try startAgent("1/3")
    for signal in [0, SIGKILL] {
      agent.signal(signal)
      try eventually("the signal has acted") { agent.isRunning == (signal == 0) }
      #expect(try shown() == ["a", "follower"])
      #expect(try project.freshet("status", "--json").json["agent"]["shard"].string == "1/3")
      #expect(try project.freshet("status").stdout.contains("shard 1/3"))
      #expect(try project.freshet("report").stdout.contains("2 jobs in shard 1/3"))
      #expect(try project.freshet("status", "--prometheus").stdout.contains("freshet_shard_index 1\n"))
      #expect(
        try project.freshet("status", "--check").stdout
          == "ok: 2 jobs in shard 1/3, none failing or stale; the other shards weren't checked\n")
      try expectRefusal("status", "d", saying: "`d` belongs to shard 2/3, not 1/3")
    }
  }

  @Test func anAgentServesOnlyItsOwnShard() throws {
    let agent = try startAgent("0/3")
    try expectRefusal("sync", "a", saying: "`a` belongs to shard 1/3, not 0/3")
    try expectRefusal("pause", "d", saying: "belongs to shard 2/3")
    for command in ["sync", "status", "agent"] {
      try expectRefusal(command, "--shard", "1/3", saying: "each shard needs a state folder of its own")
    }
    try expectRefusal("agent", saying: "runs shard 0/3, not all jobs")
    try expectRefusal("agent", "--shard", "0/3", saying: "already running")
    #expect(try project.freshet("status", "--check", "--shard", "0/2").exitCode == 1)
    #expect(try project.freshet("sync").stderr.contains("the other shards' jobs are left out"))
    #expect(try project.freshet("sync", "--shard", "0/3").exitCode == 0 && ran() == ["b", "b", "b"])

    try project.shell("rm .freshet/agent.shard")
    try eventually("the note is back") { try project.read(".freshet/agent.shard") == "0/3\n" }
    #expect(agent.isRunning)
  }

  @Test func aShardIsRefusedBesideAnAgentOfAllJobs() throws {
    let agent = try startAgent("")
    try expectRefusal("sync", "--shard", "0/3", saying: "runs all jobs, not shard 0/3")
    #expect(try project.freshet("status", "--json").json["agent"]["shard"] == .null && agent.isRunning)
  }

  @Test func withoutAnAgentTheStateFolderKeepsItsShard() throws {
    try project.freshet("sync", "--shard", "0/3")
    #expect(try project.freshet("pause", "b").exitCode == 0 && shown() == ["b"])
    try expectRefusal("sync", saying: "serves shard 0/3")
    try expectRefusal("sync", "--shard", "0/3", "a", saying: "belongs to shard 1/3")
    #expect(try project.freshet("sync", "--shard", "0/1").exitCode == 0 && shown().count == 4)
    #expect(try project.freshet("sync").exitCode == 0)
  }

  @Test func aReloadKeepsToTheShardAndChecksEveryJob() throws {
    let agent = try startAgent("0/3")
    try project.write("freshet.yaml", Self.jobs + "  c: {run: echo c >> ran}\n  e: {run: echo e >> ran}\n")
    try eventually("the new job has run") { try ran() == ["b", "c"] }
    #expect(try shown() == ["b", "c"])
    try project.write("freshet.yaml", Self.jobs + "  e: {run: x, evry: 1h}\n")
    try eventually("it is rejected") { agent.stderr.contains("the last good one stays") }
    try expectRefusal("check", "--shard", "0/3", saying: "evry")
  }

  @Test func aJobThatHasLeftIsNotHeldAgainstTheShard() throws {
    let port = try freePort()
    try project.write("freshet.yaml", "listen: \(port)\n" + Self.jobs)
    try project.write("broken", "")
    #expect(try project.freshet("sync", "--shard", "0/2").exitCode == 1)
    #expect(try project.freshet("status", "--check").exitCode == 1)
    #expect(try project.freshet("status", "--check", "--shard", "0/3").exitCode == 0)
    let agent = try startAgent("0/3")
    #expect(try project.freshet("status", "--check").exitCode == 0 && shown() == ["b"])
    let metrics = try project.shell("curl -s --noproxy '*' 127.0.0.1:\(port)/metrics")
    #expect(metrics.contains("freshet_check_ok 1") && !metrics.contains(#"name="d""#))
    try eventually("it tells") { agent.stderr.contains("served shard 0/2, and now serves shard 0/3") }
  }

  @Test func aShardWithoutJobsIsHealthy() throws {
    let agent = try startAgent("3/4")
    #expect(try project.freshet("status").stdout.contains("This shard has no jobs"))
    #expect(try project.freshet("status", "--check").stdout.hasPrefix("ok: 0 jobs in shard 3/4"))
    #expect(
      try project.freshet("sync", "--shard", "3/4").exitCode == 0 && !project.has("ran") && agent.isRunning)
  }

  @Test func aWebhookIsToldWhichShardHasItsJob() throws {
    let port = try freePort()
    try project.write(
      "freshet.yaml", "listen: \(port)\n" + Self.jobs + "  e: {run: 'true', webhook: sesame}\n")
    let agent = try startAgent("0/3")
    func post(_ token: String) throws -> String {
      try project.shell(
        "curl -s --noproxy '*' -w '%{http_code}' -X POST '127.0.0.1:\(port)/hooks/e?token=\(token)'")
    }
    #expect(
      try post("sesame") == "`e` belongs to shard 2/3, not 0/3; send this to that shard's listener\n421")
    #expect(try post("wrong").hasSuffix("401") && !post("wrong").contains("shard"))
    try eventually("it is logged") {
      agent.stderr.contains("e: a call was refused; `e` belongs to shard 2/3")
    }
  }

  @Test func anUnknownDestinationIsNeverGuessed() throws {
    try project.write("freshet.yaml", Self.jobs + "  t: {run: 'echo [1]', table: t, database: '${DB}'}\n")
    for command in ["agent", "sync", "check", "status"] {
      try expectRefusal(command, "--shard", "0/3", saying: "without the destination of `t`: ${DB} is not set")
    }
    project.environment["DB"] = "one.db"
    let split = try project.freshet("check", "--shard", "0/256").stdout
    project.environment["DB"] = "/tmp/another.db"
    #expect(try project.freshet("check", "--shard", "0/256").stdout == split)

    project.environment["DB"] = "one.db"
    let agent = try startAgent("0/3")
    let jobs = try shown()
    project.environment["DB"] = nil
    let declined = try project.freshet("sync", "d")
    #expect(try declined.exitCode == 1 && declined.stderr.contains("belongs to shard 2/3"))
    agent.signal(SIGTERM)
    #expect(try agent.exitCode == 0 && shown() == jobs)
  }

  @Test func onAServerAJobThatMovesGoesOnFromItsCursor() throws {
    let server = try PostgresServer()
    project.environment["PASSWORD"] = PostgresServer.password
    try project.write("next", #"echo "[{\"id\": $((${SINCE:-0} + 1))}]""#)
    try project.write(
      "freshet.yaml",
      """
      state: shards/${FRESHET_SHARD}
      defaults: {database: '\(server.url)', key: id, cursor: {field: id, env: SINCE}}
      jobs: {a: {run: sh next, table: a}, b: {run: sh next, table: b}, d: {run: sh next, table: d}}
      """)
    for shard in ["0/2", "1/2", "0/3", "1/3", "2/3"] {
      project.environment["FRESHET_SHARD"] = shard
      let synced = try project.freshet("sync")
      #expect(try synced.exitCode == 0, "\(synced.stderr)")
    }
    for table in ["a", "b", "d"] { #expect(try server.sql("SELECT id FROM \(table) ORDER BY id") == "1\n2") }
    // The split needs no password.
    project.environment["PASSWORD"] = nil
    #expect(try project.freshet("check").stdout.contains("shard 2/3 with 1 of 3 jobs"))
  }

  @Test func checkShowsTheSplit() throws {
    let more = "  t: {from: x, table: t}\n  u: {from: x, table: u, database: link/data.db}\n"
    try project.write("freshet.yaml", Self.jobs + more)
    try project.write(".env", "FRESHET_SHARD=0/3\n")
    try project.shell("ln -s . link")
    let checked = try project.freshet("check", "--shard", "1/3")
    for part in [
      "1/3 (this)", "Together in 1/3: a and follower, tied by `after`.", "data.db on its own machine",
    ] {
      #expect(checked.stdout.contains(part), "\(checked.stdout)")
    }
    #expect(try project.freshet("check", "--shard", "0/256").stderr.contains("a symbolic link joins"))
    #expect(try project.freshet("check").stderr.contains("chooses no shard"))
  }

  @Test func aJobsOwnFreshetIsNotSharded() throws {
    try project.write("inner/freshet.yaml", Self.jobs)
    try project.write("freshet.yaml", "jobs: {b: {run: cd inner && \(Child.freshet) sync}}")
    project.environment["FRESHET_SHARD"] = "0/3"
    #expect(try project.freshet("sync").exitCode == 0 && project.read("inner/ran").count { $0 == "\n" } == 4)
  }

  @Test func aServiceKeepsTheShard() throws {
    #expect(try project.freshet("service", "install", "--shard", "1/3").exitCode == 0)
    try expectRefusal("service", "install", "--shard", "2/3", saying: "runs shard 1/3")
    try expectRefusal("service", "install", saying: "runs shard 1/3")
    #expect(try project.freshet("service", "install", "--shard", "1/4").exitCode == 0)
    #expect(
      try project.read("xdg/systemd/user/freshet.service").contains(#"Environment="FRESHET_SHARD=1/4""#))
  }
}
