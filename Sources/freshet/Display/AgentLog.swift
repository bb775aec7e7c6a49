import Agent
import Dispatch
import Model
import OS
import Status

/// The agent's lines. They go out on a queue of their own, and are dropped while too many are
/// waiting, so that a pipe that nobody reads can neither stall the schedule nor fill the memory.
final class AgentLog: Sendable {
  private let queue: DispatchQueue = DispatchQueue(label: "freshet.log")
  private let lines: Locked<(waiting: Int, dropped: Int)> = Locked((0, 0))

  private let isJSON: Bool

  private static let waitingLimit: Int = 1000

  init(asJSON: Bool) { isJSON = asJSON }

  @Sendable func add(_ notice: Notice) {
    let hasRoom: Bool = lines.withLock { lines in
      let hasRoom: Bool = lines.waiting < AgentLog.waitingLimit
      if hasRoom { lines.waiting += 1 } else { lines.dropped += 1 }
      return hasRoom
    }
    guard hasRoom else { return }
    queue.async { [self, time = SystemClock.now()] in
      print(notice, at: time)
      let dropped: Int = lines.withLock { lines in
        lines.waiting -= 1
        guard lines.waiting == 0 else { return 0 }
        defer { lines.dropped = 0 }
        return lines.dropped
      }
      if dropped > 0 {
        print(
          .remark(
            "nothing was reading this log, so it lacks \(dropped.counted("line")); the run log has every run"),
          at: SystemClock.now())
      }
    }
  }

  /// Gives the last lines a moment to go out.
  func flush() {
    let written: DispatchGroup = DispatchGroup()
    queue.async(group: written) {}
    _ = written.wait(timeout: .now() + .seconds(2))
  }

  private static func json(for notice: Notice, at time: Instant) -> JSON {
    switch notice {
    case .remark(let text): JSON(["time": time, "event": "message", "message": text])
    case .runEnded(let run, let plan):
      .object(
        JSON(["time": time, "event": "run"]).members
          + run.json.adding(["next_run_at": plan?.isPaused == true ? nil : plan?.dueAt]).members)
    }
  }

  private func print(_ notice: Notice, at time: Instant) {
    guard !isJSON else {
      return Console.results.print(json: AgentLog.json(for: notice, at: time), onOneLine: true)
    }
    let stamp: Text = Text(time.local + " ", .dim)
    switch notice {
    case .remark(let text): Console.messages.print(stamp + Text(text))
    case .runEnded(let run, let plan):
      let failure: String = run.outcome.failure.map { ", \($0.briefWords)" } ?? ""
      let warnings: String = run.outcome.warnings.map { "; warning: \($0)" }.joined()
      let due: Instant? = run.outcome.state == .interrupted || plan?.isPaused == true ? nil : plan?.dueAt
      let next: String = due.map { "; next \($0.countdown(at: run.finishedAt ?? time))" } ?? ""
      Console.results.print(stamp + run.headline + Text(failure + warnings + next))
    }
  }
}
