import Model

/// Looks over a file or a sheet that has been read for rows that may be no records. It changes nothing:
/// each warning names the key that would.
struct LayoutReview {
  /// What its reader has seen of a table.
  struct Seen {
    /// What a message calls a row.
    let unit: String
    let headings: [String]

    /// The last one that `skip` leaves out, where the job names the columns.
    let rowAbove: SampleRow?

    /// From the header on.
    let firstRows: ArraySlice<SampleRow>

    /// With those that `footer` left out.
    let lastRows: [SampleRow]

    /// The first line of each kind.
    let repeatedHeader: Int?
    let note: Int?
  }

  private let seen: Seen
  private let options: ReadingOptions
  private let header: SampleRow?

  /// The first rows under the header.
  private let head: ArraySlice<SampleRow>

  /// The last rows that look like no records, from the end up.
  private var footerRows: [SampleRow] = []

  private static let totalWords: Set<String> = [
    "total", "totals", "subtotal", "sum", "totale", "totaal", "totalt", "gesamt", "insgesamt", "summe", "合計",
    "合计",
  ]

  init(of seen: Seen, options: ReadingOptions) {
    self.seen = seen
    self.options = options
    let rows: ArraySlice<SampleRow> = seen.firstRows.prefix(SampleRow.headSize)
    header = options.hasHeaderRow ? rows.first : nil
    head = rows.dropFirst(header == nil ? 0 : 1)
    if width > 1, options.footer != 0 { footerRows = footerRows(in: seen.lastRows) }
  }

  private var width: Int { seen.headings.count }

  /// The first row is never taken for a footer, so a table with no records shows nothing of its end.
  func warnings(after known: Shape?, hasRecords: Bool) -> [Warning] {
    let isHeaderOpen: Bool = options.header == nil && options.skip == nil
    return [
      isHeaderOpen ? missingHeader ?? secondHeader ?? possibleTitle : nil,
      options.header == nil ? repeatedHeader : nil,
      options.comment == nil ? note : nil, changedTop(from: known?.rowAbove),
      hasRecords ? nil : droppedRecord,
      options.footer == nil ? footer : changedFooter(from: hasRecords ? known?.footerRows : nil),
    ].compactMap { $0 }
  }

  func shape(as format: Format, after known: Shape?, hasRecords: Bool) -> Shape {
    var shape = Shape(format: format)
    shape.rowAbove = outlineAbove.map { known?.rowAbove ?? $0 }
    if options.footer ?? 0 > 0 {
      shape.footerRows = known?.footerRows ?? (hasRecords ? footerRows.count : nil)
    }
    return shape
  }

  private var outlineAbove: String? {
    guard case .names = options.header, options.skip ?? 0 > 0 else { return nil }
    return seen.rowAbove?.outline(inTableOf: width) ?? ""
  }

  /// Both `skip` and the job's names go by position, so nothing else would show that rows or columns have moved.
  private func changedTop(from usual: String?) -> Warning? {
    guard let usual, let outline: String = outlineAbove, outline != usual else { return nil }
    func shown(_ outline: String) -> String { outline.isEmpty ? "a title" : "`\(outline.excerpt(80))`" }
    return Warning(
      "the last \(seen.unit) that `skip` leaves out was like \(shown(usual)) and is now like \(shown(outline)), so a record may be lost or columns swapped; check the source, and set `skip` or `header` anew",
      topic: "header")
  }

  /// Where `footer` has left nothing.
  private var droppedRecord: Warning? {
    guard options.footer ?? 0 > 0, width > 1,
      let row: SampleRow = head.first(where: { $0.filled == width && $0.hasNumber && !isTotal($0) })
    else { return nil }
    return Warning(
      "\(seen.unit) \(row.line) looks like a record, but `footer` left it out; leave totals out with `where` instead",
      topic: "footer")
  }

