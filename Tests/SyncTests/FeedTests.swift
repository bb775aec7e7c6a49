import Formats
import Model
import TestSupport
import Testing

private func rss(_ items: String, head: String = "") -> String {
  """
  <rss xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:i="http://www.itunes.com/dtds/podcast-1.0.dtd">
  <channel>\(items)\(head)</channel></rss>
  """
}

private func atom(_ inside: String, attributes: String = "") -> String {
  "<feed xmlns='http://www.w3.org/2005/Atom' \(attributes)>\(inside)</feed>"
}

/// The columns of a feed that must load with no warning.
private func select(_ columns: String, from text: String, keys: String = "") throws -> [String] {
  let project = try Project(from: "feed", keys)
  let outcome = try project.sync("feed", holding: text)
  #expect(outcome.complaint == "" && outcome.warnings == [])
  return try project.query("SELECT \(columns) FROM t ORDER BY rowid")
}

@Suite struct FeedFields {
  @Test(arguments: [
    """
    <rss xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:c="http://purl.org/rss/1.0/modules/content/" xmlns:m="urn:media"><channel><title>x</title>
    <item><m:title>no</m:title><title>2024</title><link>https://e.test/1</link><dc:creator>Ann</dc:creator><pubDate>then</pubDate>
    <description>short</description><c:encoded><![CDATA[<p>long</p>]]></c:encoded></item></channel></rss>
    """,
    """
    <feed xmlns="http://www.w3.org/2005/Atom"><entry><title>2024</title><link rel="edit" href="no"/><link href="https://e.test/1"/>
    <author><name>Ann</name></author><published>then</published><summary>short</summary>
    <content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>long</p></div></content></entry></feed>
    """,
  ])
  func rssAndAtomGiveTheSameColumns(text: String) throws {
    let project = try Project(from: "feed", "key: id")
    try project.sync("feed", holding: text)
    #expect(
      try project.rows() == [
        #""https://e.test/1","2024","https://e.test/1","Ann","then",null,"short","<p>long</p>",null"#
      ])
  }

  @Test func theEnclosureIsTheLastColumn() throws {
    let item = "<item><enclosure url='https://e.test/a.mp3' length='1'/></item>"
    let entry = "<entry><link rel='enclosure' href='https://e.test/a.mp3'/></entry>"
    for text in [rss(item), atom(entry)] {
      #expect(
        try select("*", from: text) == [String(repeating: "null,", count: 8) + #""https://e.test/a.mp3""#])
    }
  }

  @Test func basesNestAndTheIDStaysAsWritten() throws {
    let text = atom(
      """
      <entry xml:base="2026/"><link href="a#top"/><link rel="enclosure" xml:base="/media/" href="a.mp3"/></entry>
      <entry><link href="../b"/></entry><entry><link href="mailto:a@e.test"/></entry>
      <entry xml:base="ftp://f.test/"><link href="c"/></entry><entry><link href="//o.test/d"/></entry>
      """, attributes: "xml:base='https://e.test/blog/'")
    #expect(
      try select("id, link, enclosure", from: text) == [
        #""a#top","https://e.test/blog/2026/a#top","https://e.test/media/a.mp3""#,
        #""../b","https://e.test/b",null"#, #""mailto:a@e.test","mailto:a@e.test",null"#, #""c","c",null"#,
        #""//o.test/d","https://o.test/d",null"#,
      ])
  }

  @Test func linksStartAtTheFeedButTakeNoneOfItsSecrets() throws {
    let items = ["a", "/b?c=d", "#e", "?f"].map { "<item><link>\($0)</link></item>" }.joined()
    let server = try Server { _ in "\(rss(items))" }
    let project = try Project(from: "http://ann:pw@127.0.0.1:\(server.port)/x/feed?token=a/b@c")
    try project.sync()
    #expect(
      try project.query("SELECT link FROM t")
        == ["/x/a", "/b?c=d", "/x/feed#e", "/x/feed?f"].map { server.url($0).json.text })
  }

  @Test func onlyAPermalinkFillsAMissingLink() throws {
    let text = rss(
      """
      <item><guid>https://e.test/1</guid></item><item><guid isPermaLink="false">https://e.test/2</guid></item>
      <item><guid>3</guid></item><item><guid>https://e.test/4</guid><link>https://e.test/four</link></item>
      """)
    #expect(
      try select("link", from: text) == [#""https://e.test/1""#, "null", "null", #""https://e.test/four""#])
  }

  @Test func extensionsAndTheFeedFillOnlyWhatIsMissing() throws {
    let text = rss(
      """
      <item><dc:identifier>1</dc:identifier><dc:title>a</dc:title><dc:description>b</dc:description></item>
      <item><i:title>c</i:title><i:summary>d</i:summary><i:author>Bo</i:author></item>
      <item><dc:identifier>no</dc:identifier><link>l</link><dc:title>no</dc:title><title>e</title><author>Cy</author></item>
      """, head: "<image><author>no</author></image><i:author>Ann</i:author>")
    #expect(
      try select("id, title, summary, author", from: text) == [
        #""1","a","b","Ann""#, #"null,"c","d","Bo""#, #""l","e",null,"Cy""#,
      ])
  }

  @Test func anEntrysSourceComesBeforeTheFeedsAuthors() throws {
    let text = atom(
      """
      <entry/><entry><source><author><name>Cy</name></author></source></entry>
      <entry><author><email>d@e.test</email></author></entry>
      <author><name>Ann</name></author><author><name>Bo</name></author>
      """)
    #expect(try select("author", from: text) == [#""Ann, Bo""#, #""Cy""#, #""d@e.test""#])
  }

  @Test(arguments: [
    ("<div>1 &lt; 2 &amp; \"3\"</div>", "1 &lt; 2 &amp; \"3\""), ("<div><b>&lt;</b></div>", "<b>&lt;</b>"),
    ("<p>a</p><p>b</p>", "<p>a</p><p>b</p>"),
  ])
  func xhtmlStaysMarkup(written: String, stored: String) throws {
    let text = atom("<entry><content type='xhtml'>\(written)</content></entry>")
    #expect(try select("content", from: text) == [stored.json.text])
  }

  @Test func base64IsDecodedWhereItHoldsText() throws {
    let entry = """
      <entry><title mode="base64">Wm/D\nqw==</title><summary type="text/plain">Wm/Dqw==</summary>
      <content type="image/png">iVBORw==</content></entry>
      """
    #expect(try select("title, summary, content", from: atom(entry)) == [#""Zoë","Wm/Dqw==","iVBORw==""#])
  }
}

