import Model
import TestSupport
import Testing

@Suite(.namingTheStore, .inEachStore) struct CSVValues {
  @Test func codesStayTextAndNumbersBecomeNumbers() throws {
    let project = try Project(from: "a.csv")
    try project.sync(
      "a.csv", holding: "zip,code,phone,word,n,x,none\n00601,0E8,+442071,NA,1,2,\n10001,12,5,NULL,-2,2.5,\n")
    #expect(
      try project.rows() == [
        #""00601","0E8","+442071","NA",1,2.0,null"#, #""10001","12","5","NULL",-2,2.5,null"#,
      ])
    #expect(
      try project.columns() == [
        "zip TEXT", "code TEXT", "phone TEXT", "word TEXT", "n INTEGER", "x REAL",
        byStore(sqlite: "none", postgres: "none TEXT"),
      ])
  }

  @Test func aKeyIsNeverReal() throws {
    let project = try Project(from: "a.csv", "key: v")
    try project.sync("a.csv", holding: "v\n1.1\n1.10\n2\n")
    #expect(try project.rows() == [#""1.1""#, #""1.10""#, #""2""#])
  }

  @Test(arguments: [true, false]) func aLateCodeMakesTheWholeColumnText(inTheSameRun: Bool) throws {
    let project = try Project(from: "a.csv", "key: id")
    let numbers = "id,v\n" + (1...5000).map { "\($0),\($0)\n" }.joined()
    if !inTheSameRun { try project.sync("a.csv", holding: numbers) }
    #expect(
      try project.sync("a.csv", holding: numbers + "x,A7\n").summary
        == (inTheSameRun ? "changed +5001 ~0 -0" : "changed +1 ~0 -0"))
    #expect(try project.query("SELECT * FROM t WHERE id IN ('7', 'x')") == [#""7","7""#, #""x","A7""#])
    #expect(try project.columns() == ["id TEXT", "v TEXT"])
    #expect(try project.isSound())
  }

  @Test func storedRealsKeepTheirDigitsWhenTheirColumnTurnsToText() throws {
    let project = try Project(from: "a.csv", "key: id")
    try project.sync("a.csv", holding: "id,v\n1,0.30000000000000004\n2,5\n")
    try project.sync("a.csv", holding: "id,v\n3,n/a\n")
    #expect(try project.query("SELECT v FROM t") == [#""0.30000000000000004""#, #""5""#, #""n/a""#])
  }

  @Test func repeatedAndBlankHeadingsGetAColumnEach() throws {
    let project = try Project(from: "a.csv")
    try project.sync("a.csv", holding: "a,a,A,a_2,,\n1,2,3,4,5,6\n")
    #expect(
      try project.columns().map { $0.cut(at: " ")?.before } == [
        "a", "a_3", "A_4", "a_2", "column_5", "column_6",
      ])
    #expect(try project.sync("a.csv", holding: "a_2,A,a,a,,\n4,3,1,2,5,6\n").summary == "unchanged")
  }

  @Test func emptyCellsAndShortRowsAreNull() throws {
    let project = try Project(from: "a.csv")
    try project.sync("a.csv", holding: "a,b,c\n1,,\"\"\n2\n3,x,y\n")
    #expect(try project.rows() == ["1,null,null", "2,null,null", #"3,"x","y""#])
  }

  static let clean = "id,name,price\n1,Zoë,1.5\n2,\"a, b\",20\n"

  @Test(arguments: [
    "\u{feff}" + clean, clean.replacing("\n", with: "\r\n"), clean.replacing("\n", with: "\r"),
    "\n\nid,name,price\n\n1,Zoë,1.5\n,,\n2,\"a, b\",20\n\n",
    "id;name;price\n1;Zoë;1,5\n2;a, b;20\n", "id\tname\tprice\n1\tZoë\t1.5\n2\ta, b\t20\n",
    "sep=;\nid;name;price\n1;Zoë;1.5\n2;a, b;20\n",
    "id, name, price\n1, Zoë, 1.5\n2, \"a, b\", 20\n", "Price list\n" + clean, "Prices, March\n\n" + clean,
    "Price list,,\n,,\n" + clean,
    "# exported today\n# by a script\n" + clean,
    "id,name,price,\n1,Zoë,1.5,\n2,\"a, b\",20,\n", "id,name,price\n1,Zoë,1.5,\n2,\"a, b\",20,\n",
    "\"id\",\"name\",\"price\"\n\"1\",\"Zoë\",\"1.5\"\n\"2\",\"a, b\",\"20\"",
  ])
  func everyOrdinaryFormGivesTheCleanTable(text: String) throws {
    let project = try Project(from: "a.csv")
    #expect(try project.sync("a.csv", holding: text).complaint == "")
    #expect(try project.rows() == [#"1,"Zoë",1.5"#, #"2,"a, b",20.0"#])
    #expect(try project.columns() == ["id INTEGER", "name TEXT", "price REAL"])
  }

  @Test(arguments: [
    ("UTF-16", "", 0), ("UTF-16BE", "", 0), ("UTF-32", "", 0), ("CP1252", "", 1),
    ("CP1252", "encoding: latin1", 0), ("CP850", "encoding: cp850", 0),
  ])
  func otherEncodingsAreRead(encoding: String, keys: String, warnings: Int) throws {
    let project = try Project(from: "a.csv", keys)
    try project.write("clean.csv", CSVValues.clean)
    try project.shell("iconv -f UTF-8 -t \(encoding) clean.csv > a.csv")
    #expect(try project.sync().warnings.count == warnings)
    #expect(try project.rows() == [#"1,"Zoë",1.5"#, #"2,"a, b",20.0"#])
  }

  @Test func aCommaThatCouldMarkThousandsStaysTextUntilTheUserSays() throws {
    let project = try Project(from: "a.csv")
    #expect(
      try project.sync("a.csv", holding: "a;b\n1,234;x\n").warnings.first?.contains("`decimal`") == true)
    #expect(try project.rows() == [#""1,234","x""#])
    try project.define(from: "a.csv", "decimal: ',', types: {a: real}")
    try project.sync()
    #expect(try project.rows() == [#"1.234,"x""#])
  }

  @Test(arguments: [
    ("header: false", "1,x\n", "column_1 INTEGER"), ("header: [n, s]", "1,x\n", "n INTEGER"),
    ("skip: 2", "a \"b\nc\nn,s\n1,x\n", "n INTEGER"),
    ("delimiter: ':'", "n:s\n1:x\n", "n INTEGER"), ("columns: {m: n, s: s}", "s,z,n\nx,y,1\n", "m INTEGER"),
  ])
  func keysSettleWhatCannotBeGuessed(keys: String, text: String, firstColumn: String) throws {
    let project = try Project(from: "a.csv", keys)
    try project.sync("a.csv", holding: text)
    #expect(try project.rows() == [#"1,"x""#])
    #expect(try project.columns().first == firstColumn)
  }
}

