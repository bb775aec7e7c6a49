import Status

/// Rows of text in aligned columns.
struct Grid {
  struct Column {
    let title: String
    var isNumeric: Bool = false

    /// How narrow it may be cut to fit the terminal. Nil is not at all.
    var shrinksTo: Int?

    /// For the last column: what doesn't fit goes on more lines, rather than being cut.
    var wraps: Bool = false
  }

  let columns: [Column]
  var rows: [[Text]] = []

  /// The headings come first, if there are any. Without a width, nothing is cut.
  func lines(width: Int?) -> [Text] {
    let hasHeadings: Bool = columns.contains { !$0.title.isEmpty }
    let all: [[Text]] = (hasHeadings ? [columns.map { Text($0.title, .dim) }] : []) + rows
    var widths: [Int] = columns.indices.map { index in all.map { $0[index].width }.max() ?? 0 }
    var excess: Int = width.map { widths.reduce(2 * (columns.count - 1), +) - $0 } ?? 0
    while excess > 0,
      let widest: Int = columns.indices.filter({ widths[$0] > columns[$0].shrinksTo ?? .max }).max(by: {
        widths[$0] < widths[$1]
      })
    {
      widths[widest] -= 1
      excess -= 1
    }
    let wrapped: [[Text]] = all.flatMap { row -> [[Text]] in
      guard columns.last?.wraps == true, let room: Int = widths.last, let last: Text = row.last,
        last.width > room
      else { return [row] }
      return last.wrapped(to: room).enumerated().map { index, part in
        row.dropLast().map { index == 0 ? $0 : "" } + [part]
      }
    }
    return wrapped.map { row in
      let line: Text = columns.indices.reduce("") { line, index in
        line + (index == 0 ? "" : "  ")
          + row[index].truncated(to: widths[index]).padded(
            to: widths[index], onLeft: columns[index].isNumeric)
      }
      return width.map(line.truncated) ?? line
    }
  }

  /// Labels and values, leaving out those with no value.
  static func facts(_ facts: [(label: String, value: Text?)], indent: String = "", width: Int? = nil)
    -> [Text]
  {
    let rows: [[Text]] = facts.compactMap { fact in fact.value.map { [Text(indent + fact.label, .dim), $0] } }
    return Grid(columns: [Column(title: ""), Column(title: "", shrinksTo: 20, wraps: true)], rows: rows)
      .lines(width: width)
  }
}
