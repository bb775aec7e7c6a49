import Model

/// One job's place in the schedule.
struct Slot: Sendable {
  struct Running: Sendable {
    var demand: Demand
    var startedAt: Instant

    /// The job as it was when the run began.
    let workSignature: String
    let sourceSignature: String

    /// Whether a webhook was called since, so that the run may have missed its news.
    var missedWebhook: Bool = false

    /// Set while it waits for its destination.
    var blockedAt: Instant?

    /// Whether its servers are sending nothing.
    var isSilent: Bool = false { didSet { hasBeenSilent = hasBeenSilent || isSilent } }
    var hasBeenSilent: Bool = false

    /// Whether it has been told to stop, so as to be made again later.
    var isYielding: Bool = false

    mutating func clamp(to now: Instant) {
      startedAt = min(startedAt, now)
      blockedAt = blockedAt.map { min($0, now) }
    }
  }

  /// All that `Fairness` tells waiting jobs apart by.
  struct Likeness: Hashable, Sendable {
    let crowds: [Crowd]
    let traits: [Bool]
  }

  /// Manual runs go first, then whoever has waited longest.
  struct Urgency: Comparable, Sendable {
    let isManual: Bool
    let queuedAt: Instant

    /// Keeps the order of those that were queued at one moment.
    let arrival: Int

    static func < (left: Urgency, right: Urgency) -> Bool {
      left.isManual != right.isManual
        ? left.isManual : (left.queuedAt, left.arrival) < (right.queuedAt, right.arrival)
    }
  }

  var job: Job
  var plan: Plan
  var running: Running?
  var waiting: [Demand] = []

  /// Its origins and its database.
  var crowds: [Crowd] = []

  /// How long its last run had a session, if that was since the start.
  var lastDuration: TimeSpan?

  /// Whether its last run met with silence, and didn't succeed.
  var didStall: Bool = false

  /// The first and the latest write to a watched source that no run has answered yet.
  var touched: (first: Instant, last: Instant)?

  /// Whether a leader changed after the current run began, so that the run may have missed it.
  var wasTriggeredWhileRunning: Bool = false

  /// Whether its window refused a run while the current one lasted, whose end must not erase that debt.
  var isOwedAtOpening: Bool = false

  /// No webhook starts a run before this.
  var webhookOpensAt: Instant = Instant(milliseconds: 0)

  /// From the start of one run that a webhook asked for to that of the next.
  static let webhookSpacing: TimeSpan = .seconds(1)

  /// Set for a job that has left the config, until its run has ended.
  var isRemoved: Bool = false

  /// A stream of writes can't put a run off for longer than this many debounces.
  private static let debounceLimit: Double = 10

  var nextDemand: Int? {
    waiting.firstIndex(where: \.isByHand) ?? waiting.firstIndex { $0.cause == .manual }
      ?? waiting.indices.first
  }
  var isIdle: Bool { running == nil && waiting.isEmpty }
  var demands: [Demand] { waiting + (running.map { [$0.demand] } ?? []) }

  /// Whether one of these askers waits for a run of it.
  func serves(_ tickets: [Ticket]) -> Bool {
    demands.contains { $0.tickets.contains(where: tickets.contains) }
  }

  var isFailing: Bool { plan.failures > 0 }

  /// Silence is no sign of trouble in a job that is untried, or usually slow. One that has stalled counts
  /// until a run has ended otherwise, or two such jobs could stop each other for ever.
  var isStalled: Bool {
    didStall || running?.isSilent == true && lastDuration ?? .longest < Fairness.patience
  }

  /// Of the run that it waits to make.
  var queuedAt: Instant? { nextDemand.map { waiting[$0].queuedAt } }
  var isAskedFor: Bool { nextDemand.map { waiting[$0].cause == .manual } == true }
  var yields: Int { nextDemand.map { waiting[$0].yields } ?? 0 }

  var likeness: Likeness {
    let paces: [Bool] = [Fairness.moment, Fairness.patience].map { lastDuration ?? .zero >= $0 }
    return Likeness(
      crowds: crowds,
      traits: [isFailing, didStall, isAskedFor, yields > 0, job.work.isRepeatable, lastDuration == nil]
        + paces)
  }

  func isIn(_ crowd: Crowd) -> Bool {
    switch crowd {
    case .origin, .database: crowds.contains(crowd)
    case .failing: isFailing
    case .stalled(let origins): isStalled || crowds.contains(where: origins.contains)
    }
  }

  /// Whether a leader, a webhook or someone who is looking, may start it.
  var takesTriggers: Bool { !plan.isPaused && !plan.isHeldBack && !isRemoved }

  /// When the watched source counts as quiet.
  var quietAt: Instant? {
    guard let touched, let debounce: TimeSpan = job.timing.debounce else { return nil }
    return min(touched.last + debounce, touched.first + debounce * Slot.debounceLimit)
  }

  /// When the run that it owes a webhook may be queued. A backoff's retry, or a run that waits, serves too.
  var webhookDueAt: Instant? { plan.owesWebhook && takesTriggers && isIdle ? webhookOpensAt : nil }

  var wakeUp: Instant? {
    [isIdle && !plan.isPaused ? plan.dueAt : nil, quietAt, webhookDueAt].compactMap { $0 }.min()
  }

  mutating func answerWebhook(at now: Instant) {
    if let due: Instant = webhookDueAt, due <= now { add(Demand(cause: .webhook, queuedAt: now)) }
  }

  /// For when the window or the clock that held a webhook back has changed.
  mutating func reopenWebhook(at now: Instant) {
    webhookOpensAt = min(webhookOpensAt, now + Slot.webhookSpacing)
  }

  /// Takes up one of the runs that wait.
  mutating func start(_ demand: Int, at now: Instant) {
    if waiting[demand].cause == .webhook { webhookOpensAt = now + Slot.webhookSpacing }
    running = Running(
      demand: waiting.remove(at: demand), startedAt: now, workSignature: job.workSignature,
      sourceSignature: job.sourceSignature)
  }

  /// Returns the tickets that weren't waiting for that run already. A trigger is content with any
  /// real run, whatever its flags.
  @discardableResult mutating func add(_ demand: Demand) -> [Ticket] {
    let shared: Int? = waiting.firstIndex {
      $0.options == demand.options || (demand.cause != .manual && !$0.options.isDry)
    }
    guard let shared else {
      waiting.append(demand)
      return demand.tickets
    }
    let new: [Ticket] = demand.tickets.filter { !waiting[shared].tickets.contains($0) }
    waiting[shared].tickets += new
    if demand.isForItselfAlone { waiting[shared].isForItselfAlone = true }
    if demand.cause == .manual || waiting[shared].isTimed { waiting[shared].cause = demand.cause }
    return new
  }
}
