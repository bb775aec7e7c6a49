import Model
import TestSupport
import Testing

/// The short cuts that keep cost in step with the work must give what the long way gives.
@Suite(.namingTheStore, .inEachStore) struct ShortCuts {
  @Test(.tags(.onlySQLite)) func manyColumnsAreAddedAtOnceBeforeTheUsersConstraints() throws {
    let project = try Project(from: "a.csv", "key: id")
    try project.execute(
      "CREATE TABLE t (id INTEGER, mine DEFAULT ',)' /* , */, CHECK (id > 0)); INSERT INTO t (id) VALUES (7)")
    let names = (1...1998).map { "c\($0)" }
    func csv(_ value: String) -> String {
      "id,\(names.joined(separator: ","))\n1\(String(repeating: "," + value, count: 1998))\n"
    }
    #expect(try project.sync("a.csv", holding: csv("1")).summary == "changed +1 ~0 -0")
    #expect(try project.columns() == ["id INTEGER", "mine"] + names.map { $0 + " INTEGER" })
    #expect(try project.sync("a.csv", holding: csv("1.5")).summary == "changed +0 ~1 -0")
    #expect(try project.columns().dropFirst(2) == names.map { $0 + " REAL" }[...])
    #expect(try project.sync("a.csv", holding: csv("x")).summary == "changed +0 ~1 -0")
    #expect(
      try project.query("SELECT mine, c1, c1998 FROM t ORDER BY id") == [
        #"",)","x","x""#, #"",)",null,null"#,
      ])
    #expect(try project.isSound())
  }

  @Test(arguments: [false, true]) func manyNewKeysAreIndexedLast(repeatsOne: Bool) throws {
    let project = try Project(from: "a.csv", "key: id, duplicates: last, history: true")
    func csv(_ count: Int) -> String {
      "id,n\n" + (0..<count).map { "k\($0 * 7919 % 100_003),\($0)\n" }.joined()
    }
    try project.sync("a.csv", holding: csv(10))
    let last = repeatsOne ? "k\(20_500 * 7919 % 100_003),-1\n" : ""
    #expect(try project.sync("a.csv", holding: csv(21_000) + last).summary == "changed +20990 ~0 -0")
    for table in ["t", "t_history"] {
      #expect(
        try project.query("SELECT count(DISTINCT id), count(*), min(n) FROM \(table)") == [
          "21000,21000,\(repeatsOne ? -1 : 0)"
        ])
    }
    #expect(try project.indexCount(of: "t") == 1)
  }

  /// Rows of a page each, so that a few thousand are more than the cache holds.
  @Test(arguments: ["key: id", "key: [part, id], where: n >= 0, history: true"])
  func scatteredKeysAreSortedFirst(keys: String) throws {
    let project = try Project(from: "a.csv", keys + ", delete_missing: true")
    let padding = String(repeating: "x", count: 2100)
    func csv(_ rows: [(id: Int, n: Int)]) -> String {
      "id,part,n,text\n"
        + rows.map { "k\($0.id),\($0.id % 2),\($0.n),\($0.id < 9000 ? padding : "")\n" }.joined()
    }
    try project.sync("a.csv", holding: csv((0..<20_000).map { ($0, 0) }))
    var dice = Dice(seed: 1)
    let rows = [5..<9000, 9000..<20_010].flatMap { $0.shuffled(using: &dice) }.map {
      ($0, $0 % 1000 == 0 ? 1 : 0)
    }
    let outcome = try project.sync(
      "a.csv", holding: csv(rows + [(17_001, 7), (17_000, 0), (20_005, 7), (19_001, -1)]))
    let hasWhere = keys.contains("where")
    #expect(outcome.summary == (hasWhere ? "changed +10 ~19 -6" : "changed +10 ~20 -5"))
    #expect(
      outcome.warnings.first?.contains(#"4 records repeated a key"#) == true
        && outcome.warnings[0].contains("k17001"))
    #expect(try project.query("SELECT id FROM t WHERE n = 7 ORDER BY id") == [#""k17001""#, #""k20005""#])
    #expect(
      try project.query("SELECT count(*), count(*) FILTER (WHERE n = 1) FROM t") == [
        "\(hasWhere ? 20_004 : 20_005),19"
      ])
  }

  @Test func aCursorsReadLeavesTheRestOfTheTableToTheFullOne() throws {
    let server = try Server { _ in #"[{"id":1,"at":1,"v":"x","ok":1},{"id":2,"at":2,"v":2,"ok":1}]"# }
    let project = try Project(from: server.url(), "key: id, cursor: {field: at, param: since}, where: ok")
    try project.sync()
    try project.execute("UPDATE t SET ok = 0 WHERE id = 2")
    let mixed = byStore(sqlite: "v", postgres: "v TEXT")
    server.answer(with: #"[{"id":1,"at":3,"v":1,"ok":1,"late":null}]"#)
    #expect(
      try project.sync().summary == "changed +0 ~1 -0"
        && project.columns()[2...] == [mixed, "ok INTEGER", byStore(sqlite: "late", postgres: "late TEXT")])
    server.answer(with: #"[{"id":1,"at":4,"v":1,"ok":1,"late":5}]"#)
    #expect(
      try project.sync().state == .changed
        && project.columns()[2...] == [mixed, "ok INTEGER", "late INTEGER"])
    #expect(try project.sync("j", RunOptions(isFull: true)).summary == "changed +0 ~0 -1")
    #expect(try project.columns()[2] == "v INTEGER")
  }

  @Test(arguments: [
    "at > unixepoch() - 1e9 * ok", "at > strftime('%s') - 1e9 * ok", "ok AND date('NOW') > ''", "ok IN kept",
    "ok IN (SELECT * FROM kept)",
  ]) func aConditionThatLooksBeyondItsRowIsPutToEveryRowEachTime(condition: String) throws {
    let server = try Server { _ in #"[{"id":1,"at":1700000000,"ok":1},{"id":2,"at":1700000001,"ok":1}]"# }
    let project = try Project(
      from: server.url(), #"key: id, cursor: {field: at, param: since}, where: "\#(condition)""#)
    try project.execute("CREATE TABLE kept AS SELECT 1")
    #expect(try project.sync().summary == "changed +2 ~0 -0")
    try project.execute("UPDATE t SET ok = 0 WHERE id = 1")
    server.answer(with: #"[{"id":3,"at":1700000002,"ok":1}]"#)
    #expect(try project.sync().summary == "changed +1 ~0 -1")
  }
}
