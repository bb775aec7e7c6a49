/// Something to do when a run has ended in a certain way.
package enum Hook: Equatable, Sendable {
  /// In the order in which one run's hooks fire.
  package enum Event: String, CaseIterable, Sendable {
    case change
    case success
    case failure
    case recovery

    /// At a run's start, and again at its success or failure.
    case ping

    package var key: String { self == .ping ? rawValue : "on_" + rawValue }
  }

  case command(Command)
  case post(Template)
  case ping(Template)

  package var address: Template? {
    switch self {
    case .command: nil
    case .post(let address), .ping(let address): address
    }
  }
}

/// A hook that is due, kept in the run log until it has run.
package struct HookCall: Hashable, Sendable {
  package let job: String
  package let event: Hook.Event
  package let run: Int?

  /// The JSON that the hook is given.
  package let payload: String

  package init(job: String, event: Hook.Event, run: Int?, payload: String) {
    (self.job, self.event, self.run, self.payload) = (job, event, run, payload)
  }

  /// `failures` is the length of the streak that the run is part of, or has ended.
  package init(_ event: Hook.Event, after run: Run, failures: Int) {
    let what: String =
      switch event {
      case .failure:
        "failed\(failures > 1 ? " \(failures) times in a row" : ""): \(run.outcome.failure?.message ?? "")"
      case .recovery: "recovered after \(failures.counted("failure"))"
      case .change, .success, .ping:
        (event == .change ? "changed" : run.outcome.state.rawValue)
          + (run.outcome.changes.words.map { ": \($0)" } ?? "")
      }
    // In Slack, these three would let a server's words mention people or fake a link.
    let text: String = "freshet: \(run.job) \(what)".excerpt(500).withVisibleControls.replacing(
      "&", with: "&amp;"
    ).replacing("<", with: "&lt;").replacing(">", with: "&gt;")
    self.init(
      job: run.job, event: event, run: run.id,
      payload: run.json.adding(["event": event.rawValue, "text": text]).text)
  }
}
