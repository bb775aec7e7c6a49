import Model
import Schedule
import TestSupport
import Testing

/// The patience with a crowd, and a moment for its run to stop.
private let bound = TimeSpan(milliseconds: 3100)

private func many(
  _ count: Int, _ prefix: String, origin: String?, database: String = "data.db", every: String = "1s"
)
  -> [Job]
{
  (1...count).map { tableJob("\(prefix)\($0)", origin: origin, database: database, every: every) }
}

@Suite struct OneOrigin {
  @Test func sixStallingSourcesLeaveAThousandHealthyOnesASession() {
    var area = Neighbourhood(many(6, "dead", origin: "a") + many(1000, "well", origin: "b", every: "1h")) {
      job, _ in
      job.hasPrefix("dead") ? .stalls : .quick
    }
    area.pass(.seconds(11))
    #expect(area.ended.count == 1000 && area.bench.yielded.isEmpty)
  }

  @Test(arguments: ["1s", "20s", "5m"], [TimeSpan.seconds(60), .hours(1)])
  func aJobElsewhereIsNeverLateByMuch(every: String, stall: TimeSpan) {
    let healthy = tableJob("well", origin: "b", every: every)
    var area = Neighbourhood(many(50, "dead", origin: "a") + [healthy]) { job, elapsed in
      job != "well" && elapsed > .seconds(45) ? .fails(after: stall) : .quick
    }
    area.pass(.minutes(20))
    #expect(area.longestWait(of: "well") <= bound && area.waits(of: "well").count >= 4)
    #expect(area.mostAtOnce == 3 && area.bench.overlaps == 0)
  }

  @Test(arguments: [nil, "1h", "1s"]) func aHealthyOriginGetsEverySession(neighbour: String?) {
    let others = neighbour.map { [tableJob("other", origin: "b", every: $0)] } ?? []
    var area = Neighbourhood(many(90, "busy", origin: "a", every: "1h") + others) { job, _ in
      job == "other" ? .quick : .succeeds(in: .seconds(1))
    }
    area.pass(.seconds(32))
    #expect(area.ended.count { $0.job != "other" } == 90 && area.bench.yielded.isEmpty)
  }

  @Test func aLongRunIsStoppedOnceAndThenKeepsOffTheLastSession() {
    let jobs = many(3, "long", origin: "a", every: "1h") + [tableJob("well", origin: "b", every: "1m")]
    var area = Neighbourhood(jobs) { job, _ in job == "well" ? .quick : .succeeds(in: .minutes(10)) }
    area.pass(.hours(6))
    #expect(area.bench.yielded == ["long3"] && area.longestWait(of: "well") <= bound)
    #expect(area.ended.count { $0.job == "long3" && $0.state.isSuccess } >= 4)
  }

  @Test func aRunThatMadeWayGetsTheSessionBackIfNobodyIsDueSoon() {
    let jobs = many(3, "long", origin: "a", every: "1h") + [tableJob("well", origin: "b", every: "1h")]
    var area = Neighbourhood(jobs) { job, _ in job == "well" ? .quick : .succeeds(in: .minutes(10)) }
    for round in 1...3 {
      area.pass(.seconds(30))
      area.bench.request("well")
      area.pass(.seconds(4))
      #expect(area.bench.answered.count == round && area.bench.running.count == 3)
    }
    #expect(area.bench.yielded == ["long3", "long2", "long1"])
  }

  @Test func quickJobsStillGetPastTwoLongRunsOfTheirOwnOrigin() {
    let jobs = many(2, "long", origin: "a") + many(5, "quick", origin: "a") + [tableJob("other", origin: "b")]
    var area = Neighbourhood(jobs) { job, _ in job.hasPrefix("long") ? .succeeds(in: .hours(1)) : .quick }
    area.pass(.minutes(2))
    #expect(area.longestWait(of: "quick") <= .seconds(32) && area.waits(of: "quick").count > 400)
  }

