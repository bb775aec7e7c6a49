import Formats
import Model

/// Finds the lists of objects inside records, each of which can be a child table.
enum NestedLists {
  /// Steps of a path that say nothing of what its list holds.
  static let wrappers: [Substring] = ["*", "data", "edges", "node", "nodes"]

  private static let rowLimit: Int = 1000
  private static let valueLimit: Int = 1 << 20
  private static let pathLimit: Int = 12

  /// Each as a child's `records`, in the order in which they are met.
  static func paths(in rows: StagedRows) throws -> [String] {
    var found: [String] = []
    let cursor: RowCursor = try rows.cursor()
    while try cursor.next(), cursor.ordinal < rowLimit, found.count < pathLimit {
      for (field, cell) in zip(rows.fields, cursor.cells)
      where cell.bytes.first.map("[{".utf8.contains) == true && cell.bytes.count <= valueLimit {
        guard let value = JSON(parsing: Array(cell.bytes)) else { continue }
        found += paths(in: value, at: field.name, depth: 0).filter { !found.contains($0) }
      }
    }
    return Array(found.prefix(pathLimit))
  }

  private static func paths(in value: JSON, at path: String, depth: Int) -> [String] {
    guard value.elements.isEmpty else {
      guard value.elements.allSatisfy({ !$0.members.isEmpty }) else { return [] }
      return [value.elements.allSatisfy { !$0["node"].members.isEmpty } ? path + ".*.node" : path]
    }
    return depth < 2
      ? value.members.prefix(100).flatMap { paths(in: $0.value, at: "\(path).\($0.name)", depth: depth + 1) }
      : []
  }
}
