import Model

/// Finds the jobs that can't work on different machines. A job costs a few look-ups, however many there are.
/// Jobs are named by their positions.
struct Bonds {
  /// A disjoint-set forest.
  private var parents: [Int]

  /// For some of the jobs of each group, why they were joined to it.
  private(set) var reasons: [Int: Set<Split.Tie>] = [:]

  /// Those that read what another writes, or write inside another's folder.
  private(set) var dependents: Set<Int> = []

  init(among jobs: [Job], footprints: [Footprint]) {
    parents = Array(jobs.indices)
    let positions: [String: Int] = Dictionary(zip(jobs.map(\.name), jobs.indices)) { first, _ in first }
    var holders: [String: Int] = [:]
    for (position, job) in jobs.enumerated() {
      for leader in job.timing.after.compactMap({ positions[$0] }) { join(position, leader, by: .after) }
      if let token: String = job.refreshToken,
        let holder: Int = holders.updateValue(position, forKey: token)
      {
        join(position, holder, by: .refreshToken)
      }
    }
    joinByPaths(footprints)
    joinBySelections(footprints)
  }

  /// The same for all jobs of a group.
  mutating func representative(of job: Int) -> Int {
    var current: Int = job
    while parents[current] != current {
      parents[current] = parents[parents[current]]
      current = parents[current]
    }
    return current
  }

  private mutating func join(_ job: Int, _ other: Int, by tie: Split.Tie) {
    guard job != other else { return }
    reasons[job, default: []].insert(tie)
    let root: Int = representative(of: job)
    parents[root] = representative(of: other)
  }

  private mutating func join(dependent job: Int, _ other: Int, by tie: Split.Tie) {
    if job != other { dependents.insert(job) }
    join(job, other, by: tie)
  }

  private mutating func joinByPaths(_ footprints: [Footprint]) {
    var writers: [String: Int] = [:]
    for (job, footprint) in footprints.enumerated() {
      for path in footprint.writes {
        if let writer: Int = writers.updateValue(job, forKey: path) { join(job, writer, by: .destination) }
      }
    }
    for (job, footprint) in footprints.enumerated() {
      for folder in footprint.writes.flatMap(Bonds.folders) {
        if let writer: Int = writers[folder] { join(dependent: job, writer, by: .destination) }
      }
      // A query of the job's own database makes it no later than the others that write there.
      for path in footprint.reads.flatMap({ [$0] + Bonds.folders(around: $0) })
      where !footprint.writes.contains(path) {
        if let writer: Int = writers[path] { join(dependent: job, writer, by: .source) }
      }
    }
  }

  private mutating func joinBySelections(_ footprints: [Footprint]) {
    var readers: [[UInt8]: [Footprint.Selection: [Int]]] = [:]
    for (job, footprint) in footprints.enumerated() {
      for selection in footprint.selections {
        readers[selection.head, default: [:]][selection, default: []].append(job)
      }
    }
    let lengths: Set<Int> = Set(readers.keys.map(\.count))
    var writers: [Footprint.Selection: [Int]] = [:]
    for (job, footprint) in footprints.enumerated() {
      for path in footprint.writes.map({ Array($0.utf8) }) {
        for length in lengths where length <= path.count {
          for (selection, _) in readers[Array(path[..<length])] ?? [:]
          where selection.meets(path, isFolder: footprint.writesFolder) {
            writers[selection, default: []].append(job)
          }
        }
      }
    }
    for (selection, writing) in writers {
      let reading: [Int] = readers[selection.head]?[selection] ?? []
      for job in reading {
        if let writer: Int = writing.first(where: { $0 != job }) { join(dependent: job, writer, by: .source) }
      }
      for writer in writing { join(writer, reading.first ?? writer, by: .source) }
    }
  }

  private static func folders(around path: String) -> [String] {
    path.utf8.indices.filter { path.utf8[$0] == UInt8(ascii: "/") }.map {
      $0 == path.startIndex ? "/" : String(utf8: path.utf8[..<$0])
    }
  }
}

extension Job {
  /// As the config has it, which is the same on every machine.
  var refreshToken: String? {
    if case .oauth2(let client) = work.http?.auth { client.refreshToken?.description } else { nil }
  }
}
