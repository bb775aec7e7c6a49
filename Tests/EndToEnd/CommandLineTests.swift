import Model
import OS
import TestSupport
import Testing

@Suite struct TheCommandLine {
  static let config = """
    jobs:
      good: {run: 'echo [1,2]', table: t}
      bad: {run: 'printf "\\033[2Jboom\\n" >&2; exit 3'}
    """

  @Test func initWritesAValidConfigAndNeverOverwrites() throws {
    let project = try Project()
    #expect(try project.freshet("check").stderr.contains("freshet init"))
    #expect(try project.freshet("init").exitCode == 0 && project.freshet("check").stdout.contains("quakes"))
    try project.write("freshet.yaml", "mine")
    #expect(try project.freshet("init").exitCode == 2 && project.read("freshet.yaml") == "mine")
  }

  @Test func checkNamesMissingSecretsAndWritesNothing() throws {
    let project = try Project("jobs: {j: {from: 'http://127.0.0.1:1/?k=${ABSENT}&p=${PRESENT}', table: t}}")
    project.environment["PRESENT"] = "topsecret"
    let check = try project.freshet("check")
    #expect(
      try check.exitCode == 0 && check.stderr.contains("${ABSENT} is not set")
        && !(check.stdout + check.stderr).contains("topsecret"))
    #expect(
      try project.freshet("status").stdout.contains("new")
        && project.freshet("runs", "--json").json == .array([]))
    #expect(FileSystem.names(in: project.folder) == ["freshet.yaml"])
  }

  @Test(arguments: [
    (["stauts"], "did you mean `status`?"), (["sync", "--ful"], "did you mean --full?"),
    (["sync", "god"], "did you mean `good`?"),
    (["status", "x", "y"], "too many"), (["show"], "RUN is missing"), (["show", "99"], "no run 99"),
    (["runs", "--limit", "x"], "whole number"),
    (["runs", "--limit"], "needs a value"), (["sync", "--allow-delete"], "needs the names"),
    (["-c", "absent.yaml", "check"], "absent.yaml"), ([], "Usage"),
  ])
  func misuseExitsTwoWithAHint(arguments: [String], wording: String) throws {
    let result = try Project(TheCommandLine.config).freshet(arguments)
    #expect(try result.exitCode == 2 && result.stderr.contains(wording) && result.stdout.isEmpty)
  }

  @Test(arguments: ["check", "sync", "agent", "status"]) func configErrorsExitTwo(command: String) throws {
    let result = try Project("jobs:\n  j:\n    run: x\n    evry: 1m\n    timeout: x").freshet(command)
    #expect(
      try result.exitCode == 2
        && result.stderr.trimmed.lines.map { $0.cut(at: " ")?.before } == [
          "freshet.yaml:4:", "freshet.yaml:5:",
        ])
  }

  @Test func everyCommandHasHelpWithExamples() throws {
    let project = try Project()
    let overview = try project.freshet("--help").stdout
    let commands = (overview.cut(at: "Commands:\n")?.after.cut(at: "\n\n")?.before ?? "").lines.filter {
      !$0.hasPrefix("   ")
    }.compactMap { $0.trimmed.cut(at: " ")?.before }
    #expect(commands.count >= 7)
    for command in commands {
      #expect(
        try project.freshet(command, "--help").stdout.cut(at: "Examples:")?.after.contains(
          "freshet \(command)") == true)
    }
    #expect(try project.freshet("--version").stdout == "freshet \(Version.current)\n")
  }

  @Test func runsAreReportedAsTextAndAsJSONWithTheLogsColumnNames() throws {
    let project = try Project(TheCommandLine.config)
    let sync = try project.freshet("sync", "--json")
    #expect(try sync.exitCode == 1 && sync.json.elements.map { $0["state"].string } == ["changed", "failed"])
    let columns = try project.log("SELECT name FROM pragma_table_info('runs')")
    #expect(sync.json.elements[0].members.map(\.name.json.text) == columns + [#""failure""#, #""changes""#])
    let failed = try project.freshet("runs", "--failed", "--json").json.elements
    #expect(failed == [sync.json.elements[1]] && failed[0]["failure"]["kind"].string == "command")
    let id = failed[0]["id"].text
    #expect(
      try project.freshet("show", id, "--json").json == failed[0]
        && project.freshet("runs", "--limit=1", "--json").json.elements.count == 1)
    for arguments in [["show", id], ["runs", "bad"], ["status"]] {
      let text = try project.freshet(arguments).stdout
      #expect(text.contains(#"\x1b[2Jboom"#) && !text.contains("\u{1b}"))
    }
  }

  @Test func theConfigIsFoundByFlagVariableOrUserFolderAndPathsStartThere() throws {
    let project = try Project(files: [
      "xdg/freshet/freshet.yaml": "jobs: {j: {run: touch ran}}",
      "b/other.yaml": "jobs: {k: {run: touch ran}}",
    ])
    try project.freshet("sync")
    #expect(
      try project.freshet("-c", "b/other.yaml", "sync", "k").exitCode == 0
        && project.freshet("status", "k", "--config=b/other.yaml").exitCode == 0)
    project.environment["FRESHET_CONFIG"] = "b/other.yaml"
    #expect(
      try project.freshet("status", "k").exitCode == 0 && project.has("b/ran")
        && project.has("xdg/freshet/ran"))
  }

  @Test func syncFromAJobOfTheSameConfigIsRefused() throws {
    let project = try Project("jobs: {j: {run: '\(Child.freshet) sync; echo $? > code'}}")
    try project.freshet("sync")
    #expect(try project.read("code") == "2\n")
  }

  @Test func aDryRunLeavesNoTraceInTheLog() throws {
    let project = try Project(TheCommandLine.config)
    #expect(try project.freshet("sync", "good", "--dry-run").stdout.contains("2 added"))
    #expect(try project.count("runs") == 0 && !project.has("data.db"))
  }
}

