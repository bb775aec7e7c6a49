import Model

/// The wait that follows from what was learned.
extension Rhythm {
  /// Beyond this there is nothing for the tables to see, and the walk through the minutes is long.
  private static let longestWait: Int = 30 * 1440
  static let quietSpell: Int = 14 * 1440

  /// From the end of a run that took `duration`. The model alone never quite reaches either bound, so two
  /// overrides make a range behave as people expect of it.
  func nextWait(
    after previous: TimeSpan?, duration: TimeSpan, within range: ClosedRange<TimeSpan>, zone: Zone
  ) -> (wait: TimeSpan, reason: String) {
    let minutes: Int = min(
      model.nextWait(shortest: Rhythm.minutes(range.lowerBound), longest: Rhythm.minutes(range.upperBound)),
      waitForTrial(within: range) ?? .max)
    let advised: TimeSpan = TimeSpan(milliseconds: Int64(minutes) * 60_000 - duration.milliseconds)
      .clamped(to: range)
    if let previous, streak >= 3 {
      return (min(advised, previous * 0.5).clamped(to: range), "changing at every poll")
    }
    if let previous, !hasSeenChange || quietMinutes >= Rhythm.quietSpell {
      return (
        max(advised, previous * 1.5).clamped(to: range),
        hasSeenChange || quietMinutes >= 60 ? quietness : "no change seen yet"
      )
    }
    return (advised, hasSeenChange ? reason(forWaiting: minutes, zone: zone) : "still learning its rhythm")
  }

  var quietMinutes: Int { model.lastPoll - model.lastChange }

  /// The wait until the next poll that tries the stamps: one before each usual time and, unless that brings
  /// a change, two after it.
  private func waitForTrial(within range: ClosedRange<TimeSpan>) -> Int? {
    guard basis == .untriedPast || basis == .untriedStamps else { return nil }
    let (usual, period): ([Int], Int) = habit.usual
    let (shortest, lead): (Int, Int) = (Rhythm.minutes(range.lowerBound), Rhythm.trialLead(within: range))
    return usual.flatMap { time in
      [-lead, lead, lead + Rhythm.minutes(Rhythm.harmlessShifts.upperBound)].compactMap { offset -> Int? in
        let wait: Int = shortest + ((time + offset - model.lastPoll - shortest) % period + period) % period
        return offset < 0 || model.lastChange < model.lastPoll + wait - offset - lead ? wait : nil
      }
    }.min()
  }

  /// How many minutes from a usual time the nearest polls are that try the stamps.
  static func trialLead(within range: ClosedRange<TimeSpan>) -> Int { max(10, minutes(range.lowerBound)) }

  static func minutes(_ span: TimeSpan) -> Int {
    min(max(1, Int(span.milliseconds / 60_000)), longestWait)
  }
}
