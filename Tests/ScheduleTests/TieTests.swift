import Model
import Schedule
import TestSupport
import Testing

@Suite struct TiedJobs {
  static func checkout(_ job: inout Job) {
    job.work = .checkout(Repository(location: Template(literal: "up")), FileRules(destination: job.name))
  }

  static func push(_ job: inout Job) {
    var rules = FileRules(destination: "host:" + job.name)
    rules.remote = Template(literal: rules.destination)
    job.work = .mirror(Template(literal: "dist"), .rsync, rules)
  }

  static func mirror(_ job: inout Job) {
    job.work = .mirror(Template(literal: "dist"), .rsync, FileRules(destination: job.name))
  }

  static let deploy = [
    job("site", adjust: checkout), job("build", every: nil, after: ["site"]),
    job("push", every: nil, after: ["build"], adjust: push), job("purge", every: nil, after: ["push"]),
  ]

  @Test(arguments: [true, false]) func aFailedBuildIsNotPushedUntilItSucceeds(usesTimer: Bool) {
    var bench = Bench(Array(Self.deploy.prefix(3)), usesTimer: usesTimer)
    bench.send(.requested(jobs: [], RunOptions(), Ticket(9)))
    bench.end("site", .changed)
    bench.end("build", .failed)
    #expect(bench.schedule.isIdle && bench.declined == [Ticket(9)])
    #expect(bench.saved["push"]?.reason == "waiting for build to succeed")
    bench.request("build")
    bench.end("build", .unchanged)
    #expect(bench.running["push"]?.cause == .after)
  }

  @Test func aMirrorOnThisMachineWaitsForABuildButNotForAMirror() {
    var bench = Bench([
      job("build"), job("pull", adjust: Self.mirror), job("a", after: ["build"], adjust: Self.mirror),
      job("b", after: ["pull"], adjust: Self.mirror),
    ])
    bench.pass(.zero)
    for name in ["build", "pull"] { bench.end(name, .failed) }
    #expect(Array(bench.running.keys) == ["b"])
  }

  @Test func neitherItsTimerNorARestartGetsRoundThatButItsNameDoes() {
    let jobs = [job("build", every: "1d", backoff: "1d"), job("push", after: ["build"], adjust: Self.push)]
    var bench = Bench(jobs)
    bench.pass(.zero)
    bench.end("build", .failed)
    bench.pass(.hours(1))
    bench.restart(jobs)
    bench.pass(.hours(1))
    #expect(bench.starts.map(\.job) == ["build"])
    bench.request("push", RunOptions(isFull: true))
    #expect(bench.running["push"]?.options.isFull == true)
  }

  /// As after an edit of its name, which stops the old one's run halfway.
  @Test(arguments: [true, false], [true, false]) func aNewStepRunsBeforeAllBehindIt(
    isPush: Bool, isFirst: Bool
  ) {
    func chain(_ step: String) -> [Job] {
      let last = job("last", every: "1s", after: [step], adjust: isPush ? Self.push : Self.mirror)
      return isFirst
        ? [job(step, every: "1d"), last]
        : [job("site", every: "1d", adjust: Self.checkout), job(step, every: nil, after: ["site"]), last]
    }
    var bench = Bench(chain("build"))
    bench.pass(.zero)
    for job in chain("build") { bench.end(job.name, .changed) }
    bench.request("build")
    bench.pass(.minutes(1))
    bench.send(.configured(chain("make"), remembered: [:]))
    bench.end("build", .cancelled)
    bench.pass(.minutes(1))
    #expect(Array(bench.running.keys) == ["make"])
    bench.end("make", .unchanged)
    #expect(Array(bench.running.keys) == ["last"])
  }

