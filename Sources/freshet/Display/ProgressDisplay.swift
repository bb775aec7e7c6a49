import Agent
import Dispatch
import Model
import OS
import Status

/// Shows what long runs are doing, on stderr: redrawn in place on a terminal, and else as a plain
/// line now and then.
final class ProgressDisplay: Sendable {
  private struct State {
    var drawnLines: Int = 0
    var isOver: Bool = false
  }

  private let state: Locked<State> = Locked(State())
  private let queue: DispatchQueue = DispatchQueue(label: "freshet.progress")
  private let isLive: Bool = OutputStream.errors.isTerminal && ThisProcess.environment["TERM"] != "dumb"

  /// Short runs show nothing.
  func start(watching folder: StateFolder) { look(at: folder, after: isLive ? 500 : 2000) }

  /// Lets `body` print without running into the progress lines.
  func making(roomFor body: () -> Void) {
    state.withLock { state in
      erase(&state)
      body()
    }
  }

  func stop() {
    state.withLock { state in
      erase(&state)
      state.isOver = true
    }
  }

  private func look(at folder: StateFolder, after milliseconds: Int) {
    queue.asyncAfter(deadline: .now() + .milliseconds(milliseconds)) { [self] in
      let lines: [Text] = ControlClient.activity(in: folder)?.map(\.line) ?? []
      state.withLock { state in
        guard !state.isOver else { return }
        erase(&state)
        Console.messages.print(
          lines: isLive ? lines.map { $0.truncated(to: (OutputStream.errors.width ?? 80) - 1) } : lines)
        state.drawnLines = isLive ? lines.count : 0
        look(at: folder, after: isLive ? 200 : 5000)
      }
    }
  }

  private func erase(_ state: inout State) {
    if state.drawnLines > 0 { OutputStream.errors.write("\u{1b}[\(state.drawnLines)F\u{1b}[J") }
    state.drawnLines = 0
  }
}