  @Test func whoeverAskedForARunThatYieldsGetsItsSecondTry() {
    var area = Neighbourhood(many(3, "long", origin: "a") + [tableJob("well", origin: "b")], usesTimer: false)
    {
      job, _ in job == "well" ? .quick : .succeeds(in: .minutes(1))
    }
    let tickets = ["long1", "long2", "long3", "well"].map { area.bench.request($0) }
    area.pass(.seconds(4))
    #expect(area.bench.answered == [tickets[3]] && area.bench.yielded == ["long3"])
    area.pass(.minutes(1))
    #expect(area.bench.answered == [tickets[3]] + tickets[..<3] && area.bench.schedule.isIdle)
  }

  @Test(arguments: [
    ("https://User:pw@Example.com:8/a?b", "https://example.com:8"), ("${BASE}/a", "$BASE"),
    ("me@host:/srv", "host"),
    ("s3:bucket/a", "s3"), ("{url}", "{url}"), ("data/a:b.csv", nil), ("file:///a", nil),
    ("${date:%F}.csv", nil),
  ]) func isToldFromTheAddress(address: String, origin: String?) throws {
    #expect(try Template(parsing: address).origin == origin)
  }
}

@Suite struct SeveralOrigins {
  func spread(_ count: Int, _ prefix: String) -> [Job] {
    (1...count).map { tableJob("\(prefix)\($0)", origin: "host\($0)") }
  }

  @Test func aStallBesideAnOriginThatIsDownHoldsNobodyUp() {
    let jobs =
      many(6, "dead", origin: "a") + many(5, "flaky", origin: "c") + [tableJob("well", origin: "b")]
    var area = Neighbourhood(jobs) { job, elapsed in
      job.hasPrefix("dead") && elapsed > .seconds(40) || job == "flaky1" && elapsed > .seconds(50)
        ? .stalls : .quick
    }
    area.pass(.minutes(4))
    #expect(area.longestWait(of: "well") <= bound)
    #expect(area.ended.contains { $0 == ("flaky1", .failed) }, "its fault still shows")
  }

  @Test(arguments: [3, 4, 12]) func thatAllStallCostOthersOnePatienceEachAndThenFail(count: Int) {
    var area = Neighbourhood(spread(count, "dead") + [tableJob("well", origin: "b")]) { job, elapsed in
      job != "well" && elapsed > .seconds(45) ? .stalls : .quick
    }
    area.pass(.minutes(10))
    #expect(area.longestWait(of: "well") <= bound * Double(count - 2))
    #expect(area.bench.yielded.count == count - 2)
    #expect(Set(area.ended.filter { $0.state == .failed }.map(\.job)).count == count)
  }

  @Test func thatAreAlwaysSlowAreNeverStopped() {
    var area = Neighbourhood(spread(5, "slow") + [tableJob("well", origin: "b")]) { job, _ in
      job == "well" ? .quick : .thinks(for: .seconds(20))
    }
    area.pass(.minutes(20))
    #expect(area.bench.yielded.isEmpty && area.ended.count { $0.job != "well" } > 150)
  }

  @Test func thatAreSendingAreNeverStopped() {
    var area = Neighbourhood(spread(3, "long") + [tableJob("well", origin: "b")]) { job, elapsed in
      job != "well" && elapsed > .seconds(45) ? .succeeds(in: .minutes(5)) : .quick
    }
    area.pass(.minutes(20))
    #expect(area.bench.yielded.isEmpty && area.longestWait(of: "well") > .minutes(4))
  }

