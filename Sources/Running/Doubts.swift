import Model
import OS

/// What a run has to say besides its result. Several threads may use it.
package final class Doubts: Sendable {
  private struct State {
    var given: [Warning] = []
    var remarks: [String] = []

    /// Set where more or less stands than this run has given; `.some(nil)` leaves all as it was.
    var standing: [Warning]??
  }

  private let state: Locked<State> = Locked(State())

  /// This run's own.
  package var given: [Warning] { state.withLock { $0.given } }

  /// What stands if the run succeeds. Nil is whatever stood before it.
  var standing: [Warning]? { state.withLock { $0.standing ?? $0.given } }

  /// For the run's row in the log.
  var lines: [String] { state.withLock { $0.given.map(\.line) + $0.remarks } }

  func add(_ warning: Warning) { state.withLock { $0.given.include([warning]) } }

  func remark(_ text: String) {
    state.withLock {
      if $0.remarks.count < [Warning].limit, !$0.remarks.contains(text) { $0.remarks.append(text) }
    }
  }

  package func letStand(_ warnings: [Warning]?) { state.withLock { $0.standing = .some(warnings) } }
}

extension RunContext {
  /// It stands in `status` until a later read doesn't give it.
  package func warn(_ warning: Warning) { doubts.add(warning) }

  /// For the run's own row in the log, and no further.
  package func remark(_ text: String) { doubts.remark(text) }

  /// Call it after the last warning and before anything lands.
  package func checkStrictness() throws(Failure) {
    guard job.isStrict, let doubt: Warning = doubts.given.first(where: \.isAboutData) else { return }
    throw Failure(
      .validate, .data, doubt.line,
      hint: "that is what would have landed, but the job has `strict: true`, so nothing did")
  }
}

extension Redactor {
  /// A warning as it can be stored: with no secret, and on one line.
  package func redact(_ warning: Warning) -> Warning {
    Warning(
      redact(warning.text).lines.joined(separator: " "), topic: redact(warning.topic), about: warning.subject
    ).about(table: warning.table)
  }
}