  @Test(arguments: [true, false]) func whatARemovedStepHeldBackIsPushed(restarts: Bool) {
    var bench = Bench([
      job("build", every: "1d"), job("test", every: nil, backoff: "1d", after: ["build"]),
      job("push", every: nil, after: ["test"], adjust: Self.push),
    ])
    bench.pass(.zero)
    for name in ["build", "test", "push"] { bench.end(name, .changed) }
    bench.request("build")
    bench.end("build", .changed)
    bench.end("test", .failed)
    let jobs = [job("build", every: "1d"), job("push", every: nil, after: ["build"], adjust: Self.push)]
    restarts ? bench.restart(jobs) : bench.send(.configured(jobs, remembered: [:]))
    bench.end("push", .changed)
    bench.restart(jobs)
    #expect(bench.schedule.isIdle && bench.starts.filter { $0.job == "push" }.count == 2)
  }

  @Test(arguments: [true, false]) func aCloneThatIsCurrentIsBuiltAndPushedOnce(usesTimer: Bool) {
    var bench = Bench(Array(Self.deploy.prefix(3)), usesTimer: usesTimer)
    for _ in 0..<2 {
      bench.request("site")
      while let name = bench.running.keys.first { bench.end(name, .unchanged) }
    }
    #expect(bench.starts.map(\.job) == ["site", "build", "push", "site"])
  }

