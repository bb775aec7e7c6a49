import Formats
import Model
import OS
import Running

/// What one sample of a source says about the job that syncs it.
package struct Survey {
  package struct Guess {
    package let key: String

    /// As it would stand in the config.
    package let value: JSON
    package var isSure: Bool = true
    package let reason: String
  }

  package struct Table {
    /// What tells it from the job's other tables, such as its member's or sheet's name.
    package var label: String
    package let format: Format
    package var guesses: [Guess]
    package let columns: [String]
    package let firstRows: [[String]]
    package let count: Int
    package let warnings: [String]

    /// A child's `key` lacks its parent's columns, whose names follow from the parent's.
    package var children: [Table] = []

    package subscript(key: String) -> Guess? { guesses.first { $0.key == key } }
  }

  /// Where the source is a folder: the file or the pattern in it that this job reads.
  package var pathInFolder: String?

  /// What tells it from the folder's other jobs.
  package var label: String = ""
  package var tables: [Table] = []

  /// Those that hold for all tables.
  package var guesses: [Guess] = []

  /// Fetches a sample, and a second page if that can confirm a guess. A folder gives a job for each kind of file.
  /// No text in the result holds a secret. `define` reads some keys, as the config would.
  package static func of(
    _ location: Template, http: HTTPOptions, through pipeline: TablePipeline, in environment: RunEnvironment,
    define: @escaping ([JSON.Member]) throws -> ReadingOptions
  ) throws(Failure) -> (jobs: [Survey], warnings: [String]) {
    let terms = JobTerms(name: "add", timeout: .minutes(10), isRemote: location.origin != nil)
    let run = RunContext(job: terms, environment: environment, stop: StopSignal(timeout: terms.timeout))
    var jobs: [Survey] = []
    let outcome: Outcome = run.concluding {
      jobs = try SourceSurvey(
        search: TableSearch(reader: pipeline.reader, define: define, run: run), pipeline: pipeline
      ).jobs(for: location, http: http)
      return Outcome(.unchanged)
    }
    guard outcome.state.isSuccess else {
      throw outcome.failure ?? Failure(.fetch, .http, outcome.warnings.joined(separator: "; "))
    }
    return (jobs, outcome.warnings)
  }
}
