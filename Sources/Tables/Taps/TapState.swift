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

  var followsLog: Bool { streams.values.contains(where: \.followsLog) }
}

package struct StreamState: Equatable, Sendable {
  /// That of the rows which landed last.
  var version: String?

  /// Whether the table may also hold rows of an earlier version.
  var isMixed: Bool = false

  /// Whether rows are there that a read would have removed, if it hadn't been spread over several runs.
  var owesRemoval: Bool = false

  /// Whether it is sent once for each record of another stream.
  var isNested: Bool = false

  /// Whether it is read from a database's log, or tells of deletions as if it were.
  var followsLog: Bool = false

  /// Whether the table has had only that log's changes, when it needed all rows.
  var lacksSnapshot: Bool = false

  /// For a log, the stream's fields as of its last full read.
  var fields: [String] = []
}

extension StreamState: JSONConvertible {
  package init(json: JSON) {
    self.init(
      version: json["version"].string, isMixed: json["mixed"].isTrue,
      owesRemoval: json["owes_removal"].isTrue,
      isNested: json["nested"].isTrue, followsLog: json["follows_log"].isTrue,
      lacksSnapshot: json["lacks_snapshot"].isTrue, fields: json["fields"].strings)
  }

  package var json: JSON {
    JSON([
      "version": version, "mixed": isMixed, "owes_removal": owesRemoval, "nested": isNested,
      "follows_log": followsLog, "lacks_snapshot": lacksSnapshot, "fields": fields,
    ])
  }
}
