/// When a job runs.
package struct Timing: Equatable, Sendable {
  package enum Pace: Equatable, Sendable {
    /// Equal bounds make a fixed interval.
    case every(ClosedRange<TimeSpan>)
    case cron(Cron)

    /// It runs only when something else starts it.
    case none
  }

  package var pace: Pace

  /// From the wait after the first failure to the longest wait.
  package var backoff: ClosedRange<TimeSpan>

  /// The jobs whose change starts this one.
  package var after: [String] = []

  /// Set if its local sources are watched: how long they must be quiet before a run.
  package var debounce: TimeSpan?

  /// Of `cron`, `window` and dates. Nil is the machine's.
  package var zone: Zone?

  /// Outside it, only a run that is asked for by hand starts.
  package var window: Window?

  /// How long a job may take to get a session and run, at either end of its window.
  private static let leeway: TimeSpan = .minutes(5)

  package static let defaultEvery: ClosedRange<TimeSpan> = TimeSpan.minutes(1)...TimeSpan.minutes(5)

  package init(_ pace: Pace = .every(Timing.defaultEvery), backoff: ClosedRange<TimeSpan>? = nil) {
    self.pace = pace
    let first: TimeSpan =
      if case .every(let range) = pace { min(range.lowerBound * 2, .minutes(2)) } else { .minutes(2) }
    self.backoff = backoff ?? first...TimeSpan.minutes(30)
  }

  /// The range, if the job has one to adapt within.
  package var adaptiveRange: ClosedRange<TimeSpan>? {
    if case .every(let range) = pace, range.lowerBound < range.upperBound { range } else { nil }
  }

  /// A range that ends at two minutes or sooner is too fine for a model that counts in minutes.
  package var learnsRhythm: Bool { adaptiveRange.map { $0.upperBound > .minutes(2) } == true }

  /// The longest time between two timed runs.
  package var longestGap: TimeSpan? {
    switch pace {
    case .every(let range): range.upperBound
    case .cron(let cron): cron.longestGap
    case .none: nil
    }
  }

  /// In a few words, such as `every 5m`.
  package var summary: String {
    switch pace {
    case .every(let range): "every \(range.written)"
    case .cron(let cron): "cron \(cron)"
    case .none: "after \(after.listed("or", limit: 3))"
    }
  }

  /// Changes when the timer is edited.
  package var signature: String {
    (["\(summary), backoff \(backoff.written)"] + [zone?.name, window?.description].compactMap { $0 }).joined(
      separator: ", ")
  }

  /// That moment if the job may start then, else the next at which it may.
  package func opening(from time: Instant, local: Zone) -> Instant {
    window?.opening(from: time, in: zone ?? local) ?? time
  }

  /// The first cron slot after a moment that lies inside the window. Nil if none comes.
  package func nextSlot(after time: Instant, local: Zone) -> Instant? {
    guard case .cron(let cron) = pace else { return nil }
    var start: Instant = time
    // The calendar repeats itself, weekdays and all, in 28 years.
    while start - time < .days(28 * 366), let slot: Instant = cron.next(after: start, in: zone ?? local) {
      let open: Instant = opening(from: slot, local: local)
      if open == slot { return slot }
      start = open - TimeSpan(milliseconds: 1)
    }
    return nil
  }

  /// `limit` on the age of a success, lengthened by as much as the window puts off the run after it.
  package func stretching(_ limit: TimeSpan, after success: Instant, local: Zone) -> TimeSpan {
    let usual: Instant
    let actual: Instant
    if case .cron(let cron) = pace {
      usual = cron.next(after: success, in: zone ?? local) ?? success
      actual = nextSlot(after: success, local: local) ?? usual
    } else {
      usual = success + (longestGap ?? limit)
      let late: Instant = usual + Timing.leeway
      actual = opening(from: opening(from: late, local: local) > late ? late : usual, local: local)
    }
    return actual == usual ? limit : max(limit + (actual - usual), actual + Timing.leeway - success)
  }
}

extension ClosedRange<TimeSpan> {
  /// Reads `5m` or `1m..1h`. Both bounds must be above zero.
  package init?(parsing text: String) {
    let bounds: (before: String, after: String) = text.cut(at: "..") ?? (text, text)
    guard let lower: TimeSpan = TimeSpan(parsing: bounds.before),
      let upper: TimeSpan = TimeSpan(parsing: bounds.after),
      lower > .zero, lower <= upper
    else { return nil }
    self = lower...upper
  }

  package var written: String { lowerBound == upperBound ? "\(lowerBound)" : "\(lowerBound)..\(upperBound)" }
}
