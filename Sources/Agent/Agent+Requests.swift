import Model
import OS
import Schedule

extension Agent {
  /// `reply` is called on the agent's queue, and must not block. Its last call is with `.done`.
  package func submit(_ request: Request, reply: @escaping @Sendable (Reply) -> Void) {
    queue.async { [self] in
      let ticket: Ticket = askers.admit(reply)
      defer { askers.release([ticket], with: nil) }
      guard phase != .finished else { return reply(.refused(Request.tooLate)) }
      if case .activity = request { return reply(.activity(activity)) }
      if case .queue = request { return reply(.queue(schedule.waitingForSession)) }
      // Whoever saves the config and then asks must not be faster than the watcher.
      reloadIfChanged()
      switch request {
      case .sync(let jobs, let options):
        if !options.isDry { resumeHooks() }
        apply(.requested(jobs: jobs, options, ticket))
      case .cancel(let job): apply(.cancelled(job: job, ticket))
      case .pause(let job, let isPaused): apply(.paused(job: job, isPaused))
      case .activate(let jobs, let span): apply(.activated(jobs: jobs, until: now() + span))
      case .activity, .queue: break
      }
    }
  }

  func listen() throws {
    // The old one goes first, since the new socket's file may get the same inode.
    server = nil
    server = try ControlServer(at: state.socket(ofResident: lease.isResident), outgoing: outgoingReplies) {
      [weak self] in self?.submit($0, reply: $1)
    }
  }

  private var activity: [Activity] {
    openRuns.values.sorted { $0.run.session < $1.run.session }.map { open in
      Activity(
        job: open.run.job, session: open.run.session,
        elapsed: open.elapsed,
        progress: open.assignment.observer.progress.withLock { $0 })
    }
  }
}
