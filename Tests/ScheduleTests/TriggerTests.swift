import Model
import Schedule
import TestSupport
import Testing

func time(_ text: String) -> Instant { Instant(iso: text) ?? Instant(milliseconds: 0) }

@Suite struct CronSlots {
  /// Central Europe in 2026.
  static let berlin = Zone {
    (time("2026-03-29T01:00Z")..<time("2026-10-25T01:00Z")).contains($0) ? .hours(2) : .hours(1)
  }

  func slots(_ text: String, from start: String, count: Int, in zone: Zone = .utc) throws -> [String] {
    let cron = try Cron(parsing: text)
    return sequence(first: time(start)) { cron.next(after: $0, in: zone) }.dropFirst().prefix(count).map {
      String($0.iso.prefix(16))
    }
  }

  @Test func halfPastTwoComesExactlyOnceOnBothNights() throws {
    #expect(
      try slots("30 2 * * *", from: "2026-03-28T00:00Z", count: 3, in: CronSlots.berlin) == [
        "2026-03-28T01:30", "2026-03-29T01:00", "2026-03-30T00:30",
      ])
    #expect(
      try slots("30 2 * * *", from: "2026-10-24T12:00Z", count: 2, in: CronSlots.berlin) == [
        "2026-10-25T00:30", "2026-10-26T01:30",
      ])
    #expect(
      try slots("30 2 * * *", from: "2026-10-25T01:10Z", count: 1, in: CronSlots.berlin) == [
        "2026-10-26T01:30"
      ], "also from within the repeated hour")
  }

  @Test(arguments: ["2026-03-29", "2026-10-25"]) func anHourlyJobKeepsItsPaceThroughBoth(night: String) throws
  {
    #expect(
      try slots("15 * * * *", from: night + "T00:00Z", count: 3, in: CronSlots.berlin)
        == ["00", "01", "02"].map { "\(night)T\($0):15" })
  }

  @Test(arguments: [
    ("*/20 9-10 * * mon-fri", ["2026-01-01T09:00", "2026-01-01T09:20"], "2d22h20m"),
    ("0 0 13 * fri", ["2026-01-02T00:00", "2026-01-09T00:00"], "7d"),
    ("0 12 29 feb *", ["2028-02-29T12:00", "2032-02-29T12:00"], "1461d"),
    ("5,50 0 * * sat-sun", ["2026-01-03T00:05", "2026-01-03T00:50"], "5d23h15m"),
    ("@monthly", ["2026-02-01T00:00", "2026-03-01T00:00"], "31d"),
    ("0 0 * * 7", ["2026-01-04T00:00", "2026-01-11T00:00"], "7d"),
  ])
  func fieldsAreReadAsCronReadsThem(text: String, first: [String], longestGap: String) throws {
    #expect(
      try slots(text, from: "2026-01-01T00:00Z", count: 2) == first
        && Cron(parsing: text).longestGap.description == longestGap)
  }

  @Test func aNewJobWaitsAndMissedSlotsGiveOneRun() throws {
    let cron = try Cron(parsing: "0 * * * *")
    let hourly = job("a") { $0.timing = Timing(.cron(cron)) }
    var bench = Bench([hourly])
    #expect(bench.alarm == time("2023-11-14T23:00Z"))
    bench.restart([hourly], after: .hours(5))
    _ = bench.waits(after: [.changed])
    #expect(bench.starts.count == 1 && bench.alarm == time("2023-11-15T04:00Z"))

    _ = bench.waits(after: [.changed])
    bench.now = bench.now - .seconds(2)
    bench.send(.alarmRang)
    #expect(bench.alarm == time("2023-11-15T05:00Z"), "a small step back repeats no slot")
    bench.now = bench.now - .days(365)
    bench.send(.alarmRang)
    #expect(bench.alarm == time("2022-11-15T04:00Z"))
  }
}

@Suite struct Followers {
  static let chain = [
    job("a", every: "1h"), job("b", every: nil, after: ["a"]), job("c", every: nil, after: ["b"]),
  ]

  @Test func runOnAChangeAndOnlyThen() {
    var bench = Bench(Followers.chain)
    bench.pass(.zero)
    bench.end("a", .changed)
    bench.end("b", .unchanged)
    bench.pass(.hours(1))
    bench.end("a", .unchanged)
    #expect(bench.starts.map { "\($0.job) \($0.demand.cause)" } == ["a schedule", "b after", "a schedule"])
  }

  @Test func askedForWithTheirLeaderRunOnceAndAfterIt() {
    var bench = Bench(Followers.chain)
    bench.send(.requested(jobs: [], RunOptions(isFull: true), Ticket(1)))
    for name in ["a", "b", "c"] {
      #expect(Array(bench.running.keys) == [name])
      bench.end(name, .changed)
    }
    #expect(bench.schedule.isIdle && bench.enlisted.count == 3 && bench.answered.count == 3)
  }

  @Test func areWaitedForButDoNotInheritFlags() {
    var bench = Bench(Followers.chain)
    let ticket = bench.request("a", RunOptions(allowsDelete: true))
    bench.end("a", .changed)
    #expect(bench.running["b"]?.tickets == [ticket] && bench.running["b"]?.options == RunOptions())
  }

  @Test func runAgainIfTheirLeaderChangesMeanwhile() {
    var bench = Bench(Followers.chain)
    for _ in 1...3 {
      bench.request("a")
      bench.end("a", .changed)
    }
    for _ in 1...2 { bench.end("b", .unchanged) }
    #expect(bench.starts.count { $0.job == "b" } == 2 && bench.saved["b"]?.isTriggered == false)
  }

