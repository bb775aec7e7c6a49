import Model
import OS
import TestSupport
import Testing

private typealias S = Singer
private let whole = #""replication_method":"FULL_TABLE""#
private let incremental = #""replication_key":"v""#

@Suite(.namingTheStore, .inEachStore) struct TapJobs {
  @Test func everyStreamLandsWithTheStateAndTheNextRunGetsThat() throws {
    let project = try Project(streams: ["t": incremental, "empty one": ""])
    let first = try project.tap(
      S.state("{}"), S.schema("t"), S.schema("empty one"), S.records("t", 1...2), S.records("t", [2], v: 7),
      S.record("t", #"{"id":3,"v":12345678901234567890.123456789}"#), [""], [#"{"type":"METRIC"}"#],
      S.bookmark("t", 5))
    #expect(first.summary == "changed +3 ~0 -0" && project.given("state") == .null)
    #expect(
      first.warnings.map { $0.contains("doesn't compare or sort") } == byStore(sqlite: [true], postgres: []))
    let long = "12345678901234567890.123456789"
    #expect(try project.rows() == ["1,0", "2,7", "3," + byStore(sqlite: long.json.text, postgres: long)])
    #expect(
      try project.columns(of: "empty one") == byStore(sqlite: ["id", "v"], postgres: ["id TEXT", "v TEXT"]))

