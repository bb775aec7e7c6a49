import Model
import TestSupport
import Testing

@Suite struct XMLValues {
  @Test func theRepeatingElementIsTheRecord() throws {
    let project = try Project(from: "a.xml", "key: id")
    let text = """
      <?xml version="1.0" encoding="UTF-8"?><!DOCTYPE shop [<!ENTITY co "Acme">]>
      <shop><name>x</name><books>
        <book id="1"><zip>00601</zip><title>A &amp; <![CDATA[<B>]]> &co;</title><price cur="EUR">1.5</price><tag>a</tag><tag>b</tag></book>
        <book id="2"><zip>10001</zip><title>Say <b>hi</b></title><price/></book>
      </books></shop>
      """
    #expect(try project.sync("a.xml", holding: text).complaint == "")
    #expect(
      try project.rows() == [
        #"1,"00601","A & <B> Acme","{\"cur\":\"EUR\",\"text\":\"1.5\"}","[\"a\",\"b\"]""#,
        #"2,"10001","Say <b>hi</b>",null,null"#,
      ])
    #expect(
      try project.sync("a.xml", holding: #"<shop><books><book id="3"/></books></shop>"#).summary
        == "changed +1 ~0 -0")
    #expect(try project.sync("a.xml", holding: "<shop><books/></shop>").summary == "unchanged")
    #expect(try project.sync("a.xml", holding: "<error>quota</error>").summary == "failed validate/data")
    #expect(
      try project.sync("a.xml", holding: "<shop><books>\n<book id='4'/><book").complaint.hasPrefix(
        "line 2: not valid XML"))
  }

  @Test func entitiesReachNothingOutsideAndCannotBlowUp() throws {
    let project = try Project(from: "a.xml", "records: r.x")
    try project.write("private.txt", "hidden")
    let laughs = (1...9).map { "<!ENTITY e\($0) \"" + String(repeating: "&e\($0 - 1);", count: 10) + "\">" }
      .joined()
    for declarations in [
      "<!ENTITY e9 SYSTEM \"file://\(project.path("private.txt"))\">", "<!ENTITY e0 \"lol\">" + laughs,
    ] {
      let outcome = try project.sync(
        "a.xml", holding: "<!DOCTYPE r [\(declarations)]><r><x><v>&e9;</v></x></r>")
      #expect(outcome.summary == "failed validate/data" && !outcome.complaint.contains("hidden"))
    }
  }

  @Test(arguments: ["", "columns: {id: '@id', v: v}"]) func anAttributeKeepsItsColumnAndAnErrorIsNoEmptyList(
    keys: String
  ) throws {
    let project = try Project(from: "a.xml", "key: id, " + keys)
    try project.sync("a.xml", holding: "<r><i id='1' v='a'/><i id='2'/></r>")
    try project.sync("a.xml", holding: "<r><i id='1' v='a'><id>77</id></i></r>")
    #expect(try project.query("SELECT id, v FROM t") == [#"1,"a""#, "2,null"])
    #expect(
      try project.sync("a.xml", holding: "<r><error>quota</error></r>").summary == "failed validate/data")
  }

  @Test func aDeclaredEncodingIsObeyed() throws {
    let project = try Project(from: "a.xml")
    try project.write(
      "a.xml",
      bytes: "<?xml version='1.0' encoding='ISO-8859-15'?><r><x><v>".bytes + [0xa4] + "</v></x></r>".bytes)
    try project.sync()
    #expect(try project.rows() == [#""€""#])
  }
}

@Suite struct MixedXMLColumns {
  private static let bare = "<i><id>1</id><n>Euro</n></i>"
  private static let attributed = "<i><id>2</id><n fund='true'>Unit</n></i>"

  @Test(
    arguments: ["", "flatten: true", "columns: [id, n, n_fund]"], [bare + attributed, attributed + bare])
  func textStaysTextAndAttributesGetColumns(keys: String, records: String) throws {
    let project = try Project(from: "a.xml", keys)
    #expect(try project.sync("a.xml", holding: "<r>\(records)</r>").warnings == [])
    #expect(try project.columns() == ["id INTEGER", "n TEXT", "n_fund TEXT"])
    #expect(try project.rows().sorted() == [#"1,"Euro",null"#, #"2,"Unit","true""#])
  }

