import Model

/// What a rhythm shows of itself.
extension Rhythm {
  /// Whether the job goes by it, as it is now.
  package func steers(_ job: Job) -> Bool {
    job.timing.learnsRhythm && (source.isEmpty || source == job.sourceSignature)
  }

  /// In one line. Nil until it has seen a change.
  package func summary(zone: Zone) -> String? {
    guard hasSeenChange else { return nil }
    let usual: String = words(for: habit.usual, zone: zone) ?? "no usual time so far"
    return "\(usual); learned from \(Rhythm.words(forMinutes: model.lastPoll - firstMinute))"
  }

  /// For each of the 24 local hours, how much likelier than usual a change is. Nil until it has seen one.
  package func byHour(zone: Zone) -> [Double]? {
    guard hasSeenChange else { return nil }
    return (0..<24).map { hour in
      let start: Int = localMidnight(zone) + hour * 60
      return (start..<start + 60).reduce(0) { $0 + timeOfDayFactor(at: $1) } / 60
    }
  }

  /// The same for each hour of the week, from Monday.
  package func byWeekdayAndHour(zone: Zone) -> [[Double]]? {
    guard let hours: [Double] = byHour(zone: zone) else { return nil }
    let midnight: Int = localMidnight(zone)
    let weekday: Int = (zone.wall(Instant(minute: midnight)).minute / 1440 + 3) % 7
    return (0..<7).map { day in
      hours.enumerated().map {
        $1 * model.factor(.weekday, at: midnight + (day - weekday + 7) * 1440 + $0 * 60 + 30)
      }
    }
  }

  var quietness: String { "quiet for " + Rhythm.words(forMinutes: quietMinutes) }

  func reason(forWaiting wait: Int, zone: Zone) -> String {
    let coming: ClosedRange<Int> = model.lastPoll...model.lastPoll + wait
    guard quietMinutes < Rhythm.quietSpell else { return quietness }
    let (usual, period): ([Int], Int) = habit.usual
    let leeway: Int = period == 60 ? 2 : 15
    let near: [Int] = usual.filter {
      ($0 + leeway + period - model.lastPoll % period) % period <= wait + 2 * leeway
    }
    if let words: String = words(for: (Array(near.prefix(1)), period), zone: zone) { return words }
    if coming.contains(where: { model.factor(.age, at: $0) >= 3 }) {
      return quietMinutes < 60 ? "changes often come in bursts" : "its next change is about due"
    }
    if streak > 0 || quietMinutes <= 1 { return "just changed" }
    if model.factor(.weekday, at: model.lastPoll) < 0.5 { return "seldom changes on this weekday" }
    let thisHour: Double = (0..<60).reduce(0) { $0 + timeOfDayFactor(at: model.lastPoll / 60 * 60 + $1) } / 60
    return thisHour < 0.5 ? "seldom changes at this hour" : quietness
  }

  private func words(for usual: (minutes: [Int], period: Int), zone: Zone) -> String? {
    guard !usual.minutes.isEmpty else { return nil }
    let times: [String] = usual.minutes.map { clockTime($0, zone: zone) }
    return usual.period == 60
      ? "usually changes at \(times.map { String($0.suffix(3)) }.sorted().listed()) past the hour"
      : "usually changes around \(times.sorted().listed(limit: 6))"
  }

  private static func words(forMinutes minutes: Int) -> String {
    let (days, hours): (Int, Int) = (minutes / 1440, minutes / 60)
    return days > 1
      ? days.counted("day") : hours > 1 ? hours.counted("hour") : max(1, minutes).counted("minute")
  }

  /// A minute of the day in UTC, as the local clock shows it these days.
  private func clockTime(_ minuteOfDay: Int, zone: Zone) -> String {
    let minute: Int = zone.wall(Instant(minute: (model.lastPoll / 1440 + 1) * 1440 + minuteOfDay)).minute
    return "\((minute / 60 % 24).padded(2)):\((minute % 60).padded(2))"
  }

  private func timeOfDayFactor(at minute: Int) -> Double {
    [RateModel.Table.hour, .fiveMinutes, .minuteOfDay, .recentQuarterHour].reduce(1) {
      $0 * model.factor($1, at: minute)
    }
  }

  private func localMidnight(_ zone: Zone) -> Int {
    model.lastPoll + 1440 - zone.wall(Instant(minute: model.lastPoll)).minute % 1440
  }
}
