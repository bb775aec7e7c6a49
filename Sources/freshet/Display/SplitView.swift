import Config
import Model
import OS
import Schedule
import Status

/// What `check --shard` says of the split.
struct SplitView {
  let split: Split
  let shard: Shard

  var lines: [Text] {
    let byShard: [Shard: [Split.Group]] = Dictionary(grouping: split.groups, by: \.shard)
    let counts = Grid(
      columns: [
        Grid.Column(title: "SHARD"), Grid.Column(title: "COUNT", isNumeric: true), Grid.Column(title: "JOBS"),
      ],
      rows: shard.siblings.map { each in
        let jobs: [String] = byShard[each]?.flatMap(\.jobs) ?? []
        return [
          Text("\(each)" + (each == shard ? " (this)" : ""), each == shard ? .bold : .plain),
          Text(jobs.count.grouped), Text(jobs.isEmpty ? "none" : jobs.listed(limit: 6)),
        ]
      })
    let ties: [Text] = split.groups.filter { $0.jobs.count > 1 }.map {
      Text("Together in \($0.shard): \($0.jobs.listed(limit: 6)), tied by \($0.ties.map(\.words).listed()).")
    }
    let places: [String] = byShard[shard]?.flatMap(\.places) ?? []
    let staying: [Text] =
      places.isEmpty
      ? []
      : [
        Text("This shard writes \(places.listed()) on its own machine."),
        "A local destination doesn't move with its job, which another N or a new tie can give to another shard.",
      ]
    return [counts.lines(width: nil), ties, staying].filter { !$0.isEmpty }.flatMap { $0 + [""] }
  }

  /// The split doesn't follow symbolic links, which other machines may lack.
  func linkWarnings(in config: Config) -> [String] {
    let owners: [String: Shard] = split.owners
    let local: [(job: String, path: String)] = config.jobs.compactMap { job in
      job.work.destination.map { (job.name, FileSystem.realPath($0)) }
    }
    let writers: [String: String] = Dictionary(local.map { ($0.path, $0.job) }) { first, _ in first }
    return local.compactMap { job, path in
      sequence(first: path) { $0 == "/" ? nil : Path.parent(of: $0) }.compactMap { writers[$0] }
        .first { owners[$0] != owners[job] }.map {
          "\(job) and \($0) are in different shards, but a symbolic link joins their destinations; write both paths alike"
        }
    }
  }
}

extension Split.Tie {
  fileprivate var words: String {
    switch self {
    case .after: "`after`"
    case .destination: "a local destination"
    case .source: "a local source that one of them writes"
    case .refreshToken: "a refresh token"
    }
  }
}
