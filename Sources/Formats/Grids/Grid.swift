import Model

/// The cells of a sheet or of a page's table, by row and column, before anything says which are records.
/// They wait on disk. A row with nothing in it is left out.
final class Grid {
  /// A row's line is its number, from 1.
  let rows: StagedRows

  /// For each column up to the last that is used, its field in `rows`.
  private(set) var fields: [Int?] = []

  /// What the markup says, where there is any: the last row of the header, and the first of the footer.
  var lastHeaderRow: Int?
  var firstFooterRow: Int?

  /// Whether a cell that spans a row is in each of its columns.
  var repeatsSpans: Bool = false

  private let unpacking: Unpacking
  private var mark: Int = 0
  private var line: Int = 0
  private var rowSize: Int = 0
  private var uncountedSize: Int = 0

  /// A sheet has no more.
  static let widthLimit: Int = 16_384

  init(by unpacking: Unpacking) {
    self.unpacking = unpacking
    rows = StagedRows(workFolder: unpacking.workFolder, stop: unpacking.stop)
  }

  func beginRow(_ number: Int) {
    line = number
    rowSize = 0
    mark = rows.beginRow(line: number)
  }

  /// Columns count from 0.
  @inline(__always) func add(_ bytes: UnsafeBufferPointer<UInt8>, as kind: CellKind, at column: Int) throws {
    rowSize &+= bytes.count &+ 1
    guard rowSize <= Limits.recordBytes else {
      throw FormatError("row \(line) is larger than \(Limits.recordBytes.asByteSize)")
    }
    rows.add(bytes, as: kind, to: try (column < fields.count ? fields[column] : nil) ?? makeField(at: column))
  }

  func endRow() throws {
    guard rowSize > 0 else { return rows.abandonRow(mark) }
    try rows.endRow(mark)
    uncountedSize &+= rowSize
    guard uncountedSize > 1 << 14 else { return }
    try unpacking.count(uncountedSize, at: .cells)
    uncountedSize = 0
  }

  /// As a spreadsheet names it.
  static func letters(of column: Int) -> String {
    (column < 26 ? "" : letters(of: column / 26 - 1)) + String(utf8: [UInt8(65 + column % 26)])
  }

  private func makeField(at column: Int) throws -> Int {
    guard column < Grid.widthLimit else { throw FormatError.tooManyColumns }
    let field: Int = try rows.field(path: [String(column)])
    fields += repeatElement(nil, count: max(0, column + 1 - fields.count))
    fields[column] = field
    return field
  }
}

/// Walks through a grid's rows but those that `comment` leaves out, seeing some of its columns.
final class GridCursor {
  private let cursor: RowCursor
  private let fields: [Int?]
  private let comment: UInt8?
  private let repeatsSpans: Bool

  init(_ grid: Grid, columns: [Int], comment: UInt8?) throws {
    cursor = try grid.rows.cursor()
    fields = columns.map { $0 < grid.fields.count ? grid.fields[$0] : nil }
    repeatsSpans = grid.repeatsSpans
    self.comment = comment
  }

  var line: Int { cursor.line }
  var width: Int { fields.count }
  var cells: [Cell] { fields.indices.map { self[$0] } }

  /// The first and the last position that has something in it.
  var span: ClosedRange<Int>? {
    guard let first: Int = fields.indices.first(where: { self[$0].kind != .null }),
      let last: Int = fields.indices.last(where: { self[$0].kind != .null })
    else { return nil }
    return first...last
  }

  /// With one text that spans the row in its first cell alone, as a title or a note would be.
  var sample: SampleRow {
    let cells: [Cell] = cells
    let isSpan: Bool = repeatsSpans && cells.allSatisfy { $0.bytes.elementsEqual(cells[0].bytes) }
    return SampleRow(isSpan ? cells.prefix(1) + cells.dropFirst().map { _ in .null } : cells, line: line)
  }

  @inline(__always) subscript(position: Int) -> Cell { fields[position].map { cursor.cells[$0] } ?? .null }

  func next(after skipped: Int = 0) throws -> Bool {
    while try cursor.next() {
      guard line > skipped else { continue }
      if comment == nil || span.flatMap({ self[$0.lowerBound].bytes.first }) != comment { return true }
    }
    return false
  }
}
