import Model
import OS
import SQLite
import TestSupport
import Testing

func records(_ ids: some Sequence<Int>, value: Int = 0) -> String {
  ids.map { JSON(["id": $0, "v": value]) }.json.text
}

@Suite(.namingTheStore, .inEachStore) struct KeyedTables {
  @Test func countsAreTrueAndOnlyChangedRowsAreWritten() throws {
    let project = try Project(from: "a.json", "key: id, delete_missing: true")
    #expect(
      try project.sync("a.json", holding: #"{"at":1,"rows":[{"id":1,"v":1},{"id":2,"v":2},{"id":3,"v":3}]}"#)
        .summary == "changed +3 ~0 -0")
    try project.watchWrites()
    #expect(
      try project.sync("a.json", holding: #"{"at":2,"rows":[{"v":3,"id":3},{"id":1,"v":1},{"id":2,"v":2}]}"#)
        .summary == "unchanged")
    #expect(try project.writes() == [])
    #expect(
      try project.sync("a.json", holding: #"{"rows":[{"id":1,"v":1},{"id":2,"new":"x"},{"id":4,"v":4}]}"#)
        .summary == "changed +1 ~1 -1")
    #expect(try project.rows() == ["1,1,null", #"2,null,"x""#, "4,4,null"])
    #expect(try project.writes().count == 3)
  }

  @Test(arguments: [true, false]) func theLastOfARepeatedKeyWins(isFirstLoad: Bool) throws {
    let project = try Project(from: "a.json", "key: id")
    if !isFirstLoad { try project.sync("a.json", holding: records([2])) }
    let outcome = try project.sync("a.json", holding: #"[{"id":1,"v":1},{"id":2,"v":0},{"id":1,"v":2}]"#)
    #expect(
      outcome.changes == Changes(added: isFirstLoad ? 2 : 1)
        && outcome.warnings.first?.contains("id = 1, at record 3") == true)
    try project.watchWrites()
    #expect(try project.sync("j", RunOptions(isFull: true)).summary == "unchanged")
    #expect(try project.query("SELECT * FROM t ORDER BY id") + project.writes() == ["1,2", "2,0"])
  }

