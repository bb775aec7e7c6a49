import Model

/// The chains of jobs that work as `a && b && c` under one lock, since half of a leader's work must not be taken
/// further. A job is tied to all before and behind it in its chain.
struct Ties: Sendable {
  private(set) var leaders: [String: [String]] = [:]
  private(set) var followers: [String: [String]] = [:]

  init(among jobs: [Job] = [], followedBy direct: [String: [String]] = [:]) {
    let byName: [String: Job] = Dictionary(jobs.map { ($0.name, $0) }) { first, _ in first }
    let ordered: [Job] = Ties.leadersFirst(jobs, byName: byName, followedBy: direct)
    /// The jobs of a kind, and the bare commands that lead to one.
    func leading(to isOfKind: (Work) -> Bool) -> Set<String> {
      ordered.reversed().reduce(into: []) { found, job in
        let isCommand: Bool = if case .command = job.work { true } else { false }
        if isOfKind(job.work) || isCommand && direct[job.name]?.contains(where: found.contains) == true {
          found.insert(job.name)
        }
      }
    }
    let mirroring: Set<String> = leading { if case .mirror = $0 { true } else { false } }
    let pushing: Set<String> = leading(to: \.isPush)
    for job in ordered {
      let tied: [String] = job.timing.after.filter { name in
        switch byName[name]?.work {
        case .table, .file, nil: false
        case .command: mirroring.contains(job.name) || leaders[name] != nil
        case let work?: work.landsOneVersion || pushing.contains(job.name)
        }
      }
      for leader in Set(tied + tied.flatMap { leaders[$0] ?? [] }).sorted() {
        leaders[job.name, default: []].append(leader)
        followers[leader, default: []].append(job.name)
      }
    }
  }

  func partners(of job: String) -> [String] { (leaders[job] ?? []) + (followers[job] ?? []) }

  /// More for a job than for any of its leaders.
  func depth(of job: String) -> Int { leaders[job]?.count ?? 0 }

  static func leadersFirst(
    _ jobs: [Job], byName: [String: Job], followedBy direct: [String: [String]]
  ) -> [Job] {
    var awaited: [String: Int] = byName.mapValues(\.timing.after.count)
    var open: [Job] = jobs.filter { $0.timing.after.isEmpty && direct[$0.name] != nil }
    var ordered: [Job] = []
    while let job: Job = open.popLast() {
      ordered.append(job)
      for name in direct[job.name] ?? [] {
        awaited[name]? -= 1
        if awaited[name] == 0, let follower: Job = byName[name] { open.append(follower) }
      }
    }
    return ordered
  }
}

extension Work {
  var isPush: Bool { fileRules?.remote != nil }

  /// Whether its files are of use only all together.
  var landsOneVersion: Bool {
    switch self {
    case .archive, .checkout: true
    case .table, .file, .manifest, .mirror, .command: isPush
    }
  }
}
