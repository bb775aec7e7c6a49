import Config
import Dispatch
import Model
import OS

/// What a resident agent keeps an eye on: its config, its state folder, and the sources of jobs with `watch`.
struct Watching {
  fileprivate let configPath: String
  fileprivate var ownWatcher: FileWatcher?
  fileprivate var sourceWatcher: FileWatcher?

  /// The config as it was when it was last read, whether or not that went well.
  fileprivate var configStatus: FileStatus?

  /// Apart, so that a busy run log can't have a config read while that is half written.
  fileprivate var configChanges: Debounce?
  fileprivate var stateChanges: Debounce?
  fileprivate var lastComplaint: String?
  fileprivate var isConfigBroken: Bool = false

  var hasConfigChanged: Bool { FileSystem.status(of: configPath) != configStatus }
}

extension Agent {
  /// Reads the config again, as on HUP.
  package func reload() { queue.async { [self] in reloadConfig() } }

  func startWatching() {
    watching = Watching(configPath: config.path, configStatus: config.fileStatus)
    watching?.configChanges = Debounce(queue: queue) { [weak self] in self?.reloadIfChanged() }
    watching?.stateChanges = Debounce(queue: queue) { [weak self] in self?.lookAfterState() }
    let watcher: FileWatcher? = makeWatcher(seesEachWrite: false) { [weak self] owners in
      if owners.contains("config") { self?.watching?.configChanges?.noteChange() }
      self?.watching?.stateChanges?.noteChange()
    }
    watching?.ownWatcher = watcher
    let stateFiles: [String] = [
      state.agentLock, state.writerLock, state.socket(ofResident: true), state.runLog.path,
    ]
    watcher?.watch(
      [FileWatcher.Target(owner: "config", path: config.path)]
        + stateFiles.map { FileWatcher.Target(owner: "state", path: $0) })
    watchSources()
    if watching?.hasConfigChanged == true { watching?.configChanges?.noteChange() }
  }

  /// A config that has gone with its folder is no mistake to report.
  func reloadIfChanged() { if watching?.hasConfigChanged == true, !isHomeless { reloadConfig() } }

  /// inotify can't see a mount, or the renaming of a folder further up, so each timed run looks afresh.
  func watchAgain(_ job: Job) { if job.timing.debounce != nil { watching?.sourceWatcher?.refresh(job.name) } }

  /// A config that can't be used changes nothing: the last good one stays.
  func reloadConfig() {
    guard let wasBroken: Bool = watching?.isConfigBroken else { return }
    watching?.configStatus = FileSystem.status(of: config.path)
    let new: Config
    do {
      new = try Config.load(config.path)
    } catch {
      watching?.isConfigBroken = true
      for line in ["the config is invalid, so the last good one stays"]
        + error.lines(naming: Path.name(of: config.path))
      { notify(.remark(line)) }
      return
    }
    watching?.isConfigBroken = false
    if new.sessions != config.sessions || new.stateFolder != config.stateFolder {
      notify(
        .remark(
          "`sessions` and `state` take effect at the next start; with a new `state`, commands no longer find this agent"
        ))
    }
    let before: [String: Job] = Dictionary(config.jobs.map { ($0.name, $0) }) { first, _ in first }
    let added: Int = new.jobs.count { before[$0.name] == nil }
    let edited: Int = new.jobs.count { before[$0.name] != $0 } - added
    let changes = Changes(
      added: added, updated: edited, removed: before.count + added - new.jobs.count)
    config = new
    resources.follow(new)
    nextPruning = .zero
    watchSources()
    apply(.configured(new.jobs, remembered: journal?.write { try $0.register(new.jobs, at: now()) } ?? [:]))
    notify(
      .remark(
        (wasBroken ? "the config is valid again" : "config reloaded")
          + (changes.words.map { "; jobs: \($0)" } ?? "")))
  }

  private func lookAfterState() {
    if !restoreState() { watching?.stateChanges?.noteChange(quiet: .seconds(2)) }
  }

  private func watchSources() {
    let targets: [FileWatcher.Target] = config.jobs.filter { $0.timing.debounce != nil }.flatMap {
      LocalSources.of($0, in: resources.environment)
    }
    if watching?.sourceWatcher == nil, !targets.isEmpty {
      let watcher: FileWatcher? = makeWatcher(seesEachWrite: true) { [weak self] jobs in
        for job in jobs { self?.apply(.sourceTouched(job: job)) }
      }
      watching?.sourceWatcher = watcher
    }
    let watcher: FileWatcher? = watching?.sourceWatcher
    watcher?.ignored = FileSystem.realPath(state.path)
    watcher?.watch(targets)
  }

  private func makeWatcher(seesEachWrite: Bool, report: @escaping (Set<String>) -> Void) -> FileWatcher? {
    do {
      return try FileWatcher(on: queue, seesEachWrite: seesEachWrite, report: report) {
        [weak self] complaint in
        guard let self, watching?.lastComplaint != complaint else { return }
        watching?.lastComplaint = complaint
        notify(.remark(complaint))
      }
    } catch {
      notify(.remark("\(error); timers and HUP still work"))
      return nil
    }
  }
}
