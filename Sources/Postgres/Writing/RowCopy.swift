import Formats
import Model
import Tables

/// Sends a run's rows to the server, as values of the types that the table's columns have.
struct RowCopy {
  typealias Column = PostgresTable.Column

  let feed: RowFeed
  let table: PostgresTable

  /// In the order of the feed's.
  let columns: [Column]
  let key: [Column]

  /// It has the table's columns, `_freshet_ordinal` and `_freshet_wanted`.
  static let staged: String = "pg_temp._freshet_staged"

  init(of feed: RowFeed, for table: PostgresTable) {
    self.feed = feed
    self.table = table
    columns = table[feed.layout.names]
    key = table[feed.layout.keyNames]
  }

  var nameList: String { columns.map(\.quoted).list }

  func sameKey(_ left: String, _ right: String) -> String {
    key.map { "\(left).\($0.quoted) = \(right).\($0.quoted)" }.allOf
  }

  /// For a table that freshet has just made. Returns how many rows it took.
  func fillTable() throws -> Int {
    try copy(into: "\(table.quoted) (\(nameList))", named: table.name, isStaged: false, checked: [])
  }

  /// A record that `where` leaves out is staged with only its key, if it has one. Returns how many were staged.
  func stage() throws -> Int {
    let checked: [(index: Int, isBent: String)] = columns.indices.compactMap { index in
      feed.layout.columns[index].isTime
        ? nil : columns[index].bending(of: "_freshet_text_\(index)").map { (index, $0) }
    }
    try table.connection.makeTemporary(
      RowCopy.staged,
      columns: columns.map { "\($0.quoted) \($0.declaration)" }
        + checked.map { "_freshet_text_\($0.index) text" }
        + ["_freshet_ordinal bigint", "_freshet_wanted boolean"])
    let count: Int = try copy(
      into: RowCopy.staged, named: "_freshet_staged", isStaged: true, checked: checked.map(\.index))
    try table.connection.execute(
      "ANALYZE \(RowCopy.staged) (\((key.map(\.quoted) + ["_freshet_wanted"]).list))")
    try refuseBent(checked)
    return count
  }

  /// `rows` has the staged columns, and is expected to give so many. Returns how many the table took.
  func insert(from rows: String, _ expected: Int, for write: TableWrite) throws -> Int {
    guard expected > 0 else { return 0 }
    let count: Int = try table.connection.execute(
      "INSERT INTO \(table.quoted) (\(nameList)) OVERRIDING SYSTEM VALUE SELECT \(nameList) FROM \(rows) ORDER BY _freshet_ordinal"
    )
    write.warnOfTurnedAway(expected - count)
    return count
  }

  private func nextToSend(isStaged: Bool) throws -> Bool {
    while try feed.next() {
      if feed.isWanted { return true }
      guard isStaged, !key.isEmpty, feed.hasWholeKey else { continue }
      if zip(key, feed.layout.key).allSatisfy({ $0.mayHold(key: Stored(feed.values[$1])) }) { return true }
    }
    return false
  }

