import Model

/// The ways in which a store asks, inside a transaction.
extension Connection {
  private static let batchSize: Int = 5000

  func forEach(_ query: String, _ body: (Row) -> Void) throws {
    var names: [String]?
    try forEachRow(of: query) { result in
      names = names ?? result.columns.map(\.name)
      body(Row(names: names ?? [], values: try result.values))
    }
  }

  func rows(_ query: String) throws -> [Row] {
    var rows: [Row] = []
    try forEach(query) { rows.append($0) }
    return rows
  }

  /// The first of the first row.
  func value(_ query: String) throws -> Stored { try rows(query).first?.values.first ?? .null }
  func hasRow(_ query: String) throws -> Bool { try value("SELECT EXISTS (\(query))").isTrue }
  func count(_ rows: String) throws -> Int { try value("SELECT count(*) FROM \(rows)").integer ?? 0 }

  /// It has no statistics until `analyze`, and ends with the transaction, so no pooler hands it on.
  func makeTemporary(_ name: String, columns: [String] = [], as query: String? = nil) throws {
    let list: String = query == nil ? "(\(columns.joined(separator: ", ")))" : ""
    try execute(
      "DROP TABLE IF EXISTS \(name); CREATE TEMP TABLE \(name) \(list) ON COMMIT DROP \(query.map { "AS " + $0 } ?? "")"
    )
  }

  /// Fills a temporary table with what `transform` makes of a query's rows, a batch at a time, until `isDone`.
  /// Returns how many rows that gave.
  @discardableResult func collect(
    from query: String, into table: String? = nil, until isDone: () -> Bool = { false },
    _ transform: (QueryResult) throws -> [String?]?
  ) throws -> Int {
    try execute("DECLARE _freshet_scan NO SCROLL CURSOR FOR \(query)")
    var total: Int = 0
    var fetched: Int
    repeat {
      fetched = 0
      var made: [[String?]] = []
      try forEachRow(of: "FETCH \(Connection.batchSize) FROM _freshet_scan") { result in
        fetched += 1
        if !isDone(), let row: [String?] = try transform(result) { made.append(row) }
      }
      if let table, !made.isEmpty { total += try copy(into: table) { try made.forEach($0.add(row:)) } }
    } while fetched == Connection.batchSize && !isDone()
    try execute("CLOSE _freshet_scan")
    return total
  }

  /// Undoes what `body` has done if the server refuses it with an error that `isExpected`, and returns that error.
  func attempt(_ body: () throws -> Void, expecting isExpected: (PostgresError) -> Bool) throws
    -> PostgresError?
  {
    try execute("SAVEPOINT attempt")
    do {
      try body()
    } catch let error as PostgresError where isUsable && isExpected(error) {
      try execute("ROLLBACK TO attempt; RELEASE attempt")
      return error
    }
    try execute("RELEASE attempt")
    return nil
  }
}

extension Storable {
  /// Whatever the server's settings. Its type is left to its use.
  var literal: String {
    guard let text: String = stored.sqlText else { return "NULL" }
    // Text can't hold a NUL, and a script would end at one.
    let bytes: [UInt8] = text.utf8.flatMap {
      $0 == 39 || $0 == 92 ? [$0, $0] : $0 == 0 ? Array("\u{fffd}".utf8) : [$0]
    }
    return "E'\(String(utf8: bytes))'"
  }
}

extension Sequence<String> {
  var list: String { joined(separator: ", ") }
  var allOf: String { joined(separator: " AND ") }
}
