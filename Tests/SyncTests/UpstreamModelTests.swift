import Model
import OS
import TestSupport
import Testing

/// Holds every kind of table job against a source that changes under it. `MODEL_SEEDS` makes it longer,
/// and with `FRESHET_BINARY` each run is a process of that build.
@Suite(.namingTheStore, .inEachStore) struct AgainstAChangingSource {
  struct Case: CustomTestStringConvertible {
    let style: Upstream.Style
    let stamps: Upstream.Stamps
    let hasKey: Bool
    let deletesMissing: Bool
    let hasParents: Bool
    let seed: Int

    var testDescription: String {
      "\(style) \(stamps) key=\(hasKey) delete=\(deletesMissing) each=\(hasParents) seed=\(seed)"
    }
    var removes: Bool { deletesMissing || !hasKey }

    var keys: String {
      [
        style.keys, "max_delete: 100%, parallel: 1", hasKey ? "key: \(hasParents ? "[p, id]" : "id")" : "",
        deletesMissing ? "delete_missing: true" : "",
        stamps == .none ? "" : "cursor: {field: at, param: since}",
        hasParents ? "each: 'SELECT p, status FROM parents'" : "",
      ].filter { !$0.isEmpty }.joined(separator: ", ")
    }
  }

  static let cases: [Case] = {
    let jobs =
      [(false, false, Upstream.Stamps.none)]
      + Upstream.Stamps.allCases.flatMap { [(true, false, $0), (true, true, $0)] }
    var cases = [Case]()
    for _ in 0..<(Int(ThisProcess.environment["MODEL_SEEDS"] ?? "") ?? 1) {
      for style in Upstream.Style.allCases {
        for (hasKey, deletes, stamps) in jobs {
          for hasParents in [false, true] {
            cases.append(
              Case(
                style: style, stamps: stamps, hasKey: hasKey, deletesMissing: deletes, hasParents: hasParents,
                seed: cases.count))
          }
        }
      }
    }
    return cases
  }()

  struct Trial {
    let job: Case
    let upstream: Upstream
    let server: Server
    let project: Project
    var parents: [Int] { job.hasParents ? [1, 2] : [0] }

    init(_ job: Case) throws {
      self.job = job
      upstream = Upstream(style: job.style, stamps: job.stamps, seed: job.seed)
      server = try Server(upstream.answer)
      project = try Project(from: server.url(job.hasParents ? "/{p}" : "/0"), job.keys)
      try project.execute(
        "CREATE TABLE parents (p integer, status integer); INSERT INTO parents VALUES (1, 0), (2, 0)")
      upstream.state.withLock { for parent in parents { for _ in 0..<20 { $0.mutate(parent: parent) } } }
    }

    /// Each row as `[parent, id, value, status]`, in order.
    func stored() -> [[Int]] {
      let query = job.hasParents ? "SELECT p, id, v, status FROM t" : "SELECT 0, id, v, 0 FROM t"
      return ((try? project.query(query)) ?? []).map { $0.split(separator: ",").compactMap { Int($0) } }
        .sorted { $0.lexicographicallyPrecedes($1) }
    }

    func source() throws -> [[Int]] {
      let status = job.hasParents ? try project.number("SELECT max(status) FROM parents") : 0
      return upstream.state.withLock { $0.rows.map { $0.key + [$0.value.value, status] } }.sorted {
        $0.lexicographicallyPrecedes($1)
      }
    }

    /// Each run is as after a restart, with a server's order to wait over.
    @discardableResult func run(isFull: Bool = false) throws -> Bool {
      guard ThisProcess.environment["FRESHET_BINARY"] != nil else {
        project.restart()
        return try project.sync("j", RunOptions(isFull: isFull)).state.isSuccess
      }
      defer { try? project.execute("DELETE FROM embargoes", in: ".freshet/runs.db") }
      return try project.freshet(["sync", "j"] + (isFull ? ["--full"] : [])).exitCode == 0
    }

    func runDisturbed() throws {
      let (isFull, flipsStatus) = upstream.state.withLock { state in
        for parent in parents { for _ in 0..<state.dice.roll(0...6) { state.mutate(parent: parent) } }
        (state.touched, state.deleted, state.reads, state.isQuiet) = ([], [], [:], false)
        state.undisturbedRead = state.dice.roll(1...2)
        return (state.dice.chance(0.15), state.dice.chance(0.3))
      }
      if flipsStatus { try project.execute("UPDATE parents SET status = 1 - status") }
      let (before, held) = (stored(), try source())
      try run(isFull: isFull)
      // Without a key, a row is all of its values.
      let width = job.hasKey ? 2 : 4
      let lapsed = upstream.state.withLock { job.hasKey ? $0.deleted : $0.touched }
      let owed = Set(before.map { $0.prefix(width) }).intersection(held.map { $0.prefix(width) })
        .filter { !lapsed.contains(Array($0.prefix(2))) }
      #expect(
        owed.subtracting(stored().map { $0.prefix(width) }) == [],
        "rows that the source held throughout were deleted")
    }

    func expectEqual(removing: Bool, _ comment: Comment) throws {
      let wanted = try source()
      let keys = Set(wanted.map { $0.prefix(2) })
      #expect(stored().filter { removing || keys.contains($0.prefix(2)) } == wanted, comment)
    }
  }

  @Test(arguments: cases) func noLiveRowIsLostAndTheTableCatchesUp(job: Case) throws {
    let trial = try Trial(job)
    for _ in 1...3 {
      for _ in 1...3 { try trial.runDisturbed() }
      trial.upstream.state.withLock { $0.isQuiet = true }
      // The first may finish a read that was under way.
      for _ in 1...2 { #expect(try trial.run()) }
      if job.stamps == .none || !job.style.letsRowsSlip {
        try trial.expectEqual(removing: job.removes && job.stamps == .none, "after ordinary runs")
      }
    }
    #expect(try trial.run(isFull: true))
    try trial.expectEqual(removing: job.removes, "after a full read")
  }
}
