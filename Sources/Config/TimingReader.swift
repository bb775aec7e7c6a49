import HTTP
import Model
import OS

/// Reads the keys that say when a job runs, and what follows a run.
enum TimingReader {
  /// A timing as its keys give it.
  private struct Written {
    var pace: Timing.Pace?
    var after: [String] = []
    var backoff: ClosedRange<TimeSpan>?
    var debounce: TimeSpan?
    var watches: Bool = false
    var zone: Zone?
    var window: Window?
  }

  static let keys: [JobKey] = readers.map(\.key) + hookReaders.map(\.key)

  private static let localSource: JobKey.Need = JobKey.Need(
    kinds: [.fetchedTable, .file, .manifest, .mirror, .archive, .checkout], source: .local,
    description: "sources on this machine")

  private static let readers: [KeyReader<Written>] = [
    KeyReader("after", .anyJob, .timing) { written, entry in
      written.after = entry.items().compactMap { $0.text() }
    },
    KeyReader("cron", .anyJob, .timing, rivals: ["every"]) { $0.pace = cron($1).map(Timing.Pace.cron) },
    KeyReader("every", .anyJob, .timing, synonyms: ["interval", "schedule"]) {
      if $0.pace == nil { $0.pace = $1.range().map(Timing.Pace.every) }
    },
    KeyReader("timezone", .anyJob, .timing, synonyms: ["tz", "TZ", "CRON_TZ"]) { $0.zone = $1.zone() },
    KeyReader("window", .anyJob, .timing) { $0.window = window($1) },
    KeyReader("backoff", .anyJob, .timing) { $0.backoff = $1.range() },
    KeyReader("debounce", localSource, .timing) { $0.debounce = $1.span() },
    KeyReader("watch", localSource, .timing) { $0.watches = $1.flag() == true },
  ]

  private static let hookReaders: [KeyReader<[Hook.Event: Hook]>] = Hook.Event.allCases.map { event in
    KeyReader(event.key, .anyJob, .timing) {
      $0[event] = event == .ping ? address($1).map(Hook.ping) : hook($1)
    }
  }

  static func timing(_ section: Section) -> Timing {
    let written: Written = section.read(readers, into: Written())
    var timing = Timing(
      written.pace ?? (written.after.isEmpty ? .every(Timing.defaultEvery) : .none), backoff: written.backoff)
    timing.after = written.after
    if written.watches { timing.debounce = written.debounce ?? TimeSpan(milliseconds: 300) }
    timing.zone = written.zone
    timing.window = written.window
    if case .cron(let cron) = timing.pace, timing.window != nil,
      timing.nextSlot(after: SystemClock.now(), local: .local) == nil
    {
      section["cron"]?.complain(
        "has no slot inside the `window`, so `\(cron)` would never run",
        fix: "change one, or take a default away with `window: null`")
    }
    return timing
  }

  static func hooks(_ section: Section, of job: String) -> [Hook.Event: Hook] {
    func named(_ address: Template) -> Template { address.setting("FRESHET_JOB", to: job.percentEncoded) }
    return section.read(hookReaders, into: [:]).mapValues { hook in
      switch hook {
      case .command: hook
      case .post(let address): .post(named(address))
      case .ping(let address): .ping(named(address))
      }
    }
  }

  /// Every leader must be a job, and no job may come to follow itself.
  static func checkLeaders(of jobs: [(job: Job, entry: Entry)], among names: [String]) {
    let known: Set<String> = Set(names)
    let leaders: [String: [String]] = Dictionary(jobs.map { ($0.job.name, $0.job.timing.after) }) {
      first, _ in first
    }
    var waitingFor: [String: Int] = leaders.mapValues { $0.count { leaders[$0] != nil } }
    let followers: [String: [String]] = leaders.reduce(into: [:]) { all, job in
      for leader in job.value { all[leader, default: []].append(job.key) }
    }
    var free: [String] = waitingFor.filter { $0.value == 0 }.map(\.key)
    while let job: String = free.popLast() {
      waitingFor[job] = nil
      for follower in followers[job] ?? [] {
        waitingFor[follower]? -= 1
        if waitingFor[follower] == 0 { free.append(follower) }
      }
    }
    var hasNamedCircle: Bool = false
    for (job, entry) in jobs where !job.timing.after.isEmpty {
      let line: Int = entry.node.entries?.first { $0.key == "after" }?.line ?? entry.line
      for leader in job.timing.after where !known.contains(leader) {
        entry.problems.add(
          line: line, "`after` names `\(leader.excerpt())`, which is not a job",
          fix: names.nearest(to: leader).map { "did you mean `\($0)`?" })
      }
      guard waitingFor[job.name] != nil, !hasNamedCircle else { continue }
      var (path, seen): ([String], Set<String>) = ([job.name], [])
      while seen.insert(path[path.count - 1]).inserted,
        let next: String = leaders[path[path.count - 1]]?.first(where: { waitingFor[$0] != nil })
      { path.append(next) }
      let circle: ArraySlice<String> = path.drop { $0 != path.last }
      entry.problems.add(
        line: line, "`after` goes round in a circle: \(circle.prefix(12).joined(separator: " after "))",
        fix: "remove one of those")
      hasNamedCircle = true
    }
  }

  private static func cron(_ entry: Entry) -> Cron? {
    guard let text: String = entry.text() else { return nil }
    do {
      return try Cron(parsing: text)
    } catch {
      entry.complain(
        error.message, fix: "write minute, hour, day, month and weekday, like \"30 2 * * mon-fri\"")
      return nil
    }
  }

  private static func hook(_ entry: Entry) -> Hook? {
    guard entry.node.entries != nil else { return entry.command().map(Hook.command) }
    guard let post: Entry = Section(entry.entries(like: ""), known: ["post"]).required("post", in: entry)
    else { return nil }
    return address(post).map(Hook.post)
  }

  private static func address(_ entry: Entry) -> Template? {
    if entry.node.scalar != nil, !SourceReader.mayBeWeb(entry) {
      entry.complain("must be an http or https URL")
    }
    return entry.template()
  }

  private static func window(_ entry: Entry) -> Window? {
    do {
      return try Window(parsing: entry.items().compactMap { $0.text() })
    } catch {
      entry.complain(
        error.message, fix: "write it like 22:00-06:00 or mon-fri 08:00-18:00, and several as a list")
      return nil
    }
  }
}