  @Test func aPushWaitsForANewCommandsFirstSlotButAMirrorDoesNot() throws {
    let nightly = try Cron(parsing: "0 3 1 1 *")
    var bench = Bench([
      job("dump") { $0.timing.pace = .cron(nightly) }, job("gzip", every: nil, after: ["dump"]),
      job("copy", after: ["gzip"], adjust: Self.mirror), job("push", after: ["gzip"], adjust: Self.push),
    ])
    bench.pass(.minutes(1))
    #expect(
      bench.starts.map(\.job) == ["copy"] && bench.saved["push"]?.reason == "waiting for dump to succeed")
  }

  @Test func withoutATimerAMirrorDoesNotWaitForANewCommandThatNobodyAskedFor() {
    var bench = Bench(
      [job("a"), job("b"), job("copy", every: nil, after: ["a", "b"], adjust: Self.mirror)], usesTimer: false)
    bench.request("a")
    bench.end("a", .changed)
    #expect(bench.declined.isEmpty && bench.running["copy"]?.cause == .after)
  }

  @Test(arguments: [true, false]) func aMirrorWaitsForABuildOnlyIfThatIsPushed(isPushed: Bool) {
    var bench = Bench([
      job("pull", every: "1s", adjust: Self.mirror), job("build", every: nil, after: ["pull"]),
      job("last", every: nil, after: ["build"], adjust: isPushed ? Self.push : Self.mirror),
    ])
    bench.pass(.zero)
    bench.end("pull", .changed)
    bench.pass(.minutes(1))
    #expect(bench.running.keys.sorted() == (isPushed ? ["build"] : ["build", "pull"]))
  }

  /// A commit comes at every look, and a table keeps the build owing.
  @Test func eachPassEndsBeforeTheNextBegins() {
    let feed = job("feed") {
      $0.work = .file(.command(.shell("")), HTTPOptions(), sha256: nil, FileRules(destination: "f"))
    }
    var bench = Bench([
      job("site", adjust: Self.checkout), feed, job("build", every: nil, after: ["site", "feed"]),
      job("minify", every: nil, after: ["build"]),
      job("push", every: nil, after: ["minify"], adjust: Self.push),
    ])
    for _ in 0..<16 {
      bench.pass(.minutes(5))
      for name in bench.running.keys.sorted() { bench.end(name, .changed) }
    }
    let order = bench.starts.map(\.job).filter { $0 != "feed" }.joined(separator: " ")
    #expect(
      order.replacing("build minify push", with: "").split(separator: " ").dropLast(2).allSatisfy {
        $0 == "site"
      })
    #expect(order.ranges(of: "push").count >= 3 && order.ranges(of: "site").count >= 3)
  }

  @Test(arguments: [true, false]) func askingForAllGetsNothingPastAPausedLeader(hasFailed: Bool) {
    var bench = Bench(Self.deploy, usesTimer: false)
    bench.send(.paused(job: "build", !hasFailed))
    bench.request("site")
    bench.end("site", .changed)
    if hasFailed { bench.end("build", .failed) }
    bench.send(.paused(job: "build", true))
    bench.send(.requested(jobs: [], RunOptions(), Ticket(9)))
    bench.end("site", .unchanged)
    #expect(bench.schedule.isIdle && bench.declined.contains(Ticket(9)))
    #expect(bench.starts.map(\.job) == (hasFailed ? ["site", "build", "site"] : ["site", "site"]))
  }

  @Test func aLeaderThatIsAboutToBeTriedAgainIsWaitedFor() {
    var bench = Bench(
      [job("a"), job("b"), job("push", after: ["a", "b"], adjust: Self.push)], usesTimer: false)
    bench.request("a")
    bench.end("a", .failed)
    bench.send(.requested(jobs: [], RunOptions(), Ticket(9)))
    for name in ["b", "a"] { bench.end(name, .changed) }
    #expect(bench.declined.isEmpty && bench.running["push"]?.tickets == [Ticket(9)])
  }

  @Test(arguments: [checkout, push] as [@Sendable (inout Job) -> Void])
  func halfAVersionIsToldOfOnlyOnceItIsWhole(kind: @Sendable (inout Job) -> Void) {
    var leader = job("a", adjust: kind)
    leader.hooks[.change] = .command(.shell(""))
    var bench = Bench([leader, job("b", every: nil, after: ["a"])])
    for state in [RunState.failed, .interrupted, .unchanged] {
      #expect(bench.fired.isEmpty && bench.running["b"] == nil)
      bench.request("a")
      bench.end("a", state, changeCount: 1)
    }
    #expect(bench.fired == [.change] && bench.running["b"]?.cause == .after)
  }

  @Test(arguments: 1...20) func noneOverlapsStarvesOrKeepsAnAskerWaiting(seed: Int) {
    var dice = Dice(seed: seed)
    let jobs = [
      job("site", every: "1s", adjust: Self.checkout), job("a", every: "1s", after: ["site"]),
      job("b", every: "1s", after: ["site"]), job("push", every: "1s", after: ["a", "b"], adjust: Self.push),
    ]
    var bench = Bench(jobs, sessions: dice.roll(1...3))
    func endOne(_ state: RunState) {
      if !bench.running.isEmpty { bench.end(dice.pick(bench.running.keys.sorted()), state) }
    }
    for step in 0..<600 {
      bench.pass(TimeSpan(milliseconds: Int64(dice.roll(0...3000))))
      let options = RunOptions(isFull: dice.chance(0.3))
      switch dice.roll(0...19) {
      case 0: bench.send(.requested(jobs: [], options, Ticket(1000 + step)))
      case 1, 2: bench.request(dice.pick(jobs).name, options)
      case 3: bench.send(.cancelled(job: dice.pick(jobs).name, Ticket(-step)))
      case 4: bench.send(.configured(jobs, remembered: [:]))
      case 5: bench.send(.paused(job: dice.pick(jobs).name, dice.chance(0.3)))
      default: endOne(dice.pick([.changed, .changed, .unchanged, .failed, .interrupted, .deferred]))
      }
      for job in jobs where bench.running[job.name] != nil {
        #expect(job.timing.after.allSatisfy { bench.running[$0] == nil })
      }
    }
    while !bench.running.isEmpty { endOne(.failed) }
    #expect((bench.answered + bench.declined).map(\.number).sorted() == bench.enlisted.map(\.number).sorted())
    for job in jobs { bench.send(.paused(job: job.name, false)) }
    bench.pass(.hours(1))
    let before = bench.starts.count
    for _ in 0..<60 {
      bench.pass(.seconds(2))
      endOne(.changed)
    }
    #expect(Set(bench.starts[before...].map(\.job)).count == jobs.count)
  }
}
