import Bytes
import Config
import Model
import TestSupport
import Testing

/// Destinations hold these values. If one changed, an upgrade would take its jobs for edited, or their
/// sources for new, and would lose their cursors.
@Suite struct StoredIdentities {
  static let everyKey = """
    listen: 9464
    defaults: {timeout: 5m, rate: 5/s, key: id}
    jobs:
      api:
        from: https://example.com/orders
        table: orders
        database: shop.db
        method: POST
        params: {state: open}
        headers: {Accept: application/json}
        body: {query: "{id}"}
        auth: {bearer: "${TOKEN}"}
        ca_file: ca.pem
        ignore_status: [404]
        pages: {by: token, path: next, param: after}
        cursor: {field: updated, param: since}
        format: json
        records: data.*
        name_column: region
        shape: rows
        flatten: true
        expect: {ok: true}
        where: id > 0
        types: {id: integer}
        duplicates: last
        history: true
        delete_missing: true
        max_delete: 20%
        max_size: 1GB
        refresh: 7d
        strict: true
        every: 1m..1h
        backoff: 10s..5m
        stale_after: 2h
        alert_after: 3
        webhook: ${SECRET}
        on_change: "true"
        on_success: "true"
        on_failure: "true"
        on_recovery: "true"
      children:
        from: https://example.com/orders/{id}
        table: lines
        each: SELECT id FROM orders
        delete_orphans: true
        source_column: address
        max_failed: 10%
        parallel: 2
        lenient: false
        after: api
      sheet:
        from: sheet.csv
        table: sheet
        key: null
        append: seen_at
        encoding: latin1
        delimiter: ";"
        decimal: ","
        thousands: "."
        quote: none
        comment: "#"
        skip: 2
        footer: 1
        header: true
        nulls: [NA]
        columns: [a, b]
        filter: cat
        watch: true
        debounce: 1s
      printed: {run: [echo, "[]"], table: printed, env: {LANG: C}, cron: "0 3 * * *"}
      bare: {run: date, changed: output}
      one: {from: "https://example.com/a.zip", file: a.zip, sha256: "https://example.com/sums"}
      listed: {manifest: "https://example.com/list", folder: listed, exclude: ["*.tmp"]}
      mirrored: {from: "host:/srv", folder: mirrored, via: rclone}
      packed: {from: a.zip, member: a.xlsx, sheet: 2, tables: {first: {key: id}, second: {sheet: B}}}
      private: {from: "https://example.com/a", table: a, client_cert: c.pem, client_key: k.pem, proxy: none, bandwidth: 1MB/s}
      derived: {sql: SELECT 1 AS id, table: derived}
      tapped: {tap: tap-shop, config: {a: 1}, table: users, stream: people, metadata: {replication-key: at}}
      published: {run: date, file: now, validate: "true", mode: "0640", owner: root, timezone: UTC, window: mon, ping: "https://h"}
      unpacked: {from: a.zip, folder: unpacked, unpack: true, strip: 1}
      cloned: {from: "https://h/r", folder: cloned, via: git, ref: main, submodules: false}
      pushed: {from: site, folder: "h:site", args: [-z]}
    """

