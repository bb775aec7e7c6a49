import Formats
import Model
import OS
import TestSupport
import Testing

/// Runs the recipes as the manual prints them, against servers that follow each service's conventions.
@Suite struct Recipes {
  /// Five records upstream. Record n was last changed on day n.
  static let all = Array(1...5)
  static func day(_ number: Int) -> String { "2024-01-0\(number)T00:00:00Z" }
  static func reply(_ json: JSON, headers: KeyValuePairs<String, String> = [:]) -> Server.Reply {
    Server.Reply(json.text, headers: headers)
  }

  static func text(under heading: String) throws -> String {
    let page = String(utf8: try FileSystem.readBytes(checkout + "/docs/recipes.md"))
    return try #require(
      page.cut(at: "## \(heading)\n")?.after.cut(at: "```yaml\n")?.after.cut(at: "```")?.before)
  }

  /// They listen until the test ends.
  let servers = Locked([Server]())

  /// Syncs twice, and returns the project and the second sync's requests.
  func follow(_ heading: String, first: [String] = [], _ handler: @escaping Server.Handler) throws -> (
    project: Project, later: [Server.Request]
  ) {
    let recipe = try Recipes.text(under: heading)
    let server = try Server(handler)
    let project = try Project(recipe.replacing(#/https://[a-z.-]+/#, with: server.url("")))
    for name in [
      "GITHUB_TOKEN", "STRIPE_KEY", "SLACK_TOKEN", "CLIENT_ID", "CLIENT_SECRET", "SOCRATA_TOKEN",
      "SHOP_TOKEN",
    ] {
      project.environment[name] = "secret"
    }
    #expect(try project.freshet(["sync"] + first).stderr == "")
    server.answer(handler)
    #expect(try project.freshet(["sync"] + first).stderr == "")
    servers.withLock { $0.append(server) }
    return (project, server.requests)
  }

  @Test func gtfs() throws {
    let feed = zipArchive([
      "agency.txt": "agency_name\nBuses\n", "routes.txt": "\u{feff}route_id,route_short_name\r\n1,1\r\n",
      "stops.txt": "stop_id,stop_lat\n007,-16.9\n8,-16.8\n", "trips.txt": "route_id,trip_id\n1,t\n",
      "stop_times.txt": "trip_id,arrival_time,stop_id,stop_sequence\nt,25:10:00,8,1\nt,25:15:00,8,2\n",
    ])
    let (project, later) = try follow("A GTFS feed") {
      $0.headers["if-none-match"] == nil
        ? Server.Reply(bytes: feed, headers: ["ETag": "\"1\""]) : Server.Reply(status: 304)
    }
    #expect(later.map { $0.headers["if-none-match"] } == ["\"1\""])
    #expect(
      try project.query(
        "SELECT stop_id, arrival_time FROM stop_times JOIN stops USING (stop_id) JOIN trips USING (trip_id) JOIN routes USING (route_id)"
      ) == [#""8","25:10:00""#, #""8","25:15:00""#])
  }

  @Test func aStatisticsOfficesWorkbook() throws {
    let title = "Table\nThis sheet holds one table. [x] is not available\n\n"
    let book = workbook(
      [
        "Cover": "Population estimates",
        "Table 1": title + "Area code|Area name|Population\nE1|North|120\nE2|South|[x]\nSource: a census",
        "Table 2": title + "Month|Births\n<c s='1'><v>46082</v></c>|7",
      ], formats: ["mmm yyyy"])
    let (project, _) = try follow("A statistics office's workbook") { _ in Server.Reply(bytes: book) }
    #expect(try project.query("SELECT * FROM population") == [#""E1","North",120"#, #""E2","South",null"#])
    #expect(try project.query("SELECT * FROM births") == [#""2026-03-01",7"#])
  }

  @Test func datedDailyFiles() throws {
    let today = try shell("date +%F").trimmed
    let (project, later) = try follow("Dated daily files") { request in
      let day = String(request.path.suffix(14).prefix(10))
      return day == today ? Server.Reply(status: 404) : "day,product,price\n\(day),tea,2\n"
    }
    #expect(later.count == 3)
    #expect(
      try project.query("SELECT day FROM prices ORDER BY day LIMIT 1")
        == project.query("SELECT date('\(today)', '-2 days')"))
  }

  @Test func aFolderOfDailyFiles() throws {
    let project = try Project(
      Recipes.text(under: "A folder of daily files"),
      files: ["inbox/sales-2026-03-01.csv": "id,total\n1,5\n2,6\n"])
    try project.freshet("sync")
    try project.write("inbox/sales-2026-03-01.csv", "id,total\n1,7\n")
    try project.write("inbox/sales-2026-03-02.csv", "id,total\n1,1\n")
    #expect(
      try project.freshet("sync").stderr == ""
        && project.query("SELECT total FROM sales ORDER BY file") == ["7", "1"])
  }

  @Test func ordersWithTheirLines() throws {
    let (project, _) = try follow("Orders with their lines") { request in
      func order(_ id: Int, day: Int, lines: [Int]) -> JSON {
        JSON(["id": id, "updated_at": Recipes.day(day), "line_items": lines.map { JSON(["id": $0]) }])
      }
      guard request["updated_at_min"] == nil else {
        return Recipes.reply(JSON(["orders": [order(2, day: 5, lines: [21])]]))
      }
      guard request["page_info"] == nil else {
        return Recipes.reply(JSON(["orders": [order(2, day: 1, lines: [20, 21])]]))
      }
      return Recipes.reply(
        JSON(["orders": [order(1, day: 2, lines: [10])]]), headers: ["Link": "<?page_info=2>; rel=\"next\""])
    }
    #expect(try project.query("SELECT orders_id, id FROM lines ORDER BY id") == ["1,10", "2,21"])
  }

  @Test func gitHub() throws {
    let (project, later) = try follow("GitHub issues and their comments", first: ["issues"]) { request in
      guard request.headers["authorization"] == "Bearer secret" else { return Server.Reply(status: 401) }
      if request.path.hasSuffix("/comments") {
        return #"[{"id":\#(request.path.split(separator: "/")[4])0,"body":"hi"}]"#
      }
      let matching = Recipes.all.filter {
        Recipes.day($0) >= request["since"] ?? "" && (request["state"] == "all" || $0 == 1)
      }
      let number = Int(request["page"] ?? "") ?? 1
      let issues = matching.dropFirst((number - 1) * 2).prefix(2).map {
        JSON(["id": $0 + 100, "number": $0, "updated_at": Recipes.day($0)]).adding(
          $0 == 3 ? ["pull_request": JSON(["url": "x"])] : [:])
      }
      return Recipes.reply(
        issues.json,
        headers: number * 2 < matching.count ? ["Link": "<?state=all&page=\(number + 1)>; rel=\"next\""] : [:]
      )
    }
    #expect(
      try project.query("SELECT issue, id FROM comments ORDER BY id") == ["1,10", "2,20", "4,40", "5,50"])
    #expect(
      later.map { $0["since"].flatMap { Instant(iso: $0) } } == [
        Instant(iso: Recipes.day(5)).map { $0 - .minutes(1) }
      ])
  }

  @Test func gitHubLosesAnIssueAndItsComments() throws {
    let isGone = Locked(false)
    let (project, _) = try follow("GitHub issues and their comments", first: ["issues"]) { request in
      let numbers = isGone.withLock { $0 } ? [2, 3] : [1, 2, 3]
      guard request.path.hasSuffix("/comments") else {
        return Recipes.reply(
          numbers.map {
            JSON(["id": $0, "number": $0, "updated_at": Recipes.day($0), "pull_request": JSON.null])
          }.json)
      }
      let number = Int(request.path.split(separator: "/")[4]) ?? 0
      return numbers.contains(number) ? #"[{"id":\#(number)0}]"# : Server.Reply(status: 410)
    }
    isGone.withLock { $0 = true }
    #expect(
      try project.freshet(["sync", "comments", "--full"]).exitCode == 0
        && project.number("SELECT count(*) FROM comments") == 3)
    #expect(try project.freshet(["sync", "--full"]).exitCode == 0)
    #expect(try project.query("SELECT issue, id FROM comments ORDER BY id") == ["2,20", "3,30"])
  }

  @Test func stripe() throws {
    let (project, later) = try follow("Stripe") { request in
      let matching = Recipes.all.reversed().filter {
        $0 * 86_400 >= Int(request["created[gte]"] ?? "") ?? 0
          && "ch_\($0)" < request["starting_after"] ?? "z"
      }
      return Recipes.reply(
        JSON([
          "object": "list", "has_more": matching.count > 2,
          "data": matching.prefix(2).map { JSON(["id": "ch_\($0)", "created": $0 * 86_400]) },
        ]))
    }
    #expect(
      try project.number("SELECT count(*) FROM charges") == 5
        && later.map { $0["created[gte]"] } == ["172800", "172800"])
  }

  @Test func slack() throws {
    let (project, later) = try follow("Slack") { request in
      guard request["channel"] != nil, request.headers["authorization"] == "Bearer secret" else {
        return #"{"ok":false,"error":"not_authed"}"#
      }
      let matching = Recipes.all.reversed().filter {
        Double(1_700_000_000 + $0 * 9000) >= Double(request["oldest"] ?? "") ?? 0
          && $0 <= Int(request["cursor"] ?? "") ?? 9
      }
      let page = JSON([
        "ok": true,
        "messages": matching.prefix(2).map { JSON(["ts": "\(1_700_000_000 + $0 * 9000).000100"]) },
        "has_more": matching.count > 2,
      ])
      return Recipes.reply(
        page.adding(
          matching.count > 2 ? ["response_metadata": JSON(["next_cursor": String(matching[2])])] : [:]))
    }
    #expect(
      try project.query("SELECT count(*), max(ts) FROM messages") == [#"5,"1700045000.000100""#]
        && later.map { $0["oldest"] } == ["1700041400"])
  }

  @Test func graphQL() throws {
    let (project, _) = try follow("A GraphQL connection") { request in
      guard request.method == "POST", let body = JSON(parsing: request.body.utf8),
        body["query"].string?.contains("$after") == true
      else { return #"{"errors":[{}]}"# }
      let rest = Recipes.all.filter { "c\($0)" > body["variables"]["after"].string ?? "" }
      let info = JSON(["endCursor": rest.prefix(2).last.map { "c\($0)" }, "hasNextPage": rest.count > 2])
      return Recipes.reply(
        JSON([
          "data": JSON([
            "viewer": JSON([
              "repositories": JSON(["nodes": rest.prefix(2).map { JSON(["id": "R\($0)"]) }, "pageInfo": info])
            ])
          ])
        ]))
    }
    #expect(try project.number("SELECT count(*) FROM repositories") == 5)
  }

  @Test func oData() throws {
    let (project, later) = try follow("OData") { request in
      if request.path == "/oauth/token" { return #"{"access_token":"granted","token_type":"Bearer"}"# }
      guard request.headers["authorization"] == "Bearer granted" else { return Server.Reply(status: 401) }
      let rest = Recipes.all.filter {
        "Modified ge \(Recipes.day($0))" >= request["$filter"] ?? ""
          && $0 > Int(request["$skiptoken"] ?? "") ?? 0
      }
      let page = JSON(["value": rest.prefix(2).map { JSON(["ID": $0, "Modified": Recipes.day($0)]) }])
      return Recipes.reply(
        page.adding(rest.count > 2 ? ["@odata.nextLink": "Products?$skiptoken=\(rest[1])"] : [:]))
    }
    #expect(
      try project.number("SELECT count(*) FROM products") == 5
        && later.last?["$filter"] == "Modified ge \(Recipes.day(5))")
  }

  @Test func socrata() throws {
    let uploads = Locked(0)
    let (project, later) = try follow("Socrata") { request in
      guard request["$order"] == ":id" else { return Server.Reply(status: 400) }
      let offset = Int(request["$offset"] ?? "") ?? 0
      // The dataset is replaced whole before each read.
      let upload = uploads.withLock {
        $0 += offset == 0 ? 1 : 0
        return $0
      }
      return Recipes.reply(
        Recipes.all.dropFirst(offset).prefix(2).map {
          JSON(["fee": "\($0).5"]).adding(request["$select"] == nil ? [:] : [":id": "row-\(upload)-\($0)"])
        }.json)
    }
    #expect(
      try project.query("SELECT sum(fee), typeof(fee) FROM permits") == [#"17.5,"real""#]
        && later.map { $0["$offset"] } == ["0", "2", "4", "5"])
  }

  @Test func ckan() throws {
    let (project, later) = try follow("CKAN") { request in
      let records = Recipes.all.dropFirst(Int(request["offset"] ?? "") ?? 0).prefix(2).map {
        JSON(["_id": $0])
      }
      return Recipes.reply(
        JSON([
          "success": true,
          "result": JSON([
            "fields": [JSON(["id": "_id"])], "records": records, "_links": JSON(["next": "/always"]),
            "total": 5,
          ]),
        ]))
    }
    #expect(try project.number("SELECT count(*) FROM stations") == 5 && later.count == 3)
  }

  @Test func feeds() throws {
    let (project, later) = try follow("A list of feeds") { request in
      guard request.headers["if-none-match"] == nil else { return Server.Reply(status: 304) }
      let body =
        request.path == "/atom.xml"
        ? "<feed xmlns='http://www.w3.org/2005/Atom'><entry><id>1</id></entry></feed>"
        : "<rss><channel><item><guid>1</guid></item></channel></rss>"
      return Server.Reply(body, headers: ["ETag": "\"1\""])
    }
    #expect(
      try project.number("SELECT count(DISTINCT feed) FROM news") == 3
        && later.count { $0.headers["if-none-match"] != nil } == 3)
  }

  @Test func timeSeries() throws {
    let (project, _) = try follow("A time series") { _ in
      #"{"latitude":52.52,"current_units":{},"current":{"time":"2024-01-01T12:00","temperature_2m":2.4}}"#
    }
    #expect(
      try project.query("SELECT count(DISTINCT fetched_at), max(temperature_2m) FROM weather") == ["2,2.4"])
  }
}