    #expect(
      try project.tap(S.schema("t"), S.schema("empty one"), S.records("t", [4])).summary == "changed +1 ~0 -0"
    )
    #expect(try project.tap(S.schema("t"), S.schema("empty one")).summary == "unchanged")
    #expect(project.given("state").text == #"{"bookmarks":{"t":{"at":5}}}"#)
    try project.tap(
      S.schema("t"), S.schema("empty one"), S.bookmark("t", 6), options: RunOptions(isFull: true))
    #expect(try project.given("state") == .null && project.number("SELECT count(*) FROM t") == 4)
  }

  @Test(arguments: [
    #"{"record":{"id":1,"v":"é"},"stream":"t","type":"RECORD"}"#,
    #" { "type" : "record", "time_extracted": "x", "stream": "\u0074", "record": {"id": 1, "v": "\u00e9"} } "#
      + "\r",
  ])
  func aRecordIsReadHoweverItIsWritten(line: String) throws {
    let project = try Project(streams: ["t": ""])
    try project.tap(S.schema("t"), [line])
    #expect(try project.rows() == [#"1,"é""#])
  }

  @Test func onlyTheListedStreamsAreSelectedAndEachTableHasItsOwnKeys() throws {
    let project = try Project(
      tap: """
        history: true, tables: {t: {stream: a, metadata: {replication_key: v, v: {selected: false}}, columns: {n: id}},
        big: {stream: a, where: id > 1, key: id}, lines: {parent: big, records: lines}}
        """, streams: ["a": "", "b": ""])
    let outcome = try project.tap(
      S.schema("a"), S.schema("b"), S.records("b", [9]), S.records("a", [1]),
      S.record("a", #"{"id":2,"lines":[{"x":1},{"x":2}]}"#))
    #expect(outcome.summary == "changed +5 ~0 -0")
    #expect(
      try project.query("SELECT n FROM t_history") == ["1", "2"]
        && project.query("SELECT * FROM lines") == ["2,1", "2,2"])
    #expect(try project.columns(of: "b") == [])
    let entries = project.given("catalog")["streams"].elements
    #expect(project.given("properties") == project.given("catalog"))
    #expect(
      entries.map { $0["schema"]["selected"] } == [.bool(true), .bool(false)]
        && entries[0]["replication_key"] == .string("v"))
    #expect(
      entries[0]["metadata"].elements.map(\.["metadata"].text) == [
        #"{"replication-key":"v","replication-method":"INCREMENTAL","selected":true}"#,
        #"{"selected":false}"#,
      ])
  }

  @Test func aTapGetsTheOptionsThatItTakes() throws {
    let sdk = try Project(streams: ["t": ""], isSDK: true)
    try sdk.tap(S.schema("t"))
    #expect(sdk.given("catalog") != .null && sdk.given("properties") == .null)

    let old = try Project(streams: ["t": ""])
    try old.write("freshet.yaml", #"jobs: {j: {tap: './strict "$@" | cat'}}"#)
    try old.write(
      "strict",
      #"case "$*" in *--catalog*) echo "error: unrecognized arguments: --catalog x" >&2; exit 2;; esac; ./tap "$@""#
    )
    try old.shell("chmod +x strict")
    #expect(
      try old.tap(S.schema("t"), S.records("t", [1])).summary == "changed +1 ~0 -0"
        && old.given("properties") != .null)

    let bare = try Project(streams: [:])
    #expect(
      try bare.tap(S.schema("t"), S.records("t", [1])).summary == "changed +1 ~0 -0"
        && bare.given("catalog") == .null)
  }

  @Test(arguments: [
    (S.schema("t") + S.records("t", [2]), "failed validate/data", "sent no SCHEMA for `u`"),
    (
      S.records("t", [2]), "failed validate/data",
      "line 1 of the tap's output: a RECORD of `t` comes before its SCHEMA"
    ),
    (
      S.schema("t") + S.schema("u") + ["INFO starting"], "failed validate/data",
      "line 3 of the tap's output is no Singer message"
    ),
    (
      S.schema("t") + S.schema("u") + [#"{"type":"RECORD","stream":"t","record":{"id":2"#],
      "failed validate/data", "cut short"
    ),
    (
      S.schema("t") + S.schema("u") + [#"{"type":"BATCH","stream":"t"}"#], "failed validate/data",
      "batch_config"
    ),
    (
      S.schema("t") + S.schema("u") + [#"{"type":"UPSERT","stream":"t","record":{"id":2}}"#],
      "failed validate/data", "`UPSERT` messages"
    ),
    (
      S.schema("t") + S.schema("u") + [#"{"type":"DELETED","stream":"t"}"#], "failed validate/data",
      "`DELETED`"
    ),
    (S.schema("t") + S.schema("u") + S.record("t", "[2]"), "failed validate/data", "an object"),
    (
      S.schema("t") + S.records("t", [2]) + S.schema("u") + S.record("u", #"{"id":null}"#)
        + S.bookmark("t", 9), "failed validate/data", "no value for the key"
    ),
    (
      S.schema("t", key: "v") + S.schema("u") + S.records("t", [2]), "failed persist/guard",
      "--full --allow-delete"
    ),
  ])
  func whatCannotBeTrustedLandsNowhere(messages: [String], summary: String, words: String) throws {
    let project = try Project(streams: ["t": "", "u": ""])
    try project.tap(S.schema("t"), S.schema("u"), S.records("t", [1]), S.bookmark("t", 1))
    let outcome = try project.tap(messages)
    #expect(outcome.summary == summary && outcome.complaint.contains(words), "\(outcome.complaint)")
    #expect(try project.tap(S.schema("t"), S.schema("u")).summary == "unchanged")
    #expect(try project.rows() == ["1,0"] && project.given("state")["bookmarks"]["t"]["at"].integer == 1)
  }

  @Test(arguments: [
    ("tables: {user: {}}", "did you mean `stream: users`?"),
    ("table: t, stream: users, metadata: {replication-key: w}", "no field of the stream"),
    ("history: true", "which `history` needs"),
  ])
  func aMistakeInTheJobIsNamed(keys: String, words: String) throws {
    let outcome = try Project(tap: keys, streams: ["users": ""]).tap(S.schema("users", key: ""))
    #expect(outcome.failure?.kind == .config && outcome.complaint.contains(words), "\(outcome.complaint)")
  }

  @Test(arguments: [["_freshet_taps"], ["Users", "users"]]) func aStreamCannotTakeAnothersTable(
    names: [String]
  ) throws {
    #expect(
      try Project(streams: [:]).tap(names.flatMap { S.schema($0) }).complaint.contains("reserved or taken"))
  }

  @Test(arguments: ["config", "env"]) func aLostTableOrOtherSettingsStartItAfreshButANewSecretDoesNot(
    place: String
  ) throws {
    let project = try Project(
      tap: place + #": {host: "${HOST}", api_key: "${KEY}", day: "${date:%s%N}"}"#, streams: ["t": ""])
    func isResumed(host: String, key: String) throws -> Bool {
      try project.write(".env", "HOST=\(host)\nKEY=\(key)")
      #expect(try project.tap(S.schema("t"), S.records("t", [1]), S.bookmark("t", 1)).state.isSuccess)
      return project.given("state") != .null
    }
    #expect(
      try [isResumed(host: "a", key: "k1"), isResumed(host: "a", key: "k2"), isResumed(host: "b", key: "k2")]
        == [false, true, false])
    try project.execute("DROP TABLE t")
    #expect(try !isResumed(host: "b", key: "k2"))
  }

  @Test func aStreamThatIsNoLongerSentStandsAsAWarningUntilItsTableGoes() throws {
    let project = try Project(streams: ["t": "", "u": ""])
    try project.tap(S.schema("t"), S.schema("u"), S.records("u", [1]))
    try project.offer(["t": ""])
    #expect(
      try project.tap(S.schema("t")).standingWarnings?.first?.hasPrefix("table `u`: the tap no longer sends")
        == true)
    try project.execute("DROP TABLE u")
    #expect(try project.tap(S.schema("t")).standingWarnings == [])
  }

  @Test func settingsArePrivateAndNeverShown() throws {
    let project = try Project(
      tap: #"config: {user: "${WHO}", password: written-out, port: 5}"#, streams: ["t": ""])
    project.environment["WHO"] = "someone"
    let outcome = try project.tap(
      S.state(#"{"access_token":"from-the-state"}"#), then: "cat $config messages >&2; exit 3")
    #expect(project.given("config").text == #"{"user":"someone","password":"written-out","port":5}"#)
    #expect(
      try project.shell("stat -c %a seen/config") == "600\n"
        && !project.read("seen/arguments").contains("someone"))
    #expect(outcome.summary == "failed fetch/command")
    for secret in ["someone", "written-out", "from-the-state"] {
      #expect(!(outcome.complaint + (outcome.output ?? "")).contains(secret))
    }
    #expect(try project.shell("ls -A .freshet/saved-secrets") == "")
  }

  @Test func whatATapWritesToItsConfigWinsUntilTheJobsValueChanges() throws {
    let project = try Project(tap: "config: {refresh_token: first, since: 1}", streams: ["t": ""])
    let rewrite =
      #"echo '{"refresh_token":"rotated","since":1,"access_token":"added"}' > $config; cat $config >&2; exit 1"#
    #expect(try project.tap(then: rewrite).complaint.contains("rotated") == false)
    try project.define(tap: "config: {refresh_token: first, since: 2}")
    for _ in 0..<2 { try project.tap(S.schema("t")) }
    #expect(project.given("config").text == #"{"since":2,"refresh_token":"rotated","access_token":"added"}"#)
    try project.define(tap: "config: {refresh_token: again, since: 2}")
    try project.tap(S.schema("t"))
    #expect(project.given("config").text == #"{"refresh_token":"again","since":2}"#)
  }
}

@Suite(.namingTheStore, .inEachStore) struct TapDeletions {
  @Test(arguments: [true, false], [true, false])
  func aNewVersionRemovesTheRowsThatItLacks(comesFirst: Bool, rowsHaveIt: Bool) throws {
    let project = try Project(streams: ["t": whole])
    func send(_ ids: [Int], as version: Int, then script: String = "") throws -> String {
      let parts = [S.activate("t", version), S.records("t", ids, version: rowsHaveIt ? version : nil)]
      return try project.tap(
        S.schema("t"), parts[comesFirst ? 0 : 1], parts[comesFirst ? 1 : 0], then: script
      ).summary
    }
    #expect(try send([1, 2, 3], as: 1) == "changed +3 ~0 -0")
    #expect(try send([4], as: 1) == "changed +1 ~0 -0")
    #expect(try send([1], as: 2, then: "exit 1") == "failed fetch/command")
    #expect(try send([], as: 3) == "failed persist/guard")
    #expect(try send([1, 4], as: 4) == "changed +0 ~0 -2")
  }

  @Test func deleteMissingFalseKeepsThem() throws {
    let project = try Project(tap: "delete_missing: false", streams: ["t": whole])
    try project.tap(S.schema("t"), S.records("t", 1...2, version: 1), S.activate("t", 1))
    #expect(
      try project.tap(S.schema("t"), S.records("t", [1], version: 2), S.activate("t", 2)).summary
        == "unchanged")
  }

  @Test(arguments: [(incremental, "unchanged"), ("", "unchanged"), (whole, "changed +0 ~0 -1")])
  func deleteMissingNeedsAReadThatIsKnownToBeWhole(entry: String, summary: String) throws {
    let project = try Project(tap: "delete_missing: true", streams: ["t": entry])
    try project.tap(S.schema("t"), S.records("t", 1...3), S.bookmark("other", 1))
    #expect(try project.tap(S.schema("t"), S.records("t", 1...2)).summary == summary)
    try project.tap(S.schema("t"), S.records("t", [1]), options: RunOptions(isFull: true))
    #expect(try project.rows() == ["1,0"])
  }

  @Test(arguments: [("", 1), ("refresh: never", 0), ("refresh: 7d", 0)])
  func deleteMissingThatWaitsForAFullReadNeedsRefresh(keys: String, warnings: Int) throws {
    let project = try Project(tap: "delete_missing: true, " + keys, streams: ["t": incremental])
    try project.tap(S.schema("t"), S.records("t", [1]), S.bookmark("t", 1))
    #expect(
      try project.tap(S.schema("t")).standingWarnings?.count { $0.contains("set `refresh`") } == warnings)
  }

  /// The SDK reads a child stream for the parents that have changed, and calls that a new version of it.
  @Test(arguments: [[1], [1, 2]]) func theChildrenOfUnreadParentsStay(parents: [Int]) throws {
    let project = try Project(
      tap: "delete_missing: true, refresh: never", streams: ["parent": incremental, "t": whole], isSDK: true)
    func send(_ ids: [Int], as version: Int) throws -> Outcome {
      let families = ids.flatMap {
        S.schema("t") + S.activate("t", version) + S.records("t", [$0], version: version)
          + S.records("parent", [$0])
      }
      return try project.tap(S.schema("parent"), families, S.bookmark("parent", version))
    }
    #expect(try send(parents, as: 1).state == .changed)
    #expect(try send([3], as: 2).summary == "changed +2 ~0 -0")
    let quiet = try send([], as: 3)
    #expect(quiet.summary == "unchanged" && quiet.standingWarnings == [])
  }

  @Test func aVersionThatIsSpreadOverRunsRemovesNothingAndSaysSo() throws {
    let project = try Project(streams: ["t": whole])
    try project.tap(S.schema("t"), S.records("t", 1...3, version: 1), S.activate("t", 1))
    try project.tap(S.schema("t"), S.records("t", [1], version: 2), S.bookmark("t", 1))
    let late = try project.tap(
      S.schema("t"), S.records("t", [2], version: 2), S.activate("t", 2), S.state("{}"))
    #expect(late.summary == "unchanged" && late.standingWarnings?.first?.contains("`--full`") == true)
    let next = try project.tap(S.schema("t"), S.records("t", 1...2, version: 3), S.activate("t", 3))
    #expect(next.summary == "changed +0 ~0 -1" && next.standingWarnings == [])
  }

  @Test func aStreamWithNoKeyIsReplacedOnlyIfItIsWhole() throws {
    let project = try Project(streams: ["t": whole, "log": incremental])
    func send(_ ids: [Int]) throws -> Outcome {
      try project.tap(
        S.schema("t", key: ""), S.schema("log", key: ""), S.records("t", ids), S.records("log", ids),
        S.bookmark("log", 1))
    }
    _ = try send([1, 2])
    let second = try send([2, 3])
    #expect(try project.rows() == ["2,0", "3,0"] && project.query("SELECT id FROM log") == ["1", "2", "3"])
    #expect(second.standingWarnings?.map { $0.hasPrefix("table `log`: the stream has no key") } == [true])
  }
}

@Suite(.namingTheStore, .inEachStore) struct TapBackfills {
  @Test func whatCameBeforeTheLastStateIsKeptAndLandsWithTheRest() throws {
    let project = try Project(streams: ["t": incremental])
    try project.tap(
      S.schema("t"), S.records("t", 1...2), S.bookmark("t", 2), S.records("t", [99]), then: "exit 1")
    #expect(!project.has("data.db"))
    try project.tap(
      S.bookmark("t", 2), S.schema("t"), S.records("t", [98]), S.bookmark("t", 2), then: "exit 1")
    try project.tap(S.schema("t"), S.records("t", [3]), S.bookmark("t", 3), ["junk"], S.bookmark("t", 50))
    #expect(
      try project.tap(S.schema("t"), S.records("t", [4]), S.bookmark("t", 4)).summary == "changed +4 ~0 -0")
    #expect(
      project.given("state")["bookmarks"]["t"]["at"].integer == 3
        && FileSystem.names(in: project.path(".freshet/work")) == [])
  }

  @Test func aTimeoutKeepsItToo() throws {
    let project = try Project(streams: ["t": incremental])
    try project.write(
      "messages", (S.schema("t") + S.records("t", [1]) + S.bookmark("t", 1) + [""]).joined(separator: "\n"))
    try project.write("afterwards", "sleep 999")
    let stop = StopSignal()
    let stopper = Errand {
      try eventually("the state is kept") {
        try project.shell("cat .freshet/work/.*.messages").contains("STATE")
      }
      stop.raise(.timedOut)
    }
    #expect(try project.sync(stop: stop).summary == "failed fetch/timeout")
    stopper.wait()
    #expect(try project.tap(S.schema("t"), S.records("t", [2])).summary == "changed +2 ~0 -0")
  }

  @Test(arguments: ["--full", "an edit", "damage", "age"]) func itIsDroppedAfter(cause: String) throws {
    let project = try Project(streams: ["t": incremental])
    try project.tap(S.schema("t"), S.records("t", [1]), S.bookmark("t", 1), then: "exit 1")
    if cause == "an edit" { try project.define(tap: "where: id > 0") }
    if cause == "damage" { try project.shell(#"sed -i 's/"id":1/\x00/' .freshet/work/.*.messages"#) }
    if cause == "age" { try project.shell(#"sed -i 's/"at":"20/"at":"19/' .freshet/work/.*.messages"#) }
    try project.tap(S.schema("t"), S.records("t", [2]), options: RunOptions(isFull: cause == "--full"))
    #expect(try project.rows() == ["2,0"] && project.given("state") == .null)
  }

  @Test func messagesThatHaveLandedAreNotTakenUpAgain() throws {
    let project = try Project(tap: "append: at", streams: ["t": ""])
    try project.tap(S.schema("t"), S.bookmark("t", 1))
    try project.tap(S.schema("t"), S.records("t", [1]), S.bookmark("t", 2), then: "exit 1")
    try project.shell("cp -a .freshet/work kept")
    try project.tap(S.schema("t"), S.bookmark("t", 1))
    try project.shell("cp -a kept/. .freshet/work")
    #expect(
      try project.tap(S.schema("t")).summary == "unchanged" && project.number("SELECT count(*) FROM t") == 1)
  }

  @Test func aStreamThatStartsAgainLeavesNothingOfItsFirstTry() throws {
    let project = try Project(streams: ["t": whole, "bare": whole])
    let schemas = S.schema("t") + S.schema("bare", key: "")
    try project.tap(
      schemas, S.records("t", 1...3, version: 1), S.records("bare", 1...3),
      S.state(#"{"currently_syncing":"t"}"#), then: "exit 1")
    try project.tap(schemas, S.records("t", 2...3, version: 2), S.activate("t", 2), S.records("bare", 2...3))
    #expect(try project.rows() == ["2,0", "3,0"] && project.query("SELECT id FROM bare") == ["2", "3"])
  }

  @Test func oneThatGoesOnUnderItsVersionIsSweptAsAWhole() throws {
    let project = try Project(streams: ["t": whole])
    try project.tap(S.schema("t"), S.records("t", 1...3, version: 1), S.activate("t", 1))
    try project.tap(S.schema("t"), S.records("t", [1], version: 2), S.bookmark("t", 1), then: "exit 1")
    #expect(
      try project.tap(S.schema("t"), S.records("t", [3], version: 2), S.activate("t", 2)).summary
        == "changed +0 ~0 -1")
    #expect(try project.rows() == ["1,0", "3,0"])
  }

  @Test func aStreamWithNoKeyThatIsResumedSaysSo() throws {
    let project = try Project(streams: ["t": whole])
    let schema = S.schema("t", key: "")
    try project.tap(schema, S.records("t", 1...2, version: 1), S.bookmark("t", 1), then: "exit 1")
    let outcome = try project.tap(schema, S.records("t", 2...3, version: 1), S.activate("t", 1))
    #expect(outcome.standingWarnings?.map { $0.contains("there twice") } == [true])
  }

  @Test func aResumedFullReadThatRemovesNothingSaysSoAndStaysDue() throws {
    let project = try Project(tap: "delete_missing: true, refresh: 1d", streams: ["t": incremental])
    func backfill() throws -> Outcome {
      try project.tap(S.schema("t"), S.records("t", [1]), S.bookmark("t", 1), then: "exit 1")
      return try project.tap(S.schema("t"), S.records("t", 2...3), S.bookmark("t", 3))
    }
    #expect(try backfill().standingWarnings == [])
    try project.execute("UPDATE _freshet_taps SET full_read_at = '2020-01-01T00:00:00.000Z'")
    #expect(try backfill().standingWarnings?.map { $0.contains("spread over several runs") } == [true])
    let next = try project.tap(S.schema("t"), S.records("t", 1...2))
    #expect(next.summary == "changed +0 ~0 -1" && next.standingWarnings == [])
  }

  @Test func whatIsKeptHasABound() throws {
    let project = try Project(tap: "max_size: 2KB", streams: ["t": incremental])
    let outcomes = try (1...3).map {
      try project.tap(S.schema("t"), S.records("t", 1...20), S.bookmark("t", $0), then: "exit 1")
    }
    #expect(
      outcomes.map { $0.complaint.contains("all that `max_size` lets be kept") } == [false, false, true])
    #expect(FileSystem.names(in: project.path(".freshet/work")) == [])
  }
}
