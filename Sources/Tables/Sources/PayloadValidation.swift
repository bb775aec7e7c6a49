import Bytes
import Fetch
import Formats
import Model
import Running

/// Passes a reply through the job's filter, reads its records, and holds it to the job's `expect`.
struct PayloadValidation {
  let table: TableJob
  let reader: PayloadReader
  let run: RunContext

  /// With `mayBeEmpty`, a reply with nothing in it has no records; otherwise it is a failure.
  func read(_ fetched: Payload, as given: ReadingOrder, mayBeEmpty: Bool) throws -> (
    rows: StagedRows, reading: Reading
  ) {
    var payload: Payload = fetched
    var mayBeEmpty: Bool = mayBeEmpty
    if let filter: Command = table.filter, payload.body.size > 0 {
      // What the filter prints has no name or type, and may well be nothing.
      payload = Payload(body: try CommandRun.filter(fetched.body, through: filter, in: run))
      mayBeEmpty = true
    }
    return try run.stage(.validate) {
      var order: ReadingOrder = given
      order.envelopePaths += table.expectations.map(\.name)
      let isEmpty: Bool =
        try mayBeEmpty && payload.body.size < 4096 && payload.body.prefix(4096).allSatisfy(\.isSpace)
      guard !isEmpty else {
        try check([:], in: payload)
        return (run.makeRows(), Reading())
      }
      return try reader.read(payload, as: order, into: run.makeRows(), until: run.stop) {
        try check($0.envelope, in: payload)
      }
    }
  }

  private func check(_ envelope: [String: JSON], in payload: Payload) throws {
    for expected in table.expectations
    where !(envelope[expected.name] ?? .null).isEquivalent(to: expected.value) {
      let found: String = envelope[expected.name].map { "is \($0.text.excerpt(200))" } ?? "is missing"
      let opening = String(utf8: try payload.body.prefix(2048)).excerpt(200)
      throw FormatError(
        "`\(expected.name)` \(found), where `expect` wants \(expected.value.text.excerpt()); the reply begins `\(opening)`"
      )
    }
  }
}

extension JSON {
  /// Loose about scalars, since neither YAML nor XML says whether `200` is a number or text.
  fileprivate func isEquivalent(to other: JSON) -> Bool {
    if let real, let otherReal: Double = other.real, integer == nil || other.integer == nil {
      return real == otherReal
    }
    if let scalarText { return scalarText == other.scalarText }
    return self == other
  }
}