  /// Years or other rising numbers are the usual headings of a wide table.
  private var missingHeader: Warning? {
    guard let header, header.hasNumber else { return nil }
    let columns: [Int] = (head.isEmpty ? Array(header.cells.indices) : head.numericColumns).filter {
      header.hasNumber(at: $0) || header.hasWords(at: $0)
    }
    let numbers: [Int] = columns.filter(header.hasNumber).compactMap { Int(header.cells[$0]) }
    func isYear(_ number: Int?) -> Bool { (1800...2200).contains(number ?? 0) }
    let areYears: Bool =
      numbers.allSatisfy(isYear) && !head.allSatisfy { $0.cells.contains { isYear(Int($0)) } }
    let steps: Set<Int> = Set(zip(numbers, numbers.dropFirst()).map { $1 &- $0 })
    let isSeries: Bool =
      numbers.count == columns.count && (areYears || (numbers.count > 2 && steps.count == 1 && steps != [0]))
    guard !isSeries, !columns.isEmpty, columns.allSatisfy(header.hasNumber) else { return nil }
    return Warning(
      "\(seen.unit) \(header.line) was taken for the header, but looks like a record; set `header: false` or a list of names if it is one, else `header: true`",
      topic: "header", remedy: JSON(["header": false]))
  }

  /// A row of units or of more headings, or a header with a block of other rows above it.
  private var secondHeader: Warning? {
    guard let header, width > 1 else { return nil }
    for (index, row) in zip(head.indices, head).dropLast() where !row.hasNumber && row.cells != header.cells {
      let isFirst: Bool = index == head.startIndex
      guard isFirst || (row.isSetApart(from: head[index - 1]) && row.isAllNames(of: width)) else { continue }
      let below: ArraySlice<SampleRow> = head[(index + 1)...]
      let columns: [Int] = below.numericColumns.filter { column in
        below.count { $0.hasWords(at: column) } * 10 <= below.count
      }
      let fillsGaps: Bool = zip(header.cells, row.cells).count { $0.isEmpty && !$1.isEmpty } > 1
      let named: Int = columns.count(where: row.hasWords)
      let areNames: Bool = named * 2 >= columns.count || (named > 0 && row.cells[0].isEmpty)
      guard areNames && !columns.isEmpty || fillsGaps, isFirst || !below[index + 1].isSetApart(from: row)
      else {
        continue
      }
      guard isFirst else {
        return Warning(
          "\(seen.unit) \(row.line) looks like the header of another table; set `skip: \(row.line - 1)` to start there, or `skip: \(header.line - 1)` to keep it as a record",
          topic: "header")
      }
      let names: [String] = zip(seen.headings, row.cells + repeatElement("", count: width)).map {
        $0.isEmpty ? $1 : $0
      }
      let areUsable: Bool = !names.contains("") && Set(names.map(\.folded)).count == names.count
      return Warning(
        "\(seen.unit) \(row.line) looks like units or a second header, but was stored as a record; to leave it out, set `skip: \(row.lastLine)` and give `header` the names, else set `header: true`",
        topic: "header", remedy: areUsable ? JSON(["skip": row.lastLine, "header": names]) : .null)
    }
    return nil
  }

  /// In a table of words alone, nothing shows which row holds the names.
  private var possibleTitle: Warning? {
    guard let header, header.isProse, let first: SampleRow = head.first, head.count > 1,
      first.isAllNames(of: width),
      !first.isProse, first.isSetApart(from: header)
    else { return nil }
    return Warning(
      "\(seen.unit) \(header.line) was taken for the header, but may be a title; set `skip: \(first.line - 1)` if it is one, else `skip: \(header.line - 1)`",
      topic: "header")
  }

  private var repeatedHeader: Warning? {
    seen.repeatedHeader.map {
      Warning(
        "\(seen.unit) \($0) repeats the header, as in files that were joined, and was stored as a record; set `header: true` to leave such lines out",
        topic: "repeated header", remedy: JSON(["header": true]))
    }
  }

  private var note: Warning? {
    seen.note.map {
      Warning(
        "\(seen.unit) \($0) looks like a note, but was stored as a record; set `comment: \"#\"` to leave such lines out, or `comment: none`",
        topic: "comment", remedy: JSON(["comment": "#"]))
    }
  }