  @Test func pathsLeadIntoEitherForm() throws {
    let project = try Project(from: "a.xml", "columns: {n: n, text: n.text, fund: n.fund}")
    try project.sync("a.xml", holding: "<r>\(Self.attributed)\(Self.bare)</r>")
    #expect(try project.rows() == [#""Unit","Unit","true""#, #""Euro","Euro",null"#])
  }

  @Test func nestedNumbersStayNumbers() throws {
    let project = try Project(from: "a.xml", "flatten: true")
    try project.sync(
      "a.xml",
      holding: "<r><i><a><w nil='true'/></a></i><i><a><w unit='g'>5</w></a></i><i><a><w>7</w></a></i></r>")
    #expect(try project.columns() == ["a_w INTEGER", "a_w_nil TEXT", "a_w_unit TEXT"])
    #expect(try project.rows() == [#"null,"true",null"#, #"5,null,"g""#, "7,null,null"])
  }

  @Test func recordsThatAreTextShareAColumn() throws {
    let project = try Project(from: "a.xml")
    try project.sync("a.xml", holding: "<r><n fund='true'>Unit</n><n>Euro</n></r>")
    #expect(try project.query("SELECT value, fund FROM t") == [#""Unit","true""#, #""Euro",null"#])
  }

  @Test func anAttributeNeverTakesAnElementsColumn() throws {
    let project = try Project(from: "a.xml")
    try project.sync("a.xml", holding: "<r><i><n>a</n><n_f>b</n_f></i><i><n f='c'>d</n><n_f>e</n_f></i></r>")
    #expect(try project.rows() == [#""a","b",null"#, #""d","e","c""#])
  }

  @Test(arguments: ["key: id", "key: id, records: i", "key: id, flatten: true"])
  func textStaysTextInLaterRuns(keys: String) throws {
    let project = try Project(from: "a.xml", keys)
    try project.sync("a.xml", holding: "<r>\(Self.bare)</r>")
    project.restart()
    #expect(try project.sync("a.xml", holding: "<r>\(Self.attributed)</r>").warnings == [])
    #expect(try project.rows() == [#"1,"Euro",null"#, #"2,"Unit","true""#])
  }

  @Test func jsonStaysJSONInLaterRunsAndSaysSo() throws {
    let project = try Project(from: "a.xml", "key: id")
    #expect(try project.sync("a.xml", holding: "<r>\(Self.attributed)</r>").warnings == [])
    let warnings = try project.sync("a.xml", holding: "<r>\(Self.bare)</r>").warnings
    #expect(warnings.count == 1 && warnings[0].contains("`flatten: true`"))
    #expect(try project.query("SELECT n ->> 'text' FROM t ORDER BY id") == [#""Euro""#, #""Unit""#])
  }

  @Test func flattenedTextKeepsItsColumnInLaterRuns() throws {
    let project = try Project(from: "a.xml", "key: id, flatten: true")
    try project.sync("a.xml", holding: "<r>\(Self.attributed)</r>")
    #expect(try project.sync("a.xml", holding: "<r>\(Self.bare)</r>").warnings == [])
    #expect(try project.columns() == ["id INTEGER", "n_fund TEXT", "n_text TEXT"])
    #expect(try project.query("SELECT n_text FROM t ORDER BY id") == [#""Euro""#, #""Unit""#])
  }

  @Test func theChoiceHoldsFromPageToPage() throws {
    let server = try Server { request in
      let pages = ["1": Self.bare, "2": Self.attributed]
      return "<r>\(pages[request["page"] ?? "1"] ?? "")</r>"
    }
    let project = try Project(from: server.url(), "key: id, records: r.i, pages: {by: number, param: page}")
    #expect(try project.sync().complaint == "")
    #expect(try project.rows() == [#"1,"Euro",null"#, #"2,"Unit","true""#])
  }

  @Test func aCursorFollowsTheText() throws {
    let server = try Server { _ in "<r><i id='1'><at>3</at></i><i id='2'><at zone='z'>5</at></i></r>" }
    let project = try Project(from: server.url(), "key: id, cursor: {field: at, param: since}")
    try project.sync()
    try project.sync()
    #expect(server.requests.last?["since"] == "5")
  }
}
