import Formats
import Model
import SQLite

/// What a destination remembers about one source of a table: its row of `_freshet_sources`.
struct PartState: Equatable, Sendable {
  var name: String = ""

  /// Its origin's `lastingId`. Nil in format 1.
  var lastingId: String?
  var shape: Shape?

  /// Set only where the table holds all that a reply with this digest says.
  var contentDigest: String?
  var validators: Validators = Validators()
  var cursor: CursorState = CursorState()

  /// Those that its reads gave, and that still stand.
  var warnings: [Warning] = []

  static func all(of table: TableJob, in database: Database) throws -> [String: PartState] {
    var states: [String: PartState] = [:]
    let patterns = table.cursorPatterns
    try database.forEachRow("SELECT * FROM _freshet_sources WHERE table_name = ?", table.table) { row in
      let cursor = CursorState(
        value: CursorValue(row["cursor"].parsedJSON, patterns: patterns),
        seen: CursorValue(row["cursor_seen"].parsedJSON, patterns: patterns))
      states[row["source"].text ?? ""] = PartState(
        name: row["name"].text ?? "", lastingId: row["lasting_id"].text,
        shape: Shape(json: row["shape"].parsedJSON),
        contentDigest: row["content_digest"].text, validators: Validators(row), cursor: cursor,
        warnings: row["warnings"].warnings ?? [])
    }
    return states
  }

  /// Nil forgets a source.
  static func save(_ changes: [String: PartState?], of table: String, in database: Database) throws {
    for (source, state) in changes {
      guard let state else {
        try database.run("DELETE FROM _freshet_sources WHERE table_name = ? AND source = ?", table, source)
        continue
      }
      try database.run(
        "INSERT OR REPLACE INTO _freshet_sources VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", table, source,
        state.name, state.shape?.json.text, state.contentDigest, state.validators.etag,
        state.validators.lastModified,
        state.validators.url, state.cursor.value?.json.text, state.cursor.seen?.json.text, state.lastingId,
        state.warnings.isEmpty ? nil : state.warnings.json.text)
    }
  }

  /// Makes the next read fetch and store the reply, even if it is the same.
  mutating func forgetReply() {
    contentDigest = nil
    validators = Validators()
  }
}

extension Stored {
  var parsedJSON: JSON { text.flatMap { JSON(parsing: $0.utf8) } ?? .null }
  var warnings: [Warning]? { text == nil ? nil : parsedJSON.elements.compactMap(Warning.init) }
}
