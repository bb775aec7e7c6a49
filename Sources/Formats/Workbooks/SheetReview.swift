import Model
import OS

/// Looks over a sheet that has been read for cells that don't hold what they seem to.
struct SheetReview {
  /// What is gathered of one column's texts, for as long as they may lead to a warning.
  private struct Texts {
    let field: Int

    /// Whether the column has real numbers or dates too.
    let isMixed: Bool
    var example: String?
    var areNumbers: Bool = true
    var areWhole: Bool = true
    var hasMarkers: Bool = false
    var lengths: Set<Int> = []
    var patterns: [(text: String, pattern: DatePattern)] = SheetReview.datePatterns.map {
      ($0, DatePattern($0))
    }

    var isOpen: Bool { areNumbers || !patterns.isEmpty || isMixed && example == nil }
  }

  private let reader: GridReader
  private let rows: StagedRows
  private let order: ReadingOrder

  private static let datePatterns: [String] = [
    "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%Y/%m/%d", "%d %b %Y", "%d-%b-%Y",
    "%b %d, %Y",
  ]

  /// The counts of days from 1954 to 2064.
  private static let likelyDays: ClosedRange<Double> = 20_000...60_000

  init(of reader: GridReader, rows: StagedRows, order: ReadingOrder) {
    self.reader = reader
    self.rows = rows
    self.order = order
  }

  /// `zeroFormulas` are those of a workbook that has never been calculated.
  func missingValues(zeroFormulas: [Int: ClosedRange<Int>]) -> [Warning] {
    let cure: String = "open the workbook in a spreadsheet program and save it"
    let faults: [Warning] = reader.faults.map { fault in
      let name: String = rows.fields[fault.field].name
      guard fault.text != SheetReader.unsaved else {
        return Warning(
          "\(fault.place) has a formula but no saved value, so `\(name.excerpt())` is NULL there; \(cure), or set \(setting("nulls", name, .array([])).asSettings) to accept that",
          topic: "error \(name)")
      }
      let known: [String] = order.options.nulls?.texts(in: name) ?? []
      let remedy: JSON = setting("nulls", name, (known + [fault.text]).json)
      return Warning(
        "\(fault.place) has the error \(fault.text.excerpt()), so `\(name.excerpt())` is NULL there; set \(remedy.asSettings) if that is to be expected",
        topic: "error \(name)", remedy: remedy)
    }
    return faults
      + reader.targets.compactMap { target in
        let name: String = rows.fields[target.field].name
        guard !isTyped(name), let lines: ClosedRange<Int> = reader.lines,
          zeroFormulas[reader.layout.columns[target.cell]]?.overlaps(lines) == true
        else { return nil }
        return Warning(
          "the formulas in `\(name.excerpt())` all give 0, as in a workbook that was never calculated; \(cure), or set its `types` entry to accept that",
          topic: "error \(name)")
      }
  }

  /// Numbers and dates that were saved as text, and dates that have lost their format.
  func doubtfulTypes() throws -> [Warning] {
    let open: [Int] = rows.fields.indices.filter { !isTyped(rows.fields[$0].name) }
    var columns: [Texts] = open.filter { rows.kinds(ofField: $0).contains(.text) }.map {
      Texts(field: $0, isMixed: rows.kinds(ofField: $0).containsAny(of: KindSet.typedNumbers.union([.date])))
    }
    var days: [Int] = open.filter { field in
      let words = rows.fields[field].name.lowercased().split { !$0.isLetter }
      return words.contains { ["date", "day", "datum"].contains($0) }
        && rows.kinds(ofField: field).containsAny(of: .typedNumbers)
        && !rows.kinds(ofField: field).contains(.text)
    }
    let classifier = PlainClassifier(order.options, commasSeparate: false)
    let cursor: RowCursor = try rows.cursor()
    while columns.contains(where: \.isOpen) || !days.isEmpty, try cursor.next() {
      for index in columns.indices where columns[index].isOpen {
        if case let cell = cursor.cells[columns[index].field], cell.kind == .text {
          note(cell.bytes.unpadded, in: &columns[index], by: classifier)
        }
      }
      days.removeAll { field in
        let cell: Cell = cursor.cells[field]
        return KindSet.typedNumbers.contains(cell.kind)
          && !SheetReview.likelyDays.contains(Numbers.real(cell.bytes))
      }
    }
    return columns.compactMap(warning)
      + days.map { rows.fields[$0].name }.map {
        Warning(
          "`\($0.excerpt())` has numbers that look like dates with no date format, and they were stored as numbers; give the cells that format, or set its `types` entry to real",
          topic: "types \($0)")
      }
  }

  private func note(
    _ bytes: UnsafeBufferPointer<UInt8>, in texts: inout Texts, by classifier: PlainClassifier
  ) {
    let text = String(utf8: bytes)
    guard order.options.nulls?.texts(in: rows.fields[texts.field].name)?.contains(text) != true else {
      return
    }
    // `ValueReview` speaks of these, and no type fits until they are settled.
    guard !MissingValue.isMarker(text) else {
      texts.hasMarkers = true
      return
    }
    let kind: CellKind = classifier.kind(of: bytes)
    texts.areNumbers = texts.areNumbers && (KindSet.plainNumbers.contains(kind) || kind == .otherGroups)
    texts.areWhole = texts.areWhole && (kind == .plainInteger || kind == .plainWideInteger)
    if texts.areWhole { texts.lengths.insert(bytes.count) }
    texts.patterns.removeAll { $0.pattern.read(text) == nil }
    if texts.example == nil, text.contains(where: \.isNumber) { texts.example = text }
  }

  private func warning(about texts: Texts) -> Warning? {
    let name: String = rows.fields[texts.field].name
    guard let example: String = texts.example?.excerpt(40).json.text else { return nil }
    func warning(_ trouble: String, set type: String, isSure: Bool) -> Warning {
      let remedy: JSON = setting("types", name, type.json)
      return Warning(
        "`\(name.excerpt())` has \(trouble); set \(remedy.asSettings)\(type == "text" ? " to make all of it text" : " to read them, or make it text there")",
        topic: "types \(name)", remedy: isSure && !texts.hasMarkers ? remedy : .null)
    }
    let kinds: KindSet = rows.kinds(ofField: texts.field)
    if let pattern: String = texts.patterns.first?.text {
      return warning(
        "dates that were saved as text, such as \(example), so it doesn't sort by date",
        set: "date \(pattern)",
        isSure: texts.patterns.count == 1 && !kinds.containsAny(of: .typedNumbers))
    }
    guard texts.areNumbers, !kinds.contains(.date) else {
      return texts.isMixed
        ? warning(
          "text such as \(example) among its \(kinds.contains(.date) ? "dates" : "numbers")", set: "text",
          isSure: false) : nil
    }
    // Whole numbers of one length are codes, or sort as numbers do.
    let areCodes: Bool =
      order.key.contains { $0.folded == name.folded } && !texts.areWhole
      || texts.areWhole && texts.lengths.count == 1
    guard texts.isMixed || !areCodes else { return nil }
    return warning(
      "numbers that were saved as text, such as \(example), so it doesn't sort or compare as numbers",
      set: texts.areWhole && !kinds.contains(.real) ? "integer" : "real", isSure: texts.isMixed)
  }

  private func isTyped(_ name: String) -> Bool {
    order.options.types.contains { $0.column.folded == name.folded }
  }

  private func setting(_ key: String, _ column: String, _ value: JSON) -> JSON {
    .object([JSON.Member(key, .object([JSON.Member(column, value)]))])
  }
}
