import Formats
import Model
import Running

/// Proposes the keys of one table: how it is read, what tells its rows apart, and which tables its records hold.
struct TableGuess {
  private let finding: Finding
  private let search: TableSearch

  init(_ finding: Finding, search: TableSearch) {
    self.finding = finding
    self.search = search
  }

  private var sample: Sample { finding.reading.sample }

  func table(paging: Survey.Guess?) throws -> Survey.Table {
    var guesses: [Survey.Guess] = finding.reading.guesses.map(heldToFirstFile)
    var key: Survey.Guess? = try ColumnGuess.key(
      of: sample, as: finding.reading.options, isOnePage: paging != nil)
    if let name: String = key?.value.string, let doubt: String = doubt(aboutKey: name) {
      key = Survey.Guess(key: "key", value: name.json, isSure: false, reason: doubt)
    }
    if finding.earliest != nil {
      let taken: [[UInt8]] = finding.columns.map(\.folded)
      let column: String = ["file", "source_file"].first { !taken.contains($0.folded) } ?? "_file"
      guesses.append(
        Survey.Guess(key: "source_column", value: column.json, reason: "keeps the name of each row's file"))
      key = key.map {
        Survey.Guess(
          key: "key", value: ([column] + $0.value.names).json, isSure: $0.isSure,
          reason: $0.reason + "; without `\(column)`, the last file wins")
      }
    }
    // A feed drops its old items, and a lone record is the latest of many.
    let isWhole: Bool =
      !sample.reading.isWindow && paging?.isSure != false
      && (sample.rows.count > 1 || !sample.reading.isOneRecord || finding.earliest != nil)
    if let key {
      guesses.append(key)
      if isWhole {
        guesses.append(
          Survey.Guess(
            key: "delete_missing", value: true.json, isSure: key.isSure,
            reason: "the source is read whole, so rows that leave it are removed"))
      }
    }
    var table: Survey.Table = try describe(sample, label: finding.label, guesses: guesses)
    if key?.isSure == true, table.format != .feed {
      table.children = try NestedLists.paths(in: sample.rows).compactMap(child)
    }
    return table
  }

  /// These go by count, and so would cost a file that is laid out otherwise its records.
  private func heldToFirstFile(_ guess: Survey.Guess) -> Survey.Guess {
    guard ["skip", "footer", "header"].contains(guess.key),
      finding.earliest?.contains(where: { $0.reading.keys.contains(JSON.Member(guess.key, guess.value)) })
        == false
    else { return guess }
    return Survey.Guess(
      key: guess.key, value: guess.value, isSure: false, reason: "so in the last file, but not in the first")
  }

  private func doubt(aboutKey name: String) -> String? {
    if finding.earliest?.flatMap(\.columns).contains(name) == false {
      return "different in every record, but the first file lacks it"
    }
    // Among an archive's files, `stop_id` is the key of `stops`, and elsewhere a reference to that.
    guard finding.reading.options.member != nil, name.hasSuffix("_id"),
      !finding.label.lowercased().contains(name.dropLast(3).lowercased())
    else { return nil }
    return "different in every record, but it may be another table's id"
  }

  /// Nil if a run couldn't read it either.
  private func child(at path: String) throws -> Survey.Table? {
    let list = NestedList(table: path, records: path, mayBeCut: false)
    guard
      let parents = try? Sample(
        finding.payload, as: finding.reading.options, keeping: [list], reader: search.reader, in: search.run),
      let reading = try? ReadingGuess(
        of: nil, given: JSON(["records": path]).members, define: search.define,
        read: {
          try Sample(childrenIn: list, of: parents, as: $0, reader: search.reader, in: search.run)
        }), reading.sample.rows.count > 0
    else { return nil }
    let label: String =
      path.split(separator: ".").last { !NestedLists.wrappers.contains($0) }.map(String.init) ?? "items"
    return try describe(
      reading.sample, label: label,
      guesses: reading.guesses + [ColumnGuess.keyOfChildren(reading.sample.rows)].compactMap { $0 })
  }

  private func describe(_ sample: Sample, label: String, guesses: [Survey.Guess]) throws -> Survey.Table {
    let redactor: Redactor = search.run.placeholders.redactor
    return Survey.Table(
      label: label, format: sample.reading.shape?.format ?? .json, guesses: guesses,
      columns: sample.rows.fields.map(\.name),
      firstRows: try sample.firstRows(5).map { $0.map(redactor.redact) }, count: sample.rows.count,
      warnings: sample.warnings.prefix([Warning].limit).map { redactor.redact($0).text })
  }
}

extension JSON {
  /// Of a key that takes a name or a list of them.
  package var names: [String] { string.map { [$0] } ?? elements.compactMap(\.string) }
}
