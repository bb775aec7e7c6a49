import Formats
import Model

/// Which column each field goes to. The answer is kept in `_freshet_columns`, so a field has the same
/// column in every run, and columns that aren't listed there are left to the user.
package struct ColumnMap {
  /// When a new field may take a column that already has its name.
  struct Claims {
    /// The user's columns, while freshet is first taking their table on.
    var usersColumns: Bool = false

    /// The user's columns that hold no value.
    var emptyColumns: Bool = false

    /// Columns of fields that are gone, after the job was edited.
    var abandonedColumns: Bool = false
  }

  /// In the order in which they were first met.
  package private(set) var entries: [MappedColumn] = []
  private(set) var hasChanged: Bool = false

  /// The columns that freshet wrote, and that the user has since renamed or dropped.
  private(set) var lostNames: Set<[UInt8]> = []
  private var taken: Set<[UInt8]>

  /// SQLite's names for a row's number. One always stays free, in every store, so that a job can move.
  package static let rowNumberNames: [String] = ["rowid", "_rowid_", "oid"]

  init(
    of table: any StoredTable, known: [(identity: Field.Identity, column: String)],
    reserving reserved: [String]
  ) {
    taken = Set((table.columnNames + reserved).map(\.folded))
    let identities: [[UInt8]: Field.Identity] = Dictionary(known.map { ($0.column.folded, $0.identity) }) {
      $1
    }
    entries = table.columnNames.compactMap { name in
      identities[name.folded].map { MappedColumn(identity: $0, name: name) }
    }
    lostNames = Set(identities.keys).subtracting(entries.map(\.name.folded))
    hasChanged = !lostNames.isEmpty
  }

  /// Finds the columns of known fields, and returns the indexes of the new ones.
  mutating func match(_ rows: StagedRows) -> [Int] {
    let known: [Field.Identity: Int] = Dictionary(entries.enumerated().map { ($1.identity, $0) }) {
      first, _ in first
    }
    return rows.fields.indices.filter { index in
      guard let entry: Int = known[rows.fields[index].identity] else {
        return !rows.fields[index].identity.isNested
          && (!rows.fields[index].needsValues || rows.kinds(ofField: index).hasValues)
      }
      entries[entry].field = index
      return false
    }
  }

  /// Gives each new field its own name if that is free, and else the name with a number. Exact names
  /// go first, so that in `a,a,a_2` the third column keeps its name.
  mutating func assign(
    _ fields: [(identity: Field.Identity, name: String, index: Int?)], in table: any StoredTable,
    claims: Claims
  ) throws {
    guard !fields.isEmpty else { return }
    hasChanged = true
    var owned: Set<[UInt8]> = Set(entries.map(\.name.folded))
    var names: [String?] = []
    var added: [(identity: Field.Identity, name: String, index: Int?)] = []
    var abandoned: [[UInt8]: Int] = [:]
    for (index, entry) in entries.enumerated() where claims.abandonedColumns && entry.field == nil {
      abandoned[entry.name.folded] = index
    }
    for field in fields {
      let name: String = ColumnMap.legalName(field.name)
      if let old: Int = abandoned.removeValue(forKey: name.folded) {
        (entries[old].identity, entries[old].field) = (field.identity, field.index)
        continue
      }
      let isOurs: Bool =
        try take(name) || (!owned.contains(name.folded) && mayClaim(name, in: table, claims: claims))
      if isOurs { owned.insert(name.folded) }
      names.append(isOurs ? table.name(of: name) ?? name : nil)
      added.append((field.identity, name, field.index))
    }
    for (field, exact) in zip(added, names) {
      entries.append(
        MappedColumn(identity: field.identity, name: exact ?? takeNumbered(field.name), field: field.index))
    }
    let limit: Int = type(of: table).columnLimit
    guard Set(table.columnNames.map(\.folded)).union(entries.map(\.name.folded)).count <= limit else {
      throw Failure(
        .validate, .data,
        "the records have more than \(limit.grouped) different fields, which is the limit for columns",
        hint: FormatError.tooManyColumns.hint)
    }
  }

  func names(of fields: [Field.Identity]) -> [String] {
    fields.compactMap { field in entries.first { $0.identity == field }?.name }
  }

  /// Leaves a column to the user.
  mutating func release(where isReleased: (MappedColumn) -> Bool) {
    hasChanged = hasChanged || entries.contains(where: isReleased)
    entries.removeAll(where: isReleased)
  }

  /// Returns whether the name was free.
  private mutating func take(_ name: String) -> Bool {
    let free: [String] = ColumnMap.rowNumberNames.filter { !taken.contains($0.folded) }
    return free.map(\.folded) != [name.folded] && taken.insert(name.folded).inserted
  }

  private mutating func takeNumbered(_ name: String) -> String {
    var number: Int = 2
    while !take("\(name)_\(number)") { number += 1 }
    return "\(name)_\(number)"
  }

  private func mayClaim(_ column: String, in table: any StoredTable, claims: Claims) throws -> Bool {
    guard table.name(of: column) != nil, !table.isGenerated(column) else { return false }
    return try claims.usersColumns || claims.emptyColumns && !table.holdsValues(in: column)
  }

  /// SQL text ends at a NUL.
  private static func legalName(_ name: String) -> String {
    name.isEmpty ? "column" : String(utf8: name.utf8.flatMap { $0 == 0 ? Array(#"\u0000"#.utf8) : [$0] })
  }
}
