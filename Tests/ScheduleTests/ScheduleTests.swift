import Model
import Schedule
import TestSupport
import Testing

@Suite struct Intervals {
  @Test func aNewJobRunsAtOnceAndAFixedWaitCountsFromTheEnd() {
    var bench = Bench([job("a", every: "1m")])
    bench.pass(.seconds(45))
    #expect(bench.starts.map(\.demand.cause) == [.schedule])
    bench.end("a", .changed)
    #expect(bench.alarm == bench.now + .minutes(1))
  }

  @Test func aShortRangeGrowsByHalfAndFallsBackOnAChange() {
    var bench = Bench([job("a", every: "8s..30s")])
    #expect(
      bench.waits(after: [.changed, .unchanged, .unchanged, .unchanged, .unchanged, .unchanged, .changed])
        == ["8s", "12s", "18s", "27s", "30s", "30s", "8s"])
  }

  @Test func adaptiveJobsThatAreNearlyDueShareAWakeUp() {
    var bench = Bench([job("fixed", every: "89s"), job("range", every: "1m..2m"), job("later", every: "90s")])
    bench.pass(.zero)
    bench.end("range", .changed)
    bench.request("range")
    for name in ["fixed", "range", "later"] { bench.end(name, .unchanged) }
    bench.pass(.seconds(89))
    #expect(bench.running.keys.sorted() == ["fixed", "range"])
  }
}

@Suite struct Backoff {
  @Test func doublesUpToItsCapAndASuccessResetsIt() {
    var bench = Bench([job("a", every: "10s", backoff: "5s..1m")])
    let states: [RunState] = [.failed, .failed, .failed, .failed, .failed, .failed, .unchanged, .failed]
    #expect(bench.waits(after: states) == ["5s", "10s", "20s", "40s", "1m", "1m", "10s", "5s"])
    #expect(bench.starts.map(\.demand.cause) == [.schedule] + repeatElement(.retry, count: 6) + [.schedule])
  }

  @Test func jitterTakesOffAFifthAtMost() {
    var bench = Bench([job("a", backoff: "10s..20s")])
    #expect(bench.waits(after: [.failed, .failed, .failed], jitter: 1) == ["8s", "16s", "16s"])
  }

  @Test func neverGivesUpOrOverflows() {
    var bench = Bench([job("a")])
    #expect(bench.waits(after: Array(repeating: .failed, count: 3000)).last == "30m")
    #expect(bench.saved["a"]?.reason == "backing off after 3,000 failures")
  }

  @Test func isNotOverwrittenByTheNextTick() {
    var bench = Bench([job("a", every: "1s", backoff: "10m")])
    _ = bench.waits(after: [.failed])
    for _ in 0..<599 {
      bench.pass(.seconds(1))
      bench.send(.alarmRang)
    }
    #expect(bench.starts.count == 1)
    bench.pass(.seconds(1))
    #expect(bench.starts.count == 2)
  }

  @Test func aDeferredJobWaitsExactlyAsLongAsItWasTold() {
    var bench = Bench([job("a", every: "1s..2s")])
    bench.pass(.zero)
    var outcome = Outcome(.deferred)
    outcome.resumeAt = bench.now + .hours(1)
    bench.send(.runEnded(job: "a", outcome, jitter: 1))
    bench.restart([job("a", every: "1s..3s")], after: .minutes(1))
    #expect(bench.alarm == outcome.resumeAt && bench.saved["a"]?.failures == 0)
  }

  @Test func onlyFailuresCount() {
    var bench = Bench([job("a")])
    _ = bench.waits(after: [.failed, .cancelled, .interrupted])
    #expect(bench.saved["a"]?.failures == 1)
  }
}

@Suite struct Restarts {
  @Test func dueTimesAndFailuresSurvive() {
    var bench = Bench([job("a", backoff: "1m..1h")])
    _ = bench.waits(after: [.failed, .failed], jitter: 0.5)
    let due = bench.alarm
    bench.restart([job("a", backoff: "1m..1h")], after: .seconds(30))
    #expect(bench.alarm == due)
    #expect(bench.waits(after: [.failed]) == ["4m"])
  }

  @Test(arguments: [TimeSpan.minutes(5), .hours(8)]) func missedRunsCollapseIntoOne(downtime: TimeSpan) {
    var bench = Bench([job("a")])
    _ = bench.waits(after: [.changed])
    bench.restart([job("a")], after: downtime)
    #expect(bench.waits(after: [.changed]) == ["1m"])
    #expect(bench.starts.count == 2)
  }

  @Test func afterSleepThereIsOneRun() {
    var bench = Bench([job("a")])
    _ = bench.waits(after: [.changed])
    bench.now = bench.now + .hours(8)
    #expect(bench.waits(after: [.changed]) == ["1m"])
    #expect(bench.starts.count == 2)
  }

  @Test(arguments: [true, false]) func aClockThatStepsBackDelaysNoJobBeyondItsLongestWait(restarts: Bool) {
    var bench = Bench([job("a", every: "1m..2m")])
    _ = bench.waits(after: [.changed])
    bench.now = bench.now - .days(365)
    if restarts { bench.restart([job("a", every: "1m..2m")]) } else { bench.send(.alarmRang) }
    #expect(bench.alarm == bench.now + .minutes(1))
  }

