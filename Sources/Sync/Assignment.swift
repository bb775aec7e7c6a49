import Model
import OS
import Running

/// One run to be made.
package struct Assignment: Sendable {
  package let job: Job
  package let options: RunOptions
  package let stop: StopSignal
  package var resources: SharedResources
  package var observer: RunObserver = RunObserver()
  package var lastOutputDigest: String?

  package init(job: Job, options: RunOptions, resources: SharedResources, stop: StopSignal) {
    self.job = job
    self.options = options
    self.resources = resources
    self.stop = stop
  }

  func makeContext() -> RunContext {
    RunContext(
      job: JobTerms(of: job), options: options, environment: resources.environment.adapted(to: job),
      stop: stop,
      observer: observer)
  }
}
