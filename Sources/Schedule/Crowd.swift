import Model

/// Jobs that one cause can hold up all at once.
enum Crowd: Hashable, Sendable {
  case origin(String)
  case database(String)

  /// Those that failed last time.
  case failing

  /// Those whose servers have fallen silent, wherever they are, and all others on these origins.
  case stalled(at: [Crowd])

  var isOrigin: Bool { if case .origin = self { true } else { false } }
  var isDatabase: Bool { if case .database = self { true } else { false } }

  /// Those that a job is in whatever happens to it.
  static func all(of job: Job) -> [Crowd] {
    let database: [Crowd] = if case .table(let table) = job.work { [.database(table.database)] } else { [] }
    return job.work.origins.sorted().map(Crowd.origin) + database
  }
}
