import Model
import OS
import RunLog
import Schedule

/// The report. Its size depends on the number of jobs, and not on how long their history is.
package struct ReportPage {
  let overview: Overview

  /// Whether a browser is to load it again every few seconds.
  let isLive: Bool

  package init(overview: Overview, isLive: Bool = false) {
    self.overview = overview
    self.isLive = isLive
  }

  private static let bucketCount: Int = 48
  private static let chartedJobs: Int = 48
  private static let timelineRuns: Int = 240

  private var now: Instant { overview.now }

  package func html() throws -> String {
    let jobs: [JobStatus] = overview.troubledFirst
    let start: Instant = min(try overview.reader.firstRunAt() ?? now, now - .seconds(1))
    let cards: [Markup] = try jobs.prefix(ReportPage.chartedJobs).compactMap {
      try card(for: $0, since: start)
    }
    let refresh: Markup = isLive ? #"<meta http-equiv="refresh" content="10">"# : ""
    let problems: [Markup] = overview.configProblems.prefix(5).map {
      #"<p class="failing">The config is invalid: \#($0.excerpt(400))</p>"#
    }
    let page: Markup = """
      <!DOCTYPE html>
      <html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
      <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
      \(refresh)<title>freshet: \(overview.tally)</title><style>\(Charts.style)</style></head><body>
      <h1>\(overview.tally)</h1>
      <p class="dim">freshet at \(SystemClock.format(now, as: isLive ? "%F %T %Z" : "%F %R %Z")). The agent is \(overview.isAgentRunning ? "running" : "not running").</p>\(problems)
      <h2>Health</h2><div class="card"><table><tr><th>Job<th>Health<th>Last success<th class="wide">Last change<th class="wide">Next run</tr>\(jobs.map(row))</table></div>
      \(warnings(of: jobs))<h2>Failures by cause</h2><div class="card">\(try failures())</div>
      <h2>Sessions</h2><div class="card">\(try sessions())</div>
      <h2>Over time\(jobs.count > ReportPage.chartedJobs ? ", for the first \(ReportPage.chartedJobs) jobs" : "")</h2><div class="cards">\(cards)</div>
      </body></html>

      """
    return page.html
  }

  private func health(_ status: JobStatus) -> Markup {
    #"<span class="health \#(status.health.rawValue)">\#(status.health.rawValue)</span>"#
  }

  private func row(for status: JobStatus) -> Markup {
    #"<tr><td><b>\#(status.job)</b><td>\#(health(status))<td class="tight">\#(status.lastSuccessAt?.age(at: now) ?? "never")<td class="wide tight">\#(status.lastChangeAt?.age(at: now) ?? "never")<td class="wide">\#(status.running == nil ? status.nextRunAt?.countdown(at: now) ?? "none" : "running") <span class="dim">· \#(status.reason)</span></tr>"#
  }

  private func warnings(of jobs: [JobStatus]) -> Markup {
    let causes: [Markup] = jobs.filter { !$0.warnings.isEmpty }.prefix(ReportPage.chartedJobs).map { status in
      let lines: [Markup] = status.warnings.map { "<p>\($0.excerpt(600))</p>" }
      return
        #"<div class="cause"><b>\#(status.job)</b> <span class="health stale">\#(lines.count.counted("warning"))</span>\#(lines)</div>"#
    }
    return causes.isEmpty ? "" : #"<h2>Warnings</h2><div class="card">\#(causes)</div>"#
  }

  private func failures() throws -> Markup {
    let causes: [Markup] = try overview.reader.failureGroups(limit: 40).map { group in
      #"<div class="cause"><b>\#(group.job)</b> <span class="health failing">\#(group.failure.stage.rawValue)/\#(group.failure.kind.rawValue)</span> <span class="dim">\#(group.count.counted("time")), last \#(group.lastAt?.age(at: now) ?? "")</span><p>\#(group.failure.message.excerpt(400))</p><small>\#(group.failure.hint?.excerpt(300) ?? "")</small></div>"#
    }
    return causes.isEmpty ? "No run has failed." : "\(causes)"
  }

  private func sessions() throws -> Markup {
    let runs: [Run] = try overview.reader.runs(of: nil, onlyFailed: false, limit: ReportPage.timelineRuns)
    guard let start: Instant = runs.map(\.startedAt).min(),
      let end: Instant = runs.map({ $0.finishedAt ?? now }).max()
    else { return "Nothing has run yet." }
    let lanes: [Markup] = Set(runs.map(\.session)).union(1...max(1, min(64, overview.agent.sessions ?? 1)))
      .sorted().map { session in
        #"<span class="dim">\#(session)</span>\#(Charts.timeline(runs.filter { $0.session == session }, from: start, to: end))"#
      }
    let keys: [Markup] = [RunState.changed, .unchanged, .failed, .running, .deferred].map {
      #"<span class="tight"><svg class="key"><rect class="\#($0.rawValue)" width="10" height="10"/></svg>\#($0 == .deferred ? "deferred or stopped" : $0.rawValue)</span> "#
    }
    return
      #"<div class="lanes">\#(lanes)<i></i>\#(axis(from: start, to: end))</div><p><small>The last \#(runs.count.counted("run")) \#(keys)</small></p>"#
  }

  private func card(for status: JobStatus, since start: Instant) throws -> Markup? {
    let count: Int = ReportPage.bucketCount
    let size: TimeSpan = TimeSpan(milliseconds: (now - start).milliseconds / Int64(count) + 1)
    let buckets: [RunLogReader.Bucket] = try overview.reader.buckets(of: status.job, from: start, each: size)
      .filter { $0.index < count }
    guard !buckets.isEmpty else { return nil }
    func sum(_ figure: (RunLogReader.Bucket) -> Int) -> Int { buckets.map(figure).reduce(0, +) }
    func label(_ name: String, _ note: String) -> Markup {
      #"<div class="label"><b>\#(name)</b><span class="dim">\#(note)</span></div>"#
    }
    let learned: [[Double]]? = try overview.rhythm(of: status.job)?
      .byWeekdayAndHour(zone: .local)
    return """
      <div class="card"><h3>\(status.job) \(health(status))</h3><small>\(sum(\.runs).counted("run")), \(sum(\.changes).grouped) changed, \(sum(\.failures).grouped) failed</small>
      \(label("Duration", "mean, up to \((buckets.map(\.meanDuration).max() ?? .zero).brief); failures in red"))
      \(Charts.bars(buckets.map { ($0.index, $0.meanDuration.seconds) }, of: count, style: "time", marking: buckets.filter { $0.failures > 0 }.map(\.index)))
      \(label("Changes", "\(sum(\.touched).grouped) added, updated or removed"))
      \(Charts.bars(buckets.map { ($0.index, Double(max($0.touched, $0.changes))) }, of: count, style: "changed"))\(axis(from: start, to: now))
      \(label("Weekly rhythm", learned == nil ? "changes seen" : "as learned"))\(Charts.week(try learned ?? seenWeek(of: status.job)))</div>
      """
  }

  /// For a job that learns nothing: when it saw changes in the last eight weeks, by today's time zone.
  private func seenWeek(of job: String) throws -> [[Double]] {
    let minutesSinceMonday: Int = (Zone.local.wall(now).minute + 3 * 1440) % (7 * 1440)
    var week: [[Double]] = Array(repeating: Array(repeating: 0, count: 24), count: 7)
    for bucket in try overview.reader.buckets(
      of: job, from: Instant(minute: now.minute - minutesSinceMonday) - .days(56), each: .hours(1))
    {
      week[bucket.index / 24 % 7][bucket.index % 24] += Double(bucket.changes)
    }
    return week
  }

  private func axis(from start: Instant, to end: Instant) -> Markup {
    let pattern: String = end - start > .days(3) ? "%b %e" : end - start > .hours(1) ? "%a %H:%M" : "%H:%M:%S"
    return Charts.axis([0, 0.5, 1].map { SystemClock.format(start + (end - start) * $0, as: pattern) })
  }
}
