/// The jobs that could start now, the most urgent first. Jobs that are alike stand in one line, so
/// that passing over a thousand of them takes one step.
struct ReadyQueue: Sendable {
  private var lines: [Slot.Likeness: JobQueue<Slot.Urgency>] = [:]
  private var likenesses: [String: Slot.Likeness] = [:]

  /// The first of each line.
  private var heads: JobQueue<Slot.Urgency> = JobQueue()

  var count: Int { likenesses.count }
  var jobs: some Sequence<String> { likenesses.keys }

  func contains(_ job: String) -> Bool { likenesses[job] != nil }

  /// `isWanted` must give one answer for all jobs that are alike.
  func first(where isWanted: (String) -> Bool = { _ in true }) -> String? { heads.first(where: isWanted) }

  /// Nil takes the job out.
  mutating func set(_ job: String, place: (likeness: Slot.Likeness, urgency: Slot.Urgency)?) {
    if let old: Slot.Likeness = likenesses[job], old != place?.likeness { set(job, rank: nil, in: old) }
    likenesses[job] = place?.likeness
    if let place { set(job, rank: place.urgency, in: place.likeness) }
  }

  private mutating func set(_ job: String, rank: Slot.Urgency?, in line: Slot.Likeness) {
    let before: String? = lines[line]?.first?.job
    lines[line, default: JobQueue()].set(job, rank: rank)
    let head: (job: String, rank: Slot.Urgency)? = lines[line]?.first
    if let before, before != head?.job { heads.set(before, rank: nil) }
    if let head { heads.set(head.job, rank: head.rank) } else { lines[line] = nil }
  }
}
