import Formats
import Model
import Tables

/// Keeps the types that freshet has given one table's columns wide enough for their values, and no wider.
final class ColumnTyping {
  typealias Column = PostgresTable.Column
  typealias Retyping = (column: Column, type: OwnType)

  /// `number` reads a stored value's text.
  typealias Conversion = (name: String, type: OwnType, number: (UnsafeBufferPointer<UInt8>) -> Stored?)

  private let table: PostgresTable
  private let write: TableWrite

  /// Those in which numbers, or other values that were no text, are now text.
  private(set) var mixed: Set<String>

  /// The most values that were converted or respelled in one column.
  private(set) var rewrittenCount: Int = 0

  private static let spellings: String = "pg_temp._freshet_spellings"

  init(_ table: PostgresTable, for write: TableWrite, mixed: Set<String>) {
    self.table = table
    self.write = write
    self.mixed = mixed.filter { table[$0]?.isString == true }
  }

  /// Makes these columns, which are there already, safe for such values.
  func widen(_ wanted: [(name: String, holdings: Holdings)]) throws {
    var needed: [Retyping] = []
    var firstTypes: [Retyping] = []
    for (name, holdings) in wanted {
      guard let column: Column = table[name], let own: OwnType = column.ownType,
        let type: OwnType = holdings.type,
        type != own
      else { continue }
      var held: Holdings = own.holdings
      if own == .bigint, type == .double, try !hasWideIntegers(column) { held = .integers }
      if own == .text {
        // A column that has had only NULLs is text for want of a type.
        if try !mixed.contains(name) && !table.holdsValues(in: name) { firstTypes.append((column, type)) }
      } else if let wider: OwnType = held.union(holdings).type, wider != own {
        needed.append((column, wider))
      }
    }
    if let error: PostgresError = try retype(needed) {
      throw Failure(
        .persist, .storage, "\(described(needed)) to hold the source's values, but \(error.message)",
        hint:
          "drop or change what depends on it, and put that back after the next run; or keep such values out with `nulls` or `where`"
      )
    }
    try retypeIfPossible(firstTypes)
    mixed.formUnion(needed.filter { $0.type == .text }.map(\.column.name))
  }

  /// Notes the text columns that get other values too.
  func noteMixed(in layout: TableLayout, holdings: [Holdings]) {
    for (column, held) in zip(layout.columns, holdings) where table[column.name]?.isString == true {
      if column.rule.restatement == .text {
        mixed.remove(column.name)
      } else if !held.subtracting(.text).isEmpty {
        mixed.insert(column.name)
      }
    }
  }

  /// Applies `nulls` and the dates in `types`.
  func respell(_ columns: [TableLayout.Column]) throws {
    for given in columns {
      guard let column: Column = table[given.name], column.ownType != nil,
        let spelling = StoredSpelling(of: given, isRequired: column.isRequired, in: write.table)
      else { continue }
      if try findSpellings(of: column, { spelling.respelled(.text($0)) }) > 0 {
        try applySpellings(to: column)
      }
    }
  }

  /// Makes these columns numbers where all of their values can be. Returns each other one with a value that can't.
  @discardableResult func turnToNumbers(_ columns: [Conversion]) throws -> [(name: String, obstacle: String)]
  {
    var left: [(name: String, obstacle: String)] = []
    var changes: [Retyping] = []
    for (name, type, number) in columns {
      guard let column: Column = table[name], let own: OwnType = column.ownType, own != type else { continue }
      var obstacle: String?
      let count: Int = try findSpellings(of: column) { text in
        let value: Stored? = number(text)
        if value == nil { obstacle = obstacle ?? String(utf8: text.prefix(100)) }
        return value
      }
      if count > 0, own == .text {
        try applySpellings(to: column)
      } else if count > 0, obstacle == nil {
        guard try retypeIfPossible([(column, .text)]), let asText: Column = table[name] else { continue }
        try applySpellings(to: asText)
      }
      if let obstacle {
        left.append((name, obstacle))
      } else if let now: Column = table[name] {
        changes.append((now, type))
      }
    }
    try retypeIfPossible(changes)
    return left
  }