@Suite struct TheRunLog {
  @Test func healthTurnsStaleWithNobodyWriting() throws {
    let project = try Project("jobs: {j: {run: 'true', stale_after: 300ms}, k: {run: 'true'}}")
    try project.freshet("sync", "j")
    try eventually("it is stale") {
      try project.log("SELECT health FROM job_status") == [#""stale""#, #""new""#]
    }
  }

  @Test func pruningSparesEachJobsLatestSuccessAndFailure() throws {
    let project = try Project("keep: 1d\njobs: {j: {run: test -e ok}, other: {run: 'true'}}")
    for step in ["touch ok", "touch ok", "rm ok", "true"] {
      try project.shell(step)
      try project.freshet("sync", "j")
    }
    try project.execute("UPDATE runs SET finished_at = '2020-01-01T00:00:00.000Z'", in: ".freshet/runs.db")
    try project.freshet("sync", "other")
    #expect(
      try project.log("SELECT id FROM runs") == ["2", "4", "5"]
        && project.log("SELECT run_id FROM failures") == ["4"])
  }

  @Test(arguments: ["sync", "agent", "status"]) func oneFromANewerFreshetIsRefusedUntouched(command: String)
    throws
  {
    let project = try Project("jobs: {j: {run: touch ran}}", files: [".freshet/runs.db": ""])
    try project.execute("PRAGMA user_version = 999", in: ".freshet/runs.db")
    let before = try project.shell("sha256sum .freshet/runs.db*")
    let result = try project.freshet(command)
    #expect(try result.exitCode == 2 && result.stderr.contains("newer freshet") && !project.has("ran"))
    #expect(try project.shell("sha256sum .freshet/runs.db*") == before)
  }

  @Test func aDeletedOneIsStartedAgainUnderARunningAgent() throws {
    let project = try Project("jobs: {j: {run: 'true', every: 20ms}, rare: {run: 'true', every: 1h}}")
    let agent = try project.startAgent()
    try eventually("both have run") {
      try project.count("job_status WHERE health != 'new' AND last_success_at IS NOT NULL") == 2
    }
    try project.shell("rm .freshet/runs.db")
    try eventually("it logs again") {
      try agent.stderr.contains("opened again") && project.count("runs WHERE state = 'changed'") > 2
    }
    #expect(
      try project.count("job_status WHERE next_run_at IS NOT NULL") == 2
        && project.count("runs WHERE job = 'rare'") == 0)
  }

  @Test func aDamagedOneIsSetAsideWhole() throws {
    let rubbish = String(repeating: "no database ", count: 500)
    let project = try Project("jobs: {j: {run: 'true'}}", files: [".freshet/runs.db": rubbish])
    #expect(try project.freshet("sync").stderr.contains("damaged") && project.count("runs") == 1)
    #expect(try project.shell("cat .freshet/runs.db.damaged-*Z") == rubbish)
  }

  @Test func servesOneConfigButFollowsARename() throws {
    let project = try Project("jobs: {j: {run: 'true'}}", files: ["b.yaml": "jobs: {j: {run: 'true'}}"])
    try project.freshet("sync")
    #expect(try project.freshet("sync", "-c", "b.yaml").stderr.contains("already serves"))
    try project.shell("rm freshet.yaml")
    #expect(try project.freshet("sync", "-c", "b.yaml").exitCode == 0)
  }

  @Test func canBeReadWhileTheConfigIsBroken() throws {
    let project = try Project("state: s\njobs: {j: {run: 'true'}}")
    try project.freshet("sync")
    try project.write("freshet.yaml", "state: s\njobs: {j: {run")
    let status = try project.freshet("status")
    #expect(
      try status.exitCode == 0 && status.stdout.contains("the config is invalid")
        && status.stdout.contains("fresh"))
  }
}
