import Model
import TestSupport
import Testing

@Suite struct TablesOnPages {
  func page(_ body: String) -> String { "<!DOCTYPE html><html><body>\(body)</body></html>" }

  @Test func aPageIsReadOnlyIfTheJobSaysSo() throws {
    let text = page("<table><tr><th>a<th>b<tr><td>1<td>x</table>")
    #expect(try Project(from: "a.html").sync("a.html", holding: text).complaint.contains("`format: html`"))
    let project = try Project(from: "a.html", "format: html")
    #expect(try project.sync("a.html", holding: text).doubts == "" && project.rows() == [#"1,"x""#])
  }

  @Test func spannedCellsAreRepeatedAndHeadersJoined() throws {
    let project = try Project(from: "a", "format: html")
    try project.sync(
      "a",
      holding: page(
        """
        <table><thead><tr><th rowspan=2>City<th colspan=2>People<tr><th>2010<th>2020</thead>
        <tr><td rowspan=2>A<td>1<td>2<tr><td colspan=2>3</table>
        """))
    #expect(try project.columns() == ["City TEXT", "People 2010 INTEGER", "People 2020 INTEGER"])
    #expect(try project.rows() == [#""A",1,2"#, #""A",3,3"#])
  }

  @Test(arguments: [
    (" <b>R&amp;D</b>\n<i>unit</i>", #""R&D unit""#), ("a<br>b", #""a b""#),
    ("<del>10</del><ins>8</ins>", #""10 8""#), ("&nbsp;", "null"),
    ("10<sup>3</sup>", #""10^3""#),
    ("<span style='display: none'>007</span>7<sup class=reference>[1]</sup><script>x</script>", "7"),
    ("00601", #""00601""#),
  ])
  func aCellGivesWhatItShows(markup: String, stored: String) throws {
    let project = try Project(from: "a", "format: html")
    try project.sync("a", holding: page("<table><tr><th>id<th>v<tr><td>1<td>\(markup)</table>"))
    #expect(try project.query("SELECT v FROM t") == [stored])
  }

  static let two = "<table><tr><th>a<tr><td>1</table><table id=x><tr><th>a<tr><td>2</table>"

  @Test(arguments: [("1", "1"), ("2", "2"), ("'#x'", "2")]) func recordsPicksATable(
    records: String, row: String
  ) throws {
    let project = try Project(from: "a", "format: html, records: \(records)")
    try project.sync("a", holding: page(Self.two))
    #expect(try project.rows() == [row])
  }

  @Test(arguments: [
    (two, "has 2 tables"), ("<h1>Log in</h1>", "has no table"), ("<table></table>", "is empty"),
  ])
  func aPageWithoutOneTableFails(body: String, words: String) throws {
    #expect(try Project(from: "a", "format: html").sync("a", holding: page(body)).complaint.contains(words))
  }

  @Test func aCutPageFails() throws {
    #expect(
      try Project(from: "a", "format: html").sync("a", holding: "<html><table><tr><th>a<tr><td>1").complaint
        .contains("cut short"))
  }

  @Test func anotherTableInItsPlaceFails() throws {
    let project = try Project(from: "a", "format: html, records: 1")
    try project.sync("a", holding: page(Self.two))
    #expect(
      try project.sync("a", holding: page("<table><tr><th>menu<tr><td>home</table>" + Self.two)).summary
        == "failed validate/data")
  }

  @Test(arguments: ["<tr><th>Land<th>n<tr><th>France<th>1", "<thead><tr><th>Land<th>n<tr><td>France<td>1"])
  func aRecordIsNoPartOfTheHeader(start: String) throws {
    let project = try Project(from: "a", "format: html")
    try project.sync("a", holding: page("<table>\(start)<tr><td>Peru<td>2</table>"))
    #expect(try project.rows() == [#""France",1"#, #""Peru",2"#])
  }

  @Test func aSectionsHeadingIsWarnedOf() throws {
    let text = page("<table><tr><th>Land<th>n<tr><th colspan=2>Europe<tr><td>France<td>1</table>")
    #expect(
      try Project(from: "a", "format: html").sync("a", holding: text).doubts.contains("row 2 is one cell"))
    let project = try Project(from: "a", "format: html, comment: none, where: Land <> n")
    #expect(try project.sync("a", holding: text).doubts == "" && project.rows().count == 1)
  }

  @Test func aMarkedFooterIsWarnedOf() throws {
    let text = page("<table><tr><th>a<th>b<tr><td>x<td>1<tfoot><tr><td>All<td>1</table>")
    #expect(try Project(from: "a", "format: html").sync("a", holding: text).doubts.contains("`footer: 1`"))
  }
}
