import Formats
import Model
import SQLite
import Tables

/// Keeps a table's declared types true. SQLite converts what is stored in a typed column, turning
/// `007` into 7, so a declaration is dropped before a value of another type arrives, and made again
/// once all values share a type. Each step is one pass over the table, however many columns it is for.
final class ColumnTyping {
  /// What a column's stored values are.
  private struct Holdings {
    var hasText: Bool = false
    var hasIntegers: Bool = false
    var hasWideIntegers: Bool = false
    var hasReals: Bool = false
    var hasBlobs: Bool = false

    var hasNumbers: Bool { hasIntegers || hasReals }
    var isMixed: Bool { hasBlobs || hasText && hasNumbers || hasReals && hasWideIntegers }

    mutating func add(_ value: Value) {
      switch value {
      case .null: break
      case .text: hasText = true
      case .real: hasReals = true
      case .blob: hasBlobs = true
      case .integer(let number):
        hasIntegers = true
        hasWideIntegers = hasWideIntegers || number.magnitude > Numbers.largestExactInteger
      }
    }
  }

  private let schema: TableSchema
  private let layout: TableLayout
  private var hasRedeclared: Bool = false

  /// The undeclared columns whose values have no one type. They aren't looked through again.
  private(set) var mixed: Set<String>

  init(_ schema: TableSchema, layout: TableLayout, knownMixed: Set<String>) {
    self.schema = schema
    self.layout = layout
    mixed = knownMixed.filter { schema[$0]?.affinity == Affinity.none }
  }

  var table: String { schema.name }

  /// Adds the missing columns, and makes the others safe for this run's values. With `forgetsReals`, a
  /// column that now gets only integers is no longer real for what it once held.
  func prepare(forgetsReals: Bool = false) throws {
    var nowWhole: [String] = []
    var loosened: [(name: String, type: ColumnType?)] = []
    var restated: [(column: TableLayout.Column, type: ColumnType)] = []
    var wereReal: [String] = []
    for column in layout.columns {
      guard let stored: TableSchema.Column = schema[column.name] else { continue }
      let restatement: ColumnType? = column.rule.restatement.flatMap {
        Affinity(declaration: $0.rawValue) == stored.affinity ? nil : $0
      }
      // What `types` couldn't convert before, it can't now.
      if let restatement, column.rule.forced == nil || !mixed.contains(column.name) {
        restated.append((column, restatement))
        mixed.remove(column.name)
      }
      if forgetsReals, stored.affinity == .real, column.rule.type == .integer, restatement == nil {
        loosened.append((column.name, nil))
        nowWhole.append(column.name)
        continue
      }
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
      try schema.rewrite(wereReal, isChange: false) { _, value in
        if case .integer(let whole) = value { .real(Double(whole)) } else { nil }
      }
      try schema.rewrite(nowWhole) { _, value in
        switch value {
        case .integer(let whole): .integer(whole)
        case .real(let real): Int64(exactly: real).map(Stored.integer)
        default: nil
        }
      }
      try schema.rewrite(restated.map(\.column.name)) {
        ColumnTyping.restating($1, as: restated[$0].type, by: restated[$0].column.rule)
      }
    }
    try schema.add(layout.columns.filter { schema[$0.name] == nil }.map { ($0.name, $0.rule.type) })
  }

  /// Declares each undeclared column whose values now share a type. With `again`, that includes those
  /// that were mixed.
  func settle(afterWriting hasWritten: Bool, again: Bool) throws {
    guard hasWritten || hasRedeclared || again && !mixed.isEmpty else { return }
    if again { mixed = [] }
    let open: [TableLayout.Column] = layout.columns.filter { column in
      // Declaring a primary key INTEGER would make it the row number.
      (column.rule.hasValues || column.rule.forced != nil) && !mixed.contains(column.name)
        && schema[column.name].map { $0.affinity == .none && !$0.isPrimaryKey } == true
    }
    var holdings: [Holdings] = Array(repeating: Holdings(), count: open.count)
    try schema.scan(open.map(\.name)) { part, row in
      var isAnyOpen: Bool = false
      for index in part where !holdings[index].isMixed {
        holdings[index].add(row.value(at: index - part.lowerBound))
        isAnyOpen = true
      }
      return isAnyOpen
    }
    var declared: [(name: String, type: ColumnType?)] = []
    for (column, held) in zip(open, holdings) {
      if let type: ColumnType = ColumnTyping.sharedType(of: column, holding: held) {
        declared.append((column.name, type))
      } else if held.hasNumbers || held.hasBlobs {
        mixed.insert(column.name)
      }
    }
    try schema.redeclare(declared)
    if !declared.isEmpty { try schema.rebuildUsersIndexes() }
  }

  private static func sharedType(of column: TableLayout.Column, holding held: Holdings) -> ColumnType? {
    guard !held.isMixed else { return nil }
    guard held.hasNumbers else { return held.hasText ? .text : column.rule.type }
    if column.rule.forced != .real, !held.hasReals { return .integer }
    return column.rule.isKey || held.hasWideIntegers ? nil : .real
  }

  /// Nil unless the value has another type, and can be written as this one without loss.
  private static func restating(_ stored: Value, as type: ColumnType, by rule: ColumnRule) -> Stored? {
    // SQLite's own CAST would round a real to 15 digits.
    var text: String
    switch (stored, type) {
    case (.integer, .integer), (.real, .real), (.text, .text), (.null, _), (.blob, _): return nil
    case (.integer(let number), _): text = String(number)
    case (.real(let number), _):
      text = abs(number) < 1e15 ? Int64(exactly: number).map(String.init) ?? "\(number)" : "\(number)"
    case (.text(let bytes), _): text = String(utf8: bytes)
    }
    guard type != .text else { return .text(text) }
    return text.withUTF8 { rule.value(of: Cell(kind: .text, bytes: $0)).map(Stored.init) }
  }
}
