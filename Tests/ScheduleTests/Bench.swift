import Model
import Schedule

func job(
  _ name: String, every: String? = "1m", backoff: String? = nil, after: [String] = [],
  adjust: (inout Job) -> Void = { _ in }
) -> Job {
  var job = Job(name: name, work: .command(.shell("true"), changed: .always))
  job.timing = Timing(
    every.flatMap { ClosedRange(parsing: $0) }.map(Timing.Pace.every) ?? .none,
    backoff: backoff.flatMap { ClosedRange(parsing: $0) })
  job.timing.after = after
  adjust(&job)
  return job
}

/// A schedule in virtual time, with a pretend pool, timer and run log around it.
struct Bench {
  var schedule: Schedule
  var now = Instant(milliseconds: 1_700_000_000_000)
  var sessions = 3
  private(set) var alarm: Instant?
  private(set) var saved: [String: Plan] = [:]
  var rhythms: [String: [UInt8]] = [:]
  private(set) var running: [String: Demand] = [:]
  private(set) var starts: [(job: String, demand: Demand, at: Instant)] = []
  private(set) var answered: [Ticket] = []
  private(set) var declined: [Ticket] = []
  private(set) var awaited = 0
  private(set) var overlaps = 0
  private(set) var enlisted: [Ticket] = []
  private(set) var fired: [Hook.Event] = []
  private(set) var stopped: [String] = []
  private(set) var yielded: [String] = []
  private(set) var tickets = 0

  init(_ jobs: [Job], sessions: Int = 3, usesTimer: Bool = true) {
    schedule = Schedule(usesTimer: usesTimer, zone: .utc, sessions: sessions)
    self.sessions = sessions
    send(.configured(jobs, remembered: [:]))
  }

  mutating func send(_ event: Schedule.Event) {
    for action in schedule.handle(event, at: now) {
      switch action {
      case .setAlarm(let time): alarm = time
      case .awaitSession: awaited += 1
      case .savePlan(let job, let plan): saved[job] = plan
      case .saveRhythm(let job, let rhythm): rhythms[job] = rhythm.stored
      case .answer(let tickets): answered += tickets
      case .decline(let tickets, _, _): declined += tickets
      case .enlist(let tickets): enlisted += tickets
      case .fire(let event, _, _): fired.append(event)
      case .stopRun(let job): stopped.append(job)
      case .yield(let job, _): yielded.append(job)
      case .start(let job, let demand):
        if running.updateValue(demand, forKey: job.name) != nil { overlaps += 1 }
        starts.append((job.name, demand, now))
      }
    }
    if awaited > 0, running.count < sessions {
      awaited -= 1
      send(.sessionGranted)
    }
  }

  /// Lets time pass, ringing the alarm whenever it is due.
  mutating func pass(_ span: TimeSpan) {
    let end = now + span
    while let time = alarm, time <= end {
      (now, alarm) = (max(now, time), nil)
      send(.alarmRang)
    }
    now = end
  }

  mutating func passUntilAlarm() { pass(max(.zero, (alarm ?? now) - now)) }

  mutating func end(
    _ job: String, _ state: RunState, jitter: Double = 0, changeCount: Int? = nil, failure: Failure? = nil,
    stamps: Stamps = Stamps(), resumeAt: Instant? = nil
  ) {
    running[job] = nil
    var outcome = Outcome(state)
    outcome.failure = failure
    outcome.changeCount = changeCount
    (outcome.stamps, outcome.resumeAt) = (stamps, resumeAt)
    send(.runEnded(job: job, outcome, jitter: jitter, rhythm: rhythm(of: job)))
  }

  func rhythm(of job: String) -> Rhythm? { rhythms[job].flatMap(Rhythm.init) }

  @discardableResult mutating func request(_ job: String, _ options: RunOptions = RunOptions()) -> Ticket {
    tickets += 1
    send(.requested(jobs: [job], options, Ticket(tickets)))
    return Ticket(tickets)
  }

  /// Runs the one job when it is next due, and returns the wait that follows each outcome.
  mutating func waits(after states: [RunState], jitter: Double = 0) -> [String] {
    states.map { state in
      passUntilAlarm()
      end(starts[starts.count - 1].job, state, jitter: jitter)
      return ((alarm ?? now) - now).description
    }
  }

  mutating func restart(_ jobs: [Job], after downtime: TimeSpan = .zero) {
    (schedule, running, alarm, awaited, now) = (
      Schedule(usesTimer: true, zone: .utc, sessions: sessions), [:], nil, 0, now + downtime
    )
    send(.configured(jobs, remembered: saved))
  }
}
