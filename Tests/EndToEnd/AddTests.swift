import Model
import TestSupport
import Testing

/// What `add` writes must load all of the source, with no warning.
@Suite struct AddingWholeSources {
  func add(_ source: String, to project: Project) throws -> [String] {
    let added = try project.freshet("add", source, "--name", "s")
    let synced = try project.freshet("sync")
    #expect(
      try added.exitCode == 0 && synced.exitCode == 0 && synced.stderr == "",
      "\(added.stderr)\(synced.stderr)")
    return try project.query(
      "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB '_*' ORDER BY 1"
    ).map { name in
      try "\(name.dropFirst().dropLast()) \(project.number("SELECT count(*) FROM \(name)"))"
    }
  }

  @Test func anArchive() throws {
    let project = try Project()
    try project.write(
      "a.zip",
      bytes: zipArchive([
        "v1/stops.txt": "stop_id,name\n1,A\n2,B\n", "v1/transfers.txt": "stop_id,wait\n1,5\n2,NA\n",
        "v1/README.txt": "Read me\n",
        "v1/counts-2026-01-01.csv": "id,n\n1,4\n", "v1/counts-2026-01-02.csv": "id,n\n1,5\n",
        "v1/logo.png": "\0\0\0",
      ]))
    #expect(try add("a.zip", to: project) == ["counts 2", "stops 2", "transfers 2"])
    #expect(try project.read("freshet.yaml").contains("# key: stop_id"))
  }

  @Test func aWorkbook() throws {
    let project = try Project()
    try project.write(
      "a.xlsx",
      bytes: workbook([
        "Cover": "Our figures\nMarch", "2025": "Sales\n\nid|a|b\n1|2|3\n2|..|4\nTotal|2|7",
        "Cost €": "id|a\n1|2",
      ]))
    #expect(try add("a.xlsx", to: project) == ["s_2025 2", "s_cost 1"])
  }

  @Test(arguments: [
    ("<html><table><tr><td>Menu</table><table id=rates><tr><th>a<th>b<tr><td>x<td>1</table></html>", ["s 1"]),
    ("<table><tr><th>a</th><th>b</th></tr><tr><td>x</td><td>1</td></tr></table>", ["s 1"]),
    (
      "<html><table id=x><tr><th>a<th>b<tr><td>x<td>1</table><table><tr><th>c<th>d<tr><td>x<td>1</table></html>",
      ["s_2 1", "s_x 1"]
    ),
  ])
  func aPage(text: String, tables: [String]) throws {
    #expect(try add("a.html", to: Project(files: ["a.html": text])) == tables)
  }

  @Test func aLoginPageIsNoSource() throws {
    let project = try Project(files: [
      "a": "<html><table><tr><td>User<td><input><tr><td>Password<td><input></table></html>"
    ])
    #expect(try project.freshet("add", "a").stderr.contains("login") && !project.has("freshet.yaml"))
  }

  @Test func aFolder() throws {
    let project = try Project(files: [
      "in/sales-20260101.csv": "id,n\n1,1\n", "in/sales-20260102.csv": "id,n\n1,2\n",
      "in/sales-latest.csv": "id,n\n1,2\n",
      "in/shops/north.json": #"[{"id":1}]"#, "in/shops/south.json": #"[{"id":1}]"#,
    ])
    #expect(try add("in", to: project) == ["s_sales 2", "s_sales_latest 1", "s_shops 2"])
    try project.write("in/sales-20260103.csv", "id,n\n1,3\n")
    #expect(try project.freshet("sync").exitCode == 0 && project.number("SELECT sum(n) FROM s_sales") == 6)
  }

  @Test func aFolderForEachYear() throws {
    #expect(
      try add("in", to: Project(files: ["in/2025/jan.csv": "id\n1\n", "in/2026/feb.csv": "id\n1\n"])) == [
        "s 2"
      ])
  }

  @Test func aFooterThatOlderFilesLackIsNotWritten() throws {
    let project = try Project(files: ["in/1.csv": "a,b\n1,2\n2,3\n", "in/2.csv": "a,b\n1,2\n2,3\nTotal,5\n"])
    #expect(try project.freshet("add", "in").stdout.contains("# footer: 1"))
  }

  @Test func aKeyThatOlderFilesLackIsNotWritten() throws {
    #expect(
      try add("*.csv", to: Project(files: ["1.csv": "n,m\n1,2\n", "2.csv": "id,n,m\n1,1,2\n"])) == ["s 2"])
  }

  @Test func recordsWithLists() throws {
    let order = #""tags":["a"],"lines":[{"id":1},{"id":2}],"refunds":{"edges":[{"node":{"sum":1}}]}"#
    let project = try Project(
      "jobs:\n    s_lines: {run: 'true'}\n",
      files: ["a.json": #"{"orders":[{"id":1,\#(order)},{"id":2,\#(order)}]}"#])
    #expect(try add("a.json", to: project) == ["s 2", "s_lines_2 4", "s_refunds 2"])
    #expect(try project.read("freshet.yaml").contains("key: [s_id, id]"))
  }

  @Test func aRowOfUnitsUnderATitleIsNotConfirmedAsARecord() throws {
    let project = try Project(files: ["a.csv": "Rainfall\n\nplace,rain,sun\n,mm,hours\nA,1,2\nB,3,4\nC,5,6\n"]
    )
    #expect(try add("a.csv", to: project) == ["s 3"])
  }
}
