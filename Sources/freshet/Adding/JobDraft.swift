import Config
import Model
import Status
import Tables

/// A job that `freshet add` proposes, and the samples that it rests on.
struct JobDraft {
  private struct Table {
    let name: String
    let sample: Survey.Table
    var parent: String?
    var parentKey: [String] = []
  }

  let name: String
  private let source: String
  private let headers: [Setting]
  private let guesses: [Survey.Guess]
  private var tables: [Table] = []

  /// `name` is free, and is taken here.
  init(name: String, source: String, headers: [Setting], survey: Survey, names: inout FreeNames) {
    self.name = names.take(name)
    self.source = source
    self.headers = headers
    guesses = survey.guesses
    for sample in survey.tables {
      // A sheet or a page's table is often just `Table 1`.
      let isFile: Bool = sample["member"] != nil && sample["sheet"] == nil && sample.format != .html
      let own: String =
        survey.tables.count == 1 ? name : names.take(label: sample.label, of: name, standsAlone: isFile)
      tables.append(Table(name: own, sample: sample))
      for child in sample.children {
        tables.append(
          Table(
            name: names.take(label: child.label, of: own, standsAlone: false), sample: child, parent: own,
            parentKey: sample["key"]?.value.names.map { "\(own)_\($0)" } ?? []))
      }
    }
  }

  var tableCount: Int { tables.count }

  var warnings: [String] {
    tables.flatMap { table in
      table.sample.warnings.map { tables.count > 1 ? "table `\(table.name)`: \($0)" : $0 }
    }
  }

  /// As YAML.
  var lines: [String] {
    let head: [String] =
      ["\(name.json.yaml):", "  from: \(source.json.yaml)"] + (headers.isEmpty ? [] : ["  headers:"])
      + headers.map { "    \($0.name.json.yaml): \($0.value.description.json.yaml)" }
    guard tables.count > 1 else {
      return head
        + (["table: \(name.json.yaml)"] + (tables[0].sample.guesses + guesses).map(JobDraft.line)
        + note(on: tables[0])).map { "  " + $0 }
    }
    return head + guesses.map { "  " + JobDraft.line(for: $0) } + ["  tables:"]
      + tables.flatMap { ["    \($0.name.json.yaml):"] + lines(of: $0).map { "      " + $0 } }
  }

  /// The first rows of a lone table, or a line for each of several.
  func preview(width: Int) -> [Text] {
    guard tables.count > 1 else { return preview(of: tables[0].sample, width: width) }
    let grid = Grid(
      columns: ["table", "format", "records", "fields"].map { Grid.Column(title: $0) },
      rows: tables.map { table in
        [
          table.name, table.sample.format.rawValue, table.sample.count.grouped,
          table.sample.columns.prefix(30).map { $0.excerpt(30) }.joined(separator: ", "),
        ].map { Text($0).truncated(to: max(24, width / 2)) }
      })
    return [Text(tables.count.counted("table"), .bold) + "\(pageNote)", ""] + grid.lines(width: width)
  }

  private var pageNote: String { guesses.contains { $0.key == "pages" } ? " on the first page" : "" }

  private func lines(of table: Table) -> [String] {
    guard let parent: String = table.parent else {
      return table.sample.guesses.map(JobDraft.line) + note(on: table)
    }
    return ["parent: \(parent.json.yaml)"]
      + table.sample.guesses.map {
        JobDraft.line(for: $0, value: $0.key == "key" ? (table.parentKey + $0.value.names).json : $0.value)
      }
  }

  private func note(on table: Table) -> [String] {
    guard table.sample["key"]?.isSure != true else { return [] }
    return [
      "# Without a key, "
        + (table.sample["source_column"] == nil
          ? "each run replaces the table." : "the table holds just what the files do.")
    ]
  }

  private static func line(for guess: Survey.Guess) -> String { line(for: guess, value: guess.value) }

  private static func line(for guess: Survey.Guess, value: JSON) -> String {
    "\(guess.isSure ? "" : "# ")\(guess.key): \(value.yaml)"
      + (guess.reason.isEmpty ? "" : "  # \(guess.reason.withVisibleControls)")
  }

  /// As many columns as fit.
  private func preview(of sample: Survey.Table, width: Int) -> [Text] {
    let heading: Text =
      Text(sample.format.rawValue, .bold)
      + ", \(sample.count.counted("record"))\(pageNote), \(sample.columns.count.counted("field"))"
    let cells: [[Text]] = ([sample.columns] + sample.firstRows).map {
      $0.map { Text($0.excerpt(100)).truncated(to: 24) }
    }
    var used: Int = 0
    let shown: [Int] = sample.columns.indices.prefix { column in
      used += (cells.map { $0[column].width }.max() ?? 0) + 2
      return used <= width + 2
    }.map { $0 }
    guard !shown.isEmpty else { return [heading] }
    let grid: Grid = Grid(
      columns: shown.map { Grid.Column(title: sample.columns[$0].excerpt(23)) },
      rows: cells.dropFirst().map { row in shown.map { row[$0] } })
    let rest: [String] = sample.columns.dropFirst(shown.count).map { $0.excerpt(30) }
    return [heading, ""] + grid.lines(width: width)
      + (rest.isEmpty ? [] : [Text("and \(rest.listed(limit: 8))", .dim).truncated(to: width)])
  }
}
