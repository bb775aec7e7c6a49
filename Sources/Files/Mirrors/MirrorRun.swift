import Fetch
import Model
import OS
import Running

/// One run of a job that mirrors a folder. Both tools would wipe a mirror whose source is empty, and
/// their own limits on deletion erode it a little with each retry, so a dry run decides first.
package enum MirrorRun {
  package static func perform(_ job: FileJob, from location: Template, tool: MirrorTool, in run: RunContext)
    throws
    -> Outcome
  {
    let rules: FileRules = job.rules
    let written: String = try run.placeholders.fill(location)
    let source: String =
      MirrorTool.isLocal(written) ? Path.resolve(written, from: run.environment.folder) : written
    if MirrorTool.isLocal(written) { try check(source, against: rules.destination) }
    let environment: [String: String] = try run.placeholders.variables(adding: run.job.environment)
    if let lack: Failure = CommandRun.lack(
      of: tool.rawValue, environment: environment, folder: run.environment.folder)
    {
      throw lack
    }

    let bounds = try MirrorBounds(of: job, in: run)
    if MirrorTool.isLocal(written) { bounds.warnOfClashes(with: source, in: run) }
    let kept = try KeptFiles(of: job, in: run)
    let mirror: any MirrorProgram =
      tool == .rsync
      ? Rsync(source: source, rules: rules, bounds: bounds, kept: kept, run: run)
      : Rclone(source: source, rules: rules, bounds: bounds, kept: kept, run: run)
    let staging = Staging(mirror: rules.destination)
    if !run.options.isDry { staging.remove() }
    let forecast: Forecast = try mirror.forecast(comparingContents: kept.isFull)
    try DeletionGuard(rule: rules.deletion, run: run, isAdopted: kept.isAdopted).check(
      removing: forecast.changes.removed, of: forecast.before,
      leaving: forecast.before + forecast.changes.added - forecast.changes.removed,
      from: rules.destination, noun: "file"
    ) { forecast.list[.removed].map(\.name) }
    if forecast.changes.isEmpty, rules.deletion.limit < 100, !bounds.holdsAnything {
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

    try run.stage(.persist) {
      try forecast.hasWork ? staging.make() : FileSystem.makeFolder(rules.destination)
    }
    defer { staging.remove() }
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

  private static func check(_ source: String, against destination: String) throws(Failure) {
    guard FileSystem.status(of: source)?.isFolder == true else {
      throw Failure(
        .fetch, .storage, "\(source) is not there, or is not a folder",
        hint: "check the path, and that it is mounted")
    }
    guard !FileSystem.overlap(source, destination) else {
      throw Failure(
        .fetch, .config, "\(source) and \(destination) lie inside one another",
        hint: "mirror to a folder outside the source")
    }
  }
}
