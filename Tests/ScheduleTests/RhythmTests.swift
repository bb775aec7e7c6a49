import Glibc
import Model
import Schedule
import TestSupport
import Testing

@Suite struct Rhythms {
  static let range = TimeSpan.minutes(1)...TimeSpan.hours(1)

  /// A change each day, within ten minutes after 14:00.
  static func daily(days: Int) -> [Instant] {
    var dice = Dice(seed: 1)
    return (0..<days).map {
      time("2025-01-01T14:00Z") + .days(Int64($0)) + .seconds(Int64(dice.roll(0...600)))
    }
  }

  @Test func aDailyPublisherIsLearnedAndExplainedInLocalTime() throws {
    let zone = Zone { _ in .hours(2) }
    let result = Simulation(changes: Rhythms.daily(days: 30), every: Rhythms.range, zone: zone)
    #expect(result.score < 0.3 && result.polls < 30 * 24 * 5 / 2)
    #expect(result.plan.reason.hasPrefix("usually changes around 16:"))
    let hours = try #require(result.rhythm.byHour(zone: zone))
    #expect(hours.firstIndex(of: hours.max() ?? 0) == 16)
  }

  @Test func randomChangesCostLittleMoreThanAFixedInterval() {
    var (dice, now) = (Dice(seed: 2), time("2025-01-01"))
    let changes = (0..<600).map { _ in
      now = now + TimeSpan.hours(3) * -log(Double.random(in: 1e-9..<1, using: &dice))
      return now
    }
    #expect((0.9...1.2).contains(Simulation(changes: changes, every: Rhythms.range, zone: .utc).score))
  }

  @Test(arguments: ["1m..5m", "10s..1h", "5m..6h", "90s..150s", "1h..7d"]) func aRangeReachesBothItsBounds(
    every: String
  ) throws {
    let range = try #require(ClosedRange(parsing: every))
    var bench = Bench([job("a", every: every)])
    #expect(
      bench.waits(after: [.changed] + repeatElement(.unchanged, count: 12)).last
        == range.upperBound.description)
    #expect(bench.waits(after: Array(repeating: .changed, count: 14)).last == range.lowerBound.description)
    #expect(bench.saved["a"]?.reason == "changing at every poll")
  }

  @Test func manualRunsInARowDoNotLengthenTheWait() {
    var bench = Bench([job("a", every: "5m..6h")])
    _ = bench.waits(after: [.changed])
    let due = bench.alarm
    for _ in 1...5 {
      bench.request("a")
      bench.end("a", .unchanged)
    }
    #expect(bench.alarm == due)
  }

  @Test func aLongSilenceIsPutIntoWords() {
    var bench = Bench([job("a", every: "1h..6h")])
    _ = bench.waits(after: [.changed, .changed] + repeatElement(.unchanged, count: 90))
    #expect(
      bench.saved["a"]?.reason.wholeMatch(of: #/quiet for \d\d days/#) != nil
        && bench.alarm == bench.now + .hours(6))
  }

  @Test func whatIsLearnedSurvivesARestartAndAnEditedRange() {
    var bench = Bench([job("a", every: "1m..1h")])
    _ = bench.waits(after: [.changed, .changed, .unchanged, .changed])
    var restarted = bench
    restarted.restart([job("a", every: "1m..1h")])
    #expect(restarted.waits(after: [.unchanged, .changed]) == bench.waits(after: [.unchanged, .changed]))
    restarted.restart([job("a", every: "2m..3h")])
    #expect(restarted.rhythms == bench.rhythms)
    _ = restarted.waits(after: [.unchanged])
    #expect(restarted.rhythm(of: "a")?.summary(zone: .utc) != nil)
  }

  @Test func failuresDowntimeAndClockStepsTeachNothing() {
    var bench = Bench([job("a", every: "1m..1h")])
    _ = bench.waits(after: [.changed, .changed])
    let learned = bench.rhythms
    _ = bench.waits(after: [.failed])
    #expect(bench.rhythms == learned)
    for step in [TimeSpan.days(3650), TimeSpan.days(-7000)] {
      bench.restart([job("a", every: "1m..1h")], after: step)
      _ = bench.waits(after: [.changed])
      #expect(Rhythms.range.contains((bench.alarm ?? bench.now) - bench.now))
      #expect(
        bench.rhythm(of: "a")?.byHour(zone: .utc)?.allSatisfy { abs($0 - 1) < 0.01 }
          == true)
    }
  }

  @Test func aStateFromALaterVersionOrADamagedOneIsDropped() {
    let rhythm = Simulation(changes: Rhythms.daily(days: 3), every: Rhythms.range, zone: .utc, telling: .all)
      .rhythm
    let good = rhythm.stored
    #expect(Rhythm(stored: good) == rhythm)
    let damaged: [[UInt8]] = [
      [], [3] + good[1...], Array(good.dropLast()), [2] + good[1...].map { _ in 0xff },
    ]
    for bad in damaged { #expect(Rhythm(stored: bad) == nil) }
  }

  @Test func aStateOfVersion1GoesOnSteering() throws {
    let learned = Simulation(changes: Rhythms.daily(days: 20), every: Rhythms.range, zone: .utc).rhythm.stored
    // Its eight scalars, and the observed and expected bins of its six tables.
    let old =
      [1] + learned[1..<65] + learned[273...].prefix(4 * 429) + learned[(273 + 4 * 1965)...].prefix(4 * 429)
    var bench = Bench([job("a", every: "1m..1h") { $0.sourceSignature = "s" }])
    bench.now = time("2025-01-20T15:00Z")
    _ = bench.waits(after: [.changed])
    bench.rhythms["a"] = Array(old)
    while bench.now < time("2025-01-21T15:00Z") { _ = bench.waits(after: [.unchanged]) }
    func polls(from start: String) -> Int {
      bench.starts.count { (time(start)...time(start) + .minutes(20)).contains($0.at) }
    }
    #expect(polls(from: "2025-01-21T13:55Z") >= 3 && polls(from: "2025-01-21T02:55Z") <= 1)
    #expect(bench.rhythm(of: "a")?.summary(zone: .utc)?.hasPrefix("usually changes around 14:") == true)
  }

  @Test func noStoredValueLeadsOutOfTheRange() {
    var dice = Dice(seed: 4)
    var bench = Bench([job("a", every: "1m..1h")])
    _ = bench.waits(after: [.changed, .changed, .unchanged])
    let good = bench.rhythms["a"] ?? []
    for scalar in 0..<34 {
      for value in [0, -1e14, 9e9, 9e14, 1e-300] {
        var (copy, bytes) = (bench, good)
        withUnsafeBytes(of: value) { bytes[1 + 8 * scalar..<9 + 8 * scalar] = $0.map { $0 }[...] }
        for _ in 0..<200 { bytes[276 + 4 * dice.roll(0...4200)] = 0x4d }
        copy.rhythms["a"] = bytes
        _ = Rhythm(stored: bytes)?.summary(zone: .utc)
        copy.passUntilAlarm()
        copy.end("a", .changed, stamps: Stamps(changes: [copy.now - .seconds(20)]))
        _ = copy.waits(after: [.changed])
        #expect(Rhythms.range.contains((copy.alarm ?? copy.now) - copy.now))
      }
    }
  }

  @Test func anEditedSourceStartsAfreshAndAnyOtherEditDoesNot() {
    func edited(source: String, work: String) -> Job {
      job("a", every: "1m..1h") { ($0.sourceSignature, $0.workSignature) = (source, work) }
    }
    var bench = Bench([edited(source: "one", work: "1")])
    _ = bench.waits(after: [.changed, .changed])
    bench.restart([edited(source: "one", work: "2")])
    _ = bench.waits(after: [.changed])
    #expect(bench.rhythm(of: "a")?.summary(zone: .utc) != nil)

    // The run that is under way still reads the old source.
    bench.passUntilAlarm()
    bench.send(.configured([edited(source: "two", work: "3")], remembered: [:]))
    bench.end("a", .changed)
    #expect(bench.rhythm(of: "a")?.steers(edited(source: "two", work: "3")) == false)
    _ = bench.waits(after: [.failed, .changed])
    #expect(bench.rhythm(of: "a")?.summary(zone: .utc) == nil)
    #expect(bench.saved["a"]?.reason == "still learning its rhythm")
  }
}

