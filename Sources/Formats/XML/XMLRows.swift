import Model

/// Turns XML records into staged rows.
final class XMLRows {
  private let rows: StagedRows
  private let fields: XMLFields
  private let classifier: PlainClassifier
  private let probes: [Probe]
  private let nameField: Int?
  private var indexes: [[UInt8]: Int] = [:]

  /// The paths that lead on to other fields.
  private var parents: Set<[UInt8]> = []

  init(order: ReadingOrder, fields: XMLFields, rows: StagedRows) throws {
    self.rows = rows
    self.fields = fields
    classifier = PlainClassifier(order.options, commasSeparate: true)
    probes = order.probes
    nameField = try order.options.nameColumn.map { try rows.index(of: .matchedName($0)) }
    for column in order.options.columns ?? [] { _ = try rows.field(path: [column.name]) }
  }

  func add(_ record: XMLReader.Record) throws {
    let entries = try fields.entries(of: record.value)
    var cells = try entries.map { (field: try field(at: $0.path), text: $0.text) }
    if let nameField { cells.append((nameField, record.wildName)) }
    for probe in probes { try show(record, to: probe, entries: entries) }
    let mark = rows.beginRow(line: record.line)
    for cell in cells {
      var text = cell.text ?? ""
      text.withUTF8 { rows.add($0, as: classifier.kind(of: $0), to: cell.field) }
    }
    try rows.endRow(mark)
  }

  /// A probe goes by a path, or by a column's name.
  private func show(_ record: XMLReader.Record, to probe: Probe, entries: [XMLFields.Entry]) throws {
    let found = try fields.value(at: FieldPath(probe.path), in: record.value)
    let entry = entries.first { $0.path.count > 1 && $0.path.joined(separator: "_") == probe.path }
    let isName = nameField.map { rows.fields[$0].name == probe.path } ?? false
    let own: String? = probe.wantsWhole ? found.map { $0.cellText ?? "" } : found?.ownText
    guard var text = isName ? record.wildName : own ?? entry?.text else { return }
    text.withUTF8 { probe.observe(Cell(kind: .text, bytes: $0), rows.count) }
  }

  private func field(at path: [String]) throws(FormatError) -> Int {
    let key = XMLRows.key(of: path[...])
    if let known = indexes[key] { return known }
    let index = try rows.field(path: path, name: String(path.joined(separator: "_").trimmingPrefix("@")))
    indexes[key] = index
    // An empty element needs no column of its own beside those of its namesakes' members.
    if parents.contains(key) { rows.requireValues(ofField: index) }
    for length in path.indices.dropFirst() {
      let parent = XMLRows.key(of: path.prefix(length))
      parents.insert(parent)
      if let field = indexes[parent] { rows.requireValues(ofField: field) }
    }
    return index
  }

  /// Bytes, since Swift takes names that differ only in their Unicode form for equal.
  private static func key(of path: ArraySlice<String>) -> [UInt8] { Array(path.joined(separator: "/").utf8) }
}
