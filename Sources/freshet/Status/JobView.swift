import Agent
import Config
import Model
import OS
import RunLog
import Running
import Schedule
import Status
import Sync
import Tables

/// `freshet status JOB` as text.
struct JobView {
  let status: StatusView

  private static let itemLimit: Int = 20

  func lines() throws -> [Text] {
    let overview: Overview = status.overview
    guard let job: JobStatus = overview.jobs.first else { return status.lines }
    let definition: Job? = overview.config?.jobs.first { $0.name == job.job }
    let next: (when: Text, why: String) = status.nextRun(of: job)
    func moment(_ time: Instant?) -> Text {
      time.map { Text($0.age(at: overview.now)) + Text("  \($0.local)", .dim) } ?? "never"
    }
    let cursors: [(source: String, value: String)] = definition.map(cursors(of:)) ?? []
    let rhythm: Rhythm? = try overview.rhythm(of: job.job)
    let state: [(label: String, value: Text?)] =
      [
        ("last success", moment(job.lastSuccessAt)), ("last change", moment(job.lastChangeAt)),
        ("next run", next.when + Text("  \(next.why)", .dim)),
        ("rhythm", rhythm?.summary(zone: .local).map { Text($0) }),
      ]
      + cursors.prefix(5).map {
        ("cursor at", Text($0.value) + Text(cursors.count > 1 ? "  \($0.source)" : "", .dim))
      }
    let runs: [Run] = try overview.reader.runs(of: job.job, onlyFailed: false, limit: 8)
    let chart: [Text] =
      rhythm?.byHour(zone: .local).map(HourChart.lines)
      ?? []
    return status.joined([
      status.header,
      [Text(job.job, .bold) + " is " + job.health.text]
        + Grid.facts(state + (definition?.facts ?? []), indent: "  ", width: status.width),
      status.errorLines(for: job), status.warningLines(for: job), try items(of: job.job),
      runs.isEmpty ? [] : RunsCommand.grid(of: runs).lines(width: status.width), chart,
      [status.footer],
    ])
  }

  /// Empty if it has none, or its destination can't be read.
  private func cursors(of job: Job) -> [(source: String, value: String)] {
    guard case .table(let table) = job.work, table.cursor != nil, let config: Config = status.overview.config
    else { return [] }
    let resources = SharedResources(of: config, variables: ThisProcess.environment)
    let run = RunContext(
      job: JobTerms(of: job), environment: resources.environment, stop: StopSignal(timeout: .seconds(3)))
    let parts: [String: PartState] =
      (try? resources.store(for: table).glance(at: table, in: run))?.memory?.parts ?? [:]
    return parts.values.sorted { $0.name < $1.name }.compactMap { part in
      part.cursor.value?.json.scalarText.map { (part.name, $0) }
    }
  }

  private func items(of job: String) throws -> [Text] {
    let items: (counts: [Item.State: Int], first: [Item]) = try status.overview.reader.items(
      of: job, limit: status.rowLimit == .max ? 1000 : JobView.itemLimit)
    guard !items.first.isEmpty else { return [] }
    let total: Int = items.counts.values.reduce(0, +)
    let counts: [String] = Item.State.allCases.compactMap { state in
      items.counts[state].map { "\($0.grouped) \(state.rawValue)" }
    }
    let grid: Grid = Grid(
      columns: [
        Grid.Column(title: "ITEM", shrinksTo: 20), Grid.Column(title: "STATE"),
        Grid.Column(title: "", shrinksTo: 20, wraps: true),
      ],
      rows: items.first.map {
        [
          Text($0.name), Text($0.state.rawValue, $0.state == .failed ? .red : .plain),
          Text($0.message ?? $0.bytes?.asByteSize ?? "", .dim),
        ]
      })
    return [Text(total.counted("item"), .bold) + ": \(counts.joined(separator: ", "))"]
      + grid.lines(width: status.width)
      + (total > items.first.count
        ? [Text("and \((total - items.first.count).grouped) more, in the run log's `items`", .dim)] : [])
  }
}
