import Model

/// The slots, and the two queues that are derived from them: who is due when, and who may start.
struct Board: Sendable {
  private let usesTimer: Bool
  private(set) var slots: [String: Slot] = [:]
  private(set) var followers: [String: [String]] = [:]
  private(set) var ties: Ties = Ties()

  /// The jobs whose askers would wait without end, and the leader that they would wait for.
  private(set) var stuck: [String: String] = [:]
  private(set) var timed: JobQueue<Instant> = JobQueue()
  private(set) var ready: ReadyQueue = ReadyQueue()

  /// In the order in which they started.
  private var running: [String] = []

  /// How many jobs each crowd has.
  private(set) var sizes: [Crowd: Int] = [:]

  /// For each job that could start, how many became so before it.
  private var arrivals: [String: Int] = [:]
  private var arrivalCount: Int = 0

  /// How many jobs are running or waiting.
  private(set) var busyCount: Int = 0

  /// The plans that have changed since this was last emptied.
  var unsavedPlans: [String: Plan] = [:]

  init(usesTimer: Bool) { self.usesTimer = usesTimer }

  subscript(job: String) -> Slot? { slots[job] }

  var holders: [Slot] { running.compactMap { slots[$0] } }
  var holderCount: Int { running.count }

  /// A crowd of all jobs is left out, since it can hold nobody up.
  func crowds(sharedBy holders: [Slot]) -> [Crowd] {
    guard let first: Slot = holders.first else { return [] }
    let shared: [Crowd] = (first.crowds + [.failing]).filter { crowd in
      sizes[crowd] != slots.count && holders.allSatisfy { $0.isIn(crowd) }
    }
    guard holders.allSatisfy(\.isStalled), case let origins = holders.flatMap(\.crowds).filter(\.isOrigin),
      !origins.contains(where: { sizes[$0] == slots.count })
    else { return shared }
    return shared + [.stalled(at: origins)]
  }

  mutating func setFollowers(from jobs: [Job]) {
    followers = jobs.reduce(into: [:]) { followers, job in
      for leader in job.timing.after { followers[leader, default: []].append(job.name) }
    }
    ties = Ties(among: jobs, followedBy: followers)
  }

  /// The one way to change a slot, which keeps the queues and the saved plan in step with it.
  mutating func set(_ job: String, to slot: Slot?) {
    let old: Slot? = slots[job]
    slots[job] = slot
    busyCount += (slot?.isIdle == false ? 1 : 0) - (old?.isIdle == false ? 1 : 0)
    if let slot, let old, slot.plan != old.plan { unsavedPlans[job] = slot.plan }
    timed.set(job, rank: slot?.wakeUp)
    if old?.running != nil, slot?.running == nil { running.removeAll { $0 == job } }
    if old?.running == nil, slot?.running != nil { running.append(job) }
    if old?.crowds != slot?.crowds || old?.isFailing != slot?.isFailing {
      count(old, as: -1)
      count(slot, as: 1)
    }
    let affected: [String] = [job] + (followers[job] ?? [])
    for name in affected { requeue(name) }
    for name in Set((affected + (ties.followers[job] ?? [])).flatMap(ties.partners)).sorted() {
      requeue(name)
    }
  }

  mutating func update(_ job: String, _ change: (inout Slot) -> Void) {
    guard var slot: Slot = slots[job] else { return }
    change(&slot)
    set(job, to: slot)
  }

  /// The jobs that are due by `limit`, in order.
  mutating func due(by limit: Instant) -> [String] {
    var names: [String] = []
    while let next: (job: String, rank: Instant) = timed.first, next.rank <= limit {
      names.append(next.job)
      timed.set(next.job, rank: nil)
    }
    for name in names { timed.set(name, rank: slots[name]?.wakeUp) }
    return names
  }

  private mutating func count(_ slot: Slot?, as step: Int) {
    for crowd in slot.map({ $0.crowds + ($0.isFailing ? [.failing] : []) }) ?? [] {
      let size: Int = sizes[crowd, default: 0] + step
      sizes[crowd] = size > 0 ? size : nil
    }
  }

