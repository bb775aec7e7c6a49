import Bytes
import Formats
import Model
import OS

/// A run can't go on until a server's wait is over.
struct Deferral: Error {
  let until: Instant
  let message: String
}

/// What the stages of one run share, and what they have to report. Several threads may use it.
struct RunContext: Sendable {
  let assignment: Assignment
  let placeholders: Placeholders
  let clients: Clients
  let output: OutputTail = OutputTail()
  private(set) var stop: StopSignal
  private var lowerLimit: (size: Int, error: FormatError)?
  let doubts: Doubts = Doubts()

  private let counted: Locked<Changes> = Locked(Changes())
  private let listed: Locked<ChangeList> = Locked(ChangeList())
  private let changeCount: Locked<Int?> = Locked(nil)

  /// In bytes. A key can be a whole document.
  private static let nameLimit: Int = 1000

  init(_ assignment: Assignment, clients: Clients) {
    self.assignment = assignment
    self.clients = clients
    stop = assignment.stop
    placeholders = Placeholders(workplace: assignment.workplace)
  }

  var job: Job { assignment.job }
  var options: RunOptions { assignment.options }
  var workplace: Workplace { assignment.workplace }

  /// The same run, for work that can be stopped without stopping the rest.
  func branch() -> RunContext {
    var branch: RunContext = self
    branch.stop = stop.makeChild()
    return branch
  }

  /// The same run, for a reply that is to be held in memory.
  func limited(to size: Int, by error: FormatError) -> RunContext {
    var limited: RunContext = self
    limited.lowerLimit = (size, error)
    return limited
  }

  var unpacking: Unpacking { Unpacking(workFolder: workplace.workFolder, stop: stop, checkSize: checkSize) }

  func makeSpool() -> Spool { Spool(in: workplace.workFolder) }
  func makeRows() -> StagedRows { StagedRows(workFolder: workplace.workFolder, stop: assignment.stop) }
  func advance(_ change: (inout Progress) -> Void) { assignment.progress.withLock(change) }

  /// Files land one by one, so they are counted as they do, and a run that fails still reports them.
  func count(_ change: Change, isListed: Bool) {
    counted.withLock { $0 += Changes(one: change.action) }
    if isListed { listed.withLock { $0.add(change) } }
  }

  func recount(_ changes: Changes, listing list: ChangeList) {
    counted.withLock { $0 = changes }
    listed.withLock { $0 = list }
  }

  var changes: Changes { counted.withLock { $0 } }

  /// Stops a reply that has no end, or that grows without bounds when it is unpacked.
  func checkSize(_ size: Int) throws {
    if let lowerLimit, size > lowerLimit.size { throw lowerLimit.error }
    guard size > job.maxSize else { return }
    throw Failure(
      .fetch, .data, "the reply is larger than `max_size` allows (\(job.maxSize.asByteSize))",
      hint: "raise it, if that size is to be expected")
  }

  /// Call it with the destination's count of changes as soon as that is known, and after each commit.
  func note(changeCount count: Int) { changeCount.withLock { $0 = count } }

  func list(_ items: [Item]) {
    advance { $0.totalItems = items.isEmpty ? nil : items.count }
    assignment.report(.itemsListed(items.map(redacted)))
  }

  func report(_ item: Item) { assignment.report(.itemChanged(redacted(item))) }

  /// Every outcome leaves through here, so that no secret can.
  func concluding(_ work: () throws -> Outcome) -> Outcome {
    var outcome: Outcome
    do {
      outcome = try stage(.fetch, work)
    } catch let deferral as Deferral {
      outcome = Outcome(.deferred)
      outcome.resumeAt = deferral.until
      remark(deferral.message)
    } catch {
      outcome = Outcome(error as? Stop == .cancelled ? .cancelled : error is Stop ? .interrupted : .failed)
      outcome.failure = error as? Failure
    }
    let redactor: Redactor = placeholders.redactor
    (outcome.requests, outcome.bytes) = assignment.progress.withLock { ($0.requests, $0.bytes) }
    if !outcome.state.isSuccess { outcome.changes = changes }
    outcome.changeList = listed.withLock { $0.first }.map { redacted($0, by: redactor) }
    outcome.changeCount = changeCount.withLock { $0 }
    outcome.warnings = doubts.lines.map(redactor.redact)
    if outcome.state.isSuccess {
      outcome.standingWarnings = doubts.standing?.map { redactor.redact($0).text }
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
