import Model
import OS
import TestSupport
import Testing

@Suite struct StandingWarnings {
  static let doubtful = "id,n\n1,9\n2,NA\n"

  func standing(in project: Project) throws -> String? {
    try project.freshet("status", "--json").json["jobs"].elements[0]["warnings"].string
  }

  @Test func outlastA304AnIdenticalReplyAFailureAndTheRunLog() throws {
    let server = try Server()
    let project = try Project(from: server.url("/a.csv"), "key: id")
    for reply in [
      Server.Reply(Self.doubtful, headers: ["ETag": "\"1\""]), .init(status: 304), .init(Self.doubtful),
      .init(status: 400),
    ] {
      server.answer(with: reply)
      try project.freshet("sync", "j")
      #expect(try standing(in: project)?.contains("`nulls") == true)
    }
    server.answer(with: Server.Reply(Self.doubtful))
    try project.shell("rm -r .freshet")
    try project.freshet("sync")
    for view in [["status"], ["status", "j"], ["report"]] {
      #expect(try project.freshet(view).stdout.contains("among its numbers"))
    }
    #expect(
      try project.freshet("status", "--prometheus").stdout.contains(#"freshet_job_warnings{name="j"} 1"#))
    #expect(
      try project.freshet("status", "--check").exitCode == 0
        && project.freshet("status", "--check", "--strict").exitCode == 1)

    server.answer(with: "id,n\n1,9\n2,5\n")
    try project.freshet("sync")
    #expect(
      try project.log("SELECT warnings FROM job_status") == ["null"]
        && project.freshet("status", "--check", "--strict").exitCode == 0)
  }

  @Test func ofAnUnchangedSourceOutlastAnotherSourcesRead() throws {
    let project = try Project(
      "jobs: {j: {from: [a.csv, b.csv], table: t, source_column: s, key: [s, id]}}",
      files: ["a.csv": "Title\n\nid,n\n1,2\n"])
    for value in 1...2 {
      try project.write("b.csv", "id,n\n1,\(value)\n")
      #expect(
        try project.freshet("sync").exitCode == 0
          && standing(in: project)?.hasPrefix("a.csv: the text above") == true)
    }
  }

  @Test func aboutStoredValuesOutlastACursorsRead() throws {
    let server = try Server { Server.Reply($0["since"] == nil ? Self.doubtful : "id,n\n3,5\n") }
    let project = try Project(from: server.url("/a.csv"), "key: id, cursor: {field: id, param: since}")
    for _ in 1...2 { try project.freshet("sync") }
    #expect(try project.rows().count == 3 && standing(in: project) != nil)
  }

  @Test(arguments: [doubtful, "id,n\n1,9\n1,8\n", "id,n\n1,9\nTotal,9\n"])
  func failAStrictJobBeforeAnythingLands(text: String) throws {
    let project = try Project(from: "a.csv", "key: id, strict: true")
    try project.sync("a.csv", holding: "id,n\n1,1\n")
    #expect(
      try project.sync("a.csv", holding: text).summary == "failed validate/data" && project.rows() == ["1,1"])
    try project.define(from: "a.csv", "key: id")
    #expect(try project.sync().state == .changed)
    try project.define(from: "a.csv", "key: id, strict: true")
    #expect(try project.sync().summary == "failed validate/data", "what stands counts too")
  }

  @Test(arguments: [("last", "changed +1 ~0 -0"), ("fail", "failed validate/data")])
  func ofARepeatedKeyAreSettledEitherWay(rule: String, result: String) throws {
    let outcome = try Project(from: "a.csv", "key: id, duplicates: \(rule)").sync(
      "a.csv", holding: "id,n\n1,9\n1,8\n")
    #expect(outcome.summary == result && outcome.warnings == [])
  }

  @Test func ofAHookLastUntilThatHookSucceedsOrIsRemoved() throws {
    let project = try Project("jobs: {j: {run: 'true', on_change: test -e ok, on_success: 'true'}}")
    try project.freshet("sync")
    #expect(try standing(in: project)?.hasPrefix("a hook failed: on_change") == true)
    try project.shell("touch ok")
    try project.freshet("sync")
    #expect(try standing(in: project) == nil)
    try project.shell("rm ok")
    try project.freshet("sync")
    try project.write("freshet.yaml", "jobs: {j: {run: 'true'}}")
    try project.freshet("sync")
    #expect(try standing(in: project) == nil)
  }

  @Test func holdNoSecret() throws {
    let server = try Server { Server.Reply("id,n\n1,9\n2,8\nTotal \($0["key"] ?? ""),17\n") }
    let project = try Project(from: server.url("/a.csv?key=${KEY}"), "columns: [n]")
    project.environment["KEY"] = "topsecret"
    try project.freshet("sync")
    #expect(
      try standing(in: project)?.contains("${KEY}") == true
        && project.shell("grep -rl topsecret . || true") == "")
  }

  @Test(arguments: [
    ("rm -r .freshet", "nothing has run"), ("echo 'jobs: [' > freshet.yaml", "config is invalid"),
    ("rm -r .freshet; echo 'jobs: [' > freshet.yaml", "config is invalid"),
    ("rm -r .freshet; ln -s .freshet .freshet", "can't read"),
    ("sqlite3 .freshet/runs.db 'PRAGMA user_version = 99'", "newer freshet"),
  ]) func theCheckIsNeverOKOnWhatItCouldNotSee(mishap: String, cause: String) throws {
    let project = try Project("jobs: {j: {run: 'true'}}")
    try project.freshet("sync")
    try project.shell(mishap)
    let check = try project.freshet("status", "--check")
    #expect(try check.exitCode == 1 && (check.stdout + check.stderr).contains(cause))
  }
}

