import Config
import Model
import TestSupport
import Testing

func parse(_ text: String) throws -> Config { try Config.parse(text.bytes, path: "/project/freshet.yaml") }

func problems(_ text: String) -> [String] {
  do {
    _ = try Config.parse(text.bytes, path: "/project/freshet.yaml")
    return []
  } catch {
    return error.lines(from: "/project").map { $0.replacing("freshet.yaml", with: "f", maxReplacements: 1) }
  }
}

extension Job {
  var table: TableJob? { if case .table(let table) = work { table } else { nil } }
}

@Suite struct Reading {
  @Test func defaultsAreTheDocumentedOnes() throws {
    let config = try parse("jobs: {a: {from: x.csv, table: t}}")
    #expect(
      (config.sessions, config.stateFolder, config.keep, config.envFile) == (
        3, "/project/.freshet", .days(30), "/project/.env"
      ))
    let job = config.jobs[0]
    #expect(
      job.timing
        == Timing(.every(Span.minutes(1)...Span.minutes(5)), backoff: Span.minutes(2)...Span.minutes(30)))
    #expect(
      (job.timeout, job.staleAfter, job.table?.database, job.table?.refresh) == (
        .hours(1), .minutes(15), "/project/data.db", .days(1)
      ))
    #expect(try parse("jobs: {a: {run: x, every: 5s}}").jobs[0].timing.backoff.lowerBound == .seconds(10))
  }

  @Test func valuesAreReadAsTheirKeyNeedsThem() throws {
    let job = try parse("jobs: {007: {run: [echo, no, 1.10], table: no, key: 007, env: {A: 1.10, B: ''}}}")
      .jobs[0]
    #expect((job.name, job.table?.table, job.table?.key) == ("007", "no", ["007"]))
    #expect(job.table?.sources == [.command(.program(["echo", "no", "1.10"]))])
    #expect(job.environment.map(\.value.constant) == ["1.10", ""])
  }

  @Test func aJobTakesOnlyTheDefaultsThatApplyToIt() throws {
    let jobs = try parse(
      """
      defaults: {database: d.db, key: id, every: 9s, headers: {A: b}}
      jobs:
        web: {from: "https://example.com", table: a}
        bare: {run: "true"}
        series: {from: x.csv, table: b, append: at}
        keyless: {from: x.csv, table: c, key: null}
      """
    ).jobs
    #expect(jobs.map(\.table?.key) == [["id"], nil, [], []])
    #expect(jobs.allSatisfy { $0.timing.longestGap == .seconds(9) })
    #expect(jobs.map(\.templates.count) == [2, 0, 1, 1])
  }

  @Test func anchorsAndMergesWork() throws {
    let jobs = try parse(
      "x-base: &base {from: x.csv, every: 9s}\njobs:\n  a: {<<: *base, table: a}\n  b: {every: 3s, <<: [*base], table: b}"
    ).jobs
    #expect(jobs.map(\.timing.longestGap) == [.seconds(9), .seconds(3)])
  }

  @Test func onlyEditsOfWhatATableHoldsChangeItsSignature() throws {
    func signature(_ keys: String) throws -> String? {
      try parse("jobs: {a: {from: x, table: t, \(keys)}}").jobs[0].table?.contentSignature
    }
    #expect(try signature("key: id, every: 1s") == signature("timeout: 5s, key: 'id'"))
    #expect(try signature("key: id") != signature("key: id, where: a > 1"))
  }

  @Test func theConfigIsLookedForInOrder() {
    #expect(
      Config.candidates(given: "a.yaml", environment: ["FRESHET_CONFIG": "b.yaml"], folder: "/p") == [
        "/p/a.yaml"
      ])
    #expect(
      Config.candidates(given: nil, environment: ["FRESHET_CONFIG": "/b.yaml"], folder: "/p") == ["/b.yaml"])
    #expect(
      Config.candidates(given: nil, environment: ["HOME": "/h"], folder: "/p") == [
        "/p/freshet.yaml", "/h/.config/freshet/freshet.yaml",
      ])
  }
}

