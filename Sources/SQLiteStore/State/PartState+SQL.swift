import Fetch
import Formats
import Model
import OS
import SQLite
import Tables

/// As a row of `_freshet_sources`.
extension PartState {
  static func all(of table: TableJob, in database: Database) throws -> [String: PartState] {
    var states: [String: PartState] = [:]
    let patterns = table.cursorPatterns
    try database.forEachRow("SELECT * FROM _freshet_sources WHERE table_name = ?", table.table) { row in
      var state = PartState()
      state.name = row["name"].text ?? ""
      state.lastingId = row["lasting_id"].text
      state.shape = Shape(json: row["shape"].parsedJSON)
      state.contentDigest = row["content_digest"].text
      state.validators = Validators { row[$0].text }
      state.cursor.value = CursorValue(row["cursor"].parsedJSON, patterns: patterns)
      state.cursor.seen = CursorValue(row["cursor_seen"].parsedJSON, patterns: patterns)
      state.warnings = row["warnings"].warnings ?? []
      states[row["source"].text ?? ""] = state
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
}

extension Stored {
  var parsedJSON: JSON { text.flatMap { JSON(parsing: $0.utf8) } ?? .null }
  var warnings: [Warning]? { text == nil ? nil : parsedJSON.elements.compactMap(Warning.init) }
}
