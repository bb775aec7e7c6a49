import Model

/// Where a grid's table lies and what its columns are called, from the job's keys or else from its first rows.
struct GridLayout {
  /// The table's columns in the grid.
  private(set) var columns: [Int]
  private(set) var headings: Headings = Headings([])

  /// The last row above the records.
  private(set) var top: Int

  /// How many rows lie below that, with those that `footer` leaves out.
  private(set) var count: Int = 0

  /// From the header on.
  private(set) var firstRows: [SampleRow] = []
  private(set) var rowAbove: SampleRow?
  private(set) var warning: Warning?

  /// The job's, with what the markup settles.
  private(set) var options: ReadingOptions

  private let grid: Grid

  /// How many rows a title may have.
  private static let titleLimit: Int = 1000

  init(of grid: Grid, order: ReadingOrder) throws {
    self.grid = grid
    options = order.options
    let used: [Int] = grid.fields.indices.filter { grid.fields[$0] != nil }
    let all = Array((used.first ?? 0)..<grid.fields.count)
    // One stray cell can lie thousands of columns away.
    columns = all.count <= Limits.columns || !options.hasHeaderRow ? all : used
    top = options.skip ?? 0
    let marked: Int? = options.skip == nil && options.header != .absent ? grid.lastHeaderRow : nil
    if options.hasHeaderRow {
      try marked.map { try readMarkedHeader(endingAt: $0) } ?? readHeader(key: order.keyFields)
      let rows: GridCursor = try cursor()
      while try rows.next(after: top) { count += 1 }
    } else {
      top = marked ?? top
      try nameByPosition()
    }
  }

  func cursor() throws -> GridCursor {
    try GridCursor(grid, columns: columns, comment: options.comment?.byte)
  }

  private mutating func readHeader(key: [String]) throws {
    var rows: [SampleRow] = try sample(after: top)
    guard !rows.isEmpty else {
      throw FormatError(
        "there is no header row", hint: top > 0 ? "check `skip`" : "the table was left as it is")
    }
    if options.skip == nil, case let title = titleRows(among: rows, key: key), title > 0 {
      warning =
        GridLayout.upperHeader(over: rows[title], in: rows[..<title])
        ?? TitleSearch.warning(above: rows[title].line, unit: "row")
      rows.removeFirst(title)
    }
    firstRows = rows
    top = rows[0].line
    let header: GridCursor = try cursor()
    _ = try header.next(after: top - 1)
    name(header.cells.map(GridLayout.heading))
  }

  /// Names that repeat under merged cells say little without those.
  private static func upperHeader(over header: SampleRow, in title: ArraySlice<SampleRow>) -> Warning? {
    guard Set(header.cells).subtracting([""]).count < header.filled,
      let upper: SampleRow = title.suffix(3).last(where: { $0.filled > 1 })
    else { return nil }
    return Warning(
      "row \(header.line) was taken for the header, but its names repeat, so row \(upper.line) may be part of it; set `skip: \(header.line)` and give `header` the names, or `skip: \(header.line - 1)` to keep these",
      topic: "header")
  }

  /// A header of several rows gives names such as `Population 2020`.
  private mutating func readMarkedHeader(endingAt last: Int) throws {
    var parts: [[String]] = columns.map { _ in [] }
    let rows: GridCursor = try cursor()
    while try rows.next(), rows.line <= last {
      let sample: SampleRow = rows.sample
      let isTitle: Bool = rows.width > 1 && sample.filled == 1 && rows.span?.count == rows.width
      guard !isTitle || rows.line == last && firstRows.isEmpty else { continue }
      for (index, text) in rows.cells.map(GridLayout.heading).enumerated()
      where !text.isEmpty && parts[index].last != text {
        parts[index].append(text)
      }
      firstRows = [sample]
    }
    top = last
    firstRows += try sample(after: last)
    options.header = .firstRow
    name(parts.map { $0.joined(separator: " ") })
  }

  /// Names start at the table's first column. Where that is empty, the row above shows it, else it is the grid's first.
  private mutating func nameByPosition() throws {
    columns = Array(grid.fields.indices)
    var above: Int = 0
    var used: ClosedRange<Int>?
    var widestRow: Int = 0
    let counting: GridCursor = try cursor()
    while try counting.next(after: top) { count += 1 }
    let rows: GridCursor = try cursor()
    var left: Int = count - (options.footer ?? 0)
    while left > 0, try rows.next(), let span: ClosedRange<Int> = rows.span {
      guard rows.line > top else {
        above = span.lowerBound
        continue
      }
      if span.upperBound > used?.upperBound ?? -1 { widestRow = rows.line }
      used = min(span.lowerBound, used?.lowerBound ?? .max)...max(span.upperBound, used?.upperBound ?? 0)
      left -= 1
    }
    if case .names(let names) = options.header {
      guard used?.count ?? 0 <= names.count else {
        throw FormatError(
          "row \(widestRow) reaches across \(used?.count ?? 0) columns, but `header` has \(names.count.counted("name"))",
          hint: "give it a name for each, also for an empty column between them")
      }
      let start: Int = used.map { min($0.lowerBound, max(above, $0.upperBound + 1 - names.count)) } ?? above
      columns = Array(start..<start + names.count)
      name(names)
      let around: [SampleRow] = try sample(after: max(0, top - 4)).filter { $0.line <= top + 1 }
      rowAbove = around.last { $0.line <= top }
      warning = headings.movedName(in: around, unit: "row")
    } else {
      columns = used.map(Array.init) ?? []
      name(columns.map { _ in "" })
    }
    firstRows = columns.isEmpty ? [] : try sample(after: top)
  }

  private mutating func name(_ texts: [String]) {
    headings = Headings(texts, numbers: columns.map { $0 + 1 })
  }

  private static func heading(_ cell: Cell) -> String {
    cell.kind == .fault ? "" : String(utf8: cell.bytes).trimmed
  }

  /// It goes on past lines of prose, until it has enough rows of a table.
  private func sample(after skipped: Int) throws -> [SampleRow] {
    var found: [SampleRow] = []
    var tableRows: Int = 0
    let rows: GridCursor = try cursor()
    while tableRows < SampleRow.headSize, found.count < GridLayout.titleLimit, try rows.next(after: skipped) {
      found.append(rows.sample)
      if found[found.count - 1].filled > min(2, columns.count - 1) { tableRows += 1 }
    }
    return found
  }

  /// In CSV a short header over long rows is an error. In a grid it would pass, so such a row is never taken for one.
  private func titleRows(among rows: [SampleRow], key: [String]) -> Int {
    let widest: Int = rows.map(\.filled).max() ?? 0
    let found: Int = TitleSearch(rows: rows, key: key).header(ofWidth: columns.count) ?? 0
    let names: Set<[UInt8]> = Set(rows[found].cells.map(\.folded))
    if !key.isEmpty, key.allSatisfy({ names.contains($0.folded) }) { return found }
    if widest == 1, rows.count > 2, rows[1].isSetApart(from: rows[0]), !rows[1].hasNumber,
      !rows[2].isSetApart(from: rows[1])
    {
      return 1
    }
    return rows.indices.dropFirst(found).dropLast().first { rows[$0].filled * 2 > widest } ?? found
  }
}
