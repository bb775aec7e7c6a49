import Model

/// What a destination remembers about a tap job, beside the state of each of its tables.
package struct TapState: Sendable {
  package let signature: String

  /// The tap's own, as JSON text.
  package var state: String?

  /// By table.
  package var streams: [String: StreamState] = [:]
  package var fullReadAt: Instant?
  package var commits: Int = 0

  package init(signature: String) { self.signature = signature }
}

package struct StreamState: Equatable, Sendable {
  /// That of the rows which landed last.
  var version: String?

  /// Whether the table may also hold rows of an earlier version.
  var isMixed: Bool = false

  /// Whether the tap has said that those are gone, though nothing tells which they are.
  var owesRemoval: Bool = false

  /// Whether it is sent once for each record of another stream.
  var isNested: Bool = false
  var marksDeletions: Bool = false
}

extension StreamState: JSONConvertible {
  package init(json: JSON) {
    self.init(
      version: json["version"].string, isMixed: json["mixed"].isTrue,
      owesRemoval: json["owes_removal"].isTrue,
      isNested: json["nested"].isTrue, marksDeletions: json["marks_deletions"].isTrue)
  }

  package var json: JSON {
    JSON([
      "version": version, "mixed": isMixed, "owes_removal": owesRemoval, "nested": isNested,
      "marks_deletions": marksDeletions,
    ])
  }
}
