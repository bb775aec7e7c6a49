import Model
import OS
import TestSupport
import Testing

extension Project {
  /// One job, `j`, that fills the table `t` in PostgreSQL.
  static func inPostgres(from source: String, _ keys: String = "") throws -> Project {
    try Project.$usualServer.withValue(PostgresServer.shared()) { try Project(from: source, keys) }
  }

  func texts(_ sql: String) throws -> [String] { try query(sql).map { $0.replacing("\"", with: "") } }
}

@Suite(.holdingPostgres) struct TypesInPostgres {
  @Test func eachColumnHasTheNarrowestThatBendsNothing() throws {
    let project = try Project.inPostgres(from: "a.json", "key: id")
    let outcome = try project.sync(
      "a.json",
      holding: #"""
        [{"id":1,"a":9007199254740993,"b":18446744073709551615,"c":1e999,"d":true,"e":{"x":[1.10]},"f":0.1,"g":"[1]","h":1},
         {"id":2,"a":0.5,"b":1,"c":0.1234567890123456789012,"d":false,"e":[],"f":2,"g":"{}","h":true}]
        """#)
    #expect(outcome.warnings == [])
    #expect(
      try project.columns() == [
        "id INTEGER", "a numeric", "b numeric", "c numeric", "d boolean", "e jsonb", "f REAL", "g TEXT",
        "h TEXT",
      ])
    #expect(
      try project.texts("SELECT a, b, c = 1e999, d, e -> 'x' ->> 0, f, g, h FROM t ORDER BY id") == [
        "9007199254740993,18446744073709551615,1,1,1.10,0.1,[1],1", "0.5,1,0,0,null,2.0,{},true",
      ])
    #expect(try project.sync("j", RunOptions(isFull: true)).summary == "unchanged")
  }

  @Test(arguments: [
    ("null", "5", "INTEGER", "null 5"), ("5", "2.5", "REAL", "5 2.5"),
    ("9007199254740993", "2.5", "numeric", "9007199254740993 2.5"),
    ("0.30000000000000004", "9007199254740993", "numeric", "0.30000000000000004 9007199254740993"),
    ("0.30000000000000004", #""007""#, "TEXT", "0.30000000000000004 007"), ("true", "1", "TEXT", "true 1"),
    ("1e23", "1e23", "REAL", "9.999999999999999e+22 9.999999999999999e+22"),
    ("4.73e21", "18446744073709551615", "numeric", "4730000000000000000000 18446744073709551615"),
    ("-1e23", "true", "TEXT", "-1e+23 true"),
    ("0.5", "1234567890123456.25", "numeric", "0.5 1234567890123456.25"),
    ("[1]", #""x""#, "TEXT", "[1] x"), ("[1]", "[NaN]", "TEXT", "[1] [NaN]"),
    ("5", "1e99999", "TEXT", "5 1e99999"),
    ("[1]", #"["\u0000"]"#, "TEXT", "[1] [u0000]"), ("[1]", #"["\ud800"]"#, "TEXT", "[1] [ud800]"),
    ("[1]", "[1e999999]", "TEXT", "[1] [1e999999]"),
  ])
  func aColumnWidensWithItsHistory(first: String, second: String, type: String, stored: String) throws {
    let project = try Project.inPostgres(from: "a.json", "key: id, history: true")
    try project.sync("a.json", holding: #"[{"id":1,"v":\#(first)}]"#)
    #expect(try project.sync("a.json", holding: #"[{"id":2,"v":\#(second)}]"#).summary == "changed +1 ~0 -0")
    #expect(
      try project.sync("a.json", holding: #"[{"id":1,"v":\#(first)},{"id":2,"v":\#(second)}]"#).summary
        == "unchanged")
    for table in ["t", "t_history"] {
      #expect(try project.columns(of: table)[1] == "v \(type)")
      #expect(
        try project.texts("SELECT v::text FROM \(table) ORDER BY id").joined(separator: " ").replacing(
          "\\", with: "")
          == stored)
    }
  }

  @Test func itNarrowsOnlyOnceEveryRowIsTheSources() throws {
    let project = try Project.inPostgres(from: "a.json", "key: id")
    try project.sync("a.json", holding: #"[{"id":1,"v":"1.10"},{"id":2,"v":2}]"#)
    try project.sync("a.json", holding: #"[{"id":2,"v":3}]"#)
    #expect(try project.query("SELECT v FROM t ORDER BY id") == [#""1.10""#, #""3""#])
    try project.sync("a.json", holding: #"[{"id":1,"v":1},{"id":2,"v":3}]"#)
    #expect(try project.query("SELECT v FROM t ORDER BY id") == ["1", "3"])
  }

  @Test(arguments: ["1234567890123456.25", "0.10000000000000001"], ["key: id", ""])
  func narrowingKeepsEveryDigit(long: String, keys: String) throws {
    let project = try Project.inPostgres(from: "a.csv", keys)
    try project.sync("a.csv", holding: "id,v\n1,\(long)\n2,x\n3,5\n")
    try project.sync("a.csv", holding: "id,v\n1,\(long)\n2,0.50\n3,5\n")
    #expect(try project.columns(of: "t")[1] == "v numeric")
    #expect(try project.texts("SELECT v::text FROM t ORDER BY id") == [long, "0.5", "5"])
    #expect(try project.sync("a.csv", holding: "id,v\n3,5\n2,0.50\n1,\(long)\n").summary == "unchanged")
  }

  @Test(arguments: [false, true]) func aDecimalCommaKeepsEveryDigitToo(wasText: Bool) throws {
    let project = try Project.inPostgres(from: "a.csv", "key: id")
    if wasText { try project.sync("a.csv", holding: "id;v\n1;1234567890123456,25\n2;x\n") }
    try project.sync("a.csv", holding: "id;v\n1;1234567890123456,25\n2;0,5\n")
    #expect(try project.columns(of: "t")[1] == "v numeric")
    #expect(try project.texts("SELECT v::text FROM t ORDER BY id") == ["1234567890123456.25", "0.5"])
  }

  @Test func aHistoryStaysTextOverDigitsThatItsTableLacks() throws {
    let project = try Project.inPostgres(from: "a.csv", "key: id, history: true")
    try project.sync("a.csv", holding: "id,v\n1,0.10000000000000001\n2,x\n")
    try project.execute("DELETE FROM t_history WHERE id = 2")
    try project.sync("a.csv", holding: "id,v\n1,0.5\n2,1.5\n")
    #expect(try project.columns(of: "t")[1] == "v REAL")
    #expect(try project.texts("SELECT min(v::text) FROM t_history") == ["0.10000000000000001"])
  }

  @Test(arguments: ["key: id", "append: at"]) func typesReachTheRowsThatTheSourceNoLongerHas(keys: String)
    throws
  {
    let project = try Project.inPostgres(from: "a.csv", keys)
    try project.sync("a.csv", holding: "id,v\n1,NA\n2,10\n")
    try project.define(from: "a.csv", keys + ", types: {v: real}")
    #expect(
      try project.sync("a.csv", holding: "id,v\n3,9\n").doubts.contains(
        #"still text, since a stored row has "NA""#))
    try project.define(from: "a.csv", keys + ", types: {v: real}, nulls: [NA]")
    #expect(try project.sync().doubts == "" && project.query("SELECT max(v) FROM t") == ["10.0"])
  }

  @Test func textArrivesWhateverItHolds() throws {
    let project = try Project.inPostgres(from: "a.json", "key: id")
    let values = ["\\.", "\n\\.\n", "a\tb\r\\N", "\\N", "", "'; --", String(repeating: "\\é", count: 50_000)]
    let text = values.enumerated().map { JSON(["id": $0, "v": $1]) }.json.text
    for _ in 1...2 {
      try project.sync("a.json", holding: text, RunOptions(isFull: true))
      #expect(try project.query("SELECT v FROM t ORDER BY id") == values.map(\.json.text))
      try project.execute("UPDATE t SET v = NULL")
    }
  }

  @Test(arguments: [
    (#"{"id":"b","v":"p\u0000q"}"#, "`v` has a NUL"),
    (#"{"id":"\#(String(repeating: "k", count: 3000))"}"#, "its key has over"),
    (#"{"id":"b",\#((1...1100).map { #""c\#($0)":1"# }.joined(separator: ","))}"#, "8,160 bytes"),
  ])
  func whatItCannotHoldFailsNamingItsRecord(record: String, words: String) throws {
    let project = try Project.inPostgres(from: "a.json", "key: id")
    let outcome = try project.sync("a.json", holding: "[{\"id\":\"a\"},\n\(record)]")
    #expect(outcome.summary == "failed validate/data")
    #expect(outcome.complaint.hasPrefix("record 2 (line 2), with id = ") && outcome.complaint.contains(words))
    try project.define(from: "a.json", "key: id, where: id = 'a'")
    #expect(try project.sync().summary == "changed +1 ~0 -0")
  }

  @Test func suchARecordFailsOnlyItsSource() throws {
    let project = try Project.inPostgres(from: "*.json", "key: id, max_failed: 50%")
    try project.write("b.json", #"[{"id":2,"v":"\u0000"}]"#)
    #expect(try project.sync("a.json", holding: records([1])).summary == "changed +1 ~0 -0")
  }

  @Test func aJobKeepsTheNamesThatPostgresRefuses() throws {
    let long = String(repeating: "é", count: 40)
    let project = try Project.inPostgres(
      from: "a.csv", "key: xmin, where: \(long)2 > 0, types: {\(long)1: text}")
    for (value, summary) in [(1, "changed +1 ~0 -0"), (2, "changed +0 ~1 -0")] {
      let csv = "xmin,xmin_,_freshet_ordinal,\(long)1,\(long)2\n1,2,3,4,\(value)\n2,2,3,4,0\n"
      #expect(try project.sync("a.csv", holding: csv).summary == summary)
      #expect(try project.rows() == [#"1,2,3,"4",\#(value)"#])
    }
    #expect(
      try project.columns().prefix(3) == ["xmin_ INTEGER", "xmin__ INTEGER", "_freshet_ordinal_ INTEGER"])
  }

  @Test func whereNeverTakesARowForWhatItsColumnHasMadeOfIt() throws {
    let project = try Project.inPostgres(from: "a.json", "key: id")
    try project.sync(
      "a.json", holding: #"[{"id":1,"v":7,"l":[1,2]},{"id":2,"v":"7","l":[1,2]},{"id":3,"v":70,"l":[1,2]}]"#)
    try project.define(from: "a.json", #"key: id, where: "(v < 10 OR v = '7') AND l = '[1,2]'""#)
    #expect(try project.sync("a.json", holding: #"[{"id":4,"v":1,"l":[1,2]}]"#).summary == "changed +1 ~0 -1")
    #expect(try project.query("SELECT id FROM t ORDER BY id") == ["1", "2", "4"])
  }
}

@Suite(.holdingPostgres) struct TheUsersOwnInPostgres {
  @Test(arguments: [
    ("integer", "5", "2.5"), ("bigint", #""5""#, #""007""#), ("numeric(10,2)", #""1.5""#, "1.005"),
    ("real", "0.1", "16777217"), ("double precision", "1e23", "9007199254740993"), ("money", "1.5", "1.005"),
    ("time(0) without time zone", #""10:00""#, #""10:00:00.7""#),
    ("time without time zone", #""10:00:00.7""#, #""10:00+05""#),
    ("numeric(4,1)[]", #""{1.2}""#, #""{1.25}""#), ("interval day", #""1 day""#, #""1 day 3 hours""#),
    ("character varying(3)", #""abc""#, #""abc ""#), ("date", #""2026-03-01""#, #""2026-03-01T09:30:00Z""#),
    ("timestamp without time zone", #""2026-03-01T09:30:00Z""#, #""2026-03-01T09:30:00+02:00""#),
    ("timestamp with time zone", #""2026-03-01T09:30:00+02:00""#, #""01/03/2026""#),
    ("boolean", #""yes""#, "7"),
    ("uuid", #""A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11""#, #""x""#), ("json", #"{"a":1}"#, #""x""#),
  ])
  func aTypeOfTheirsStaysAndBendsNothing(type: String, fitting: String, unfit: String) throws {
    let project = try Project.inPostgres(from: "a.json", "key: id, history: true")
    try project.execute("CREATE TABLE t (id integer PRIMARY KEY, v \(type))")
    #expect(try project.sync("a.json", holding: #"[{"id":1,"v":\#(fitting)}]"#).summary == "changed +1 ~0 -0")
    #expect(try project.sync("j", RunOptions(isFull: true)).summary == "unchanged")
    let outcome = try project.sync("a.json", holding: #"[{"id":1,"v":null},{"id":2,"v":\#(unfit)}]"#)
    #expect(outcome.complaint.hasPrefix("record 2 (line 1), with id = 2: `v` "))
    #expect(
      try project.texts(
        "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 't'::regclass AND attname = 'v'"
      ) == [type])
    #expect(try project.number("SELECT count(*) FROM t_history") == 1 && project.indexCount(of: "t") == 1)
  }

  @Test func soDoesOneThatTheyGiveAColumnLater() throws {
    let project = try Project.inPostgres(from: "a.json", "key: id")
    try project.sync("a.json", holding: #"[{"id":1,"v":"1.50"}]"#)
    try project.execute("ALTER TABLE t ALTER v TYPE numeric USING v::numeric")
    #expect(
      try project.sync("a.json", holding: #"[{"id":1,"v":"1.50"},{"id":2,"v":"2"}]"#).summary
        == "changed +1 ~0 -0")
    #expect(try project.query("SELECT sum(v) FROM t") == ["3.50"])
  }

  @Test func andMakesNoNewVersionOfANumber() throws {
    let project = try Project.inPostgres(from: "a.json", "key: id, history: true")
    try project.sync("a.json", holding: #"[{"id":1,"v":10.5},{"id":2,"v":9}]"#)
    try project.execute("ALTER TABLE t ALTER v TYPE numeric(10,2), ALTER id TYPE integer")
    #expect(try project.sync("j", RunOptions(isFull: true)).summary == "unchanged")
    #expect(try project.query("SELECT id, v FROM t_history ORDER BY id") == ["1,10.5", "2,9"])
  }

  @Test func whatRefersToAUniqueValueFollowsIt() throws {
    let project = try Project.inPostgres(from: "a.csv", "key: id")
    try project.sync("a.csv", holding: "id,v,n\n1,a,0\n2,b,0\n3,c,0\n")
    try project.execute(
      """
      ALTER TABLE t ADD UNIQUE (v); CREATE TABLE notes (id integer, v text REFERENCES t (v) ON UPDATE CASCADE);
      CREATE TABLE marks (v text REFERENCES t (v) ON UPDATE SET NULL); INSERT INTO notes SELECT id, v FROM t; INSERT INTO marks VALUES ('c')
      """)
    #expect(try project.sync("a.csv", holding: "id,v,n\n1,b,0\n2,a,0\n3,c,1\n").summary == "changed +0 ~3 -0")
    #expect(
      try project.texts("SELECT v FROM notes ORDER BY id") + project.texts("SELECT v FROM marks") == [
        "b", "a", "c", "c",
      ])
  }

  @Test func rowsOfATableThatInheritsAreGuarded() throws {
    let project = try Project.inPostgres(from: "a.json")
    try project.sync("a.json", holding: records([1]))
    try project.execute("CREATE TABLE archive () INHERITS (t); INSERT INTO archive VALUES (9, 9)")
    #expect(try project.sync("a.json", holding: records([1, 2])).summary == "failed persist/guard")
  }

  @Test func aTableThatDiffersInCaseOrHidesRowsIsRefused() throws {
    let project = try Project.inPostgres(from: "a.json", "key: id")
    try project.execute(#"CREATE TABLE "T" (id integer, v integer); INSERT INTO "T" VALUES (1, 9)"#)
    #expect(
      try project.sync("a.json", holding: records([1])).complaint.contains("differs only in letter case"))
    let (role, schema) = ("r" + project.folder.signature, "s" + project.folder.signature)
    try project.execute(
      """
      CREATE ROLE \(role) LOGIN PASSWORD '\(PostgresServer.password)'; GRANT ALL ON SCHEMA \(schema) TO \(role);
      DROP TABLE _freshet_version, _freshet_tables, _freshet_sources, _freshet_columns, _freshet_types, _freshet_taps;
      ALTER TABLE "T" RENAME TO t; ALTER TABLE t OWNER TO \(role), ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY
      """)
    try project.shell("sed -i 's|//shop:|//\(role):|' freshet.yaml")
    #expect(try project.sync().complaint.contains("row-level security"))
    try project.execute("ALTER TABLE t NO FORCE ROW LEVEL SECURITY")
    #expect(try project.sync().summary == "changed +0 ~1 -0", "with no more rights than the manual lists")
  }

  @Test func viewsOutliveANewTypeWithAllThatTheyHave() throws {
    let project = try Project.inPostgres(from: "a.json", "key: id")
    let role = "r" + project.folder.signature
    try project.sync("a.json", holding: records([1]))
    try project.execute(
      """
      CREATE ROLE \(role); CREATE VIEW "A b" WITH (security_barrier) AS SELECT * FROM t WHERE id > 0 WITH CHECK OPTION;
      CREATE VIEW above AS SELECT sum(v) FROM "A b"; GRANT SELECT ON "A b" TO \(role) WITH GRANT OPTION; GRANT INSERT ON "A b" TO PUBLIC;
      COMMENT ON VIEW above IS 'it''s mine'; COMMENT ON COLUMN "A b".v IS 'value'; CREATE INDEX ON t (v);
      ALTER DEFAULT PRIVILEGES IN SCHEMA s\(project.folder.signature) GRANT DELETE ON TABLES TO \(role)
      """)
    let facts = """
      SELECT relname, relowner, reloptions, obj_description(oid), col_description(oid, 2),
        (SELECT array_agg(a::text ORDER BY a::text) FROM unnest(coalesce(relacl, acldefault('r', relowner))) AS a)
      FROM pg_class WHERE relkind = 'v' AND relnamespace = current_schema()::regnamespace ORDER BY 1
      """
    let before = try project.query(facts)
    #expect(try project.sync("a.json", holding: #"[{"id":1,"v":2.5}]"#).summary == "changed +0 ~1 -0")
    #expect(try project.query(facts) == before && project.query("SELECT * FROM above") == ["2.5"])

    let outcome = try project.sync("a.json", holding: #"[{"id":1,"v":"x"}]"#)
    #expect(
      outcome.complaint.contains("`v` should become text") && outcome.complaint.contains("the view above"))
    #expect(try project.query(facts) == before && project.indexCount(of: "t") == 2)
  }

  @Test func aMaterializedViewIsNamedAndLeftAlone() throws {
    let project = try Project.inPostgres(from: "a.json", "key: id")
    try project.sync("a.json", holding: #"[{"id":1,"v":1,"w":null}]"#)
    try project.execute("CREATE MATERIALIZED VIEW kept AS SELECT * FROM t")
    #expect(try project.sync("a.json", holding: #"[{"id":1,"v":1,"w":5}]"#).doubts.contains("the view kept"))
    #expect(try project.sync("a.json", holding: #"[{"id":1,"v":1.5}]"#).complaint.contains("the view kept"))
    #expect(try project.rows() == [#"1,1,"5""#])
  }

  @Test func aTriggerThatDropsARecordIsWarnedOf() throws {
    let project = try Project.inPostgres(from: "a.json", "key: id")
    try project.sync("a.json", holding: records([1]))
    try project.execute(
      """
      CREATE FUNCTION no() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
      CREATE TRIGGER no BEFORE INSERT ON t FOR EACH ROW WHEN (new.id = 3) EXECUTE FUNCTION no()
      """)
    let outcome = try project.sync("a.json", holding: records(1...3))
    #expect(outcome.summary == "changed +1 ~0 -0" && outcome.doubts.contains("dropped 1 record"))
  }

  @Test func droppedUpdatesAndInsertsAddUp() throws {
    let project = try Project.inPostgres(from: "a.csv", "key: id")
    try project.sync("a.csv", holding: "id,v\n1,a\n2,a\n")
    try project.execute(
      """
      CREATE FUNCTION no() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
      CREATE TRIGGER no BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION no()
      """)
    let outcome = try project.sync("a.csv", holding: "id,v\n1,b\n2,b\n3,b\n")
    #expect(outcome.warnings.count == 1 && outcome.doubts.contains("dropped 3 records"))
  }

  @Test(arguments: ["key: id, delete_missing: true", ""]) func partitionsLoseOnlyTheirOwnRows(keys: String)
    throws
  {
    let project = try Project.inPostgres(from: "a.json", keys)
    try project.execute(
      """
      CREATE TABLE t (id bigint, v bigint) PARTITION BY RANGE (id);
      CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF t DEFAULT
      """)
    try project.sync("a.json", holding: records([1, 2, 11, 12]))
    #expect(try project.sync("a.json", holding: records([2, 11, 12])).summary == "changed +0 ~0 -1")
    #expect(try project.query("SELECT id FROM t ORDER BY id") == ["2", "11", "12"])
  }

  @Test(arguments: [
    ("SELECT id FROM t WHERE v::int > 5", "validate/data"), ("DELETE FROM t RETURNING id", "validate/config"),
    ("COMMIT", "validate/config"), ("SELECT 1 WHERE false; COMMIT", "validate/config"),
    ("SELECT nextval('counter') WHERE true", "validate/config"),
  ])
  func aCheckSeesTheLoadAndCannotWrite(query: String, failure: String) throws {
    let project = try Project.inPostgres(from: "a.json", "key: id")
    try project.sync("a.json", holding: records([1]))
    try project.execute("CREATE SEQUENCE counter")
    try project.define(from: "a.json", "key: id, validate: \(query.json.text)")
    #expect(try project.sync("a.json", holding: records([1], value: 9)).summary == "failed " + failure)
    #expect(try project.rows() == ["1,0"])
  }

  @Test func aReaderIsNotHeldUpAndHoldsUpOnlyANewColumn() throws {
    let project = try Project.inPostgres(from: "a.json", "key: id")
    try project.sync("a.json", holding: records([1]))
    try project.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT * FROM t")
    #expect(
      try project.sync("a.json", holding: records(1...2)).state == .changed && project.rows().count == 1)
    #expect(try project.sync("a.json", holding: #"[{"id":1,"new":1}]"#).complaint.contains("holds a lock"))
    try project.execute("COMMIT")
    #expect(try project.sync().state == .changed)
  }
}

@Suite(.holdingPostgres) struct PlacesInPostgres {
  @Test func aSchemaHoldsItsTablesAndTheirState() throws {
    let project = try Project.inPostgres(from: "a.json")
    let schema = "Shop " + project.folder.signature
    try project.write(
      "freshet.yaml",
      "jobs: {j: {from: a.json, tables: {\(schema).o: {key: id}, l: {parent: \(schema).o, records: l}}}}")
    let text = #"[{"id":1,"l":[{"n":2}]}]"#
    #expect(try project.sync("a.json", holding: text, RunOptions(isDry: true)).summary == "changed +2 ~0 -0")
    #expect(try project.number("SELECT count(*) FROM pg_namespace WHERE nspname = '\(schema)'") == 0)
    for _ in 1...2 {
      #expect(try project.sync().changes.added > 0 && project.sync().summary == "unchanged")
      #expect(try project.query("SELECT id, n FROM \"\(schema)\".o JOIN l ON o_id = id") == ["1,2"])
      try project.execute("DROP SCHEMA \"\(schema)\" CASCADE")
    }
  }

  @Test(arguments: [
    "a.b.c", ".b", "a.", #"'a."b"'"#, "a._freshet_x",
    String(repeating: "x", count: 56) + ", key: id, history: true",
  ])
  func aNameThatItWouldMisreadIsRefused(table: String) throws {
    let project = try Project("jobs: {j: {from: a.json, database: 'postgresql://h/d', table: \(table)}}")
    #expect(try project.freshet("check").stderr.contains("`table`"))
  }

  @Test func aTableStaysWhenASchemaOfTheUsersNameIsMade() throws {
    let server = try PostgresServer()
    let project = try Project(tap: "database: '\(server.url)'", streams: ["t": ""])
    project.environment["PASSWORD"] = PostgresServer.password
    try project.tap(Singer.schema("t"), Singer.records("t", [1]), Singer.bookmark("t", 1))
    try server.sql("CREATE SCHEMA shop")
    #expect(try project.tap(Singer.schema("t"), Singer.records("t", [2])).summary == "changed +1 ~0 -0")
    #expect(try server.sql("SELECT count(*) FROM public.t") == "2" && project.given("state") != .null)
  }

  @Test func aSchemaFromANewerFreshetIsRefusedUntouched() throws {
    let project = try Project.inPostgres(from: "a.json")
    try project.sync("a.json", holding: records([1]))
    try project.execute("INSERT INTO _freshet_version VALUES (999)")
    #expect(try project.sync("a.json", holding: records([2])).complaint.contains("newer freshet"))
    #expect(try project.rows() == ["1,0"])
  }

  @Test func itWorksBehindAPoolerAndAfterARestart() throws {
    let server = try PostgresServer()
    let pooler = try server.startPooler()
    let jobs = [server.port, pooler.port].enumerated().map { index, port in
      "j\(index): {from: a.json, database: '\(PostgresServer.url(port: port))', table: t\(index), key: id, history: true, validate: SELECT id FROM t\(index) WHERE v < 0}"
    }
    let project = try Project("jobs: {\(jobs.joined(separator: ", "))}")
    project.environment["PASSWORD"] = PostgresServer.password
    for count in 1...4 {
      try project.write("a.json", records(1...count))
      for job in ["j0", "j1"] { #expect(try project.sync(job).summary == "changed +1 ~0 -0") }
    }
    server.stop()
    #expect(try project.sync("j0").summary == "failed persist/network")
    try server.start()
    #expect(try project.sync("j0").summary == "unchanged")
    server.stop()
    try server.start()
    try project.write("a.json", records(1...5))
    #expect(try project.sync("j0").summary == "changed +1 ~0 -0", "on the connection that it had kept")
    #expect(try project.sync("j1").summary == "changed +1 ~0 -0")
    withExtendedLifetime(pooler) {}
  }

  @Test(arguments: [
    "postgresql://shop:${SECRET}@ADDRESS/postgres", "postgresql://shop:${file:secret}@ADDRESS/postgres",
    "${URL}", "${file:url}",
    "postgresql://shop:hunter2@ADDRESS/postgres", "postgresql://shop:a@hunter2/x@ADDRESS/postgres",
    "postgresql://shop:hunter2%zz@ADDRESS",
    "postgres://ADDRESS/postgres?user=shop&password=hunter2", "host=ADDRESS dbname=x password=hunter2",
    "user=shop password=hunter2",
  ])
  func noPasswordIsEverShown(url: String) throws {
    let server = try PostgresServer.shared()
    let address = "127.0.0.1:\(server.port)"
    let whole = "postgresql://shop:hunter2@\(address)/postgres"
    let project = try Project(
      "jobs: {j: {run: printenv; exit 1, table: t, database: '\(url.replacing("ADDRESS", with: address))'}}",
      files: [".env": "SECRET=hunter2\nURL=\(whole)", "secret": "hunter2\n", "url": whole])
    #expect(try project.freshet("sync").exitCode != 0)
    for arguments in [
      "sync", "check", "status", "status j", "status --json", "runs", "show 1", "report", "service",
    ] {
      let run = try project.freshet(arguments.split(separator: " ").map(String.init))
      #expect(!(run.stdout + run.stderr).contains("hunter2"), "\(arguments)")
    }
    #expect(
      try project.shell("grep -rl hunter2 . | sort").lines.allSatisfy(
        ["./.env", "./freshet.yaml", "./secret", "./url", ""].contains))
    #expect(!project.has("postgresql:") && !project.has("data.db"))
  }
}
