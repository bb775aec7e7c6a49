import Fetch
import Formats
import Model
import OS
import Running

/// Works out the jobs for a source: a reply, a file, a pattern or a folder.
struct SourceSurvey {
  let search: TableSearch
  let pipeline: TablePipeline

  private static let watch: Survey.Guess = Survey.Guess(
    key: "watch", value: true.json, reason: "the agent reads a file as soon as it is there")

  private var run: RunContext { search.run }

  func jobs(for location: Template, http: HTTPOptions) throws -> [Survey] {
    if let folder: String = location.constant.flatMap({
      LocalFiles.path(of: $0, from: run.environment.folder)
    }),
      FileSystem.status(of: folder)?.isFolder == true
    {
      return try jobs(forFolder: folder)
    }
    let list = try PartList(
      of: [.location(location)], http: http, parents: nil, among: pipeline.sources, in: run)
    guard let last: Part = list.parts.last else { return [] }
    let source: any RecordSource = try pipeline.openSource(ofKind: list.kinds[0], http: http, in: run)
    let fetched: SourceSample = try source.sample(last, in: run)
    guard last.stamp != nil else { return [try job(for: fetched)] }
    return [try job(forLocal: fetched.payload, earliest: source.sample(list.parts[0], in: run).payload)]
  }

  private func job(for fetched: SourceSample) throws -> Survey {
    let found: [Finding] = try search.findings(in: fetched.payload)
    guard let pages: SourceSample.Pages = fetched.pages, found.count == 1,
      found[0].reading.options.member == nil
    else {
      return Survey(tables: try found.map { try TableGuess($0, search: search).table(paging: nil) })
    }
    let paging: Survey.Guess? = try paging(of: found[0].reading, by: pages)
    let table: Survey.Table = try TableGuess(found[0], search: search).table(paging: paging)
    let hasCursor: Bool = table["key"]?.isSure == true && [.json, .jsonl].contains(table.format)
    let cursor: Survey.Guess? =
      hasCursor ? ColumnGuess.cursor(among: table.columns, firstRows: table.firstRows) : nil
    return Survey(tables: [table], guesses: [paging, cursor].compactMap { $0 })
  }

  private func paging(of reading: ReadingGuess, by pages: SourceSample.Pages) throws -> Survey.Guess? {
    let sample: Sample = reading.sample
    guard !sample.reading.isOneRecord || sample.rows.count > 1 else { return nil }
    let key: String? = try ColumnGuess.key(of: sample, as: reading.options, isOnePage: true)?.value.string
    return try PagingGuess(sample: sample, answer: pages.answer, key: key) { name, value in
      try? Sample(
        search.contents(of: pages.fetch(name, value)).only(), as: reading.options, reader: search.reader,
        in: run
      ).firstRows(1).first
    }.guess()
  }

  /// Of a pattern's matches the last is sampled, since it is the newest as a rule.
  private func job(forLocal payload: Payload, earliest: Payload?) throws -> Survey {
    let first: [Finding]? = earliest.map { (try? search.findings(in: $0, remarking: false)) ?? [] }
    let tables: [Survey.Table] = try search.findings(in: payload).map { finding in
      var finding: Finding = finding
      finding.earliest = first ?? finding.earliest
      return try TableGuess(finding, search: search).table(paging: nil)
    }
    return Survey(tables: tables, guesses: [SourceSurvey.watch])
  }

  private func jobs(forFolder folder: String) throws -> [Survey] {
    let names: [String] = try LocalFiles.matches(
      of: FilePattern(FilePattern.escaping(folder) + "/**"), until: run.stop
    ).map {
      Path.relative($0, from: folder)
    }
    func open(_ name: String) throws -> Payload {
      Payload(body: try LocalFiles.open(folder + "/" + name, in: run), name: name)
    }
    let groups = FileGroups(of: names, expectsMore: true) {
      try? search.findings(in: open($0), remarking: false).map(\.columns)
    }
    return try search.surviving(groups, in: "the folder") { group in
      var job: Survey = try job(
        forLocal: open(group.sample), earliest: group.pattern.map { _ in try open(group.names[0]) })
      job.pathInFolder = group.pattern ?? FilePattern.escaping(group.sample)
      job.label = group.label
      return [job]
    }
  }
}
