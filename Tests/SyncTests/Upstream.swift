import HTTP
import Model
import OS
import TestSupport

/// One mutable list for each parent, served in pages. It changes, fails and throttles between any two requests.
final class Upstream: Sendable {
  enum Style: String, CaseIterable, Sendable {
    case whole, link, url, token, tokenAndTotal, headerToken, last, number, offset, numberedLink,
      offsetInToken

    var goesByPosition: Bool { [.number, .offset, .numberedLink, .offsetInToken].contains(self) }

    /// A total that stays the same while one row goes and one comes ends a read early too.
    var letsRowsSlip: Bool { goesByPosition || self == .tokenAndTotal }

    var keys: String {
      switch self {
      case .whole, .numberedLink: ""
      case .link: "pages: {by: link}"
      case .url: "pages: {by: url, path: onward}"
      case .token: "pages: {by: token, path: onward, param: after}"
      case .offsetInToken: "pages: {by: token, path: onward, param: at}"
      case .tokenAndTotal: "pages: {by: token, path: onward, param: after, total: total}"
      case .headerToken: "pages: {by: token, header: X-Onward, param: after}"
      case .last: "pages: {by: last, path: id, param: after}"
      case .number: "pages: {by: number, param: page}"
      case .offset: "pages: {by: offset, param: offset}"
      }
    }
  }

  enum Stamps: String, CaseIterable, Sendable {
    case none, counter, time
  }

  struct State {
    var dice: Dice
    var clock = 0

    /// By `parent,id`.
    var rows: [[Int]: (value: Int, stamp: Int)] = [:]
    var isQuiet = false

    /// What has happened to rows since the run began.
    var touched: Set<[Int]> = []
    var deleted: Set<[Int]> = []

    /// How many reads of each parent this run has begun, and which of them is left alone.
    var reads: [Int: Int] = [:]
    var undisturbedRead = 1

    mutating func mutate(parent: Int) {
      let key = [parent, dice.roll(1...14)]
      clock += 1
      touched.insert(key)
      if rows[key] != nil, dice.chance(0.4) {
        rows[key] = nil
        deleted.insert(key)
      } else {
        // With two values, a row often changes back.
        rows[key] = (1 - (rows[key]?.value ?? 1), clock)
      }
    }
  }

  let state: Locked<State>
  private let style: Style
  private let stamps: Stamps
  private static let pageSize = 3

  init(style: Style, stamps: Stamps, seed: Int) {
    self.style = style
    self.stamps = stamps
    state = Locked(State(dice: Dice(seed: seed)))
  }

  func answer(_ request: Server.Request) -> Server.Reply {
    let parent = Int(request.path.dropFirst()) ?? 0
    let isFirstPage =
      request["after"] == nil && request["page"] ?? "1" == "1" && request["offset"] ?? "0" == "0"
      && request["at"] == nil
    return state.withLock { state in
      if !state.isQuiet {
        let mayChange = isFirstPage || !style.letsRowsSlip || state.reads[parent] != state.undisturbedRead
        if mayChange { for _ in 0..<state.dice.pick([0, 1, 1, 2, 3]) { state.mutate(parent: parent) } }
        if let fault = Upstream.fault(in: &state) { return fault }
      }
      if isFirstPage { state.reads[parent, default: 0] += 1 }
      var reply = page(for: request, of: parent, in: state)
      let tag = "\"\(String(utf8: reply.body).signature)\""
      if request.headers["if-none-match"] == tag { reply = Server.Reply(status: 304) }
      let date = Clock.format(Upstream.time(state.clock), as: "%a, %d %b %Y %T GMT", inUTC: true)
      reply.headers += [("ETag", tag), ("Date", date)]
      return reply
    }
  }

  private static func fault(in state: inout State) -> Server.Reply? {
    if state.dice.chance(0.03) {
      return Server.Reply(
        #"{"rows":[]}"#, status: 202, headers: ["Retry-After": state.dice.pick(["0", "60"])])
    }
    guard state.dice.chance(0.08) else { return nil }
    return state.dice.pick([
      Server.Reply(status: 501), Server.Reply(status: 429, headers: ["Retry-After": "60"]),
    ])
  }

  private static func time(_ clock: Int) -> Instant {
    Instant(milliseconds: 1_700_000_000_000) + .seconds(Int64(clock))
  }

  private func page(for request: Server.Request, of parent: Int, in state: State) -> Server.Reply {
    func stamp(_ clock: Int) -> JSON { stamps == .time ? Upstream.time(clock).json : clock.json }
    let matching = state.rows.filter { key, row in
      key[0] == parent
        && request["since"].map { Int($0).map { row.stamp >= $0 } ?? (Upstream.time(row.stamp).iso >= $0) }
          != false
    }.sorted { $0.key[1] < $1.key[1] }
    let number = Int(request["page"] ?? "") ?? 1
    let offset =
      Int(request["offset"] ?? request["at"]?.filter(\.isNumber) ?? "") ?? (number - 1) * Upstream.pageSize
    let rest = matching.filter { $0.key[1] > Int(request["after"] ?? "") ?? 0 }
      .dropFirst(offset)
    let shown = rest.prefix(style == .whole ? .max : Upstream.pageSize)
    let last = rest.count > shown.count ? shown.last?.key[1] : nil
    let since = request["since"].map { "&since=" + $0.percentEncoded } ?? ""
    let link = last.map { (style == .numberedLink ? "?page=\(number + 1)" : "?after=\($0)") + since }
    let rows = shown.map {
      JSON(["id": $0.key[1], "v": $0.value.value]).adding(
        stamps == .none ? [:] : ["at": stamp($0.value.stamp)])
    }
    let token = last.map { style == .offsetInToken ? "t\(offset + shown.count)" : "\($0)" }
    var body = JSON(["rows": rows, "onward": style == .url ? link : token])
    if style == .tokenAndTotal { body = body.adding(["total": matching.count]) }
    var reply = Server.Reply(body.text)
    if let link, [.link, .numberedLink].contains(style) {
      reply.headers.append(("Link", "<\(link)>; rel=next"))
    }
    if let last, style == .headerToken { reply.headers.append(("X-Onward", String(last))) }
    return reply
  }
}