@Suite struct SloppyFeeds {
  private static let sloppy = rss("<item><guid>1</guid><title>R&D</title></item><item><guid>2</guid></item>")

  @Test(arguments: [
    ("R&D & co &amp; &x", "R&D & co & &x"), ("a&nbsp;&eacute;&hellip;", "a\u{a0}é…"),
    ("&madeup; &#; &#xD800; &#99999999999;", "&madeup; &#; &#xD800; &#99999999999;"),
    ("a\u{8}b&#8;c&#x1B;\u{ffff}", "a\u{8}b\u{8}c\u{1b}\u{ffff}"), ("&#55357;&#56832;", "😀"),
    ("& \u{f8f0}8; &#xF8F0;8;", "& \u{f8f0}8; \u{f8f0}8;"),
    ("<![CDATA[&nbsp; & <\u{c}]]>", "&nbsp; & <\u{c}"),
    ("1 < 2 <3 ]]> <a@e.test> a <b and c", "1 < 2 <3 ]]> <a@e.test> a <b and c"),
    ("<p class='x'>a<br>b<p>c", "<p class=\"x\">a<br/>b<p>c</p></p>"), ("<a href=x>y</a>", "<a href=x>y</a>"),
  ])
  func nothingIsLost(written: String, stored: String) throws {
    let project = try Project(from: "feed")
    let outcome = try project.sync("feed", holding: rss("<item><title>\(written)</title></item><item/>"))
    #expect(outcome.warnings.count == 1 && outcome.warnings[0].contains("`lenient`"))
    #expect(try project.query("SELECT title FROM t") == [stored.json.text, "null"])
  }

