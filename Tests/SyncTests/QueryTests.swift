import Model
import OS
import TestSupport
import Testing

extension Project {
  fileprivate func define(sql: String, _ keys: String = "") throws {
    try write("freshet.yaml", "jobs: {j: {sql: \(sql.json.text), table: t, \(keys)}}")
  }

  fileprivate func quoted(_ columns: String...) throws -> [String] {
    try shell(
      "sqlite3 data.db \("SELECT \(columns.map { "quote(\($0))" }.joined(separator: ", ")) FROM t ORDER BY rowid".quotedForShell)"
    ).lines.filter { !$0.isEmpty }
  }
}

@Suite struct QueriesOnSQLite {
  @Test(.namingTheStore, .inEachStore) func aDerivedTableFollowsItsOwnDatabase() throws {
    let project = try Project()
    try project.define(
      sql: "SELECT k, sum(n) AS n, k FROM sales GROUP BY k; -- all\n", "key: k, delete_missing: true")
    #expect(try project.sync().complaint.contains("name it in `after`") && !project.has("data.db"))
    try project.execute(
      "CREATE TABLE sales (k text, n integer); INSERT INTO sales VALUES ('a', 1), ('a', 2), ('b', 5)")
    #expect(
      try project.sync().summary == "changed +2 ~0 -0"
        && project.columns() == ["k TEXT", "n INTEGER", "k_2 TEXT"])
    #expect(try project.sync().summary == "unchanged")
    try project.execute("UPDATE sales SET k = 'a'")
    #expect(try project.sync().summary == "changed +0 ~1 -1" && project.rows() == [#""a",8,"a""#])
  }

  @Test(arguments: ["", "key: id, history: true", "key: v, where: v IS NOT NULL"]) func valuesArriveExact(
    keys: String
  ) throws {
    let project = try Project()
    let values =
      ["X'00FF00'", "X''", "''", "'007'", "9223372036854775807", "X'00FF01'"]
      + (keys.contains("where") ? [] : ["NULL", "0.1", "1.0e+300"])
    try project.execute(
      "CREATE TABLE s (id INTEGER PRIMARY KEY, v); INSERT INTO s (v) VALUES (\(values.joined(separator: "), (")))",
      in: "other.db")
    try project.define(sql: "SELECT * FROM s", "from: other.db, " + keys)
    #expect(try project.sync().warnings == [] && project.quoted("v") == values)
    #expect(try project.sync("j", RunOptions(isFull: true)).summary == "unchanged")
    try project.execute("UPDATE s SET v = X'00FF02' WHERE id = 6", in: "other.db")
    #expect(try project.sync().state == .changed && project.quoted("v").contains("X'00FF02'"))
  }

  @Test func theCursorIsBoundWithItsTypeAndIsNullInAFullRead() throws {
    let project = try Project()
    try project.execute("CREATE TABLE s (id, at); INSERT INTO s VALUES (1, 9), (2, 10)", in: "other.db")
    try project.define(
      sql: "SELECT id, at, quote(:cursor) AS sent FROM s WHERE :cursor IS NULL OR at > :cursor",
      "from: other.db, key: id, cursor: {field: AT}, delete_missing: true")
    try project.sync()
    try project.execute("DELETE FROM s WHERE id = 1; INSERT INTO s VALUES (3, 11)", in: "other.db")
    #expect(
      try project.sync().summary == "changed +1 ~0 -0"
        && project.query("SELECT sent FROM t WHERE id > 1") == [#""NULL""#, #""10""#])
    #expect(try project.sync().summary == "unchanged")
    #expect(try project.sync("j", RunOptions(isFull: true)).summary == "changed +0 ~1 -1")
  }

  @Test(arguments: [
    ("'00008'", "'00009'", "lookback: 1"), ("'10000'", "'10001'", "lookback: 1"),
    ("20260101", "20260102", "format: '%Y%m%d', lookback: 1d"),
    ("'2026-01-01'), (9, '2999-01-01'", "'2026-01-02'", ""), ("'infinity'", "'2026-01-02'", ""),
    ("1767225600), (9, 32503680000", "1767225601", "format: unix"),
    (
      "'2026-01-01'), (9, datetime('now', '+12 hours')", "datetime('now', '+9 hours')", "timezone: Asia/Tokyo"
    ),
  ])
  func theCursorDoesNotPassANewRow(old: String, new: String, keys: String) throws {
    let project = try Project()
    try project.execute("CREATE TABLE s (id, at); INSERT INTO s VALUES (1, \(old))", in: "other.db")
    try project.define(
      sql: "SELECT * FROM s WHERE :cursor IS NULL OR at >= :cursor",
      "from: other.db, key: id, cursor: {field: at, \(keys)}")
    for _ in 0..<2 { #expect(try project.sync().warnings == []) }
    try project.execute("INSERT INTO s VALUES (2, \(new))", in: "other.db")
    #expect(try project.sync().summary == "changed +1 ~0 -0")
  }

  @Test(arguments: [("%F %T", false), ("%F %T%z", true), ("%FT%TZ", true)])
  func aFormatMustKeepTheOffset(format: String, isSafe: Bool) throws {
    let project = try Project()
    try project.define(
      sql: "SELECT 1 AS id, '2026-01-01T00:00:00+00:00' AS at, :cursor IS NULL AS first",
      "key: id, cursor: {field: at, format: '\(format)'}")
    try project.sync()
    #expect(try project.sync().complaint.contains("leaves out the offset") != isSafe)
  }

  @Test(arguments: [
    #"from: "${SOURCE}", sql: "SELECT * FROM s WHERE :cursor IS NULL OR id >= :cursor", cursor: {field: id}"#,
    #"env: {DB: "${SOURCE}"}, run: 'sqlite3 -json $DB "SELECT * FROM s WHERE id >= ${S-0}"', cursor: {field: id, env: S}"#,
  ])
  func anotherDatabaseBehindAPlaceholderIsReadInFull(source: String) throws {
    let project = try Project("jobs: {j: {\(source), table: t, key: id, delete_missing: true}}")
    for (name, rows) in [("a.db", "(1, 0), (2, 0), (3, 0)"), ("b.db", "(1, 1), (2, 1)")] {
      try project.execute("CREATE TABLE s (id, v); INSERT INTO s VALUES \(rows)", in: name)
      try project.write(".env", "SOURCE=" + name)
      try project.sync()
    }
    #expect(try project.rows() == ["1,1", "2,1"])
  }

  @Test func aNewTypeIsAChangeForWhatFollows() throws {
    let project = try Project()
    func sync(_ value: String, _ keys: String = "") throws -> String {
      try project.define(sql: "SELECT \(value) AS n", keys)
      return try project.sync().state.rawValue + " " + project.quoted("n")[0]
    }
    #expect(try sync("10", "types: {n: text}") == "changed '10'")
    #expect(try sync("10", "types: {n: real}") == "changed 10.0")
    #expect(try sync("10.0") == "unchanged 10.0")
    #expect(try sync("10") == "changed 10" && project.columns() == ["n INTEGER"])
  }

  @Test(arguments: [
    "DELETE FROM s RETURNING id", "SELECT 1; DELETE FROM s", "VACUUM INTO 'copy.db'", "ATTACH 'copy.db' AS c",
    "PRAGMA user_version = 5", "SELECT id FROM s WHERE id > :other", #"SELECT "typo" FROM s"#,
    "PRAGMA journal_mode = WAL",
  ])
  func onlyOneQueryThatReadsIsRun(sql: String) throws {
    let project = try Project()
    try project.execute("CREATE TABLE s (id); INSERT INTO s VALUES (1)", in: "other.db")
    let before = try project.shell("sha256sum other.db*")
    try project.define(sql: sql, "from: other.db")
    #expect(try project.sync().failure?.kind == .config)
    #expect(
      try project.shell("sha256sum other.db*") == before && !project.has("copy.db") && !project.has("data.db")
    )
  }

  @Test(arguments: [
    ("SELECT 1 AS id", "from: absent.db", "there is no"),
    ("SELECT 1 AS id", "from: freshet.yaml", "not a database"),
    ("SELECT 1 AS id WHERE :cursor IS NULL", "key: id, cursor: {field: at}", "no column `at`"),
    (
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n", "max_size: 1MB",
      "`max_size`"
    ),
    (
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n",
      "timeout: 200ms", "timed out"
    ),
    ("SELECT zeroblob(70000000)", "", "larger than 64"),
  ])
  func aQueryThatCannotEndWellSaysWhy(sql: String, keys: String, words: String) throws {
    let project = try Project()
    try project.define(sql: sql, keys)
    let outcome = try project.sync()
    #expect(outcome.complaint.contains(words) && !project.has("absent.db"), "\(outcome.complaint)")
  }
}

