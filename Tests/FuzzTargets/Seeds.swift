extension FuzzTarget {
  /// Valid inputs that between them use most of the syntax, for mutations to start from.
  package var seeds: [String] {
    switch self {
    case .singer:
      [
        #"""
        {"type":"SCHEMA","stream":"a","schema":{"properties":{"id":{}}},"key_properties":["id"],"bookmark_properties":"id"}
        {"type":"RECORD","stream":"a","record":{"id":1,"b":{"c":[1.5,"é"]}},"version":3}
        {"record": {"id": 2}, "stream": "\u0061", "type": "record"}

        {"type":"RECORD","stream":"b","record":{}}
        {"type":"STATE","value":{"bookmarks": {"a": 1}}}
        {"type":"ACTIVATE_VERSION","stream":"a","version":3}
        {"value":"x","type":"STATE"}
        """#
      ]
    case .query:
      [
        #"SELECT a::int, 'x''y', E'\'', "b", $t$ :cursor $t$ /* c */ FROM s WHERE :cursor IS NULL OR a > coalesce(:cursor, 0) -- :cursor"#
      ]
    case .json:
      [
        #"[{"a":1,"b":[{"c":"x\n\u00e9\ud83d\ude00"}],"d":{"e":-1.5e3,"f":null}},{"a":18446744073709551615}]"#,
        #"{"next":"/2","data":[{"a":true,"b":{ "c" : [ ] }},{"a":0.1000000000000000055}],"ok":false}"#,
        "\u{feff}{\"a\":\"é\"}\r\n{\"a\":9007199254740993}\n\n[1]\n",
        #"{"rows":[[1,"a"],[2]],"columns":["a","b"],"t":[1.5,null],"k1":{"a":1},"k2":{"a":2}}"#,
        #"[["a","b"],["1",null]]"#,
      ]
    case .csv:
      [
        "a,b,A,,a_2\r\n1,\"x,\"\"y\"\"\n\",00601,1e-5,\r\n\r\n2,東\n",
        "sep=;\n# Title\n\na;b\n1,5;1.234\r2;-0\r",
        "\u{feff}a\tb\n9007199254740993\t0E8\n", "a, b\n\"Al\" Y, 2,\nx, 3,\n",
        "A title, too\n\na,b\n,mm\n# note\n\"x \\\"y\\\"\",1 234\nz,\"1,234.5\"\na,b\nTotal,-.5\n",
      ]
    case .xml:
      [
        #"<?xml version="1.0" encoding="latin1"?><!DOCTYPE r [<!ENTITY e "x">]><r><next>2</next><data a="1"><b><c>&e;</c></b></data><data a="2">t<i/><![CDATA[<]]></data></r>"#,
        #"<feed xmlns="http://www.w3.org/2005/Atom"><entry><id>1</id><link href="x"/><content type="xhtml"><div><p>a</p></div></content></entry></feed>"#,
        "<rss><channel><item><guid>1</guid><title>a &amp; b</title></item></channel></rss>",
        #"<r><data><n>a</n><b u="m">1</b></data><data><n f="1">b</n><b><c u="">2</c></b></data><data k="1">t</data></r>"#,
        "<!-- c --><?xml version='1.0'?><!DOCTYPE rss [<!ENTITY e 'x'>]><rss xml:base='http://h/a/'><channel><author>A</author><item><title>R&D&nbsp;&e;&#8;\u{8}&#xD83D;&#xDE00; a < b</title><enclosure url='?a&b<'/><description><![CDATA[\u{f8f0}&]]><p a='1'>x<br></i><a b=c></description></item></channel></rss>x",
        #"{"version":"https://jsonfeed.org/version/1.1","items":[{"id":1,"url":"/a#b","attachments":[{"url":"c"}]}],"authors":[{"name":"A"}]}"#,
      ]
    case .html:
      [
        #"<!DOCTYPE html><meta charset=latin1><table id=t><caption>c</caption><thead><tr><th rowspan=2>a<th colspan=2>b<tr><th>x<th>y<tbody><tr><td>1<sup>2</sup><td rowspan=0>1,234.5<td>&nbsp;<span hidden>k</span><br>z<tfoot><tr><td>Total<td>3</table>"#,
        "<table><tr><td colspan=3>Title<tr><td>a<td>b<td>c<tr><th>1<td><table><tr><td>a<td>b<tr><td>1<td>2</table><td><svg><select><b>#</table></body>",
      ]
    case .workbook:
      [
        #"<row r="2"><c r="B2" t="s"><v>0</v></c><c t="inlineStr"><is><t> b </t></is></c><c t="str"><v>c</v></c></row><row><c r="B3" s="1"><v>45000.5</v></c><c s="2"><v>601</v></c><c t="b"><v>1</v></c></row><row r="9"><c t="e"><v>#N/A</v></c><c><f>A1</f></c><c s="3"><v>-1.5E3</v></c><c t="d"><v>2024-01-02T03:04:05</v></c></row>"#
          + "\n<si><r><t xml:space='preserve'>a_x000D_</t></r><rPh><t>k</t></rPh></si>\nyyyy-mm-dd\\ hh:mm;@\n000-00\n[h]:mm\"x\"",
        "<row><c t='str'><v>Title</v></c></row><row r='3'><c t='str'><v>a</v></c><c t='str'><v>b</v></c></row><row><c><v>1</v></c><c t='str'><v>1/2/2024</v></c></row><row><c t='str'><v>Total</v></c><c><f/><v>0</v></c></row>",
      ]
    case .marks:
      [
        #"{"a":"{a}","b":["x {n} {a:keep}",{"q":"query { u(id: \"{a}\", n: {n}) {a} }"}]}"#, "a={a}&b={{n}}",
        "<x y='{a}'>${n}</x>", #"{"a":{a}}"#,
      ]
    case .pattern: ["a/**/c[0-9]?.*", #"\[x]/./*"#]
    case .config:

      [
        """
        sessions: 2
        keep: never
        x-base: &base {every: 1m..1h, backoff: 1s..5m, max_size: 1.5GiB, max_delete: 10%}
        defaults: {database: a.db, env: {A: "${B}"}}
        jobs:
          a:
            <<: *base
            from: ["https://h/{id}?k=${file:k}&d=${date:%F}", b.csv]
            table: t
            key: [id, n]
            each: SELECT id FROM u
            columns: {id: "$.a[0]", n: }
            types: {n: text}
            pages: {by: token, path: next, param: v.after, in: body, more: m}
            cursor: {field: at, param: since, lookback: 1h, format: unix, start: 0}
            body: {v: {n: 1.10, ok: true}}
            auth: {oauth2: {token_url: "https://h", client_id: i, client_secret: s}}
            rate: 5/10s
        """,
        """
        jobs:
          a: {run: [ls, -l], cron: "*/5 1-3 * * mon", changed: output, on_failure: {post: "https://h"}}
          b: {from: /a, folder: /b, via: rclone, exclude: ["*.o"], after: a, delete_missing: yes}
          p: {from: /a, folder: "h:/b", args: [-aze, ssh, --chmod=F644], window: [sun, 01:00-02:00], ping: "http://h"}
          g: {from: "h:r", via: git, ref: v1, folder: "${HOME}/g", timezone: UTC}
          u: {from: a.zip, unpack: true, strip: 1, folder: u, mode: "0640", owner: "a:b"}
          o: {run: date, file: "o/${date:%F}", validate: [test, -s]}
          c: {manifest: m.json, folder: c, parallel: 2, watch: true, filter: cat, alert_after: 3}
          d: {from: "http://h/f", file: f, sha256: sums, headers: {A: b}, auth: {basic: {user: u}}}
          e: {run: cat, table: e, delimiter: tab, decimal: ",", skip: 1, header: [x], append: at}
          f: {from: a.csv, table: f, nulls: {a: [NA]}, thousands: " ", comment: "#", footer: 1, quote: none, types: {d: date %F}, strict: true}
          g: {from: "*-${date-1d:%F}.zip", member: a, tables: {g: {sheet: 1, key: id}, h: {parent: g, records: l.*}}}
        """,
      ]
    case .duration:
      [
        "1h30m", "300ms..1.5d", "2w", "90", "-1y2mo3d", "2024-02-29T23:59:60.123+05:30",
        "Tue, 02 Jan 2024 03:04:05 GMT",
      ]
    case .cron: ["*/5 1-3,22 29 feb fri-sun", "@daily", "30 2 * * *", "0-59/7 * 31 */2 7"]
    case .window: ["22:00-06:00", "mon-fri 8:00-18:00\nsat,sun", "Friday-mon, 23:59-24:00"]
    case .link:
      [
        #"<https://u:p@h:8/a,b?c=%20#d>; title="a\"; b,"; rel="last next", <../é ?x>; rel=next"#,
        "<?a>;rel=next",
      ]
    case .manifest:
      [
        #"{"a":"https://h/a","b":{"url":"b","sha256":"\#(Self.digest)"}}"#, #"[{"name":"a","url":"b"},"c"]"#,
        "\(Self.digest) *a\n\\\(Self.digest)  b\\nc\\\\\nSHA256 (d) = \(Self.digest)\n",
        "# files\na\r\n../b\n",
        "<plist><dict><key>a</key><string>b</string><key>c</key><array/></dict></plist>",
      ]
    case .env:
      [
        "\u{feff}# note\r\nexport A=b c\t# note\nB='it'\\''s'\nC=\"x\\\"\\n\"y; # note\n",
        "A=\"one \ntwo\\\nthree\"\nB = it's $5\nC=\n",
      ]
    }
  }

  private static let digest = String(repeating: "0123456789abcdeF", count: 4)
}
