import Formats
import Model
import Running

/// What of a table is the job's to write.
extension TableWrite {
  func checkOwnership() throws {
    guard let previous, !stored.columnNames.isEmpty else { return }
    // A copy of the config with the very same job, as in a new release's folder, does no harm.
    let rival: String? = isEdited ? stored.claim?.rival(stored: previous.config) : nil
    if previous.job != state.job || rival != nil {
      try deletionGuard.refuse(
        "the table `\(table.table)` belongs to the job `\(previous.job)`\(rival.map { " of \($0)" } ?? ""), and this run would take it over",
        orElse: "choose another `table`")
    }
    guard previous.rowIdentity != state.rowIdentity else { return }
    if try !stored.isEmpty() {
      func describe(_ identity: String) -> String {
        identity == "append" ? "`append`" : identity == "[]" ? "no key" : "the key \(identity)"
      }
      try deletionGuard.refuse(
        "the table `\(table.table)` was filled with \(describe(previous.rowIdentity)), but the job now has \(describe(state.rowIdentity)), so rows could be lost",
        orElse: "undo the edit")
    }
    try stored.dropKey()
  }

  func mapColumns() throws {
    let rows: StagedRows = load.rows
    if let lost: String = table.key.first(where: { map.lostNames.contains($0.folded) }), try !stored.isEmpty()
    {
      try deletionGuard.refuse(
        "the key's column `\(lost)` is gone from `\(table.table)`, so this run would replace every row",
        orElse: "give the column its name back")
      state.isAdopted = false
    }
    map.release { $0.identity == .runTime && $0.name.folded != table.appendColumn?.folded }
    let newFields: [Int] = map.match(rows)
    var wanted: [(identity: Field.Identity, name: String, index: Int?)] = newFields.map {
      (rows.fields[$0].identity, rows.fields[$0].name, $0)
    }
    if let name: String = table.appendColumn,
      !map.entries.contains(where: { $0.identity == .runTime })
    {
      wanted.insert((Field.Identity.runTime, name, nil), at: 0)
    }
    if rows.count == 0 {
      // With no records to go by, the key's columns at least give queries a table to find.
      let names: [[UInt8]] = (map.entries.map(\.name) + wanted.map(\.name)).map(\.folded)
      wanted += table.key.filter {
        !names.contains($0.folded) && !rows.fields.contains(where: \.identity.isPath)
      }.map {
        (Field.Identity(path: [$0]), $0, nil)
      }
    }
    let claims = ColumnMap.Claims(
      usersColumns: previous == nil || map.entries.isEmpty, emptyColumns: state.isAdopted,
      abandonedColumns: isEdited || previous?.hasRows != true)
    try map.assign(wanted, in: stored, claims: claims)
    try checkSourceColumn()
  }

  /// It has another name than the job's if a field came first, or if it was made before an edit.
  private func checkSourceColumn() throws(Failure) {
    guard let wanted: String = table.sourceColumn,
      let name: String = map.entries.first(where: { $0.identity == .source })?.name,
      name.folded != wanted.folded
    else { return }
    let trouble: String =
      "`source_column` is `\(wanted.excerpt())`, but the rows' sources are in `\(name.excerpt())`"
    let cure: String = "set `source_column: \(name.json.yaml)`"
    // One source's rows would pass for another's.
    guard !table.key.contains(where: { $0.folded == wanted.folded }) else {
      throw Failure(
        .validate, .data, trouble + ", so the `key` doesn't tell them apart",
        hint: cure + ", and use that name in `key`")
    }
    warnings.append(Warning("\(trouble); \(cure)", topic: "source_column", about: .run))
  }
}
