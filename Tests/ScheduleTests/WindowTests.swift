import Model
import OS
import Schedule
import TestSupport
import Testing

private func at(_ text: String) -> Instant { Instant(iso: text) ?? Instant(minute: 0) }

private func windowed(
  _ name: String = "a", _ window: String, every: String? = "10m", cron: String? = nil, after: [String] = []
) throws -> Job {
  var made = job(name, every: every, after: after)
  if let cron { made.timing = Timing(.cron(try Cron(parsing: cron))) }
  made.timing.window = try Window(parsing: [window])
  return made
}

/// The bench begins on Tuesday 14 November 2023, at 22:13:20.
@Suite struct Windows {
  @Test(arguments: [
    ("22:00-06:00", "2024-01-01T05:59:59", "2024-01-01T05:59:59"),
    ("22:00-06:00", "2024-01-01T06:00", "2024-01-01T22:00"),
    ("mon-fri 08:00-18:00", "2024-01-05T18:00", "2024-01-08T08:00"),
    ("Monday – Friday, 8:00 - 18:00", "2024-01-06T09:00", "2024-01-08T08:00"),
    ("fri-mon", "2024-01-02T00:00", "2024-01-05T00:00"),
    ("sat 22:00-02:00", "2024-01-07T01:00", "2024-01-07T01:00"),
    ("sat 22:00-02:00", "2024-01-06T01:00", "2024-01-06T22:00"),
    ("tue,thurs 18:00-24:00", "2024-01-03T00:00", "2024-01-04T18:00"),
  ])
  func openWhenTheySay(text: String, from: String, opening: String) throws {
    #expect(try Window(parsing: [text]).opening(from: at(from), in: .utc) == at(opening))
  }

  @Test(arguments: [
    "", "8-18", "08:00", "08:00-08:00", "25:00-06:00", "24:00-06:00", "08:60-09:00", "mo", "mon-",
    "08:00-18:00 mon",
  ])
  func thatAreMalformedAreRefused(text: String) {
    #expect(throws: Window.Malformed.self) { try Window(parsing: [text]) }
  }

  @Test(arguments: [
    ("02:30-04:00", "2026-03-28T12:00Z", "2026-03-29T01:00Z"),
    ("02:00-02:30", "2026-03-28T12:00Z", "2026-03-30T00:00Z"),
    ("08:00-09:00", "2026-10-24T12:00Z", "2026-10-25T07:00Z"),
    ("02:20-04:00", "2026-10-25T01:10Z", "2026-10-25T01:20Z"),
  ])
  func followTheClocks(text: String, from: String, opening: String) throws {
    let berlin = try #require(Zone(named: "Europe/Berlin"))
    #expect(try Window(parsing: [text]).opening(from: at(from), in: berlin) == at(opening))
  }