@Suite struct QueriesOnPostgres {
  private func project(on server: PostgresServer, _ sql: String, _ keys: String = "") throws -> Project {
    let project = try Project()
    project.environment["PASSWORD"] = PostgresServer.password
    try project.define(sql: sql, "from: \"\(server.url)\", " + keys)
    return project
  }

  @Test func valuesArriveExactWhateverTheServersHabits() throws {
    let server = try PostgresServer()
    try server.sql(
      "ALTER ROLE shop SET timezone = 'Asia/Kolkata'; ALTER ROLE shop SET datestyle = German; ALTER ROLE shop SET bytea_output = escape; ALTER ROLE shop SET extra_float_digits = -3"
    )
    let cases: KeyValuePairs = [
      #"'\x00ff'::bytea"#: "X'00FF'", "''::bytea": "X''", "NULL::int": "NULL", "''": "''", "'007'": "'007'",
      "'é'": "'é'", "true": "1",
      "-9223372036854775807": "-9223372036854775807", "12.50": "12.5",
      "1e30::numeric": "'1000000000000000000000000000000'",
      "12345678901234567890.123456789": "'12345678901234567890.123456789'", "'NaN'::numeric": "'NaN'",
      "0.1::real": "0.1",
      "0.1::float8 + 0.2": "3.00000000000000044408e-01", "'-Infinity'::float8": "'-Infinity'",
      "date '2026-03-01'": "'2026-03-01'",
      "timestamp '2026-03-01 09:30:00.25'": "'2026-03-01T09:30:00.25'",
      "timestamptz '2026-03-01 02:00:00.000001'": "'2026-02-28T20:30:00.000001+00:00'",
      "timestamptz '1850-01-01 00:00:00Z'": "'1850-01-01T00:00:00+00:00'",
      "'infinity'::timestamptz": "'infinity'",
      #"'{"a": 1}'::jsonb"#: #"'{"a": 1}'"#, "':cursor' || $$:cursor$$": "':cursor:cursor'",
    ]
    let project = try project(
      on: server, "SELECT " + cases.enumerated().map { "\($1.key) AS c\($0)" }.joined(separator: ", "))
    #expect(try project.sync().summary == "changed +1 ~0 -0")
    for (index, (_, expected)) in cases.enumerated() {
      #expect(
        try project.number(
          "SELECT c\(index) IS \(expected) AND typeof(c\(index)) = typeof(\(expected)) FROM t") == 1,
        "\(expected)")
    }
  }

  @Test(arguments: ["(40), (180)", "(40)"]) func aDecimalThatStaysTextIsInDoubt(values: String) throws {
    let server = try PostgresServer()
    let sql = "SELECT n / 3.0 AS a, '1.5' AS code FROM (VALUES \(values)) v (n)"
    let project = try project(on: server, sql)
    #expect(try project.sync().warnings.map { $0.contains("doesn't compare or sort") } == [true])
    try project.define(sql: sql, "from: \"\(server.url)\", types: {a: real}")
    #expect(try project.sync().warnings == [] && project.number("SELECT count(*) FROM t WHERE a < 14") == 1)
  }

  @Test func aCursorFollowsChangesAndOutlivesANewPassword() throws {
    let server = try PostgresServer()
    try server.sql(
      "CREATE TABLE s AS SELECT n AS id, timestamptz '2026-01-01Z' + n * interval '1 microsecond' AS at FROM generate_series(1, 5000) n"
    )
    let project = try project(
      on: server, "SELECT *, :cursor::text AS sent FROM s WHERE :cursor IS NULL OR at > :cursor -- :cursor",
      "key: id, cursor: {field: at}")
    #expect(try project.sync().summary == "changed +5000 ~0 -0")
    try server.sql("UPDATE s SET at = '2026-02-01Z' WHERE id = 7; ALTER ROLE shop PASSWORD 'new'")
    project.environment["PASSWORD"] = "new"
    project.restart()
    #expect(try project.sync().summary == "changed +0 ~1 -0")
    #expect(try project.query("SELECT sent FROM t WHERE id = 7") == [#""2026-01-01T00:00:00.005+00:00""#])
  }

  @Test func nothingIsWrittenThereAndNoHalfResultHere() throws {
    let server = try PostgresServer()
    try server.sql("CREATE TABLE s AS SELECT 1 AS id; CREATE SEQUENCE q")
    for (sql, summary) in [
      ("DELETE FROM s RETURNING id", "config"),
      ("WITH d AS (DELETE FROM s RETURNING id) SELECT * FROM d", "config"),
      ("COMMIT; DELETE FROM s", "config"), ("SELECT nextval('q')", "config"), ("COPY s TO STDOUT", "config"),
      ("SELECT $1::int", "config"),
      ("SELECT * FROM absent", "config"),
      ("SELECT 1 / (50000 - n) AS id FROM generate_series(1, 60000) n", "data"),
      (
        "SELECT n, CASE n WHEN 50000 THEN pg_terminate_backend(pg_backend_pid()) END FROM generate_series(1, 60000) n",
        "network"
      ),
    ] {
      let project = try project(on: server, sql)
      #expect(try project.sync().summary == "failed fetch/" + summary && !project.has("data.db"), "\(sql)")
    }
    #expect(try server.sql("SELECT count(*), nextval('q') FROM s") == "1|1")

    let slow = try project(on: server, "SELECT pg_sleep(999)")
    let stop = StopSignal()
    let run = Errand { try slow.sync(stop: stop).state }
    let sleepers = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    try eventually("the query runs") { try server.sql(sleepers) == "1" }
    stop.raise(.cancelled)
    #expect(try run.value(until: StopSignal()) == .cancelled)
    try eventually("the server drops it") { try server.sql(sleepers) == "0" }

    for (url, kind) in [
      ("postgresql://shop:wrong-secret@127.0.0.1:\(server.port)/postgres", Failure.Kind.auth),
      ("postgresql://shop:wrong-secret%zz@127.0.0.1:\(server.port)/postgres", .config),
      ("postgresql://shop:wrong@secret@127.0.0.1:\(server.port)/postgres?hostaddr=127.0.0.1", .config),
      ("postgresql://shop:secret/wrong@127.0.0.1", .config),
      ("postgresql://shop:wrong-secret@127.0.0.1:\(server.port)/name@home", .auth),
    ] {
      try slow.define(sql: "SELECT 1", "from: \"\(url)\"")
      let outcome = try slow.sync()
      #expect(outcome.failure?.kind == kind && !outcome.complaint.contains("secret"), "\(outcome.complaint)")
    }
  }
}

