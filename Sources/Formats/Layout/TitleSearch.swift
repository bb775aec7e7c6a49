import Model

/// Finds a table's header among the first rows of a file or a sheet.
struct TitleSearch {
  let rows: [SampleRow]

  /// A row that has all of these names is the header.
  let key: [String]

  static func warning(above line: Int, unit: String) -> Warning {
    Warning(
      "the text above \(unit) \(line) was taken for a title; set `skip` to confirm or change that",
      topic: "skip",
      remedy: JSON(["skip": line - 1]))
  }

  /// Rows above the header count as a title only on evidence, since a short header over long rows
  /// looks much the same and is an error.
  func header(ofWidth width: Int) -> Int? {
    func holdsKey(_ row: SampleRow) -> Bool {
      !key.isEmpty && key.allSatisfy { name in row.cells.contains { $0.folded == name.folded } }
    }
    func isShort(_ row: SampleRow) -> Bool {
      row.cells.count < width || (row.filled == 1 && row.kinds[0] != .null)
        || (row.cells[0].hasPrefix("#") && row.cells[0].count > 1 && row.filled < width)
    }
    guard width > 1, let first: Int = rows.firstIndex(where: { holdsKey($0) || !isShort($0) }) else {
      return nil
    }
    if holdsKey(rows[first]), rows[first].cells.count == width { return first }
    if let header: Int = headerUnderWideTitle(from: first, width: width, holdsKey: holdsKey) { return header }
    guard first > 0, rows[first].cells.count == width else { return nil }
    let isSetApart: Bool = rows[first].isSetApart(from: rows[first - 1]) || rows[0].cells[0].hasPrefix("#")
    let isPlainlyShort: Bool = rows[..<first].allSatisfy {
      $0.filled == 1 || $0.filled * 2 <= width || $0.isProse
    }
    let isOverNumbers: Bool =
      rows[first].isAllNames(of: width) && rows[(first + 1)...].contains(where: \.hasNumber)
    // A spreadsheet pads its title to the table's width.
    let isPadded: Bool =
      width > 2 && rows[..<first].allSatisfy { $0.filled == 1 && $0.cells.count == width }
      && !rows[first].hasNumber && rows[first].filled * 2 > width && first + 1 < rows.count
    return isSetApart && rows[first].filled > 1 || isPadded || isOverNumbers && isPlainlyShort ? first : nil
  }

  /// A title with a comma in it can be as wide as its table. The header is then the last row of names
  /// above the numbers, and a blank line or the title's prose sets it apart.
  private func headerUnderWideTitle(from first: Int, width: Int, holdsKey: (SampleRow) -> Bool) -> Int? {
    func isRecord(_ row: SampleRow) -> Bool { row.hasNumber && !row.isProse }
    let keyed: Int? = rows[first...].prefix { !isRecord($0) }.firstIndex(where: holdsKey)
    guard let header: Int = keyed ?? rows[first...].firstIndex(where: isRecord).map({ $0 - 1 }),
      header > first,
      rows[header].cells.count == width
    else { return nil }
    if keyed != nil { return header }
    let isApart: Bool =
      rows[header].isSetApart(from: rows[header - 1]) && !rows[header + 1].isSetApart(from: rows[header])
    let isUnderProse: Bool =
      rows[first..<header].allSatisfy { $0.isProse || $0.cells.count < width } && !rows[header].isProse
    let areNames: Bool = rows[(header + 1)...].numericColumns.allSatisfy(rows[header].hasWords)
    return rows[header].isAllNames(of: width) && areNames && (isApart || isUnderProse) ? header : nil
  }
}
