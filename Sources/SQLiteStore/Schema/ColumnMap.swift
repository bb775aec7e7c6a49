import Formats
import Model
import SQLite
import Tables

/// Which column each field goes to. The answer is kept in `_freshet_columns`, so a field has the same
/// column in every run, and columns that aren't listed there are left to the user.
struct ColumnMap {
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
  private(set) var entries: [MappedColumn] = []
  private(set) var hasChanged: Bool = false

  /// The columns that freshet wrote, and that the user has since renamed or dropped.
  private(set) var lostNames: Set<[UInt8]> = []
  private var taken: Set<[UInt8]>

  init(stored schema: TableSchema, reserving reserved: [String]) throws {
    taken = Set((schema.columns.map(\.name) + reserved).map(\.folded))
    var identities: [[UInt8]: String] = [:]
    for row in try schema.database.rows(
      "SELECT field, name FROM _freshet_columns WHERE table_name = ?", schema.name)
    {
      identities[(row["name"].text ?? "").folded] = row["field"].text
    }
    entries = schema.columns.compactMap { column in
      identities[column.name.folded].map {
        MappedColumn(identity: Field.Identity(stored: $0), name: column.name)
      }
    }
    lostNames = Set(identities.keys).subtracting(entries.map(\.name.folded))
    hasChanged = !lostNames.isEmpty
  }

  /// The source's fields that the table has columns for.
  static func knownFields(of table: String, in database: Database) throws -> Set<Field.Identity> {
    let rows: [Row] = try database.rows("SELECT field FROM _freshet_columns WHERE table_name = ?", table)
    return Set(rows.map { Field.Identity(stored: $0["field"].text ?? "") }.filter(\.isPath))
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
    _ fields: [(identity: Field.Identity, name: String, index: Int?)], schema: TableSchema, claims: Claims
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
        try take(name) || (!owned.contains(name.folded) && mayClaim(schema[name], in: schema, claims: claims))
      if isOurs { owned.insert(name.folded) }
      names.append(isOurs ? schema[name]?.name ?? name : nil)
      added.append((field.identity, name, field.index))
    }
    for (field, exact) in zip(added, names) {
      entries.append(
        MappedColumn(identity: field.identity, name: exact ?? takeNumbered(field.name), field: field.index))
    }
    guard Set(schema.columns.map(\.name.folded)).union(entries.map(\.name.folded)).count <= Limits.columns
    else {
      throw Failure(
        .validate, .data, FormatError.tooManyColumns.message, hint: FormatError.tooManyColumns.hint)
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

  func save(for schema: TableSchema) throws {
    guard hasChanged else { return }
    try schema.database.run("DELETE FROM _freshet_columns WHERE table_name = ?", schema.name)
    for entry in entries {
      try schema.database.run(
        "INSERT INTO _freshet_columns VALUES (?, ?, ?)", schema.name, entry.identity.text, entry.name)
    }
  }

  /// Returns whether the name was free. One of the row number's three names always stays free.
  private mutating func take(_ name: String) -> Bool {
    let free: [String] = TableSchema.rowNumberNames.filter { !taken.contains($0.folded) }
    return free.map(\.folded) != [name.folded] && taken.insert(name.folded).inserted
  }

  private mutating func takeNumbered(_ name: String) -> String {
    var number: Int = 2
    while !take("\(name)_\(number)") { number += 1 }
    return "\(name)_\(number)"
  }

  private func mayClaim(_ column: TableSchema.Column?, in schema: TableSchema, claims: Claims) throws -> Bool
  {
    guard let column, !column.isGenerated else { return false }
    if claims.usersColumns { return true }
    return try claims.emptyColumns
      && !schema.database.hasRow("SELECT 1 FROM \(schema.quoted) WHERE \(column.name.quotedName) IS NOT NULL")
  }

  /// SQL text ends at a NUL.
  private static func legalName(_ name: String) -> String {
    name.isEmpty ? "column" : String(utf8: name.utf8.flatMap { $0 == 0 ? Array(#"\u0000"#.utf8) : [$0] })
  }
}
