import Glibc

/// A plain count of when changes began, from which alone a usual time is claimed. The model's factors
/// won't do for that: one change makes a peak in them, and they share out later ones by what they believe.
///
/// Time is in whole minutes since 1970, UTC.
struct Habit: Equatable {
  static let slotCount: Int = 288

  /// By the nearest five minutes of the day.
  var bySlot: [Float] = Array(repeating: 0, count: slotCount)
  var byMinuteOfHour: [Float] = Array(repeating: 0, count: 60)

  /// How long it has counted. This fades as the counts do.
  var days: Double = 0

  /// A usual time of day is this many slots wide on either side.
  private static let slotReach: Int = 3

  /// A change that follows another sooner belongs to its burst. So a usual time gets one count a day at most.
  static let burstGap: Int = (2 * slotReach + 1) * 5

  /// The log of the odds against chance that a claim needs. Four days in a row reach it.
  private static let proof: Double = 9.5

  /// Counts a change that began somewhere in these minutes.
  mutating func count(within minutes: Range<Int>) {
    let share: Float = 1 / Float(minutes.count)
    for minute in minutes {
      bySlot[(minute + 2) % 1440 / 5] += share
      byMinuteOfHour[minute % 60] += share
    }
  }

  /// By half in 30 days, so that a time which was given up is soon claimed no more.
  mutating func pass(_ minutes: Range<Int>, isWatched: Bool) {
    if isWatched { days += Double(minutes.count) / 1440 }
    let midnights: Int = minutes.upperBound / 1440 - minutes.lowerBound / 1440
    guard midnights > 0 else { return }
    let kept: Float = Float(exp2(-Double(midnights) / 30))
    (bySlot, byMinuteOfHour) = (bySlot.map { $0 * kept }, byMinuteOfHour.map { $0 * kept })
    days *= Double(kept)
  }

  /// The minutes of a `period`, a day or an hour, around which it changes in most such periods, or most of its
  /// changes come. Many times of day are better told as minutes of the hour.
  var usual: (minutes: [Int], period: Int) {
    let ofDay: [Int] = peaks(in: bySlot, reach: Habit.slotReach, occasions: days).map { $0 * 5 }
    guard !(1...6).contains(ofDay.count),
      case let ofHour = peaks(in: byMinuteOfHour, reach: 2, occasions: days * 24), !ofHour.isEmpty
    else { return (ofDay, 1440) }
    return (ofHour, 60)
  }

  /// The middles of the stretches of bins that hold enough. Each has come round `occasions` times.
  private func peaks(in bins: [Float], reach: Int, occasions: Double) -> [Int] {
    let total: Double = bins.reduce(0) { $0 + Double($1) }
    guard total > 1 else { return [] }
    let byChance: Double = total * Double(2 * reach + 1) / Double(bins.count)
    var left: [Double] = bins.map(Double.init)
    func wrapped(_ bin: Int) -> Int { (bin + bins.count) % bins.count }
    func sum(around bin: Int) -> Double { (bin - reach...bin + reach).reduce(0) { $0 + left[wrapped($1)] } }
    var found: [Int] = []
    while let best: (offset: Int, element: Double) = bins.indices.map(sum).enumerated().max(by: {
      $0.1 < $1.1
    }) {
      let count: Double = min(best.element, occasions + 1)
      guard count >= min(occasions, total) / 2, count >= 3 * byChance,
        count * log(count / byChance) - (count - byChance) >= Habit.proof
      else { break }
      let stretch: ClosedRange<Int> = best.offset - reach...best.offset + reach
      let middle: Double = stretch.reduce(0) { $0 + Double($1) * left[wrapped($1)] } / best.element
      found.append(wrapped(Int(middle.rounded())))
      for bin in stretch { left[wrapped(bin)] = 0 }
    }
    return found
  }
}
