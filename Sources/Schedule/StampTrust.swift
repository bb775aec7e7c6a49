import Model

/// Whether one kind of a source's stamps may be believed. They are while each falls between the run that
/// found the change and the run before.
struct StampTrust: Equatable {
  /// What brings a stamp to when its change could be seen: a steady lag, a clock's skew or a wrong zone.
  var shift: TimeSpan = .zero

  /// How many stamps must fit before one is believed again.
  var doubt: Int = 0

  /// The latest that the last run saw.
  var last: Instant?

  /// Stamps and `Date` headers are in whole seconds.
  static let slack: TimeSpan = .seconds(2)

  /// Judges the latest stamp of a run that found a change. `previous` is the start of the run before.
  mutating func admits(
    _ stamp: Instant, repliedAt: Instant?, during run: ClosedRange<Instant>, after previous: Instant
  ) -> Bool {
    defer { last = stamp }
    // The change is one that the stamps don't show, such as a removal.
    guard last.map({ stamp > $0 }) != false else { return false }
    let (earliest, latest): (Instant, Instant) = (previous - Self.slack, run.upperBound + Self.slack)
    guard stamp + shift > earliest, stamp + shift <= latest else {
      doubt = min(6, doubt + 2)
      shift =
        stamp <= earliest ? previous - stamp + .seconds(30) : stamp > latest ? run.upperBound - stamp : .zero
      return false
    }
    defer { doubt = max(0, doubt - 1) }
    // A source that always says "now" would teach that it changes just when it is asked.
    let asked: [ClosedRange<Instant>] = [run] + (repliedAt.map { [$0...$0] } ?? [])
    return doubt == 0
      && !asked.contains { stamp > $0.lowerBound - Self.slack && stamp < $0.upperBound + Self.slack }
  }

  /// A stamp that moves while nothing changes tells of something else, such as each build of a site.
  mutating func note(unchanged stamp: Instant) {
    if let last, stamp > last { doubt = max(doubt, 4) }
    last = stamp
  }
}
