import Model

/// The hooks that are due, and the order in which they run. All commands stand in one line, and the
/// posts to each origin in another. A line runs one hook at a time: its jobs take turns, and each
/// job's hooks keep their order.
package struct HookLines: Sendable {
  package enum Line: Hashable, Sendable {
    case commands
    case posts(origin: String)

    package init(of hook: Hook?) {
      self = hook?.address.map { .posts(origin: $0.origin ?? "") } ?? .commands
    }
  }

  package struct Entry: Sendable {
    package let call: HookCall
    package let tickets: [Ticket]

    package init(_ call: HookCall, tickets: [Ticket] = []) {
      self.call = call
      self.tickets = tickets
    }
  }

  private struct Queue: Sendable {
    /// The jobs that have a hook waiting, the next first. The one whose hook runs joins when that ends.
    var turns: ArraySlice<String> = []
    var waiting: [String: ArraySlice<Entry>] = [:]
    var current: Entry?
  }

  private var queues: [Line: Queue] = [:]
  private var waitingCount: Int = 0

  /// Past this many, a hook that is already waiting for the same job and event stands for a new one too.
  private static let backlogLimit: Int = 1000

  /// Of one job's. A monitor that comes back wants the latest news, not all of it.
  private static let pingLimit: Int = 4

  package init() {}

  package var isIdle: Bool { queues.isEmpty }

  package var calls: [HookCall] {
    queues.values.flatMap { [$0.current].compactMap { $0 } + $0.waiting.values.joined() }.map(\.call)
  }

  package func hasRoom(for event: Hook.Event, of job: String) -> Bool {
    event == .ping || waitingCount < HookLines.backlogLimit
      || !queues.values.contains { $0.waiting[job]?.contains { $0.call.event == event } == true }
  }

  /// Returns a waiting ping that this one takes the place of: its own run's start, or the oldest of too many.
  @discardableResult package mutating func add(_ entry: Entry, to line: Line) -> Entry? {
    let job: String = entry.call.job
    if queues[line]?.waiting[job] == nil, queues[line]?.current?.call.job != job {
      queues[line, default: Queue()].turns.append(job)
    }
    queues[line]?.waiting[job, default: []].append(entry)
    waitingCount += 1
    guard entry.call.event == .ping, let waiting: ArraySlice<Entry> = queues[line]?.waiting[job],
      case let pings = waiting.indices.dropLast().filter({ waiting[$0].call.event == .ping }),
      let outdated: Int = pings.first(where: { waiting[$0].call.run == entry.call.run })
        ?? (pings.count < HookLines.pingLimit ? nil : pings.first)
    else { return nil }
    waitingCount -= 1
    return queues[line]?.waiting[job]?.remove(at: outdated)
  }

  /// The hook to run now, unless the line is busy or empty.
  package mutating func start(_ line: Line) -> Entry? {
    guard queues[line]?.current == nil, let job: String = queues[line]?.turns.popFirst(),
      let entry: Entry = queues[line]?.waiting[job]?.popFirst()
    else { return nil }
    if queues[line]?.waiting[job]?.isEmpty == true { queues[line]?.waiting[job] = nil }
    queues[line]?.current = entry
    waitingCount -= 1
    return entry
  }

  package mutating func end(_ line: Line) {
    guard let job: String = queues[line]?.current?.call.job else { return }
    queues[line]?.current = nil
    if queues[line]?.waiting[job] != nil { queues[line]?.turns.append(job) }
    if queues[line]?.turns.isEmpty == true { queues[line] = nil }
  }

  /// Returns those that will not run.
  package mutating func dropWaiting() -> [Entry] {
    defer {
      queues = queues.compactMapValues { $0.current.map { Queue(current: $0) } }
      waitingCount = 0
    }
    return queues.values.flatMap { $0.waiting.values.joined() }
  }
}
