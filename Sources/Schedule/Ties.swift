import Model

/// The pairs of a leader and a follower that work as `a && b` under one lock, since half of the leader's work
/// must not be taken further. They never run at once, and the follower waits out the leader's failures.
struct Ties: Sendable {
  private(set) var leaders: [String: [String]] = [:]

  /// Both its leaders and its followers.
  private(set) var partners: [String: [String]] = [:]

  init(among jobs: [Job] = []) {
    let works: [String: Work] = Dictionary(jobs.map { ($0.name, $0.work) }) { first, _ in first }
    for job in jobs {
      for leader in job.timing.after {
        guard works[leader]?.isTied(to: job.work) == true else { continue }
        leaders[job.name, default: []].append(leader)
        partners[job.name, default: []].append(leader)
        partners[leader, default: []].append(job.name)
      }
    }
  }
}

extension Work {
  private var isPush: Bool { fileRules?.remote != nil }

  fileprivate func isTied(to follower: Work) -> Bool {
    switch self {
    case .table, .file: false
    case .command: if case .mirror = follower { true } else { false }
    case .manifest, .archive, .mirror, .checkout: landsOneVersion || follower.isPush
    }
  }

  /// Whether its files are of use only all together.
  var landsOneVersion: Bool {
    switch self {
    case .archive, .checkout: true
    case .table, .file, .manifest, .mirror, .command: isPush
    }
  }
}