@Suite struct UsualTimes {
  func summary(of changes: [Instant], telling: Simulation.Telling = .all) -> String {
    Simulation(changes: changes, every: Rhythms.range, zone: .utc, telling: telling).rhythm.summary(
      zone: .utc) ?? ""
  }

  @Test(arguments: [Simulation.Telling.none, .all]) func needSeveralDays(telling: Simulation.Telling) {
    for days in 2...4 {
      let result = Simulation(
        changes: Rhythms.daily(days: days), every: Rhythms.range, zone: .utc, telling: telling)
      #expect(!result.plan.reason.contains("usually"))
      #expect(result.rhythm.summary(zone: .utc)?.hasPrefix("no usual time so far") == true)
    }
    #expect(summary(of: Rhythms.daily(days: 14), telling: telling).hasPrefix("usually changes around 14:0"))
  }

  @Test func aDailySourceIsNeverCalledHourly() {
    let learned = Simulation(
      changes: LearningFromStamps.daily, every: Rhythms.range, zone: .utc, telling: .all)
    var bench = Bench([job("a", every: "1m..1h")])
    bench.now = time("2025-01-20T14:30Z")
    _ = bench.waits(after: [.changed])
    bench.rhythms["a"] = learned.rhythm.stored
    var reasons = Set<String>()
    while bench.now < time("2025-01-21T15:00Z") {
      _ = bench.waits(after: [.unchanged])
      reasons.insert(bench.saved["a"]?.reason ?? "")
    }
    #expect(reasons.filter { $0.hasPrefix("usually") } == ["usually changes around 14:00"])
  }

  @Test func oneBurstIsNone() {
    let burst = (0..<30).map { time("2025-01-09T14:00Z") + .minutes($0) }
    #expect(summary(of: [time("2025-01-01")] + burst) == "no usual time so far; learned from 8 days")
  }

  @Test(arguments: [1, 4, 24]) func randomChangesHaveNone(perDay: Int) {
    var (dice, now) = (Dice(seed: perDay), time("2025-01-01"))
    var changes: [Instant] = []
    while now < time("2025-01-20") {
      now = now + TimeSpan.days(1) * (-log(Double.random(in: 1e-9..<1, using: &dice)) / Double(perDay))
      changes.append(now)
    }
    #expect(
      [summary(of: changes), summary(of: changes, telling: .none)].allSatisfy {
        $0.hasPrefix("no usual time")
      })
  }

  @Test func mayBeWithinTheHourOrSeveralADay() {
    let start = time("2025-01-01T06:17:10Z")
    #expect(
      summary(of: (0..<48).map { start + .hours($0) }).hasPrefix("usually changes at :17 past the hour;"))
    #expect(
      summary(of: (0..<20).map { start + .hours(12 * $0) }).hasPrefix(
        "usually changes around 06:15 and 18:15;"))
  }
}
