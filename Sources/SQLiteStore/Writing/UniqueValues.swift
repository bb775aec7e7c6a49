import Model
import SQLite
import Tables

/// SQLite checks a unique index at each statement, and not at the commit. These let values that are
/// unique in the end change places on the way.
extension TableSchema {
  /// Those of these columns on which one of the user's unique indexes may depend.
  func uniqueColumns(among names: [String]) throws -> [String] {
    let indexed: [Row] = try database.rows(
      """
      SELECT part.name FROM pragma_index_list(?) AS list, pragma_index_info(list.name) AS part
      WHERE list."unique" AND list.name NOT GLOB '_freshet_*'
      """, name)
    // An expression has no name, and could be made of any.
    return names.filter { name in
      self[name]?.isPrimaryKey == true
        || indexed.contains { $0["name"].text?.folded ?? name.folded == name.folded }
    }.filter { self[$0].map(isRowNumber) != true }
  }

  /// Gives rows that are about to be updated values that no other row needs.
  func vacate(_ names: [String], of rows: RowSet) throws {
    let assignments: [String] = names.compactMap { self[$0] }.map { column in
      let unique: String = column.affinity == .text ? "hex(randomblob(16))" : "random() >> 12"
      return "\(column.name.quotedName) = \(column.isRequired ? unique : "NULL")"
    }
    let update: String =
      "UPDATE OR IGNORE \(quoted) SET \(assignments.joined(separator: ", ")) WHERE \(try rowNumber) = ?"
    try database.execute("PRAGMA ignore_check_constraints = ON")
    defer { try? database.execute("PRAGMA ignore_check_constraints = OFF") }
    try database.withoutTriggers { try rows.forEachRow { try database.run(update, $0) } }
  }
}
