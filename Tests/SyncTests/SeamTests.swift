import Bytes
import Config
import Fetch
import HTTP
import Model
import OS
import Running
import SQLiteStore
import Sync
import TestSupport
import Testing

@testable import Formats
@testable import Tables

/// Each of these is one type and one entry in a list, and the rest of a run takes it as it is.
@Suite struct Seams {
  /// Binary, so that no text format can read it: a 0x01, and then a record for each byte.
  enum ByteFormat: RecordFormat {
    static let name: Format = "bytes"
    static let hasTypes = true

    static func claim(_ input: FormatInput) -> FormatClaim? {
      (try? input.payload.body.prefix(1)) == [1] ? .evident : nil
    }

    static func read(_ input: FormatInput, into rows: StagedRows, noting reading: inout Reading) throws {
      let fields = [try rows.field(path: ["byte"]), try rows.field(path: ["line"])]
      for (line, byte) in try input.payload.body.prefix(100).enumerated().dropFirst() {
        let mark = rows.beginRow(line: line)
        for (field, value) in zip(fields, [Int(byte), line]) {
          String(value).bytes.withUnsafeBufferPointer { rows.add($0, as: .integer, to: field) }
        }
        try rows.endRow(mark)
      }
      reading.shape = Shape(format: name)
    }
  }

  /// Each member starts with a `@`.
  enum AtContainer: Container {
    static func claims(_ start: [UInt8]) -> Bool { start.first == 64 }

    static func forEachMember(of body: any ByteStore, until stop: StopSignal, _ take: (Member) throws -> Void)
      throws
    {
      for (index, text) in try body.prefix(1000).split(separator: 64).enumerated() {
        try take(Member(name: "\(index).csv") { take in try text.withUnsafeBytes(take) })
      }
    }
  }

  /// `count:3` is three parts, each with one record.
  struct CountingSource: RecordSource {
    static func parts(of source: Source, http: HTTPOptions?, for parent: ParentRow, in run: RunContext)
      -> [Part]?
    {
      source.location?.constant?.cut(at: "count:").flatMap { Int($0.after) }.map { count in
        (1...count).map { Part(of: source, address: "\($0)", name: "part \($0)") }
      }
    }

    init(http: HTTPOptions?, network: Network, in run: RunContext) {}

    func read(_ part: Part, from saved: PartMemory, by plan: ReadingPlan, in run: RunContext) throws
      -> PartResult
    {
      try PartStaging(of: part, from: saved, by: plan, in: run).readWhole(
        sample(part, in: run).payload, mayBeEmpty: false)
    }

    func sample(_ part: Part, in run: RunContext) throws -> SourceSample {
      let body = run.makeSpool()
      try #"[{"n":\#(part.address)}]"#.bytes.withUnsafeBytes { try body.append($0) }
      return SourceSample(payload: Payload(body: body))
    }
  }

  struct CountingAuthorizer: Authorizer {
    init?(for options: HTTPOptions, network: Network, placeholders: Placeholders) {}

    func headers(for request: Request, in run: RunContext) -> [Header] {
      [Header("X-Signed", request.url.path)]
    }
    func headers(replacing refused: [Header], in run: RunContext) -> [Header]? {
      refused + [Header("X-Again", "yes")]
    }
  }

  /// Stores each load's table twice over, in one load: as `t`, and under stricter rules as `twin`.
  struct TwinStore: TableStore {
    let sqlite = SQLiteStore()
    static let isShared = false

    static func claims(_ table: TableJob) -> Bool { table.database.hasSuffix("data.db") }

    func recall(_ table: TableJob, in run: RunContext) throws -> Recollection {
      try sqlite.recall(table, in: run)
    }
    func glance(at table: TableJob, in run: RunContext) throws -> Recollection { .blank }
    func recallTap(beside table: TableJob, in run: RunContext) throws -> TapState? {
      try sqlite.recallTap(beside: table, in: run)
    }
    func holdsRows(of table: TableJob, in run: RunContext) throws -> Bool {
      try sqlite.holdsRows(of: table, in: run)
    }
    func close() { sqlite.close() }
    func answer(_ query: String, since: Instant, beside table: TableJob, in run: RunContext) throws
      -> QueryAnswer
    {
      try sqlite.answer(query, since: since, beside: table, in: run)
    }

    func commit(_ load: Load, in run: RunContext) throws -> [TableReceipt] {
      var both = load
      both.tables += load.tables.map { one in
        var twin = one.table
        twin.table = "twin"
        twin.deletion.limit = 50
        return TableLoad(
          table: twin, combined: one.combined, shape: one.shape, format: one.format, coverage: one.coverage,
          reach: one.reach, orphans: one.orphans, stateChanges: one.stateChanges, beganAt: one.beganAt,
          lacksCursor: one.lacksCursor)
      }
      return try sqlite.commit(both, in: run)
    }
  }

