import Config
import Model
import OS
import TestSupport
import Testing

extension Project {
  fileprivate convenience init(from source: String, tables: String, _ keys: String = "") throws {
    try self.init("jobs:\n  j: {from: '\(source)', tables: {\(tables)}, \(keys)}\n")
  }
}

@Suite(.namingTheStore, .inEachStore) struct SeveralTables {
  static let members = "a: {member: a.csv, key: id}, b: {member: b.csv, key: id}"

  @Test func membersComeFromOneRequest() throws {
    let server = try Server { _ in
      Server.Reply(bytes: zipArchive(["a.csv": "id\n1\n", "b.csv": "id\n2\n3\n"]))
    }
    let project = try Project(from: server.url(), tables: Self.members)
    #expect(try project.sync().summary == "changed +3 ~0 -0" && server.requests.count == 1)
    #expect(
      try project.query("SELECT id FROM a") == ["1"] && project.query("SELECT id FROM b") == ["2", "3"])
    #expect(try project.sync().summary == "unchanged")
    try project.execute("DROP TABLE b")
    #expect(try project.sync().summary == "changed +2 ~0 -0")
  }

  @Test func sheetsAndListsAreTablesToo() throws {
    for (tables, bytes) in [
      ("a: {sheet: A}, b: {sheet: 2}", workbook(["A": "id\n1", "B": "id\n2"])),
      ("a: {records: x}, b: {records: y.z}", #"{"x":[{"id":1}],"y":{"z":[{"id":2}]}}"#.bytes),
    ] {
      let project = try Project(from: "s", tables: tables, "key: id")
      try project.sync("s", holding: bytes)
      #expect(try project.query("SELECT a.id, b.id FROM a, b") == ["1,2"])
    }
  }

  @Test(arguments: [
    ("id\n", "failed persist/guard"), ("id\n1,2\n", "failed validate/data"),
    ("error\nbusy\n", "failed validate/data"),
  ])
  func oneBadTableKeepsAllAsTheyWere(bad: String, summary: String) throws {
    let project = try Project(from: "s", tables: Self.members, "delete_missing: true")
    try project.sync("s", holding: zipArchive(["a.csv": "id\n1\n", "b.csv": "id\n2\n"]))
    let outcome = try project.sync("s", holding: zipArchive(["a.csv": "id\n1\n5\n", "b.csv": bad]))
    #expect(outcome.summary == summary && outcome.complaint.contains("`b`"), "\(outcome.complaint)")
    #expect(try project.query("SELECT a.id, b.id FROM a, b") == ["1,2"])
  }

  @Test func aWarningNamesItsTableAndStrictKeepsAllOut() throws {
    let bytes = zipArchive(["a.csv": "id\n1\n", "b.csv": "id\n2\n2\n"])
    #expect(
      try Project(from: "s", tables: Self.members).sync("s", holding: bytes).doubts.hasPrefix("table `b`: "))
    let strict = try Project(from: "s", tables: Self.members, "strict: true")
    #expect(try strict.sync("s", holding: bytes).failure != nil && !strict.has("data.db"))
  }

  @Test func oneTablesWarningsDontHideAnothers() throws {
    let wide = [
      (1...30).map { "c\($0)" }, Array(repeating: "1", count: 30), Array(repeating: "NA", count: 30),
    ]
    let bytes = zipArchive([
      "a.csv": wide.map { $0.joined(separator: ",") + "\n" }.joined(), "b.csv": "id\n2\n2\n",
    ])
    let project = try Project(from: "s", tables: "a: {member: a.csv}, b: {member: b.csv, key: id}")
    #expect(try project.sync("s", holding: bytes).doubts.contains("table `b`: "))
  }

  @Test func pagesFollowTheFirst() throws {
    let server = try Server { request in
      guard let page = Int(request["page"] ?? ""), page < 3 else { return #"{"data":[]}"# }
      return #"{"data":[{"id":\#(page)}],"users":[{"id":9}]}"#
    }
    let project = try Project(
      from: server.url(), tables: "a: {records: data}, b: {records: users, duplicates: last}",
      "key: id, pages: {by: number, param: page}")
    #expect(
      try project.sync().summary == "changed +3 ~0 -0" && project.query("SELECT id FROM a") == ["1", "2"])
  }

  @Test(arguments: [
    ("a: {parent: b, records: x}", "not one of `tables`"), ("a: {}, b: {parent: a, records: x}", "no `key`"),
    ("a: {key: id}, b: {parent: a}", "needs `records`"), ("a: {every: 1m}", "beside `tables`"),
    ("a: {parent: b, records: x, key: id}, b: {parent: a, records: x, key: id}", "never leads"),
    ("a: {}, A: {}", "A"), ("", "is empty"),
  ])
  func aMistakeIsRefused(tables: String, words: String) throws {
    let error = #expect(throws: ConfigError.self) { try Project(from: "s", tables: tables).sync() }
    #expect(error?.problems.map { "\($0)" }.joined().contains(words) == true)
  }
}

