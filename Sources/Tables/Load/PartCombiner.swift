import Model
import Running

/// Hands what a job's parts give to its tables. A part lands in all of them or, as far as `max_failed`
/// allows, in none.
final class PartCombiner {
  private let list: PartList
  private let job: TableJob
  private let run: RunContext
  private let tables: [TableCombiner]
  private var failures: [Failure] = []

  init(for reader: PartReader, in run: RunContext) {
    list = reader.list
    job = reader.plan.table
    self.run = run
    tables = reader.plan.tables.indices.map { TableCombiner(for: $0, of: reader, in: run) }
  }

  /// Whether any part has something to say that a table may not hold yet.
  var hasNews: Bool { tables.contains(where: \.hasNews) }

  func add(_ result: Result<PartResult, any Error>, from index: Int) throws {
    var part: PartResult
    do {
      part = try result.get()
      part.tables = try zip(tables, part.tables).map { [part] in try $0.checked($1, of: part, at: index) }
    } catch let failure as Failure {
      return try tolerate(failure, of: index)
    }
    // Half of its rows may be in by the time that this fails, so no such failure is tolerated.
    for (table, read) in zip(tables, part.tables) { try table.take(read, of: part, at: index) }
    guard job.hasManySources else { return }
    let name: String = list.parts[index].name
    var item = Item(name: name, state: job.filter == nil ? .downloaded : .filtered, url: name)
    item.bytes = part.bytes
    item.sha256 = part.lead.pageStarts.isEmpty ? part.digest : nil
    item.message = part.evidence.result == .ignored ? "no news: its status is in `ignore_status`" : nil
    run.report(item)
  }

  /// What is to be stored, as things stand.
  func combine() -> [TableLoad] { tables.map { $0.combine() } }

  /// Those that stand for the parts once the loads have landed, and for how the run went.
  func standingWarnings(after loads: [TableLoad]) -> [Warning] {
    var standing: [Warning] = runWarnings
    standing.include(list.warnings)
    standing.include(zip(tables, loads).flatMap { $0.standingWarnings(after: $1) })
    return standing
  }

  var runWarnings: [Warning] {
    let count: String = "\(failures.count) of \(list.parts.count.counted("source"))"
    return failures.prefix(1).map {
      Warning(
        "\(count) failed, and their rows stay as they were; \($0.message)", topic: "max_failed", about: .run)
    } + tables.flatMap(\.runWarnings)
  }

  /// For sources whose records turn out not to fit a table.
  func withdraw(_ faults: [(part: Int, failure: Failure)]) throws {
    for fault in faults { try tolerate(fault.failure, of: fault.part) }
    for table in tables { try table.removeRows(of: Set(faults.map(\.part))) }
  }

  func withholdRemoval() { for table in tables { table.withholdRemoval() } }

  private func tolerate(_ failure: Failure, of index: Int) throws(Failure) {
    guard job.hasManySources, run.stop.reason == nil else { throw failure }
    let part: Part = list.parts[index]
    var item = Item(name: part.name, state: .failed, url: part.name)
    item.message = failure.message
    run.report(item)
    var named: Failure = failure
    if !failure.message.contains(part.name) { named.message = "\(part.name): \(failure.message)" }
    failures.append(named)
    for table in tables { table.noteFailure(of: index) }
    // A full disk is no fault of this source.
    guard failure.stage != .persist else { throw named }
    let count: Int = list.parts.count
    guard Double(failures.count) * 100 > job.failureLimit * Double(count) || failures.count == count else {
      return
    }
    if job.failureLimit > 0 {
      named.message =
        "\(failures.count) of \(count.counted("source")) failed, more than `max_failed` allows; \(named.message)"
    }
    throw named
  }
}