  @Test func theSignaturesOfJobs() throws {
    let jobs = try Config.parse(Self.everyKey.bytes, path: "/project/freshet.yaml").jobs
    let signatures = jobs.map { job in
      let content =
        switch job.work {
        case .table(let table): table.contentSignature
        default: job.work.fileRules?.contentSignature ?? "none"
        }
      return "\(job.name) \(content) \(job.workSignature)"
    }
    #expect(
      signatures == [
        "api c52af9eebc0fd761 7b0a349f1d3a49a", "children c0c774b1ffd8e11e 3dd11bc5625ce465",
        "sheet e04b89ae73c2702f 1de02d4260506f96", "printed 2e3702711c95bced 105e0b7c1f78efa0",
        "bare none ce15304451a9ddf0", "one c7bd7e326949bf82 e41d5fa9a0090b70",
        "listed 1400e05884153493 617a6c66ccccb201", "mirrored 3b5fd3266b4ff34 dbe0cb7cf03d5bdf",
        "packed 52d883e7c482b0aa 5e831829a5e8c459", "private ebc40e1684e05778 89507c1659d50970",
        "derived b74f60f5cf2ead20 dcb2731508ce145b", "tapped e42e0c131e2a6be5 34286807669eef48",
        "published 1f50b12ed5c99dcf 342238ffb15f40cb", "unpacked 6be1b0ab0eb8027b 71ee505299a4f1f6",
        "cloned 871e51765aadbae2 1af15f1ce149d5ed", "pushed 6d844994b98d91b7 7a41b63752a104ce",
      ])
  }

  /// A rhythm is kept for as long as this stays.
  @Test func theSignaturesOfSources() throws {
    let jobs = try Config.parse(Self.everyKey.bytes, path: "/project/freshet.yaml").jobs
    #expect(
      jobs.filter { ["api", "children", "bare", "listed", "derived", "tapped", "cloned"].contains($0.name) }
        .map(\.sourceSignature)
        == [
          #"{"body":{"query":"{id}"},"from":"https://example.com/orders","params":{"state":"open"}}"#,
          #"{"each":"SELECT id FROM orders","from":"https://example.com/orders/{id}"}"#, #"{"run":"date"}"#,
          #"{"manifest":"https://example.com/list"}"#, #"{"sql":"SELECT 1 AS id"}"#,
          #"{"config":{"a":1},"stream":"people","tap":"tap-shop"}"#, #"{"from":"https://h/r","ref":"main"}"#,
        ].map(\.signature))
  }

  @Test func everyKeyIsInThoseSignatures() {
    #expect(
      JobKeys.names.filter { !Self.everyKey.contains(" \($0): ") && !Self.everyKey.contains("{\($0): ") }
        == [])
  }

  @Test(arguments: [
    ("from: a.csv", [#""a.csv","fa1faf2bea28a97864b1da323c42df6d","fa1faf2bea28a97864b1da323c42df6d""#]),
    (
      "run: cat a.csv",
      [#""the command","cf1cbb66a638b4860a516671fb74850e","cf1cbb66a638b4860a516671fb74850e""#]
    ),
    (
      #"from: "./{n}.csv", each: "SELECT 'a' AS n, 1.5 AS x UNION SELECT 'a', NULL""#,
      [#""./a.csv","6c5ccb38efc9ffc3596396fad3f3832f","6c5ccb38efc9ffc3596396fad3f3832f""#]
    ),
  ])
  func theIdsOfLocalSources(keys: String, expected: [String]) throws {
    let project = try Project("jobs: {j: {\(keys), table: t}}", files: ["a.csv": "id,v\n1,2\n"])
    #expect(try project.sync().state == .changed)
    #expect(try project.query("SELECT name, source, lasting_id FROM _freshet_sources") == expected)
  }

  /// The server's port is in them, so they are given by what they are digests of.
  @Test func theIdsOfAWebSource() throws {
    let server = try Server { _ in Server.Reply(#"[{"id":1}]"#, headers: ["ETag": "\"1\""]) }
    let project = try Project(
      from: server.url("/a b/{n}?token=${TOKEN}"), #"params: {q: "x {n}"}, each: "SELECT 'é/' AS n""#)
    project.environment["TOKEN"] = "s+cret"
    #expect(try project.sync().state == .changed)
    let address = server.url("/a%20b/%C3%A9%2F?token=s%2Bcret&q=x%20%C3%A9%2F")
    let lasting = server.url("/a b/%C3%A9%2F?token=&q=x é/")
    let expected = [
      server.url("/a b/%C3%A9%2F?token=${TOKEN}&q=x é/"),
      String(SHA256.hex(of: address + #"[["é/"]]"#).prefix(32)),
      String(SHA256.hex(of: lasting + #"[["é/"]]"#).prefix(32)), SHA256.hex(of: address),
    ]
    #expect(
      try project.query("SELECT name, source, lasting_id, validated_url FROM _freshet_sources")
        == [expected.map(\.json.text).joined(separator: ",")])
  }

  @Test func theIdOfAKeptFilesSource() throws {
    let project = try Project("jobs: {j: {from: a.txt, file: b.txt, filter: sort}}", files: ["a.txt": "x\n"])
    #expect(try project.sync().state == .changed)
    #expect(
      try project.query("SELECT source FROM files", in: ".freshet/files.db") == [
        #""80634ce6d55422db2c3fb683cad7c719""#
      ])
  }
}