  @Test(arguments: [
    "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu", "Africa/Casablanca", "Europe/Dublin",
  ])
  func namedZonesAgreeWithLibc(name: String) throws {
    let zone = try #require(Zone(named: name))
    let times = stride(from: 0, to: 3_000_000_000, by: 9_000_001).map { $0 }
    let printed = try shell(
      "printf '@%s\\n' \(times.map(String.init).joined(separator: " ")) | TZ=\(name) date -f - '+%F %T %z %Z %s %-d %a %j'"
    )
    #expect(
      printed.trimmed.lines
        == times.map { zone.format(Instant(milliseconds: Int64($0) * 1000), "%F %T %z %Z %s %-d %a %j") })
  }

  @Test func aFailedBackupIsNotRetriedThroughBusinessHours() throws {
    var backup = try windowed("backup", "03:00-06:00", cron: "0 3 * * *")
    backup.timing.zone = Zone(named: "Asia/Tokyo")
    var bench = Bench([backup])
    _ = bench.waits(after: Array(repeating: .failed, count: 12))
    let times = bench.starts.map { backup.timing.zone?.format($0.at, "%d %R") }
    #expect(
      times == ["03:00", "03:02", "03:06", "03:14", "03:30", "04:00", "04:30", "05:00", "05:30"].map {
        "16 " + $0
      }
        + ["17 03:00", "17 03:30", "17 04:00"])
  }

  @Test func aSlotOutsideIsSkippedAndOneThatWasMissedIsMadeUpAtTheOpening() throws {
    let jobs = [try windowed("a", "mon-fri 08:00-18:00", cron: "30 * * * *")]
    var bench = Bench(jobs)
    #expect(bench.alarm == at("2023-11-15T08:30"))
    bench.restart(jobs, after: .days(1))
    #expect(bench.starts.isEmpty && bench.alarm == at("2023-11-16T08:00"))
    #expect(bench.saved["a"]?.reason == "waiting for its window")
  }

  @Test func onlyARunByHandStartsOutside() throws {
    var follower = try windowed("b", "08:00-09:00", every: nil, after: ["a"])
    follower.timing.debounce = .seconds(1)
    var bench = Bench([try windowed("a", "08:00-09:00", every: "1m..1h"), follower])
    bench.send(.activated(jobs: [], until: bench.now + .hours(1)))
    bench.send(.sourceTouched(job: "b"))
    bench.pass(.minutes(1))
    #expect(bench.starts.isEmpty)
    let ticket = bench.request("a")
    bench.end("a", .changed)
    #expect(bench.starts.map(\.job) == ["a"] && bench.answered == [ticket] && bench.declined == [])
    bench.passUntilAlarm()
    bench.end("a", .unchanged)
    #expect(bench.now == at("2023-11-15T08:00") && bench.starts.map(\.job) == ["a", "a", "b"])
    bench.end("b", .changed)
    #expect(bench.saved["b"]?.dueAt == nil && bench.saved["b"]?.isTriggered == false)
  }

  @Test func oneThatClosesDuringTheWaitForASessionHolds() throws {
    var bench = Bench([job("hog", every: "9d"), try windowed("a", "22:00-22:30")], sessions: 1)
    bench.pass(.hours(1))
    bench.end("hog", .changed)
    #expect(bench.starts.map(\.job) == ["hog"] && bench.alarm == at("2023-11-15T22:00"))
  }

  @Test func aTriggerDuringARunThatOutlastsItIsKept() throws {
    var bench = Bench([job("a", every: "9d"), try windowed("b", "22:00-22:30", every: nil, after: ["a"])])
    bench.pass(.zero)
    bench.end("a", .changed)
    bench.pass(.hours(1))
    bench.request("a")
    bench.end("a", .changed)
    bench.end("b", .changed)
    #expect(bench.running.isEmpty && bench.alarm == at("2023-11-15T22:00"))
  }

  @Test func takingOneAwayEndsTheWait() throws {
    var bench = Bench([try windowed("a", "08:00-09:00")])
    bench.send(.configured([job("a", every: "10m")], remembered: [:]))
    bench.pass(.zero)
    #expect(bench.starts.count == 1)
  }

  @Test(arguments: 1...20) func nothingUnaskedEverStartsOutside(seed: Int) throws {
    var dice = Dice(seed: seed)
    let jobs = try ["a", "b", "c", "d"].map { name in
      var made = try windowed(
        name, dice.pick(["22:00-06:00", "mon-fri 08:00-18:00", "12:00-12:20"]),
        every: dice.pick(["20m", "1m..3h"]),
        cron: dice.chance(0.3) ? "10 * * * *" : nil)
      made.timing.after = name == "a" ? [] : ["a"]
      made.timing.debounce = .seconds(1)
      return made
    }
    var bench = Bench(jobs, sessions: 2)
    for _ in 0..<600 {
      bench.pass(.minutes(Int64(dice.roll(0...40))))
      if dice.chance(0.02) { bench.restart(jobs, after: .hours(Int64(dice.roll(0...9)))) }
      if dice.chance(0.1) { bench.send(.sourceTouched(job: dice.pick(jobs).name)) }
      if dice.chance(0.05) { bench.request(dice.pick(jobs).name) }
      for name in bench.running.keys.sorted() where dice.chance(0.7) {
        bench.end(name, dice.pick([.changed, .unchanged, .failed, .interrupted, .deferred]))
      }
    }
    for made in jobs {
      let unasked = bench.starts.filter { $0.job == made.name && $0.demand.cause != .manual }
      #expect(
        !unasked.isEmpty && unasked.allSatisfy { made.timing.window?.isOpen(at: $0.at, in: .utc) == true })
    }
  }

  @Test(
    arguments: [
      (nil, "2024-01-05T12:00", "30m", "2024-01-05T12:30"),
      (nil, "2024-01-05T17:58", "30m", "2024-01-08T08:20"),
      (nil, "2024-01-05T17:49", "30m", "2024-01-08T08:20"),
      (nil, "2024-01-05T17:58", "10m", "2024-01-08T08:05"),
      ("0 9 * * *", "2024-01-04T09:00", "26h", "2024-01-05T11:00"),
      ("0 9 * * *", "2024-01-05T09:00", "26h", "2024-01-08T11:00"),
    ] as [(String?, String, String, String)])
  func stalenessAllowsForTheWaitAndNoMore(cron: String?, success: String, limit: String, stale: String) throws
  {
    let timing = try windowed("a", "mon-fri 08:00-18:00", cron: cron).timing
    #expect(
      at(success) + timing.stretching(try #require(TimeSpan(parsing: limit)), after: at(success), local: .utc)
        == at(stale))
  }
}
