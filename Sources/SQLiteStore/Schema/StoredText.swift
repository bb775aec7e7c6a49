import Formats
import Model
import OS
import SQLite
import Tables

/// Reads a table's stored text again by the job's present rules, so that a column doesn't stay text
/// for good over one bad value, and rows that the source no longer sends are spelled like the rest.
struct StoredText {
  let schema: TableSchema

  /// Applies `nulls` and the dates in `types`.
  func respell(_ columns: [TableLayout.Column], for table: TableJob) throws {
    let rules: [(name: String, nulls: Set<String>, pattern: DatePattern?)] = columns.compactMap { column in
      guard let stored: TableSchema.Column = schema[column.name] else { return nil }
      let nulls: [String] =
        column.rule.isKey || stored.isRequired ? [] : table.reading.nulls?.texts(in: column.name) ?? []
      let pattern: String? = table.reading.types.first { $0.column.folded == column.name.folded }?.datePattern
      return nulls.isEmpty && pattern == nil ? nil : (column.name, Set(nulls), pattern.map(DatePattern.init))
    }
    try rewrite(rules.map(\.name)) { index, value in
      guard let text: String = Stored(value).json.scalarText else { return nil }
      if rules[index].nulls.contains(text.trimmed) { return .some(.null) }
      guard case .text = value, let pattern: DatePattern = rules[index].pattern, Instant(iso: text) == nil
      else {
        return nil
      }
      return pattern.iso(from: text).map(Stored.text)
    }
  }

  /// For each text column, the rule by which all of it is numbers, or else the first value that is none.
  func numberRules(for columns: [TableLayout.Column]) throws -> [(rule: ColumnRule?, obstacle: String?)] {
    var kinds: [KindSet?] = Array(repeating: [], count: columns.count)
    var obstacles: [String?] = Array(repeating: nil, count: columns.count)
    try schema.scan(columns.map(\.name)) { part, row in
      for index in part where kinds[index] != nil {
        switch row.value(at: index - part.lowerBound) {
        case .null: break
        case .text(let bytes):
          let kind: CellKind = columns[index].rule.notation.classifier.kind(of: bytes)
          kinds[index]?.insert(kind)
          guard kind == .plainText || kind == .null else { break }
          kinds[index] = nil
          obstacles[index] = String(utf8: bytes.prefix(100))
        default: kinds[index] = nil
        }
      }
      return kinds[part].contains { $0 != nil }
    }
    return columns.indices.map { index in
      let rule: ColumnRule? = kinds[index].map(columns[index].rule.unbound)
      return (rule?.type == .integer || rule?.type == .real ? rule : nil, obstacles[index])
    }
  }

  /// Any text that is no number stays, in a column that is then left undeclared.
  func turnToNumbers(_ columns: [(name: String, rule: ColumnRule)]) throws {
    guard !columns.isEmpty else { return }
    try schema.redeclare(columns.map { ($0.name, nil) })
    var keepText: Set<Int> = []
    try rewrite(columns.map(\.name)) { index, stored in
      guard case .text(let bytes) = stored else { return nil }
      let rule: ColumnRule = columns[index].rule
      let kind: CellKind = rule.notation.classifier.kind(of: bytes)
      guard rule.kinds.contains(kind), let value: Value = rule.value(of: Cell(kind: kind, bytes: bytes))
      else {
        keepText.insert(index)
        return nil
      }
      if case .integer(let whole) = value, rule.type == .real { return .real(Double(whole)) }
      return Stored(value)
    }
    try schema.redeclare(
      columns.indices.filter { !keepText.contains($0) }.map { (columns[$0].name, columns[$0].rule.type) })
    try schema.rebuildUsersIndexes()
  }

  private func rewrite(_ names: [String], _ change: (Int, Value) -> Stored?) throws {
    try schema.database.withoutTriggers { try schema.rewrite(names, change) }
  }
}
