import Model
import OS

/// Stages one table's records as they come, one JSON object at a time.
package final class RecordStaging {
  private let options: ReadingOptions
  private let rows: StagedRows
  private let nesting: NestedValues
  private let parser: RecordParser

  /// Once omissions are noted: the properties, the index of each by its name, and the field for the notes.
  private var watched: (properties: [String], indexes: [[UInt8]: Int], field: Int)?
  private var lacking: Set<Int> = []

  package init(as given: ReadingOrder, workFolder: String, stop: StopSignal) throws {
    options = given.options
    rows = StagedRows(workFolder: workFolder, stop: stop, isOneOfMany: true)
    nesting = NestedValues(of: given.nested, beside: rows)
    var order: ReadingOrder = given
    order.probes += nesting.probes
    parser = try RecordParser(order: order, rows: rows)
  }

  package var count: Int { rows.count }

  /// Gives these fields columns even if no record has them.
  package func declare(_ names: [String]) throws {
    guard options.columns == nil, !options.flattens else { return }
    for name in names { _ = try rows.field(path: [name]) }
  }

  /// For the records that follow.
  package func noteOmissions(among properties: [String]) throws {
    guard watched == nil, !properties.isEmpty else { return }
    watched = (
      properties, Dictionary(properties.enumerated().map { (Array($1.utf8), $0) }) { first, _ in first },
      try rows.index(of: Field(identity: Omissions.identity, name: ""))
    )
  }

  /// In the rows that `finish` gave. Nil if there are none.
  package func omissions(in rows: StagedRows) -> Omissions? {
    guard let watched, !lacking.isEmpty,
      let field: Int = rows.fields.firstIndex(where: { $0.identity == Omissions.identity })
    else { return nil }
    return Omissions(field: field, properties: watched.properties, lacking: lacking)
  }

  /// The scanner stands at an object.
  @inline(__always) func add(_ scanner: inout JSONScanner) throws {
    if watched != nil { try noteOmissions(ofRecordAt: scanner) }
    try parser.parse(&scanner, depth: 0)
  }

  private func noteOmissions(ofRecordAt start: JSONScanner) throws {
    guard let watched else { return }
    var scanner: JSONScanner = start
    var lacks: [UInt8] = Array(repeating: 1, count: watched.properties.count)
    var isFirst: Bool = scanner.skip("{")
    while try scanner.hasMember(isFirst: isFirst) {
      isFirst = false
      if let index: Int = watched.indexes[JSONText.bytes(of: try scanner.name())] { lacks[index] = 0 }
      _ = try scanner.value(depth: 1)
    }
    lacking.formUnion(lacks.indices.lazy.filter { lacks[$0] == 1 })
    parser.note = lacks.contains(1) ? (watched.field, lacks) : nil
  }

  /// The records with these ordinals, with the job's `nulls` and dates applied. `times` are properties
  /// whose values may come as a database writes them.
  package func finish(keeping ranges: [Range<Int>], times: [String] = []) throws -> (
    rows: StagedRows, warnings: [Warning]
  ) {
    var respelling = Respelling(nulls: options.nulls, types: options.types)
    respelling.times = Set(options.columns?.filter { times.contains($0.path) }.map(\.name) ?? times)
    let all: StagedRows = try nesting.adding(to: respelling.apply(to: rows))
    guard ranges.reduce(0, { $0 + $1.count }) < all.count else { return (all, nesting.warnings) }
    let kept: StagedRows = try all.emptyCopy()
    let cursor: RowCursor = try all.cursor()
    for ordinal in ranges.joined() where try cursor.advance(to: ordinal) {
      try kept.add(cursor)
    }
    return (kept, nesting.warnings)
  }
}