  private mutating func requeue(_ job: String) {
    guard !holdIfTied(job), let slot: Slot = slots[job], let demand: Demand = nextDemand(of: slot) else {
      if arrivals.removeValue(forKey: job) != nil { ready.set(job, place: nil) }
      return
    }
    arrivalCount += 1
    let arrival: Int = arrivals[job] ?? arrivalCount
    arrivals[job] = arrival
    let urgency = Slot.Urgency(isManual: demand.cause == .manual, queuedAt: demand.queuedAt, arrival: arrival)
    ready.set(job, place: (slot.likeness, urgency))
  }

  /// Returns whether its ties keep a job from starting, and has its plan say so.
  private mutating func holdIfTied(_ job: String) -> Bool {
    stuck[job] = nil
    guard case let partners = ties.partners(of: job), !partners.isEmpty,
      let demand: Demand = slots[job].flatMap(nextDemand), !demand.options.isDry
    else { return false }
    let unfinished: [String] = unfinishedLeaders(of: job, for: demand)
    if !demand.tickets.isEmpty {
      stuck[job] = unfinished.first { slots[$0]?.serves(demand.tickets) == false }
    }
    let reason: String? =
      unfinished.first.map { "waiting for \($0) to succeed" }
      ?? partners.first { goesFirst($0, before: job, with: demand) }.map { "waiting for \($0)" }
    if let reason, slots[job]?.plan.reason != reason {
      slots[job]?.plan.reason = reason
      unsavedPlans[job] = slots[job]?.plan
    }
    return reason != nil
  }

  /// A tied job that has never run owes a run once all before it have succeeded, since no change of theirs may come.
  mutating func triggerIfNew(_ job: String, succeeding: String? = nil) {
    guard let slot: Slot = slots[job], slot.plan.lastState == nil, slot.running == nil,
      ties.leaders[job]?.allSatisfy({ $0 == succeeding || slots[$0]?.plan.lastState?.isSuccess == true })
        == true
    else { return }
    update(job) { $0.plan.isTriggered = true }
  }

  /// Those that haven't succeeded in their last run, or that owe one which they may not make now.
  private func unfinishedLeaders(of job: String, for demand: Demand) -> [String] {
    guard !demand.isForItselfAlone else { return [] }
    return (ties.leaders[job] ?? []).filter { name in
      guard let leader: Slot = slots[name] else { return false }
      if let last: RunState = leader.plan.lastState {
        return !last.isSuccess || leader.plan.isTriggered && leader.isIdle
      }
      // Released configs rely on a mirror not waiting for a new command that isn't about to run.
      let startsAtOnce: Bool = if case .every = leader.job.timing.pace { usesTimer } else { false }
      let isDue: Bool = startsAtOnce || leader.plan.isTriggered || !leader.isIdle
      return isDue || leader.job.work.landsOneVersion || slots[job]?.job.work.isPush == true
    }
  }

  /// One pass of a chain ends before the next begins, so no job starves.
  private func goesFirst(_ partner: String, before job: String, with demand: Demand) -> Bool {
    guard let other: Demand = slots[partner].flatMap(nextDemand) else {
      return slots[partner]?.running != nil
    }
    return (other.passBegunAt, ties.depth(of: partner)) < (demand.passBegunAt, ties.depth(of: job))
      && unfinishedLeaders(of: partner, for: other).isEmpty
  }

  /// Nil unless the job could start now, but for its ties. A follower lets its leader go first if they were
  /// asked for together, or if it has never run and so may need what the leader brings.
  private func nextDemand(of slot: Slot) -> Demand? {
    guard slot.running == nil, let demand: Demand = slot.nextDemand.map({ slot.waiting[$0] }) else {
      return nil
    }
    let mustWait: Bool = slot.job.timing.after.contains { leader in
      slots[leader]?.serves(demand.tickets) == true
        || demand.isTimed && slot.plan.endedAt == nil
          && slots[leader]?.demands.contains { $0.queuedAt <= demand.queuedAt } == true
    }
    return mustWait ? nil : demand
  }
}
