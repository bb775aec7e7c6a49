import Fetch
import Formats
import HTTP
import Model
import OS
import Running

/// One run of a job that keeps one file.
package enum FileRun {
  package static func perform(
    _ job: FileJob, from source: Source, http: HTTPOptions, sha256: Template?, in run: RunContext
  ) throws -> Outcome {
    let place: Place =
      if case .command(let command) = source {
        .command(command)
      } else {
        try Place(
          source.location ?? Template(literal: ""), parameters: http.parameters,
          placeholders: run.placeholders)
      }
    var target: Target = try target(of: job, in: run)
    let transfer = FileTransfer(
      job: job, fetch: try WebFetch(http, network: job.network, placeholders: run.placeholders),
      kept: try KeptFiles(of: job, in: run), home: place.url)
    let earlier: [String] = transfer.kept.records.keys.filter { $0 != target.name }
    if let dated: DatedFile = job.rules.dated, !FileSystem.exists(target.path) {
      target.forerunner = earlier.map { "\(dated.folder)/\($0)" }.first(where: FileSystem.exists)
    }
    do {
      target.sha256 = try sha256.map {
        try place.digest(
          by: $0, alsoNamed: Path.name(of: target.name), with: transfer.fetch, reader: job.reader, in: run)
      }
      try update(target, from: place, forgetting: earlier, with: transfer, in: run)
    } catch let error as StatusError where transfer.fetch.ignores(error) {
      run.remark(error.asNoNews)
    }
    transfer.kept.keepWarningsIfUnchanged()
    return Outcome(run.changes)
  }

  private static func target(of job: FileJob, in run: RunContext) throws -> Target {
    var name: String = Path.name(of: job.rules.destination)
    var path: String = job.rules.destination
    if let dated: DatedFile = job.rules.dated {
      name = try run.placeholders.fill(dated.name)
      path = Path.resolve("./" + name, from: dated.folder)
    }
    let target = Target(name: name, path: FileSystem.realPath(path), access: try Access(job.rules.access))
    try job.territory.checkIsOpen(target.path, to: job.definition)
    return target
  }

  private static func update(
    _ target: Target, from place: Place, forgetting earlier: [String], with transfer: FileTransfer,
    in run: RunContext
  ) throws {
    let intact: FileRecord? = try transfer.intactRecord(of: target, in: run)
    let placed: Placed? = try transfer.receive(from: place, for: target, unless: intact, in: run).map {
      let placed: Placed = try transfer.place($0, from: place, at: target, takes: true, in: run)
      try run.stop.check()
      return try transfer.commit([placed], in: run)[0].get()
    }
    var records: [String: FileRecord?] = Dictionary(uniqueKeysWithValues: earlier.map { ($0, nil) })
    if case let record = placed?.record ?? intact, record != transfer.kept.records[target.name] {
      records[target.name] = record
    }
    try transfer.kept.save(records)
    try transfer.kept.close()
  }
}
