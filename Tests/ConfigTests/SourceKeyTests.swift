import Config
import Model
import TestSupport
import Testing

@Suite struct KeysOfTapsQueriesAndLogins {
  private func parse(_ text: String) throws -> [Job] {
    try Config.parse(text.bytes, path: "/p/freshet.yaml").jobs
  }

  @Test(arguments: [
    ("tap: t, from: a.csv", "can't be used with `from`"), ("tap: t, config: c.json", "--settings"),
    ("tap: t, stream: s", "needs `table`"),
    ("tap: t, format: csv", "applies only to"), ("tap: t, tables: {a: {records: x}}", "child tables"),
    ("tap: t, key: id, cursor: {field: a}", "applies only to"),
    ("run: t, table: t, config: {a: 1}", "jobs with `tap`"),
    ("sql: SELECT 1", "add `table`"), ("sql: SELECT 1, tables: {a: {}}", "applies only to"),
    ("sql: SELECT 1, table: t, columns: [a]", "applies only to"),
    ("sql: SELECT 1, table: t, from: \"mysql://h/d\"", "postgresql://"),
    ("sql: SELECT 1, table: t, from: host=h user=u", "postgresql://"),
    ("sql: SELECT 1, table: t, from: [a.db, b.db]", "one database"),
    ("sql: SELECT 1, table: t, from: a.db, watch: true", "applies only to"),
    ("from: \"postgres://h/d\", table: t", "add `sql`"),
    ("sql: \"SELECT :cursor\", table: t", "has no `cursor`"),
    ("sql: \"SELECT ':cursor'\", table: t, key: a, cursor: {field: a}", "has no :cursor"),
    (
      "sql: \"SELECT a FROM s WHERE b IS NULL AND a > :cursor\", table: t, key: a, cursor: {field: a}",
      "no rows in a full read"
    ),
    ("run: t, table: t, key: a, cursor: {field: a, param: since}", "a command by `env`"),
    ("from: \"http://h\", table: t, pages: {by: link, parallel: 2}", "has no use for it"),
    ("from: \"http://h\", table: t, bandwidth: 5Mb/s", "in bytes"),
    ("from: a.csv, table: t, bandwidth: 5MB/s", "applies only to"),
    ("from: \"http://h\", table: t, client_key: k", "needs `client_cert`"),
    ("from: \"http://h\", table: t, proxy: \"ftp://p\"", "SOCKS"),
    ("from: \"h:/a\", folder: a, proxy: none", "applies only to"),
    ("from: \"http://h\", table: t, auth: {bearer: a, ttl: 1m}", "exactly one"),
    (
      "from: \"http://h\", table: t, auth: {oauth2: {token_url: u, client_id: c, params: {refresh_token: r}}}",
      "would be lost"
    ),
  ])
  func aMistakeIsRefused(keys: String, words: String) {
    let error = #expect(throws: ConfigError.self) { try parse("jobs: {j: {\(keys)}}") }
    #expect(error?.lines(from: "/p").joined().contains(words) == true, "\(error?.lines(from: "/p") ?? [])")
  }

  @Test func aDefaultCursorReachesOnlyTheKindItIsWrittenFor() throws {
    let jobs = try parse(
      """
      defaults: {key: id, cursor: {field: at, param: since}, records: data}
      jobs: {a: {from: "http://h", table: a}, b: {run: b, table: b}, c: {sql: SELECT 1, table: c}, d: {tap: d}, e: {tap: e}}
      """)
    let tables = jobs.compactMap { if case .table(let table) = $0.work { table } else { nil } }
    #expect(tables.map { $0.cursor != nil } == [true, false, false, false, false])
    #expect(
      tables.map(\.refresh) == [.days(1), .days(1), .days(1), nil, nil] && tables[3].reading.records == nil)
  }

  @Test(arguments: [
    ("a > :cursor OR :cursor IS NULL", "a >  $1 OR  $2::text IS NULL", true),
    ("a::cursor > :cursors", "a::cursor > :cursors", false),
    (
      #"E'\':cursor' ":cursor" /* :cursor */ $a$ $$ :cursor $a$ :cursor"#,
      #"E'\':cursor' ":cursor" /* :cursor */ $a$ $$ :cursor $a$  $1"#, false
    ),
    (":cursor::timestamptz IS NULL", " $1::timestamptz IS NULL", true),
    ("a > COALESCE(:cursor, 0)", "a > COALESCE( $1, 0)", true),
    ("coalesce(a, b) > :cursor", "coalesce(a, b) >  $1", false),
    ("a > :cursor::int AND b IS NULL", "a >  $1::int AND b IS NULL", false),
    (
      "CAST(:cursor AS timestamp with time zone) IS NULL", "CAST( $1 AS timestamp with time zone) IS NULL",
      true
    ),
  ])
  func theMarksInAQuery(query: String, numbered: String, allowsForNull: Bool) {
    #expect(
      QueryMarks(in: query).numbered == numbered && QueryMarks(in: query).allowsForNull == allowsForNull)
  }
}
