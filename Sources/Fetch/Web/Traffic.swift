import Bytes
import HTTP
import Model
import OS
import Running

/// Keeps every job's requests within what servers have ordered and what `rate` and `bandwidth` allow.
package final class Traffic: Sendable {
  private let embargoes: Locked<[String: Instant]> = Locked([:])

  /// For each job, the steady time in seconds from which it may send again.
  private let turns: Locked<[String: Double]> = Locked([:])

  /// For each job, the steady time in seconds at which `bandwidth` covers all that it has received.
  private let intakes: Locked<[String: Double]> = Locked([:])

  /// A longer wait gives the session back.
  static let longestWaitInRun: TimeSpan = .seconds(10)

  package init() {}

  /// Takes up what an earlier process was told.
  package func restore(_ known: [Embargo]) {
    embargoes.withLock { for embargo in known { $0[embargo.origin] = embargo.until } }
  }

  func impose(_ wait: TimeSpan, on url: URL, in run: RunContext) {
    let now: Instant = SystemClock.now()
    let embargo = Embargo(origin: SHA256.hex(of: url.origin), until: now + wait)
    let isLonger: Bool = embargoes.withLock { embargoes in
      embargoes = embargoes.filter { $0.value > now }
      guard embargo.until > embargoes[embargo.origin] ?? now else { return false }
      embargoes[embargo.origin] = embargo.until
      return true
    }
    if isLonger { run.tell(.embargo(embargo)) }
  }

  /// Returns when more may be received.
  func pace(after bytes: Int, in run: RunContext) throws {
    guard let bandwidth: Int = run.job.bandwidth, bytes > 0 else { return }
    let now: Double = SystemClock.steady().seconds
    let covered: Double = intakes.withLock { intakes in
      // A moment's credit makes up for sleeps that are too long.
      let covered: Double = max(now - 0.02, intakes[run.job.name] ?? now) + Double(bytes) / Double(bandwidth)
      intakes[run.job.name] = covered
      return covered
    }
    try run.stop.sleep(TimeSpan(seconds: covered - now))
  }

  /// Returns when a request may go, or throws a `Deferral`.
  func awaitTurn(for url: URL, spacing: Double?, in run: RunContext) throws {
    if let spacing {
      let now: Double = SystemClock.steady().seconds
      let turn: Double = turns.withLock { turns in
        let turn: Double = max(now, turns[run.job.name] ?? now)
        // A little slack, since requests don't arrive as evenly as they leave.
        turns[run.job.name] = turn + spacing * 1.03
        return turn
      }
      try run.stop.sleep(TimeSpan(seconds: turn - now))
    }
    while let until: Instant = embargoes.withLock({ $0.isEmpty ? nil : $0[SHA256.hex(of: url.origin)] }),
      case let wait = until - SystemClock.now(),
      wait > .zero, wait <= Embargo.longest
    {
      guard wait <= Traffic.longestWaitInRun else {
        throw Deferral(
          until: until, message: "\(url.host) said to wait, and will get no request for \(wait.brief)")
      }
      try run.stop.sleep(wait)
    }
  }
}
