/// A time zone, as a value that tests can make up.
package struct Zone: Sendable {
  /// How far local time is ahead of UTC at a moment.
  package let offset: @Sendable (Instant) -> TimeSpan

  package static let utc: Zone = Zone { _ in .zero }

  package init(offset: @escaping @Sendable (Instant) -> TimeSpan) { self.offset = offset }

  /// What a local clock shows, written as if it were UTC.
  package func wall(_ time: Instant) -> Instant { time + offset(time) }
}
