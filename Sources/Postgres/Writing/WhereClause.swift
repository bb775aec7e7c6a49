import Formats
import Model
import SQLite
import Scratch
import Tables

/// A job's `where`. It keeps SQLite's dialect, so SQLite judges the rows, in a temporary database.
final class WhereClause {
  private let text: [UInt8]
  private let condition: RowCondition

  /// A statement doesn't keep it open.
  private let database: Database
  private let write: TableWrite
  private let layout: TableLayout

  /// Past so many values in one row that may have been numbers, the row stays.
  private static let doubtLimit: Int = 8

  init(
    _ text: String, of write: TableWrite, layout: TableLayout, affinities: [String: Affinity],
    beside state: PostgresState
  )
    throws
  {
    self.text = text.folded
    self.write = write
    self.layout = layout
    let database = try Database(path: "")
    database.stop = write.run.stop
    self.database = database
    // As SQLite's column would be once it is ready for this run's values.
    func affinity(of column: TableLayout.Column) -> Affinity? {
      guard let stored: Affinity = affinities[column.name] else {
        return column.rule.type.map { $0 == .text ? .text : $0 == .real ? .real : .integer }
      }
      return column.rule.isSafe(under: stored) ? stored : nil
    }
    condition = try RowCondition(text, of: write, layout: layout, in: database, affinity: affinity) { name in
      var other: TableJob = write.table
      other.table = name
      other.schema = name.cut(at: ".")?.before
      return try WhereClause.copy(other, from: state, to: database, for: text.folded)
    }
  }

  func isMet(by values: UnsafeBufferPointer<Value>) throws -> Bool { try condition.isMet(by: values) }

  /// Lists the places of the rows that don't meet it, among those that `candidates` is a condition for.
  func collectStrangers(
    among candidates: String, of table: PostgresTable, mixed: Set<String>, into list: String
  ) throws {
    let named: [(position: Int, column: PostgresTable.Column)] = table[layout.names].enumerated().filter {
      $1.name.contains { "\"`".contains($0) } || text.firstRange(of: $1.name.folded) != nil
    }.map { ($0, $1) }
    // Such a value may no longer be spelled as it was when it met the condition, which is asked again only if it must be.
    let isInexact: Bool = named.contains {
      mixed.contains($1.name) || !($1.isNumber || $1.isString || $1.ownType == .boolean)
    }
    guard write.mayHaveStrangers(asConditionMayChange: condition.mayChangeItsMind),
      !isInexact || write.isEdited || condition.mayChangeItsMind
    else { return }
    let selected: [String] = ["t.tableoid", "t.ctid"] + named.map { "t." + $1.quoted }
    try table.connection.collect(
      from: "SELECT \(selected.list) FROM \(table.quoted) AS t WHERE \(candidates)", into: list
    ) { row in
      let cells: [KeptCell] = try row.cells
      var values: [Stored] = Array(repeating: .null, count: layout.columns.count)
      var doubts: [(position: Int, other: Stored)] = []
      for ((position, column), cell) in zip(named, cells.dropFirst(2)) {
        values[position] = cell.asSourceWroteIt
        if mixed.contains(column.name), let other: Stored = cell.asOtherThanText {
          doubts.append((position, other))
        }
      }
      return try mayBeMet(by: values, doubts: doubts) ? nil : cells.prefix(2).map { String(utf8: $0.text) }
    }
  }

  /// In any reading of the doubtful values.
  private func mayBeMet(by values: [Stored], doubts: [(position: Int, other: Stored)]) throws -> Bool {
    try doubts.count > WhereClause.doubtLimit
      || (0..<1 << doubts.count).contains { choice in
        var reading: [Stored] = values
        for (bit, doubt) in doubts.enumerated() where choice >> bit & 1 == 1 {
          reading[doubt.position] = doubt.other
        }
        return try condition.isMet(byStored: reading)
      }
  }

  /// Returns false if there is no such table or view.
  private static func copy(
    _ table: TableJob, from state: PostgresState, to database: Database, for text: [UInt8]
  ) throws -> Bool {
    let connection: Connection = state.connection
    let names: [String] = (table.schema.map { [$0] } ?? []) + [table.nameInSchema]
    let spellings: [String] = [names, names.map { String(utf8: $0.folded) }].map {
      $0.map(\.quotedName).joined(separator: ".")
    }
    guard
      let found: String = try spellings.first(where: {
        try connection.value("SELECT to_regclass(\($0.literal))") != .null
      })
    else { return false }
    let columns: [QueryResult.Column] = try connection.prepare("SELECT * FROM \(found)").columns
    let definitions: [String] = columns.map {
      "\(ColumnName.inJob($0.name).quotedName) \([.number, .float, .boolean].contains(ValueType(of: $0.type)) ? "NUMERIC" : "TEXT")"
    }
    if let schema: String = table.schema,
      try !database.hasRow("SELECT 1 FROM pragma_database_list WHERE name = ?", schema)
    {
      try database.execute("ATTACH '' AS \(schema.quotedName)")
    }
    try database.execute("CREATE TABLE \(spellings[0]) (\(definitions.list))")
    let insert: Statement = try database.prepare(
      "INSERT INTO \(spellings[0]) VALUES (\(columns.map { _ in "?" }.list))")
    try database.writing {
      try connection.forEachRow(of: "SELECT * FROM \(found)") {
        _ = try insert.firstRow(with: $0.cells.map(\.asSourceWroteIt))
      }
    }
    // A subquery runs once for each row, and the user can't index the copy.
    for name in columns.map({ ColumnName.inJob($0.name) }) where text.firstRange(of: name.folded) != nil {
      for collation in ["BINARY", RowCondition.plainCollation] {
        let index: [String] =
          names.dropLast() + ["_freshet_" + [table.nameInSchema, name, collation].json.text]
        try database.execute(
          "CREATE INDEX \(index.map(\.quotedName).joined(separator: ".")) ON \(table.nameInSchema.quotedName) (\(name.quotedName) COLLATE \(collation))"
        )
      }
    }
    try database.execute("ANALYZE \(spellings[0])")
    return true
  }
}

extension KeptCell {
  /// As far as that can be told: `jsonb` is written with spaces.
  fileprivate var asSourceWroteIt: Stored {
    (kind == .nested ? JSON(parsing: text)?.text.stored : nil) ?? Stored(self)
  }

  /// What this text was, if it came as a number or a truth value.
  fileprivate var asOtherThanText: Stored? {
    if text.elementsEqual("true".utf8) || text.elementsEqual("false".utf8) {
      return Stored(KeptCell(kind: .boolean, text: text))
    }
    guard kind == .text, text.count < 30, case .number = JSON(parsing: text) else { return nil }
    return Stored(KeptCell(kind: text.withUnsafeBufferPointer(Numbers.kind), text: text))
  }
}