@Suite struct AddingARightJob {
  static func datasette(_ request: Server.Request) -> Server.Reply {
    let isFirst = request["_next"] == nil
    return """
      {"database":"d","rows":\(isFirst ? #"[["a",1],["b",1]]"# : #"[["c",2]]"#),"truncated":false,"filtered_table_rows_count":3,\
      "expanded_columns":[],"columns":["slug","n"],"primary_keys":["slug"],"suggested_facets":[{"name":"n"}],\
      "next_url":\(isFirst ? #""/things.json?_next=b""# : "null")}
      """
  }

  static func worldBank(_ request: Server.Request) -> Server.Reply {
    let page = Int(request["page"] ?? "") ?? 1
    let rows = page > 2 ? "null" : #"[{"country":{"id":"GB"},"date":"202\#(page)","value":\#(page)}]"#
    return #"[{"page":\#(page),"pages":2,"per_page":1,"total":2},\#(rows)]"#
  }

  static func fromZero(_ request: Server.Request) -> Server.Reply {
    let page = Int(request["page"] ?? "") ?? 0
    return Server.Reply(page > 1 ? "[]" : #"[{"id":\#(page)}]"#, headers: ["X-Total-Count": "2"])
  }

  static let sources: [String: (handler: Server.Handler, rows: [String])] = [
    "Datasette": (datasette, [#""a",1"#, #""b",1"#, #""c",2"#]),
    "World Bank": (worldBank, [#""{\"id\":\"GB\"}","2021",1"#, #""{\"id\":\"GB\"}","2022",2"#]),
    "pages from 0": (fromZero, ["0", "1"]),
    "US Census": (
      { _ in #"[["NAME","POP","state"],["Alabama","5","01"],["Alaska",null,"02"]]"# },
      [#""Alabama","5","01""#, #""Alaska",null,"02""#]
    ),
    "Open-Meteo": (
      { _ in
        #"{"latitude":52.5,"hourly_units":{"time":"iso8601","t":"C"},"hourly":{"time":["a","b"],"t":[1.5,2.5]}}"#
      },
      [#""a",1.5"#, #""b",2.5"#]
    ),
    "keyed by id": ({ _ in #"{"a1":{"n":1},"a2":{"n":2}}"# }, [#""a1",1"#, #""a2",2"#]),
    "CSV with notes": (
      { _ in
        "Rain in Leeds, by year\nAs of today\n\nyear,rain\n2023,5\n2024,NA\n2025,7\nTotal,12\n\nSource: the Met Office\n"
      },
      ["2023,5", "2024,null", "2025,7"]
    ),
    "CSV with units": ({ _ in "# made today\nid,rain\n,mm\n1,5\n2,..\n" }, ["1,5", "2,null"]),
  ]

  @Test(arguments: [
    "film,year\nUp,2009\nJaws,1975\nTotal Recall,1990\n", "id,boss\n1,3\n2,3\n3,xx\n",
    #"[["a","b"],["c","d"],["e","f"]]"#,
  ])
  func leavesOutNoRowThatMayBeARecord(text: String) throws {
    let project = try Project()
    try project.write("a", text)
    try project.freshet("add", "./a", "--name", "t")
    #expect(try project.freshet("sync").stderr.contains("warning") && project.rows().count == 3)
  }

  @Test func settlesNoEncodingByGuess() throws {
    let project = try Project()
    try project.shell(#"printf 'id,town\n1,Zürich\n2,caf\351\n' > a.csv"#)
    try project.freshet("add", "a.csv", "--name", "t")
    #expect(try project.freshet("sync").stderr.contains("`encoding`"))
    #expect(try project.rows() == [#"1,"Zürich""#, #"2,"café""#])
  }

  @Test(arguments: sources.keys.sorted()) func syncsWholeWithNoWarning(name: String) throws {
    let source = try #require(Self.sources[name])
    let server = try Server(source.handler)
    let project = try Project()
    #expect(
      try project.freshet(
        "add", server.url("/things.json").replacing(name.hasPrefix("CSV") ? ".json" : "!", with: ".csv"),
        "--name", "t"
      ).stderr == "")
    #expect(try project.freshet("sync").stderr == "")
    #expect(try project.rows() == source.rows)
  }

  @Test func anObjectWithMoreIdsThanATableHasColumns() throws {
    let project = try Project(files: [
      "a.json": JSON.object((1...5000).map { .init("u\($0)", JSON(["n": $0])) }).text
    ])
    try project.freshet("add", "a.json", "--name", "t")
    #expect(try project.freshet("sync").stdout.contains("5,000 added"))
  }

  @Test func rowsLeaveATableWhoseSourceIsReadWholeButNotAFeeds() throws {
    let feed = #"{"version":"https://jsonfeed.org/version/1.1","title":"x","items":[{"id":"1"},{"id":"2"}]}"#
    let project = try Project(files: ["a.csv": "id,n\n1,1\n2,1\n", "feed.json": feed])
    #expect(
      try project.freshet("add", "a.csv", "--name", "t").stdout.contains(
        "delete_missing: true  # the source is read whole"))
    let added = try project.freshet("add", "feed.json").stdout
    #expect(added.contains("format: feed") && !added.contains("delete_missing"))
    try project.freshet("sync")
    try project.write("a.csv", "id,n\n2,1\n")
    #expect(try project.freshet("sync", "t").exitCode == 0 && project.rows() == ["2,1"])
  }
}
