import Model
import OS
import TestSupport
import Testing

private typealias S = Singer
private let log = #""replication_method":"LOG_BASED""#
private let schema = S.schema("t", more: #","_sdc_deleted_at":{},"_sdc_lsn":{}"#)
private func deletion(_ id: Int) -> [String] {
  S.record("t", #"{"id":\#(id),"_sdc_deleted_at":"2026-01-01"}"#)
}

@Suite struct TapsThatFollowALog {
  @Test(arguments: ["", "columns: [id, v]"]) func aMarkedRecordRemovesItsRowUnderTheGuard(keys: String) throws
  {
    let project = try Project(tap: keys, streams: ["t": log])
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
    "metadata: {replication-method: log_based}", "config: {default_replication_method: LOG_BASED}",
  ])
  func itsChangesAreNeverTakenForTheWholeStream(method: String) throws {
    let project = try Project(tap: "table: t, delete_missing: true", streams: ["t": ""], isSDK: true)
    try project.tap(S.schema("t"), S.records("t", 1...3))
    try project.define(tap: "table: t, delete_missing: true, " + method)
    let first = try project.tap(schema, S.record("t", #"{"id":1,"v":1,"_sdc_lsn":7}"#), S.bookmark("t", 7))
    #expect(first.summary == "changed +0 ~1 -0" && first.standingWarnings == [])
    let snapshot = [1, 2].flatMap { S.record("t", #"{"id":\#($0),"v":0,"_sdc_lsn":null}"#) }
    #expect(
      try project.tap(schema, snapshot, options: RunOptions(isFull: true)).summary == "changed +0 ~1 -1")
  }

  @Test func aTableThatNeverHadASnapshotIsInDoubt() throws {
    let project = try Project(streams: ["t": log])
    for isFull in [false, false, true] {
      let outcome = try project.tap(
        schema, S.records("t", [1]), S.bookmark("t", 1), options: RunOptions(isFull: isFull))
      #expect(outcome.standingWarnings?.map { $0.contains("older rows are missing") } == [true])
    }
    try project.tap(schema, S.records("t", [1]), S.activate("t", 1), options: RunOptions(isFull: true))
    #expect(try project.tap(schema).standingWarnings == [])
  }

  /// The database forgets what the tap has been told is safe, and some taps don't wait for that.
  @Test(arguments: ["guard", "dry run", "age"]) func whatItHasSentIsKeptUntilItLands(cause: String) throws {
    let project = try Project(streams: ["t": log])
    try project.tap(S.schema("t"), S.records("t", 1...20), S.activate("t", 1), S.bookmark("t", 1))
    let refused = try project.tap(
      schema, S.records("t", [21]), (1...15).flatMap(deletion), S.bookmark("t", 2),
      options: RunOptions(isDry: cause == "dry run"))
    #expect(refused.summary == "failed persist/guard")
    if cause == "age" { try project.shell(#"sed -i 's/"at":"20/"at":"19/' .freshet/work/.*.messages"#) }
    #expect(try project.tap(schema, options: RunOptions(allowsDelete: true)).summary == "changed +1 ~0 -15")
    #expect(FileSystem.names(in: project.path(".freshet/work")) == [])
  }

  @Test(arguments: [true, false]) func orUntilAFullReadDoes(isTooLarge: Bool) throws {
    let project = try Project(tap: "max_size: 2KB", streams: ["t": log])
    try project.tap(schema, S.records("t", [1]), S.activate("t", 1), S.bookmark("t", 1))
    for at in 2...3 { try project.tap(schema, S.records("t", 1...20), S.bookmark("t", at), then: "exit 1") }
    #expect(try project.tap(then: "exit 1", options: RunOptions(isFull: !isTooLarge)).state == .failed)
    #expect(try project.tap(schema).state.isSuccess && project.given("state") == .null)
  }

  @Test(arguments: ["", "flatten: true", "columns: {id: id, n: v.n}", "where: v IS NOT NULL, history: true"])
  func aValueThatARecordOmitsStaysAsItWas(keys: String) throws {
    let project = try Project(tap: keys, streams: ["t": log])
    func send(_ records: String...) throws -> String {
      try project.tap(schema, records.flatMap { S.record("t", $0) }, S.bookmark("t", 1)).summary
    }
    func values() throws -> [String] {
      let column = keys.hasPrefix("flatten") ? "v_n" : keys.hasPrefix("columns") ? "n" : "v ->> 'n'"
      return try project.query("SELECT \(column) FROM t ORDER BY id")
    }
    _ = try send(#"{"id":1,"v":{"n":1}}"#, #"{"id":2,"v":{"n":2}}"#, #"{"id":2}"#, #"{"id":3,"v":{"n":3}}"#)
    #expect(try send(#"{"id":1}"#) == "unchanged" && values() == ["1", "2", "3"])
    _ = try send(#"{"id":1}"#, #"{"id":2,"v":{"n":2.5}}"#, #"{"id":2}"#, #"{"id":3,"v":{}}"#, #"{"id":3}"#)
    #expect(try values().map(Double.init) == [1, 2.5, nil])
  }

  @Test func soDoItsChildrenAndTheValuesOfADeletedRowThatIsKept() throws {
    let project = try Project(
      tap: "tables: {t: {key: id, delete_missing: false}, c: {parent: t, records: v}}", streams: ["t": log])
    try project.tap(
      schema, (1...3).flatMap { S.record("t", #"{"id":\#($0),"v":[\#($0)]}"#) }, S.bookmark("t", 1))
    try project.tap(
      schema, deletion(1), S.record("t", #"{"id":2,"v":[7]}"#), S.record("t", #"{"id":2}"#),
      S.record("t", #"{"id":3,"v":null}"#))
    #expect(try project.query("SELECT v FROM t") == [#""[1]""#, #""[7]""#, "null"])
    #expect(try project.query("SELECT * FROM c ORDER BY 1") == ["1,1", "2,7"])
  }

  @Test func butNotOneThatIsNoLongerSelectedOrThatTheCatalogLacks() throws {
    let project = try Project(streams: ["t": log])
    let wide = S.schema("t", more: #","w":{},"_sdc_deleted_at":{}"#)
    try project.tap(wide, S.record("t", #"{"id":1,"v":1,"w":1}"#), S.activate("t", 1), S.bookmark("t", 1))
    try project.tap(wide, S.record("t", #"{"id":1}"#))
    #expect(try project.query("SELECT v, w FROM t") == ["1,null"])
    try project.tap(wide, S.record("t", #"{"id":1}"#), S.activate("t", 2), options: RunOptions(isFull: true))
    #expect(try project.query("SELECT v, w FROM t") == ["null,null"])
  }

  @Test func aKeyIsTheSameWithAndWithoutItsLastZeros() throws {
    let project = try Project(streams: ["t": log])
    try project.tap(schema, ["2.50", "1.50e20", "100"].flatMap { S.record("t", #"{"id":\#($0),"v":0}"#) })
    #expect(try project.tap(schema, S.record("t", #"{"id":2.5,"v":1}"#)).summary == "changed +0 ~1 -0")
    #expect(try project.query("SELECT id FROM t ORDER BY rowid") == [#""2.5""#, #""1.50e20""#, "100"])
  }
}
