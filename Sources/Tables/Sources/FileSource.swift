import Fetch
import Formats
import Model
import Running

/// A file on this machine. It takes any location that no source before it has taken.
package struct FileSource: RecordSource {
  package static func parts(of source: Source, http: HTTPOptions?, for parent: ParentRow, in run: RunContext)
    throws -> [Part]?
  {
    guard case .location(let written) = source else { return nil }
    let (location, fault) = parent.fill(location: written, isWeb: false)
    var part = Part(
      of: source, address: try run.placeholders.fill(location: location),
      name: run.placeholders.show(location))
    part.lastingAddress = try LastingAddress(location, parameters: [], placeholders: run.placeholders)
    part.fault = fault
    return [part]
  }

  package init(http: HTTPOptions?, network: Network, in run: RunContext) {}

  package func read(_ part: Part, from saved: PartState?, by plan: ReadingPlan, in run: RunContext) throws
    -> PartResult
  {
    try LocalFiles.readingSteadily(part.address, in: run) { file in
      try PartStaging(from: saved, by: plan, in: run).readWhole(
        Payload(body: file, name: part.address), mayBeEmpty: false)
    }
  }

  package func sample(_ part: Part, in run: RunContext) throws -> SourceSample {
    SourceSample(payload: Payload(body: try LocalFiles.open(part.address, in: run), name: part.address))
  }
}
