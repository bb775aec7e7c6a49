import Model

/// Decides who gets a session, so that no crowd can keep all of them from the jobs outside it.
///
/// The rules are all about the last free session. It goes to an outsider first. It stays free for one
/// that is about to be due, if the crowd's job may well be slow. And if a crowd gets it all the same and
/// then keeps an outsider waiting, its latest run is stopped and made again. A crowd that has wasted a
/// session goes behind all who were waiting, so that its size doesn't add to their wait.
struct Fairness: Sendable {
  /// A run that is to make way, and when.
  struct Yield {
    let job: String
    let waiter: String
    let at: Instant
  }

  let sessions: Int

  /// Without a timer, nothing comes due.
  let looksAhead: Bool

  /// When each origin was last found slow, or first met. A quick success takes it off.
  private var doubts: [Crowd: Instant] = [:]

  /// When each crowd last wasted a session.
  private var setbacks: [Crowd: Instant] = [:]

  /// How long a crowd may keep an outsider waiting. A run that takes as long is slow.
  static let patience: TimeSpan = .seconds(3)

  /// A run that takes less gets in nobody's way.
  static let moment: TimeSpan = .seconds(1)

  /// By then a run has said so if it met a lock, and it may be stopped for having waited.
  static let lockNotice: TimeSpan = TimeSpan(milliseconds: 500)

  /// How long a doubt lasts, and how far ahead a session is kept free because of one or of a lock.
  private static let doubtLife: TimeSpan = .seconds(30)
  private static let horizon: TimeSpan = .seconds(15)

  init(sessions: Int, looksAhead: Bool) {
    self.sessions = sessions
    self.looksAhead = looksAhead
  }

  mutating func meet(_ crowds: some Collection<Crowd>, knownBefore known: Set<Crowd>, at now: Instant) {
    doubts = Dictionary(
      uniqueKeysWithValues: crowds.filter(\.isOrigin).compactMap { crowd in
        (known.contains(crowd) ? doubts[crowd] : now).map { (crowd, $0) }
      })
    setbacks = setbacks.filter { known.contains($0.key) }
  }

  mutating func learn(from slot: Slot, outcome: Outcome, at now: Instant) {
    let (duration, succeeded): (TimeSpan, Bool) = (slot.lastDuration ?? .zero, outcome.state.isSuccess)
    guard slot.running?.blockedAt == nil, outcome.failure?.kind != .storage else {
      for crowd in slot.crowds where crowd.isDatabase && !succeeded { setbacks[crowd] = now }
      return
    }
    let isSlow: Bool = duration >= Fairness.patience
    for crowd in slot.crowds where crowd.isOrigin {
      if isSlow || succeeded { doubts[crowd] = isSlow ? now : nil }
      if !succeeded, duration >= Fairness.moment { setbacks[crowd] = now }
    }
  }

  /// Who should start while these hold sessions.
  func next(
    beside holders: [Slot], on board: Board, at now: Instant,
    among isCandidate: (Slot) -> Bool = { _ in true }
  ) -> Slot? {
    guard holders.count < sessions else { return nil }
    let common: [Crowd] = holders.count == sessions - 1 ? board.crowds(sharedBy: holders) : []
    func first(inAtMost limit: Int, _ isWanted: (Slot) -> Bool = { _ in true }) -> Slot? {
      firstInTurn(on: board, at: now) { slot in
        guard isCandidate(slot), isWanted(slot) else { return false }
        let filled: [Crowd] = common.filter { fills($0, with: slot, beside: holders, at: now) }
        return filled.count <= limit && !filled.contains { keepsFree(from: slot, of: $0, on: board, at: now) }
      }
    }
    var found: Slot?
    for limit in 0...common.count where found == nil { found = first(inAtMost: limit) }
    guard let best: Slot = found else { return nil }
    // Failing jobs have fewer sessions to share, and one dead origin must not have all of those either.
    let busy: [Crowd] = holders.filter(\.isFailing).flatMap(\.crowds).filter(\.isOrigin)
    guard best.isFailing, !best.isAskedFor, best.crowds.contains(where: busy.contains) else {
      return best
    }
    let other: Slot? = first(inAtMost: common.count) {
      $0.isFailing && !$0.crowds.contains(where: busy.contains)
    }
    return other ?? best
  }

