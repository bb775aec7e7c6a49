import Formats
import Model

/// Guesses at a key and a cursor from a sample's columns.
enum ColumnGuess {
  /// Enough to be convinced of a key, in little memory.
  private static let rowLimit: Int = 200_000

  private static let keyNames: [String] = ["id", "_id", "uuid", "guid", "pk", "rowid", "sha"]

  /// Only a field that is named like a key is a sure guess; any other may be unique by chance. On one
  /// page of many, so may a code or another table's id.
  static func key(of sample: Sample, as options: ReadingOptions, isOnePage: Bool) throws -> Survey.Guess? {
    let rows: StagedRows = sample.rows
    let declared: [String] = sample.reading.envelope["primary_keys"]?.strings ?? []
    if !declared.isEmpty, declared.allSatisfy(rows.fields.map(\.name).contains) {
      return Survey.Guess(
        key: "key", value: declared.count == 1 ? declared[0].json : declared.json, isSure: true,
        reason: "the reply says so")
    }
    if rows.count == 0, sample.reading.shape?.format == .feed {
      return Survey.Guess(key: "key", value: "id".json, isSure: true, reason: "each item of a feed has one")
    }
    func rank(_ field: Int) -> Int {
      let name: String = rows.fields[field].name
      let lower: String = name.lowercased()
      if name == options.nameColumn { return -1 }
      if let exact: Int = keyNames.firstIndex(of: lower) { return exact }
      if lower.hasSuffix("_id") || name.hasSuffix("Id") || name.hasSuffix("ID") { return 10 }
      return ["key", "code", "slug", "number", "sku"].contains(where: lower.hasSuffix)
        ? 11 : field == 0 ? 20 : 21
    }
    let candidates: [Int] = rows.fields.indices.filter {
      !rows.kinds(ofField: $0).containsAny(of: [
        .real, .plainReal, .pointOrThousands, .commaReal, .commaOrThousands, .boolean,
      ])
    }
    for field in candidates.sorted(by: { rank($0) < rank($1) }).prefix(8)
    where try rows.count > 0 && isUnique(field, in: rows) {
      let isSure: Bool =
        rank(field) < 10 || (rank(field) < 20 && rows.count > 1 && (field == 0 || !isOnePage))
      return Survey.Guess(
        key: "key", value: rows.fields[field].name.json, isSure: isSure,
        reason: isSure
          ? "different in every record" : "different in every record of the sample, but perhaps by chance")
    }
    return nil
  }

  /// Children need no key, so one that could be wrong isn't worth having: an order can list a product twice.
  static func keyOfChildren(_ rows: StagedRows) throws -> Survey.Guess? {
    try rows.fields.indices.first {
      try keyNames.contains(rows.fields[$0].name.lowercased()) && isUnique($0, in: rows, byLine: true)
    }
    .map {
      Survey.Guess(
        key: "key", value: rows.fields[$0].name.json, reason: "different in every record of a parent")
    }
  }

  /// The parameter's name is the server's to say, so this is never sure.
  static func cursor(among columns: [String], firstRows: [[String]]) -> Survey.Guess? {
    let found: Int? = columns.indices.first { index in
      ["updated", "modified", "changed", "edited"].contains(where: columns[index].lowercased().contains)
        && firstRows.contains { Instant(iso: $0[index]) != nil || Int($0[index]) ?? 0 > 1_000_000_000 }
    }
    return found.map {
      Survey.Guess(
        key: "cursor", value: JSON(["field": columns[$0], "param": "since"]), isSure: false,
        reason: "to fetch only what changed, if the API has such a parameter")
    }
  }

  private static func isUnique(_ field: Int, in rows: StagedRows, byLine: Bool = false) throws -> Bool {
    let cursor: RowCursor = try rows.cursor()
    var seen: Set<Int> = []
    while seen.count < rowLimit, try cursor.next() {
      var hasher = Hasher()
      if byLine { hasher.combine(cursor.line) }
      hasher.combine(bytes: UnsafeRawBufferPointer(cursor.cells[field].bytes))
      guard !cursor.cells[field].bytes.isEmpty, seen.insert(hasher.finalize()).inserted else { return false }
    }
    return true
  }
}
