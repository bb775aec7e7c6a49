import Model

/// Between a column's name in a job, which is the same for every store, and its name in PostgreSQL.
enum ColumnName {
  private static let systemNames: Set<[UInt8]> = Set(
    ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"].map(\.folded))

  /// One that PostgreSQL or freshet needs gets an underscore, and one that is too long ends in a digest.
  static func stored(_ name: String) -> String {
    let free: String = isReserved(name) ? name + "_" : name
    guard free.utf8.count > TableJob.serverNameLimit else { return free }
    return free.cut(toBytes: TableJob.serverNameLimit - 9) + "_"
      + String(utf8: name.folded).signature.suffix(8)
  }

  /// For one that wasn't cut.
  static func inJob(_ stored: String) -> String {
    isReserved(stored) && stored.hasSuffix("_") ? String(stored.dropLast()) : stored
  }

  private static func isReserved(_ name: String) -> Bool {
    var stem: [UInt8] = name.folded
    if stem.starts(with: "_freshet_".utf8) { return true }
    while stem.last == UInt8(ascii: "_") { stem.removeLast() }
    return systemNames.contains(stem)
  }
}

extension String {
  /// Between two code points.
  func cut(toBytes limit: Int) -> String {
    var size: Int = 0
    return String(
      unicodeScalars.prefix {
        size += $0.utf8.count
        return size <= limit
      })
  }
}
