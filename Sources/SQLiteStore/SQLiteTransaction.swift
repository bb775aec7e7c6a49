import Formats
import Model
import OS
import SQLite
import Scratch
import Tables

/// The commit of one load to a file whose write lock is held.
struct SQLiteTransaction: Transaction {
  struct Table: StoredTable {
    let schema: TableSchema
    let claim: ConfigClaim?

    static let columnLimit: Int = Limits.columns

    var columnNames: [String] { schema.columns.map(\.name) }

    func name(of column: String) -> String? { schema[column]?.name }
    func isGenerated(_ column: String) -> Bool { schema[column]?.isGenerated == true }
    func isEmpty() throws -> Bool { try schema.isEmpty() }
    func dropKey() throws { try KeyIndex(on: schema, columns: []).drop() }
    func index(parentKey columns: [String]) throws { try ParentKeys.index(schema, by: columns) }

    func holdsValues(in column: String) throws -> Bool {
      try schema.database.hasRow("SELECT 1 FROM \(schema.quoted) WHERE \(column.quotedName) IS NOT NULL")
    }

    func earlierValues() -> EarlierValues {
      EarlierValues(in: schema.database) { key, columns in
        guard try KeyIndex(on: schema, columns: key).exists() else { return nil }
        let stored: [String] = columns.map { schema[$0] == nil ? "NULL" : $0.quotedName }
        let match: String = key.map { "\($0.quotedName) COLLATE BINARY = ?" }.joined(separator: " AND ")
        let select: Statement = try schema.database.prepare(
          "SELECT \(stored.joined(separator: ", ")) FROM \(schema.quoted) WHERE \(match)")
        return { try select.firstRow(with: $0)?.map { KeptCell($0) } }
      }
    }
  }

  let database: Database
  let configPath: String

  var state: SQLiteState { SQLiteState(database: database) }

  func open(_ table: TableJob) throws -> Table {
    Table(
      schema: try TableSchema(table.table, in: database),
      claim: ConfigClaim(of: configPath, on: Path.parent(of: FileSystem.realPath(table.database))))
  }

  func writeRows(of write: TableWrite, into table: Table, under parents: ParentKeys?) throws -> Changes {
    try RowWriter(of: write, into: table.schema, under: parents).writeRows()
  }

  func parents(in table: Table, from feed: RowFeed, areAll: Bool, mayHaveOrphans: Bool, omitted: Int?) throws
    -> ParentKeys
  {
    try ParentKeys(
      feed: feed, schema: table.schema, areAll: areAll, mayHaveOrphans: mayHaveOrphans, omitted: omitted)
  }

  func firstRow(ofCheck query: String) throws -> Row? {
    do {
      let statement: Statement = try database.prepareStrictly(query)
      guard statement.isReadOnly, !statement.columnNames.isEmpty, statement.parameterNames.isEmpty else {
        throw Failure.notACheck(query)
      }
      return try statement.step() ? statement.row() : nil
    } catch let error as SQLiteError where error.isInStatement {
      throw Failure.check(query, failedWith: error.message)
    }
  }
}
