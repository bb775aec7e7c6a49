import Formats
import Model
import OS
import SQLite

/// Reads a table's stored text again by the job's present rules, so that a column doesn't stay text
/// for good over one bad value, and rows that the source no longer sends are spelled like the rest.
struct StoredText {
  let schema: TableSchema

  /// Applies `nulls` and the dates in `types`.
  func respell(_ columns: [TableLayout.Column], for table: TableJob) throws {
    for column in columns where schema[column.name] != nil {
      let name: String = column.name.quotedName
      if let nulls: [String] = table.reading.nulls?.texts(in: column.name), !column.rule.isKey {
        try schema.database.withoutTriggers {
          try schema.database.run(
            "UPDATE OR IGNORE \(schema.quoted) SET \(name) = NULL WHERE trim(\(name)) IN (SELECT value FROM json_each(?))",
            nulls.json.text)
        }
      }
      guard
        let pattern = table.types.first(where: { $0.column.folded == column.name.folded })?.datePattern.map(
          DatePattern.init)
      else { continue }
      try rewrite(column.name) { bytes in
        let text = String(utf8: bytes)
        return Instant(iso: text) == nil ? pattern.iso(from: text).map(Stored.text) : nil
      }
    }
  }

  /// The rule by which all of a text column is numbers, or else the first value that is none.
  func numberRule(for column: TableLayout.Column) throws -> (rule: ColumnRule?, obstacle: String?) {
    let name: String = column.name.quotedName
    let values: Statement = try schema.database.prepare(
      "SELECT \(name) FROM \(schema.quoted) WHERE \(name) IS NOT NULL")
    var kinds: KindSet = []
    while try values.step() {
      guard case .text(let bytes) = values.value(at: 0) else { return (nil, nil) }
      let kind: CellKind = column.rule.notation.classifier.kind(of: bytes)
      guard kind != .plainText, kind != .null else { return (nil, String(utf8: bytes.prefix(100))) }
      kinds.insert(kind)
    }
    let rule: ColumnRule = column.rule.unbound(adding: kinds)
    return (rule.type == .integer || rule.type == .real ? rule : nil, nil)
  }

  /// Any text that is no number stays, in a column that is then left undeclared.
  func turnToNumbers(_ column: String, by rule: ColumnRule) throws {
    try schema.redeclare([(column, nil)])
    var isAllNumbers: Bool = true
    try rewrite(column) { bytes in
      let kind: CellKind = rule.notation.classifier.kind(of: bytes)
      guard rule.kinds.contains(kind), let value: Value = rule.value(of: Cell(kind: kind, bytes: bytes))
      else {
        isAllNumbers = false
        return nil
      }
      if case .integer(let whole) = value, rule.type == .real { return .real(Double(whole)) }
      return Stored(value)
    }
    if isAllNumbers { try schema.redeclare([(column, rule.type)]) }
    try schema.rebuildUsersIndexes()
  }

  private func rewrite(_ column: String, _ change: (UnsafeBufferPointer<UInt8>) -> Stored?) throws {
    try schema.database.withoutTriggers {
      try schema.rewrite(column, where: "typeof(\(column.quotedName)) = 'text'") { value in
        if case .text(let bytes) = value { change(bytes) } else { nil }
      }
    }
  }
}