  @Test func aFormatGetsBytes() throws {
    let project = try Project(from: "data")
    project.implementations.formats.append(ByteFormat.self)
    try project.write("data", bytes: [1, 0xff, 65])
    let outcome = try project.sync()
    #expect(outcome.summary == "changed +2 ~0 -0" && outcome.warnings == [], "not even of the encoding")
    #expect(try project.rows() == ["255,1", "65,2"])
  }

  @Test func aFormatGetsColumnsAndACursorWithNoCodeOfItsOwn() throws {
    let server = try Server { Server.Reply($0["since"] == "67" ? "\u{1}D" : "\u{1}ACB") }
    let project = try Project(
      from: server.url(), "columns: {code: byte, gone: other}, key: code, cursor: {field: code, param: since}"
    )
    project.implementations.formats.append(ByteFormat.self)
    #expect(try project.sync().summary == "changed +3 ~0 -0" && project.sync().summary == "changed +1 ~0 -0")
    #expect(try project.rows() == ["65,null", "67,null", "66,null", "68,null"])
  }

  @Test func aRememberedFormatThatIsGoneIsToldAfresh() throws {
    let project = try Project(from: "a.csv")
    try project.sync("a.csv", holding: "a,b\n1,2\n")
    for table in ["_freshet_tables", "_freshet_sources"] {
      try project.execute(#"UPDATE \#(table) SET shape = '{"format":"gone"}'"#)
    }
    #expect(try project.sync("a.csv", holding: "a,b\n1,2\n3,4\n").summary == "changed +1 ~0 -0")
  }

  @Test(arguments: [
    ("@a,b\n1,2\n", "changed +1 ~0 -0"), ("@a,b\n1,2\n@a,b\n3,4\n", "failed validate/data"),
    ("@", "failed validate/data"),
    ("@a,b\n" + String(repeating: "1,2\n", count: 30), "failed fetch/data"),
  ])
  func aContainerMustHaveOneMember(text: String, expected: String) throws {
    let project = try Project(from: "data", "max_size: 100")
    project.implementations.containers.append(AtContainer.self)
    #expect(try project.sync("data", holding: text).summary == expected)
  }

  @Test func aSourceListsItsOwnParts() throws {
    let project = try Project(from: "count:3", "source_column: part")
    project.implementations.sources.insert(CountingSource.self, at: 0)
    #expect(try project.sync().summary == "changed +3 ~0 -0")
    #expect(try project.rows() == [#"1,"part 1""#, #"2,"part 2""#, #"3,"part 3""#])
    #expect(try project.sync().summary == "unchanged")
  }

  @Test func anAuthorizerSeesEachRequestAndMayRenew() throws {
    let server = try Server { request in
      guard request.headers["x-signed"] == request.path else { return Server.Reply(status: 403) }
      guard request.path == "/b" else { return Server.Reply(status: 302, headers: ["Location": "/b"]) }
      return request.headers["x-again"] == nil ? Server.Reply(status: 401) : #"[{"a":1}]"#
    }
    let project = try Project(from: server.url("/a"))
    project.implementations.authorizers.append(CountingAuthorizer.self)
    let outcome = try project.sync()
    #expect(outcome.summary == "changed +1 ~0 -0" && outcome.requests == 3)
  }

  @Test func theTablesOfALoadLandTogetherOrNotAtAll() throws {
    let project = try Project(from: "a.json", "key: id, delete_missing: true, max_delete: 100%")
    project.implementations.stores.insert(TwinStore.self, at: 0)
    #expect(try project.sync("a.json", holding: #"[{"id":1},{"id":2}]"#).summary == "changed +4 ~0 -0")
    let state = try project.query("SELECT * FROM _freshet_tables, _freshet_sources")
    #expect(try project.sync("a.json", holding: "[]").summary == "failed persist/guard")
    #expect(try project.rows() == ["1", "2"] && project.query("SELECT * FROM twin") == ["1", "2"])
    #expect(try project.query("SELECT * FROM _freshet_tables, _freshet_sources") == state)
  }

  @Test func oneSecondReadConfirmsTheRemovalsOfEveryTable() throws {
    let last = Locked(3)
    let server = try Server { request in
      let page = Int(request["page"] ?? "") ?? 0
      return page > last.withLock({ $0 }) ? "[]" : #"[{"id":\#(page)}]"#
    }
    let project = try Project(
      from: server.url(), "key: id, delete_missing: true, pages: {by: number, param: page}")
    project.implementations.stores.insert(TwinStore.self, at: 0)
    #expect(try project.sync().summary == "changed +6 ~0 -0")
    last.withLock { $0 = 2 }
    let outcome = try project.sync()
    #expect(outcome.summary == "changed +0 ~0 -2" && outcome.requests == 6)
    #expect(outcome.changeList.map { "\($0.target) \($0.name)" } == ["t 3", "twin 3"])
  }
}
