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

  /// They listen until the test ends.
  let servers = Locked([Server]())

  /// Syncs twice, and returns the project and the second sync's requests.
  func follow(_ heading: String, first: [String] = [], _ handler: @escaping Server.Handler) throws -> (
    project: Project, later: [Server.Request]
  ) {
    let page = String(utf8: try FileSystem.readBytes(checkout + "/docs/recipes.md"))
    let recipe = try #require(
      page.cut(at: "## \(heading)\n")?.after.cut(at: "```yaml\n")?.after.cut(at: "```")?.before)
    let server = try Server(handler)
    let project = try Project(recipe.replacing(#/https://[a-z.-]+/#, with: server.url("")))
    for name in ["GITHUB_TOKEN", "STRIPE_KEY", "SLACK_TOKEN", "CLIENT_ID", "CLIENT_SECRET", "SOCRATA_TOKEN"] {
      project.environment[name] = "secret"
    }
    #expect(try project.freshet(["sync"] + first).stderr == "")
    server.answer(handler)
    #expect(try project.freshet(["sync"] + first).stderr == "")
    servers.withLock { $0.append(server) }
    return (project, server.requests)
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
