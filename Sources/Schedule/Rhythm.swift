import Model

/// What a job has learned of when its source changes, and the wait that follows from that.
package struct Rhythm: Equatable {
  private var model: RateModel

  /// How many polls in a row have seen a change.
  private var streak: Int = 0
  private var hasSeenChange: Bool = false

  /// A change that was seen within the minute of the poll before, and is learned with the next.
  private var hasUnlearnedChange: Bool = false

  /// A range that ends here or sooner is too fine for a model that counts in minutes.
  static let finestRange: TimeSpan = .minutes(2)

  /// Beyond this there is nothing for the tables to see, and the walk through the minutes is long.
  private static let longestWait: Int = 30 * 1440
  private static let quietSpell: Int = 14 * 1440

  init(at now: Instant) { model = RateModel(at: max(0, now.minute)) }

  /// A poll that says nothing of when the source changes, such as a first load.
  mutating func skip(to now: Instant) { model.pass(to: max(0, now.minute)) }

  mutating func learn(changed: Bool, within range: ClosedRange<TimeSpan>, at now: Instant) {
    streak = changed ? min(streak + 1, 1000) : 0
    hasSeenChange = hasSeenChange || changed
    hasUnlearnedChange = hasUnlearnedChange || changed
    let minute: Int = max(0, now.minute)
    guard minute != model.lastPoll else { return }
    // After downtime or failures, the change could have come at any time.
    if (1...2 * Rhythm.minutes(range.upperBound) + 5).contains(minute - model.lastPoll) {
      model.learn(changed: hasUnlearnedChange, at: minute)
    } else {
      if hasUnlearnedChange { model.lastChange = minute - Rhythm.minutes(range.upperBound) / 2 }
      skip(to: now)
    }
    hasUnlearnedChange = false
  }

  /// The model alone never quite reaches either bound, so two overrides make a range behave as
  /// people expect of it.
  func nextWait(after previous: TimeSpan?, within range: ClosedRange<TimeSpan>, zone: Zone) -> (
    wait: TimeSpan, reason: String
  ) {
    let (shortest, longest): (Int, Int) = (Rhythm.minutes(range.lowerBound), Rhythm.minutes(range.upperBound))
    let advised: TimeSpan = TimeSpan.minutes(Int64(model.nextWait(shortest: shortest, longest: longest)))
      .clamped(
        to: range)
    if let previous, streak >= 3 {
      return (min(advised, previous * 0.5).clamped(to: range), "changing at every poll")
    }
    if let previous, !hasSeenChange || quietMinutes >= Rhythm.quietSpell {
      return (
        max(advised, previous * 1.5).clamped(to: range),
        hasSeenChange || quietMinutes >= 60 ? quietness : "no change seen yet"
      )
    }
    return (advised, previous == nil ? "still learning its rhythm" : reason(for: advised, zone: zone))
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

  private var quietMinutes: Int { model.lastPoll - model.lastChange }

  private var quietness: String {
    let (days, hours): (Int, Int) = (quietMinutes / 1440, quietMinutes / 60)
    return "quiet for "
      + (days > 1
        ? days.counted("day") : hours > 1 ? hours.counted("hour") : max(1, quietMinutes).counted("minute"))
  }

  private func reason(for wait: TimeSpan, zone: Zone) -> String {
    let coming: ClosedRange<Int> = model.lastPoll...model.lastPoll + Rhythm.minutes(wait)
    func peak(_ factor: (Int) -> Double) -> Int? {
      zip(coming, coming.map(factor)).max { $0.1 < $1.1 }.flatMap { $0.1 >= 3 ? $0.0 : nil }
    }
    func local(_ minute: Int) -> Int { zone.wall(Instant(minute: minute)).minute }
    if let minute: Int = peak(timeOfDayFactor).map(local) {
      return "usually changes around \((minute / 60 % 24).padded(2)):\((minute % 60 / 5 * 5).padded(2))"
    }
    if let minute: Int = peak({ model.factor(.minuteOfHour, at: $0) }).map(local) {
      return "usually changes at :\((minute % 60).padded(2)) past the hour"
    }
    if peak({ model.factor(.age, at: $0) }) != nil {
      return quietMinutes < 60 ? "changes often come in bursts" : "its next change is about due"
    }
    if streak > 0 { return "just changed" }
    if model.factor(.weekday, at: coming.upperBound) < 0.5 { return "seldom changes on this weekday" }
    return timeOfDayFactor(at: coming.upperBound) < 0.5 ? "seldom changes at this hour" : quietness
  }

  private func timeOfDayFactor(at minute: Int) -> Double {
    model.factor(.hour, at: minute) * model.factor(.fiveMinutes, at: minute)
  }

  private func localMidnight(_ zone: Zone) -> Int {
    model.lastPoll + 1440 - zone.wall(Instant(minute: model.lastPoll)).minute % 1440
  }

  private static func minutes(_ span: TimeSpan) -> Int {
    min(max(1, Int(span.milliseconds / 60_000)), longestWait)
  }
}

/// The stored form: a version byte, eight 64-bit reals, and the two tables as 32-bit reals, all little-endian.
extension Rhythm {
  private static let version: UInt8 = 1
  private static let scalarCount: Int = 8

  /// Nil for anything that this version didn't write. Learning then starts afresh.
  package init?(stored bytes: [UInt8]) {
    let tablesStart: Int = 1 + 8 * Rhythm.scalarCount
    guard bytes.first == Rhythm.version, bytes.count == tablesStart + 8 * RateModel.binCount else {
      return nil
    }
    let (scalars, bins): ([Double], [Float]) = bytes.withUnsafeBytes { raw in
      (
        (0..<Rhythm.scalarCount).map {
          Double(
            bitPattern: UInt64(littleEndian: raw.loadUnaligned(fromByteOffset: 1 + 8 * $0, as: UInt64.self)))
        },
        (0..<2 * RateModel.binCount).map {
          Float(
            bitPattern: UInt32(
              littleEndian: raw.loadUnaligned(fromByteOffset: tablesStart + 4 * $0, as: UInt32.self)))
        }
      )
    }
    guard scalars.allSatisfy({ (0..<1e10).contains($0) }), bins.allSatisfy({ (0..<1e10).contains($0) }) else {
      return nil
    }
    model = RateModel(at: Int(scalars[0]))
    model.lastChange = Int(scalars[1])
    model.changesSeen = scalars[2]
    model.minutesSeen = scalars[3]
    model.activity = scalars[4]
    (streak, hasSeenChange, hasUnlearnedChange) = (Int(scalars[5]), scalars[6] > 0, scalars[7] > 0)
    model.observed = Array(bins[..<RateModel.binCount])
    model.expected = Array(bins[RateModel.binCount...])
  }

  var stored: [UInt8] {
    let scalars: [Double] = [
      Double(model.lastPoll), Double(max(0, model.lastChange)), model.changesSeen, model.minutesSeen,
      model.activity, Double(streak),
      hasSeenChange ? 1 : 0, hasUnlearnedChange ? 1 : 0,
    ]
    return [Rhythm.version] + scalars.map { $0.bitPattern.littleEndian }.withUnsafeBytes(Array.init)
      + (model.observed + model.expected).map { $0.bitPattern.littleEndian }.withUnsafeBytes(Array.init)
  }
}
