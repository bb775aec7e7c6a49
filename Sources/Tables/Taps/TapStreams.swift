import Formats
import Model
import Running

/// Hands a tap's messages to the streams that the job wants, and follows its state.
final class TapStreams: SingerReceiver {
  private let job: TableJob
  private let run: RunContext
  private let isSDK: Bool
  private var catalog: Catalog?
  private var chosen: [Int: [TableJob]] = [:]

  /// By their names in messages. Nil for one that isn't wanted.
  private var known: [String: StreamReading?] = [:]
  private var tableNames: Set<[UInt8]> = []

  /// In this attempt, the place of each stream's first SCHEMA among the others', and whose record came last.
  private var ranks: [String: Int] = [:]
  private var lastSender: StreamReading?

  private(set) var streams: [StreamReading] = []
  private(set) var state: String?

  /// What each attempt began with.
  private(set) var given: [Bookmarks] = []

  /// Each takes an open file, and some memory.
  static let limit: Int = 500
  private static let versionLimit: Int = 10_000

  init(of job: TableJob, offered: Catalog?, from state: String?, in run: RunContext) throws {
    self.job = job
    self.run = run
    isSDK = offered?.isSDK == true
    self.state = state
    catalog = offered
    chosen = try catalog?.choose(for: job) ?? [:]
    guard chosen.count <= TapStreams.limit else { throw TapStreams.tooMany }
  }

  var selection: JSON? { catalog?.selecting(Set(chosen.keys)) }
  var followsLog: Bool { chosen.keys.contains { catalog?.streams[$0].followsLog == true } }

  func beginAttempt() {
    given.append(Bookmarks(of: state))
    ranks = [:]
    lastSender = nil
  }

  func take(_ message: SingerMessage) throws {
    switch message {
    case .state(let text): state = text
    case .schema(let schema): try take(schema)
    case .activation(let name, let version):
      try stream(named: name, sending: "an ACTIVATE_VERSION")?.evidence.activate(version)
    case .other: if SavedMessages.time(ofMark: message) != nil { beginAttempt() }
    }
  }

  func stagings(for name: String) throws -> [RecordStaging] {
    try stream(named: name, sending: "a RECORD")?.stagings ?? []
  }

  func noteRecord(of name: String, version: String?) throws {
    guard case let stream?? = known[name] else { return }
    stream.evidence.noteRecord(stream.recordCount - 1, version: version, attempt: given.count - 1)
    guard stream.evidence.stretchCount <= TapStreams.versionLimit else {
      throw FormatError("the stream `\(name.excerpt())` keeps changing its version")
    }
    // The SDK sends each record's children just before it.
    if isSDK, let lastSender, ranks[name] ?? 0 < ranks[lastSender.name] ?? 0 { lastSender.seemsNested = true }
    lastSender = stream
  }

  /// A tap that takes no notice of what is selected exits with 0 too. A child stream comes only with a parent.
  func checkAllCame(after stored: TapState) throws(Failure) {
    let came: Set<String> = Set(streams.map(\.name))
    let wanted: [(names: [String], tables: [String], isNested: Bool)] =
      catalog.map { catalog in
        chosen.sorted { $0.key < $1.key }.map { index, tables in
          let stream: Catalog.Stream = catalog.streams[index]
          return (
            stream.names, job.takesEveryStream ? stream.names : tables.map(\.table),
            stream.isNested || given.contains { $0.isPartitioned(stream.names) }
          )
        }
      } ?? (job.takesEveryStream ? [] : job.roots.map { ([$0.streamName], [$0.table], false) })
    let missing: [String] = wanted.filter { stream in
      came.isDisjoint(with: stream.names) && !stream.isNested
        && !stream.tables.contains { stored.streams[$0]?.isNested == true }
    }.map { "`\($0.names[0].excerpt())`" }
    guard !missing.isEmpty || streams.isEmpty && stored.streams.isEmpty else { return }
    throw Failure(
      .validate, .data,
      "the tap exited with 0, but sent no SCHEMA" + (missing.isEmpty ? "" : " for \(missing.listed())"),
      hint:
        "its own words are in `freshet show`; check `config` and `metadata`, or list the streams that you want in `tables`"
    )
  }

  private func stream(named name: String, sending message: String) throws -> StreamReading? {
    if let stream: StreamReading? = known[name] { return stream }
    guard try !destination(of: name).tables.isEmpty else { return nil }
    throw FormatError("\(message) of `\(name.excerpt())` comes before its SCHEMA")
  }

  private func take(_ schema: SingerMessage.Schema) throws {
    let name: String = schema.stream
    defer { ranks[name] = ranks[name] ?? ranks.count }
    if let stream: StreamReading? = known[name] {
      // The SDK starts a child anew for each parent.
      if isSDK, ranks[name] != nil { stream?.seemsNested = true }
      return try stream?.take(schema) ?? ()
    }
    let (entry, tables) = try destination(of: name)
    guard streams.count < TapStreams.limit || tables.isEmpty, known.count < 100_000 else {
      throw TapStreams.tooMany
    }
    if job.takesEveryStream { for table in tables { try claimNames(of: table) } }
    let stream: StreamReading? =
      tables.isEmpty ? nil : try StreamReading(schema, listedAs: entry, into: tables, in: run)
    known[name] = .some(stream)
    streams += stream.map { [$0] } ?? []
  }

  private func destination(of name: String) throws(Failure) -> (entry: Catalog.Stream?, tables: [TableJob]) {
    guard let catalog else {
      return (
        nil, job.takesEveryStream ? [job.table(named: name)] : job.roots.filter { $0.streamName == name }
      )
    }
    let found: [Int] = catalog.streams(named: name, among: catalog.streams.indices).filter {
      chosen[$0] != nil
    }
    guard found.count <= 1 else {
      throw Failure(
        .validate, .data,
        "the tap sends \(found.map { catalog.streams[$0].id.excerpt() }.listed()) under one name, `\(name.excerpt())`",
        hint: "give each a job of its own")
    }
    return (
      found.first.map { catalog.streams[$0] },
      job.takesEveryStream ? [job.table(named: name)] : found.flatMap { chosen[$0] ?? [] }
    )
  }

  private func claimNames(of table: TableJob) throws(Failure) {
    let names: [String] = [table.table] + (table.keepsHistory ? [table.historyTable] : [])
    guard table.table.isTableName, names.allSatisfy({ tableNames.insert($0.folded).inserted }) else {
      throw Failure(
        .validate, .config,
        "the stream `\(table.table.excerpt())` can't have a table of its name, which is reserved or taken",
        hint: "name its table in `tables`, with `stream`")
    }
  }

  private static let tooMany: Failure = Failure(
    .fetch, .config, "the tap has more than \(limit) streams", hint: "list those that you want in `tables`")
}

extension TableJob {
  /// One of the tables that it is the pattern for.
  func table(named name: String) -> TableJob {
    var named: TableJob = self
    named.table = name
    named.label = name
    return named
  }
}