  @Test(arguments: [3, 4, 8], [1, 10]) func thatTurnSlowAreStoppedOnceAtMost(count: Int, pages: Int) {
    var area = Neighbourhood(spread(count, "slow") + [tableJob("well", origin: "b")]) { job, elapsed in
      job != "well" && elapsed > .seconds(45) ? .thinks(for: .seconds(7), pages: pages) : .quick
    }
    area.pass(.seconds(50))
    let before = area.ended.count
    area.pass(.minutes(6))
    #expect(!area.bench.yielded.isEmpty && Set(area.bench.yielded).count == area.bench.yielded.count)
    #expect(Set(area.ended[before...].filter(\.state.isSuccess).map(\.job)).count == count + 1)
  }

  @Test func areNotStoppedForOneAnothersJobs() {
    let jobs = many(4, "a", origin: "a") + many(4, "b", origin: "b")
    var area = Neighbourhood(jobs.enumerated().sorted { $0.offset % 4 < $1.offset % 4 }.map(\.element)) {
      _, elapsed in elapsed > .seconds(45) ? .stalls : .quick
    }
    area.pass(.seconds(100))
    #expect(area.bench.yielded.isEmpty && area.bench.running.count == 3)
  }

  @Test(arguments: 1...10) func neverKeepEachOtherFromEnding(seed: Int) {
    var dice = Dice(seed: seed)
    let troubled = (0..<dice.roll(3...12)).map {
      tableJob("bad\($0)", origin: "host\(dice.roll(1...6))", every: dice.pick(["3s", "7s", "40s"]))
    }
    let sessions = dice.roll(2...4)
    var area = Neighbourhood(troubled + [tableJob("well", origin: "b", every: "10s")], sessions: sessions) {
      job, _ in
      if job == "well" || dice.chance(0.4) { return .quick }
      let span = TimeSpan(milliseconds: Int64(dice.roll(1...dice.pick([4000, 60_000]))))
      return dice.chance(0.5) ? .fails(after: span) : .thinks(for: span, pages: dice.roll(1...3))
    }
    for _ in 1...2 {
      let before = area.ended.count
      area.pass(.minutes(20))
      let finished = area.ended[before...].filter { $0.state != .interrupted }
      #expect(Set(finished.map(\.job)).count == troubled.count + 1, "\(sessions) sessions")
    }
    #expect(area.mostAtOnce <= sessions && area.bench.overlaps == 0)
  }
}

@Suite struct OneDatabase {
  @Test(arguments: ["a", "b", nil]) func aLockedOneLetsAJobOnAnotherKeepItsInterval(origin: String?) {
    let jobs = many(6, "locked", origin: origin) + [tableJob("well", origin: "b", database: "other.db")]
    var area = Neighbourhood(jobs) { job, elapsed in
      job != "well" && elapsed > .seconds(5) ? .isLockedOut : .quick
    }
    area.pass(.minutes(5))
    #expect(area.longestWait(of: "well") <= TimeSpan(milliseconds: 600))
    #expect(Set(area.ended.filter { $0.state == .failed }.map(\.job)).count == 6)
  }

  @Test func aCommandIsNeverStoppedToFreeASession() {
    let jobs =
      many(3, "locked", origin: nil, every: "1h") + [tableJob("well", origin: "b", database: "other.db")]
    var area = Neighbourhood(jobs, usesTimer: false) { job, _ in job == "well" ? .quick : .isLockedOut }
    for job in jobs { area.bench.request(job.name) }
    area.pass(.seconds(20))
    #expect(area.bench.yielded.isEmpty && area.bench.answered.count == 4)
  }

  @Test func twoLongRunsIntoOneDontKeepItsOtherJobsOut() {
    let jobs = [
      tableJob("long1", origin: "a"), tableJob("long2", origin: "b"), tableJob("same", origin: "c"),
      tableJob("command", origin: nil), tableJob("other", origin: "d", database: "other.db"),
    ]
    var area = Neighbourhood(jobs) { job, _ in job.hasPrefix("long") ? .succeeds(in: .hours(1)) : .quick }
    area.pass(.minutes(1))
    #expect(area.longestWait(of: "same") < .seconds(1) && area.longestWait(of: "command") < .seconds(1))
  }
}

