import Model
import OS
import TestSupport
import Testing

@Suite(.namingTheStore, .inEachStore) struct LocalPatterns {
  func inbox(_ keys: String) throws -> Project {
    let project = try Project(from: "in/*.csv", keys)
    for (name, text) in [
      "b.csv": "id,v\n1,b\n", "a.csv": "id,v\n1,a\n2,a\n", ".c.csv": "x", "~$d.csv": "x", "e.txt": "x",
    ] {
      try project.write("in/" + name, text)
    }
    return project
  }

  @Test func matchesAreReadInNameOrder() throws {
    let project = try inbox("key: id, duplicates: last")
    try project.sync()
    #expect(try project.rows().sorted() == [#"1,"b""#, #"2,"a""#])
    // The later file still wins.
    try project.sync("in/a.csv", holding: "id,v\n1,x\n2,x\n")
    #expect(try project.rows().sorted() == [#"1,"b""#, #"2,"x""#])
  }

  @Test(arguments: ["key: [file, id], delete_missing: true", ""]) func onlyChangedFilesAreReadAgain(
    keys: String
  ) throws {
    let project = try inbox("source_column: file, " + keys)
    func rows() throws -> [String] { try project.query("SELECT file || id || v FROM t ORDER BY 1") }
    try project.sync()
    try project.execute("UPDATE t SET v = 'mine' WHERE file = 'in/b.csv'")
    try project.sync("in/c.csv", holding: "id,v\n1,c\n")
    #expect(try rows() == [#""in/a.csv1a""#, #""in/a.csv2a""#, #""in/b.csv1mine""#, #""in/c.csv1c""#])
    // A correction that keeps the size and the time.
    try project.shell(
      "cp -p in/a.csv old; printf 'id,v\\n1,z\\n3,a\\n' > in/a.csv; touch -r old in/a.csv; rm in/c.csv")
    try project.sync()
    #expect(try rows() == [#""in/a.csv1z""#, #""in/a.csv3a""#, #""in/b.csv1mine""#])
    #expect(try project.sync().summary == "unchanged")
  }

  @Test func theLastFileButOneCanGo() throws {
    let project = try inbox("source_column: file, key: [file, id], delete_missing: true")
    try project.sync()
    #expect(try project.shell("rm in/b.csv") == "" && project.sync().summary == "changed +0 ~0 -1")
  }

  @Test func noMatchFailsAndRemovesNothing() throws {
    let project = try inbox("max_delete: 100%")
    try project.sync()
    try project.shell("rm -r in")
    #expect(try project.sync().complaint.contains("no file matches") && project.rows().count == 3)
  }

  @Test func aBadFileIsNamedAndNothingLands() throws {
    let project = try inbox("")
    #expect(
      try project.sync("in/c.csv", holding: "id,v\n1,2,3\n").complaint.contains("in/c.csv")
        && !project.has("data.db"))
  }

  @Test(arguments: ["in/0.csv", "in/c.csv"]) func aRenamedColumnIsWarnedOfWheneverItComes(name: String) throws
  {
    let project = try inbox("source_column: file")
    try project.sync()
    #expect(try project.sync(name, holding: "id,value\n1,c\n").doubts.contains(name))
    #expect(try project.sync().doubts.contains(name))
    // All that is left to say is that the stray column is empty now.
    let doubts = try project.sync(name, holding: "id,v\n1,c\n").doubts
    #expect(doubts.hasPrefix("no record has `value` any longer") && !doubts.contains(name))
  }

  @Test(arguments: [
    ("", "id;v\n1;1.300,5\n", "id,v\n1,2.125\n", "only another file shows"),
    ("", "id,v\n1,\"1,300.5\"\n", "id;v\n1;2,125\n", "only another file shows"),
    ("footer: 1", "id,v\n1,2\n2,3\nTotal,5\n", "id,v\n1,2\n2,3\n3,4\n", "may drop a record"),
    ("footer: 1", "id,v\n1,2\n2,3\nTotal,5\n", "id,v\n1,2\n", "looks like a record"),
    ("skip: 2, header: [id, v]", "Sales 2026\nNo,Sum\n1,2\n", "No,Sum\n1,2\n2,3\n", "a record may be lost"),
    ("", "id,v\n1,1.5\n2,2\n3,2\n", "id,v\n1,not yet\n", "among its numbers"),
  ])
  func aFileThatIsUnlikeTheRestIsWarnedOf(keys: String, usual: String, odd: String, words: String) throws {
    let project = try Project(from: "*.csv", "source_column: file, " + keys)
    #expect(try project.sync("a.csv", holding: usual).doubts == "")
    #expect(try project.sync("b.csv", holding: odd).doubts.contains(words))
    let packed = try Project(from: "a.zip", "member: '*', " + keys)
    #expect(
      try packed.sync("a.zip", holding: zipArchive(["a.csv": usual, "b.csv": odd])).doubts.contains(words))
  }

  @Test func aFieldCantStandInForTheSourceInAKey() throws {
    let project = try Project(from: "*.csv", "source_column: file, key: [file, id]")
    #expect(
      try project.sync("a.csv", holding: "id,file\n1,x\n").complaint.contains("`source_column: file_2`"))
    try project.define(from: "*.csv", "source_column: file_2, key: [file_2, id]")
    #expect(try project.sync("b.csv", holding: "id,file\n1,x\n").doubts == "" && project.rows().count == 2)
  }

  @Test func aFileOfThatVeryNameWins() throws {
    let project = try Project(from: "a[1].csv")
    try project.write("a1.csv", "id\n1\n")
    try project.sync("a[1].csv", holding: "id\n2\n")
    #expect(try project.rows() == ["2"])
  }

  @Test(arguments: [
    ("a/**/*.csv", "a/x.csv", true), ("a/**/*.csv", "a/b/c/x.csv", true), ("a/*.csv", "a/b/x.csv", false),
    ("a/**", "a/.git/x", false), ("?[0-9].csv", "é1.csv", true),
  ])
  func whatAPatternMatches(pattern: String, path: String, isMatch: Bool) {
    #expect(FilePattern(pattern).matches(path) == isMatch)
  }
}

