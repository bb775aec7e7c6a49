import Model
import OS
import TestSupport
import Testing

private typealias S = Singer
private let logBased = #""replication_method":"LOG_BASED""#
private let schema = S.schema("t", more: #","_sdc_deleted_at":{},"_sdc_lsn":{}"#)
private func deletion(_ id: Int) -> [String] {
  S.record("t", #"{"id":\#(id),"_sdc_deleted_at":"2026-01-01"}"#)
}

extension Project {
  fileprivate convenience init(following keys: String) throws {
    try self.init(tap: "refresh: never, " + keys, streams: ["t": logBased])
  }
}

@Suite(.namingTheStore, .inEachStore) struct TapsThatFollowALog {
  @Test func theJobMustSayWhetherItIsEverReadInFull() throws {
    let project = try Project(tap: "strict: true", streams: ["t": logBased])
    let first = try project.tap(schema, S.records("t", [1]), S.activate("t", 1), S.bookmark("t", 1))
    #expect(first.state == .changed && first.standingWarnings?.map { $0.contains("set `refresh`") } == [true])
    try project.define(tap: "strict: true, refresh: 7d")
    #expect(try project.tap(schema).standingWarnings == [] && project.given("state") != .null)
  }

  @Test(arguments: ["", "where: v > 1", "columns: [v]"], [#""id":1"#, #""id":1,"v":null"#])
  func aDeletionThatLacksTheKeyIsInDoubtUntilAFullRead(keys: String, fields: String) throws {
    let project = try Project(following: "key: v, " + keys)
    let rows = (1...3).map { S.record("t", #"{"id":\#($0),"v":\#($0 + 10)}"#) }
    try project.tap(schema, rows.flatMap { $0 }, S.activate("t", 1), S.bookmark("t", 1))
    for records in [S.record("t", #"{\#(fields),"_sdc_deleted_at":"2026-01-01"}"#), rows[1]] {
      #expect(
        try project.tap(schema, records).standingWarnings?.map { $0.contains("without the key `v`") } == [
          true
        ])
    }
    let full = try project.tap(
      schema, rows[1], rows[2], S.activate("t", 2), options: RunOptions(isFull: true))
    #expect(full.summary == "changed +0 ~0 -1" && full.standingWarnings == [])
  }

  @Test func anEmptiedSourceIsInDoubtUntilItsTableIsDropped() throws {
    let project = try Project(tap: "refresh: never", streams: ["t": logBased, "u": logBased])
    let others = S.schema("u", more: #","_sdc_lsn":{}"#) + S.record("u", #"{"id":1,"_sdc_lsn":null}"#)
    try project.tap(others, schema, S.record("t", #"{"id":1,"_sdc_lsn":null}"#), S.bookmark("t", 1))
    let full = try project.tap(others, schema, S.bookmark("t", 2), options: RunOptions(isFull: true))
    #expect(full.standingWarnings?.map { $0.contains("drop the table") } == [true])
    try project.execute("DROP TABLE t")
    #expect(try project.tap(others, schema, S.bookmark("t", 3)).standingWarnings == [])
  }

  @Test(arguments: ["", "columns: [id, v]"]) func aMarkedRecordRemovesItsRowUnderTheGuard(keys: String) throws
  {
    let project = try Project(following: keys)
    try project.tap(schema, S.records("t", 1...3), S.bookmark("t", 1))
    #expect(
      try project.tap(schema, deletion(1), deletion(2), S.records("t", [2], v: 5), deletion(9)).summary
        == "changed +0 ~1 -1")
    #expect(try project.tap(schema, deletion(2), deletion(3)).summary == "failed persist/guard")
    #expect(
      try project.tap(schema, deletion(2), deletion(3), options: RunOptions(allowsDelete: true)).summary
        == "changed +0 ~0 -2")
    #expect(project.given("state") != .null)
  }

  @Test(arguments: [
    ("metadata: {replication-method: log_based, replication-key: _sdc_lsn}", []),
    ("config: {default_replication_method: LOG_BASED}", [true]),
  ])
  func itsChangesAreNeverTakenForTheWholeStream(method: String, lacksKey: [Bool]) throws {
    let project = try Project(tap: "table: t, delete_missing: true", streams: ["t": ""], isSDK: true)
    try project.tap(S.schema("t"), S.records("t", 1...3))
    try project.define(tap: "table: t, delete_missing: true, refresh: never, " + method)
    let first = try project.tap(schema, S.record("t", #"{"id":1,"v":1,"_sdc_lsn":7}"#), S.bookmark("t", 7))
    #expect(
      first.summary == "changed +0 ~1 -0"
        && first.standingWarnings?.map { $0.contains("keeps no place") } == lacksKey)
    let snapshot = [1, 2].flatMap { S.record("t", #"{"id":\#($0),"v":0,"_sdc_lsn":null}"#) }
    #expect(
      try project.tap(schema, snapshot, options: RunOptions(isFull: true)).summary == "changed +0 ~1 -1")
  }

  @Test func aTableThatNeverHadASnapshotIsInDoubt() throws {
    let project = try Project(following: "")
    for isFull in [false, false, true] {
      let outcome = try project.tap(
        schema, S.records("t", [1]), S.bookmark("t", 1), options: RunOptions(isFull: isFull))
      #expect(outcome.standingWarnings?.map { $0.contains("older rows may be missing") } == [true])
    }
    try project.tap(schema, S.records("t", [1]), S.activate("t", 1), options: RunOptions(isFull: true))
    #expect(try project.tap(schema).standingWarnings == [])
  }

  /// The database forgets what the tap has been told is safe, and some taps don't wait for that.
  @Test(arguments: ["guard", "dry run", "age"]) func whatItHasSentIsKeptUntilItLands(cause: String) throws {
    let project = try Project(following: "")
    try project.tap(S.schema("t"), S.records("t", 1...20), S.activate("t", 1), S.bookmark("t", 1))
    let refused = try project.tap(
      schema, S.records("t", [21]), (1...15).flatMap(deletion), S.bookmark("t", 2),
      options: RunOptions(isDry: cause == "dry run"))
    #expect(refused.summary == "failed persist/guard")
    if cause == "age" {
      try project.shell(
        #"cd .freshet/work; sed -i 's/"at":"20/"at":"19/' .*.messages; touch -d 2020-01-01 .*.messages"#)
      #expect(try project.freshet("sync").exitCode == 1)
    }
    #expect(try project.tap(schema, options: RunOptions(allowsDelete: true)).summary == "changed +1 ~0 -15")
    #expect(try project.shell("cat .freshet/work/.*.messages | wc -l").trimmed == "1")
  }

  @Test(arguments: ["edit", "backup", "state folder"]) func afterAGapItIsReadInFull(cause: String) throws {
    let project = try Project(following: "")
    func snapshot(_ ids: Int...) -> [String] {
      ids.flatMap { S.record("t", #"{"id":\#($0),"v":0,"_sdc_lsn":null}"#) }
    }
    try project.tap(schema, snapshot(1, 2, 3), S.bookmark("t", 1))
    let tables = ["t", "_freshet_tables", "_freshet_sources", "_freshet_taps"]
    for table in tables { try project.execute("CREATE TABLE old_\(table) AS SELECT * FROM \(table)") }
    try project.tap(schema, deletion(1), S.bookmark("t", 2), options: RunOptions(isDry: cause != "backup"))
    #expect(project.given("state") != .null)
    switch cause {
    case "backup":
      for table in tables {
        try project.execute("DELETE FROM \(table); INSERT INTO \(table) SELECT * FROM old_\(table)")
      }
    case "state folder": try project.shell("rm -r .freshet/work")
    default:
      try project.define(tap: "refresh: never, history: true")
      try project.tap(schema, snapshot(2, 3), S.bookmark("t", 3), options: RunOptions(isDry: true))
      try project.define(tap: "refresh: never")
    }
    #expect(try project.tap(schema, snapshot(2, 3), S.bookmark("t", 3)).summary == "changed +0 ~0 -1")
    #expect(project.given("state") == .null)
    #expect(try project.tap(schema).standingWarnings == [] && project.given("state") != .null)
    // With no snapshot, a full read mends nothing.
    try project.tap(schema, S.bookmark("t", 4), options: RunOptions(isFull: true))
    #expect(try project.tap(schema).standingWarnings?.map { $0.contains("missing or stale") } == [true])
  }

  @Test(arguments: [
    (#"{"id":3}"#, "", "left values out of the row id = 3"),
    (#"{"id":1,"v":1,"w":1}"#, #","w":{}"#, "gained or lost `w`"),
  ])
  func whatTheLogDoesNotTellIsInDoubtUntilAFullRead(record: String, field: String, words: String) throws {
    let project = try Project(following: "where: id < 9")
    let later = S.schema("t", more: field + #","_sdc_deleted_at":{},"_sdc_lsn":{}"#)
    try project.tap(schema, S.records("t", 1...2), S.activate("t", 1), S.bookmark("t", 1))
    #expect(try project.tap(schema, S.record("t", #"{"id":9}"#), deletion(5)).standingWarnings == [])
    for records in [S.record("t", record), S.records("t", [2], v: 2)] {
      #expect(try project.tap(later, records).standingWarnings?.map { $0.contains(words) } == [true])
    }
    let full = try project.tap(
      later, S.records("t", 1...3), S.activate("t", 2), options: RunOptions(isFull: true))
    #expect(full.standingWarnings == [])
  }

  @Test(arguments: ["flatten: true", "tables: {t: {key: id}, c: {parent: t, records: v.list}}"])
  func aValueThatIsSetToNullIsNoVanishedField(keys: String) throws {
    let project = try Project(following: "strict: true, " + keys)
    let rows = (1...5).flatMap { S.record("t", #"{"id":\#($0),"v":{"n":1,"list":[1]}}"#) }
    try project.tap(schema, rows, S.activate("t", 1), S.bookmark("t", 1))
    #expect(try project.tap(schema, S.record("t", #"{"id":1,"v":null}"#)).state == .changed)
  }

  @Test(arguments: [
    ("2024-01-02T03:04:05.000000+00:00", "2024-01-02 03:04:05+00"),
    ("2024-01-02T03:04:05.250000+00:00", "2024-01-02 03:04:05.25"),
    ("2024-01-02T03:04:05.123456+05:30", "2024-01-02 03:04:05.123456+05:30"),
    ("03:04:05.250000", "03:04:05.25"), ("03:04:05", "03:04:05"), ("03:04:05+01:00", "03:04:05+01"),
  ])
  func aTimeIsOneKeyInTheSnapshotAndTheLog(snapshot: String, change: String) throws {
    let project = try Project(following: "")
    let format = snapshot.contains("T") ? "date-time" : "time"
    let timed = S.schema("t", key: "at", more: #","at":{"format":"\#(format)"}"#)
    try project.tap(
      timed, S.record("t", #"{"at":"\#(snapshot)","v":1}"#), S.activate("t", 1), S.bookmark("t", 1))
    try project.tap(timed, S.record("t", #"{"at":"\#(change)","v":2}"#))
    #expect(try project.query("SELECT at, v FROM t") == [snapshot.json.text + ",2"])
  }

  @Test(arguments: [true, false]) func orUntilAFullReadDoes(isTooLarge: Bool) throws {
    let project = try Project(following: "max_size: 2KB")
    try project.tap(schema, S.records("t", [1]), S.activate("t", 1), S.bookmark("t", 1))
    for at in 2...3 { try project.tap(schema, S.records("t", 1...20), S.bookmark("t", at), then: "exit 1") }
    #expect(try project.tap(then: "exit 1", options: RunOptions(isFull: !isTooLarge)).state == .failed)
    #expect(try project.tap(schema).state.isSuccess && project.given("state") == .null)
  }

  @Test(arguments: ["", "flatten: true", "columns: {id: id, n: v.n}", "where: v IS NOT NULL, history: true"])
  func aValueThatARecordOmitsStaysAsItWas(keys: String) throws {
    let project = try Project(following: keys)
    func send(_ records: String...) throws -> String {
      try project.tap(schema, records.flatMap { S.record("t", $0) }, S.bookmark("t", 1)).summary
    }
    func values() throws -> [String] {
      let column =
        keys.hasPrefix("flatten")
        ? "v_n"
        : keys.hasPrefix("columns") ? "n" : byStore(sqlite: "v ->> 'n'", postgres: "(v ->> 'n')::numeric")
      return try project.query("SELECT \(column) FROM t ORDER BY id")
    }
    _ = try send(#"{"id":1,"v":{"n":1}}"#, #"{"id":2,"v":{"n":2}}"#, #"{"id":2}"#, #"{"id":3,"v":{"n":3}}"#)
    #expect(try send(#"{"id":1}"#) == "unchanged" && values() == ["1", "2", "3"])
    _ = try send(#"{"id":1}"#, #"{"id":2,"v":{"n":2.5}}"#, #"{"id":2}"#, #"{"id":3,"v":{}}"#, #"{"id":3}"#)
    #expect(try values().map(Double.init) == [1, 2.5, nil])
  }

  @Test func soDoItsChildrenAndTheValuesOfADeletedRowThatIsKept() throws {
    let project = try Project(
      following: "tables: {t: {key: id, delete_missing: false}, c: {parent: t, records: v}}")
    try project.tap(
      schema, (1...3).flatMap { S.record("t", #"{"id":\#($0),"v":[\#($0)]}"#) }, S.bookmark("t", 1))
    try project.tap(
      schema, deletion(1), S.record("t", #"{"id":2,"v":[7]}"#), S.record("t", #"{"id":2}"#),
      S.record("t", #"{"id":3,"v":null}"#))
    #expect(try project.query("SELECT v FROM t ORDER BY id") == [#""[1]""#, #""[7]""#, "null"])
    #expect(try project.query("SELECT * FROM c ORDER BY 1") == ["1,1", "2,7"])
  }

  @Test func butNotOneThatIsNoLongerSelectedOrThatTheCatalogLacks() throws {
    let project = try Project(following: "")
    let wide = S.schema("t", more: #","w":{},"_sdc_deleted_at":{}"#)
    try project.tap(wide, S.record("t", #"{"id":1,"v":1,"w":1}"#), S.activate("t", 1), S.bookmark("t", 1))
    try project.tap(wide, S.record("t", #"{"id":1}"#))
    #expect(try project.query("SELECT v, w FROM t") == ["1,null"])
    try project.tap(wide, S.record("t", #"{"id":1}"#), S.activate("t", 2), options: RunOptions(isFull: true))
    #expect(try project.query("SELECT v, w FROM t") == ["null,null"])
  }

  @Test func aKeyIsTheSameWithAndWithoutItsLastZeros() throws {
    let project = try Project(following: "")
    try project.tap(schema, ["2.50", "1.50e20", "100"].flatMap { S.record("t", #"{"id":\#($0),"v":0}"#) })
    #expect(try project.tap(schema, S.record("t", #"{"id":2.5,"v":1}"#)).summary == "changed +0 ~1 -0")
    #expect(
      try project.query("SELECT id FROM t").sorted()
        == byStore(
          sqlite: [#""1.50e20""#, #""2.5""#, "100"], postgres: [#""1.50e20""#, #""100""#, #""2.5""#]))
  }
}