@Suite struct JobsThatFailedLastTime {
  @Test(arguments: [true, false]) func leaveASession(areCommands: Bool) {
    let dead = (1...6).map { tableJob("dead\($0)", origin: areCommands ? nil : "host\($0)") }
    var area = Neighbourhood(dead + [tableJob("well", origin: "b")]) { job, _ in
      job == "well" ? .quick : .stalls
    }
    area.pass(.seconds(130))
    let before = area.waits(of: "well").count
    area.pass(.minutes(30))
    #expect(
      area.waits(of: "well")[before...].allSatisfy { $0 == .zero } && area.waits(of: "well").count > 1700)
    #expect(Set(area.ended.suffix(400).map(\.job)).count == 7, "they all get their turns")
  }

  @Test func getEverySessionIfThereAreNoOthers() {
    var area = Neighbourhood(many(6, "dead", origin: "a")) { _, _ in .stalls }
    area.pass(.minutes(10))
    #expect(area.bench.running.count == 3 && area.bench.yielded.isEmpty)
  }

  @Test func oneElsewhereDoesntWaitForAllOfADeadOrigin() {
    let jobs =
      many(40, "dead", origin: "a") + [tableJob("flaky", origin: "c"), tableJob("well", origin: "b")]
    var area = Neighbourhood(jobs) { job, elapsed in
      job.hasPrefix("dead") || (job == "flaky" && elapsed > .minutes(25)) ? .stalls : .quick
    }
    area.pass(.minutes(45))
    #expect(
      area.longestWait(of: "flaky") <= .seconds(61) && area.ended.count { $0 == ("flaky", .failed) } > 5)
  }

  @Test func oneThatIsAskedForStartsAtOnce() {
    let jobs = many(3, "dead", origin: nil) + [tableJob("well", origin: "b")]
    var area = Neighbourhood(jobs) { job, _ in job == "well" ? .quick : .stalls }
    area.pass(.seconds(150))
    let held = area.bench.schedule.waitingForSession.keys.first ?? ""
    area.bench.request(held)
    #expect(held.hasPrefix("dead") && area.bench.running[held]?.cause == .manual)
  }
}

/// Two long runs elsewhere leave one session, so no crowd ever has them all.
@Suite struct TheOnlySessionLeft {
  func area(bad: Int, conduct: Neighbourhood.Conduct) -> Neighbourhood {
    let jobs =
      (1...2).map { tableJob("long\($0)", origin: "host\($0)") }
      + many(bad, "bad", origin: "a", database: "bad.db")
      + many(20, "well", origin: "b")
    var area = Neighbourhood(jobs) { job, _ in
      job.hasPrefix("long") ? .succeeds(in: .hours(1)) : job.hasPrefix("bad") ? conduct : .quick
    }
    area.pass(.minutes(3))
    return area
  }

  @Test(arguments: [1, 6, 100]) func costsAnyNumberOfOthersOneWaitForALock(locked: Int) {
    #expect(area(bad: locked, conduct: .isLockedOut).longestWait(of: "well") <= TimeSpan(milliseconds: 2300))
  }

  @Test func costsThemOneQuickFailureOnALock() {
    let area = area(bad: 100, conduct: .findsALock)
    #expect(area.longestWait(of: "well") <= TimeSpan(milliseconds: 400))
    #expect(Set(area.ended.filter { $0.state == .failed }.map(\.job)).count == 100)
  }

  @Test func costsThemOneSlowFailureOfAnOrigin() {
    let area = area(bad: 15, conduct: .fails(after: .seconds(10)))
    #expect(area.longestWait(of: "well") <= TimeSpan(milliseconds: 10300))
    #expect(Set(area.ended.filter { $0.state == .failed }.map(\.job)).count == 15)
  }
}

