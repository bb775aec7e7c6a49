import Model
import TestSupport
import Testing

@Suite struct TablesInsideJSON {
  @Test(arguments: [
    Doubtful(
      #"{"a1":{"n":1},"a2":{"n":2}}"#, names: #"`records: "*"` and `name_column: id`"#,
      with: "records: '*', name_column: id",
      gives: [#""a1",1"#, #""a2",2"#], or: "records: ."),
    Doubtful(
      #"{"ok":true,"data":{"x":{"id":1},"y":{"id":2},"z":{"id":3}}}"#,
      names: #"`records: "data.*"` and `name_column: key`"#,
      with: "records: data.*", gives: ["1", "2", "3"], or: "shape: rows"),
    Doubtful(
      #"[["name","pop"],["A",5]]"#, names: "`header: true`", with: "header: true", gives: [#""A",5"#],
      or: "header: false"),
    Doubtful(
      #"[["a","b"],["c","d"]]"#, names: "`header: true` if", with: "header: [x, y]",
      gives: [#""a","b""#, #""c","d""#]),
    Doubtful(
      #"{"id":"T1","sum":2,"cards":[{"n":1}]}"#, names: "`records: .`", with: "records: ., columns: [sum]",
      gives: ["2"], or: "records: cards"),
    Doubtful("[[1,2],[3]]", names: "`header`", with: "header: [a, b]", gives: ["1,2", "3,null"]),
    Doubtful(
      #"[{"pages":1},[{"id":1}]]"#, names: #"`records: "1"`"#, with: "records: 1", gives: ["1"],
      or: "records: ."),
    Doubtful(
      #"{"time":["a","b"],"temp":[1.5,null]}"#, names: "`shape: columns`", with: "shape: columns",
      gives: [#""a",1.5"#, #""b",null"#],
      or: "shape: rows"),
    Doubtful(
      #"{"lat":5,"units":{"t":"C"},"hourly":{"time":[1,2],"t":[3,4]}}"#,
      names: "`records: hourly` and `shape: columns`",
      with: "records: hourly, shape: columns, columns: [t]", gives: ["3", "4"]),
    Doubtful(
      #"{"rows":[[1,"a"]],"facets":[],"by":{"results":[{"name":"x"}]},"columns":["id","name"]}"#,
      names: "`header: {path: columns}`",
      with: "header: {path: columns}, key: id", gives: [#"1,"a""#]),
    Doubtful(
      #"{"rows":[[1,"a"]],"facets":[]}"#, names: "`header`", with: "header: [id, name]", gives: [#"1,"a""#]),
  ]) func areWarnedOfWithTheKeysToWrite(file: Doubtful) throws { try file.check(as: "a.json") }

  @Test(arguments: [
    #"{"id":1,"billing":{"city":"a"},"shipping":{"city":"b"},"tags":["x","y"]}"#,
    #"{"type":"Point","coordinates":[[1,2],[3,4]]}"#,
    #"{"base":"EUR","rates":{"USD":1.1,"GBP":0.8}}"#,
  ]) func areNotSeenInAnOrdinaryRecord(text: String) throws {
    #expect(try Project(from: "a.json").sync("a.json", holding: text).doubts == "")
  }

  @Test(arguments: [
    ("rates.*", #"{"rates":{"USD":1.5,"GBP":null}}"#, [#""USD",1.5"#, #""GBP",null"#]),
    (
      "*.items", #"{"a":{"items":[{"n":1},{"n":2}]},"b":{},"c":{"items":[{"n":3}]}}"#,
      [#""a",1"#, #""a",2"#, #""c",3"#]
    ),
    ("groups.*.*", #"{"groups":[{"a":{"name":7}},{"b":{"name":8}}]}"#, [#""a",7"#, #""b",8"#]),
    ("$.rates[*].x", #"{"rates":[]}"#, []), ("*", "<r><a><name>1</name></a></r>", [#""a",1"#]),
  ]) func aStarStandsForEveryMember(records: String, text: String, rows: [String]) throws {
    let project = try Project(from: "a", "records: '\(records)', name_column: name")
    #expect(try project.sync("a", holding: text).complaint == "" && project.rows() == rows)
  }

  @Test(arguments: [
    ("records: '*', name_column: k", #"{"a":{"n":1}}"#, #"{"error":"quota"}"#),
    ("records: a.*.b", #"{"a":[{"b":[1]}]}"#, #"{"a":[{"c":1}]}"#),
    ("shape: columns", #"{"a":[1]}"#, #"{"a":[1,2],"b":[1]}"#),
    ("shape: columns", #"{"a":[1]}"#, #"{"error":"quota"}"#),
    ("format: xml, key: id", "<r><a><id>1</id></a><a><id>2</id></a></r>", "<r>Error in parameters</r>"),
    ("header: [a]", "[[1]]", "[[1,2]]"),
    ("records: r, header: {path: c}", #"{"r":[[1]],"c":["a"]}"#, #"{"r":[[1]]}"#),
  ]) func whatDoesNotFitThoseKeysFails(keys: String, good: String, bad: String) throws {
    let project = try Project(from: "a.json", keys)
    #expect(try project.sync("a.json", holding: good).state == .changed)
    #expect(try project.sync("a.json", holding: bad).summary == "failed validate/data")
  }

  @Test(
    arguments: [#"{"id":"req-1","orders":[]}"#, #"{"request_id":"a","took":3,"orders":[]}"#], ["", "key: id"])
  func aFirstReplyWithAnEmptyListLeavesTheShapeOpen(first: String, keys: String) throws {
    let project = try Project(from: "a.json", keys)
    #expect(try project.sync("a.json", holding: first).summary == "unchanged")
    #expect(
      try project.sync("a.json", holding: #"{"id":"req-2","orders":[{"id":7}]}"#).doubts == ""
        && project.rows() == ["7"])
  }

  @Test func anEnvelopeThatWasTakenForARecordDoesNotBlockTheRecords() throws {
    let project = try Project(from: "a.json")
    try project.sync("a.json", holding: #"{"shop":"acme","orders":[]}"#)
    #expect(try project.sync("a.json", holding: #"{"shop":"acme","orders":[{"n":7}]}"#).complaint == "")
    #expect(try project.query("SELECT n FROM t") == ["7"])
  }

  @Test func nothingStoredFromAReplyWithContentIsSaid() throws {
    let outcome = try Project(from: "a.json").sync("a.json", holding: #"{"data":[],"ids":[1,2]}"#)
    #expect(outcome.summary == "unchanged" && outcome.doubts.contains("`records: ids`"))
  }
}