  private func copy(into target: String, named name: String, isStaged: Bool, checked: [Int]) throws -> Int {
    let isKey: [Bool] = feed.layout.columns.map(\.rule.isKey)
    let spellsTruth: [Bool] = zip(feed.layout.columns, columns).map {
      $0.rule.forced == nil && !$0.rule.isKey && !$1.isNumber
    }
    let keepsDigits: [Bool] = zip(feed.layout.columns, columns).map { $0.rule.forced == nil && !$1.isFloat }
    let sent: [Int] = Array(columns.indices) + checked
    do {
      try feed.rewind()
      return try table.connection.copy(into: target) { stream in
        while try nextToSend(isStaged: isStaged) {
          let values: UnsafeBufferPointer<Value> = feed.values
          let isWanted: Bool = feed.isWanted
          for index in sent {
            if !isWanted, !isKey[index] {
              try stream.add(Value.null)
            } else if case .integer(let number) = values[index], spellsTruth[index],
              feed.cell(ofColumn: index).kind == .boolean
            {
              try stream.add(number != 0)
            } else if case .real = values[index], keepsDigits[index],
              case let cell = feed.cell(ofColumn: index), cell.outdoesItsReal
            {
              try stream.add(cell.withDecimalPoint)
            } else {
              try stream.add(values[index])
            }
          }
          if isStaged {
            try stream.add(Int64(feed.ordinal))
            try stream.add(isWanted)
          }
          stream.endRow()
        }
      }
    } catch let error as PostgresError where error.isOfAValue || error.code.hasPrefix("23") {
      // As `COPY name, line 5, column total: "x"`, in the server's language.
      guard let place: String = error.context?.cut(at: name)?.after,
        let line = Int(place.drop { !$0.isNumber }.prefix(while: \.isNumber))
      else { throw error }
      try feed.rewind()
      for _ in 0..<line { _ = try nextToSend(isStaged: isStaged) }
      let column: Column? = columns.first {
        place.cut(at: ":")?.before.hasSuffix(" " + $0.storedName) == true
      }
      throw feed.unfit(
        "\(column.map { "`\($0.name.excerpt())` doesn't fit its column" } ?? "PostgreSQL can't hold it"): \(error.message)",
        cure: "change the column's type, list that text in `nulls`")
    }
  }

  private func refuseBent(_ checked: [(index: Int, isBent: String)]) throws {
    guard !checked.isEmpty,
      let row: Row = try table.connection.rows(
        """
        SELECT _freshet_ordinal, CASE \(checked.map { "WHEN \($1) THEN \($0)" }.joined(separator: " ")) END AS position
        FROM \(RowCopy.staged) WHERE \(checked.map { "(\($0.isBent))" }.joined(separator: " OR ")) ORDER BY 1 LIMIT 1
        """
      ).first, let index: Int = row["position"].integer
    else { return }
    try feed.rewind()
    _ = try feed.advance(to: row["_freshet_ordinal"].integer ?? 0)
    throw feed.unfit(
      "`\(columns[index].name.excerpt())` is \(Stored(feed.values[index]).shown.text.excerpt()), which its column of the type \(columns[index].declaration) would not keep as it is",
      cure: "change that type, say how to read the value in `types`")
  }
}

extension PostgresTable.Column {
  /// For a type of the user's that can round, cut or guess: a condition for a value that it has changed from this text.
  fileprivate func bending(of text: String) -> String? {
    guard ownType == nil, typeId != 25 else { return nil }
    if isNumber { return "\(self.text())::numeric <> \(text)::numeric OR \(text) ~ '^ *([+]|-?0[0-9])'" }
    if isString { return "\(quoted)::text <> \(text)" }
    if isTime {
      return "\(text) !~ '^[0-9]{4}-[0-9]{2}-[0-9]{2}' OR \(quoted)::timestamptz <> \(text)::timestamptz"
    }
    let isMoney: Bool = typeId == 790
    let isTimeOfDay: Bool = typeId == 1083
    let conditions: [String?] = [
      declaration == unboundedType ? nil : "\(quoted)::text <> \(text)::\(unboundedType)::text",
      isMoney
        ? "CASE WHEN \(text) ~ '^-?[0-9]+([.][0-9]+)?$' THEN \(quoted)::numeric <> \(text)::numeric END"
        : nil,
      isTimeOfDay ? "\(text) !~* '^[0-9:.]+ ?([ap]m)?$'" : nil,
    ]
    let all: String = conditions.compactMap { $0 }.joined(separator: " OR ")
    return all.isEmpty ? nil : all
  }
}

extension TableWrite {
  func warnOfTurnedAway(_ count: Int) {
    warnOfDropped(count, by: "a trigger, rule or policy", cure: "remove that")
  }
}
