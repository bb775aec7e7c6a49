import Formats
import Model

/// Tells a source's records from an error message that was sent as data, which must not replace rows
/// or blank them. Finding that out for each source blames the right one.
struct FieldCheck {
  let plan: TablePlan
  let reader: PayloadReader
  let job: String

  func check(_ read: TableRead) throws(Failure) {
    guard let rows: StagedRows = read.rows else { return }
    // A line of text passes for a CSV header with no rows under it.
    if rows.count > 0 || reader[read.shape?.format]?.hasHeader == true {
      try checkFields(of: rows, shape: read.shape)
    }
    if rows.count > 0, plan.table.hasManySources { try checkKey(in: rows) }
  }

  static func check(_ page: StagedRows, asPage number: Int, after earlier: StagedRows?) throws(Failure) {
    guard let earlier, earlier.count > 0, page.count > 0, !page.fields.isEmpty else { return }
    let usual: Set<Field.Identity> = Set(earlier.fields.map(\.identity)).subtracting([.source])
    guard !page.fields.contains(where: { usual.contains($0.identity) }) else { return }
    throw Failure(
      .validate, .data,
      "page \(number) has none of the fields of those before it, only \(page.fields.map { $0.name.excerpt() }.listed())",
      hint: "it may be an error message; if not, name the fields in `columns`")
  }

  private func checkFields(of rows: StagedRows, shape: Shape?) throws(Failure) {
    // Under `columns` a field is there whether or not a record has it. Only a lone record that has
    // none is suspect, since an error message seldom comes as a list.
    let isDoubted: Bool = plan.table.reading.columns != nil && shape?.isListed == false
    let present: [Field] = rows.fields.indices.filter { !isDoubted || rows.kinds(ofField: $0) != [] }.map {
      rows.fields[$0]
    }.filter { !$0.identity.isNested && $0.identity != .source }
    // A first list of records may well differ from the envelope that was taken for one.
    guard !(plan.isShapeOpen && shape?.isListed == true), !plan.usualFields.isEmpty, !rows.fields.isEmpty,
      !present.contains(where: { plan.usualFields.contains($0.identity) })
    else { return }
    let key: String = plan.ownKey.first.map { ", not even the key `\($0)` in record 1" } ?? ""
    let others: String = present.isEmpty ? "" : "\(key), only \(present.map { $0.name.excerpt() }.listed())"
    throw Failure(
      .validate, .data, "the reply has none of the table's fields" + others,
      hint:
        "it may be an error message; if the source has changed for good, run `freshet sync \(job.quotedForShell) --allow-delete`"
    )
  }

  private func checkKey(in rows: StagedRows) throws(Failure) {
    let names: Set<[UInt8]> = Set(rows.fields.filter { !$0.identity.isNested }.map(\.name.folded))
    // A name such as `id_2` is given only when the columns are.
    func isNumbered(_ name: String) -> Bool {
      name.split(separator: "_").dropFirst().last?.allSatisfy(\.isNumber) == true
    }
    guard let missing: String = plan.ownKey.first(where: { !names.contains($0.folded) && !isNumbered($0) })
    else { return }
    throw Failure(
      .validate, .data,
      "the key `\(missing)` is in no record; their fields are \(rows.fields.map { $0.name.excerpt() }.listed())",
      hint: "check `key` and `records`")
  }
}