  /// Looks through a text column no further than its first value that is no number.
  func narrowing(of given: TableLayout.Column) throws -> Conversion? {
    var found = StoredNumbers(under: given.rule)
    var isLong: Bool = false
    func cell(_ text: UnsafeBufferPointer<UInt8>) -> Cell {
      Cell(kind: given.rule.notation.classifier.kind(of: text), bytes: text)
    }
    func isDone() -> Bool { !found.isOpen }
    try table.connection.collect(
      from: "SELECT \(table[[given.name]].map(\.quoted).list) FROM \(table.quoted)", until: isDone
    ) { row in
      found.add(row.text(at: 0).map(Value.text) ?? .null)
      isLong = isLong || row.text(at: 0).map(cell)?.outdoesItsReal == true
      return nil
    }
    write.warnOfMarker(found.obstacle, in: given)
    guard let rule: ColumnRule = found.rule, let type: ColumnType = rule.type else { return nil }
    func number(_ text: UnsafeBufferPointer<UInt8>) -> Stored? {
      guard cell(text).outdoesItsReal else { return rule.number(inStored: text) }
      return isLong ? .text(cell(text).withDecimalPoint) : nil
    }
    return (given.name, isLong ? .numeric : OwnType(type), number)
  }

  /// No value is lost if it stays as it is, so what depends on it only brings a warning.
  @discardableResult func retypeIfPossible(_ changes: [Retyping]) throws -> Bool {
    guard let error: PostgresError = try retype(changes) else {
      mixed.subtract(changes.map(\.column.name))
      return true
    }
    write.warnings.append(
      Warning(
        "\(described(changes)), but \(error.message); drop or change what depends on it and run the job with `--full`, or set its `types` entry to text",
        topic: "types \(changes[0].column.name)"))
    return false
  }

  private func retype(_ changes: [Retyping]) throws -> PostgresError? {
    guard !changes.isEmpty else { return nil }
    // A number that becomes a wider one is the same to a query.
    let counts: [String] = changes.filter { !$0.column.isNumber || $0.type == .text }.map {
      "count(\($0.column.quoted))"
    }
    let counted: Row? =
      counts.isEmpty ? nil : try table.connection.rows("SELECT \(counts.list) FROM \(table.quoted)").first
    let error: PostgresError? = try table.connection.attempt(
      { try table.retype(changes) }, expecting: \.isOfTheStatement)
    if error == nil { rewrittenCount = max(rewrittenCount, counted?.values.compactMap(\.integer).max() ?? 0) }
    return error
  }

  private func described(_ changes: [Retyping]) -> String {
    "in `\(table.name.excerpt())`, "
      + changes.map { "`\($0.name.excerpt())` should become \($1.rawValue)" }.listed(limit: 3)
  }

  private func hasWideIntegers(_ column: Column) throws -> Bool {
    try table.connection.hasRow(
      "SELECT FROM \(table.quoted) WHERE \(column.quoted) NOT BETWEEN -\(Numbers.largestExactInteger) AND \(Numbers.largestExactInteger)"
    )
  }

  /// Lists the values for which `change` gives another, and returns how many they are.
  private func findSpellings(of column: Column, _ change: (UnsafeBufferPointer<UInt8>) -> Stored?) throws
    -> Int
  {
    try table.connection.makeTemporary(ColumnTyping.spellings, columns: ["old text", "new text"])
    return try table.connection.collect(
      from: "SELECT DISTINCT \(column.text()) FROM \(table.quoted)", into: ColumnTyping.spellings
    ) { row in
      guard let old: UnsafeBufferPointer<UInt8> = row.text(at: 0), let new: Stored = change(old),
        new.sqlText?.utf8.elementsEqual(old) != true
      else { return nil }
      return [String(utf8: old), new.sqlText]
    }
  }

  private func applySpellings(to column: Column) throws {
    let count: Int = try table.connection.execute(
      """
      ANALYZE \(ColumnTyping.spellings);
      UPDATE \(table.quoted) AS t SET \(column.quoted) = s.new::\(column.declaration) FROM \(ColumnTyping.spellings) AS s
      WHERE \(column.text(in: "t")) = s.old
      """)
    rewrittenCount = max(rewrittenCount, count)
  }
}