@Suite(.namingTheStore, .inEachStore) struct ChildTables {
  static let family = "orders: {key: id}, lines: {parent: orders, records: lines}"

  func lines(_ project: Project) throws -> [String] {
    try project.query("SELECT orders_id, sku FROM lines ORDER BY 1, 2")
  }

  @Test(arguments: ["", ", key: [orders_id, sku]"]) func childrenAreReplacedWithTheirParent(key: String)
    throws
  {
    let project = try Project(
      from: "s", tables: "orders: {key: id}, lines: {parent: orders, records: lines\(key)}")
    try project.sync(
      "s",
      holding:
        #"[{"id":1,"lines":[{"sku":1},{"sku":2}]},{"id":2,"lines":[{"sku":1}]},{"id":3,"lines":[{"sku":3}]}]"#
    )
    try project.sync("s", holding: #"[{"id":1,"lines":[{"sku":2},{"sku":4}]},{"id":3,"lines":null}]"#)
    // Order 2 wasn't read, and stays.
    #expect(try lines(project) == ["1,2", "1,4", "2,1"])
  }

  @Test func theyGoWhenItGoes() throws {
    let project = try Project(
      from: "s",
      tables: "orders: {key: id, where: open, delete_missing: true}, lines: {parent: orders, records: lines}")
    func order(_ id: Int, open: Int = 1) -> String {
      #"{"id":\#(id),"open":\#(open),"lines":[{"sku":\#(id)}]}"#
    }
    try project.sync("s", holding: "[\(order(1)),\(order(2)),\(order(3))]")
    try project.sync("s", holding: "[\(order(1)),\(order(2, open: 0))]")
    #expect(try lines(project) == ["1,1"])
  }

  @Test func twoParentsCanHaveTheSameChild() throws {
    let project = try Project(
      from: "s", tables: "orders: {key: id}, lines: {parent: orders, records: lines, key: sku}")
    for id in 1...2 { try project.sync("s", holding: #"[{"id":\#(id),"lines":[{"sku":7}]}]"#) }
    #expect(try lines(project) == ["1,7", "2,7"])
  }

  @Test(
    arguments: [
      ("integer", "01", "02", "2"), ("date %d/%m/%Y", "01/03/2026", "02/03/2026", #""2026-03-02""#),
    ], ["", ", key: sku"])
  func theyFollowTheirParentsKeyToANewType(
    ids: (type: String, read: String, kept: String, stored: String), key: String
  ) throws {
    func order(_ id: String) -> String { #"{"id":"\#(id)","lines":[{"sku":7}]}"# }
    func config(_ types: String) -> String {
      "jobs: {j: {from: s, tables: {orders: {key: id\(types)}, lines: {parent: orders, records: lines\(key)}}}}"
    }
    let project = try Project(config(""))
    try project.sync("s", holding: "[\(order(ids.read)),\(order(ids.kept))]")
    try project.write("freshet.yaml", config(", types: {id: '\(ids.type)'}"))
    try project.sync("s", holding: "[\(order(ids.read))]")
    #expect(try lines(project).count == 2 && lines(project).last == ids.stored + ",7")
  }

  @Test func aParentThatComesTwiceHasItsLastChildren() throws {
    let project = try Project(from: "s", tables: Self.family)
    try project.sync("s", holding: #"[{"id":1,"lines":[{"sku":1}]},{"id":1,"lines":[{"sku":2}]}]"#)
    #expect(try lines(project) == ["1,2"])
  }

  @Test(arguments: [
    (#"[{"id":1,"l":{"edges":[{"node":{"sku":5}}]}}]"#, "l.edges.*.node", ["1,5"]),
    (
      "<r><o id='1'><l><i><sku>5</sku></i><i><sku>6</sku></i></l></o><o id='2'><l><i><sku>7</sku></i></l></o></r>",
      "l.i", ["1,5", "1,6", "2,7"]
    ),
    ("id,l\n1,\"[{\"\"sku\"\":5}]\"\n", "l", ["1,5"]),
  ])
  func anyFormatCanHoldThem(text: String, path: String, rows: [String]) throws {
    let project = try Project(
      from: "s", tables: "orders: {key: id, columns: [id]}, lines: {parent: orders, records: '\(path)'}")
    let outcome = try project.sync("s", holding: text)
    #expect(try lines(project) == rows, "\(outcome.complaint)")
  }

  @Test func childrenCanHaveTheirOwn() throws {
    let project = try Project(
      from: "s",
      tables: "o: {key: id}, l: {parent: o, records: l, key: [o_id, n]}, tags: {parent: l, records: tags}")
    try project.sync("s", holding: #"[{"id":1,"l":[{"n":1,"tags":["a","b"]},{"n":2,"tags":["c"]}]}]"#)
    try project.sync("s", holding: #"[{"id":1,"l":[{"n":1,"tags":["b"]}]}]"#)
    #expect(try project.query("SELECT l_o_id, l_n, value FROM tags") == [#"1,1,"b""#])
  }

  @Test func aCursorLeavesOtherParentsChildren() throws {
    let server = try Server {
      $0["since"] == nil
        ? #"[{"id":1,"at":1,"lines":[{"sku":1}]},{"id":2,"at":2,"lines":[{"sku":2}]}]"#
        : #"[{"id":2,"at":3,"lines":[]}]"#
    }
    let project = try Project(
      from: server.url(), tables: Self.family, "cursor: {field: at, param: since}, delete_missing: true")
    for _ in 1...3 { try project.sync() }
    #expect(try lines(project) == ["1,1"])
  }

  @Test func aListThatHasVanishedRemovesNothingInSilence() throws {
    let project = try Project(from: "s", tables: Self.family)
    try project.sync("s", holding: #"[{"id":1,"lines":[{"sku":1}]}]"#)
    #expect(
      try project.sync("s", holding: #"[{"id":1,"items":[{"sku":1}]}]"#).failure != nil
        && lines(project) == ["1,1"])
  }

  @Test func aListThatIsOnlyItsFirstPageIsWarnedOf() throws {
    let project = try Project(
      from: "s", tables: "orders: {key: id}, lines: {parent: orders, records: lines.data}")
    #expect(
      try project.sync("s", holding: #"[{"id":1,"lines":{"data":[{"sku":1}],"has_more":true}}]"#).doubts
        .contains("has_more"))
  }

  /// Whatever comes and goes, the children are those of the stored parents' last records.
  @Test(arguments: 1...6) func theyAlwaysAgreeWithTheirParents(seed: Int) throws {
    var dice = Dice(seed: seed)
    let key = seed % 2 == 0 ? ", key: [orders_id, sku]" : ""
    let project = try Project(
      from: "s",
      tables:
        "orders: {key: id, delete_missing: \(seed % 3 == 0)}, lines: {parent: orders, records: lines\(key)}",
      "max_delete: 100%")
    for _ in 1...12 {
      let ids = ["1", "2", "3", #""3x""#, #""03""#].filter { _ in dice.chance(0.5) } + ["9"]
      let orders = ids.map { id in
        #"{"id":\#(id),"lines":[\#((1...3).filter { _ in dice.chance(0.5) }.map { #"{"sku":\#($0)}"# }.joined(separator: ","))]}"#
      }
      let outcome = try project.sync(
        "s", holding: "[\(orders.joined(separator: ",")),{\"id\":10,\"lines\":[{\"sku\":0}]}]")
      #expect(outcome.failure == nil, "\(outcome.complaint)")
      #expect(
        try project.query("SELECT orders_id || '', sku FROM lines ORDER BY 1, 2")
          == project.query(
            "SELECT orders.id || '', CAST(value ->> 'sku' AS integer) FROM orders, \(byStore(sqlite: "json_each", postgres: "jsonb_array_elements"))(orders.lines) ORDER BY 1, 2"
          ))
    }
  }
}
