import Bytes
import Fetch
import Model
import OS
import Running

/// One run of a job that mirrors a folder, to this machine or to another. Both tools would wipe a mirror whose source is empty, and
/// their own limits on deletion erode it a little with each retry, so a dry run decides first.
package enum MirrorRun {
  package static func perform(_ job: FileJob, from location: Template, tool: MirrorTool, in run: RunContext)
    throws
    -> Outcome
  {
    let rules: FileRules = job.rules
    let ends = MirrorEnds(
      source: try source(run.placeholders.fill(location), for: rules, through: tool.rawValue, in: run),
      destination: try rules.remote.map { try run.placeholders.fill($0) } ?? rules.destination,
      isPush: rules.remote != nil)
    guard !ends.isPush || !MirrorTool.isLocal(ends.destination) else {
      throw Failure(
        .persist, .config, "\(rules.destination) no longer names another machine", hint: "reload the config")
    }
    let bounds =
      try ends.isPush ? MirrorBounds(pushing: ends.source, of: job, in: run) : MirrorBounds(of: job, in: run)
    if MirrorTool.isLocal(ends.source) { bounds.warnOfClashes(with: ends.source, in: run) }
    let kept = try KeptFiles(of: job, at: identity(of: ends, rules: rules, in: run), in: run)
    let mirror: any MirrorProgram =
      tool == .rsync
      ? Rsync(ends, rules: rules, bounds: bounds, kept: kept, run: run)
      : Rclone(ends, rules: rules, bounds: bounds, kept: kept, run: run)
    let staging: Staging? = ends.isPush || run.options.isDry ? nil : Staging(in: rules.destination)
    staging?.remove()
    let forecast: Forecast = try mirror.forecast(comparingContents: kept.isFull)
    try DeletionGuard(rule: rules.deletion, run: run, isAdopted: kept.isAdopted).check(
      removing: forecast.changes.removed, of: forecast.before,
      leaving: forecast.before + forecast.changes.added - forecast.changes.removed,
      from: rules.destination, noun: "file"
    ) { forecast.list[.removed].map(\.name) }
    let hasLocalEnd: Bool = !ends.isPush || MirrorTool.isLocal(ends.source)
    if forecast.changes.isEmpty, rules.deletion.limit < 100,
      hasLocalEnd ? !bounds.holdsAnything : forecast.before == 0
    {
      run.warn(
        Warning(
          "\(run.placeholders.show(location).withoutPassword) has no files to mirror; check the path and `exclude`, or set `max_delete: 100%` if it may be empty",
          topic: "empty", about: .read))
    }
    try run.checkStrictness()
    guard !run.options.isDry else {
      kept.count(only: forecast)
      return Outcome(forecast.changes)
    }

    if let staging {
      try run.stage(.persist) {
        try forecast.hasWork ? staging.make() : FileSystem.makeFolder(rules.destination)
      }
    }
    defer { staging?.remove() }
    if forecast.isChange { try kept.expectChange() }
    let result: Result<Bool, any Error> = Result { try forecast.hasWork && mirror.apply() }
    let hasChanged: Bool = (try? result.get()) == true || !run.changes.isEmpty
    // A tool that was stopped may have done more than it got to report.
    if hasChanged {
      try kept.expectChange()
    } else if run.stop.reason == nil {
      try kept.withdrawChange()
    }
    _ = try result.get()
    try kept.close(ownsAll: rules.deletion.deletesMissing)
    var outcome = Outcome(run.changes)
    if hasChanged { outcome.state = .changed }
    return outcome
  }

  /// All that says where the files go, so that the guard knows another place for one. A remote's may hold a secret.
  private static func identity(of ends: MirrorEnds, rules: FileRules, in run: RunContext) throws -> String {
    guard ends.isPush else {
      let written: String = Path.shortened(ends.destination, from: run.environment.folder)
      let real: String = Path.shortened(
        FileSystem.realPath(ends.destination), from: FileSystem.realPath(run.environment.folder))
      return real == written ? written : "\(written) -> \(real)"
    }
    let settings: [String] = try run.placeholders.variables(adding: run.job.environment)
      .filter { ["RSYNC_", "RCLONE_"].contains(where: $0.key.hasPrefix) }.map { "\($0)=\($1)" }
    return "remote " + SHA256.hex(of: ([ends.destination] + rules.arguments + settings.sorted()).json.text)
  }

  /// A filled-in `from` as a program is to be given it. Throws unless that program, and a local source, are there.
  static func source(_ written: String, for rules: FileRules, through program: String, in run: RunContext)
    throws
    -> String
  {
    let environment: [String: String] = try run.placeholders.variables(adding: run.job.environment)
    if let lack: Failure = CommandRun.lack(
      of: program, environment: environment, folder: run.environment.folder)
    {
      throw lack
    }
    guard MirrorTool.isLocal(written) else { return written }
    let source: String = Path.resolve(written, from: run.environment.folder)
    guard FileSystem.status(of: source)?.isFolder == true else {
      throw Failure(
        .fetch, .storage, "\(source) is not there, or is not a folder",
        hint: "check the path, and that it is mounted")
    }
    guard rules.remote != nil || !FileSystem.overlap(source, rules.destination) else {
      throw Failure(
        .fetch, .config, "\(source) and \(rules.destination) lie inside one another",
        hint: "mirror to a folder outside the source")
    }
    return source
  }
}
