import SQLite
import Tables

/// Inserts rows without looking at what the table holds, many to a statement.
enum BulkInsert {
  /// Inserts the wanted rows from the feed's current one on, and returns how many.
  static func insertRest(of feed: RowFeed, into schema: TableSchema) throws -> Int {
    let width: Int = feed.layout.columns.count
    let batchSize: Int = feed.hasCondition ? 1 : max(1, min(32, 512 / width))
    let single: Statement = try statement(for: feed.layout, schema: schema, rows: 1)
    let batch: Statement = try statement(for: feed.layout, schema: schema, rows: batchSize)
    var count: Int = 0
    repeat {
      // Text is bound where it lies, so a batch must not reach into the next block.
      let size: Int = feed.rowsLeftInBlock + 1 >= batchSize ? batchSize : 1
      let insert: Statement = size == 1 ? single : batch
      for position in 0..<size {
        if position > 0 { _ = try feed.next() }
        insert.bind(feed.values, from: position * width)
      }
      try insert.run()
      count += size
    } while try feed.nextWanted()
    return count
  }

  static func statement(for layout: TableLayout, schema: TableSchema, rows: Int) throws -> Statement {
    let row: String = "(" + repeatElement("?", count: layout.columns.count).joined(separator: ",") + ")"
    return try schema.database.prepare(
      "INSERT INTO \(schema.quoted) (\(layout.nameList)) VALUES "
        + repeatElement(row, count: rows).joined(separator: ","))
  }
}