  @Test func aRecordWithoutAKeyIsNamed() throws {
    let project = try Project(from: "a.jsonl", "key: [id, part]")
    try project.sync("a.jsonl", holding: "{\"id\":1,\"part\":\"a\"}\n{\"id\":1,\"part\":\"b\"}\n")
    let outcome = try project.sync("a.jsonl", holding: "{\"id\":2,\"part\":\"a\"}\n\n{\"id\":3}\n")
    #expect(
      outcome.summary == "failed validate/data"
        && outcome.complaint.hasPrefix("record 2 (line 3) has no value for the key `part`"))
    #expect(try project.rows().count == 2)
  }

  @Test func whereKeepsRowsOutAndRemovesThoseThatStopMeetingIt() throws {
    let project = try Project(from: "a.json", "key: id, where: \"v > 0 AND merged IS NULL -- note\"")
    try project.sync(
      "a.json", holding: #"[{"id":1,"v":1},{"id":2,"v":5},{"id":3,"v":0},{"v":0},{"id":4,"v":9}]"#)
    #expect(
      try project.sync("a.json", holding: #"[{"id":1,"v":0},{"id":3,"v":7}]"#).summary == "changed +1 ~0 -1")
    try project.define(from: "a.json", "key: id, where: v > 5")
    try project.sync()
    #expect(try project.query("SELECT id FROM t ORDER BY id") == ["3", "4"])
    try project.define(from: "a.json", "key: id, where: vv > 5")
    #expect(
      try project.sync().complaint == "`where` can't be evaluated: no such column: vv | did you mean `v`?")
  }

  @Test func whereStillComparesNumbersAfterACSVColumnTurnsToText() throws {
    let project = try Project(from: "a.csv", "key: id, where: \"v < 50 AND v > 1.5 OR v = '007'\"")
    try project.sync("a.csv", holding: "id,v\n1,5\n2,30\n3,100\n")
    #expect(
      try project.sync("a.csv", holding: "id,v\n2,30\n3,100\n4,NA\n5,007\n6,7\n").summary
        == "changed +2 ~0 -0")
    #expect(try project.ids() == [1, 2, 5, 6])
  }

  @Test(arguments: [
    "code IN (SELECT code FROM known)", "EXISTS (SELECT 1 FROM known WHERE known.code = t.code)",
  ]) func whereLooksUpAnotherTable(condition: String) throws {
    let project = try Project(from: "a.csv", "key: id, where: \"\(condition)\"")
    try project.execute("CREATE TABLE known (code text)")
    try project.execute("INSERT INTO known VALUES ('007'), ('10'), (NULL), ('x'), ('9')")
    try project.sync("a.csv", holding: "id,code\n1,007\n2,8\n3,10\n4,x\n5,\n6,9\n7,X\n")
    #expect(try project.ids() == [1, 3, 4, 6])
    try project.execute("DELETE FROM known WHERE code = '10'")
    #expect(try project.sync("j", RunOptions(isFull: true)).summary == "changed +0 ~0 -1")
  }

  @Test func historyKeepsEveryVersion() throws {
    let project = try Project(from: "a.json", "key: id, delete_missing: true")
    try project.sync("a.json", holding: records([1, 2]))
    try project.define(from: "a.json", "key: id, delete_missing: true, history: true")
    try project.sync()
    try project.sync("a.json", holding: #"[{"id":1,"v":"007","w":1},{"id":3,"v":1},{"id":3,"v":2}]"#)
    try project.sync("j", RunOptions(isFull: true))
    func v(_ number: Int) -> String { byStore(sqlite: "\(number)", postgres: "\"\(number)\"") }
    #expect(
      try project.query("SELECT id, v, w, _valid_to IS NULL FROM t_history ORDER BY id, _valid_to IS NULL")
        == [
          "1,\(v(0)),null,0", #"1,"007",1,1"#, "2,\(v(0)),null,0", "3,\(v(2)),null,1",
        ])
    #expect(
      try project.number(
        "SELECT count(*) FROM t_history a JOIN t_history b ON a.id = b.id AND a._valid_to = b._valid_from AND b._valid_to IS NULL"
      ) == 1)
  }

  @Test func anEmptySourceStillMakesATableToQuery() throws {
    let project = try Project(from: "a.json", "key: a_id, flatten: true")
    #expect(try project.sync("a.json", holding: "[]").summary == "unchanged")
    #expect(try project.rows() == [])
    try project.sync("a.json", holding: #"[{"a":{"id":1}}]"#)
    #expect(try project.columns() == ["a_id INTEGER"])
  }
}

@Suite(.namingTheStore, .inEachStore) struct KeylessTables {
  @Test func areReplacedInTheSourcesOrderWithTrueCounts() throws {
    let project = try Project(from: "a.csv")
    try project.sync("a.csv", holding: "a\n1\n2\n2\n3\n")
    try project.watchWrites()
    #expect(try project.sync("a.csv", holding: "a\n3\n2\n1\n2\n").summary == "unchanged")
    #expect(try project.sync("a.csv", holding: "a\n1\n2\n2\n3\n4\n").summary == "changed +1 ~0 -0")
    #expect(try project.writes() == [#""INSERT""#])
    #expect(try project.sync("a.csv", holding: "a\n1\n9\n2\n4\n").summary == "changed +1 ~0 -2")
    #expect(try project.rows() == byStore(sqlite: ["1", "9", "2", "4"], postgres: ["1", "2", "4", "9"]))
  }

  @Test func appendAddsEveryRunWithItsTime() throws {
    let project = try Project(from: "a.json", "append: at")
    for _ in 1...2 {
      #expect(try project.sync("a.json", holding: #"{"temp":20}"#).summary == "changed +1 ~0 -0")
    }
    let isTime = byStore(sqlite: "at LIKE '20__-__-__T__:__:__.___Z'", postgres: "at > now() - interval '1h'")
    #expect(try project.query("SELECT \(isTime), temp FROM t") == ["1,20", "1,20"])
    try project.define(from: "a.json")
    #expect(try project.sync().summary == "failed persist/guard")
  }
}

@Suite(.namingTheStore, .inEachStore) struct Guards {
  @Test(arguments: ["", "key: id, delete_missing: true"]) func largeRemovalsNeedPermission(keys: String)
    throws
  {
    let project = try Project(from: "a.json", keys)
    try project.sync("a.json", holding: records(1...100))
    for text in ["[]", records(1...49)] {
      #expect(try project.sync("a.json", holding: text).summary == "failed persist/guard")
    }
    #expect(try project.sync().complaint.contains("51 of the 100 rows"))
    #expect(try project.sync("j", RunOptions(allowsDelete: true, isDry: true)).summary == "changed +0 ~0 -51")
    #expect(try project.rows().count == 100)
    #expect(try project.sync("j", RunOptions(allowsDelete: true)).summary == "changed +0 ~0 -51")
    try project.define(from: "a.json", "max_delete: 100%, " + keys)
    #expect(try project.sync("a.json", holding: "[]").summary == "changed +0 ~0 -49")
  }

