/// Job names in order of a rank, each at most once.
struct JobQueue<Rank: Comparable & Sendable>: Sendable {
  private struct Place: Comparable, Sendable {
    let rank: Rank

    /// Keeps equal ranks in order of arrival.
    let serial: Int
    let job: String

    static func < (left: Place, right: Place) -> Bool {
      (left.rank, left.serial) < (right.rank, right.serial)
    }
  }

  /// A place that has been given up stays in the heap until it reaches the top.
  private var heap: Heap<Place> = Heap()
  private var places: [String: Place] = [:]
  private var nextSerial: Int = 0

  var first: (job: String, rank: Rank)? { heap.top.map { ($0.job, $0.rank) } }

  func first(upTo limit: Rank? = nil, where isWanted: (String) -> Bool) -> String? {
    heap.least(while: { $0.rank <= limit ?? $0.rank }, where: { places[$0.job] == $0 && isWanted($0.job) })?
      .job
  }

  /// Nil takes the job out. An unchanged rank keeps its place.
  mutating func set(_ job: String, rank: Rank?) {
    guard places[job]?.rank != rank else { return }
    places[job] = rank.map { Place(rank: $0, serial: nextSerial, job: job) }
    nextSerial += 1
    if let place: Place = places[job] { heap.insert(place) }
    if heap.count > 2 * places.count + 16 {
      heap = Heap()
      for place in places.values { heap.insert(place) }
    }
    while let top: Place = heap.top, places[top.job] != top { heap.pop() }
  }
}
