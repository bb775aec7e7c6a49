import Config
import Dispatch
import Model
import OS
import Running

/// What a resident agent keeps an eye on: its config, its state folder, and the sources of jobs with `watch`.
final class Watcher: @unchecked Sendable {  // `queue` guards every variable.
  enum Event {
    case configTouched
    case stateTouched
    case sourceTouched(job: String)
    case remark(String)
  }

  private let queue: DispatchQueue
  private let state: StateFolder
  private let report: @Sendable (Event) -> Void

  /// Apart, so that a busy run log can't have a config read while that is half written.
  private let configChanges: Debounce
  private let configRetries: Debounce
  private let stateChanges: Debounce
  private var ownWatcher: FileWatcher?
  private var sourceWatcher: FileWatcher?

  /// The config as it was when it was last read, whether or not that went well.
  private var configFiles: ConfigFiles

  /// Why that didn't go well, and when to try again: a cure such as `chmod` is no write.
  private var rejection: (problems: [String], retryAt: TimeSpan)?
  private var lastComplaint: String?

  private static let retryPause: TimeSpan = .seconds(5)

  /// `report` is called on the queue.
  init(
    of config: Config, state: StateFolder, on queue: DispatchQueue,
    report: @escaping @Sendable (Event) -> Void
  ) {
    self.queue = queue
    self.state = state
    self.report = report
    configFiles = config.files
    configChanges = Debounce(queue: queue) { report(.configTouched) }
    configRetries = Debounce(queue: queue) { report(.configTouched) }
    stateChanges = Debounce(queue: queue) { report(.stateTouched) }
    ownWatcher = makeWatcher(seesEachWrite: false) { [configChanges, stateChanges] owners in
      if owners.contains("config") { configChanges.noteChange() }
      stateChanges.noteChange()
    }
    watchOwnFiles()
  }

  var isConfigDue: Bool {
    configFiles.haveChanged || rejection.map { SystemClock.steady() >= $0.retryAt } == true
  }

  /// What is wrong with the config as it is now, for all that the agent could see.
  var standingProblems: [String] { rejection.flatMap { configFiles.haveChanged ? nil : $0.problems } ?? [] }

  private func watchOwnFiles() {
    let stateFiles: [String] = [
      state.agentLock, state.writerLock, state.socket(ofResident: true), state.runLog.path, state.shardNote,
    ]
    ownWatcher?.watch(
      configFiles.paths.map { FileWatcher.Target(owner: "config", path: $0) }
        + configFiles.patterns.map { FileWatcher.Target(owner: "config", matching: $0) }
        + stateFiles.map { FileWatcher.Target(owner: "state", path: $0) })
    if configFiles.haveChanged {
      configChanges.noteChange()
    } else if rejection != nil {
      configRetries.noteChange(quiet: Watcher.retryPause)
    }
  }

  /// Nil if it can't be used, so that the last good one stays. The summary is for when it has been taken up.
  func readConfig(after old: Config) -> (config: Config, summary: String)? {
    dispatchPrecondition(condition: .onQueue(queue))
    defer { watchOwnFiles() }
    let new: Config
    do {
      new = try Config.load(old.path).narrowed(to: old.shard)
      configFiles = new.files
    } catch {
      let problems: [String] = error.lines(from: old.folder)
      if error.files != configFiles || problems != rejection?.problems {
        for line in ["the config is invalid, so the last good one stays"] + problems { report(.remark(line)) }
      }
      configFiles = error.files
      rejection = (problems, SystemClock.steady() + Watcher.retryPause * 0.9)
      return nil
    }
    defer { rejection = nil }
    if new.sessions != old.sessions || new.stateFolder != old.stateFolder {
      report(
        .remark(
          "`sessions` and `state` take effect at the next start; with a new `state`, commands no longer find this agent"
        ))
    }
    if new.listenAddress != old.listenAddress || new.listenToken != old.listenToken {
      report(.remark("`listen` and `listen_token` take effect at the next start"))
    }
    let jobs: String = Watcher.changes(from: old.jobs, to: new.jobs).words.map { "; jobs: \($0)" } ?? ""
    return (new, (rejection != nil ? "the config is valid again" : "config reloaded") + jobs)
  }

  func watchSources(of jobs: [Job], in environment: RunEnvironment) {
    dispatchPrecondition(condition: .onQueue(queue))
    let targets: [FileWatcher.Target] = jobs.filter { $0.timing.debounce != nil }.flatMap {
      LocalSources.of($0, in: environment)
    }
    if sourceWatcher == nil, !targets.isEmpty {
      sourceWatcher = makeWatcher(seesEachWrite: true) { [report] jobs in
        for job in jobs { report(.sourceTouched(job: job)) }
      }
    }
    sourceWatcher?.ignored = FileSystem.realPath(state.path)
    sourceWatcher?.watch(targets)
  }

  /// inotify can't see a mount, or the renaming of a folder further up, so each timed run looks afresh.
  func watchAgain(_ job: Job) { if job.timing.debounce != nil { sourceWatcher?.refresh(job.name) } }

  /// For a state folder that couldn't be put in order just now.
  func reportStateAgain() { stateChanges.noteChange(quiet: .seconds(2)) }

  private static func changes(from old: [Job], to new: [Job]) -> Changes {
    let before: [String: Job] = Dictionary(old.map { ($0.name, $0) }) { first, _ in first }
    let added: Int = new.count { before[$0.name] == nil }
    let edited: Int = new.count { before[$0.name] != $0 } - added
    return Changes(added: added, updated: edited, removed: before.count + added - new.count)
  }

  private func makeWatcher(seesEachWrite: Bool, touched: @escaping (Set<String>) -> Void) -> FileWatcher? {
    do {
      return try FileWatcher(on: queue, seesEachWrite: seesEachWrite, report: touched) {
        [weak self] complaint in
        guard let self, lastComplaint != complaint else { return }
        lastComplaint = complaint
        report(.remark(complaint))
      }
    } catch {
      report(.remark("\(error); timers and HUP still work"))
      return nil
    }
  }
}