@Suite(.namingTheStore, .inEachStore) struct JSONValues {
  @Test(.tags(.onlySQLite)) func numbersAreExact() throws {
    let project = try Project(from: "a.json")
    try project.sync(
      "a.json",
      holding: #"[{"a":9007199254740993,"b":18446744073709551615,"c":1e999,"d":true,"e":""},{"a":0.5}]"#)
    #expect(
      try project.rows() == [
        #"9007199254740993,"18446744073709551615","1e999",1,"""#, "0.5,null,null,null,null",
      ])
    #expect(try project.columns() == ["a", "b TEXT", "c TEXT", "d INTEGER", "e TEXT"])
  }

  @Test(.tags(.onlySQLite)) func declarationsFollowTheValues() throws {
    let project = try Project(from: "a.json", "key: id")
    let steps = [
      (#"{"id":1,"v":null}"#, "v", ["null"]), (#"{"id":1,"v":1}"#, "v INTEGER", ["1"]),
      (#"{"id":2,"v":2.5}"#, "v REAL", ["1.0", "2.5"]),
      (#"{"id":3,"v":"007"}"#, "v", ["1.0", "2.5", #""007""#]),
      (#"{"id":1,"v":"a"},{"id":2,"v":"b"}"#, "v TEXT", [#""a""#, #""b""#, #""007""#]),
      (#"{"id":2,"v":7}"#, "v", [#""a""#, "7", #""007""#]),
    ]
    for (records, column, values) in steps {
      try project.sync("a.json", holding: "[\(records)]")
      #expect(try project.columns()[1] == column)
      #expect(try project.query("SELECT v FROM t ORDER BY id") == values)
      #expect(try project.isSound())
    }
  }

  @Test(arguments: [("5", #""5""#), (#""5""#, "5")]) func fiveIsOneKeyHoweverItIsWritten(
    today: String, tomorrow: String
  ) throws {
    let project = try Project(from: "a.json", "key: id")
    try project.sync("a.json", holding: #"[{"id":\#(today),"v":1}]"#)
    #expect(
      try project.sync("a.json", holding: #"[{"id":\#(tomorrow),"v":2},{"id":"x5"},{"id":"05"}]"#).summary
        == "changed +2 ~1 -0")
    #expect(
      try project.rows() == [
        "\(byStore(sqlite: tomorrow, postgres: #""5""#)),2", #""x5",null"#, #""05",null"#,
      ])
  }

  @Test func aWholeNumberWithAPointIsTheSameKey() throws {
    let project = try Project(from: "a.json", "key: id")
    try project.sync("a.json", holding: #"[{"id":5}]"#)
    #expect(try project.sync("a.json", holding: #"[{"id":5.0}]"#).summary == "unchanged")
    #expect(try project.columns() == ["id INTEGER"])
    try project.sync("a.json", holding: #"[{"id":5.50}]"#)
    #expect(try project.rows() == [byStore(sqlite: "5", postgres: #""5""#), #""5.50""#])
  }

  @Test func namesThatDifferInCaseKeepTheirColumns() throws {
    let project = try Project(from: "a.json", "key: id")
    try project.sync("a.json", holding: #"[{"id":1,"Aa":1,"aA":2,"\#u{e9}":3,"e\#u{301}":4}]"#)
    #expect(
      try project.sync("a.json", holding: #"[{"e\#u{301}":4,"aA":2,"\#u{e9}":3,"Aa":1,"id":1}]"#).summary
        == "unchanged")
    #expect(try project.rows() == ["1,1,2,3,4"])
  }

  @Test func anyNameIsAColumn() throws {
    let project = try Project(from: "a.json", "key: order, delete_missing: true, history: true")
    let names = ["order", "rowid", "a\"b", "x); drop table t", "oid", "_rowid_", "", "n\0l"]
    func text(_ value: Int) -> String {
      [JSON.object(names.map { JSON.Member($0, ($0 == "order" ? 1 : value).json) })].json.text
    }
    try project.sync("a.json", holding: text(50))
    #expect(try project.sync("a.json", holding: text(60)).summary == "changed +0 ~1 -0")
    #expect(
      try project.columns()
        == ["order", "rowid", "a\"b", "x); drop table t", "oid", "_rowid__2", "column", #"n\u0000l"#].map {
          $0 + " INTEGER"
        })
  }

  @Test(.tags(.onlySQLite)) func largeFieldsAndNULsAreStoredWhole() throws {
    let project = try Project(from: "a.json")
    try project.sync(
      "a.json", holding: #"[{"a":"\#(String(repeating: "x", count: 1 << 20))","b":"p\u0000q"}]"#)
    #expect(try project.query("SELECT length(a), hex(b) FROM t") == [#"1048576,"700071""#])
  }

  @Test func nestedValuesAreJSONTextOrFlattenedOrChosen() throws {
    let text = #"[{"id":1,"a":{"b": {"c":2}, "l":[ {"x":7} ]},"a.l":"own"},{"id":2,"a":null}]"#
    let nested = byStore(sqlite: "TEXT", postgres: "jsonb")
    for (keys, columns, row) in [
      ("", ["id INTEGER", "a \(nested)", "a.l TEXT"], #"1,"{\"b\":{\"c\":2},\"l\":[{\"x\":7}]}","own""#),
      (
        "flatten: true", ["id INTEGER", "a_b_c INTEGER", "a_l \(nested)", "a.l TEXT"],
        #"1,2,"[{\"x\":7}]","own""#
      ),
      (
        "columns: {n: id, b: a.b, c: a.b.c, x: a.l.0.x, l: a.l, no: zip}",
        [
          "n INTEGER", "b \(nested)", "c INTEGER", "x INTEGER", "l TEXT",
          byStore(sqlite: "no", postgres: "no TEXT"),
        ], #"1,"{\"c\":2}",2,7,"own",null"#
      ),
    ] {
      let project = try Project(from: "a.json", keys)
      try project.sync("a.json", holding: text)
      #expect(try project.columns() == columns)
      #expect(try project.rows().first == row)
    }
  }

  @Test func typesConvertWhatFitsAndNameWhatDoesNot() throws {
    let project = try Project(from: "a.json", "types: {a: text, b: integer, c: real}")
    try project.sync("a.json", holding: #"[{"a":1.10,"b":"42","c":"1e3"},{"a":true,"b":7.0,"c":2}]"#)
    #expect(try project.rows() == [#""1.10",42,1000.0"#, #""true",7,2.0"#])
    for misfit in [
      #""b":1.5"#, #""b":"x""#, #""b":1e30"#, #""c":9007199254740993"#, #""c":"nan""#, #""c":1e999"#,
      #""c":1e-999"#,
    ] {
      let outcome = try project.sync("a.json", holding: "[{\"a\":1},\n{\(misfit)}]")
      #expect(
        outcome.summary == "failed validate/data"
          && outcome.complaint.hasPrefix("record 2 (line 2): `\(misfit.dropFirst().prefix(1))` is"))
    }
    #expect(try project.rows().count == 2)
  }

  @Test func theLimitsAreRefusedClearly() throws {
    let project = try Project(from: "a.json", "key: f1")
    func record(fields: Int, _ value: String) -> String {
      "[{\"f1\":1," + (2...fields).map { "\"f\($0)\":\(value)" }.joined(separator: ",") + "}]"
    }
    let limit = byStore(sqlite: 2000, postgres: 1500)
    #expect(
      try project.sync("a.json", holding: record(fields: limit + 1, "1")).complaint.contains(
        "more than \(limit.grouped)"))
    #expect(try project.sync("a.json", holding: record(fields: limit, "true")).summary == "changed +1 ~0 -0")
    #expect(try project.sync("a.json", holding: record(fields: limit, "false")).summary == "changed +0 ~1 -0")
    try project.shell(#"(printf '[{"f1":"'; head -c 68000000 /dev/zero | tr '\0' x; printf '"}]') > a.json"#)
    #expect(try project.sync().complaint.contains("larger than 64 MiB"))
  }
}