  @Test func attributesDeclaredEntitiesAndTheEdgesAreMended() throws {
    let item = "<item><title>&copy; &co;</title><enclosure url='https://e.test/?a=1&copy=2'/></item>"
    let text =
      "<!-- x --><?xml version='1.0'?><!DOCTYPE rss [<!ENTITY co 'Acme'>]>" + rss(item) + "<b>Warning</b>\0"
    #expect(
      try select("title, enclosure", from: text, keys: "lenient: true")
        == [#""© Acme","https://e.test/?a=1&copy=2""#])
  }

  @Test func lenientSettlesItEitherWay() throws {
    #expect(try select("title", from: Self.sloppy, keys: "lenient: true") == [#""R&D""#, "null"])
    let outcome = try Project(from: "feed", "lenient: false").sync("feed", holding: Self.sloppy)
    #expect(outcome.summary == "failed validate/data" && outcome.complaint.hasPrefix("line 2: not valid XML"))
  }

  @Test func aFeedThatIsCutAnywhereFails() throws {
    let project = try Project(from: "feed", "format: feed, lenient: true")
    for length in 1..<Self.sloppy.count {
      let outcome = try project.sync("feed", holding: String(Self.sloppy.prefix(length)))
      #expect(outcome.summary == "failed validate/data", "\(length)")
    }
  }

  @Test(arguments: [
    sloppy + sloppy, rss("<item><title>a</title><item><title>b</title></item>"),
    rss("<item><title>a</item><item><title>b</title></item>"), rss("<item><enclosure url=x /></item>"),
    "<r><i>R&D</i><i/></r>",
    "<!DOCTYPE rss [<!ENTITY e SYSTEM 'feed'>]>" + rss("<item><title>& &e;</title></item>"),
  ])
  func whatCannotBeMendedSafelyFails(text: String) throws {
    #expect(
      try Project(from: "feed", "lenient: true").sync("feed", holding: text).summary == "failed validate/data"
    )
  }

  @Test func anItemWithNoIDGetsOneFromItsContent() throws {
    let project = try Project(from: "feed", "key: id")
    let first = "<item><title>a</title></item>"
    let outcome = try project.sync("feed", holding: rss(first))
    #expect(outcome.warnings.count == 1 && outcome.warnings[0].contains("`lenient`"))
    #expect(try project.query("SELECT id FROM t") == [#""sha256:1825fa73995d5b34f885e8b418704458""#])
    #expect(
      try project.sync("feed", holding: rss("<item><title>b</title></item>" + first)).summary
        == "changed +1 ~0 -0")

    #expect(try select("id", from: rss(first)) == ["null"])
    #expect(
      try select("count(k)", from: rss(first), keys: "key: k, columns: {k: id}, lenient: true") == ["1"])
    let refusal = try Project(from: "feed", "key: id, lenient: false").sync("feed", holding: rss(first))
    #expect(refusal.complaint.hasPrefix("line 2: an item has no id and no link"))
  }
}

@Suite struct JSONFeeds {
  private static let feed = """
    {"items": [
      {"id": 7, "url": "https://e.test/7", "title": "a", "summary": "b", "content_html": "<p>c</p>",
       "content_text": "no", "date_published": "then", "date_modified": "now", "author": {"name": "Cy"},
       "attachments": [{"url": "https://e.test/7.mp3"}]},
      {"id": "8", "content_text": "d"}],
     "version": "https://jsonfeed.org/version/1.1", "authors": [{"name": "Ann"}, {"name": "Bo"}]}
    """

  @Test func giveTheColumnsOfAnyFeed() throws {
    #expect(
      try select("*", from: Self.feed, keys: "format: feed") == [
        #""7","a","https://e.test/7","Cy","then","now","b","<p>c</p>","https://e.test/7.mp3""#,
        #""8",null,null,"Ann, Bo",null,null,null,"d",null"#,
      ])
  }

  @Test func areOrdinaryJSONUnlessAskedFor() throws {
    #expect(try select("content_text", from: Self.feed, keys: "records: items") == [#""no""#, #""d""#])
    #expect(JSON(parsing: Self.feed.utf8).map(JSONFeed.isJSONFeed) == true)
    #expect(!JSONFeed.isJSONFeed(JSON(["version": "1.1", "items": JSON.array([])])))
  }

  @Test(arguments: [
    #"{"error":"quota"}"#, #"{"items":[]}"#, "[]", #"{"version":"1.0","items":[]}"#,
    #"{"version":"https://jsonfeed.org/version/1"}"#, String(feed.dropLast()),
    #"{"version":"https://jsonfeed.org/version/1","items":[],"error":"quota"}"#,
  ])
  func anErrorIsNoEmptyFeed(text: String) throws {
    let project = try Project(from: "feed", "format: feed")
    try project.sync("feed", holding: Self.feed)
    #expect(try project.sync("feed", holding: text).summary == "failed validate/data")
    #expect(try project.rows().count == 2)
  }

  @Test func pagesAreFollowed() throws {
    let server = try Server { request in
      let rest = request.path == "/" ? #""next_url":"/2","items":[{"id":"1"}]"# : #""items":[{"id":"2"}]"#
      return #"{"version":"https://jsonfeed.org/version/1",\#(rest)}"#
    }
    let project = try Project(from: server.url(), "format: feed, pages: {by: url, path: next_url}")
    #expect(try project.sync().complaint == "")
    #expect(try project.query("SELECT id FROM t") == [#""1""#, #""2""#])
  }
}
