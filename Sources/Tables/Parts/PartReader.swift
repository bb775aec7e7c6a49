import Model
import Running

/// Reads all of a job's parts side by side, each by its kind of source.
struct PartReader: Sendable {
  let list: PartList
  /// For each of the plan's tables.
  let known: [KnownParts]
  let sources: [any RecordSource]
  var plan: ReadingPlan

  /// Hands over each part's result or error in the order listed, on this thread.
  func readEach(in run: RunContext, _ take: (Result<PartResult, any Error>, _ index: Int) throws -> Void)
    throws
  {
    if plan.table.hasManySources {
      run.list(list.parts.map { Item(name: $0.name, url: $0.name) })
    } else if plan.isFull {
      // It may have been a list before an edit.
      run.list([])
    }
    var sequence = ResultSequence(in: run)
    try Lanes.run(list.parts.count, width: run.job.parallel, ahead: 8, in: run) { index, run in
      let part: Part = list.parts[index]
      if let fault: Failure = part.fault { throw fault }
      return try sources[list.kinds[index]].read(
        part, from: PartMemory(of: index, in: known), by: plan, in: run)
    } take: { index, result in
      try sequence.add(result, at: index)
      run.advance { $0.items += 1 }
      while let next: (index: Int, result: Result<PartResult, any Error>) = try sequence.next() {
        try take(next.result, next.index)
      }
    }
  }
}
