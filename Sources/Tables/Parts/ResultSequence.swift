import Bytes
import Formats
import Model
import Running

/// Puts what a list's sources give back in the order listed. Behind a slow source any number may be
/// waiting, so the rows of all but a few wait in one file.
struct ResultSequence {
  private struct Waiting {
    var result: Result<PartResult, any Error>
    /// By table.
    var parked: [Int: StagedRows.Parked] = [:]
  }

  private let run: RunContext
  private let file: Spool
  private var waiting: [Int: Waiting] = [:]
  private var nextIndex: Int = 0

  private static let inMemoryLimit: Int = 8

  init(in run: RunContext) {
    self.run = run
    file = run.makeSpool()
  }

  mutating func add(_ result: Result<PartResult, any Error>, at index: Int) throws {
    var entry = Waiting(result: result)
    if index != nextIndex, waiting.count >= ResultSequence.inMemoryLimit, case .success(var read) = result {
      for table in read.tables.indices {
        entry.parked[table] = try run.stage(.fetch) { try read.tables[table].rows?.park(in: file) }
        read.tables[table].rows = nil
      }
      entry.result = .success(read)
    }
    waiting[index] = entry
  }

  /// Nil until the next in order has come.
  mutating func next() throws -> (index: Int, result: Result<PartResult, any Error>)? {
    guard let entry: Waiting = waiting.removeValue(forKey: nextIndex) else { return nil }
    defer {
      nextIndex += 1
      if waiting.isEmpty { file.removeAll() }
    }
    guard case .success(var read) = entry.result else { return (nextIndex, entry.result) }
    for (table, parked) in entry.parked {
      read.tables[table].rows = run.makeRows()
      try run.stage(.fetch) { try read.tables[table].rows?.absorb(parked, from: file) }
    }
    return (nextIndex, .success(read))
  }
}
