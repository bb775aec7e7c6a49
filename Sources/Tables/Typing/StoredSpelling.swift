import Formats
import Model
import OS

/// What a job's `nulls` and dates make of the values that one column has already.
package struct StoredSpelling {
  private let nulls: Set<String>
  private let pattern: DatePattern?

  /// Nil if they leave it as it is.
  package init?(of column: TableLayout.Column, isRequired: Bool, in table: TableJob) {
    nulls = Set(column.rule.isKey || isRequired ? [] : table.reading.nulls?.texts(in: column.name) ?? [])
    pattern = table.reading.types.first { $0.column.folded == column.name.folded }?.datePattern.map(
      DatePattern.init)
    if nulls.isEmpty, pattern == nil { return nil }
  }

  /// Nil if it stays.
  package func respelled(_ value: Value) -> Stored? {
    guard let text: String = Stored(value).json.scalarText else { return nil }
    if nulls.contains(text.trimmed) { return .some(.null) }
    guard case .text = value, Instant(iso: text) == nil else { return nil }
    return pattern?.iso(from: text).map(Stored.text)
  }
}

/// Finds out whether all that a text column holds is numbers, so that it doesn't stay text for good over one bad value.
package struct StoredNumbers {
  private let given: ColumnRule
  private var kinds: KindSet? = []

  /// The first text that is no number.
  package private(set) var obstacle: String?

  package init(under rule: ColumnRule) { given = rule }

  package var isOpen: Bool { kinds != nil }

  /// The one by which all are numbers.
  package var rule: ColumnRule? {
    kinds.map(given.unbound).flatMap { $0.type == .integer || $0.type == .real ? $0 : nil }
  }

  package mutating func add(_ value: Value) {
    switch value {
    case .null: break
    case .text(let bytes):
      let kind: CellKind = given.notation.classifier.kind(of: bytes)
      kinds?.insert(kind)
      guard kind == .plainText || kind == .null else { break }
      kinds = nil
      obstacle = String(utf8: bytes.prefix(100))
    default: kinds = nil
    }
  }
}

extension ColumnRule {
  /// Whether this run's values would be numbers, if the column weren't text.
  package var hasOnlyPlainNumbers: Bool {
    forced == nil && kinds.containsAny(of: .plainNumbers) && !unbound().plainCellsAreText
  }

  /// Nil if stored text is not one of the numbers that it reads.
  package func number(inStored bytes: UnsafeBufferPointer<UInt8>) -> Stored? {
    let kind: CellKind = notation.classifier.kind(of: bytes)
    guard kinds.contains(kind), let value: Value = value(of: Cell(kind: kind, bytes: bytes)) else {
      return nil
    }
    if case .integer(let whole) = value, type == .real { return .real(Double(whole)) }
    return Stored(value)
  }
}