  @Test func owedRunsSurvivePauseAndRestart() {
    var bench = Bench(Followers.chain)
    bench.send(.paused(job: "b", true))
    _ = bench.waits(after: [.changed])
    bench.restart(Followers.chain)
    #expect(bench.running.isEmpty)
    bench.send(.paused(job: "b", false))
    #expect(bench.running["b"]?.cause == .after)
  }

  @Test func retryByThemselvesAndKeepTheirBackoff() {
    var bench = Bench(Followers.chain)
    _ = bench.waits(after: [.changed])
    bench.end("b", .failed)
    bench.request("a")
    bench.end("a", .changed)
    #expect(bench.running.isEmpty)
    bench.pass(.minutes(2))
    #expect(bench.running["b"]?.cause == .retry)
  }

  @Test func hearOfAChangeThatWasCommittedJustBeforeACrash() {
    var bench = Bench([
      job("a") { $0.hooks[.change] = .command(.shell("")) }, job("b", every: nil, after: ["a"]),
    ])
    for count in [1, 1] {
      bench.request("a")
      bench.end("a", .unchanged, changeCount: count)
    }
    #expect(bench.fired == [.change] && bench.starts.count { $0.job == "b" } == 1)
  }
}

@Suite struct Watching {
  static let watcher = job("a", every: "1h") { $0.timing.debounce = .seconds(1) }

  @Test(arguments: [(3, 2), (100, 10)]) func waitsForQuietButNotForEver(writes: Int, seconds: Int64) {
    var bench = Bench([Watching.watcher])
    _ = bench.waits(after: [.changed])
    let first = bench.now
    for _ in 0..<writes {
      bench.send(.sourceTouched(job: "a"))
      bench.pass(TimeSpan(milliseconds: 500))
    }
    bench.pass(.seconds(1))
    #expect(
      bench.starts.dropFirst().map(\.at) == [first + .seconds(seconds)]
        && bench.starts[1].demand.cause == .watch)
  }

  @Test func aWriteDuringAPauseIsMadeUpAfterIt() {
    var bench = Bench([Watching.watcher])
    _ = bench.waits(after: [.changed])
    for event in [Schedule.Event.paused(job: "a", true), .sourceTouched(job: "a"), .paused(job: "a", false)] {
      #expect(bench.running.isEmpty)
      bench.send(event)
      bench.pass(.seconds(5))
    }
    #expect(bench.starts.count == 2)
  }

  @Test(arguments: [RunState.changed, .failed]) func aWriteDuringARunBringsAnother(state: RunState) {
    var bench = Bench([Watching.watcher])
    bench.pass(.zero)
    bench.send(.sourceTouched(job: "a"))
    bench.pass(.seconds(5))
    bench.end("a", state)
    #expect(bench.running["a"]?.cause == .watch)
  }
}

@Suite struct Steering {
  @Test func failureFiresOnceAtItsThresholdAndRecoveryEndsIt() {
    var bench = Bench([
      job("a") { job in
        job.alertAfter = 2
        for event in Hook.Event.allCases where event != .ping { job.hooks[event] = .command(.shell("")) }
      }
    ])
    _ = bench.waits(after: [.failed, .unchanged, .failed, .failed, .failed, .cancelled, .changed])
    #expect(bench.fired == [.success, .failure, .change, .success, .recovery])
  }

  @Test func activeHoldsTheShortestIntervalButBackoffWins() {
    var bench = Bench([job("a", every: "1m..5m")])
    _ = bench.waits(after: [.changed, .unchanged, .unchanged])
    bench.send(.activated(jobs: [], until: bench.now + TimeSpan(seconds: 270)))
    bench.end("a", .unchanged)
    #expect(bench.saved["a"]?.reason == "someone is looking")
    #expect(bench.waits(after: [.unchanged, .failed, .changed]) == ["1m", "2m", "1m"])
    _ = bench.waits(after: [.unchanged])
    #expect(bench.saved["a"]?.reason != "someone is looking" && bench.saved["a"]?.activeUntil == nil)
  }

  @Test func aPausedJobRunsOnlyByNameAndOnceWhenResumed() {
    var bench = Bench([job("a")])
    bench.send(.paused(job: "a", true))
    bench.send(.requested(jobs: [], RunOptions(), Ticket(9)))
    bench.pass(.hours(1))
    #expect(bench.starts.isEmpty)
    bench.request("a")
    bench.end("a", .changed)
    bench.pass(.hours(1))
    bench.send(.paused(job: "a", false))
    bench.pass(.zero)
    #expect(bench.starts.count == 2)
  }

  @Test func cancelStopsARunningJobAndPutsOffAWaitingOne() {
    var bench = Bench([job("a"), job("b")], sessions: 1)
    bench.pass(.zero)
    for name in ["b", "a"] { bench.send(.cancelled(job: name, Ticket(1))) }
    bench.end("a", .cancelled)
    #expect(bench.stopped == ["a"] && bench.running.isEmpty && bench.alarm == bench.now + .minutes(1))
  }

  @Test func aReloadTouchesOnlyWhatChanged() {
    var bench = Bench([job("same"), job("gone"), job("edited")])
    bench.pass(.zero)
    bench.send(.configured([job("same"), job("edited") { $0.workSignature = "new" }], remembered: [:]))
    #expect(bench.stopped == ["gone"])
    bench.send(
      .configured([job("same"), job("gone"), job("edited") { $0.workSignature = "new" }], remembered: [:]))
    for name in ["same", "edited"] { bench.end(name, .changed) }
    bench.pass(.zero)
    #expect(bench.overlaps == 0 && bench.starts.map(\.job) == ["same", "gone", "edited", "edited"])
  }
}
