import Config
import Model
import Status
import Tables

/// The job that `freshet add` proposes, and the sample that it rests on.
struct JobDraft {
  let name: String
  let source: String
  let headers: [Setting]
  let survey: Survey

  /// As YAML.
  var lines: [String] {
    let guessed: [String] = survey.guesses.map {
      "  \($0.isSure ? "" : "# ")\($0.key): \($0.value.yaml)  # \($0.reason.withVisibleControls)"
    }
    return ["\(name.json.yaml):", "  from: \(source.json.yaml)"] + (headers.isEmpty ? [] : ["  headers:"])
      + headers.map { "    \($0.name.json.yaml): \($0.value.description.json.yaml)" } + [
        "  table: \(name.json.yaml)"
      ] + guessed
      + (survey["key"]?.isSure == true ? [] : ["  # Without a key, each run replaces the table."])
  }

  /// As many columns as fit.
  func preview(width: Int) -> [Text] {
    let heading: Text =
      Text(survey.format.rawValue, .bold)
      + ", \(survey.count.counted("record"))\(survey["pages"] == nil ? "" : " on the first page"), \(survey.columns.count.counted("field"))"
    let cells: [[Text]] = ([survey.columns] + survey.firstRows).map {
      $0.map { Text($0.excerpt(100)).truncated(to: 24) }
    }
    var used: Int = 0
    let shown: [Int] = survey.columns.indices.prefix { column in
      used += (cells.map { $0[column].width }.max() ?? 0) + 2
      return used <= width + 2
    }.map { $0 }
    guard !shown.isEmpty else { return [heading] }
    let grid: Grid = Grid(
      columns: shown.map { Grid.Column(title: survey.columns[$0].excerpt(23)) },
      rows: cells.dropFirst().map { row in shown.map { row[$0] } })
    let rest: [String] = survey.columns.dropFirst(shown.count).map { $0.excerpt(30) }
    return [heading, ""] + grid.lines(width: width)
      + (rest.isEmpty ? [] : [Text("and \(rest.listed(limit: 8))", .dim).truncated(to: width)])
  }
}
