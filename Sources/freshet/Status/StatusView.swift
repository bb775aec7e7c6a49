import Agent
import Model
import RunLog
import Status

/// `freshet status` as text.
struct StatusView {
  let overview: Overview

  /// Nil where nothing needs to be cut.
  let width: Int?
  let rowLimit: Int

  private static let errorLimit: Int = 5

  var now: Instant { overview.now }

  var lines: [Text] {
    let failing: [JobStatus] = overview.jobs.filter { $0.consecutiveFailures > 0 }
    let errors: [Text] = failing.prefix(StatusView.errorLimit).flatMap(errorLines)
    let more: [Text] =
      failing.count > StatusView.errorLimit
      ? [Text("`freshet status JOB` has the errors of \(failing.count - StatusView.errorLimit) more", .dim)]
      : []
    let legend: [Text] =
      overview.jobs.contains { !$0.recentStates.isEmpty }
      ? [Text("+ changed  · unchanged  x failed  ~ deferred  / stopped  > running", .dim)] : []
    let warned: [JobStatus] = overview.jobs.filter { !$0.warnings.isEmpty }
    let moreWarnings: [Text] =
      warned.count > StatusView.errorLimit
      ? [Text("`freshet status JOB` has the warnings of \(warned.count - StatusView.errorLimit) more", .dim)]
      : []
    let warnings: [Text] = warned.prefix(StatusView.errorLimit).flatMap(warningLines) + moreWarnings
    return joined([header, table, errors + more, warnings, legend + [footer]])
  }

  var header: [Text] {
    [agentLine] + shardLines + configLines
      + overview.activity.map { Text("  session \($0.session)  ", .dim) + $0.line }
      + backlogLines
  }
  var footer: Text { Text("run log: \(overview.runLogPath.asShownPath)", .dim) }

  /// With a blank line between the parts, and fitted to the terminal.
  func joined(_ parts: [[Text]]) -> [Text] {
    parts.filter { !$0.isEmpty }.joined(separator: [""]).map { line in width.map(line.truncated) ?? line }
  }

  func nextRun(of status: JobStatus) -> (when: Text, why: String) {
    if let run: Run = status.running {
      return (Text("running", .cyan), "for \((now - run.startedAt).coarse)")
    }
    if let since: Instant = status.waitingSince {
      return (Text((now - since).coarse + " late", .yellow), status.reason)
    }
    return (Text(status.nextRunAt?.countdown(at: now) ?? "-"), status.reason)
  }

  func errorLines(for status: JobStatus) -> [Text] {
    guard let run: Run = status.lastFailure, let failure: Failure = run.outcome.failure else { return [] }
    let heading: Text =
      Text(status.job, .bold) + " " + Text("failed", .red)
      + " \((run.finishedAt ?? now).age(at: now)), in run \(run.id ?? 0)"
    return [heading] + indented(failure.briefWords.withVisibleControls, .plain)
      + indented(failure.hint.map { "hint: " + $0 } ?? "", .dim)
  }

  func warningLines(for status: JobStatus) -> [Text] {
    guard !status.warnings.isEmpty else { return [] }
    return [Text(status.job, .bold) + " has " + Text(status.warnings.count.counted("warning"), .yellow)]
      + status.warnings.flatMap { indented($0.withVisibleControls, .plain) }
  }

  private func indented(_ text: String, _ style: Text.Style) -> [Text] {
    text.wrapped(to: (width ?? .max) - 2).map { Text("  " + $0, style) }
  }

  private var agentLine: Text {
    let agent: RunLogReader.AgentRecord = overview.agent
    guard overview.isAgentRunning else {
      let ending: String =
        agent.stoppedAt.map { " (stopped \($0.age(at: now)))" }
        ?? (agent.startedAt == nil ? "" : " (it died without stopping)")
      return "agent " + Text("not running", .yellow) + Text(ending)
        + Text("; `freshet agent` starts it", .dim)
    }
    guard overview.isAgentAnswering else {
      return "agent " + Text("running but not answering", .red)
        + Text(", pid \(agent.pid ?? 0); it may be frozen")
    }
    return "agent " + Text("running", .green)
      + Text(
        " for \((now - (agent.startedAt ?? now)).coarse), pid \(agent.pid ?? 0), \(overview.activity.count) of \((agent.sessions ?? 0).counted("session")) busy"
      )
  }

  private var shardLines: [Text] {
    overview.shard.isWhole
      ? [] : [Text(overview.shard.scope, .bold) + Text("; the other shards' jobs aren't shown here", .dim)]
  }

  private var backlogLines: [Text] {
    let waiting: [Instant] = overview.jobs.compactMap(\.waitingSince)
    let owing: [JobStatus] = overview.jobs.filter { $0.pendingHooks > 0 }.sorted {
      $0.pendingHooks > $1.pendingHooks
    }
    let shares: String = owing.map { "\($0.pendingHooks.grouped) of \($0.job)" }.listed(limit: 3)
    return [
      waiting.min().map {
        "  \(waiting.count.counted("job")) waiting for a session, for up to \((now - $0).coarse)"
      },
      owing.isEmpty
        ? nil : "  a backlog of \(owing.reduce(0) { $0 + $1.pendingHooks }.counted("hook")): \(shares)",
    ].compactMap { $0.map { Text($0, .yellow) } }
  }

  private var configLines: [Text] {
    guard let first: String = overview.configProblems.first else { return [] }
    let consequence: String =
      overview.isAgentRunning ? "the agent keeps the last good one" : "the agent can't start"
    return [Text("the config is invalid; \(consequence)", .red)]
      + first.wrapped(to: (width ?? .max) - 2).map { Text("  " + $0) }
  }

  private var table: [Text] {
    guard !overview.isEmptyShard else { return ["This shard has no jobs; the others have them all."] }
    guard !overview.jobs.isEmpty else { return ["There are no jobs yet; `freshet add` adds one."] }
    let stripLength: Int = width ?? .max < 100 ? 8 : JobStatus.recentLimit
    var grid: Grid = Grid(columns: [
      Grid.Column(title: "JOB", shrinksTo: 14), Grid.Column(title: "HEALTH"), Grid.Column(title: "RECENT"),
      Grid.Column(title: "LAST OK"),
      Grid.Column(title: "CHANGED"), Grid.Column(title: "NEXT"),
      Grid.Column(title: "WHY", shrinksTo: 14, wraps: true),
    ])
    grid.rows = overview.troubledFirst.prefix(rowLimit).map { status in
      let next: (when: Text, why: String) = nextRun(of: status)
      return [
        Text(status.job, .bold), status.health.text + Text(status.warnings.isEmpty ? "" : " !", .yellow),
        status.recentStates.suffix(stripLength).reduce("") { $0 + $1.mark },
        Text(status.lastSuccessAt?.age(at: now) ?? "never"),
        Text(status.lastChangeAt?.age(at: now) ?? "never"), next.when, Text(next.why, .dim),
      ]
    }
    let hidden: Int = overview.jobs.count - grid.rows.count
    return (overview.jobs.count > 10 ? [Text(overview.tally)] : []) + grid.lines(width: width)
      + (hidden > 0 ? [Text("and \(hidden.grouped) more; `freshet status | less` shows all", .dim)] : [])
  }
}
