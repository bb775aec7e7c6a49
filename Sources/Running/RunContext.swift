import Bytes
import Formats
import Model
import OS

/// What the stages of one run share, and what they have to report. It leads to no source and to no
/// destination: a stage is handed those that it needs. Several threads may use it.
package struct RunContext: Sendable {
  package let job: JobTerms
  package let options: RunOptions
  package let environment: RunEnvironment
  package let placeholders: Placeholders
  package let output: OutputTail = OutputTail()
  package let doubts: Doubts = Doubts()
  package let stamps: StampCollector = StampCollector(at: SystemClock.now())
  package let silence: Silence
  package private(set) var stop: StopSignal

  /// That of the whole run, for what outlasts a branch.
  package let rootStop: StopSignal
  private let observer: RunObserver
  private var lowerLimit: (size: Int, error: FormatError)?
  private let counted: Locked<Changes> = Locked(Changes())
  private let listed: Locked<ChangeList> = Locked(ChangeList())
  private let changeCount: Locked<Int?> = Locked(nil)

  /// In bytes. A key can be a whole document.
  private static let nameLimit: Int = 1000

  package init(
    job: JobTerms, options: RunOptions = RunOptions(), environment: RunEnvironment, stop: StopSignal,
    observer: RunObserver = RunObserver()
  ) {
    self.job = job
    self.options = options
    self.environment = environment
    self.stop = stop
    self.observer = observer
    rootStop = stop
    silence = Silence(report: observer.reportSilent)
    placeholders = Placeholders(in: environment)
  }

  package var progress: Progress { observer.progress.withLock { $0 } }

  package func tell(_ news: News) { observer.report(news) }
  package func tell(isBlocked: Bool) { observer.reportBlocked(isBlocked) }

  /// The same run, for work that can be stopped without stopping the rest.
  package func branch() -> RunContext {
    var branch: RunContext = self
    branch.stop = stop.makeChild()
    return branch
  }

  /// The same run, for a reply that is to be held in memory.
  package func limited(to size: Int, by error: FormatError) -> RunContext {
    var limited: RunContext = self
    limited.lowerLimit = (size, error)
    return limited
  }

  package func makeUnpacking() -> Unpacking {
    Unpacking(workFolder: environment.workFolder, stop: stop, checkSize: checkSize)
  }

  package func makeSpool() -> Spool { Spool(in: environment.workFolder) }
  package func makeRows() -> StagedRows { StagedRows(workFolder: environment.workFolder, stop: rootStop) }
  package func advance(_ change: (inout Progress) -> Void) { observer.progress.withLock(change) }

  /// Files land one by one, so they are counted as they do, and a run that fails still reports them.
  package func count(_ change: Change, isListed: Bool) {
    counted.withLock { $0 += Changes(one: change.action) }
    if isListed { listed.withLock { $0.add(change) } }
  }

  package func recount(_ changes: Changes, listing list: ChangeList) {
    counted.withLock { $0 = changes }
    listed.withLock { $0 = list }
  }

  package var changes: Changes { counted.withLock { $0 } }

  /// Stops a reply that has no end, or that grows without bounds when it is unpacked.
  package func checkSize(_ size: Int) throws {
    if let lowerLimit, size > lowerLimit.size { throw lowerLimit.error }
    guard size > job.maxSize else { return }
    throw Failure(
      .fetch, .data, "the reply is larger than `max_size` allows (\(job.maxSize.asByteSize))",
      hint: "raise it, if that size is to be expected")
  }

  /// Call it with the destination's count of changes as soon as that is known, and after each commit.
  package func note(changeCount count: Int) { changeCount.withLock { $0 = count } }

  package func list(_ items: [Item]) {
    advance { $0.totalItems = items.isEmpty ? nil : items.count }
    observer.report(.itemsListed(items.map(redacted)))
  }

  package func report(_ item: Item) { observer.report(.itemChanged(redacted(item))) }

  /// Every outcome leaves through here, so that no secret can.
  package func concluding(_ work: () throws -> Outcome) -> Outcome {
    var outcome: Outcome
    do {
      outcome = try stage(.fetch, work)
    } catch let deferral as Deferral {
      outcome = Outcome(.deferred)
      outcome.resumeAt = deferral.until
      remark(deferral.message)
    } catch is Superseded {
      outcome = Outcome(.interrupted)
      remark(
        "nothing was stored, since the table's state changed during the run, as when another agent has this job too"
      )
    } catch {
      outcome = Outcome(error as? Stop == .cancelled ? .cancelled : error is Stop ? .interrupted : .failed)
      outcome.failure = error as? Failure
    }
    let redactor: Redactor = placeholders.redactor
    outcome.requests = progress.requests
    outcome.bytes = progress.bytes
    if !outcome.state.isSuccess { outcome.changes = changes }
    outcome.changeList = listed.withLock { $0.first }.map { redacted($0, by: redactor) }
    outcome.changeCount = changeCount.withLock { $0 }
    outcome.warnings = doubts.lines.map(redactor.redact)
    if outcome.state.isSuccess {
      outcome.stamps = stamps.stamps
      outcome.standingWarnings = doubts.standing?.map { redactor.redact($0).line }
    }
    outcome.output = output.text(redactor: redactor)
    outcome.failure = outcome.failure.map {
      Failure($0.stage, $0.kind, redactor.redact($0.message), hint: $0.hint.map(redactor.redact))
    }
    return outcome
  }

  private func redacted(_ item: Item) -> Item {
    let redactor: Redactor = placeholders.redactor
    var shown: Item = item
    shown.name = redactor.redact(item.name)
    shown.url = item.url.map(redactor.redact)
    shown.message = item.message.map(redactor.redact)
    return shown
  }

  private func redacted(_ change: Change, by redactor: Redactor) -> Change {
    let name: String = redactor.redact(change.name)
    var shown: Change = change
    shown.name = name.utf8.count > RunContext.nameLimit ? name.excerpt(RunContext.nameLimit / 4) : name
    shown.columns = change.columns.map(redactor.redact)
    return shown
  }
}
