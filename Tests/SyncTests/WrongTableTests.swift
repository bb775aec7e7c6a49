import Model
import TestSupport
import Testing

/// A text that is doubtful as it stands, the keys that its warning names, and what it gives with them.
struct Doubtful: CustomTestStringConvertible {
  let text: String
  let named: String
  let keys: String
  let rows: [String]

  /// The other answer, which keeps the result and silences the warning.
  let confirmation: String?

  init(
    _ text: String, names named: String, with keys: String, gives rows: [String],
    or confirmation: String? = nil
  ) {
    (self.text, self.named, self.keys, self.rows, self.confirmation) = (text, named, keys, rows, confirmation)
  }

  var testDescription: String { text.excerpt() }

  func check(as name: String) throws {
    let project = try Project(from: name)
    let outcome = try project.sync(name, holding: text)
    #expect(
      outcome.standingWarnings?.count == 1 && outcome.doubts.contains(named),
      "\(outcome.doubts) \(outcome.complaint)")
    let doubtful = try project.rows()
    for (keys, wanted) in [(keys, rows), (confirmation, doubtful)] {
      guard let keys else { continue }
      let settled = try Project(from: name, keys)
      #expect(try settled.sync(name, holding: text).doubts == "")
      #expect(try settled.rows() == wanted)
    }
  }
}

@Suite struct TextAroundATable {
  static let table = "year,rain\n2024,1\n2025,2\n"
  static let rows = ["2024,1", "2025,2"]

  @Test(arguments: [
    "Rain in Leeds, 2024 to 2025\n\n", "Rain in Leeds, 2024\n", "Station,Leeds\nUnit,mm\n\n",
    "# Source: A, B\n", "# \"open\n#a,b\n\n",
    String(repeating: "# a note\n", count: 40), String(repeating: "# a note, with a comma\n", count: 5000),
    String(repeating: "A line of text\n", count: 300) + "\n",
    String(repeating: "Text, more, and more\n", count: 100) + "\n",
  ]) func aPreambleOfAnyLengthIsLeftOut(preamble: String) throws {
    let project = try Project(from: "a.csv")
    let outcome = try project.sync("a.csv", holding: preamble + Self.table)
    #expect(try project.rows() == Self.rows && project.columns() == ["year INTEGER", "rain INTEGER"])
    #expect(preamble.hasPrefix("#") ? outcome.doubts == "" : outcome.doubts.contains("`skip`"))
  }

  @Test(arguments: [
    ("#,name\n1,a\n", 1), ("#id,name\n#1,a\nb,c\n", 2), ("# made today\n# x,y\n1,2\n", 1),
    ("name,city\n\nAl,Leeds\nBo,York\n", 2),
    ("country,2019,2020\nUK,5,6\nFR,7,8\n", 2), ("country,2020\nUK,5\nFR,7\n", 2),
    ("name,n\nAl,1\nBo Diddley,\n", 2),
    ("door,phone\n12,4412345678\n12 A,+4412345679\n3-5,(0) 20 7946\n", 3), ("id,share\n1,5%\n2,7%\n", 2),
    ("kind,n\nTotal,3\na,1\nTotal,5\n", 3), ("id,note\n1,\"a, b\nc, d\"\n2,x\n", 2),
    ("rain\n0.0\n0.00\n0.5\n0.50\n", 4),
    ("id,price\n1,1.10\n2,1.25\n3,2.5\n", 3),
    ("zip,n\n10001,1\n00601,2\nK1A0B1,3\n", 3), ("ip,phone\n10.0.0.1,555 123 456\n10.0.0.2,555 123 457\n", 2),
  ]) func aCleanFileGivesNoWarning(text: String, count: Int) throws {
    let outcome = try Project(from: "a.csv").sync("a.csv", holding: text)
    #expect(outcome.doubts == "" && outcome.changes.added == count)
  }

