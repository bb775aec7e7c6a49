import Fetch
import Formats
import Model
import OS
import Running

/// A file on this machine, or each that a pattern matches. It takes any location that no source before it has taken.
package struct FileSource: RecordSource {
  package static func parts(of source: Source, http: HTTPOptions?, for parent: ParentRow, in run: RunContext)
    throws -> [Part]?
  {
    guard case .location(let written) = source else { return nil }
    let (location, fault) = parent.fill(location: written, as: .path)
    var part = Part(
      of: source, address: try run.placeholders.fill(location: location),
      name: run.placeholders.show(location))
    part.lastingAddress = try LastingAddress(location, parameters: [], placeholders: run.placeholders)
    part.fault = fault
    let text: String = try run.placeholders.fill(parent.fill(location: written, as: .pattern).location)
    guard fault == nil,
      let pattern: FilePattern = LocalFiles.pattern(
        text, unlessFileIsAt: part.address, from: run.environment.folder)
    else { return [part] }
    let matches: [Part] = try LocalFiles.matches(of: pattern, until: run.stop).map {
      match($0, of: source, in: run)
    }
    guard matches.isEmpty else { return matches }
    let failure = Failure(
      .fetch, .data, "no file matches \(part.name)", hint: "check `from`; the table was left as it is")
    // Without this source, a full read would take its rows for those of files that are gone.
    guard location != written else { throw failure }
    part.fault = failure
    return [part]
  }

  private static func match(_ path: String, of source: Source, in run: RunContext) -> Part {
    let inside: String = String(utf8: path.utf8.trimmingPrefix((run.environment.folder + "/").utf8))
    var part = Part(
      of: source, address: inside.hasPrefix("~/") ? path : inside,
      name: run.placeholders.redactor.redact(inside))
    part.stamp =
      FileSystem.status(of: path).flatMap { $0.isSettled(at: SystemClock.now()) ? $0.stamp : nil } ?? ""
    return part
  }

  package init(http: HTTPOptions?, network: Network, in run: RunContext) {}

  package func read(_ part: Part, from saved: PartMemory, by plan: ReadingPlan, in run: RunContext) throws
    -> PartResult
  {
    let staging = try PartStaging(of: part, from: saved, by: plan, in: run)
    var result: PartResult = staging.result
    if plan.maySkip, part.isUntouched(since: saved) {
      result.evidence.result = .unchanged
      result.digest = saved.contentDigest
    } else {
      result = try LocalFiles.readingSteadily(part.address, in: run) { file in
        try staging.readWhole(Payload(body: file, name: part.address), mayBeEmpty: false)
      }
    }
    // It is from before the read, so a write in between shows next time.
    result.validators.etag = part.stamp
    return result
  }

  package func sample(_ part: Part, in run: RunContext) throws -> SourceSample {
    SourceSample(payload: Payload(body: try LocalFiles.open(part.address, in: run), name: part.address))
  }
}
