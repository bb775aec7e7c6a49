import Fetch
import Formats
import Model
import OS

/// The `_freshet_` tables of one database, as one transaction sees them. Every store has the same columns.
package protocol StateTables {
  /// Nil if freshet has never written the table.
  func row(of table: TableJob) throws -> Row?
  func forEachPart(of table: TableJob, _ body: (Row) -> Void) throws
  func fields(of table: TableJob) throws -> [(identity: Field.Identity, column: String)]
  func tapRow(of job: String, beside table: TableJob) throws -> Row?

  func save(_ row: Row, of table: TableJob) throws
  func save(parts: [Row], forgetting ids: [String], of table: TableJob) throws
  func forgetParts(of table: TableJob) throws

  /// Has the same replies read again.
  func forgetDigests(of table: TableJob) throws
  func save(fields: [MappedColumn], of table: TableJob) throws
  func save(tap row: Row, beside table: TableJob) throws
}

extension StateTables {
  package func recall(_ table: TableJob, for job: String, isIntact: (TableState) throws -> Bool) throws
    -> Recollection
  {
    guard let row: Row = try row(of: table) else { return Recollection() }
    var revision = Revision(of: row)
    let state = TableState(row)
    let isCurrent: Bool = state.job == job && state.signature == table.contentSignature
    var parts: [String: PartState] = [:]
    let patterns: [DatePattern] = table.cursorPatterns
    try forEachPart(of: table) { part in
      revision.add(part)
      if isCurrent { parts[part["source"].text ?? ""] = PartState(part, patterns: patterns) }
    }
    guard isCurrent else { return Recollection(revision: revision) }
    return try Recollection(
      revision: revision,
      memory: TableMemory(
        state: state, parts: parts, fields: Set(fields(of: table).map(\.identity).filter(\.isPath)),
        isIntact: isIntact(state)))
  }

  package func recallTap(of job: String, beside table: TableJob) throws -> TapState? {
    try tapRow(of: job, beside: table).map(TapState.init)
  }

  /// Whether all is as it was when the run began.
  package func stand(as recalled: Recalled, for job: String) throws -> Bool {
    for (table, revision) in recalled.tables {
      var now = Revision()
      if let row: Row = try row(of: table) {
        now.add(row)
        try forEachPart(of: table) { now.add($0) }
      }
      guard now == revision else { return false }
    }
    guard let (table, revision) = recalled.tap else { return true }
    return try Revision(of: recallTap(of: job, beside: table)?.row(as: job)) == revision
  }

  /// Nil forgets a part.
  func save(_ changes: [String: PartState?], of table: TableJob) throws {
    try save(
      parts: changes.compactMap { $1?.row(as: $0) }, forgetting: changes.filter { $1 == nil }.map(\.key),
      of: table)
  }
}

/// As a row of `_freshet_tables`, less its name. Older formats lack some columns.
extension TableState {
  package init(_ row: Row) {
    self.init(
      job: row["job"].text ?? "", config: row["config"].text ?? "",
      rowIdentity: row["row_identity"].text ?? "")
    isAdopted = row["adopted"].isTrue
    hasRows = row["has_rows"].isTrue
    signature = row["signature"].text ?? ""
    shape = Shape(json: row["shape"].parsedJSON)
    beganAt = row["began_at"].instant
    fullReadAt = row["full_read_at"].instant
    changes = row["changes"].integer ?? 0
    warnings = row["warnings"].warnings
    thousands = row["thousands"].text?.utf8.first
    for pair in row["mixed_columns"].parsedJSON.elements {
      mixedColumns[pair["table"].string ?? "", default: []].insert(pair["column"].string ?? "")
    }
  }

  var row: Row {
    let mixed: [JSON] = mixedColumns.sorted { $0.key < $1.key }.flatMap { name, columns in
      columns.sorted().map { JSON(["table": name, "column": $0]) }
    }
    return Row([
      "job": job, "config": config, "row_identity": rowIdentity, "adopted": isAdopted, "has_rows": hasRows,
      "signature": signature, "shape": shape?.json.text, "full_read_at": fullReadAt, "began_at": beganAt,
      "changes": changes, "warnings": warnings?.json.text, "thousands": thousands.map { String(utf8: [$0]) },
      "mixed_columns": mixed.isEmpty ? nil : mixed.json.text,
    ])
  }
}

/// As a row of `_freshet_sources`, less its table.
extension PartState {
  fileprivate init(_ row: Row, patterns: [DatePattern]) {
    self.init()
    name = row["name"].text ?? ""
    lastingId = row["lasting_id"].text
    shape = Shape(json: row["shape"].parsedJSON)
    contentDigest = row["content_digest"].text
    validators = Validators { row[$0].text }
    cursor.value = CursorValue(row["cursor"].parsedJSON, patterns: patterns)
    cursor.seen = CursorValue(row["cursor_seen"].parsedJSON, patterns: patterns)
    warnings = row["warnings"].warnings ?? []
  }

  fileprivate func row(as id: String) -> Row {
    Row([
      "source": id, "name": name, "shape": shape?.json.text, "content_digest": contentDigest,
      "etag": validators.etag, "last_modified": validators.lastModified, "validated_url": validators.url,
      "cursor": cursor.value?.json.text, "cursor_seen": cursor.seen?.json.text, "lasting_id": lastingId,
      "warnings": warnings.isEmpty ? nil : warnings.json.text,
    ])
  }
}

/// As a row of `_freshet_taps`.
extension TapState {
  fileprivate init(_ row: Row) {
    self.init(signature: row["signature"].text ?? "")
    state = row["state"].text
    for member in row["streams"].parsedJSON.members { streams[member.name] = StreamState(json: member.value) }
    fullReadAt = row["full_read_at"].instant
    commits = row["commits"].integer ?? 0
  }

  func row(as job: String) -> Row {
    let tables: JSON = .object(streams.sorted { $0.key < $1.key }.map { JSON.Member($0.key, $0.value.json) })
    return Row([
      "job": job, "signature": signature, "state": state, "streams": tables.text, "full_read_at": fullReadAt,
      "commits": commits,
    ])
  }
}

extension Stored {
  fileprivate var parsedJSON: JSON { text.flatMap { JSON(parsing: $0.utf8) } ?? .null }
  fileprivate var warnings: [Warning]? { text == nil ? nil : parsedJSON.elements.compactMap(Warning.init) }
}
