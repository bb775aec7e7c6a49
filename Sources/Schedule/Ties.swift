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
        guard let work: Work = works[leader], work.landsOneVersion || job.work.isPush && work.landsInPieces
        else { continue }
        leaders[job.name, default: []].append(leader)
        partners[job.name, default: []].append(leader)
        partners[leader, default: []].append(job.name)
      }
    }
  }
}

extension Work {
  fileprivate var isPush: Bool { fileRules?.remote != nil }

  /// Whether a run that is under way, or has failed, may have done a part of its work.
  fileprivate var landsInPieces: Bool {
    switch self {
    case .table, .file: false
    case .manifest, .archive, .mirror, .checkout, .command: true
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
