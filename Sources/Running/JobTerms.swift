import Model

/// The name and the bounds that every stage of a run goes by.
package struct JobTerms: Sendable {
  package let name: String
  package let timeout: TimeSpan

  /// Whether it reads from another machine.
  let isRemote: Bool
  package private(set) var maxSize: Int = Job.defaultMaxSize
  package private(set) var bandwidth: Int?
  package private(set) var parallel: Int = 1
  package private(set) var isStrict: Bool = false
  package private(set) var environment: [Setting] = []
  package private(set) var longestGap: TimeSpan?
  package private(set) var learnsRhythm: Bool = false

  /// On this machine.
  package private(set) var destination: String?

  /// Whether what its commands print is data.
  package private(set) var hasDestination: Bool = false

  /// For work that is no job's, such as a sample.
  package init(name: String, timeout: TimeSpan, isRemote: Bool) {
    self.name = name
    self.timeout = timeout
    self.isRemote = isRemote
  }

  package init(of job: Job) {
    self.init(
      name: job.name, timeout: job.timeout, isRemote: !job.work.origins.isEmpty)
    maxSize = job.maxSize
    bandwidth = job.bandwidth
    parallel = job.parallel
    isStrict = job.isStrict
    environment = job.environment
    longestGap = job.timing.longestGap
    learnsRhythm = job.timing.learnsRhythm
    destination = job.work.destination
    hasDestination = if case .table = job.work { true } else { destination != nil }
  }
}
