import Model

/// The names of a table's columns, by position.
struct Headings {
  /// A cell of each row, and the field that it fills.
  struct Target {
    let cell: Int
    let field: Int
  }

  /// Empty where a column has none.
  let texts: [String]

  /// The number of each column in its source, from 1.
  private let numbers: [Int]

  init(_ texts: [String], numbers: [Int]? = nil) {
    self.texts = texts
    self.numbers = numbers ?? texts.indices.map { $0 + 1 }
  }

  var names: [String] { zip(texts, numbers).map { $0.isEmpty ? "column_\($1)" : $0 } }

  func targets(in rows: StagedRows, by options: ReadingOptions) throws(FormatError) -> [Target] {
    let names: [String] = names
    var targets: [Target] = []
    if let columns: [ReadingOptions.Selection] = options.columns {
      for column in columns {
        guard let cell: Int = names.firstIndex(of: column.path) else {
          throw FormatError.noColumn(column.path, among: names)
        }
        targets.append(Target(cell: cell, field: try rows.field(path: [column.name])))
      }
      return targets
    }
    // A column with no name is told by its place among the like, counted from the source's first column.
    var occurrences: [[UInt8]: Int] = [[]: (numbers.first ?? 1) - 1]
    for (cell, heading) in texts.enumerated() {
      let occurrence: Int = occurrences[Array(heading.utf8), default: 0] + 1
      occurrences[Array(heading.utf8)] = occurrence
      let field: Int = try rows.field(path: [heading], occurrence: occurrence, name: names[cell])
      if heading.isEmpty, options.hasHeaderRow { rows.requireValues(ofField: field) }
      targets.append(Target(cell: cell, field: field))
    }
    return targets
  }

  /// Given names go by position, so the source's own header, if they stand in for it, must agree.
  func movedName(in rows: [SampleRow], unit: String) -> Warning? {
    let given: [[UInt8]] = texts.map(\.folded)
    let known: Set<[UInt8]> = Set(given).subtracting([[]])
    for row in rows {
      let cells: [[UInt8]] = row.cells.map(\.folded)
      let inPlace: Set<[UInt8]> = Set(zip(cells, given).filter(==).map(\.0))
      guard known.intersection(cells).count > 1,
        let moved: Int = cells.firstIndex(where: { known.contains($0) && !inPlace.contains($0) })
      else { continue }
      return Warning(
        "\(unit) \(row.line) has `\(row.cells[moved].excerpt())` in column \(moved + 1), but `header` has it elsewhere, so values may be in the wrong columns; give `header` the names in the source's order",
        topic: "header")
    }
    return nil
  }
}
