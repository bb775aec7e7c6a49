import Model
import OS
import TestSupport
import Testing

extension Outcome {
  /// As `updated t 5 price`.
  fileprivate var listed: [String] {
    changeList.map { ([$0.action.rawValue, $0.target, $0.name] + $0.columns).joined(separator: " ") }
  }
}

@Suite(.namingTheStore, .inEachStore) struct WhatChanged {
  @Test func inATableIsListedByKeyAndColumnButNotOnAFirstLoad() throws {
    let project = try Project(from: "a.csv", "key: id, delete_missing: true")
    #expect(try project.sync("a.csv", holding: "id,a,b\n1,x,1\n2,x,2\n3,x,3\n").listed == [])
    try project.write("a.csv", "id,a,b\n1,x,1\n3,y,3\n4,x,4\n4,z,4\n")
    let expected = ["added t 4", "updated t 3 a", "removed t 2"]
    #expect(try project.sync("j", RunOptions(isDry: true)).listed == expected)
    #expect(try project.sync().listed == expected && project.sync().listed == [])
  }

  @Test func aKeyOfSeveralColumnsIsAListAndASecretStaysHidden() throws {
    let project = try Project(
      "jobs: {j: {run: cat a.csv, table: t, key: [a, b], where: n > 0}}",
      files: [".env": "TOKEN=hunter2hunter2"])
    #expect(try project.sync("a.csv", holding: "a,b,n\n1,x,1\n").listed == [])
    let outcome = try project.sync("a.csv", holding: "a,b,n\n1,x,0\n2,hunter2hunter2,1\n3,y,1\n3,y,0\n")
    #expect(outcome.listed == [#"added t [2,"${TOKEN}"]"#, #"removed t [1,"x"]"#])
  }

  @Test func manyOfOneKindDontHideTheOthers() throws {
    let project = try Project(from: "a.json", "key: id, delete_missing: true")
    try project.sync("a.json", holding: records(1...300))
    let actions = try project.sync("a.json", holding: records(4...900, value: 1)).changeList.map(\.action)
    #expect(Change.Action.allCases.map { action in actions.count { $0 == action } } == [48, 49, 3])
  }

  @Test(arguments: [("key: id, delete_missing: true", ""), ("", "rowid ")])
  func aRefusalNamesTheRows(keys: String, prefix: String) throws {
    let project = try Project(from: "a.json", keys)
    try project.sync("a.json", holding: records(1...60))
    let outcome = try project.sync("a.json", holding: records(1...20))
    let names = (21...60).map {
      prefix.isEmpty ? "\($0)" : byStore(sqlite: "\(prefix)\($0)", postgres: "ctid (0,\($0))")
    }
    #expect(outcome.failure?.message.hasSuffix(": " + names.joined(separator: ", ")) == true)
    #expect(outcome.listed == [], "nothing has changed")
  }

  @Test(arguments: ["from: in", "from: in, via: rclone", "manifest: in/list"])
  func inAFolderIsListedByPath(source: String) throws {
    let project = try Project("jobs: {j: {\(source), folder: out, delete_missing: true, exclude: list}}")
    func offer(_ files: [String: String]) throws {
      try project.shell("rm -rf in")
      for (name, text) in files { try project.write("in/" + name, text) }
      try project.write("in/list", files.keys.map { JSON(["name": $0, "url": $0]) }.json.text)
    }
    try offer(["a": "1", "d/ü": "1", "same": "1"])
    #expect(try project.sync().listed == [])
    try offer(["a": "22", "new": "1", "same": "1"])
    let expected = ["added out new", "updated out a", "removed out d/ü"]
    #expect(try Set(project.sync("j", RunOptions(isDry: true)).listed).isSuperset(of: expected))
    #expect(try project.sync().listed.filter { $0 != "updated out same" } == expected)
    try offer([:])
    #expect(
      try project.sync().failure?.message.split(separator: ": ").last?.split(separator: ", ").sorted() == [
        "a", "new", "same",
      ])
  }

  @Test(.tags(.onlySQLite), arguments: ["replace", "ignore"]) func isNotClaimedWhereTheTableDropsRecords(
    rule: String
  ) throws {
    let project = try Project(from: "a.csv", "key: id")
    try project.execute("CREATE TABLE t (id INTEGER, mail TEXT UNIQUE ON CONFLICT \(rule))")
    #expect(try project.sync("a.csv", holding: "id,mail\n1,a\n2,b\n").warnings == [])
    let outcome = try project.sync("a.csv", holding: "id,mail\n1,a\n2,a\n")
    #expect(outcome.warnings.first?.contains("dropped 1 record") == true)
    #expect(outcome.listed == (rule == "ignore" ? [] : ["updated t 2 mail"]))
  }

  @Test func byRsyncIsOnlyWhatItHasSentAndUnderItsTrueName() throws {
    let project = try Project(
      "jobs: {j: {from: 'host:in', folder: out, env: {RSYNC_RSH: sh rsh}}}",
      files: ["in/a": "1", "rsh": #"shift; "$@" | if test -e cut; then dd bs=1 count=20000; else cat; fi"#])
    try project.sync()
    try project.write("in/b\n\\#012", "1")
    #expect(try project.sync().listed == ["added out b\n\\#012"])
    try project.write("in/large", String(repeating: "0123456789", count: 100_000))
    try project.write("cut", "")
    let outcome = try project.sync()
    #expect(outcome.state == .failed && outcome.listed == [] && !project.has("out/large"))
  }

  @Test func isInTheRunLogAndWhereverARunIsShown() throws {
    let project = try Project(from: "a.csv", "key: id, on_change: cat > given")
    try project.write("a.csv", "id,price\n1,5\n")
    try project.freshet("sync")
    try project.write("a.csv", "id,price\n1,98765\n")
    #expect(try project.freshet("sync", "--dry-run").stdout.contains("updated  t  1  (price)"))
    let run = try project.freshet("sync", "--json").json.elements[0]
    #expect(run["changes"].text == #"[{"target":"t","action":"updated","name":"1","columns":["price"]}]"#)
    #expect(try project.log("SELECT * FROM changes") == [#"2,"j","t","updated","1","[\"price\"]""#])
    #expect(try project.freshet("show", "2").stdout.contains("updated  t  1  (price)"))
    #expect(try project.freshet("show", "2", "--json").json == run)
    #expect(
      try JSON(parsing: project.read("given").utf8)?["changes"] == run["changes"]
        && !project.read("given").contains("98765"))
  }
}
