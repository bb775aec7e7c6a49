import Model

extension Job {
  /// Failure fires once in a streak, and recovery only after a streak that it fired for.
  func hookEvents(after state: RunState, isChange: Bool, earlierFailures: Int) -> [Hook.Event] {
    Hook.Event.allCases.filter { event in
      guard hooks[event] != nil else { return false }
      return switch event {
      case .change: isChange
      case .success: state.isSuccess
      case .failure: state == .failed && earlierFailures + 1 == alertAfter
      case .recovery: state.isSuccess && earlierFailures >= alertAfter
      case .ping: state.isSuccess || state == .failed
      }
    }
  }
}
