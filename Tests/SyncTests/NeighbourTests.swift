import Model
import OS
import SQLite
import TestSupport
import Testing

/// Jobs beside other jobs, other configs, and what users add.
@Suite struct Neighbours {
  @Test func anIndexOnAnExpressionSurvivesAChangeOfType() throws {
    let project = try Project(from: "a.json", "key: id")
    try project.sync("a.json", holding: #"[{"id":1,"p":3.0},{"id":2,"p":0.5}]"#)
    try project.execute("CREATE INDEX halves ON t (p / 2)")
    #expect(
      try project.sync("a.json", holding: #"[{"id":1,"p":3.0},{"id":2,"p":"n/a"}]"#).summary
        == "changed +0 ~1 -0")
    #expect(
      try project.rows() == ["1,3.0", #"2,"n/a""#] && project.query("PRAGMA integrity_check") == [#""ok""#])
  }

  @Test(arguments: [true, false]) func aLongReaderLeavesNoLogToSpoilABackup(isMovedIn: Bool) throws {
    let project = try Project(from: "a.json", "key: id")
    try project.sync("a.json", holding: records(1...500))
    try project.shell("cp data.db backup.db")
    do {
      let reader = try Database(path: project.path("data.db"), access: .readOnly)
      try reader.reading {
        _ = try reader.rows("SELECT * FROM t")
        try project.sync("a.json", holding: records(1...900, value: 1))
      }
    }
    #expect(FileSystem.status(of: project.path("data.db-wal"))?.size ?? 0 > 0)
    // Overwriting can't be told from another program's checkpoint, so the log must be gone by then.
    if !isMovedIn { #expect(try project.sync().summary == "unchanged") }
    try project.shell("\(isMovedIn ? "mv" : "cp") backup.db data.db")
    #expect(
      try project.sync().summary == "changed +400 ~500 -0"
        && project.query("PRAGMA integrity_check") == [#""ok""#])
  }

  @Test(arguments: ["data.db", "data.db-shm", "link"]) func anOpenDatabaseIsNeverReadAsAFile(name: String)
    throws
  {
    let project = try Project(
      "jobs: {j: {from: a.json, table: t}, copy: {manifest: list, folder: out}}",
      files: ["a.json": records([1]), "list": name])
    try project.sync()
    try project.shell("ln -s data.db link")
    #expect(try project.sync("copy").complaint.contains(".backup") && project.tree() == [])
  }

  @Test(arguments: ["from: data.db, file: b.db", "from: b.db, file: data.db"])
  func aFileJobOnADatabaseIsAMistakeInTheConfig(keys: String) throws {
    let project = try Project("jobs: {j: {from: a.json, table: t}, copy: {\(keys)}}")
    #expect(
      "\(#expect(throws: (any Error).self) { try project.sync() }.debugDescription)".contains(
        "for a plain file"))
  }

  @Test func aJobOfTheSameNameInAnotherConfigIsAnotherOwner() throws {
    let first = try Project(from: "a.json")
    try first.sync("a.json", holding: records([1, 2]))
    let copy = try Project(from: "a.json", "database: \(first.path("data.db"))")
    #expect(try copy.sync("a.json", holding: records([1, 2])).summary == "unchanged")
    let second = try Project(from: "b.json", "database: \(first.path("data.db"))")
    #expect(
      try second.sync("b.json", holding: records([3, 4])).summary == "failed persist/guard"
        && first.ids() == [1, 2])
    try first.shell("rm freshet.yaml")
    #expect(try second.sync().state == .changed && first.ids() == [3, 4])
  }

  @Test(arguments: [(#""gone" IS NULL"#, "changed +1 ~0 -0"), (#""vv" != 1"#, "failed process/config")])
  func aQuotedNameInWhereIsNeverText(condition: String, result: String) throws {
    let project = try Project(from: "a.json", "where: '\(condition)'")
    #expect(try project.sync("a.json", holding: records([1])).summary == result)
  }

  @Test func aDigestDoesNotVouchForWhatAFilterMakes() throws {
    let keys = "from: a, file: b, sha256: \(try shell("echo 1 | sha256sum").prefix(64))"
    let project = try Project(job: keys + ", filter: cat", files: ["a": "1\n"])
    try project.sync()
    try project.write("freshet.yaml", "jobs: {j: {\(keys), filter: 'true'}}")
    #expect(try project.sync().summary == "failed persist/guard" && project.read("b") == "1\n")
  }

  @Test func oneJobsSecretIsHiddenInAnothersOutput() throws {
    let project = try Project(
      "jobs: {j: {run: echo $TOKEN}, other: {from: 'http://127.0.0.1/${TOKEN}', table: t}}")
    project.environment["TOKEN"] = "topsecret"
    #expect(try project.sync().output == "${TOKEN}\n")
  }

  @Test func theKeyInsideASecretIsHiddenAlone() throws {
    let server = try Server { Server.Reply("bad key \($0["key"] ?? "")", status: 400) }
    let project = try Project(from: "${ADDRESS}")
    project.environment["ADDRESS"] = server.url("/a?key=hunter22")
    #expect(try project.sync().complaint == "HTTP 400 Status from ${ADDRESS}: bad key ***")
  }
}
