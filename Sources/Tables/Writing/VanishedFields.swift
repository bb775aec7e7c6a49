import Formats
import Model

/// Of at most so many of the latest rows: how many have a value in the column, and how many there are.
package typealias ColumnSample = (_ column: String, _ limit: Int) throws -> (filled: Int, size: Int)

/// Notices a field that the stored rows have and that no record has any longer, as when it is renamed
/// upstream. Its column would turn to NULL. A field that few rows have may come and go.
struct VanishedFields {
  let table: TableJob
  let load: TableLoad
  let map: ColumnMap
  let stored: any StoredTable

  static let topic: String = "vanished "
  private static let sampleSize: Int = 200

  /// Call it before the rows are written. A field stays missed once its values are gone, so the
  /// `earlier` warnings count.
  func warnings(after earlier: [Warning], sample: ColumnSample) throws -> [Warning] {
    let rows: StagedRows = load.rows
    let hasHeader: Bool = load.format?.hasHeader == true
    let newNames: [String] = map.entries.filter { stored.name(of: $0.name) == nil }.map {
      "`\($0.name.excerpt())`"
    }
    return try map.entries.compactMap { entry in
      // Under `columns` a field is there whether or not a record has it.
      let isAbsent: Bool =
        entry.field.map { table.reading.columns != nil && !hasHeader && rows.kinds(ofField: $0) == [] }
        ?? true
      guard isAbsent || rows.count == 0, entry.identity.isPath, stored.name(of: entry.name) != nil else {
        return nil
      }
      if let known: Warning = earlier.first(where: { $0.topic == VanishedFields.topic + entry.name }) {
        return known
      }
      guard rows.count > 0, case (let filled, let size) = try sample(entry.name, VanishedFields.sampleSize),
        filled > 0
      else { return nil }
      let share: Double = Double(filled) / Double(size)
      let chance: Double = (0..<min(rows.count, 1000)).reduce(1) { chance, _ in chance * (1 - share) }
      let wasUsual: Bool = share >= 0.5 && (size > 1 || load.shape?.isListed == false)
      guard hasHeader || chance < 0.01 && (wasUsual || !newNames.isEmpty) else { return nil }
      return Warning(
        "no record has `\(entry.name.excerpt())` any longer, so it is NULL in the rows that are read\(newNames.isEmpty ? "" : " (new: \(newNames.listed(limit: 3)))"); \(table.query == nil ? "name the fields to keep in `columns`" : "select it in `sql`"), or drop the column",
        topic: VanishedFields.topic + entry.name)
    }
  }
}
