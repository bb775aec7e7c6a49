import Model
import RunLog

/// The report's pictures. They stretch to any width, and their labels are HTML, so those stay legible on a phone.
enum Charts {
  /// One bar for each bucket, as high as its share of the largest value.
  static func bars(
    _ values: [(index: Int, value: Double)], of count: Int, style: String, marking failed: [Int] = []
  ) -> Markup {
    let top: Double = max(values.map(\.value).max() ?? 0, 1e-9)
    let bars: [Markup] = values.filter { $0.value > 0 }.map {
      "M\($0.index * 10 + 1) 40h8v-\(Int(max(2, $0.value / top * 38)))h-8z"
    }
    let marks: [Markup] = failed.map { "M\($0 * 10 + 1) 42h8v4h-8z" }
    return
      #"<svg class="bars" viewBox="0 0 \#(count * 10) 46" preserveAspectRatio="none"><path class="rule" d="M0 40h\#(count * 10)v1H0z"/><path class="\#(style)" d="\#(bars)"/><path class="failed" d="\#(marks)"/></svg>"#
  }

  /// Seven rows from Monday, of 24 hours each, in five shades.
  static func week(_ days: [[Double]]) -> Markup {
    let top: Double = max(days.joined().max() ?? 0, 1e-9)
    let shades: [Markup] = (0...4).map { shade in
      let cells: [Markup] = days.enumerated().flatMap { day, hours in
        hours.indices.filter { Int((hours[$0] / top * 4).rounded(.up)) == shade }.map {
          "M\($0 * 10) \(day * 10)h9v9h-9z"
        }
      }
      return #"<path class="changed" opacity="\#([0.1, 0.2, 0.5, 0.7, 1][shade])" d="\#(cells)"/>"#
    }
    let names: [Markup] = ["Mon", "", "Wed", "", "Fri", "", "Sun"].map { "<span>\($0)</span>" }
    return
      #"<div class="week"><div class="days">\#(names)</div><svg viewBox="0 0 239 69" preserveAspectRatio="none">\#(shades)</svg><i></i>\#(axis(["00", "06", "12", "18", "24"]))</div>"#
  }

  static func timeline(_ runs: [Run], from start: Instant, to end: Instant) -> Markup {
    func position(_ time: Instant) -> Double {
      min(max((time - start).seconds / max((end - start).seconds, 0.001), 0), 1) * 996
    }
    let boxes: [Markup] = runs.map { run in
      let width: Double = max(4, position(run.finishedAt ?? end) - position(run.startedAt))
      return
        #"<rect class="\#(run.outcome.state.rawValue)" x="\#(position(run.startedAt))" width="\#(width)" height="20"><title>\#(run.job.excerpt()): \#(run.outcome.state.rawValue) \#(run.duration?.brief ?? "")</title></rect>"#
    }
    return #"<svg class="lane" viewBox="0 0 1000 20" preserveAspectRatio="none">\#(boxes)</svg>"#
  }

  static func axis(_ labels: [String]) -> Markup {
    #"<div class="axis">\#(labels.map { "<span>\($0)</span>" as Markup })</div>"#
  }

  static let style: Markup = """
    :root{color-scheme:light dark;--page:#f5f6f8;--card:#fff;--ink:#1b2330;--dim:#5d6878;--rule:#dfe3e9;--good:#17795b;--bad:#c7362f;--warn:#9a6400;--info:#2a66c4;--calm:#9aa7b8}
    @media(prefers-color-scheme:dark){:root{--page:#11151b;--card:#1a2029;--ink:#e4e9f0;--dim:#97a3b4;--rule:#2c3542;--good:#46c79a;--bad:#ff7b72;--warn:#e3b341;--info:#6ea8fe;--calm:#5a6779}}
    *{box-sizing:border-box}body{margin:0 auto;padding:24px 16px;max-width:1100px;background:var(--page);color:var(--ink);font:15px/1.45 system-ui,sans-serif;overflow-wrap:anywhere}
    h1{margin:0;font-size:26px}h2{margin:32px 0 10px;font-size:18px}h3{margin:0;font-size:16px}p{margin:4px 0}small,.dim,th,.axis,.days{color:var(--dim)}
    .card{background:var(--card);border:1px solid var(--rule);border-radius:10px;padding:14px 16px}.cards{display:grid;gap:14px;grid-template-columns:repeat(auto-fill,minmax(min(100%,320px),1fr))}
    table{width:100%;border-collapse:collapse}th{font-size:12px;font-weight:600;text-align:left}td,th{padding:6px 12px 6px 0;vertical-align:top}td{border-top:1px solid var(--rule)}.tight,th{white-space:nowrap}
    .health{font-weight:600;white-space:nowrap}.fresh{color:var(--good)}.failing{color:var(--bad)}.stale{color:var(--warn)}.new,.paused{color:var(--info)}
    svg{display:block;width:100%}.bars{height:46px}.lane{height:22px;background:var(--page);border-radius:3px}.rule{fill:var(--rule)}
    .changed{fill:var(--good)}.unchanged{fill:var(--calm)}.failed{fill:var(--bad)}.running,.time{fill:var(--info)}.deferred,.cancelled,.interrupted{fill:var(--warn)}
    .axis,.label{display:flex;justify-content:space-between;gap:8px;font-size:12px}.label{margin-top:10px}
    .week,.lanes{display:grid;grid-template-columns:auto 1fr;gap:4px 8px}.week{margin-top:4px}.week svg{height:98px}.days{display:grid;grid-auto-rows:14px;font-size:11px;line-height:14px;white-space:nowrap}
    .key{display:inline-block;width:10px;height:10px;margin:0 4px 0 12px}.cause+.cause{margin-top:10px;padding-top:10px;border-top:1px solid var(--rule)}
    @media(max-width:640px){.wide{display:none}}
    """
}
