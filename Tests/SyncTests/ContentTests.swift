import Model
import OS
import TestSupport
import Testing

@Suite struct SomethingElse {
  static let zip = "PK\u{3}\u{4}data"
  static let kept = [
    "x.csv": "a,b\n1,2\n", "x.zip": zip, "x.json": #"{"a":1}"#, "x": zip, "x.dat": "a;b\n1;2\n",
  ]
  static let excuses = [
    (#"{"error":"quota"}"#, "application/json"), ("Service busy", "text/plain"),
    ("Busy, try later\n", "text/plain"),
    ("\u{feff}<html>Log in</html>", "text/html"), ("<!-- a -->\n<!DOCTYPE html><p>Log in", "text/html"),
    ("<?xml version='1.0'?><Error/>", "application/xml"),
  ]

  func reply(_ body: String, type: String?) -> Server.Reply {
    var reply = Server.Reply(body)
    reply.headers = type.map { [("Content-Type", $0)] } ?? []
    return reply
  }

  @Test(arguments: kept.keys) func neverReplacesAFile(name: String) throws {
    let server = try Server()
    let project = try Project(
      job: "from: '\(server.url())', file: \(name)", files: [name: SomethingElse.kept[name] ?? ""])
    for (body, ownType) in SomethingElse.excuses where name != "x.json" || ownType != "application/json" {
      for type in [ownType, nil, "application/octet-stream"] where name != "x.json" || type == ownType {
        server.answer(with: reply(body, type: type))
        #expect(try project.sync().summary == "failed validate/data", "\(body) as \(type ?? "nothing")")
      }
    }
    #expect(try project.read(name) == SomethingElse.kept[name])
  }

  @Test(arguments: [
    ("x.csv", "a,b\n1,2\n", "a,b\n"), ("x.csv", "First name, Town\nAl, Ely\n", "First name, Town\n"),
    ("x.csv", "a,b\n1,2\n", "<DATE>,<CLOSE>\n1,2\n"), ("x.csv", "a,b\n1,2\n", "[id],[n]\n1,2\n"),
    ("x.csv", "n\n1\n", "m\n"), ("x.csv", "a,b\n1,2\n", "a\0,\0b\0\n\01\0,\03\0\n\0"), ("x.json", "{}", "42"),
    ("x.zip", "Service busy", zip), ("x.txt", "a, b\nc, d\n", "No alerts today"),
    ("x.html", "<html>", "<main></main>"),
    ("x", "one", "[1]"),
  ])
  func isNotSeenInARealFile(name: String, old: String, new: String) throws {
    let server = try Server { _ in Server.Reply(new, headers: ["Content-Type": "text/plain"]) }
    let project = try Project(job: "from: '\(server.url())', file: \(name)", files: [name: old])
    let outcome = try project.sync()
    #expect(outcome.summary == "changed +0 ~1 -0" && outcome.warnings == [])
  }

  @Test(arguments: [
    "from: in/x.csv, file: out/x.csv", "from: in/x.csv, file: out/x.csv, filter: cat",
    "manifest: in/list, folder: out",
  ])
  func fromThisMachineLandsOnlyWhenAllowed(keys: String) throws {
    let project = try Project(job: keys, files: ["in/list": "x.csv"])
    try project.sync("in/x.csv", holding: "a,b\n1,2")
    #expect(
      try project.sync("in/x.csv", holding: "{}").state == .failed && project.tree() == ["x.csv=a,b\n1,2"])
    #expect(try project.sync("j", RunOptions(allowsDelete: true)).state == .changed)
  }

  @Test func onAFirstRunFailsIfItsTypeAgreesAndElseWarns() throws {
    let server = try Server { _ in
      Server.Reply(#"{"error":"quota"}"#, headers: ["Content-Type": "application/json"])
    }
    let keys = "from: '\(server.url("/x"))', file: x.zip"
    let project = try Project(job: keys)
    #expect(try project.sync().summary == "failed validate/data")
    server.serve(["/x": #"{"error":"quota"}"#])
    #expect(try Project(job: keys + ", strict: true").sync().summary == "failed validate/data")
    #expect(try project.sync().standingWarnings?.count == 1)
    #expect(try project.sync().standingWarnings == nil, "a 304 leaves it standing")
    server.serve(["/x": SomethingElse.zip])
    #expect(try project.sync().standingWarnings == [])
  }

  @Test(
    arguments: ["a,b\n1,2\n", "Rain\n\na,b\n1,\"x,y\"\n"],
    ["busy", "Service busy", "Busy\nWait, then try again\n"])
  func isNoTableWhateverItsTypeSays(kept: String, body: String) throws {
    let server = try Server { _ in Server.Reply(body, headers: ["Content-Type": "text/csv"]) }
    let project = try Project(job: "from: '\(server.url())', file: x.csv", files: ["x.csv": kept])
    #expect(try project.sync().summary == "failed validate/data" && project.read("x.csv") == kept)
  }

  @Test func aFilterThatPrintsNothingMakesNoFile() throws {
    let project = try Project(job: "from: a, file: b, filter: 'cat >/dev/null'")
    #expect(try project.sync("a", holding: "1").complaint.contains("printed nothing") && !project.has("b"))
  }

  @Test(
    arguments: [
      "tar c --format=v7 a.csv", "head -c 9000 /bin/sh | bzip2", "head -c 9000 /bin/sh | gzip | gzip",
      "seq 9999 | gzip -n | tail -c +20", "head -c 9000 /bin/sh",
    ], ["from: b, table: t, format: csv", "manifest: b, folder: out"])
  func binaryIsNeverReadAsText(script: String, keys: String) throws {
    let project = try Project(job: keys, files: ["a.csv": "a,b\n1,2\n"])
    try project.shell(script + " > b")
    #expect(try project.sync().complaint.contains("not text") && !project.has("data.db"))
  }

  @Test(arguments: [
    #"printf 'a,b\n1,2\n' | iconv -t UTF-16"#, #"printf 'a,b\n1,2\n' | iconv -t UTF-16BE"#,
    #"printf 'a,b\n1,2\n' | iconv -t UTF-32"#, #"printf 'a,b\n1,x\0y\0\0\n'"#,
  ])
  func wideTextAndAStrayNULAreText(script: String) throws {
    let project = try Project(from: "a.csv")
    try project.shell(script + " > a.csv")
    #expect(try project.sync().summary == "changed +1 ~0 -0")
  }
}
