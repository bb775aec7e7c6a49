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
    let times: [String] = habit.usualTimes.map { clockTime($0, zone: zone) }.sorted()
    let minutes: [String] = habit.usualMinutesOfHour.map { String(clockTime($0, zone: zone).suffix(3)) }
    let usual: String =
      !minutes.isEmpty && (times.isEmpty || times.count > 6)
      ? "usually changes at \(minutes.sorted().listed()) past the hour"
      : times.isEmpty ? "no usual time so far" : "usually changes around \(times.listed(limit: 6))"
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
    func isNear(_ usual: Int, every period: Int, by leeway: Int) -> Bool {
      (usual + leeway + period - model.lastPoll % period) % period <= wait + 2 * leeway
    }
    if let time: Int = habit.usualTimes.first(where: { isNear($0, every: 1440, by: 15) }) {
      return "usually changes around \(clockTime(time, zone: zone))"
    }
    if let minute: Int = habit.usualMinutesOfHour.first(where: { isNear($0, every: 60, by: 2) }) {
      return "usually changes at \(clockTime(minute, zone: zone).suffix(3)) past the hour"
    }
    if coming.contains(where: { model.factor(.age, at: $0) >= 3 }) {
      return quietMinutes < 60 ? "changes often come in bursts" : "its next change is about due"
    }
    if streak > 0 { return "just changed" }
    if model.factor(.weekday, at: coming.upperBound) < 0.5 { return "seldom changes on this weekday" }
    return timeOfDayFactor(at: coming.upperBound) < 0.5 ? "seldom changes at this hour" : quietness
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