  @Test(arguments: [
    Doubtful(table + "Total,3\n", names: "`footer: 1`", with: "footer: 1", gives: rows, or: "footer: 0"),
    Doubtful(table + "End of report\n", names: "`footer: 1`", with: "footer: 1", gives: rows),
    Doubtful(
      table + "All years,3\n\nSource: the Met Office,\n", names: "`footer: 2`", with: "footer: 2", gives: rows
    ),
    Doubtful(
      "town,n\na,1\nb,2\nGrand total,3\n", names: "`footer: 1`", with: "footer: 1",
      gives: [#""a",1"#, #""b",2"#]),
    Doubtful(
      "year,rain\nAD,mm\n2024,1\n2025,2\n", names: "`skip: 2`", with: "skip: 2, header: [year, rain]",
      gives: rows, or: "header: true"),
    Doubtful(
      "year,rain\n2024,1\nyear,rain\n2025,2\n", names: "`header: true`", with: "header: true", gives: rows),
    Doubtful(
      "\u{feff}year,rain\n2024,1\n\u{feff}year,rain\n2025,2\n", names: "`header: true`", with: "header: true",
      gives: rows),
    Doubtful(
      "2024,1\n2025,2\n", names: "`header: false`", with: "header: false", gives: rows, or: "header: true"),
    Doubtful(
      "Al,30\nBo,25\n", names: "`header: false`", with: "header: [name, age]",
      gives: [#""Al",30"#, #""Bo",25"#]),
    Doubtful(
      "a,,1\nb,2,\nc,,3\n", names: "`header: false`", with: "header: false",
      gives: [#""a",null,1"#, #""b",2,null"#, #""c",null,3"#]),
    Doubtful(
      "Staff,,\nname,dept,city\nAl,HR,Oslo\n", names: "`skip`", with: "skip: 1", gives: [#""Al","HR","Oslo""#]
    ),
    Doubtful(
      "Leeds,,,,\nyear,max, ,min, \n1978,1,*,2,*\n", names: "`skip`", with: "skip: 1",
      gives: [#"1978,1,"*",2,"*""#]),
    Doubtful("year,rain\n2024,1\n# moved\n2025,2\n", names: "`comment", with: "comment: '#'", gives: rows),
    Doubtful("# name,city\nAl,Leeds\n", names: "`skip: 0`", with: "skip: 0", gives: [#""Al","Leeds""#]),
    Doubtful(
      "id\tname\n1\t\"Open\n2\tPlain\n3\tPipe 12\"\n", names: "`quote: none`", with: "quote: none",
      gives: [#"1,"\"Open""#, #"2,"Plain""#, #"3,"Pipe 12\"""#], or: "quote: double"),
    Doubtful(
      "id,name\n1,\"a \\\"big\\\" one\"\n", names: "`quote: backslash`", with: "quote: backslash",
      gives: [#"1,"a \"big\" one""#],
      or: "quote: double"),
  ]) func aRowThatMayBeNoRecordIsWarnedOf(file: Doubtful) throws { try file.check(as: "a.csv") }

  @Test(arguments: [
    ("Total,3\n", "2026,4\n", "drop a record"), ("End of report\n", "2026,4\n", "drop a record"),
    ("Total,3\n", "Total,3\nSource: the Met Office\n", "store one"),
    ("Total,3\n", "2026,4\nTotal,7\n", nil), ("2026,4\n", "2026,5\n2027,1\n", nil),
    ("2026,4\n", "Total,3\n", nil),
  ]) func aFooterThatChangesIsWarnedOf(first: String, later: String, named: String?) throws {
    let project = try Project(from: "a.csv", "footer: 1")
    #expect(try project.sync("a.csv", holding: Self.table + first).doubts == "")
    for text in [later, later + "\n"] {
      let doubts = try project.sync("a.csv", holding: Self.table + text).doubts
      #expect(named.map { doubts.contains($0) } ?? doubts.isEmpty, "\(doubts)")
    }
    #expect(try project.sync("a.csv", holding: Self.table + first).doubts == "")
  }

  @Test(arguments: [
    ("day,Rain,wind\n,mm,kmh\n", nil), ("date,wet,gusts\n,mm,kmh\n", nil),
    ("day,wind,rain\n,kmh,mm\n", "`wind` in column 2"), ("Leeds\nday,wind,snow\n", "`wind` in column 2"),
  ]) func namesThatTheSourceHasMovedAreWarnedOf(top: String, named: String?) throws {
    let project = try Project(from: "a.csv", "skip: 2, header: [day, rain, wind]")
    let doubts = try project.sync("a.csv", holding: top + "1,2,3\n").doubts
    #expect(named.map { doubts.contains($0) } ?? doubts.isEmpty, "\(doubts)")
  }
}

@Suite(.namingTheStore, .inEachStore) struct NumbersAsPeopleWriteThem {
  @Test(arguments: [
    ("k;x;y\na;1.234,50;1.500\nb;20,25;3\n", "", [#""a",1234.5,1500"#, #""b",20.25,3"#]),
    ("k,x,y\na,\"1,234.50\",\"1,500,000\"\nb,2,3\n", "", [#""a",1234.5,1500000"#, #""b",2.0,3"#]),
    ("k,x\na,\"1,500\"\nb,\"-12,34,567\"\n", "decimal: '.'", [#""a",1500"#, #""b",-1234567"#]),
    ("k;x\na;1 234,5\nb;2\u{a0}000\n", "thousands: ' '", [#""a",1234.5"#, #""b",2000.0"#]),
    ("k,x\na,-.18\nb,.5\n", "", [#""a",-0.18"#, #""b",0.5"#]),
    ("y,m,x\n2025, 9,  424.38\n2025,10,        \n", "", ["2025,9,424.38", "2025,10,null"]),
    ("k, x, y\na, 1, b\nc,\"2\", d\n", "", [#""a",1,"b""#, #""c",2,"d""#]),
    ("k,x\na, 9\nb,x7\n", "", [#""a"," 9""#, #""b","x7""#]),
    ("k,x\nNA,NA\nb, .. \nc,5\n", "nulls: {x: [NA, '..']}", [#""NA",null"#, #""b",null"#, #""c",5"#]),
    (
      "d,t\n28/12/2025,1 Mar 2026 09:30 +0100\n,\n3/1/2026,\n",
      "types: {d: 'date %d/%m/%Y', t: 'date %d %b %Y %H:%M %z'}",
      [#""2025-12-28","2026-03-01T08:30:00Z""#, #""2026-01-03",null"#]
    ),
  ]) func areRead(text: String, keys: String, rows: [String]) throws {
    let project = try Project(from: "a.csv", keys)
    #expect(try project.sync("a.csv", holding: text).doubts == "")
    #expect(try project.rows() == rows)
  }

  @Test(arguments: [
    Doubtful(
      "n\n9\n100\nNA\n", names: "`nulls: {n: [NA]}`", with: "nulls: [NA]", gives: ["9", "100", "null"],
      or: "nulls: []"),
    Doubtful(
      "n\n9\n-\n100\n", names: "`nulls", with: "nulls: '-'", gives: ["9", "null", "100"],
      or: "types: {n: text}"),
    Doubtful(
      "v\n1.1\n1.10\n1.2\n", names: "`types`", with: "types: {v: text}",
      gives: [#""1.1""#, #""1.10""#, #""1.2""#], or: "types: {v: real}"),
    Doubtful(
      "k,n\na,\"1,500\"\n", names: "`thousands`", with: "thousands: ','", gives: [#""a",1500"#],
      or: "types: {n: text}"),
    Doubtful(
      "k;n\na;1.500\nb;3\n", names: "`decimal`", with: "decimal: ','", gives: [#""a",1500"#, #""b",3"#],
      or: "decimal: '.'"),
    Doubtful(
      "k;n\na;1 500\nb;3\n", names: "`thousands`", with: "thousands: ' '", gives: [#""a",1500"#, #""b",3"#]),
    Doubtful(#"[{"n":9},{"n":"n/a"}]"#, names: "`nulls", with: "nulls: [n/a]", gives: ["9", "null"]),
    Doubtful("n\n9\n#DIV/0!\n", names: "`nulls", with: "nulls: '#DIV/0!'", gives: ["9", "null"]),
  ]) func areWarnedOfWhereTheyAreInDoubt(file: Doubtful) throws { try file.check(as: "a") }

  @Test(arguments: ["−0.75", "(0.75)", "0.75-", "+0.75", "<5", "$3", "-€3", "12 %", "2.5 p", "about 3"])
  func aSpellingThatIsNotReadIsNamed(number: String) throws {
    let text = "k,n\na,1.5\nb,\(number)\nc,2.25\nd,3\n"
    try Doubtful(
      text, names: number, with: "types: {n: text}",
      gives: [#""a","1.5""#, #""b","\#(number)""#, #""c","2.25""#, #""d","3""#]
    ).check(as: "a.csv")
  }

  @Test(arguments: ["31/02/2026", "2026-01-03", "3/1/26", "3/1/2026 x"]) func aDateThatDoesNotFitFails(
    date: String
  ) throws {
    let outcome = try Project(from: "a.csv", "types: {d: 'date %d/%m/%Y'}").sync(
      "a.csv", holding: "d\n\(date)\n")
    #expect(outcome.complaint.contains("doesn't fit the pattern"))
  }

  @Test(arguments: ["key: id", "", "key: id, history: true"], [true, false])
  func aColumnIsNumbersAgainOnceItCanBe(keys: String, byNulls: Bool) throws {
    let project = try Project(from: "a.csv", keys)
    try project.sync("a.csv", holding: "id,n\n1,9\n2,100\n")
    #expect(try project.sync("a.csv", holding: "id,n\n1,9\n2,100\n3,NA\n").doubts.contains("`nulls"))
    try byNulls
      ? project.define(from: "a.csv", "nulls: [NA], " + keys)
      : project.write("a.csv", "id,n\n1,9\n2,100\n3,5\n")
    #expect(try project.sync().doubts == "")
    #expect(
      try project.query("SELECT max(n) FROM t") == ["100"]
        && project.columns() == ["id INTEGER", "n INTEGER"])
    #expect(try project.sync("j", RunOptions(isFull: true)).summary == "unchanged")
    #expect(try project.isSound())
  }

  @Test func aMarkerThatOnlyTheTableStillHasIsWarnedOfAndThenCleared() throws {
    let project = try Project(from: "a.csv", "append: at")
    try project.sync("a.csv", holding: "n\n9\nNA\n")
    #expect(try project.sync("a.csv", holding: "n\n100\n").doubts.contains("`nulls"))
    try project.define(from: "a.csv", "append: at, nulls: [NA]")
    #expect(
      try project.sync().doubts == ""
        && project.query("SELECT n FROM t ORDER BY at, n NULLS LAST") == ["9", "null", "100", "100"])
  }

  @Test(arguments: ["%Y-W%V", "%F %T %Z", "%F %H:%M %p"]) func aPatternThatWouldLosePartOfADateIsRefused(
    pattern: String
  ) {
    #expect(throws: (any Error).self) {
      try Project(from: "a.csv", "types: {d: 'date \(pattern)'}").sync("a.csv", holding: "d\n")
    }
  }

  @Test func aTypeThatTheUserDeclaredStays() throws {
    let project = try Project(from: "a.csv", "key: id")
    try project.execute("CREATE TABLE t (id INTEGER, zip TEXT)")
    for id in 1...2 { try project.sync("a.csv", holding: "id,zip\n\(id),10001\n") }
    #expect(try project.rows() == [#"1,"10001""#, #"2,"10001""#])
  }

  @Test func aKeyOfDatesIsRespelledRatherThanDoubled() throws {
    let project = try Project(from: "a.csv", "key: d")
    try project.sync("a.csv", holding: "d,n\n28/12/2025,1\n")
    try project.define(from: "a.csv", "key: d, types: {d: 'date %d/%m/%Y'}")
    #expect(try project.sync().state.isSuccess && project.rows() == [#""2025-12-28",1"#])
  }

  @Test func theMarkForThousandsIsRemembered() throws {
    let project = try Project(from: "a.csv", "key: k")
    try project.sync("a.csv", holding: "k\tx\na\t1.234,50\n")
    try project.sync("a.csv", holding: "k\tx\nb\t1.500\n")
    #expect(try project.query("SELECT x FROM t") == ["1234.5", "1500.0"])
  }
}

@Suite struct TextEncodings {
  func rows(_ bytes: [UInt8], type: String = "text/plain") throws -> [String] {
    let server = try Server { _ in Server.Reply(bytes: bytes, headers: ["Content-Type": type]) }
    let project = try Project(from: server.url())
    try project.sync()
    return try project.rows()
  }

  @Test func validUTF8IsKeptHoweverManyStrayBytesLieBesideIt() throws {
    #expect(try rows("a\nZürich\nx".bytes + [0xe9, 32, 0xe8, 32, 0xe0]) == [#""Zürich""#, #""xé è à""#])
    #expect(
      try rows(#"[{"a":"Zoë"},{"a":"東"},{"a":""#.bytes + [0xe6, 0x9d] + #""}]"#.bytes).prefix(2) == [
        #""Zoë""#, #""東""#,
      ])
  }

  @Test func aLabelMeansWhatItDoesToABrowser() throws {
    #expect(
      try rows(
        #"[{"a":""#.bytes + [0x93, 0x8c] + #"\n"}]"#.bytes, type: "application/json; charset=Shift_JIS") == [
          #""東\n""#
        ])
    #expect(try rows("a\n".bytes + [0x8c, 0x63], type: "text/csv; charset=EUC-KR") == [#""똠""#])
    #expect(try rows("a\nZoë".bytes, type: "text/csv; charset=ISO-8859-1") == [#""Zoë""#])
  }
}
