import Model

/// Reads one entry under `jobs:`.
enum JobReader {
  static let keys: [JobKey] = readers.map(\.key)

  private static let readers: [KeyReader<Job>] = [
    KeyReader(
      "changed", JobKey.Need(kinds: [.command], description: "jobs with `run` and no `table` or `file`"),
      .method
    ) { job, entry in
      let rule: ChangeRule = entry.choice() ?? .always
      if case .command(let command, _) = job.work { job.work = .command(command, changed: rule) }
    },
    KeyReader("strict", .destination, .method) { $0.isStrict = $1.flag() ?? false },
    KeyReader("alert_after", .anyJob, .timing) { $0.alertAfter = $1.integer(in: 1...1_000_000) ?? 1 },
    KeyReader("timeout", .anyJob, .method) { $0.timeout = $1.span() ?? $0.timeout },
    KeyReader(
      "parallel",
      JobKey.Need(kinds: [.fetchedTable, .manifest], description: "lists of sources and manifests"),
      .method
    ) { $0.parallel = $1.integer(in: 1...64) ?? $0.parallel },
    KeyReader(
      "max_size",
      JobKey.Need(
        kinds: JobKey.Need.table.kinds + [.file, .commandFile, .manifest, .archive],
        description: "tables, files, manifests and archives"),
      .method
    ) { $0.maxSize = $1.byteSize() ?? $0.maxSize },
    KeyReader(
      "bandwidth",
      JobKey.Need(
        kinds: JobKey.Need.web.kinds + [.mirror], source: .web,
        description: "http and https sources, and mirrors"),
      .method, synonyms: ["bwlimit", "limit_rate"]
    ) { $0.bandwidth = $1.byteRate() },
    KeyReader("stale_after", .anyJob, .timing) { $0.staleAfter = $1.spanOrNever() ?? $0.staleAfter },
    KeyReader("webhook", .anyJob, .timing) { $0.webhookSecret = webhookSecret($1) },
    KeyReader("env", .anyJob, .content) {
      $0.environment = $1.entries(like: "{NAME: value}").compactMap(variable)
    },
  ]

  static func read(_ entry: Entry, defaults: Section, variables: PlaceVariables, folder: String) -> Job? {
    if entry.key.isEmpty || entry.key.hasPrefix("-")
      || entry.key.unicodeScalars.contains(where: { $0.properties.generalCategory == .control })
    {
      entry.complain("can't be a job's name", fix: "start it with a letter or digit, and keep it on one line")
    }
    guard entry.node.entries != nil else {
      entry.complain("must be a mapping of job keys", fix: "indent `from` and `table`, or `run`, under it")
      return nil
    }
    let (section, lack): (Section, Failure?) = variables.filling(
      Inheritance.merging(JobKeys.section(entry.entries(like: "")), with: defaults))
    let work: Work? = work(of: entry, section: section, folder: folder)
    // The rest is read even without a kind of work, so that all problems are found at once.
    var job: Job = job(named: entry.key, doing: work, section: section)
    job.lackOfPlace = lack
    return work == nil ? nil : job
  }

  /// Finds mistakes in defaults that no job happens to take.
  static func check(defaults: Section, folder: String) {
    let given = Section(defaults.entries.filter { !$0.node.isNull })
    _ = job(named: "", doing: nil, section: given)
    _ = HTTPReader.read(given, folder: folder)
    _ = FileReader.rules(given, destination: "")
    let keys = Section(given.entries.filter { $0.key != "table" })
    TableReader.checkNames(in: TableReader.read(keys, sources: [], folder: folder), section: keys)
  }

