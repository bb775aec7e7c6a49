import Model

/// Applies the probes and `columns` to the rows of a format that doesn't do so itself. Fields go by their names.
struct FieldPicking {
  let order: ReadingOrder

  /// Whether a field that isn't there is a mistake, rather than one that these records happen to lack.
  let hasHeader: Bool

  func apply(to rows: StagedRows) throws -> StagedRows {
    let names: [String] = rows.fields.map(\.name)
    for probe in order.probes {
      guard let field: Int = names.firstIndex(of: probe.path) else { continue }
      let cursor: RowCursor = try rows.cursor()
      while try cursor.next() { probe.observe(cursor.cells[field], cursor.ordinal) }
    }
    guard let columns: [ReadingOptions.Selection] = order.options.columns else { return rows }
    if hasHeader, !names.isEmpty, let missing = columns.first(where: { !names.contains($0.path) }) {
      throw FormatError.noColumn(missing.path, among: names)
    }
    let picked = StagedRows(workFolder: rows.workFolder, stop: rows.stop)
    let picks: [(from: Int?, to: Int)] = try columns.map {
      (names.firstIndex(of: $0.path), try picked.field(path: [$0.name]))
    }
    let cursor: RowCursor = try rows.cursor()
    while try cursor.next() {
      let mark: Int = picked.beginRow(line: cursor.line)
      for case (let from?, let to) in picks {
        picked.add(cursor.cells[from].bytes, as: cursor.cells[from].kind, to: to)
      }
      try picked.endRow(mark)
    }
    return picked
  }
}
