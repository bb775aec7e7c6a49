import Model

/// Reads one entry under `jobs:`.
enum JobReader {
  static func read(_ entry: Entry, defaults: Section, folder: String) -> Job? {
    if entry.key.isEmpty || entry.key.hasPrefix("-")
      || entry.key.unicodeScalars.contains(where: { $0.properties.generalCategory == .control })
    {
      entry.complain("can't be a job's name", fix: "start it with a letter or digit, and keep it on one line")
    }
    guard entry.node.entries != nil else {
      entry.complain("must be a mapping of job keys", fix: "indent `from` and `table`, or `run`, under it")
      return nil
    }
    let section: Section = merging(JobKeys.section(entry.entries(like: "")), with: defaults)
    let work: Work? = work(of: entry, section: section, folder: folder)
    // The rest is read even without a kind of work, so that all problems are found at once.
    var job = Job(name: entry.key, work: work ?? .command(.shell(""), changed: .always))
    readCommonKeys(section, into: &job)
    return work == nil ? nil : job
  }

  /// Finds mistakes in defaults that no job happens to take.
  static func check(defaults: Section, folder: String) {
    let given = Section(defaults.entries.filter { !$0.node.isNull })
    var job = Job(name: "", work: .command(.shell(""), changed: given["changed"]?.choice() ?? .always))
    readCommonKeys(given, into: &job)
    _ = HTTPReader.read(given, folder: folder)
    _ = FileReader.rules(given, destination: "")
    _ = TableReader.read(given, source: .command(.shell("")), table: "", folder: folder)
  }

  /// The job's own keys, and the defaults that apply to it. A null takes a default away.
  private static func merging(_ own: Section, with defaults: Section) -> Section {
    func isSet(_ key: String) -> Bool { own[key]?.node.isNull == false }
    for entry in own.entries where entry.node.isNull && defaults[entry.key] == nil {
      entry.complain("has no value", fix: "give it one, or remove the key")
    }
    for (first, second) in JobKeys.rivals
    where isSet(first) && isSet(second) && own[second]?.node.json != .bool(false) {
      own[second]?.complain("can't be used with `\(first)`", fix: "remove one of them")
    }
    let inherited: [Entry] = defaults.entries.filter { entry in
      own[entry.key] == nil
        && !JobKeys.rivals.contains { $0 == entry.key && isSet($1) || $1 == entry.key && isSet($0) }
        && JobKeys.companions[entry.key].map { isSet($0.key) || defaults[$0.key] != nil } != false
    }
    let all = Section((own.entries + inherited).filter { !$0.node.isNull })
    guard let kind = JobKeys.Kind(all) else { return all }
    return Section(
      all.entries.filter { entry in
        guard let need: JobKeys.Need = JobKeys.keys[entry.key]?.need, !meets(need, all, kind: kind) else {
          return true
        }
        let isRival: Bool = JobKeys.rivals.contains { $1 == entry.key && isSet($0) }
        if own[entry.key] != nil, entry.node.json != .bool(false), !isRival {
          entry.complain("applies only to \(need.description)", fix: "remove it from this job")
        }
        return false
      })
  }

  private static func meets(_ need: JobKeys.Need, _ section: Section, kind: JobKeys.Kind) -> Bool {
    guard need.kinds.contains(kind) else { return false }
    let source: Entry? = section["manifest"] ?? section["from"]
    return switch need.source {
    case .any: true
    // A manifest on this machine can still name files on the web.
    case .web: kind == .manifest || source.map(SourceReader.mayBeWeb) == true
    case .local:
      source.map(SourceReader.mayBeLocal) == true
        && (kind != .mirror
          || source?.node.scalar.map { $0.hasPrefix("${") || MirrorTool.isLocal($0) } != false)
    }
  }

  private static func work(of entry: Entry, section: Section, folder: String) -> Work? {
    guard let kind = JobKeys.Kind(section) else {
      if section["from"] == nil, section["manifest"] == nil {
        entry.complain(
          "has no source", fix: "add `from` with a URL or path, `manifest`, or `run` with a command")
      } else {
        entry.complain(
          "has no destination",
          fix: section["from"] == nil ? "add `folder`" : "add `table`, `file` or `folder`")
      }
      return nil
    }
    if [.file, .manifest, .mirror].contains(kind) {
      return FileReader.work(section, signature: signature(of: section, effects: [.content]), folder: folder)
    }
    if let name: Entry = section["table"] {
      let source: Source? = SourceReader.read(section, folder: folder)
      var table: TableJob = TableReader.read(
        section, source: source ?? .command(.shell("")), table: TableReader.name(name) ?? "", folder: folder)
      for entry in section.entries where entry.node.scalar.flatMap(Entry.flag) != false {
        guard let companion = JobKeys.companions[entry.key], section[companion.key] == nil else { continue }
        entry.complain("needs `\(companion.key)`, \(companion.reason)")
      }
      if table.reading.nameColumn != nil, table.reading.records?.split(separator: ".").contains("*") == false
      {
        section["name_column"]?.complain("needs a `*` in `records`, whose match it keeps")
      }
      PagingReader.checkPlacements(of: table, section: section)
      table.contentSignature = signature(of: section, effects: [.content])
      return source == nil || table.table.isEmpty ? nil : .table(table)
    }
    let rule: ChangeRule = section["changed"]?.choice() ?? .always
    return section["run"]?.command().map { .command($0, changed: rule) }
  }

  private static func readCommonKeys(_ section: Section, into job: inout Job) {
    job.timing = TimingReader.timing(section)
    job.hooks = TimingReader.hooks(section)
    job.isStrict = section["strict"]?.flag() ?? false
    job.alertAfter = section["alert_after"]?.integer(in: 1...1_000_000) ?? 1
    if let timeout: TimeSpan = section["timeout"]?.span() { job.timeout = timeout }
    if let parallel: Int = section["parallel"]?.integer(in: 1...64) { job.parallel = parallel }
    if let size: Int = section["max_size"]?.byteSize() { job.maxSize = size }
    job.staleAfter = section["stale_after"]?.spanOrNever() ?? job.timing.longestGap.map { $0 * 3 }
    job.environment = (section["env"]?.entries(like: "{NAME: value}") ?? []).compactMap { variable in
      if !Template.isVariableName(variable.key) {
        variable.complain("can't be a variable's name", fix: "use letters, digits and _")
      }
      return variable.template().map { Setting(name: variable.key, value: $0) }
    }
    job.workSignature = signature(of: section, effects: [.content, .method])
  }

  /// Made from what the user wrote, so that it stays the same from one release to the next.
  private static func signature(of section: Section, effects: [JobKeys.Effect]) -> String {
    let entries: [Entry] = section.entries.filter {
      JobKeys.keys[$0.key].map { effects.contains($0.effect) } ?? false
    }
    return JSON.object(entries.sorted { $0.key < $1.key }.map { JSON.Member($0.key, $0.node.json) }).text
      .signature
  }
}