@Suite struct Mistakes {
  @Test func areAllListedWithLineAndFix() {
    let text = """
      sesions: 2
      jobs:
        a:
          from: x.csv
          table: t
          evry: 5m
          timeout: soon
          table: u
        b:
          from: y.csv
          table: T
      """
    #expect(
      problems(text) == [
        "f:1: unknown key `sesions`; did you mean `sessions`?",
        "f:6: unknown key `evry`; did you mean `every`?",
        "f:7: `timeout` must be a duration above zero, not `soon`; write it like 300ms, 90s, 5m, 1h30m or 7d",
        "f:8: `table` is given twice, first on line 5; remove or rename one",
        "f:9: `b` writes the table `T`, as `a` does; give each job a table of its own",
      ])
  }

  @Test(arguments: [
    ("{table: t}", "has no source"), ("{from: x}", "has no destination"),
    ("{from: x, run: y, table: t}", "can't be used with `from`"),
    ("{run: x, key: id}", "applies only to jobs with a `table`"),
    ("{from: x.csv, table: t, headers: {A: b}}", "applies only to http"),
    ("{run: x, every: 5m..1m}", "shorter first"), ("{run: x, every: 0}", "above zero"),
    ("{run: []}", "empty list"),
    ("{from: 'ftp://x/y', table: t}", "can't be read over ftp"),
    ("{from: x, table: _freshet_t}", "neither sqlite_ nor _freshet_"),
    ("{from: x, table: t, key: id, append: at}", "can't be used with `key`"),
    ("{from: x, table: t, history: true}", "needs `key`"),
    ("{from: x, table: t, format: jsn}", "did you mean `json`?"),
    ("{from: x, table: t, encoding: klingon}", "iconv --list"),
    ("{from: x, table: t, max_delete: 5}", "write it like 25%"),
    ("{from: x, table: t, columns: {a: b}, key: id}", "not one of `columns`"),
    ("{from: '${A', table: t}", "never closed"),
    ("{from: 'http://x', table: t, headers: {'A B': c}}", "header's name"),
    ("{from: 'http://x', table: t, headers: {A: ${B}}}", "a placeholder must be quoted"),
    ("{url: x, table: t}", "did you mean `from`?"),
    ("{run: x, every: 1m, cron: '* * * * *'}", "can't be used with `every`"),
    ("{run: x, cron: '61 * * * *'}", "from 0 to 59"), ("{run: x, cron: '0 0 30 2 *'}", "never comes"),
    ("{run: x, after: b}", "not a job"), ("{run: x, after: a}", "circle: a after a"),
    ("{from: 'http://x', table: t, watch: true}", "on this machine"),
    ("{run: x, on_change: {post: ftp://x}}", "http or https"),
    ("{from: 'http://x', table: t, pages: {by: token, param: c}}", "needs `path`"),
    ("{from: 'http://x', table: t, cursor: {field: a, param: b}}", "needs `key`"),
    ("{from: 'http://x', table: t, pages: {by: offset, param: o, in: body}}", "no `body`"),
    ("{from: 'http://x', table: t, auth: {token: x}}", "bearer, basic, oauth2 and command"),
    ("{from: 'http://x', table: t, rate: fast}", "5/s"),
    ("{from: in, folder: in/out}", "inside one another"),
    ("{from: out/in, folder: out}", "inside one another"), ("{from: a, file: ./a}", "the source itself"),
    ("{from: 'https://x/', folder: out}", "use `manifest`"),
    ("{from: a, file: b, sha256: abc}", "64 hex digits"), ("{from: a, file: b, key: id}", "applies only"),
    ("{from: 'host:a', folder: ., delete_missing: true}", "would remove the config"),
    ("{manifest: m}", "add `folder`"),
    ("{run: x, every: }", "has no value"), ("{run: \"a\\0b\"}", "NUL"), ("{run: !x y}", "as a tag"),
    ("*missing", "no anchor"),
  ])
  func inAJobAreNamed(job: String, wording: String) {
    #expect(
      problems("jobs:\n  a: \(job)").contains { $0.hasPrefix("f:2: ") && $0.contains(wording) },
      "\(problems("jobs:\n  a: \(job)"))")
  }

  @Test(arguments: [
    ("", "is empty"), ("- a", "must be a mapping"), ("keep: 1d", "no `jobs`"), ("jobs:\n\ta: b", "not tabs"),
    ("sessions: 0\njobs:", "from 1 to 64"),
    ("defaults: {every: x}\njobs:", "must be a duration"), ("jobs:\n---\njobs:", "second YAML document"),
    ("jobs: " + String(repeating: "[", count: 5000), "nested more than"),
  ])
  func inTheFileAreNamed(text: String, wording: String) {
    #expect(problems(text).contains { $0.contains(wording) }, "\(problems(text))")
  }

  @Test func aliasesCannotBlowUp() {
    let levels = (1...30).map {
      "x-\($0): &a\($0) [" + Array(repeating: "*a\($0 - 1)", count: 9).joined(separator: ", ") + "]"
    }
    #expect(
      problems((["x-0: &a0 lol"] + levels + ["jobs:"]).joined(separator: "\n")).contains {
        $0.contains("too large")
      })
  }
}