  private static func work(of entry: Entry, section: Section, folder: String) -> Work? {
    guard let kind = JobKind(section) else {
      if section["sql"] != nil {
        entry.complain("has no destination", fix: "add `table`")
      } else if section["from"] == nil, section["manifest"] == nil {
        entry.complain(
          "has no source",
          fix: "add `from` with a URL or path, `manifest`, `tap`, `sql`, or `run` with a command")
      } else {
        entry.complain(
          "has no destination",
          fix: section["from"] == nil ? "add `folder`" : "add `table`, `file` or `folder`")
      }
      return nil
    }
    if kind.keepsFiles {
      // A table's checks run at every commit, but a kept file meets a new one only in a full read.
      return FileReader.work(
        kind, section, signature: signature(of: section, effects: [.source, .content], and: "validate"),
        folder: folder
      )
    }
    guard kind != .command else {
      return section["run"]?.command().map { .command($0, changed: .always) }
    }
    let http: HTTPOptions? = kind == .fetchedTable ? HTTPReader.read(section, folder: folder) : nil
    let sources: [Source] = SourceReader.read(section, folder: folder)
    let signature: String = signature(of: section, effects: [.source, .content])
    func read(_ keys: Section) -> TableJob {
      var table: TableJob = TableReader.read(keys, sources: sources, folder: folder)
      table.http = http
      table.contentSignature = signature
      FormatReader.check(table.reading, in: keys)
      PagingReader.checkPlacements(of: table, section: keys)
      CursorReader.checkQuery(of: table, section: keys)
      return table
    }
    checkCompanions(in: section)
    let table: TableJob? = section["tables"] == nil ? read(section) : TableSetReader.read(section, each: read)
    if let table, section["tables"] == nil { TableReader.checkNames(in: table, section: section) }
    let takesEveryStream: Bool = kind == .tap && section["table"] == nil && section["tables"] == nil
    if takesEveryStream { section["stream"]?.complain("needs `table`, for its rows") }
    return table.flatMap { sources.isEmpty || $0.table.isEmpty && !takesEveryStream ? nil : .table($0) }
  }

  static func checkCompanions(in section: Section) {
    for entry in section.entries where entry.node.scalar.flatMap(Entry.flag) != false {
      guard let companion = JobKeys.byName[entry.key]?.companion, section[companion.key] == nil,
        !section.implies(companion.key)
      else {
        continue
      }
      entry.complain("needs `\(companion.key)`, \(companion.reason)")
    }
  }

  /// With the keys that any kind of job can have.
  private static func job(named name: String, doing work: Work?, section: Section) -> Job {
    var job = Job(name: name, work: work ?? .command(.shell(""), changed: .always))
    job.timing = TimingReader.timing(section)
    job.hooks = TimingReader.hooks(section, of: name)
    job.staleAfter = job.timing.longestGap.map { $0 * 3 }
    job.workSignature = signature(of: section, effects: [.source, .content, .method])
    job.sourceSignature = signature(of: section, effects: [.source])
    return section.read(readers, into: job)
  }

  private static func webhookSecret(_ entry: Entry) -> Template? {
    guard let text: String = entry.text() else { return nil }
    if Entry.flag(text) != nil || text.isWebAddress {
      entry.complain(
        "must be the secret that callers show",
        fix: text.isWebAddress
          ? "to call a URL after a run, use `on_change: {post: URL}`"
          : "write it like `webhook: ${HOOK_SECRET}`")
    }
    return entry.template()
  }

  private static func variable(_ entry: Entry) -> Setting? {
    if !Template.isVariableName(entry.key) {
      entry.complain("can't be a variable's name", fix: "use letters, digits and _")
    }
    return entry.template().map { Setting(name: entry.key, value: $0) }
  }

  /// Made from what the user wrote, so that it stays the same from one release to the next.
  private static func signature(of section: Section, effects: [JobKey.Effect], and key: String? = nil)
    -> String
  {
    let entries: [Entry] = section.entries.filter {
      $0.key == key || JobKeys.byName[$0.key].map { effects.contains($0.effect) } == true
    }
    let members: [JSON.Member] = entries.sorted { $0.key < $1.key }.map { entry in
      // How many pages are asked for at once changes nothing that is stored.
      guard entry.key == "pages", !effects.contains(.method), case .object(let rule) = entry.node.json else {
        return JSON.Member(entry.key, entry.node.json)
      }
      return JSON.Member(entry.key, .object(rule.filter { $0.name != "parallel" }))
    }
    return JSON.object(members).text.signature
  }
}
