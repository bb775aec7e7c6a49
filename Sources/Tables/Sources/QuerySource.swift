import Fetch
import Formats
import HTTP
import Model
import Running

/// A kind of database that a job's `sql` can be put to.
package protocol QueryEngine: SendableMetatype {
  static func claims(_ address: String) -> Bool

  /// Streams the result of a query, which must not be able to write. `cursor` is what `:cursor` stands for.
  static func run(
    _ query: String, cursor: JSON, at address: String, into rows: ResultRows, in run: RunContext) throws
}

/// The result of a query.
package struct QuerySource<Engine: QueryEngine>: RecordSource {
  package static func parts(of source: Source, http: HTTPOptions?, for parent: ParentRow, in run: RunContext)
    throws -> [Part]?
  {
    guard case .query(let query) = source, case let address = try address(of: query, in: run),
      Engine.claims(address)
    else {
      return nil
    }
    guard let location: Template = query.location else {
      return [Part(of: source, address: "", name: "the query")]
    }
    return [Part(of: source, address: address.withUserOnly, name: run.placeholders.show(location))]
  }

  private static func address(of query: SQLQuery, in run: RunContext) throws -> String {
    try run.placeholders.fill(login: query.location ?? query.database)
  }

  package init(http: HTTPOptions?, network: Network, in run: RunContext) {}

  package func read(_ part: Part, from saved: PartMemory, by plan: ReadingPlan, in run: RunContext) throws
    -> PartResult
  {
    guard case .query(let query) = part.source else { preconditionFailure("it lists no other parts") }
    let staging = try PartStaging(of: part, from: saved, by: plan, in: run)
    let cursor: JSON = try staging.cursorToSend() ?? .null
    return try staging.readRows { order in
      let rows = ResultRows(as: order, into: run.makeRows()) { size in
        try run.checkSize(size)
        run.advance { $0.bytes = size }
      }
      try Engine.run(
        query.text, cursor: cursor, at: QuerySource.address(of: query, in: run), into: rows, in: run)
      return try rows.finish()
    }
  }

  package func sample(_ part: Part, in run: RunContext) throws -> SourceSample {
    throw Failure(.fetch, .config, "a query can't be sampled")
  }
}

extension Failure {
  package static let notAQuery: Failure = Failure(
    .fetch, .config, "`sql` must be one query that only reads, with no parameter but :cursor",
    hint: "write a SELECT; the job stores its result in `table`")
}
