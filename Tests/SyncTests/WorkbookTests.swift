import Model
import TestSupport
import Testing

@Suite struct Workbooks {
  func value(of cell: String, format: String = "General", settings: String = "") throws -> String {
    let project = try Project(from: "a")
    let strings =
      "<si><r><t>Ab</t></r><r><t xml:space='preserve'> c_x000D_</t></r><rPh><t>reading</t></rPh></si>"
    try project.sync(
      "a",
      holding: workbook(["S": "id|v\n1|" + cell], strings: strings, formats: [format], settings: settings))
    return try project.query("SELECT v FROM t").joined()
  }

  @Test(arguments: [
    ("<c t='s'><v>0</v></c>", #""Ab c\r""#), ("<c t='inlineStr'><is><t>\t007 </t></is></c>", #""007""#),
    ("<c><f>1+1</f><v>2</v></c>", "2"), ("<c t='str'><f>A1</f><v>x &amp; y</v></c>", #""x & y""#),
    ("<c t='b'><v>1</v></c>", "1"), ("4.0999999999999996", "4.1"), ("12.0", "12"), ("1.5E3", "1500"),
    ("9007199254740993", "9007199254740993"),
    ("<c t='d'><v>2026-03-01T09:30:00</v></c>", #""2026-03-01T09:30:00""#),
  ])
  func aCellGivesItsValue(cell: String, stored: String) throws { #expect(try value(of: cell) == stored) }

  @Test(arguments: [
    ("46082", "dd/mm/yyyy", #""2026-03-01""#),
    ("46082.395833333336", "yyyy-mm-dd hh:mm", #""2026-03-01T09:30:00""#),
    ("46082.5", "mmm-yy", #""2026-03-01T12:00:00""#), ("0.3958333333333333", "h:mm AM/PM", #""09:30:00""#),
    ("1.5", "[h]:mm", #""36:00:00""#), ("59", "d-m-y", #""1900-02-28""#), ("61", "d-m-y", #""1900-03-01""#),
    ("601", "00000", #""00601""#), ("12345678", "000-00-0000", #""012-34-5678""#), ("0.25", "0%", "0.25"),
    ("5", #"0 "days""#, "5"), ("5", "[Red]#,##0.00", "5"),
  ])
  func itsFormatSaysWhatANumberIs(number: String, format: String, stored: String) throws {
    #expect(try value(of: "<c s='1'><v>\(number)</v></c>", format: format) == stored)
  }

  @Test func datesCanCountFrom1904() throws {
    #expect(
      try value(of: "<c s='1'><v>44620</v></c>", format: "yyyy", settings: "<workbookPr date1904='1'/>")
        == #""2026-03-01""#)
  }

  @Test(arguments: [
    ("<c t='e'><v>#DIV/0!</v></c>", "B3 has the error #DIV/0!", "nulls: ['#DIV/0!']"),
    ("<c><f>A1</f></c>", "B3 has a formula but no saved value", "nulls: {v: []}"),
  ])
  func aCellWithNoValueIsNullWithAWarning(cell: String, words: String, keys: String) throws {
    let project = try Project(from: "a")
    #expect(try project.sync("a", holding: workbook(["S": "id|v\n1|5\n2|" + cell])).doubts.contains(words))
    #expect(try project.rows() == ["1,5", "2,null"])
    try project.define(from: "a", keys)
    #expect(try project.sync().doubts == "" && project.rows() == ["1,5", "2,null"])
  }

  @Test(arguments: [
    ("id|v\n1|5\n2|<c t='str'><v>12</v></c>", "numbers that were saved as text"),
    ("id|v\n1|25/12/2026\n2|26/12/2026", "dates that were saved as text"),
    ("id|date\n1|46082", "no date format"),
    ("id|v\n1|5\n2|6\nTotal|11", "footer: 1"), ("1|5\n2|6\n3|9", "looks like a record"),
    ("Votes\n\n|Yes||No\nArea|n|%|n|%\nA|1|2|3|4\nB|1|2|3|4", "row 3 may be part of it"),
  ])
  func whatIsDoubtfulIsWarnedOf(rows: String, words: String) throws {
    #expect(try Project(from: "a").sync("a", holding: workbook(["S": rows])).doubts.contains(words))
  }

  @Test func layoutKeysWorkAsInCSV() throws {
    let bytes = workbook(["S": "Prices in 2026\n\n|id|price|unit\n|1|2.5|kg\n\n|2|3.5|l\n|Source: a survey"])
    let project = try Project(from: "a")
    #expect(try project.sync("a", holding: bytes).doubts.contains("taken for a title"))
    for keys in ["skip: 2, footer: 1", "skip: 3, footer: 1, header: [id, price, unit]"] {
      let project = try Project(from: "a", keys)
      #expect(try project.sync("a", holding: bytes).doubts == "")
      #expect(try project.rows() == [#"1,2.5,"kg""#, #"2,3.5,"l""#] && project.columns().count == 3)
    }
  }

  @Test(arguments: [
    ("Count of 2027\nArea|Men|Women\nN|1|2\nS|3|5", false), ("Area|Men|Women\nN|1|2\nS|3|4", true),
    ("Count\nArea|Women|Men\nN|2|1\nS|4|3", true), ("Count\nRevised\nArea|Men|Women\nN|1|2\nS|3|4", true),
  ])
  func aLayoutThatMovesUnderTheJobsNamesIsWarnedOf(rows: String, hasMoved: Bool) throws {
    let project = try Project(from: "a", "skip: 2, header: [place, m, f]")
    #expect(
      try project.sync("a", holding: workbook(["S": "Count of 2026\nArea|Men|Women\nN|1|2\nS|3|4"])).doubts
        == "")
    #expect(
      try project.sync("a", holding: workbook(["S": rows])).doubts.contains("`skip` leaves out") == hasMoved)
  }

  static let book = workbook(["Empty": "", "Sales ": "id\n1", "2": "id\n2", "Costs": "id\n3"])

  @Test(arguments: [("sales", "1"), ("4", "3"), ("'2'", "2")]) func aSheetGoesByNameOrNumber(
    sheet: String, row: String
  ) throws {
    let project = try Project(from: "a", "sheet: \(sheet)")
    try project.sync("a", holding: Self.book)
    #expect(try project.rows() == [row])
  }

  @Test(arguments: [
    ("", "3 sheets of the workbook hold data"), ("sheet: 2", "could be the sheet of that name"),
    ("sheet: Empty", "is empty"),
    ("sheet: Cost", "did you mean `Costs`"),
  ])
  func aDoubtfulSheetFails(keys: String, words: String) throws {
    #expect(try Project(from: "a", keys).sync("a", holding: Self.book).complaint.contains(words))
  }

  @Test func aSecondSheetOfDataIsNoticed() throws {
    let project = try Project(from: "a")
    #expect(try project.sync("a", holding: workbook(["A": "", "B": "id\n1"])).summary == "changed +1 ~0 -0")
    #expect(
      try project.sync("a", holding: workbook(["A": "id\n2", "B": "id\n1"])).summary == "failed validate/data"
    )
  }

  @Test func aDamagedOneChangesNothing() throws {
    let project = try Project(from: "a")
    let whole = workbook(["S": "id\n1\n7777"])
    try project.sync("a", holding: whole)
    let flipped = whole.replacing("7777".bytes, with: "7778".bytes)
    for bytes in [
      Array(whole.dropLast(30)), flipped, workbook(["S": "id\n<c t='s'><v>9</v></c>"]), "id\n5\n".bytes,
    ] {
      #expect(try project.sync("a", holding: bytes).summary == "failed validate/data")
    }
    #expect(try project.rows() == ["1", "7777"])
  }

  static let compound: [UInt8] =
    [0xd0, 0xcf, 0x11, 0xe0, 0xa1, 0xb1, 0x1a, 0xe1] + repeatElement(0, count: 504)

  @Test(arguments: [
    (compound, ".xls"), (compound + "EncryptedPackage".utf8.flatMap { [$0, 0] }, "encrypted"),
    (zipArchive(["mimetype": "", "META-INF/manifest.xml": ""]), ".ods"),
    (zipArchive(["xl/workbook.bin": ""]), ".xlsb"),
  ])
  func otherKindsAreNamed(bytes: [UInt8], words: String) throws {
    #expect(try Project(from: "a.xlsx").sync("a.xlsx", holding: bytes).complaint.contains(words))
  }
}
