import Model

/// How a config's jobs are shared out. Each agent works it out alone, so it depends on nothing but the config
/// and the number of shards.
package struct Split: Sendable {
  /// Why jobs must have one machine.
  package enum Tie: CaseIterable, Sendable {
    case after

    /// They write one place, or one writes inside another's folder.
    case destination

    /// One reads what another writes.
    case source

    /// Its successors are saved in one state folder.
    case refreshToken
  }

  package struct Group: Sendable {
    /// In the config's order.
    package let jobs: [String]
    package let ties: [Tie]

    /// Its local destinations, as the config has them.
    package let places: [String]
    package let shard: Shard
  }

  /// What a group can be hashed by. The least one is, so the order puts first what is worst to leave behind, and
  /// then what a newcomer to the group is least likely to undercut: jobs are mostly added downstream.
  private struct Anchor: Comparable {
    enum Kind: String {
      case database
      case files
      case token
      case job
    }

    let kind: Kind
    let depth: Int
    let text: String

    var key: String { "\(kind.rawValue):\(text)" }

    private var rank: Int {
      switch kind {
      case .database: 0
      case .files: 1
      case .token: 2
      case .job: 3
      }
    }

    static func < (left: Anchor, right: Anchor) -> Bool {
      (left.rank, left.depth, left.text) < (right.rank, right.depth, right.text)
    }
  }

  /// In the order of their first jobs. A job that is tied to no other is a group too.
  package let groups: [Group]

  /// `writtenPlaces` has each job's local destination before its variables are filled in. That is what is
  /// hashed, since their values and the config's `folder` may differ from one machine to the next.
  package init(of jobs: [Job], writtenPlaces: [String: String], in folder: String, among shards: [Shard]) {
    var bonds = Bonds(
      among: jobs,
      footprints: jobs.map { Footprint(of: $0, writtenPlace: writtenPlaces[$0.name], in: folder) })
    let depths: [String: Int] = Split.depths(of: jobs)
    let members: [Int: [Int]] = Dictionary(grouping: jobs.indices) { bonds.representative(of: $0) }
    groups = members.values.sorted { $0[0] < $1[0] }.map { positions in
      let anchors: [Anchor] = positions.map { position in
        let job: Job = jobs[position]
        let depth: Int = depths[job.name, default: 0] + (bonds.dependents.contains(position) ? 1 : 0)
        return Split.anchor(of: job, writtenPlace: writtenPlaces[job.name], depth: depth)
      }
      return Group(
        jobs: positions.map { jobs[$0].name },
        ties: Tie.allCases.filter { tie in positions.contains { bonds.reasons[$0]?.contains(tie) == true } },
        places: Set(anchors.filter { $0.kind == .database || $0.kind == .files }.map(\.text)).sorted(),
        shard: Rendezvous.owner(of: anchors.min()?.key ?? "", among: shards))
    }
  }

  /// By job.
  package var owners: [String: Shard] {
    groups.reduce(into: [:]) { owners, group in
      for job in group.jobs { owners[job] = group.shard }
    }
  }

  private static func anchor(of job: Job, writtenPlace: String?, depth: Int) -> Anchor {
    if job.work.destination != nil, let writtenPlace {
      let kind: Anchor.Kind = if case .table = job.work { .database } else { .files }
      let text: String = Footprint.normalized(writtenPlace)
      return Anchor(kind: kind, depth: depth, text: text.isEmpty ? "." : text)
    }
    return job.refreshToken.map { Anchor(kind: .token, depth: depth, text: $0) }
      ?? Anchor(kind: .job, depth: depth, text: job.name)
  }

  /// The length of the longest chain of `after` that leads to each follower.
  private static func depths(of jobs: [Job]) -> [String: Int] {
    var followers: [String: [String]] = [:]
    for job in jobs {
      for leader in job.timing.after { followers[leader, default: []].append(job.name) }
    }
    let byName: [String: Job] = Dictionary(jobs.map { ($0.name, $0) }) { first, _ in first }
    return Ties.leadersFirst(jobs, byName: byName, followedBy: followers).reduce(into: [:]) { depths, job in
      depths[job.name] = job.timing.after.map { depths[$0, default: 0] + 1 }.max()
    }
  }
}
