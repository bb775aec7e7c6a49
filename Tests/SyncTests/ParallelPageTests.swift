import Model
import OS
import TestSupport
import Testing

@Suite struct PagesAtOnce {
  private static func page(_ ids: some Sequence<Int>, total: Int = 0) -> Server.Reply {
    #"{"total":\#(total),"data":[\#(ids.map { #"{"id":\#($0)}"# }.joined(separator: ","))]}"#
  }

  @Test func thatManyAreUnderWayTogetherAndNoneGoesPastTheTotal() throws {
    let open = Locked((now: 0, most: 0))
    let server = try Server { request in
      let number = Int(request["page"] ?? "") ?? 0
      open.withLock { $0 = ($0.now + 1, max($0.most, $0.now + 1)) }
      if number > 1 { try? eventually("four are under way") { open.withLock { $0.most >= 4 } } }
      open.withLock { $0.now -= 1 }
      return Self.page([number], total: 10)
    }
    let project = try Project(
      from: server.url(), "pages: {by: number, param: page, total: total, parallel: 4}")
    #expect(
      try project.sync().requests == 10 && project.rows() == (1...10).map(String.init)
        && open.withLock { $0.most } == 4)
  }

  /// Pages are of uneven sizes, one may fail, and past the end there may be anything.
  @Test(arguments: 0..<24) func theResultIsThatOfReadingThemInTurn(seed: Int) throws {
    var dice = Dice(seed: seed)
    let (count, isOffset) = (dice.roll(0...40), dice.chance(0.5))
    let (failing, beyond) = (dice.chance(0.3) ? dice.roll(0...12) : -1, dice.pick([200, 400, 404]))
    let server = try Server { request in
      let at = Int(request["at"] ?? "") ?? 0
      let start = isOffset ? at : (at - 1) * 3
      if at == failing { return Server.Reply(status: 403) }
      if start > count + 2 { return Server.Reply(#"{"data":[{"id":-1}]}"#, status: beyond) }
      return Self.page((0..<count).dropFirst(start).prefix(isOffset && at % 5 == 1 ? 2 : 3))
    }
    let results = try [1, dice.roll(2...8)].map { width in
      let project = try Project(
        from: server.url(),
        "records: data, pages: {by: \(isOffset ? "offset" : "number"), param: at, parallel: \(width)}")
      let outcome = try project.sync()
      return [outcome.summary, outcome.complaint] + outcome.warnings + ((try? project.rows()) ?? [])
    }
    #expect(results[0] == results[1])
  }

  @Test func aRowThatIsPushedOntoAPageAlreadyAnsweredIsNotMissed() throws {
    let isThirdAnswered = Locked(false)
    let server = try Server { request in
      let number = Int(request["page"] ?? "") ?? 0
      if number == 2 { try? eventually("the third page is answered") { isThirdAnswered.withLock { $0 } } }
      let first = isThirdAnswered.withLock { $0 } ? 0 : 1
      if number == 3 { isThirdAnswered.withLock { $0 = true } }
      return Self.page((first...6).dropFirst(number * 2 - 2).prefix(2))
    }
    let project = try Project(
      from: server.url(), "key: id, duplicates: last, pages: {by: number, param: page, parallel: 2}")
    #expect(
      try project.sync().state == .changed
        && project.query("SELECT id FROM t ORDER BY id") == (1...6).map(String.init))
  }

  @Test func aFailedReadGoesOnFromItsLastPageAlsoUnderAnotherWidth() throws {
    let server = try Server {
      Int($0["page"] ?? "") ?? 0 < 4 ? Self.page([Int($0["page"] ?? "") ?? 0]) : Server.Reply(status: 403)
    }
    let project = try Project(from: server.url(), "key: id, pages: {by: number, param: page, parallel: 3}")
    #expect(try project.sync().summary == "failed fetch/auth")
    server.answer { Self.page($0["page"] == "4" ? [4] : []) }
    try project.define(from: server.url(), "key: id, pages: {by: number, param: page, parallel: 2}")
    #expect(
      try project.sync().summary == "changed +4 ~0 -0" && !server.requests.contains { $0["page"] == "1" })
  }
}
