import Model

/// Which of a stream's properties each record leaves out. A database's log does that with a large value that
/// didn't change, and with all but the key of a row that is deleted.
package struct Omissions {
  /// Its cell has a byte for each of `properties`, which is 1 if the record lacks that one.
  package let field: Int
  let properties: [String]

  /// The indexes of those that some record lacks.
  let lacking: Set<Int>

  static let identity: Field.Identity = .nested("")

  /// The one that a path leads into, if any record lacks it.
  package func property(at path: String) -> Int? {
    lacking.filter { path == properties[$0] || path.hasPrefix(properties[$0] + ".") }.max {
      properties[$0].count < properties[$1].count
    }
  }

  package func says(_ cell: Cell, lacks property: Int) -> Bool {
    cell.bytes.indices.contains(property) && cell.bytes[property] == 1
  }
}