@Suite struct DateOffsets {
  /// Its clocks go forward at 01:00 UTC on 29 March 2026.
  static let berlin = Zone { $0 >= Instant(iso: "2026-03-29T01:00:00Z") ?? $0 ? .minutes(120) : .minutes(60) }

  @Test(arguments: [
    ("2026-03-29T22:30:00Z", "-1d", "2026-03-28T23:30:00Z"),
    ("2026-03-29T22:30:00Z", "-24h", "2026-03-28T22:30:00Z"),
    ("2026-03-25T11:00:00Z", "+1w", "2026-04-01T10:00:00Z"),
    ("2026-03-31T10:00:00Z", "-1mo", "2026-02-28T11:00:00Z"),
    ("2026-01-01T11:00:00Z", "-1y1d", "2024-12-31T11:00:00Z"),
  ])
  func daysAreTheCalendars(now: String, offset: String, then: String) throws {
    #expect(
      DateOffset(parsing: offset)?.applied(to: try #require(Instant(iso: now)), in: Self.berlin)
        == Instant(iso: then))
  }

  @Test(arguments: ["${date-1:%F}", "${date-1x:%F}", "${date+999y:%F}", "${date-:%F}"]) func aBadOneIsRefused(
    text: String
  ) {
    #expect(throws: (any Error).self) { try Template(parsing: text) }
  }
}

@Suite struct MarksInRequests {
  func request(_ keys: String) throws -> (request: Server.Request, outcome: Outcome) {
    let server = try Server { _ in #"[{"x":1}]"# }
    let project = try Project()
    try project.write(
      "freshet.yaml",
      "jobs:\n  j:\n    from: \(server.url())\n    table: t\n    each: SELECT 7 AS id, 'a\"&b' AS name\n    \(keys)\n"
    )
    let outcome = try project.sync()
    return (try #require(server.requests.first, "\(outcome.complaint)"), outcome)
  }

  @Test(arguments: [
    ("{n: '{id}', s: 'is {name}', k: '{id:keep}'}", #"{"n":7,"s":"is a\"&b","k":"{id}"}"#),
    ("{query: 'query { user(id: {id}) {id} }'}", #"{"query":"query { user(id: 7) {id} }"}"#),
    ("{query: '{ a(n: \"{name}\") {name} }'}", #"{"query":"{ a(n: \"a\\\"&b\") {name} }"}"#),
    (#"'{"n": {id}, "s": "{name}"}'"#, #"{"n": 7, "s": "a\"&b"}"#), ("'n={id}&s={name}'", "n=7&s=a%22%26b"),
    ("'<a>{name}</a>'", "<a>a&quot;&amp;b</a>"),
    ("'<a><![CDATA[{name}]]>{name}</a>'", "<a><![CDATA[a\"&b]]>a&quot;&amp;b</a>"),
  ])
  func aValueStaysAValue(body: String, sent: String) throws {
    #expect(try request("body: " + body).request.body == sent)
  }

  @Test func aHeaderIsFilledIn() throws {
    #expect(try request("headers: {X-Shop: 'no {id}'}").request.headers["x-shop"] == "no 7")
  }

  @Test(arguments: ["{a: {id}}", "{a: '{idd}'}"]) func aMarkThatIsntOneIsWarnedOf(body: String) throws {
    #expect(try request("body: " + body).outcome.doubts.contains("{id"))
  }

  @Test func eachBodyIsASourceOfItsOwn() throws {
    let server = try Server { #"[{"sent":\#($0.body)}]"# }
    let project = try Project(from: server.url(), "each: SELECT 1 AS p UNION SELECT 2, body: ['{p}'], key: p")
    try project.sync()
    #expect(try project.query("SELECT p, sent FROM t ORDER BY p") == [#"1,"[1]""#, #"2,"[2]""#])
  }

  @Test func aValueCantAddAHeader() throws {
    let server = try Server()
    let project = try Project(
      from: server.url(), #"each: "SELECT 'a' || char(13, 10) || 'B: c' AS p", headers: {A: '{p}'}"#)
    #expect(try project.sync().failure != nil && server.requests.isEmpty)
  }
}
