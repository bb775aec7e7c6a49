import Formats
import Model
import SQLite

/// Keeps a table's declared types true. SQLite converts what is stored in a typed column, turning
/// `007` into 7, so a declaration is dropped before a value of another type arrives, and made again
/// once all values share a type.
final class ColumnTyping {
  private let schema: TableSchema
  private let layout: TableLayout
  private var hasRedeclared: Bool = false

  init(_ schema: TableSchema, layout: TableLayout) { (self.schema, self.layout) = (schema, layout) }

  /// Adds the missing columns, and makes the others safe for this run's values.
  func prepare() throws {
    var loosened: [(name: String, type: ColumnType?)] = []
    var restated: [(name: String, type: ColumnType)] = []
    var wereReal: [String] = []
    for column in layout.columns {
      guard let stored: TableSchema.Column = schema[column.name] else { continue }
      let restatement: ColumnType? = column.rule.restatement.flatMap {
        Affinity(declaration: $0.rawValue) == stored.affinity ? nil : $0
      }
      if let restatement { restated.append((column.name, restatement)) }
      guard stored.affinity != .none, restatement != nil || !column.rule.isSafe(under: stored.affinity) else {
        continue
      }
      guard !schema.isRowNumber(stored) else {
        throw Failure(
          .persist, .data,
          "`\(column.name)` is the INTEGER PRIMARY KEY of `\(schema.name)`, but the source has other values for it",
          hint: "rename the table, and let freshet make a new one")
      }
      loosened.append((column.name, nil))
      if stored.affinity == .real { wereReal.append(column.name) }
    }
    try schema.redeclare(loosened)
    hasRedeclared = !loosened.isEmpty
    try schema.database.withoutTriggers {
      // First, since an update must find the entries that the index would make now.
      if hasRedeclared { try schema.rebuildUsersIndexes() }
      // In a REAL column SQLite writes whole numbers as integers, and relies on the declaration.
      for name in wereReal.map(\.quotedName) {
        try schema.database.run(
          "UPDATE \(schema.quoted) SET \(name) = CAST(\(name) AS REAL) WHERE typeof(\(name)) = 'integer'")
      }

      for column in restated { try restate(column.name, as: column.type) }
    }
    try schema.add(layout.columns.filter { schema[$0.name] == nil }.map { ($0.name, $0.rule.type) })
  }

  /// Declares each undeclared column whose values now share a type.
  func settle(afterWriting hasWritten: Bool) throws {
    guard hasWritten || hasRedeclared else { return }
    var declared: [(name: String, type: ColumnType?)] = []
    for column in layout.columns where column.rule.hasValues || column.rule.forced != nil {
      // Declaring a primary key INTEGER would make it the row number.
      guard let stored: TableSchema.Column = schema[column.name], stored.affinity == .none,
        !stored.isPrimaryKey,
        let type: ColumnType = try sharedType(of: column)
      else { continue }
      declared.append((column.name, type))
    }
    try schema.redeclare(declared)
    if !declared.isEmpty { try schema.rebuildUsersIndexes() }
  }

  private func sharedType(of column: TableLayout.Column) throws -> ColumnType? {
    let name: String = column.name.quotedName
    func hasValue(_ condition: String) throws -> Bool {
      try schema.database.hasRow("SELECT 1 FROM \(schema.quoted) WHERE \(name) IS NOT NULL AND \(condition)")
    }
    guard try hasValue("1") else { return column.rule.type }
    if try !hasValue("typeof(\(name)) != 'text'") { return .text }
    if try column.rule.forced != .real && !hasValue("typeof(\(name)) != 'integer'") { return .integer }
    guard !layout.keyNames.contains(column.name) else { return nil }
    let limit: Int64 = Numbers.largestExactInteger
    return try hasValue(
      "typeof(\(name)) != 'real' AND NOT (typeof(\(name)) = 'integer' AND \(name) BETWEEN -\(limit) AND \(limit))"
    ) ? nil : .real
  }

  /// Rewrites the stored values that can be written as that type without loss.
  private func restate(_ column: String, as type: ColumnType) throws {
    let rule: ColumnRule? = layout.columns.first { $0.name == column }?.rule
    let condition: String = "typeof(\(column.quotedName)) NOT IN ('null', 'blob', '\(type.rawValue)')"
    try schema.rewrite(column, where: condition) { stored in
      // SQLite's own CAST would round a real to 15 digits.
      var text: String
      switch stored {
      case .integer(let number): text = String(number)
      case .real(let number):
        text = abs(number) < 1e15 ? Int64(exactly: number).map(String.init) ?? "\(number)" : "\(number)"
      case .text(let bytes): text = String(utf8: bytes)
      case .null, .blob: return nil
      }
      guard type != .text else { return .text(text) }
      return text.withUTF8 { rule?.value(of: Cell(kind: .text, bytes: $0)).map(Stored.init) }
    }
  }
}
