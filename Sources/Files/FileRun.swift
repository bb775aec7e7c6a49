import Fetch
import Formats
import HTTP
import Model
import OS
import Running

/// One run of a job that keeps one file.
package enum FileRun {
  package static func perform(
    _ job: FileJob, from location: Template, http: HTTPOptions, sha256: Template?, in run: RunContext
  ) throws -> Outcome {
    let rules: FileRules = job.rules
    let place = try Place(location, parameters: http.parameters, placeholders: run.placeholders)
    var target = Target(
      name: Path.name(of: rules.destination), path: FileSystem.realPath(rules.destination))
    try job.territory.checkIsOpen(target.path, to: job.definition)
    let transfer = FileTransfer(
      rules: rules, fetch: try WebFetch(http, network: job.network, placeholders: run.placeholders),
      kept: try KeptFiles(of: job, in: run), home: place.url)
    do {
      target.sha256 = try sha256.map {
        try digest(
          from: $0, of: place, named: target.name, with: transfer.fetch.forOtherFiles, reader: job.reader,
          in: run)
      }
      try update(target, from: place, with: transfer, in: run)
    } catch let error as StatusError where transfer.fetch.ignores(error) {
      run.remark(error.asNoNews)
    }
    transfer.kept.keepWarningsIfUnchanged()
    return Outcome(run.changes)
  }

  private static func update(
    _ target: Target, from place: Place, with transfer: FileTransfer, in run: RunContext
  ) throws {
    let intact: FileRecord? = try transfer.intactRecord(of: target, in: run)
    let placed: Placed? = try transfer.receive(from: place, for: target, unless: intact, in: run).map {
      let placed: Placed = try transfer.place($0, from: place, at: target, takes: true, in: run)
      try run.stop.check()
      return try transfer.commit([placed], in: run)[0].get()
    }
    let record: FileRecord? = placed?.record ?? intact
    if record != transfer.kept.records[target.name] { try transfer.kept.save([target.name: record]) }
    try transfer.kept.close()
  }

  /// `sha256` is the digest itself, or the place of a sums file that has it.
  private static func digest(
    from given: Template, of source: Place, named name: String, with fetch: WebFetch, reader: PayloadReader,
    in run: RunContext
  ) throws -> String {
    if case let written = try run.placeholders.fill(given), written.isSHA256 { return written.lowercased() }
    let entries: [Manifest.Entry] = try Place(given, parameters: [], placeholders: run.placeholders).readList(
      with: fetch, reader: reader, home: source.url, in: run
    ).entries
    let names: [String] = [Path.name(of: source.url?.path.percentDecoded ?? source.address), name]
    let named: Manifest.Entry? = names.lazy.compactMap { name in
      entries.first { Path.name(of: $0.name ?? "") == name }
    }.first
    guard let digest: String = (named ?? (entries.count == 1 ? entries[0] : nil))?.sha256 else {
      throw Failure(
        .validate, .data, "\(given) has no SHA-256 for \(names[0].excerpt())", hint: "check `sha256`")
    }
    return digest
  }
}
