import Model
import Schedule
import TestSupport
import Testing

@Suite struct CalledByWebhook {
  var bench = Bench([job("a", every: "1h", backoff: "10m..10m")])

  init() {
    _ = bench.waits(after: [.changed])
    bench.pass(.minutes(1))
  }

  var causes: [RunCause] { bench.starts.dropFirst().map(\.demand.cause) }

  mutating func call() { bench.send(.webhookCalled(job: "a")) }

  @Test mutating func aJobStartsAtOnceAndItsTimerGoesOn() {
    call()
    #expect(causes == [.webhook])
    bench.end("a", .changed)
    bench.pass(.hours(1))
    #expect(causes == [.webhook, .schedule])
  }

  @Test mutating func aStreamOfCallsMakesOneRunASecondAndOneAfterTheLast() {
    for _ in 0..<250 {
      call()
      if bench.running["a"] != nil { bench.end("a", .unchanged) }
      bench.pass(TimeSpan(milliseconds: 10))
    }
    bench.pass(.seconds(1))
    bench.end("a", .unchanged)
    bench.pass(.minutes(30))
    let starts = bench.starts.dropFirst().map(\.at)
    #expect(zip(starts.dropFirst(), starts).map { $0 - $1 } == Array(repeating: .seconds(1), count: 3))
  }

  @Test mutating func callsDuringARunShareOneMore() {
    bench.request("a")
    for _ in 1...5 { call() }
    for _ in 1...2 {
      bench.end("a", .changed)
      bench.pass(.minutes(1))
    }
    #expect(causes == [.manual, .webhook] && bench.overlaps == 0)
  }

  @Test mutating func aDryRunAnswersNoCall() {
    bench.request("a", RunOptions(isDry: true))
    call()
    bench.end("a", .changed)
    bench.pass(.zero)
    #expect(causes == [.manual, .webhook])
  }

  @Test mutating func aPauseHoldsItAlsoOverARestart() {
    bench.send(.paused(job: "a", true))
    call()
    bench.restart([job("a", every: "1h", backoff: "10m..10m")])
    bench.pass(.minutes(10))
    #expect(causes == [])
    bench.send(.paused(job: "a", false))
    bench.pass(.zero)
    #expect(causes == [.webhook])
  }

  @Test(arguments: [RunState.failed, .deferred]) mutating func aBackoffOrAServersOrderHoldsIt(state: RunState)
  {
    call()
    call()
    bench.end("a", state, resumeAt: bench.now + .minutes(10))
    call()
    bench.pass(.minutes(9))
    #expect(causes == [.webhook])
    bench.pass(.minutes(1))
    bench.end("a", .changed)
    bench.pass(.minutes(30))
    #expect(causes == [.webhook, .retry])
  }

  @Test mutating func aWindowHoldsItUntilItOpens() throws {
    let window = try Window(parsing: ["03:00-04:00"])
    bench.send(.configured([job("a", every: "7d") { $0.timing.window = window }], remembered: [:]))
    for _ in 1...3 {
      call()
      bench.pass(.minutes(10))
    }
    #expect(causes == [] && bench.saved["a"]?.reason == "waiting for its window")
    bench.passUntilAlarm()
    bench.end("a", .changed)
    bench.pass(.days(2))
    #expect(causes == [.webhook] && bench.starts.last?.at == time("2023-11-15T03:00Z"))
  }

  @Test mutating func cancelDropsIt() {
    call()
    call()
    bench.send(.cancelled(job: "a", Ticket(9)))
    bench.end("a", .cancelled)
    bench.pass(.minutes(30))
    #expect(causes == [.webhook])
  }

  @Test mutating func oneThatComesAsTheAgentStopsIsOwed() {
    bench.send(.shutdownBegan)
    call()
    #expect(causes == [])
    bench.restart([job("a", every: "1h", backoff: "10m..10m")])
    bench.pass(.zero)
    #expect(causes == [.webhook])
  }

  @Test mutating func aClockThatStepsBackDelaysItByASecondAtMost() {
    call()
    bench.end("a", .changed)
    bench.now = bench.now - .days(1)
    call()
    bench.pass(.seconds(1))
    #expect(causes == [.webhook, .webhook])
  }
}