  /// The first run that should make way if nothing changes, and the job that is then to have its session.
  /// Among equals it is the one that has done so least, and then the latest.
  func yield(on board: Board, at now: Instant) -> Yield? {
    let holders: [Slot] = board.holders
    guard sessions > 1, let fullSince: Instant = holders.last?.running?.startedAt,
      !holders.contains(where: { $0.running?.isYielding == true })
    else { return nil }
    let common: [Crowd] = board.crowds(sharedBy: holders).filter { !$0.isDatabase }
    var yields: [Yield] = []
    let latestFirst: [Slot] = holders.reversed().sorted {
      $0.running?.demand.yields ?? 0 < $1.running?.demand.yields ?? 0
    }
    for slot in latestFirst where slot.job.work.isRepeatable {
      guard let running: Slot.Running = slot.running else { continue }
      func waiter(outside crowds: [Crowd]) -> Slot? {
        next(beside: holders.filter { $0.job.name != slot.job.name }, on: board, at: now) {
          (!$0.isFailing || $0.isAskedFor) && !crowds.allSatisfy($0.isIn)
        }
      }
      if let blockedAt: Instant = running.blockedAt,
        let waiter = waiter(outside: slot.crowds.filter(\.isDatabase))
      {
        // Not before it has waited as long as it had worked, and less readily each time.
        let least: TimeSpan = Fairness.lockNotice * Double(1 << min(running.demand.yields, 2))
        let time: Instant = max(blockedAt + (blockedAt - running.startedAt), running.startedAt + least)
        yields.append(Yield(job: slot.job.name, waiter: waiter.job.name, at: time))
      }
      if !common.isEmpty, let waiter = waiter(outside: common) {
        let since: Instant = max(fullSince, waiter.queuedAt.flatMap { $0 <= now ? $0 : nil } ?? fullSince)
        yields.append(Yield(job: slot.job.name, waiter: waiter.job.name, at: since + Fairness.patience))
      }
    }
    return yields.min { $0.at < $1.at }
  }

  /// The most urgent, unless it has been set back behind another.
  private func firstInTurn(on board: Board, at now: Instant, where isWanted: (Slot) -> Bool) -> Slot? {
    func setback(of slot: Slot) -> Instant? {
      slot.crowds.compactMap { setbacks[$0] }.filter { $0 > slot.queuedAt ?? now && $0 <= now }.max()
    }
    func first(before limit: Instant?) -> Slot? {
      board.ready.first { name in
        guard let slot: Slot = board[name] else { return false }
        return limit.map { setback(of: slot) ?? slot.queuedAt ?? now < $0 } != false && isWanted(slot)
      }.flatMap { board[$0] }
    }
    var best: Slot? = first(before: nil)
    while let limit: Instant = best.flatMap(setback), let other: Slot = first(before: limit) { best = other }
    return best
  }

  /// Whether the crowd would have every session. A run that waits for its destination holds its session
  /// for that, and not for its origin. Most jobs share a database, so one counts only then or, for a
  /// run that couldn't be stopped later, until that is known.
  private func fills(_ crowd: Crowd, with slot: Slot, beside holders: [Slot], at now: Instant) -> Bool {
    guard slot.isIn(crowd) else { return false }
    let runs: [Slot.Running] = holders.compactMap(\.running)
    let isAnyBlocked: Bool = runs.contains { $0.blockedAt != nil }
    switch crowd {
    case .failing: return true
    case .origin, .stalled: return !isAnyBlocked
    case .database:
      return isAnyBlocked
        || !slot.job.work.isRepeatable && runs.contains { now < $0.startedAt + Fairness.lockNotice }
    }
  }

  /// Whether an outsider may come due while this job would still have the session.
  private func keepsFree(from slot: Slot, of crowd: Crowd, on board: Board, at now: Instant) -> Bool {
    guard looksAhead, !slot.isAskedFor || slot.yields > 0 else { return false }
    var reach: TimeSpan = Fairness.horizon
    switch crowd {
    case .failing:
      return !slot.job.work.isRepeatable || slot.yields > 0
        || slot.lastDuration ?? .longest >= Fairness.moment
    case .database: break
    case _ where !slot.job.work.isRepeatable: reach = slot.job.timeout
    // Each time that it was stopped, it has turned out to need longer.
    case _ where slot.yields > 0: reach = reach * Double(1 << (2 * min(slot.yields, 5)))
    case .origin, .stalled:
      let isDoubted: Bool = (crowd.isOrigin ? [crowd] : slot.crowds).contains { origin in
        doubts[origin].map { ($0...$0 + Fairness.doubtLife).contains(now) } == true
      }
      let expected: TimeSpan = slot.lastDuration ?? .zero
      guard isDoubted || expected >= Fairness.patience else { return false }
      reach = max(expected, isDoubted ? reach : .zero)
    }
    return board.timed.first(upTo: now + reach) { board[$0]?.isIn(crowd) == false } != nil
  }
}