  private func footerRows(in tail: [SampleRow]) -> [SampleRow] {
    let isNoteWarnedOf: Bool = options.comment == nil && seen.note != nil
    return tail.indices.dropFirst().reversed().prefix {
      isFooter(tail[$0], under: tail[..<$0]) && !(isNoteWarnedOf && tail[$0].cells[0].hasPrefix("#"))
    }.map { tail[$0] }
  }

  /// `footer` goes by count, so it drops a record when the total goes, and stores the total when a note comes.
  private func changedFooter(from usual: Int?) -> Warning? {
    guard let usual, let chosen: Int = options.footer, footerRows.count != usual, footerRows.count != chosen
    else { return nil }
    return Warning(
      "the last rows that look like a total or a note were \(usual) and are now \(footerRows.count), so `footer: \(chosen)` may \(footerRows.count < usual ? "drop a record" : "store one"); check the source and set `footer` anew",
      topic: "footer")
  }

  private var footer: Warning? {
    let rows: [SampleRow] = footerRows
    guard let first: SampleRow = rows.last, rows.count < SampleRow.tailSize / 2 else { return nil }
    // Such as the film Total Recall.
    let mayBeRecord: Bool =
      isTotal(first) && !label(of: first).allSatisfy { $0 == "grand" || LayoutReview.totalWords.contains($0) }
      && !isLabelled(first, under: head.filter { $0.line < first.line })
    let (subject, was) =
      rows.count == 1
      ? ("\(seen.unit) \(first.line)", "was")
      : ("the \(rows.count) rows from \(seen.unit) \(first.line) on", "were")
    return Warning(
      "\(subject) (`\(first.cells.filter { !$0.isEmpty }.joined(separator: " ").excerpt(40))`) may be a total, a note or an error, but \(was) stored; set `footer: \(rows.count)` to leave that out, or `footer: 0` to keep it",
      topic: "footer", remedy: mayBeRecord ? .null : JSON(["footer": rows.count]))
  }

  private func isFooter(_ row: SampleRow, under above: ArraySlice<SampleRow>) -> Bool {
    let earlier: [SampleRow] = head.filter { $0.line < above[above.startIndex].line } + above
    let records: [SampleRow] = earlier.filter { $0.filled > 1 && !isTotal($0) }
    // Where totals come all through the table, they are part of it.
    if isTotal(row) {
      return earlier.prefix { $0.line <= records.last?.line ?? 0 }.allSatisfy { !isTotal($0) }
    }
    guard let last: SampleRow = records.last else { return false }
    guard !isLabelled(row, under: records) else { return true }
    guard row.filled == 1, row.hasWords(at: 0), row.cells[0].contains(where: \.isLetter),
      earlier.allSatisfy({ $0.filled > 1 || $0.line > last.line })
    else {
      return row.cells[0].isEmpty && row.hasNumber && isSum(row, of: records)
    }
    return row.cells.count < width || row.cells[0].contains(":")
      || row.cells[0].split(separator: " ").count > 2
      || row.isSetApart(from: last)
  }

  /// Whether it begins with words where the records have numbers.
  private func isLabelled(_ row: SampleRow, under records: [SampleRow]) -> Bool {
    guard let column: Int = row.cells.firstIndex(where: { !$0.isEmpty }), case let text = row.cells[column]
    else {
      return false
    }
    return row.hasWords(at: column) && records.last?.hasNumber(at: column) == true
      && (text.contains(" ") || !text.contains(where: \.isNumber))
      && options.nulls?.texts(in: column < width ? seen.headings[column] : "")?.contains(text) != true
      && !records.contains { $0.hasWords(at: column) }
  }

  private func label(of row: SampleRow) -> [String] {
    row.cells.first { !$0.isEmpty }?.lowercased().split { !$0.isLetter }.map(String.init) ?? []
  }

  private func isTotal(_ row: SampleRow) -> Bool {
    let words: [String] = label(of: row)
    return row.hasNumber && words.count <= 3
      && words.prefix(2).contains(where: LayoutReview.totalWords.contains)
  }

  /// A row with numbers and no label, where every other row has its first cell.
  private func isSum(_ row: SampleRow, of records: [SampleRow]) -> Bool {
    records.count > 1 && !row.cells.indices.contains(where: row.hasWords)
      && !records.contains { $0.cells[0].isEmpty }
  }

}
