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
    let hours = try #require(result.plan.rhythm.flatMap(Rhythm.init)?.byHour(zone: zone))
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
    #expect(restarted.saved["a"]?.rhythm == bench.saved["a"]?.rhythm)
  }

  @Test func failuresDowntimeAndClockStepsTeachNothing() {
    var bench = Bench([job("a", every: "1m..1h")])
    _ = bench.waits(after: [.changed, .changed])
    let learned = bench.saved["a"]?.rhythm
    _ = bench.waits(after: [.failed])
    #expect(bench.saved["a"]?.rhythm == learned)
    for step in [TimeSpan.days(3650), TimeSpan.days(-7000)] {
      bench.restart([job("a", every: "1m..1h")], after: step)
      _ = bench.waits(after: [.changed])
      #expect(Rhythms.range.contains((bench.alarm ?? bench.now) - bench.now))
      #expect(
        bench.saved["a"]?.rhythm.flatMap(Rhythm.init)?.byHour(zone: .utc)?.allSatisfy { abs($0 - 1) < 0.01 }
          == true)
    }
  }

  @Test func aStateFromAnotherVersionOrADamagedOneIsDropped() throws {
    let good = try #require(
      Simulation(changes: Rhythms.daily(days: 2), every: Rhythms.range, zone: .utc).plan.rhythm)
    #expect(Rhythm(stored: good) != nil)
    let damaged: [[UInt8]] = [[2] + good[1...], Array(good.dropLast()), [1] + good[1...].map { _ in 0xff }]
    for bad in damaged { #expect(Rhythm(stored: bad) == nil) }
  }
}
