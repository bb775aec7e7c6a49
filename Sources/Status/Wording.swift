import Model
import OS
import RunLog

extension Instant {
  /// As `3m ago`.
  package func age(at now: Instant) -> String {
    now - self < .seconds(1) ? "just now" : (now - self).coarse + " ago"
  }

  /// As `in 42s`.
  package func countdown(at now: Instant) -> String { self <= now ? "now" : "in " + (self - now).coarse }

  package var local: String { SystemClock.format(self, as: "%Y-%m-%d %H:%M:%S") }
}

extension TimeSpan {
  /// In its largest unit, with the next only while that is small: `42s`, `3m20s`, `25m`, `2h5m`, `12d`.
  package var coarse: String {
    let step: TimeSpan =
      self < .minutes(5)
      ? .seconds(1) : self < .hours(6) ? .minutes(1) : self < .days(3) ? .hours(1) : .days(1)
    return TimeSpan(
      milliseconds: max(1, (milliseconds + step.milliseconds / 2) / step.milliseconds) * step.milliseconds
    ).description
  }
}

extension RunState {
  /// One character for a strip of runs, which needs no colour to be read.
  package var mark: Text {
    switch self {
    case .changed: Text("+", .green)
    case .unchanged: Text("·", .dim)
    case .running: Text(">", .cyan)
    case .failed: Text("x", .red)
    case .deferred: Text("~", .yellow)
    case .cancelled, .interrupted: Text("/", .yellow)
    }
  }

  package var text: Text {
    switch self {
    case .changed: Text(rawValue, .green)
    case .unchanged: Text(rawValue)
    case .running: Text(rawValue, .cyan)
    case .failed: Text(rawValue, .red)
    case .deferred, .cancelled, .interrupted: Text(rawValue, .yellow)
    }
  }
}

extension Health {
  package var text: Text {
    switch self {
    case .fresh: Text(rawValue, .green)
    case .new, .paused: Text(rawValue, .cyan)
    case .stale: Text(rawValue, .yellow)
    case .failing: Text(rawValue, .red)
    }
  }
}

extension Failure {
  package var words: String { "\(stage.rawValue)/\(kind.rawValue): \(message)" }

  /// For a view of many jobs. A guard's refusal can name a hundred rows.
  package var briefWords: String { words.excerpt(600) }
}

extension Run {
  /// As `quakes: changed in 120ms, 3 added`.
  package var headline: Text {
    Text(job, .bold) + ": " + outcome.state.text + Text(duration.map { " in \($0.brief)" } ?? "")
      + Text(outcome.changes.words.map { ", \($0)" } ?? "")
  }
}

extension Outcome {
  /// A line for each listed change, as `updated  orders  17  price, status`.
  package var changeLines: [Text] {
    let more: Int = changes.total - changeList.count
    return changeList.map { change in
      Text("  \(change.action.rawValue)\(change.action == .added ? "  " : "")  ")
        + Text(change.target + "  ", .dim)
        + Text(change.name)
        + Text(change.columns.isEmpty ? "" : "  (\(change.columns.joined(separator: ", ")))", .dim)
    } + (more > 0 && !changeList.isEmpty ? [Text("  and \(more.grouped) more", .dim)] : [])
  }
}

extension String {
  /// A path as the user would type it from here.
  package var asShownPath: String { Path.shortened(self, from: ThisProcess.folder) }
}
