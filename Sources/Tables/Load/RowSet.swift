/// A set of row numbers, at about one bit each where they lie close together, as SQLite's do.
package struct RowSet: Sendable {
  private var words: [Int64: UInt64] = [:]
  package private(set) var count: Int = 0

  /// The word in use is kept out of the dictionary, since neighbours tend to follow each other.
  private var current: (index: Int64, bits: UInt64) = (0, 0)

  package init() {}

  /// Returns whether it was new.
  @discardableResult @inline(__always) package mutating func insert(_ row: Int64) -> Bool {
    if row >> 6 != current.index {
      words[current.index] = current.bits
      current = (row >> 6, words[row >> 6] ?? 0)
    }
    guard current.bits & RowSet.bit(row) == 0 else { return false }
    current.bits |= RowSet.bit(row)
    count &+= 1
    return true
  }

  package func contains(_ row: Int64) -> Bool { bits(at: row >> 6) & RowSet.bit(row) != 0 }

  /// In rising order.
  package func forEachRow(_ body: (Int64) throws -> Void) rethrows {
    try visit { row in
      try body(row)
      return true
    }
  }

  package func first(_ count: Int, where isWanted: (Int64) -> Bool = { _ in true }) -> [Int64] {
    var rows: [Int64] = []
    visit { row in
      if isWanted(row) { rows.append(row) }
      return rows.count < count
    }
    return rows
  }

  /// For as long as `body` returns true.
  private func visit(_ body: (Int64) throws -> Bool) rethrows {
    for index in Set(words.keys).union([current.index]).sorted() {
      var bits: UInt64 = bits(at: index)
      while bits != 0 {
        guard try body(index << 6 | Int64(bits.trailingZeroBitCount)) else { return }
        bits &= bits - 1
      }
    }
  }

  private func bits(at index: Int64) -> UInt64 { index == current.index ? current.bits : words[index] ?? 0 }
  private static func bit(_ row: Int64) -> UInt64 { 1 &<< UInt64(truncatingIfNeeded: row) }
}