  @Test func theUsersColumnsIndexesViewsAndTriggersSurvive() throws {
    let project = try Project(from: "a.json", "key: id")
    try project.sync("a.json", holding: records(1...2, value: 5))
    let type = byStore(sqlite: "VARCHAR(10, 2)", postgres: "character varying(10)")
    try project.execute(
      """
      ALTER TABLE t ADD COLUMN /* a, b */ note \(type) DEFAULT 'a,b' CHECK (note != ')'); UPDATE t SET note = 'mine';
      CREATE INDEX by_v ON t (v); CREATE VIEW fives AS SELECT id FROM t WHERE \(byStore(sqlite: "v = 5", postgres: "v::text = '5'"))
      """)
    try project.watchWrites()
    #expect(
      try project.sync("a.json", holding: #"[{"id":1,"v":"007","note":"theirs"}]"#).summary
        == "changed +0 ~1 -0")
    #expect(
      try project.columns() == [
        "id INTEGER", byStore(sqlite: "v", postgres: "v TEXT"), "note \(type)", "note_2 TEXT",
      ])
    #expect(
      try project.rows().sorted() == [
        #"1,"007","mine","theirs""#, #"2,\#(byStore(sqlite: "5", postgres: #""5""#)),"mine",null"#,
      ])
    #expect(
      try project.query("SELECT * FROM fives") + project.writes() == ["2", #""UPDATE""#] && project.isSound())
    #expect(try project.indexCount(of: "t") == 2)
  }

  @Test func rowsThatHoldTheUsersDataAreNotReplaced() throws {
    let project = try Project(from: "a.json")
    try project.sync("a.json", holding: records(1...2))
    try project.execute("ALTER TABLE t ADD COLUMN note text")
    #expect(try project.sync("a.json", holding: records(2...3)).state == .changed)
    try project.execute("UPDATE t SET note = 'mine'")
    #expect(try project.sync("a.json", holding: records(3...4)).complaint.contains("your own data in `note`"))
  }

  @Test(arguments: ["", "key: id, delete_missing: true", "key: id, where: v = 0"])
  func nothingIsRemovedFromATableThatFreshetDidNotMake(keys: String) throws {
    let project = try Project(from: "a.json", keys)
    try project.execute(
      "CREATE TABLE t (id INTEGER PRIMARY KEY, v NUMERIC); INSERT INTO t VALUES (1, 0), (99, 1)")
    for _ in 1...2 {
      #expect(try project.sync("a.json", holding: records(1...30)).summary == "failed persist/guard")
    }
    #expect(try project.rows() == ["1,0", "99,1"])
    #expect(try project.sync("j", RunOptions(allowsDelete: true)).summary == "changed +29 ~0 -1")
  }

  @Test(.tags(.onlySQLite)) func anAdoptedTableCannotBendValuesEither() throws {
    let project = try Project(from: "a.json", "key: id")
    try project.execute(
      "CREATE TABLE t ([id] INT PRIMARY KEY, 'v' INT NOT NULL) STRICT; INSERT INTO t VALUES (9, 9)")
    #expect(try project.sync("a.json", holding: #"[{"id":"01","v":"007"}]"#).complaint == "")
    #expect(try project.rows() == ["9,9", #""01","007""#])
  }

  @Test func anotherOwnerOrKeyNeedsPermission() throws {
    let project = try Project(from: "a.json", "key: id")
    try project.sync("a.json", holding: records(1...3))
    try project.define(from: "a.json", "key: v")
    #expect(try project.sync().complaint.contains(#"the key ["id"]"#))
    #expect(try project.sync("j", RunOptions(allowsDelete: true)).summary == "changed +1 ~0 -3")
    try project.write(
      "freshet.yaml", "jobs: {other: {from: a.json, table: \(byStore(sqlite: "T", postgres: "t")), key: v}}")
    #expect(try project.sync("other").complaint.contains("belongs to the job `j`"))
    #expect(try project.sync("other", RunOptions(allowsDelete: true)).summary == "unchanged")
  }

  @Test(.tags(.onlySQLite)) func aDryRunMakesNoFile() throws {
    let project = try Project(from: "a.json", "key: id, database: new/data.db")
    #expect(
      try project.sync("a.json", holding: records(1...3), RunOptions(isDry: true)).summary
        == "changed +3 ~0 -0")
    #expect(!project.has("new"))
  }

  @Test(.tags(.onlySQLite)) func aDatabaseFromANewerFreshetIsRefusedUntouched() throws {
    let project = try Project(from: "a.json")
    try project.execute("CREATE TABLE _freshet_version (version); INSERT INTO _freshet_version VALUES (999)")
    let before = try project.shell("sha256sum data.db*")
    #expect(try project.sync("a.json", holding: records([1])).complaint.contains("newer freshet"))
    #expect(try project.shell("sha256sum data.db*") == before)
  }
}

