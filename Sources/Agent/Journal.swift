import Dispatch
import Model
import OS
import RunLog

/// The agent's way to the run log. Trouble with the log is reported, but never stops a sync: the
/// journal tries again every few seconds, and then makes up what was missed.
final class Journal: @unchecked Sendable {  // It is used only on `queue`.
  typealias Entry = (RunLogWriter) throws -> Void

  private struct Dispossessed: Error, CustomStringConvertible {
    let description: String = "the state folder is gone, or another freshet has it"
  }

  private let file: RunLogFile
  private let queue: DispatchQueue
  private let mayOpen: () -> Bool
  private let warn: (String) -> Void
  private var writer: RunLogWriter?
  private var trouble: String?
  private var owed: [Entry] = []

  /// Writes all that the agent knows now, to a log that is new or has fallen behind.
  var refill: Entry = { _ in }

  /// Gets a last look at a log that is about to be let go of.
  var rescue: Entry = { _ in }

  /// An agent that can't log must not grow without bounds either. The later half is for what matters.
  private static let owedLimit: Int = 2000

  init(
    _ file: RunLogFile, on queue: DispatchQueue, mayOpen: @escaping () -> Bool,
    warn: @escaping (String) -> Void
  ) {
    self.file = file
    self.queue = queue
    self.mayOpen = mayOpen
    self.warn = warn
  }

  /// Runs `body` in one transaction, or throws. A damaged log is set aside, and a new one takes the write.
  @discardableResult func insist<Result>(_ body: (RunLogWriter) throws -> Result) throws -> Result {
    do {
      return try attempt(body)
    } catch {
      guard RunLogFile.isDamage(error) else { throw error }
      // Moved before it is closed, since closing would write to it.
      let path: String = try file.setAside()
      dropWriter()
      warn("the run log was damaged, and is kept as \(path); a new one starts")
      return try attempt(body)
    }
  }

  /// Nil if the log can't be written just now.
  @discardableResult func write<Result>(_ body: (RunLogWriter) throws -> Result) -> Result? {
    guard trouble == nil else { return nil }
    do {
      return try insist(body)
    } catch {
      note(error)
      return nil
    }
  }

  /// Needs no lock, so it works while the log can't be written. Nil if none is open.
  func read<Result>(_ body: (RunLogWriter) throws -> Result?) throws -> Result? { try writer.flatMap(body) }

  /// Keeps what `write` couldn't take, until the log can be written again.
  func owe(isRoutine: Bool, _ entry: @escaping Entry) {
    if owed.count < Journal.owedLimit / (isRoutine ? 2 : 1) { owed.append(entry) }
  }

  /// Replaces a log that is lost, and makes up what is owed.
  func catchUp() {
    do {
      try insist { _ in }
      if trouble != nil { warn("the run log can be written again") }
      trouble = nil
    } catch {
      note(error)
    }
  }

  private func attempt<Result>(_ body: (RunLogWriter) throws -> Result) throws -> Result {
    dispatchPrecondition(condition: .onQueue(queue))
    // A held connection would go on writing to a file that was deleted, or over one that was damaged.
    if writer?.hasMoved == true {
      warn("the run log was deleted or replaced, so it is opened again")
      dropWriter()
    } else if writer?.wasTouched == true {
      try file.verify()
    }
    guard writer != nil || mayOpen() else { throw Dispossessed() }
    let isBehind: Bool = writer == nil || trouble != nil
    let log: RunLogWriter = try writer ?? RunLogWriter(file)
    writer = log
    // The schedule waits meanwhile, so a lock that has already lasted gets little patience.
    let result: Result = try log.inTransaction(
      patience: trouble == nil ? .seconds(2) : TimeSpan(milliseconds: 50)
    ) {
      if isBehind { for entry in [refill] + owed { try entry(log) } }
      return try body(log)
    }
    owed = []
    return result
  }

  private func dropWriter() {
    try? writer.map(rescue)
    writer = nil
  }

  /// The same error is reported once.
  private func note(_ error: any Error) {
    let isFirst: Bool = trouble == nil
    if trouble != "\(error)" { warn("can't write the run log, and will make it up later: \(error)") }
    trouble = "\(error)"
    if isFirst { retry() }
  }

  private func retry() {
    queue.asyncAfter(deadline: .now() + .seconds(2)) { [weak self] in
      guard let self, trouble != nil else { return }
      catchUp()
      if trouble != nil { retry() }
    }
  }
}
