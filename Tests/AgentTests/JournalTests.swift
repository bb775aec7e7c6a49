import Dispatch
import Model
import OS
import RunLog
import SQLite
import TestSupport
import Testing

@testable import Agent

@Suite struct JournalDecisions {
  enum Step {
    /// Logs a run of this job, or owes it.
    case write(String)
    case lock
    case unlock
    case delete
    case damage
    case dispossess(Bool)
    case catchUp
  }

  /// `logged` are the jobs of the runs in the log, of which `refill` is written for each time that it has
  /// fallen behind or is new. `warnings` are how those start.
  struct Case: CustomTestStringConvertible {
    let testDescription: String
    let steps: [Step]
    let logged: String
    var warnings: [String] = []
  }

  static let trouble = "can't write the run log"
  static let mended = "the run log can be written again"
  static let reopened = "the run log was deleted or replaced"

  static let cases: [Case] = [
    Case(testDescription: "no trouble", steps: [.write("a"), .catchUp, .write("b")], logged: "refill a b"),
    Case(
      testDescription: "a lock, which is reported once",
      steps: [.write("a"), .lock, .write("b"), .catchUp, .write("c"), .unlock, .catchUp, .write("d")],
      logged: "refill a refill b c d", warnings: [trouble, mended]),
    Case(
      testDescription: "nothing overtakes what is owed",
      steps: [.write("a"), .lock, .write("b"), .unlock, .write("c"), .catchUp, .catchUp],
      logged: "refill a refill b c", warnings: [trouble, mended]),
    Case(
      testDescription: "a deleted log", steps: [.write("a"), .delete, .write("b")], logged: "refill b",
      warnings: [reopened]),
    Case(
      testDescription: "a damaged log", steps: [.write("a"), .damage, .write("b")], logged: "refill b",
      warnings: ["the run log was damaged, and is kept as"]),
    Case(
      testDescription: "a folder that is another's for a while",
      steps: [.write("a"), .dispossess(true), .delete, .write("b"), .catchUp, .dispossess(false), .catchUp],
      logged: "refill b", warnings: [reopened, trouble, mended]),
  ]

  /// The whole of a test is one block on the journal's queue, so its own retries can't come between.
  final class Bench {
    let project: Project
    let queue = DispatchQueue(label: "journal")
    var warnings: [String] = []
    var isDispossessed = false
    var lock: Database?
    lazy var file = RunLogFile(
      stateFolder: project.path(".freshet"), configPath: project.path("freshet.yaml"))
    lazy var journal = Journal(
      file, on: queue, mayOpen: { [unowned self] in !isDispossessed },
      warn: { [unowned self] in warnings.append($0) })

    init() throws {
      project = try Project()
      journal.refill = Self.entry("refill")
    }

    static func entry(_ job: String) -> Journal.Entry {
      {
        _ = try $0.begin(
          Run(job: job, cause: .manual, session: 1, queuedAt: Clock.now(), startedAt: Clock.now()))
      }
    }

    func take(_ step: Step) throws {
      switch step {
      case .write(let job):
        if journal.write(Self.entry(job)) == nil { journal.owe(isRoutine: false, Self.entry(job)) }
      case .lock:
        lock = try Database(path: file.path)
        try lock?.execute("BEGIN IMMEDIATE")
      case .unlock: lock = nil
      case .delete: try project.shell("rm .freshet/runs.db*")
      case .damage:
        try project.shell(
          "sqlite3 .freshet/runs.db 'PRAGMA wal_checkpoint(TRUNCATE)'; seq 5000 > .freshet/runs.db"
        )
      case .dispossess(let isSo): isDispossessed = isSo
      case .catchUp: journal.catchUp()
      }
    }

    func logged() throws -> [String] {
      try project.log("SELECT job FROM runs ORDER BY id").map { $0.filter { $0 != "\"" } }
    }
  }

  @Test(arguments: cases) func whatEndsUpInTheLog(given: Case) throws {
    let bench = try Bench()
    try bench.queue.sync {
      for step in given.steps { try bench.take(step) }
      #expect(try bench.logged().joined(separator: " ") == given.logged)
      #expect(bench.warnings.elementsEqual(given.warnings) { $0.hasPrefix($1) }, "\(bench.warnings)")
    }
  }

  @Test func routineEntriesLeaveRoomForThoseThatMatter() throws {
    let bench = try Bench()
    try bench.queue.sync {
      try bench.take(.dispossess(true))
      try bench.take(.catchUp)
      for (job, isRoutine) in [("routine", true), ("failure", false)] {
        for _ in 0..<1500 { bench.journal.owe(isRoutine: isRoutine, Bench.entry(job)) }
      }
      try bench.take(.dispossess(false))
      try bench.take(.catchUp)
      let counts = Dictionary(grouping: try bench.logged()) { $0 }.mapValues(\.count)
      #expect(counts == ["refill": 1, "routine": 1000, "failure": 1000])
    }
  }
}
