import CGumbo
import Model

/// Lays a page's table out in a grid, with each cell in every place that it spans.
struct HTMLTable {
  /// A cell that reaches down from a row above.
  private struct Overhang {
    var text: [UInt8] = []
    var lastRow: Int = 0
  }

  let grid: Grid
  private let classifier: PlainClassifier
  private let hasBody: Bool
  private var overhangs: [Overhang] = []
  private var row: Int = 0

  /// Whether a row of data has come, after which none belongs to the header.
  private var isInBody: Bool = false

  /// Whether it begins with a row that has a heading only at its side, and so with a record.
  private(set) var startsWithRecord: Bool = false

  /// The first rows of the body that are one cell across several columns.
  private(set) var bannerRows: [Int] = []

  /// Whether the header so far leaves room for another row, by a span or a gap.
  private var isHeaderOpen: Bool = true

  /// HTML's own limit.
  private static let spanLimit: Int = 1000

  init(_ table: HTMLNode, options: ReadingOptions, by unpacking: Unpacking) throws {
    grid = Grid(by: unpacking)
    grid.repeatsSpans = true
    classifier = PlainClassifier(options, commasSeparate: true)
    let children: [HTMLNode] = table.children
    hasBody = children.contains { $0.tag == GUMBO_TAG_TBODY }
    // The first head is shown on top, and each foot below, wherever they stand.
    let head: Int? = children.firstIndex { $0.tag == GUMBO_TAG_THEAD }
    if let head { try add(children[head]) }
    for index in children.indices
    where index != head && [GUMBO_TAG_TBODY, GUMBO_TAG_THEAD].contains(children[index].tag) {
      try add(children[index])
    }
    for foot in children where foot.tag == GUMBO_TAG_TFOOT {
      grid.firstFooterRow = grid.firstFooterRow ?? row + 1
      try add(foot)
    }
    // With no row of data, nothing shows where a header that isn't in a head ends.
    if !isInBody, head == nil, grid.rows.count > 1 { grid.lastHeaderRow = nil }
  }

  private mutating func add(_ section: HTMLNode) throws {
    let rows: [HTMLNode] = section.children.filter { $0.tag == GUMBO_TAG_TR }
    let lastRow: Int = row + rows.count
    for node in rows {
      try grid.rows.stop.check()
      let cells: [(node: HTMLNode, text: [UInt8])] = node.children.filter {
        $0.tag == GUMBO_TAG_TD || $0.tag == GUMBO_TAG_TH
      }
      .map { ($0, HTMLText(of: $0).bytes) }
      row += 1
      if !isInBody { classify(cells.filter { !$0.text.isEmpty }.map(\.node), in: section) }
      try add(cells, lastRow: lastRow)
      let width: Int = overhangs.count { $0.lastRow >= row }
      if isInBody {
        if cells.count == 1, !cells[0].text.isEmpty, cells[0].node["colspan"] != nil, width > 1,
          overhangs.allSatisfy({ $0.lastRow < row || $0.text == cells[0].text }), bannerRows.count < 100
        {
          bannerRows.append(row)
        }
      } else if grid.lastHeaderRow == row {
        let filled: Int = cells.count { !$0.text.isEmpty }
        isHeaderOpen =
          filled == 1 || cells.count - filled > 1 || cells.count < width
          || overhangs.contains { $0.lastRow > row }
      }
    }
    if section.tag == GUMBO_TAG_THEAD, grid.lastHeaderRow != nil { isInBody = true }
  }

  private mutating func classify(_ filled: [HTMLNode], in section: HTMLNode) {
    guard !filled.isEmpty else { return }
    // Under a header, one heading alone is a section's, or that of a record with no values.
    let isLone: Bool =
      grid.lastHeaderRow != nil && filled.count == 1 && overhangs.allSatisfy { $0.lastRow < row }
    // A head that is never closed holds the records too.
    let isInHead: Bool = section.tag == GUMBO_TAG_THEAD && (hasBody || grid.lastHeaderRow == nil)
    if isInHead || !isLone && isHeaderOpen && filled.allSatisfy({ $0.tag == GUMBO_TAG_TH }) {
      grid.lastHeaderRow = row
    } else {
      isInBody = true
      startsWithRecord = grid.lastHeaderRow == nil && filled[0].tag == GUMBO_TAG_TH
    }
  }

  private mutating func add(_ cells: [(node: HTMLNode, text: [UInt8])], lastRow: Int) throws {
    func span(_ written: String?) -> Int? {
      written.flatMap { Int($0.trimmed.prefix(while: \.isNumber).prefix(9)) }
    }
    var column: Int = 0
    for cell in cells {
      while column < overhangs.count, overhangs[column].lastRow >= row { column += 1 }
      let width: Int = min(max(1, span(cell.node["colspan"]) ?? 1), HTMLTable.spanLimit)
      let height: Int = span(cell.node["rowspan"]) ?? 1
      guard column + width <= Limits.columns else { throw FormatError.tooManyColumns }
      overhangs += repeatElement(Overhang(), count: max(0, column + width - overhangs.count))
      for _ in 0..<width {
        overhangs[column] = Overhang(
          text: cell.text, lastRow: height == 0 ? lastRow : min(lastRow, row + height - 1))
        column += 1
      }
    }
    grid.beginRow(row)
    for (column, cell) in overhangs.enumerated() where cell.lastRow >= row && !cell.text.isEmpty {
      try cell.text.withUnsafeBufferPointer { try grid.add($0, as: classifier.kind(of: $0), at: column) }
    }
    try grid.endRow()
  }
}