@Suite(.namingTheStore, .inEachStore) struct Databases {
  @Test(arguments: [
    ("rm a.json", "fetch/storage"), ("echo '[{\"id\":7},{' > a.json", "validate/data"),
    ("touch broken; echo '[{\"id\":7}]' > a.json", "process/command"),
    ("echo '[{\"id\":7,\"x\":1},{\"id\":13,\"v\":\"a\"}]' > a.json", "persist/storage"),
  ])
  func aFailureAtAnyStageLeavesTheTableAsItWas(sabotage: String, failure: String) throws {
    let project = try Project(from: "a.json", "key: id, filter: test ! -e broken && cat")
    try project.sync("a.json", holding: records(1...2))
    try project.execute(
      byStore(
        sqlite:
          "CREATE TRIGGER unlucky BEFORE INSERT ON t WHEN new.id = 13 BEGIN SELECT raise(ABORT, 'no'); END",
        postgres: "ALTER TABLE t ADD CHECK (id <> 13)"))
    func dump() throws -> [String] {
      try byStore(
        sqlite: { [try project.shell("sqlite3 data.db .dump")] },
        postgres: {
          try project.columns()
            + project.query("SELECT * FROM t, _freshet_tables, _freshet_sources, _freshet_columns")
        })()
    }
    let before = try dump()
    try project.shell(sabotage)
    #expect(try project.sync().summary == "failed " + failure)
    #expect(try dump() == before)
    try project.shell("rm -f broken")
    #expect(try project.sync("a.json", holding: records(1...3)).summary == "changed +1 ~0 -0")
  }

  @Test(
    .tags(.onlySQLite),
    arguments: [
      "rm data.db", "rm data.db*", "cp old.db data.db", "mv old.db data.db", "sqlite3 data.db 'DROP TABLE t'",
      "sqlite3 data.db 'DELETE FROM t'", "sqlite3 data.db 'ALTER TABLE t DROP COLUMN v'",
    ])
  func aDestinationThatWasLostOrRestoredIsFilledAgain(mishap: String) throws {
    let project = try Project(from: "a.json", "key: id")
    try project.sync("a.json", holding: records(1...2))
    try project.shell("cp data.db old.db")
    try project.sync("a.json", holding: records(1...3000, value: 1))
    try project.shell(mishap)
    #expect(try project.sync().state == .changed)
    #expect(
      try project.shell("sqlite3 data.db 'SELECT sum(v) FROM t' 'PRAGMA integrity_check'") == "3000\nok\n")
  }

  @Test(arguments: ["DROP TABLE t", "DELETE FROM t", "ALTER TABLE t DROP COLUMN v", "DROP TABLE t_history"])
  func aTableThatWasDroppedOrEmptiedIsFilledAgain(mishap: String) throws {
    let project = try Project(from: "a.json", "key: id, history: true")
    try project.sync("a.json", holding: records(1...30, value: 1))
    try project.execute(mishap)
    #expect(try project.sync().failure == nil)
    for table in ["t", "t_history WHERE _valid_to IS NULL"] {
      #expect(try project.number("SELECT sum(v) FROM \(table)") == 30)
    }
  }

  @Test(.tags(.onlySQLite)) func aLockedDestinationIsWaitedForAndThenFails() throws {
    let project = try Project(from: "a.json", "key: id, timeout: 1s")
    try project.sync("a.json", holding: records([1]))
    let outcome = try Database(path: project.path("data.db")).writing {
      try project.sync("a.json", holding: records([2]))
    }
    #expect(outcome.failure?.stage == .persist && outcome.complaint.contains("lock"))
    #expect(try project.sync().state == .changed)
  }

  @Test(.tags(.onlySQLite)) func aReaderThatNeverEndsNeitherBlocksNorSeesHalfARun() throws {
    let project = try Project(from: "a.json", "key: id")
    try project.sync("a.json", holding: records([1]))
    let reader = try Database(path: project.path("data.db"))
    try reader.reading { () throws in
      #expect(try reader.integer("SELECT count(*) FROM t") == 1)
      for count in [50, 90] {
        #expect(try project.sync("a.json", holding: records(1...count)).state == .changed)
      }
      #expect(try reader.integer("SELECT count(*) FROM t") == 1)
    }
    #expect(try reader.integer("SELECT count(*) FROM t") == 90)
  }

  @Test func aFileThatChangesWhileItIsReadIsReadAgain() throws {
    let project = try Project(
      from: "a.csv", "filter: 'cat; test -e done || { touch done; echo 2 >> a.csv; }'")
    try project.sync("a.csv", holding: "a\n1\n")
    #expect(try project.rows() == ["1", "2"])
    try project.define(from: "a.csv", "filter: 'cat; echo 3 >> a.csv'")
    #expect(try project.sync().complaint.contains("kept changing"))
  }
}

