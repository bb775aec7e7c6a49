import Model
import OS
import TestSupport
import Testing

@Suite struct Publishing {
  @Test func aCommandsOutputLandsWholeOrNotAtAll() throws {
    let project = try Project("jobs: {j: {run: 'sh make | cat', file: out/a.csv}}")
    #expect(
      try project.sync("make", holding: "true").summary == "failed persist/guard" && !project.has("out/a.csv")
    )
    #expect(try project.sync("make", holding: "echo a,b; echo 1,2").summary == "changed +1 ~0 -0")
    #expect(try project.sync().summary == "unchanged")
    for (script, summary) in [
      ("echo a,b; exit 3", "failed fetch/command"), ("true", "failed persist/guard"),
      (#"echo '{"error": "quota"}'"#, "failed validate/data"),
    ] {
      #expect(try project.sync("make", holding: script).summary == summary)
    }
    #expect(
      try project.sync("make", holding: "echo a,b; echo 3,4", RunOptions(isDry: true)).summary
        == "changed +0 ~1 -0")
    #expect(try project.read("out/a.csv") == "a,b\n1,2\n")
    #expect(FileSystem.names(in: project.path("out")) == ["a.csv"])
  }

  @Test(arguments: ["gzip", "xz", "zstd", "bzip2"]) func nothingIsStillNothingWhenCompressed(program: String)
    throws
  {
    let project = try Project("jobs: {j: {run: 'cat in | \(program)', file: 'out/${date:%Y}/dump'}}")
    #expect(
      try project.sync("in", holding: "").summary == "failed persist/guard"
        && project.shell("ls -A out") == "")
    #expect(try project.sync("in", holding: "1").state == .changed)
  }

  @Test func aReplacedFileKeepsItsACL() throws {
    let project = try Project(
      "jobs: {j: {run: echo new, file: f, validate: 'grep new; touch $FRESHET_FILE-wal'}}",
      files: ["f": "old"])
    let list = "0200000001000600ffffffff020004002100000004000000ffffffff10000400ffffffff20000000ffffffff"
    let place = #""f", "system.posix_acl_access""#
    try project.shell(#"python3 -c 'import os; os.setxattr(\#(place), bytes.fromhex("\#(list)"))'"#)
    #expect(
      try project.sync().state == .changed
        && !FileSystem.names(in: project.folder).contains { $0.hasSuffix("-wal") })
    #expect(try project.shell("python3 -c 'import os; print(os.getxattr(\(place)).hex())'").trimmed == list)
  }

  @Test func aDatedFileIsHeldAgainstTheLastOfItsSeries() throws {
    let project = try Project("jobs: {j: {from: in, file: 'out/${date:%z}/a.csv', timezone: Asia/Tokyo}}")
    #expect(try project.sync("in", holding: "a,b\n1,2\n").state == .changed && project.has("out/+0900/a.csv"))
    try project.shell("sed -i s/Tokyo/Kolkata/ freshet.yaml")
    #expect(try project.sync("in", holding: "").complaint.contains("would be empty, unlike"))
    #expect(try project.sync("in", holding: "Service busy").summary == "failed validate/data")
    let next = try project.sync("in", holding: "a,b\n1,2\n")
    #expect(next.changeList == [Change(.added, "+0530/a.csv", in: "out")] && project.has("out/+0900/a.csv"))
  }

  @Test func aFileThatFailsItsCheckNeverLandsAndKeepsFailing() throws {
    let server = try Server {
      $0.headers["if-none-match"] == nil
        ? Server.Reply("good", headers: ["ETag": #""1""#]) : Server.Reply(status: 304)
    }
    let project = try Project(
      #"jobs: {j: {from: "\#(server.url())", file: f, filter: tr a-z A-Z, validate: 'grep GOOD "$FRESHET_FILE" || { echo why >&2; echo no; false; }'}}"#
    )
    #expect(try project.sync().state == .changed && project.sync().state == .unchanged)
    server.answer {
      $0.headers["if-none-match"] == #""2""#
        ? Server.Reply(status: 304) : Server.Reply("bad", headers: ["ETag": #""2""#])
    }
    for options in [RunOptions(), RunOptions(), RunOptions(allowsDelete: true), RunOptions(isDry: true)] {
      let outcome = try project.sync("j", options)
      #expect(outcome.summary == "failed validate/command" && outcome.complaint.contains("why"))
    }
    #expect(try project.read("f") == "GOOD" && project.shell("ls -A | grep -c '^.freshet-' || true") == "0\n")
  }

  @Test func aNewCheckIsMadeOfTheKeptContent() throws {
    let project = try Project("jobs: {j: {from: in, file: f}}", files: ["in": "bad"])
    try project.sync()
    try project.write("freshet.yaml", "jobs: {j: {from: in, file: f, validate: grep good}}")
    #expect(try project.sync().summary == "failed validate/command" && project.sync().state == .failed)
  }

  @Test(arguments: ["rm $FRESHET_FILE", "echo more >> $FRESHET_FILE"])
  func aCheckMayNotTouchTheCopy(check: String) throws {
    let project = try Project("jobs: {j: {run: echo a, file: f, validate: '\(check)'}}")
    #expect(try project.sync().summary == "failed validate/config" && !project.has("f"))
  }

  @Test(arguments: [
    "from: in, file: out/f", "run: cat in, file: out/f", "manifest: m.json, folder: out",
    "from: a.tar, unpack: true, folder: out",
  ])
  func aModeIsSetAndKept(keys: String) throws {
    let project = try Project(
      "jobs: {j: {\(keys), mode: 0440}}", files: ["in": "1", "f": "1", "m.json": #"{"f": "in"}"#])
    try project.shell("tar cf a.tar f")
    #expect(try project.sync().state == .changed && project.shell("stat -c %a out/f") == "440\n")
    #expect(try project.sync().state == .unchanged)
    try project.shell("chmod 666 out/f")
    #expect(try project.sync().summary == "changed +0 ~1 -0" && project.shell("stat -c %a out/f") == "440\n")
    try project.shell("sed -i s/0440/600/ freshet.yaml")
    #expect(try project.sync().state == .changed && project.shell("stat -c %a out/f") == "600\n")
  }

  @Test(.enabled(if: User.current.isRoot, "it takes root to give a file away"))
  func soIsAnOwnerBeforeTheFileAppears() throws {
    let project = try Project(
      "jobs: {j: {run: echo a, file: f, mode: '0640', owner: 'nobody:54321', validate: 'stat -c %U:%g:%a $FRESHET_FILE > seen'}}"
    )
    #expect(try project.sync().state == .changed && project.read("seen") == "nobody:54321:640\n")
    #expect(try project.shell("stat -c %U:%g:%a f") == "nobody:54321:640\n")
    try project.shell("sed -i s/nobody/no-one/ freshet.yaml")
    #expect(try project.sync().complaint.hasPrefix("there is no user no-one"))
  }

  @Test func aTableThatFailsItsCheckNeverCommits() throws {
    let project = try Project(
      from: "in.csv",
      "key: id, history: true, validate: ['SELECT 1 WHERE 0', 'SELECT id, n FROM t WHERE n < 0']")
    #expect(
      try project.sync("in.csv", holding: "id,n\n1,-1\n").summary == "failed validate/data"
        && !project.has("data.db"))
    #expect(try project.sync("in.csv", holding: "id,n\n1,5\n").state == .changed)
    #expect(
      try project.sync("in.csv", holding: "id,n,more\n1,6,x\n2,-2,y\n").complaint.contains("(id = 2, n = -2)")
    )
    #expect(
      try project.sync().state == .failed && project.sync("j", RunOptions(isDry: true)).state == .failed)
    #expect(try project.rows() == ["1,5"] && project.number("SELECT count(*) FROM t_history") == 1)
  }

  @Test func checksSeeAllTablesAndAlsoRunWithNoNews() throws {
    let project = try Project(
      """
      jobs:
        j:
          from: in.json
          validate: SELECT * FROM b WHERE id NOT IN (SELECT id FROM a)
          tables: {a: {records: a}, b: {records: b, validate: SELECT 1 FROM sqlite_schema WHERE name = 'alarm'}}
      """)
    #expect(
      try project.sync("in.json", holding: #"{"a": [{"id": 1}], "b": [{"id": 2}]}"#).summary
        == "failed validate/data")
    #expect(try project.sync("in.json", holding: #"{"a": [{"id": 1}], "b": [{"id": 1}]}"#).state == .changed)
    #expect(try project.sync().state == .unchanged)
    try project.execute("CREATE TABLE alarm (a)")
    #expect(try project.sync().summary == "failed validate/data")
  }

  @Test(arguments: [
    "DELETE FROM t RETURNING 1", "COMMIT", "SELECT 1 WHERE 0; DROP TABLE t",
    #"SELECT * FROM t WHERE "typo" IS NULL"#, "SELECT 1 WHERE :a", "test -s x",
  ])
  func aCheckThatIsNoPlainQueryFails(query: String) throws {
    let project = try Project(from: "in.csv", "validate: '\(query)'")
    #expect(
      try project.sync("in.csv", holding: "a\n1\n").summary == "failed validate/config"
        && !project.has("data.db"))
  }
}
