import Model
import OS

/// Applies what a job says of how values are spelled, to rows of any format: `nulls`, and the dates in `types`.
package struct Respelling {
  private struct Rule {
    let nulls: [[UInt8]]
    let pattern: DatePattern?
    let isTime: Bool
  }

  private let nulls: ReadingOptions.Nulls?
  private let types: [ForcedType]

  /// The fields whose times in SQL's spelling become RFC 3339.
  var times: Set<String> = []

  package init(nulls: ReadingOptions.Nulls?, types: [ForcedType]) {
    self.nulls = nulls
    self.types = types
  }

  /// A date that doesn't fit its pattern stays as it is, since `where` may leave its row out.
  package func apply(to rows: StagedRows) throws -> StagedRows {
    let rules: [Rule] = rows.fields.map { field in
      Rule(
        nulls: nulls?.texts(in: field.name)?.map { Array($0.trimmed.utf8) } ?? [],
        pattern: types.first { $0.column.folded == field.name.folded }?.datePattern.map(DatePattern.init),
        isTime: times.contains(field.name))
    }
    guard rules.contains(where: { !$0.nulls.isEmpty || $0.pattern != nil || $0.isTime }) else { return rows }
    let result = StagedRows(workFolder: rows.workFolder, stop: rows.stop)
    for field in rows.fields { _ = try result.index(of: field) }
    let cursor: RowCursor = try rows.cursor()
    while try cursor.next() {
      let mark: Int = result.beginRow(line: cursor.line)
      for (field, cell) in cursor.cells.enumerated()
      where cell.kind != .null || rows.kinds(ofField: field).contains(.null) {
        add(cell, by: rules[field], to: field, of: result)
      }
      try result.endRow(mark)
    }
    return result
  }

  private func add(_ cell: Cell, by rule: Rule, to field: Int, of rows: StagedRows) {
    let bare: UnsafeBufferPointer<UInt8> = cell.bytes.unpadded
    if cell.kind == .blob {
      rows.add(cell.bytes, as: .blob, to: field)
    } else if rule.nulls.contains(where: bare.elementsEqual) || (rule.pattern != nil && bare.isEmpty) {
      rows.add(Cell.null.bytes, as: .null, to: field)
    } else if var date: String = rule.pattern?.iso(from: String(utf8: bare)) {
      date.withUTF8 { rows.add($0, as: .date, to: field) }
    } else if rule.isTime, var time: String = Respelling.rfc3339(ofSQL: cell.bytes) {
      time.withUTF8 { rows.add($0, as: .text, to: field) }
    } else {
      rows.add(cell.bytes, as: cell.kind, to: field)
    }
  }

  /// As Meltano's SDK writes the same time in a snapshot: with microseconds, and in UTC if it has no offset.
  /// A time of day gains neither a fraction nor an offset.
  private static func rfc3339(ofSQL bytes: UnsafeBufferPointer<UInt8>) -> String? {
    let hasDate: Bool = bytes.count >= 19 && bytes[10] == 32
    let clock: Range<Int> = hasDate ? 11..<19 : 0..<8
    guard bytes.count >= 8, bytes[clock.lowerBound + 2] == UInt8(ascii: ":"), bytes.last?.isDigit == true
    else { return nil }
    let fraction = String(utf8: bytes[clock.upperBound...].prefix { $0.isDigit || $0 == UInt8(ascii: ".") })
    let zone = String(utf8: bytes[(clock.upperBound + fraction.utf8.count)...])
    guard fraction.count <= 7, zone.isEmpty || zone.hasPrefix("+") || zone.hasPrefix("-") else { return nil }
    let date: String = hasDate ? String(utf8: bytes[..<10]) + "T" : ""
    let micro: String = hasDate || !fraction.isEmpty ? "." + (fraction.dropFirst() + "000000").prefix(6) : ""
    let offset: String = zone.isEmpty && hasDate ? "+00:00" : zone.count == 3 ? zone + ":00" : zone
    return date + String(utf8: bytes[clock]) + micro + offset
  }
}