@Test(arguments: 1...10) func whateverOneOriginAndOneDatabaseDoOthersWaitABoundedTime(seed: Int) {
  var dice = Dice(seed: seed)
  let paces = ["1s", "7s", "40s", "3m"]
  let troubled =
    (0..<dice.roll(0...12)).map {
      tableJob("a\($0)", origin: "a", database: dice.pick(["1", "2"]), every: dice.pick(paces))
    }
    + (0..<dice.roll(0...8)).map {
      tableJob("l\($0)", origin: dice.pick(["b", "c"]), database: "locked", every: dice.pick(paces))
    }
  let healthy = (0..<dice.roll(1...4)).map {
    tableJob("well\($0)", origin: "b", database: "1", every: dice.pick(paces))
  }
  let (jobs, sessions) = ((troubled + healthy).shuffled(using: &dice), dice.roll(2...4))
  var area = Neighbourhood(jobs, sessions: sessions) { job, _ in
    if job.hasPrefix("well") || dice.chance(0.3) { return .quick }
    let span = TimeSpan(milliseconds: Int64(dice.roll(1...dice.pick([2000, 60_000, 600_000]))))
    return job.hasPrefix("l") ? .isLockedOut : dice.chance(0.5) ? .fails(after: span) : .succeeds(in: span)
  }
  area.pass(.minutes(30))
  #expect(area.longestWait(of: "well") <= .seconds(10), "\(sessions) sessions")
  #expect(area.mostAtOnce <= sessions && area.bench.overlaps == 0)
  area.conduct = { _, _ in .quick }
  area.pass(.minutes(15))
  #expect(jobs.allSatisfy { area.bench.saved[$0.name]?.lastState == .unchanged }, "nobody starves")
}

@Suite struct TurnsOfHooks {
  func entry(_ job: String, _ number: Int) -> HookLines.Entry {
    HookLines.Entry(HookCall(job: job, event: .change, run: number, payload: "\(job)\(number)"))
  }

  @Test func jobsTakeTurnsAndEachKeepsItsOrder() {
    var lines = HookLines()
    for number in 1...3 { lines.add(entry("a", number), to: .commands) }
    var order = [lines.start(.commands)?.call.payload]
    for next in [entry("b", 1), entry("b", 2), entry("c", 1)] { lines.add(next, to: .commands) }
    #expect(lines.start(.commands) == nil, "one at a time")
    for _ in 1...5 {
      lines.end(.commands)
      order.append(lines.start(.commands)?.call.payload)
    }
    lines.end(.commands)
    #expect(order == ["a1", "b1", "c1", "a2", "b2", "a3"] && lines.isIdle)
  }

  @Test func postsWaitOnlyForTheirOwnOrigin() {
    let hooks: [Hook] =
      [.command(.shell("x"))]
      + ["https://a/1", "https://b/1", "https://a/2"].map { .post(Template(literal: $0)) }
    var lines = HookLines()
    let started = hooks.enumerated().map { number, hook in
      lines.add(entry("job", number), to: HookLines.Line(of: hook))
      return lines.start(HookLines.Line(of: hook)) != nil
    }
    #expect(started == [true, true, true, false] && lines.calls.count == 4)
  }

  @Test func aFullBacklogTakesOnlyWhatIsNew() {
    var lines = HookLines()
    for number in 1...1000 { lines.add(entry("a", number), to: .commands) }
    #expect(!lines.hasRoom(for: .change, of: "a"))
    #expect(lines.hasRoom(for: .failure, of: "a") && lines.hasRoom(for: .change, of: "b"))
  }
}

@Suite struct Pings {
  @Test func onlyTheLatestWaitForASlowServer() {
    var lines = HookLines()
    let outdated = [1, 2, 2, 3, 4, 5, 6].compactMap { number in
      lines.add(HookLines.Entry(HookCall(job: "a", event: .ping, run: number, payload: "")), to: .commands)?
        .call.run
    }
    #expect(outdated == [2, 1, 2] && lines.calls.map(\.run) == [3, 4, 5, 6])
  }
}
