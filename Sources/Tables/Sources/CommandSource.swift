import Fetch
import Formats
import Model
import OS
import Running

/// What a command prints.
package struct CommandSource: RecordSource {
  package static func parts(of source: Source, http: HTTPOptions?, for parent: ParentRow, in run: RunContext)
    throws -> [Part]?
  {
    guard case .command = source else { return nil }
    // Its variables may well say what it reads.
    return [Part(of: source, address: try LastingAddress(ofVariablesIn: run).text, name: "the command")]
  }

  package init(http: HTTPOptions?, network: Network, in run: RunContext) {}

  package func read(_ part: Part, from saved: PartMemory, by plan: ReadingPlan, in run: RunContext) throws
    -> PartResult
  {
    var staging = try PartStaging(of: part, from: saved, by: plan, in: run)
    var variables: [String: String?] = [:]
    if case .variable(let name) = plan.table.cursor?.target {
      variables.updateValue(try staging.cursorToSend()?.scalarText, forKey: name)
    }
    let start: Instant = SystemClock.now()
    let payload: Payload = try output(of: part, adding: variables, in: run)
    staging.watch.proof = .outside(start...max(start, SystemClock.now()))
    return try staging.readWhole(payload, mayBeEmpty: true)
  }

  package func sample(_ part: Part, in run: RunContext) throws -> SourceSample {
    SourceSample(payload: try output(of: part, adding: [:], in: run))
  }

  private func output(of part: Part, adding variables: [String: String?], in run: RunContext) throws
    -> Payload
  {
    guard case .command(let command) = part.source else { preconditionFailure("it lists no other parts") }
    return Payload(body: try CommandRun.capture(command, adding: variables, in: run))
  }
}
