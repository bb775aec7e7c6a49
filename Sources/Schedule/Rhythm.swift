import Model

/// What a job has learned of when its source changes.
package struct Rhythm: Equatable, Sendable {
  /// How far the times that it has learned hang on stamps. Polling just at a time that they gave would
  /// never show how far off they are, so they are tried by polling around it too.
  enum Basis: Int {
    case polls
    case untriedPast
    case untriedStamps

    /// One has fallen between two close polls.
    case triedStamps
  }

  /// The signature of the source that it was learned from. It is empty if an earlier release stored it.
  var source: String
  var model: RateModel = RateModel(at: 0)
  var habit: Habit = Habit()
  var changeTrust: StampTrust = StampTrust()
  var headerTrust: StampTrust = StampTrust()

  /// The start of the last run that succeeded. The model's minutes begin at its second.
  var lastStart: Instant?

  /// The minute from which it has learned.
  var firstMinute: Int = 0

  /// How many polls in a row have seen a change.
  var streak: Int = 0
  var hasSeenChange: Bool = false

  /// A change that was seen within the minute of the poll before, and is learned with the next.
  var hasUnlearnedChange: Bool = false
  var basis: Basis = .polls

  /// A past whose stamps turn out to be further off than this has taught the wrong times. One that is
  /// seen to be ahead at all may be far more so.
  static let harmlessShifts: ClosedRange<TimeSpan> = TimeSpan.minutes(-2)...TimeSpan.minutes(30)

  init(of source: String = "") { self.source = source }

  /// Starts afresh if `known` is of another source. Where it names none, any edit may have been of that.
  init(of source: String, continuing known: Rhythm?, wasEdited: Bool) {
    self = known.flatMap { $0.source == source || $0.source.isEmpty && !wasEdited ? $0 : nil } ?? Rhythm()
    self.source = source
  }

  /// `isTelling` is false for a run whose result says nothing of the source, such as a first load.
  mutating func learn(
    from outcome: Outcome, isTelling: Bool, during run: ClosedRange<Instant>,
    within range: ClosedRange<TimeSpan>
  ) {
    let (stamps, start): (Stamps, Instant) = (outcome.stamps, max(run.lowerBound, Instant(minute: 0)))
    let previous: Instant? = lastStart
    if previous == nil { begin(at: start.minute) }
    lastStart = start
    let hasLearnedPast: Bool = !hasSeenChange && stamps.holdsPast && learn(past: stamps.changes, upTo: start)
    guard let previous, isTelling, !hasLearnedPast else {
      changeTrust.last = stamps.changes.last ?? changeTrust.last
      headerTrust.last = stamps.header?.time ?? headerTrust.last
      return skip(to: start.minute)
    }
    let isChange: Bool = outcome.state == .changed
    streak = isChange ? min(streak + 1, 1000) : 0
    hasSeenChange = hasSeenChange || isChange
    if !isChange, let stamp: Instant = stamps.header?.time { headerTrust.note(unchanged: stamp) }
    let told: Testimony? = isChange ? believed(stamps, during: run, after: previous) : nil
    // Where there is no usual time, a late stamp is more likely a commit that waited for its push.
    if basis == .untriedPast, !Rhythm.harmlessShifts.contains(changeTrust.shift),
      !habit.usual.minutes.isEmpty
    {
      begin(at: model.lastPoll)
    }
    let isClose: Bool = start.minute - previous.minute <= 2 * Rhythm.trialLead(within: range) + 5
    if told != nil { basis = isClose ? .triedStamps : basis == .polls ? .untriedStamps : basis }
    guard start.minute != model.lastPoll else {
      hasUnlearnedChange = hasUnlearnedChange || isChange
      return
    }
    // After downtime or failures, the change could have come at any time.
    if (1...2 * Rhythm.minutes(range.upperBound) + 5).contains(start.minute - model.lastPoll) {
      learn(told, isChange: isChange, from: previous, to: start)
    } else {
      if isChange || hasUnlearnedChange {
        model.lastChange = told?.times.last?.minute ?? start.minute - Rhythm.minutes(range.upperBound) / 2
      }
      skip(to: start.minute)
    }
    hasUnlearnedChange = false
  }

  /// The times of the changes since the last run, or of the latest one, in rising order.
  private struct Testimony {
    let times: [Instant]
    let isWhole: Bool
  }

  /// Rows tell more than a header, and each has its own clock.
  private mutating func believed(_ stamps: Stamps, during run: ClosedRange<Instant>, after previous: Instant)
    -> Testimony?
  {
    var told: Testimony?
    if let header: Stamps.Header = stamps.header,
      headerTrust.admits(header.time, repliedAt: header.repliedAt, during: run, after: previous)
    {
      told = Testimony(times: [header.time + headerTrust.shift], isWhole: false)
    }
    let known: Instant? = changeTrust.last
    if let latest: Instant = stamps.changes.last,
      changeTrust.admits(latest, repliedAt: stamps.header?.repliedAt, during: run, after: previous)
    {
      let new: [Instant] = stamps.changes.filter { stamp in known.map { stamp > $0 } != false }
      let shifted: [Instant] = new.map { $0 + changeTrust.shift }
      told = Testimony(times: shifted.filter { $0 >= previous || $0 == shifted.last }, isWhole: true)
    }
    return told
  }

  private mutating func learn(_ told: Testimony?, isChange: Bool, from previous: Instant, to start: Instant) {
    let window: Range<Int> = model.lastPoll..<start.minute
    guard told != nil || !isChange else {
      let before: Int = model.lastChange
      model.learn(.someChange, at: start.minute)
      if model.lastChange - before >= Habit.burstGap { habit.count(within: window) }
      return habit.pass(window, isWatched: true)
    }
    learn(
      Testimony(
        times: (hasUnlearnedChange && told?.isWhole != false ? [previous] : []) + (told?.times ?? []),
        isWhole: told?.isWhole ?? true), since: previous, until: start.minute)
  }

  /// The model's last poll was at `origin`, and its minutes count from there.
  private mutating func learn(_ told: Testimony, since origin: Instant, until end: Int) {
    let window: Range<Int> = model.lastPoll..<end
    var minutes: [Int] = []
    for time in told.times {
      let minute: Int = min(window.lowerBound + max(0, Int((time - origin).milliseconds / 60_000)), end - 1)
      if minute - (minutes.last ?? model.lastChange) >= Habit.burstGap, time.minute >= 0 {
        habit.count(within: time.minute..<time.minute + 1)
      }
      if minute != minutes.last { minutes.append(minute) }
    }
    model.learn(told.isWhole ? .changes(minutes) : .latestChange(minutes[0]), at: end)
    habit.pass(window, isWatched: true)
  }

  /// Learns as if it had polled every hour since the earliest of these changes. Returns false if they are too few.
  private mutating func learn(past stamps: [Instant], upTo start: Instant) -> Bool {
    let oldest: Instant = max(start - Stamps.reach, Instant(minute: 1))
    var coming: ArraySlice<Instant> = stamps.filter { $0 >= oldest && $0 <= start - StampTrust.slack }[...]
    guard let first: Instant = coming.first, coming.last?.minute != first.minute else { return false }
    func time(of minute: Int) -> Instant { start - .minutes(Int64(start.minute - minute)) }
    begin(at: time(of: first.minute) > first ? first.minute - 1 : first.minute)
    // The earliest marks where the past begins, so to count it would overstate the rate.
    coming = coming.drop { [limit = time(of: model.lastPoll + 1)] in $0 < limit }
    while model.lastPoll < start.minute {
      let end: Int = min(model.lastPoll + 60, start.minute)
      let times: [Instant] = Array(coming.prefix { $0 < time(of: end) })
      coming = coming.dropFirst(times.count)
      learn(Testimony(times: times, isWhole: true), since: time(of: model.lastPoll), until: end)
    }
    (hasSeenChange, basis, streak) = (true, .untriedPast, 0)
    return true
  }

  private mutating func begin(at minute: Int) {
    (model, habit, firstMinute, basis) = (RateModel(at: minute), Habit(), minute, .polls)
  }

  private mutating func skip(to minute: Int) {
    habit.pass(min(model.lastPoll, minute)..<minute, isWatched: false)
    model.pass(to: minute)
    firstMinute = min(firstMinute, minute)
  }
}
