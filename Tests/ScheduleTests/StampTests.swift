import Model
import TestSupport
import Testing

@testable import Schedule

extension Stamps {
  init(changes: [Instant], holdsPast: Bool = false) {
    self.init()
    (self.changes, self.holdsPast) = (changes, holdsPast)
  }
}

@Suite struct LearningFromStamps {
  /// Each day at 14:00:20.
  static let daily = (0..<20).map { time("2025-01-01T14:00:20Z") + .days($0) }

  func replay(_ telling: Simulation.Telling, lag: TimeSpan = .zero, warm: TimeSpan? = nil) -> Simulation {
    Simulation(
      changes: [time("2024-12-31T19:23:41Z")] + Self.daily, every: TimeSpan.minutes(1)...TimeSpan.hours(1),
      zone: .utc, telling: telling, lag: lag, warm: warm)
  }

  @Test(arguments: [Simulation.Telling.latest, .all]) func stampsFindTheMinuteSooner(
    telling: Simulation.Telling
  ) {
    #expect(replay(telling).meanDelay < replay(.none).meanDelay * 0.8)
    #expect(replay(telling).delay(atShare: 0.5) <= .minutes(1))
  }

  @Test func aSourceThatAlwaysSaysNowTeachesWhatOneThatSaysNothingDoes() {
    #expect(replay(.now).delays == replay(.none).delays && replay(.now).polls == replay(.none).polls)
  }

  @Test(arguments: [10, 360, -60]) func stampsThatAreOffDoLittleHarm(minutes: Int64) {
    #expect(replay(.all, lag: .minutes(minutes)).score < replay(.none).score + 0.1)
  }

  @Test func aFirstLoadThatHoldsThePastIsOnTimeFromTheFirstDay() {
    let result = replay(.all, warm: .days(15))
    #expect(result.delays.count == 5 && result.delay(atShare: 1) <= .minutes(1))
  }

  @Test func aPastInTheWrongZoneIsForgottenAtTheFirstChange() {
    #expect(
      replay(.all, lag: .hours(6), warm: .days(18)).rhythm.summary(zone: .utc)?.hasPrefix("no usual") == true)
  }

  /// Polls at the time that it gave would find each change, an hour late, and so seem to bear it out.
  @Test(arguments: [-60, 45, 100]) func aPastThatIsALittleOffIsFoundOut(minutes: Int64) {
    let changes = (0..<55).map { time("2025-01-01T14:20:07Z") + .days($0) }
    let result = Simulation(
      changes: changes, every: TimeSpan.minutes(5)...TimeSpan.hours(6), zone: .utc, telling: .all,
      lag: .minutes(minutes), warm: .hours(717))
    #expect(result.delay(atShare: 0.5) <= .minutes(15) && result.rhythm.firstMinute > changes[29].minute)
  }

  @Test func aLatePushDoesNotUndoAPastThatHasNoUsualTime() {
    var (bench, dice) = (Bench([job("a", every: "1m..1h")]), Dice(seed: 3))
    let past = (1...100).map { _ in bench.now - .minutes(Int64(dice.roll(600...50_000))) }.sorted()
    bench.pass(.zero)
    bench.end("a", .changed, stamps: Stamps(changes: past, holdsPast: true))
    bench.passUntilAlarm()
    bench.end("a", .changed, stamps: Stamps(changes: past + [bench.now - .hours(5)], holdsPast: true))
    #expect(bench.rhythm(of: "a")?.summary(zone: .utc) == "no usual time so far; learned from 33 days")
  }

  @Test func aPastNeedsTwoMinutesOfTheLast60Days() {
    let now = Bench([]).now
    let pasts: [([TimeSpan], Bool)] = [
      ([.days(2), .days(1)], true), ([.days(1)], false), ([.days(61), .days(1)], false),
      ([.days(1), .hours(-1)], false), ([.days(1), .zero], false),
    ]
    for (ages, isLearned) in pasts {
      var bench = Bench([job("a", every: "1m..1h")])
      bench.pass(.zero)
      bench.end("a", .changed, stamps: Stamps(changes: ages.map { now - $0 }, holdsPast: true))
      #expect((bench.rhythm(of: "a")?.summary(zone: .utc) != nil) == isLearned, "\(ages)")
    }
  }

  @Test func aWaitCountsFromTheStartOfARunButIsNeverUnderTheShortest() {
    func wait(afterRunOf duration: TimeSpan) -> TimeSpan {
      var bench = Bench([job("a", every: "1m..1h")])
      bench.pass(.zero)
      bench.pass(duration)
      bench.end("a", .changed)
      return (bench.alarm ?? bench.now) - bench.now
    }
    #expect(wait(afterRunOf: .seconds(90)) + .seconds(90) == wait(afterRunOf: .zero))
    #expect(wait(afterRunOf: .minutes(50)) == .minutes(1))
  }
}

@Suite struct TrustingStamps {
  var trust = StampTrust()
  var now = time("2025-01-01")

  /// A poll an hour after the last, which takes five seconds.
  mutating func admits(age: TimeSpan, repliedAt: TimeSpan? = nil) -> Bool {
    now = now + .hours(1)
    return trust.admits(
      now - age, repliedAt: repliedAt.map { now - $0 }, during: now...now + .seconds(5),
      after: now - .hours(1))
  }

  @Test mutating func oneThatFallsBetweenTwoRunsIsBelievedUnlessItIsTheTimeOfAsking() {
    let verdicts = [
      admits(age: .minutes(20)), admits(age: .seconds(1)), admits(age: .seconds(-3)),
      admits(age: .minutes(3), repliedAt: .minutes(3)), admits(age: .seconds(2)),
    ]
    #expect(verdicts == [true, false, false, false, true] && trust.doubt == 0)
  }

  @Test(arguments: [6, -1]) mutating func aSteadyOffsetIsBelievedAfterTwoThatFit(hours: Int64) {
    let verdicts = (1...4).map { _ in admits(age: .hours(hours) + .minutes(20)) }
    #expect(verdicts == [false, false, false, true])
  }

  @Test mutating func oneThatHasNotMovedSaysNothing() {
    let verdicts = [admits(age: .minutes(20)), admits(age: .minutes(80)), admits(age: .minutes(20))]
    #expect(verdicts == [true, false, true])
  }

  @Test mutating func oneThatMovesWithoutAChangeIsDoubted() {
    trust.note(unchanged: now - .hours(1))
    trust.note(unchanged: now)
    let verdicts = (1...5).map { _ in admits(age: .minutes(20)) }
    #expect(verdicts == [false, false, false, false, true])
  }
}
