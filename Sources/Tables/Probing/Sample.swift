import Formats
import Model
import Running

/// One payload, read as a job with these keys would read it.
struct Sample {
  let rows: StagedRows
  let reading: Reading

  let valueWarnings: [Warning]

  /// The lists that it is `keeping` are for `init(childrenIn:)`.
  init(
    _ payload: Payload, as options: ReadingOptions, keeping lists: [NestedList] = [], reader: PayloadReader,
    in run: RunContext
  ) throws {
    var order = ReadingOrder(options: options)
    order.interest = PagingName.interest
    order.envelopePaths = ["primary_keys"]
    order.likelyListNames = [payload.likelyListName]
    order.nested = lists
    order.unpacking = run.makeUnpacking()
    let (rows, reading) = try reader.read(payload, as: order, into: run.makeRows(), until: run.stop)
    try self.init(rows, reading: reading, options: options)
  }

  /// Each row has its parent's number for a line.
  init(
    childrenIn list: NestedList, of parents: Sample, as options: ReadingOptions, reader: PayloadReader,
    in run: RunContext
  ) throws {
    let records = ChildRecords(
      in: list, as: ReadingOrder(options: options), workFolder: run.environment.workFolder, stop: run.stop)
    let cursor: RowCursor = try parents.rows.cursor()
    if let field: Int = parents.rows.fields.firstIndex(where: \.identity.isNested) {
      while try cursor.next() { try records.add(cursor.cells[field], ofParent: cursor.ordinal) }
    }
    let (rows, _) = try records.read(from: reader[parents.reading.shape?.format], parentKey: []) { _ in [] }
    var reading = Reading()
    reading.warnings = parents.reading.warnings.filter { $0.topic == "pages \(list.table)" }
    reading.shape = parents.reading.shape.map { Shape(format: $0.format) }
    try self.init(rows, reading: reading, options: options)
  }

  private init(_ rows: StagedRows, reading: Reading, options: ReadingOptions) throws {
    self.reading = reading
    let notation = Notation(of: rows, options: options, remembered: nil)
    let columns: [TableLayout.Column] = rows.fields.enumerated().map { index, field in
      let forced: ColumnType? = options.types.first { $0.column == field.name }?.type
      let rule = ColumnRule(
        kinds: rows.kinds(ofField: index), forced: forced, isKey: false, stored: nil, notation: notation)
      return TableLayout.Column(name: field.name, field: index, rule: rule)
    }
    self.rows = rows
    valueWarnings = try ValueReview(rows: rows, columns: columns, nulls: options.nulls, hasStrayRows: false)
      .warnings()
  }

  /// Those that a run would give.
  var warnings: [Warning] { reading.warnings + valueWarnings }

  func firstRows(_ limit: Int) throws -> [[String]] {
    let cursor: RowCursor = try rows.cursor()
    var found: [[String]] = []
    while found.count < limit, try cursor.next() {
      found.append(cursor.cells.map { String(utf8: $0.bytes.prefix(2000)) })
    }
    return found
  }

  func lastValue(of column: String) throws -> JSON.Member? {
    let cursor: RowCursor = try rows.cursor()
    guard let field: Int = rows.fields.firstIndex(where: { $0.name == column }), rows.count > 0,
      try cursor.advance(to: rows.count - 1)
    else { return nil }
    return JSON.Member(column, cursor.cells[field].json)
  }
}
