import Formats
import Model
import OS
import Running

/// What one payload gave for one table.
struct TablePage {
  var rows: StagedRows
  var reading: Reading

  /// The number of rows before each match of a `member` pattern.
  var memberStarts: [(start: Int, name: String)] = []
}

/// Reads one table out of a payload, or out of the members of it that the table names.
struct TableReading {
  let table: TableJob

  /// The part's name.
  let source: String
  let reader: PayloadReader
  let run: RunContext

  func read(_ payload: Payload, holding contents: Contents, as order: ReadingOrder, mayBeEmpty: Bool) throws
    -> TablePage
  {
    let member: String? = table.reading.member
    guard payload.body.size > 0, table.filter == nil || member != nil else {
      return try read(payload, as: order, mayBeEmpty: mayBeEmpty)
    }
    let members: [Payload] = try run.stage(.validate) { try contents.payloads(of: member) }
    guard table.readsManyMembers else {
      return try read(members[0], as: order, mayBeEmpty: mayBeEmpty && members[0].member == nil)
    }
    return try run.stage(.validate) { try combine(members, as: order) }
  }

  private func read(_ payload: Payload, as given: ReadingOrder, mayBeEmpty: Bool) throws -> TablePage {
    var order: ReadingOrder = given
    order.likelyListNames.append(payload.likelyListName)
    do {
      let (rows, reading) = try PayloadValidation(table: table, reader: reader, run: run).read(
        payload, as: order, mayBeEmpty: mayBeEmpty)
      return TablePage(rows: rows, reading: reading)
    } catch var failure as Failure {
      if let member: String = payload.member {
        failure.message = "\(member.excerpt(200)): \(failure.message)"
      }
      throw failure
    }
  }

  private func combine(_ members: [Payload], as given: ReadingOrder) throws -> TablePage {
    var order: ReadingOrder = given
    order.isOneOfMany = true
    var all = TablePage(rows: run.makeRows(), reading: Reading())
    var siblings = SiblingComparison()
    for payload in members {
      let name: String = payload.member ?? payload.name
      let one: TablePage = try read(payload, as: order, mayBeEmpty: false)
      if all.memberStarts.isEmpty { all.reading.envelope = one.reading.envelope }
      all.reading.shape = all.reading.shape ?? one.reading.shape
      let doubt: Warning? = try siblings.compare(
        SiblingComparison.fields(of: one.rows), of: name,
        hasHeader: reader[one.reading.shape?.format]?.hasHeader == true)
      all.reading.warnings.include(one.reading.warnings.map { $0.placed(in: name.excerpt(200)) })
      all.reading.warnings.include(
        [doubt].compactMap { $0 }
          + siblings.compare(layout: one.reading.shape, of: name, footer: table.reading.footer))
      all.memberStarts.append((all.rows.count, name))
      try all.rows.absorb(one.rows) { rows in
        guard let column: String = table.sourceColumn else { return [] }
        let origin: String = source + TableJob.memberMark + name
        return [(try rows.index(of: Field(identity: .source, name: column)), .text, Array(origin.utf8))]
      }
    }
    return all
  }
}

extension TableJob {
  /// In `source_column`, what stands between an archive and the name of its member.
  package static let memberMark: String = "!/"

  package var readsManyMembers: Bool { reading.member.map(FilePattern.hasWildcard) == true }
}
