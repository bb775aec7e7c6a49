import Model
import Schedule

/// A job that fills a table. Without an origin, its source is a command.
func tableJob(_ name: String, origin: String?, database: String = "data.db", every: String = "1s") -> Job {
  job(name, every: every, backoff: "1s..10s") {
    let source = origin.map { Source.location(Template(literal: "https://\($0)/\(name)")) }
    $0.work = .table(TableJob(sources: [source ?? .command(.shell("true"))], database: database, table: name))
  }
}

/// Jobs whose runs take virtual time, as a test scripts them.
struct Neighbourhood {
  enum Conduct {
    case succeeds(in: TimeSpan)

    /// In silence, unless it is a command.
    case fails(after: TimeSpan)

    /// The server says nothing for so long, once for each page, and then answers.
    case thinks(for: TimeSpan, pages: Int = 1)

    /// It meets a lock, says so, and fails after 15 seconds.
    case isLockedOut

    /// The patience with the lock is spent, so it fails before it has said that it waits.
    case findsALock

    static let quick = Conduct.succeeds(in: TimeSpan(milliseconds: 10))
    static let stalls = Conduct.fails(after: .seconds(60))
  }

  private enum Step {
    case tells(Schedule.Event)
    case ends(RunState)
  }

  var bench: Bench
  var conduct: (_ job: String, _ elapsed: TimeSpan) -> Conduct
  private(set) var mostAtOnce = 0
  private(set) var ended: [(job: String, state: RunState)] = []
  private var agenda: [(at: Instant, job: String, step: Step)] = []
  private var failures: [String: Failure] = [:]
  private var seen = (starts: 0, yields: 0)
  private let origin: Instant

  init(
    _ jobs: [Job], sessions: Int = 3, usesTimer: Bool = true, conduct: @escaping (String, TimeSpan) -> Conduct
  ) {
    bench = Bench(jobs, sessions: sessions, usesTimer: usesTimer)
    origin = bench.now
    self.conduct = conduct
  }

  func waits(of prefix: String) -> [TimeSpan] {
    bench.starts.filter { $0.job.hasPrefix(prefix) }.map { $0.at - $0.demand.queuedAt }
  }

  /// The longest that such a job has waited for a session, or is waiting still.
  func longestWait(of prefix: String) -> TimeSpan {
    let open = bench.schedule.waitingForSession.filter { $0.key.hasPrefix(prefix) }.map {
      bench.now - $0.value
    }
    return (waits(of: prefix) + open).max() ?? .longest
  }

  mutating func pass(_ span: TimeSpan) {
    let end = bench.now + span
    while true {
      takeNote()
      let next = agenda.indices.min { agenda[$0].at < agenda[$1].at }
      let time = ([next.map { agenda[$0].at }, bench.alarm].compactMap { $0 }.min() ?? end + .seconds(1))
      guard time <= end else { return bench.pass(end - bench.now) }
      guard let next, agenda[next].at == time else {
        bench.pass(max(.zero, time - bench.now))
        continue
      }
      let event = agenda.remove(at: next)
      bench.now = max(bench.now, time)
      switch event.step {
      case .tells(let news): bench.send(news)
      case .ends(let state):
        ended.append((event.job, state))
        bench.end(event.job, state, failure: failures.removeValue(forKey: event.job))
      }
    }
  }

  private mutating func hush(_ job: String, from start: Instant, for span: TimeSpan) {
    guard span > .seconds(2) else { return }
    agenda += [(start + .seconds(2), true), (start + span, false)].map {
      ($0, job, .tells(.runSilent(job: job, $1)))
    }
  }

  private mutating func takeNote() {
    mostAtOnce = max(mostAtOnce, bench.running.count)
    for (job, _, at) in bench.starts[seen.starts...] {
      switch conduct(job, at - origin) {
      case .succeeds(let span): agenda.append((at + span, job, .ends(.unchanged)))
      case .fails(let span):
        if bench.schedule.job(named: job)?.work.origins.isEmpty == false { hush(job, from: at, for: span) }
        agenda.append((at + span, job, .ends(.failed)))
      case .thinks(let span, let pages):
        for page in 0..<pages { hush(job, from: at + span * Double(page), for: span) }
        agenda.append((at + span * Double(pages), job, .ends(.unchanged)))
      case .isLockedOut:
        agenda += [
          (at + TimeSpan(milliseconds: 210), job, .tells(.runBlocked(job: job, true))),
          (at + .seconds(15), job, .ends(.failed)),
        ]
      case .findsALock:
        agenda.append((at + TimeSpan(milliseconds: 110), job, .ends(.failed)))
        failures[job] = Failure(.persist, .storage, "locked")
      }
    }
    for job in bench.yielded[seen.yields...] {
      agenda =
        agenda.filter { $0.job != job } + [(bench.now + TimeSpan(milliseconds: 10), job, .ends(.interrupted))]
    }
    seen = (bench.starts.count, bench.yielded.count)
  }
}