  @Test(arguments: [("10s", 10), ("2h", 7200)]) func aChangedIntervalRearmsTheTimer(
    every: String, seconds: Int64
  ) {
    var bench = Bench([job("a", every: "1h")])
    _ = bench.waits(after: [.changed])
    let ended = bench.now
    bench.restart([job("a", every: every)], after: .seconds(1))
    #expect(bench.alarm == ended + .seconds(seconds))
  }
}

@Suite struct Requests {
  @Test func forAWaitingJobShareItsRunAndGoFirst() {
    var bench = Bench([job("a"), job("b"), job("c")], sessions: 1)
    bench.pass(.zero)
    let tickets = [bench.request("c"), bench.request("c")]
    bench.end("a", .changed)
    #expect(bench.running["c"]?.cause == .manual)
    bench.end("c", .changed)
    bench.end("b", .changed)
    #expect(bench.answered == tickets)
    #expect(bench.starts.map(\.job) == ["a", "c", "b"])
  }

  @Test func forARunningJobShareOneFurtherRunPerSetOfFlags() {
    var bench = Bench([job("a")])
    bench.pass(.zero)
    let tickets = [bench.request("a"), bench.request("a", RunOptions(isFull: true)), bench.request("a")]
    bench.end("a", .changed)
    #expect(bench.answered.isEmpty)
    bench.end("a", .unchanged)
    bench.end("a", .unchanged)
    #expect(bench.answered == [tickets[0], tickets[2], tickets[1]])
    #expect(bench.starts.count == 3 && bench.running.isEmpty)
  }

  @Test func aDryRunLeavesThePlanAlone() {
    var bench = Bench([job("a")])
    _ = bench.waits(after: [.failed])
    let before = (bench.saved, bench.alarm)
    bench.request("a", RunOptions(isDry: true))
    bench.end("a", .changed)
    #expect((bench.saved, bench.alarm) == before)
  }

  @Test func shutdownDeclinesTheWaitingAndFinishesAfterTheRunning() {
    var bench = Bench([job("a"), job("b")], sessions: 1)
    bench.pass(.zero)
    let ticket = bench.request("b")
    bench.send(.shutdownBegan)
    #expect(bench.declined == [ticket] && !bench.schedule.isIdle)
    bench.end("a", .interrupted)
    #expect(bench.schedule.isIdle && bench.starts.count == 1 && bench.alarm == nil)
  }
}

@Test(arguments: 1...12) func aRandomWalkKeepsTheInvariants(seed: Int) {
  var dice = Dice(seed: seed)
  let jobs = (1...8).map {
    job(
      "j\($0)", every: dice.pick(["1s", "20s", "5s..2m", "1m..1h"]), backoff: dice.pick([nil, "3s..40s"]),
      after: $0 > 5 ? ["j\($0 - 1)", "j2"] : [])
  }
  var bench = Bench(jobs)
  for _ in 0..<2500 {
    switch dice.roll(0...99) {
    case 0..<35: bench.pass(TimeSpan(milliseconds: Int64(dice.roll(0...20_000))))
    case 35..<80:
      guard !bench.running.isEmpty else { continue }
      let name = dice.pick(bench.running.keys.sorted())
      let (state, isDry) = (
        dice.pick([RunState.changed, .unchanged, .unchanged, .failed]),
        bench.running[name]?.options.isDry == true
      )
      bench.end(name, state, jitter: Double(dice.roll(0...100)) / 100)
      guard !isDry, let timing = jobs.first(where: { $0.name == name })?.timing, let plan = bench.saved[name]
      else { continue }
      let bounds =
        state == .failed
        ? (timing.backoff.lowerBound * 0.8)...timing.backoff.upperBound
        : timing.adaptiveRange ?? (timing.longestGap ?? .zero)...(timing.longestGap ?? .zero)
      #expect(plan.dueAt.map { bounds.contains($0 - bench.now) } == true, "no wait is out of bounds")
    case 80..<83: bench.send(.paused(job: dice.pick(jobs).name, dice.chance(0.4)))
    case 83: bench.send(.cancelled(job: dice.pick(jobs).name, Ticket(-dice.roll(1...1_000_000))))
    case 84: bench.send(.configured(jobs, remembered: [:]))
    case 85..<97:
      bench.request(dice.pick(jobs).name, RunOptions(isFull: dice.chance(0.2), isDry: dice.chance(0.1)))
    case 97: bench.now = bench.now + .hours(8)
    default:
      bench.now = bench.now - .days(Int64(dice.roll(1...400)))
      bench.send(.alarmRang)
    }
    #expect(bench.overlaps == 0 && bench.running.count <= 3)
    #expect(bench.awaited == 0 || bench.running.count == 3, "no session idles while a job waits")
  }

  // Nothing is lost: every asker is answered once, and every job still comes round by itself.
  func drain() { while let name = bench.running.keys.min() { bench.end(name, .unchanged) } }
  drain()
  #expect((bench.answered + bench.declined).map(\.number).sorted() == bench.enlisted.map(\.number).sorted())
  #expect(Set(bench.enlisted.map(\.number)).isSuperset(of: 1...bench.tickets) && bench.schedule.isIdle)
  for job in jobs { bench.send(.paused(job: job.name, false)) }
  drain()
  let before = bench.starts.count
  bench.pass(.hours(1))
  drain()
  #expect(Set(bench.starts[before...].map(\.job)).count == jobs.count)
  #expect(bench.awaited == 0, "no permit is leaked")
}