@Test(.namingTheStore, .inEachStore, arguments: 1...12)
func anySeriesOfSyncsLeavesTheTableEqualToASimpleModel(seed: Int) throws {
  var dice = Dice(seed: seed)
  let (isKeyed, deletes, filters) = (seed % 3 != 0, seed % 2 == 0, seed % 4 == 1)
  let project = try Project(
    from: "a.json",
    "max_delete: 100%, columns: [id, a, b]"
      + (isKeyed ? ", key: id, history: true, delete_missing: \(deletes)" : "")
      + (filters ? ", where: b IS NOT 'x'" : ""))
  let values: [JSON] = [
    .null, 1.json, 2.json, 2.5.json, "1".json, "007".json, "x".json, "".json, .number("9007199254740993"),
  ]
  // In PostgreSQL a column has one type, so 1 and "1" are one value.
  func plain(_ text: String) -> String { byStore(sqlite: text, postgres: text.replacing("\"", with: "")) }
  func spelled(_ row: JSON) -> String { plain(row.members.map(\.value.text).joined(separator: ",")) }
  var model: [String: String] = [:]
  var versions = 0
  for _ in 0..<25 {
    let palette = Array(values.shuffled(using: &dice).prefix(dice.roll(1...4)))
    let rows = (0..<dice.roll(0...12)).map { _ in
      JSON([
        "id": dice.chance(0.1) ? String(dice.roll(1...12)).json : dice.roll(1...12).json,
        "a": dice.pick(palette), "b": dice.pick(palette),
      ])
    }
    var next: [String: String] = deletes || !isKeyed ? [:] : model
    for (index, row) in rows.enumerated() {
      let text = spelled(row)
      let earlier = rows[..<index].count { spelled($0) == text }
      next[isKeyed ? row["id"].scalarText ?? "" : "\(text) \(earlier)"] =
        filters && row["b"].string == "x" ? nil : text
    }
    let expected = Changes(
      added: next.keys.count { model[$0] == nil },
      updated: next.count { model[$0.key] != nil && model[$0.key] != $0.value },
      removed: model.keys.count { next[$0] == nil })
    let types = try model.isEmpty ? [] : project.columns()
    let outcome = try project.sync("a.json", holding: rows.json.text)
    // A run that only converts stored values counts those.
    let mayConvert = try Project.usualServer != nil && expected.isEmpty && project.columns() != types
    #expect(
      outcome.complaint == ""
        && (outcome.changes == expected || mayConvert && outcome.changes.total == outcome.changes.updated))
    model = next
    versions += expected.added + expected.updated
    // Whole numbers among reals are stored as reals.
    func stored(_ table: String) throws -> [String] {
      try project.query("SELECT id, a, b FROM \(table)").map { plain($0.replacing(".0", with: "")) }.sorted()
    }
    #expect(try stored("t") == model.values.sorted())
    if isKeyed {
      #expect(try stored("t_history WHERE _valid_to IS NULL") == model.values.sorted())
      #expect(try stored("t_history").count == versions)
    }
  }
  #expect(try project.isSound())
}
