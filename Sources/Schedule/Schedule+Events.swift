import Model

extension Schedule {
  /// Something that has happened.
  package enum Event: Sendable {
    /// At the start, and again after each reload.
    case configured([Job], remembered: [String: Plan])
    case alarmRang

    /// No names means every job that isn't paused.
    case requested(jobs: [String], RunOptions, Ticket)

    /// The ticket is answered when the job's run has really ended.
    case cancelled(job: String, Ticket)
    case paused(job: String, Bool)

    /// Someone is looking at these jobs, or with no names at all of them.
    case activated(jobs: [String], until: Instant)
    case sourceTouched(job: String)
    case webhookCalled(job: String)

    /// A session that `awaitSession` asked for is free.
    case sessionGranted

    /// The run has begun, or ceased, to wait for its destination.
    case runBlocked(job: String, Bool)

    /// The run's servers have sent nothing for a while, or that is over.
    case runSilent(job: String, Bool)

    /// `jitter` is a random number from 0 to 1. The schedule keeps no rhythm between runs, since they are
    /// large: `rhythm` is what `saveRhythm` last gave.
    case runEnded(job: String, Outcome, jitter: Double, rhythm: Rhythm? = nil)
    case shutdownBegan
  }

  /// Something to be done, in the order given.
  package enum Action: Equatable, Sendable {
    /// Nil turns the alarm off.
    case setAlarm(Instant?)
    case awaitSession

    /// Only ever the answer to `sessionGranted`.
    case start(Job, Demand)
    case stopRun(job: String)

    /// Interrupt the run, which will be made again, so that this other job gets a session.
    case yield(job: String, to: String)
    case savePlan(job: String, Plan)
    case saveRhythm(job: String, Rhythm)

    /// These askers now wait for one more run, which an `answer` or a `decline` will settle.
    case enlist([Ticket])

    /// For the run that has just ended. The askers wait for the hook too.
    case fire(Hook.Event, failures: Int, [Ticket])

    /// Give these askers the result of the run that has just ended.
    case answer([Ticket])
    case decline([Ticket], job: String, because: String)
  }
}
