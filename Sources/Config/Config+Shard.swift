import Model

extension Config {
  package struct ForeignJob: Equatable, Sendable {
    package let job: Job

    /// Nil if all that is known is that it is another.
    let shard: Shard?

    package func whereabouts(from own: Shard) -> String {
      "`\(job.name.excerpt())` belongs to \(shard?.scope ?? "another shard"), not \(own)"
    }
  }

  /// Those of every shard.
  package var allJobs: [Job] { jobs + foreignJobs.map(\.job) }

  /// As `12 jobs`, or `shard 0/3 with 4 of 12 jobs`.
  package var share: String {
    let total: String = (jobs.count + foreignJobs.count).counted("job")
    return shard.isWhole ? total : "\(shard.scope) with \(jobs.count.grouped) of \(total)"
  }

  /// With only the jobs that `owners` gives to the shard.
  package func narrowed(to shard: Shard, owners: [String: Shard]) -> Config {
    var narrowed: Config = self
    narrowed.shard = shard
    narrowed.jobs = jobs.filter { owners[$0.name] == shard }
    narrowed.foreignJobs = jobs.filter { owners[$0.name] != shard }.map {
      ForeignJob(job: $0, shard: owners[$0.name])
    }
    return narrowed
  }

  /// Says where the first of these jobs is that another shard has.
  package func refusal(ofForeign names: [String]) -> Refusal? {
    let named = Set(names)
    return foreignJobs.first { named.contains($0.job.name) }.map {
      Refusal($0.whereabouts(from: shard), hint: "run this beside the agent that has it")
    }
  }

  /// A destination without a value may be local or not, and shared or not. To guess would give a split that
  /// differs from that of an agent which has the value, and some jobs would run twice or never.
  package func checkPlacesAreKnown() throws(ConfigError) {
    let lacking: [Job] = jobs.filter { $0.lackOfPlace != nil && $0.work.destination != nil }
    let byCause: [String: [Job]] = Dictionary(grouping: lacking) { $0.lackOfPlace?.message ?? "" }
    let problems: [Problem] = byCause.sorted { $0.key < $1.key }.map { cause, jobs in
      let names: String = jobs.map { "`\($0.name.excerpt())`" }.listed(limit: 3)
      return Problem(
        line: nil,
        message: "the jobs can't be split into shards without the destination of \(names): \(cause)",
        fix: jobs.first?.lackOfPlace?.hint)
    }
    guard problems.isEmpty else { throw ConfigError(files: files, problems: problems) }
  }
}
