import Formats
import Model

/// The columns that a run writes, and what goes into each.
struct TableLayout {
  struct Column {
    let name: String
    let field: Int?
    let rule: ColumnRule

    /// Whether it holds the run's time, for `append`.
    let isTime: Bool
  }

  let columns: [Column]

  /// Indexes into `columns`.
  let key: [Int]

  var names: [String] { columns.map(\.name) }
  var nameList: String { names.map(\.quotedName).joined(separator: ", ") }
  var keyNames: [String] { key.map { columns[$0].name } }

  init(_ table: TableJob, map: ColumnMap, rows: StagedRows, schema: TableSchema, run: RunContext) throws {
    let names: [String] = map.entries.map(\.name)
    func index(of name: String) -> Int? { names.firstIndex { $0.folded == name.folded } }
    let present: [String] = map.entries.filter { $0.field != nil }.map { $0.name.excerpt() }
    let key: [Int] = try table.key.map { name in
      guard let index: Int = index(of: name), map.entries[index].field != nil || rows.count == 0 else {
        let nested: String? =
          name.contains(".") ? "to use a nested field, give it a name with `columns` or `flatten`" : nil
        throw Failure(
          .validate, .data,
          "the key `\(name)` is in no record, starting with record 1; their fields are \(present.listed())",
          hint: present.nearest(to: name).flatMap { nested == nil ? "did you mean `\($0)`?" : nil } ?? nested
            ?? "check `key` and `records`")
      }
      return index
    }
    var forced: [Int: ColumnType] = [:]
    for entry in table.types {
      if let index: Int = index(of: entry.column) {
        forced[index] = entry.type
      } else if rows.count > 0 {
        run.remark(
          "`types` names `\(entry.column)`, which no record has"
            + (present.nearest(to: entry.column).map { "; did you mean `\($0)`?" } ?? ""))
      }
    }

    let hasDecimalCommas: Bool = rows.fields.indices.contains {
      rows.kinds(ofField: $0).contains(.commaReal) && !rows.kinds(ofField: $0).contains(.plainText)
    }
    self.key = key
    columns = map.entries.enumerated().map { index, entry in
      let isTime: Bool = entry.identity == ColumnMap.timeIdentity
      let rule: ColumnRule = ColumnRule(
        kinds: isTime ? [.text] : entry.field.map(rows.kinds) ?? [], forced: isTime ? nil : forced[index],
        isKey: key.contains(index),
        stored: schema[entry.name]?.affinity, sourceHasDecimalCommas: hasDecimalCommas)
      return Column(name: entry.name, field: entry.field, rule: rule, isTime: isTime)
    }
    for column in columns where column.rule.isDecimalKey {
      run.remark(
        "the key `\(column.name.excerpt())` has decimals, so it is kept as text; set its `types` entry to text or integer to confirm or change that"
      )
    }
    let ambiguous: [String] = columns.filter { $0.rule.isAmbiguous && $0.rule.forced == nil }.map {
      "`\($0.name.excerpt())`"
    }
    if !ambiguous.isEmpty {
      run.remark(
        "\(ambiguous.listed()) stayed text: a comma or point in the numbers could mark decimals or thousands; set `decimal` to say which"
      )
    }
  }
}