@Suite(.namingTheStore, .inEachStore) struct CursorsForCommands {
  @Test func theVariableHoldsTheCursorAndIsUnsetInAFullRead() throws {
    let project = try Project(
      #"jobs: {j: {run: 'echo "${SINCE-unset}" >> sent; cat rows', table: t, key: id, delete_missing: true, cursor: {field: at, env: SINCE}}}"#
    )
    project.environment["SINCE"] = "inherited"
    try project.sync("rows", holding: #"[{"id":1,"at":10},{"id":2,"at":9}]"#)
    #expect(try project.sync("rows", holding: "").summary == "unchanged")
    #expect(try project.sync("rows", holding: #"[{"id":3,"at":11}]"#).summary == "changed +1 ~0 -0")
    #expect(try project.sync("rows", holding: #"[{"id":3,"at":11}]"#).summary == "unchanged")
    #expect(
      try project.sync("rows", holding: #"[{"id":3,"at":11}]"#, RunOptions(isFull: true)).summary
        == "changed +0 ~0 -2")
    #expect(try project.read("sent") == "unset\n10\n10\n11\nunset\n")
  }

  @Test func aTimeFromWhileItRanWaitsForTheNextRun() throws {
    let script =
      #"echo "$S" >> sent; echo id,at; echo $(wc -l < sent)0,2020-01-01T00:00:00Z; test -e stamp || date -u +2,%FT%T.%3NZ > stamp; cat stamp"#
    let project = try Project(
      "jobs: {j: {run: \(script.json.text), table: t, key: id, cursor: {field: at, env: S}}}")
    for _ in 0..<3 { try project.sync() }
    #expect(try project.read("sent") == "\n2020-01-01T00:00:00Z\n" + project.read("stamp").dropFirst(2))
  }
}
