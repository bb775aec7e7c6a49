import Glibc
import Model
import OS
import TestSupport
import Testing

/// Two agents have one job, each in a folder of its own.
@Suite(.namingTheStore, .inEachStore) struct TwoAgents {
  private func twin(of project: Project) throws -> Project {
    let other = try Project.$usualServer.withValue(nil) { try Project() }
    try other.shell("cp -a \(project.folder)/. . && rm -rf .freshet data.db*")
    if Project.usualServer == nil {
      try other.write(
        "freshet.yaml", project.read("freshet.yaml") + "\ndefaults: {database: \(project.path("data.db"))}")
    }
    other.environment = project.environment
    return other
  }

  /// The reply, as of the request, is held back until the file `go` is there.
  private let slowCommand = "cat rows; touch asked; until test -e go; do sleep 0.01; done"

  @Test(
    arguments: ["key: id, cursor: {field: v, env: SINCE}", "key: id, history: true", "", "append: at"],
    [true, false])
  func whatWasReadBeforeAnotherCommitNeverLands(keys: String, isFirstLoad: Bool) throws {
    let project = try Project(
      "jobs: {j: {run: '\(slowCommand)', table: t, \(keys)}}",
      files: ["rows": records([1], value: 1), "go": ""])
    if !isFirstLoad { try project.sync() }
    let other = try twin(of: project)
    try project.shell("rm -f go asked")
    try project.write("rows", records([1], value: 2))
    let frozen = try project.start("sync")
    try eventually("it has read") { project.has("asked") }
    #expect(try other.sync("rows", holding: records([1], value: 3)).state == .changed)
    let stored = try project.rows() + project.query("SELECT * FROM _freshet_sources")
    try project.write("go", "")
    #expect(try frozen.exitCode != 0 && project.log("SELECT state FROM runs") == [#""interrupted""#])
    #expect(try project.rows() + project.query("SELECT * FROM _freshet_sources") == stored)
  }

  @Test(.tags(.onlyPostgres)) func notEvenIfTheOtherFoundNothingNew() throws {
    let project = try Project(
      "jobs: {j: {run: '\(slowCommand)', table: t, key: id}}",
      files: ["rows": records([1], value: 1), "go": ""])
    try project.sync()
    let other = try twin(of: project)
    try project.shell("rm go asked")
    try project.write("rows", records([1], value: 2))
    let frozen = try project.start("sync")
    try eventually("it has read") { project.has("asked") }
    #expect(try other.sync().summary == "unchanged")
    try project.write("go", "")
    #expect(try frozen.exitCode != 0 && project.rows() == ["1,1"])
  }

  @Test func norDoesATapsOlderState() throws {
    let project = try Project(streams: ["t": ""])
    try project.tap(Singer.schema("t"), Singer.records("t", [1], v: 1), Singer.bookmark("t", 1))
    let other = try twin(of: project)
    try other.write(
      "messages",
      (Singer.schema("t") + Singer.records("t", [1], v: 3) + Singer.bookmark("t", 3) + [""]).joined(
        separator: "\n"))
    let outcome = try project.tap(
      Singer.schema("t"), Singer.records("t", [1], v: 2), Singer.bookmark("t", 2),
      then: "cd \(other.folder) && \(Child.freshet) sync >&2")
    #expect(outcome.state == .interrupted && outcome.warnings.contains { $0.contains("another agent") })
    try project.tap(Singer.schema("t"))
    #expect(try project.rows() == ["1,3"] && project.given("state")["bookmarks"]["t"]["at"].integer == 3)
  }

  @Test func norDoPagesThatWereKeptFromBefore() throws {
    let source = Locked((value: 1, fails: true))
    let server = try Server { request in
      let (value, fails) = source.withLock { $0 }
      let page = Int(request["page"] ?? "") ?? 0
      return page == 2 && fails
        ? Server.Reply(status: 501) : Server.Reply(records(page > 2 ? [] : [page], value: value))
    }
    let project = try Project(from: server.url(), "key: id, pages: {by: number, param: page}")
    #expect(try project.sync().state == .failed)
    source.withLock { $0 = (2, false) }
    #expect(try twin(of: project).sync().state == .changed)
    #expect(try project.sync().summary == "unchanged" && project.rows() == ["1,2", "2,2"])
  }

  @Test func oneOnANewMachineGoesOnFromTheStoredCursor() throws {
    let server = try Server { _ in Server.Reply(records([1], value: 7)) }
    let project = try Project(from: server.url(), "key: id, cursor: {field: v, param: since}")
    for _ in 1...2 { try project.sync() }
    let other = try twin(of: project)
    server.answer(with: Server.Reply(records([2], value: 8)))
    #expect(try other.freshet("status", "j").stdout.contains("cursor at"))
    #expect(try other.sync().summary == "changed +1 ~0 -0" && server.requests.map { $0["since"] } == ["7"])
  }

  @Test(.tags(.onlyPostgres)) func oneThatIsFrozenInItsCommitIsEnded() throws {
    let project = try Project(from: "a.json", "key: id")
    try project.sync("a.json", holding: records([1], value: 1))
    let other = try twin(of: project)
    try project.write("a.json", records([1], value: 2))
    try project.execute("BEGIN; SELECT * FROM t FOR UPDATE")
    let frozen = try project.start("sync")
    try eventually("it waits for the row") {
      try project.number(
        "SELECT count(*) FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))")
        == 1
    }
    frozen.signal(SIGSTOP)
    defer { frozen.signal(SIGCONT) }
    try project.execute("COMMIT")
    let outcome = try other.sync("a.json", holding: records([1], value: 3))
    #expect(outcome.state == .changed && outcome.warnings.contains { $0.contains("ended the session") })
    frozen.signal(SIGCONT)
    #expect(try frozen.exitCode != 0 && project.log("SELECT state FROM runs") == [#""interrupted""#])
    #expect(try project.rows() == ["1,3"])
  }
}
