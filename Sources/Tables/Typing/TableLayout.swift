import Formats
import Model

/// A column that freshet keeps, and the field that fills it.
package struct MappedColumn {
  package var identity: Field.Identity
  package let name: String

  /// Its index in the staged rows. Nil if none of this run's records has the field.
  package var field: Int?

  package init(identity: Field.Identity, name: String, field: Int? = nil) {
    self.identity = identity
    self.name = name
    self.field = field
  }
}

/// The columns that a run writes, and what goes into each.
package struct TableLayout {
  package struct Column {
    package let name: String
    let field: Int?
    package let rule: ColumnRule

    /// Whether it holds the run's time, for `append`.
    package internal(set) var isTime: Bool = false

    /// Whether it is declared to hold numbers.
    var wasNumeric: Bool = false
  }

  package let columns: [Column]

  /// Indexes into `columns`.
  package let key: [Int]

  /// The names in the job's keys that are no column's.
  package let unknownNames: [(key: String, column: String, warning: Warning)]

  package var names: [String] { columns.map(\.name) }
  package var keyNames: [String] { key.map { columns[$0].name } }

  /// `affinity` gives that of a column which is there already.
  package init(
    _ table: TableJob, mapped: [MappedColumn], rows: StagedRows, notation: Notation,
    affinity: (String) -> Affinity?
  ) throws {
    let names: [String] = mapped.map(\.name)
    func index(of name: String) -> Int? { names.firstIndex { $0.folded == name.folded } }
    let present: [String] = mapped.filter { $0.field != nil }.map { $0.name.excerpt() }
    let key: [Int] = try table.key.map { name in
      guard let index: Int = index(of: name), mapped[index].field != nil || rows.count == 0 else {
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
    self.key = key
    columns = mapped.enumerated().map { index, entry in
      let isTime: Bool = entry.identity == .runTime
      let forced: ForcedType? =
        isTime ? nil : table.reading.types.last { $0.column.folded == entry.name.folded }
      let stored: Affinity? = affinity(entry.name)
      var rule = ColumnRule(
        kinds: isTime ? [.text] : entry.field.map(rows.kinds) ?? [], forced: forced?.type,
        isDate: forced?.datePattern != nil && entry.identity.isPath, isKey: key.contains(index),
        stored: stored, notation: notation)
      rule.isFromDatabase = table.tap != nil || table.query != nil
      return Column(
        name: entry.name, field: entry.field, rule: rule, isTime: isTime,
        wasNumeric: stored == .integer || stored == .real)
    }
    var named: [(key: String, column: String)] = table.reading.types.map { ("types", $0.column) }
    if case .byColumn(let lists) = table.reading.nulls { named += lists.keys.sorted().map { ("nulls", $0) } }
    unknownNames = named.filter { rows.count > 0 && index(of: $0.column) == nil }.map { key, column in
      let guess: String = present.nearest(to: column).map { "; did you mean `\($0)`?" } ?? ""
      return (
        key, column,
        Warning(
          "`\(key)` names `\(column)`, which no record has\(guess)", topic: "\(key) \(column)", about: .read)
      )
    }
  }
}
