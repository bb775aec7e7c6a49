import Formats
import Model
import OS

/// Follows the values of a cursor's field through the pages of one read.
struct CursorWatch {
  /// What shows that a value is older than the read.
  enum Proof {
    /// It is on the first page.
    case firstPage

    /// It is a time before the first request, by the server's clock in UTC and in the job's zone.
    case clock(utc: Instant, local: Instant)

    /// It is no time at which a command ran, which may have been reading pages of its own then.
    case outside(ClosedRange<Instant>)
    case none
  }

  var proof: Proof = .firstPage

  /// How far the job's zone is ahead of UTC, if it names one.
  var localOffset: TimeSpan?
  var stamps: StampReading?
  private(set) var highest: CursorValue?
  private var proven: CursorValue?
  private var hasOnlyRisen: Bool = true
  private let patterns: [DatePattern]
  private let numbersAreTimes: Bool
  private let now: () -> Instant

  /// Whether it has passed over a time that is yet to come. No change would reach a cursor that stood there.
  private(set) var hasSeenFuture: Bool = false

  /// Whether the field is a row's key, or what the pages go by. While such values only rise, no row
  /// can come to lie on a page that is past.
  private let isOrder: Bool

  init(
    patterns: [DatePattern], isOrder: Bool, numbersAreTimes: Bool = false,
    now: @escaping () -> Instant = SystemClock.now
  ) {
    self.numbersAreTimes = numbersAreTimes
    self.now = now
    self.patterns = patterns
    self.isOrder = isOrder
  }

  var highestBeforeStart: CursorValue? { isOrder && hasOnlyRisen ? highest : proven }

  /// Goes on from what an earlier run saw. Whatever comes now may be newer than its pages.
  mutating func resume(highest: JSON, beforeStart: JSON) {
    self.highest = CursorValue(highest, patterns: patterns)
    proven = CursorValue(beforeStart, patterns: patterns)
    hasOnlyRisen = false
    proof = .none
  }

  mutating func observe(_ cell: Cell) {
    guard let value = CursorValue(cell.json, patterns: patterns) else { return }
    stamps?.observe(value)
    if highest?.isBelow(value) != false,
      value.isYetToCome(at: now(), ifNumber: numbersAreTimes, localOffset: localOffset)
    {
      hasSeenFuture = true
      return
    }
    hasOnlyRisen = hasOnlyRisen && highest.map(value.isBelow) != true
    highest = CursorValue.higher(highest, value)
    switch proof {
    case .firstPage: proven = highest
    case .clock(let utc, let local) where value.isStamped(by: value.isLocalTime ? local : utc):
      proven = CursorValue.higher(proven, value)
    case .outside(let run) where !value.mayLie(in: run):
      proven = CursorValue.higher(proven, value)
    case .clock, .outside, .none: break
    }
  }
}
