import Fetch
import Formats
import Model
import Running

/// A kind of place that records come from. One is made for each run, and several threads may use it.
package protocol RecordSource: Sendable {
  /// The parts that one of a job's sources stands for, with a row of `each` filled in. Nil if that
  /// source is of another kind.
  static func parts(of source: Source, http: HTTPOptions?, for parent: ParentRow, in run: RunContext) throws
    -> [Part]?

  init(http: HTTPOptions?, network: Network, in run: RunContext) throws

  /// It only gathers the evidence of how complete the read was; `Coverage` says what follows from it.
  func read(_ part: Part, from saved: PartMemory, by plan: ReadingPlan, in run: RunContext) throws
    -> PartResult

  /// The first payload that a read would get, for `add`.
  func sample(_ part: Part, in run: RunContext) throws -> SourceSample
}

package struct SourceSample {
  /// What tells how a web source is paged.
  struct Pages {
    let answer: WebFetch.Result

    /// Asks again, with one more parameter.
    let fetch: (_ parameter: String, _ value: JSON) throws -> Payload
  }

  let payload: Payload
  var pages: Pages?
}
