import Formats
import Model
import OS
import Running

/// What one sample of a source says about how to sync it.
package struct Survey {
  package struct Guess {
    package let key: String

    /// As it would stand in the config.
    package let value: JSON
    package let isSure: Bool
    package let reason: String
  }

  package private(set) var format: Format = .json
  package private(set) var guesses: [Guess] = []
  package private(set) var columns: [String] = []
  package private(set) var firstRows: [[String]] = []
  package private(set) var count: Int = 0
  package private(set) var warnings: [String] = []

  /// Fetches a sample, and a second page if that can confirm a guess. No text in the result holds a secret.
  /// `define` reads some keys, as the config would.
  package static func of(
    _ location: Template, http: HTTPOptions, through pipeline: TablePipeline, in environment: RunEnvironment,
    define: ([JSON.Member]) throws -> ReadingOptions
  ) throws(Failure) -> Survey {
    let terms = JobTerms(name: "add", timeout: .minutes(10), isRemote: location.origin != nil)
    let run = RunContext(job: terms, environment: environment, stop: StopSignal(timeout: terms.timeout))
    var survey = Survey()
    let outcome: Outcome = run.concluding {
      let list = try PartList(
        of: [.location(location)], http: http, parents: nil, among: pipeline.sources, in: run)
      for (part, kind) in zip(list.parts, list.kinds).prefix(1) {
        let source: any RecordSource = try pipeline.openSource(ofKind: kind, http: http, in: run)
        try survey.take(source.sample(part, in: run), reader: pipeline.reader, define: define, in: run)
      }
      return Outcome(.unchanged)
    }
    guard outcome.state.isSuccess else {
      throw outcome.failure ?? Failure(.fetch, .http, outcome.warnings.joined(separator: "; "))
    }
    survey.warnings = outcome.warnings
    survey.firstRows = survey.firstRows.map { $0.map(run.placeholders.redactor.redact) }
    return survey
  }

  package subscript(key: String) -> Guess? { guesses.first { $0.key == key } }

  private mutating func take(
    _ fetched: SourceSample, reader: PayloadReader, define: ([JSON.Member]) throws -> ReadingOptions,
    in run: RunContext
  ) throws {
    let payload: Payload = try reader.content(of: fetched.payload, by: run.unpacking)
    let reading = try ReadingGuess(payload, define: define, reader: reader, in: run)
    guard let pages: SourceSample.Pages = fetched.pages else {
      return try describe(reading, pages: nil, isAPI: false, in: run)
    }
    let sample: Sample = reading.sample
    let key: String? = try ColumnGuess.key(of: sample, as: reading.options, isOnePage: true)?.value.string
    let paging = PagingGuess(sample: sample, answer: pages.answer, key: key) { name, value in
      try? Sample(
        reader.content(of: pages.fetch(name, value), by: run.unpacking), as: reading.options, reader: reader,
        in: run
      )
      .firstRows(1).first
    }
    let isList: Bool = !sample.reading.isOneRecord || sample.rows.count > 1
    try describe(reading, pages: isList ? paging.guess() : nil, isAPI: true, in: run)
  }

  private mutating func describe(_ reading: ReadingGuess, pages: Guess?, isAPI: Bool, in run: RunContext)
    throws
  {
    let sample: Sample = reading.sample
    for warning in sample.warnings { run.warn(warning) }
    format = sample.reading.shape?.format ?? .json
    count = sample.rows.count
    columns = sample.rows.fields.map(\.name)
    firstRows = try sample.firstRows(5)
    let key: Guess? = try ColumnGuess.key(of: sample, as: reading.options, isOnePage: pages != nil)
    // A feed drops its old items, and a lone record is the latest of many.
    let isWhole: Bool =
      !sample.reading.isWindow && pages?.isSure != false && (count > 1 || !sample.reading.isOneRecord)
    let deletion: Guess? = key.flatMap {
      isWhole
        ? Guess(
          key: "delete_missing", value: true.json, isSure: $0.isSure,
          reason: "the source is read whole, so rows that leave it are removed") : nil
    }
    let hasCursor: Bool = isAPI && key?.isSure == true && [.json, .jsonl].contains(format)
    let cursor: Guess? = hasCursor ? ColumnGuess.cursor(among: columns, firstRows: firstRows) : nil
    guesses = reading.guesses + [key, deletion, pages, cursor].compactMap { $0 }
  }
}
