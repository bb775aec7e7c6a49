import Model
import OS
import TestSupport
import Testing

@Suite struct WhereStampsComeFrom {
  /// Three days ago, at 10:20:30 UTC.
  let first = Instant(minute: (SystemClock.now().minute / 1440 - 3) * 1440 + 620) + .seconds(30)
  var second: Instant { first + .days(1) }

  func written(_ time: Instant, _ format: String) -> String {
    Zone(named: "Etc/UTC")?.format(time, format) ?? ""
  }

  func stamps(of values: [String], cursor: String = "", _ keys: String = "") throws -> Stamps {
    let rows = values.enumerated().map { #"{"id":\#($0),"at":\#($1)}"# }.joined(separator: ",")
    let server = try Server { _ in "[\(rows)]" }
    let project = try Project(
      from: server.url(), "key: id, cursor: {field: at, param: since, \(cursor)}, \(keys)")
    let outcome = try project.sync()
    #expect(outcome.state == .changed, "\(outcome.complaint)")
    #expect(try !project.sync().stamps.holdsPast)
    return outcome.stamps
  }

  @Test(arguments: [
    #""%Y-%m-%dT%H:%M:%SZ""#, #""%Y-%m-%d %H:%M:%S""#, #""%a, %d %b %Y %H:%M:%S GMT""#, "%s", "%s000",
  ]) func aCursorThatIsATime(format: String) throws {
    let found = try stamps(
      of: [second, first, first - .seconds(20), first - .days(90)].map { written($0, format) })
    #expect(found.changes == [first, second] && found.holdsPast)
  }

  @Test func aTimeWithNoOffsetIsInTheCursorsZone() throws {
    let found = try stamps(
      of: [written(first, #""%d/%m/%Y %H:%M:%S""#)],
      cursor: "format: '%d/%m/%Y %H:%M:%S', timezone: Asia/Tokyo")
    #expect(found.changes == [first - .hours(9)])
  }

  @Test(arguments: [#""%Y-%m-%d""#, #""%Y-%m-%dT00:00:00Z""#, #""%Y-%m-%dT00:00:00+02:00""#, "%Y%m%d", "1%d"])
  func aDateOrACountIsNone(format: String) throws {
    #expect(try stamps(of: [first, second].map { written($0, format) }).changes == [])
  }

  @Test func aJobThatLeavesRowsOutOrLearnsNothingTakesNone() throws {
    for keys in ["where: id > 0", "every: 5m"] {
      #expect(try stamps(of: [first, second].map { written($0, "%s") }, keys).changes == [])
    }
  }

  @Test(arguments: ["%a, %d %b %Y %H:%M:%S +0200", "%a %b %d %Y %H:%M:%S GMT+0200", "%FT%T+02:00"])
  func aFeedsDatesEvenIfTheyAreNotStoredAndLastModified(spelling: String) throws {
    let format = "%a, %d %b %Y %H:%M:%S +0200"
    let items = [first, second, first + .days(30)].map {
      "<item><guid>\($0.milliseconds)</guid><pubDate>\(written($0 + .hours(2), spelling))</pubDate></item>"
    }
    let (modified, date) = (written(first + .hours(2), format), written(second + .hours(2), format))
    let server = try Server { _ in
      Server.Reply(
        "<rss><channel>\(items.joined())</channel></rss>", headers: ["Last-Modified": modified, "Date": date])
    }
    let found = try Project(from: server.url(), "key: id, columns: [id]").sync().stamps
    #expect(found.changes == [first, second] && found.holdsPast)
    #expect(found.header == Stamps.Header(first, repliedAt: second))
    let file = try Project("jobs: {j: {from: '\(server.url())', file: feed.xml}}")
    #expect(try file.sync().stamps.header == found.header)
  }

  @Test func aTapsReplicationKey() throws {
    let project = try Project(streams: ["t": #""replication_key":"v""#])
    let outcome = try project.tap(
      Singer.schema("t"), [#"{"type":"RECORD","stream":"t","record":{"id":1,"v":"\#(first.iso)"}}"#])
    #expect(outcome.stamps.changes == [first])
  }

  @Test func theCommitsOfABranchButNotThoseThatItMerged() throws {
    let project = try Project(
      "jobs: {j: {from: up, via: git, folder: out}, tag: {from: up, via: git, folder: tag, ref: v1}}")
    func at(_ time: Instant) -> String { "export GIT_COMMITTER_DATE=\(written(time, "%FT%TZ"))" }
    try project.shell(
      """
      set -e; export GIT_CONFIG_GLOBAL=/dev/null; git init -q -b main up; cd up
      git config user.name a; git config user.email a@example.com
      \(at(first)); echo 1 > a; git add a; git commit -qm one; git checkout -qb side
      \(at(first + .hours(1))); git commit -qm two --allow-empty; git checkout -q main
      \(at(second)); git merge -q --no-ff -m three side; git tag v1
      """)
    let found = try project.sync().stamps
    #expect(found.changes == [first, second] && found.holdsPast)
    #expect(try project.sync("tag").stamps == Stamps())
  }
}
