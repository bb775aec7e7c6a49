import Model

/// Reads the table in a grid into staged rows. `skip`, `header`, `footer` and `comment` mean what they do in CSV.
struct GridReader {
  /// The first cell of a column that has an error in the place of its value.
  struct Fault {
    let field: Int
    let place: String
    let text: String
  }

  let layout: GridLayout
  private let grid: Grid
  private let order: ReadingOrder
  private let rows: StagedRows
  private(set) var targets: [Headings.Target] = []
  private(set) var faults: [Fault] = []

  /// The rows that became records.
  private(set) var lines: ClosedRange<Int>?

  private var lastRows: [SampleRow] = []
  private var repeatedHeader: Int?
  private var note: Int?

  /// The first row with a value under no name, and its column.
  private var unnamed: (line: Int, column: Int)?
  private var markedFooterRows: Int = 0

  init(_ grid: Grid, order: ReadingOrder, rows: StagedRows) throws {
    self.grid = grid
    self.order = order
    self.rows = rows
    layout = try GridLayout(of: grid, order: order)
  }

  private var options: ReadingOptions { layout.options }

  mutating func read(as format: Format, noting reading: inout Reading) throws {
    if !layout.columns.isEmpty { try copyRecords() }
    let seen = LayoutReview.Seen(
      unit: "row", headings: layout.headings.texts, rowAbove: layout.rowAbove,
      firstRows: layout.firstRows[...], lastRows: lastRows,
      repeatedHeader: repeatedHeader, note: note)
    let review = LayoutReview(of: seen, options: options)
    reading.warnings.include([layout.warning, markedFooter].compactMap { $0 })
    reading.warnings.include(review.warnings(after: order.knownShape, hasRecords: lines != nil))
    if options.skip == nil, options.header == nil, layout.warning == nil {
      reading.warnings.include([datedHeader, unnamedColumn].compactMap { $0 })
    }
    reading.shape = review.shape(as: format, after: order.knownShape, hasRecords: lines != nil)
  }

  private mutating func copyRecords() throws {
    targets = try layout.headings.targets(in: rows, by: options)
    let names: [String] = layout.headings.names
    let watched: [(cell: Int, probe: Probe)] = order.probes.compactMap { probe in
      names.firstIndex(of: probe.path).map { ($0, probe) }
    }
    let header: [[UInt8]] = layout.headings.texts.map { Array($0.utf8) }
    // A first column often has no name.
    let nameless: [Int] =
      options.columns != nil ? [] : header.indices.drop { header[$0].isEmpty }.filter { header[$0].isEmpty }
    let limit: Int = layout.count - (options.footer ?? 0)
    let cursor: GridCursor = try layout.cursor()
    var count: Int = 0
    while try cursor.next(after: layout.top) {
      count += 1
      if count > layout.count - SampleRow.tailSize { lastRows.append(cursor.sample) }
      guard count <= limit, isRecord(cursor, under: header) else { continue }
      if unnamed == nil, let position: Int = nameless.first(where: { cursor[$0].kind != .null }) {
        unnamed = (cursor.line, layout.columns[position])
      }
      for (cell, probe) in watched where cursor[cell].kind != .fault {
        probe.observe(cursor[cell], rows.count)
      }
      try add(cursor)
    }
  }

  @inline(__always) private mutating func add(_ cursor: GridCursor) throws {
    let mark: Int = rows.beginRow(line: cursor.line)
    for target in targets {
      let cell: Cell = cursor[target.cell]
      switch cell.kind {
      case .null: continue
      case .fault: noteFault(cell, in: target, line: cursor.line)
      default: rows.add(cell.bytes, as: cell.kind, to: target.field)
      }
    }
    try rows.endRow(mark)
    lines = (lines?.lowerBound ?? cursor.line)...cursor.line
    if cursor.line >= grid.firstFooterRow ?? .max { markedFooterRows += 1 }
  }

  /// Notes what is odd about a row. Only a header that the job or the markup has named is known to be no record.
  @inline(__always) private mutating func isRecord(_ cursor: GridCursor, under header: [[UInt8]]) -> Bool {
    if options.header != .absent,
      header.indices.allSatisfy({ cursor[$0].bytes.unpadded.elementsEqual(header[$0]) })
    {
      repeatedHeader = repeatedHeader ?? cursor.line
      return options.header == nil
    }
    if note == nil, cursor[0].bytes.first == UInt8(ascii: "#"), cursor[0].kind != .fault, header.count > 1,
      cursor.sample.filled == 1
    {
      note = cursor.line
    }
    return true
  }

  private mutating func noteFault(_ cell: Cell, in target: Headings.Target, line: Int) {
    rows.add(Cell.null.bytes, as: .null, to: target.field)
    guard faults.count < [Warning].limit, !faults.contains(where: { $0.field == target.field }) else {
      return
    }
    let text = String(utf8: cell.bytes)
    if let nulls: [String] = options.nulls?.texts(in: rows.fields[target.field].name),
      nulls.isEmpty || nulls.contains(text)
    {
      return
    }
    faults.append(
      Fault(
        field: target.field, place: Grid.letters(of: layout.columns[target.cell]) + String(line), text: text))
  }

  private var markedFooter: Warning? {
    guard options.footer == nil, markedFooterRows > 0, markedFooterRows < rows.count else { return nil }
    let count: Int = lastRows.count { $0.line >= grid.firstFooterRow ?? .max }
    return Warning(
      "row \(grid.firstFooterRow ?? 0) and any below it are marked as the table's footer, but were stored; set `footer: \(count)` to leave that out, or `footer: 0` to keep it",
      topic: "footer", remedy: JSON(["footer": count]))
  }

  /// To `LayoutReview`, a date is a word.
  private var datedHeader: Warning? {
    let isDated: Bool = targets.contains {
      rows.kinds(ofField: $0.field).contains(.date) && Instant(iso: layout.headings.texts[$0.cell]) != nil
    }
    guard isDated else { return nil }
    return Warning(
      "row \(layout.top) was taken for the header, but looks like a record; set `header: false` or a list of names if it is one, else `header: true`",
      topic: "header", remedy: JSON(["header": false]))
  }

  private var unnamedColumn: Warning? {
    unnamed.map {
      Warning(
        "row \(layout.top) was taken for the header, but has no name for column \(Grid.letters(of: $0.column)), which row \($0.line) fills; set `skip` to the number of rows above the header, or `header: true` to confirm it",
        topic: "header")
    }
  }
}
