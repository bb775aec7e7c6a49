import Bytes
import Formats
import HTTP
import Model
import OS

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
  /// `define` makes a job of some keys, as the config would.
  package static func of(
    _ location: Template, headers: [Setting], in workplace: Workplace,
    define: ([JSON.Member]) throws -> TableJob
  ) throws(Failure)
    -> Survey
  {
    var options = HTTPOptions()
    options.headers = headers
    var job = Job(
      name: "add", work: .table(TableJob(sources: [.location(location)], database: "", table: "")))
    job.timeout = .minutes(10)
    let run = RunContext(
      Assignment(
        job: job, options: RunOptions(), workplace: workplace, stop: StopSignal(timeout: job.timeout)),
      clients: Clients())
    var survey = Survey()
    let outcome: Outcome = run.concluding {
      try survey.take(location, options: options, define: define, in: run)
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
    _ location: Template, options: HTTPOptions, define: ([JSON.Member]) throws -> TableJob, in run: RunContext
  ) throws {
    let address: String = try run.placeholders.fill(location: location)
    guard address.isWebAddress else {
      let reply = Payload(
        body: try Bodies.decompressed(Bodies.open(address, in: run), in: run), name: address)
      return try describe(ReadingGuess(reply, define: define, in: run), pages: nil, isAPI: false, in: run)
    }
    let fetch = try WebFetch(options, placeholders: run.placeholders)
    let first = Query(url: try WebFetch.url(address, parameters: [], placeholders: run.placeholders))
    func get(_ query: Query) throws -> (reply: Payload, answer: WebFetch.Result) {
      let body: Spool = run.makeSpool()
      let answer: WebFetch.Result = try fetch.get(query, home: first.url, into: body, in: run)
      let reply = Payload(
        body: try Bodies.decompressed(body, in: run), name: answer.url.path,
        mediaType: answer.response.mediaType,
        charset: answer.response.charset)
      return (reply, answer)
    }
    let (reply, answer) = try get(first)
    let reading = try ReadingGuess(reply, define: define, in: run)
    let sample: Sample = reading.sample
    let key: String? = try ColumnGuess.key(of: sample, as: reading.table, isOnePage: true)?.value.string
    let paging = PagingGuess(sample: sample, answer: answer, key: key) { name, value in
      try? Sample(get(first.setting(.query(name), to: value)).reply, as: reading.table, in: run).firstRows(1)
        .first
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
    let key: Guess? = try ColumnGuess.key(of: sample, as: reading.table, isOnePage: pages != nil)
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
