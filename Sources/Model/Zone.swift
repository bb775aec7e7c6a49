/// A time zone, as a value that tests can make up. Two of one name are the same.
package struct Zone: Equatable, Sendable {
  /// As the config gives it.
  package let name: String?

  /// Writes a moment by a `strftime` pattern.
  package let format: @Sendable (Instant, _ pattern: String) -> String

  /// How far local time is ahead of UTC at a moment.
  package let offset: @Sendable (Instant) -> TimeSpan

  package static let utc: Zone = Zone { _ in .zero }

  package init(
    name: String?, format: @escaping @Sendable (Instant, String) -> String,
    offset: @escaping @Sendable (Instant) -> TimeSpan
  ) {
    self.name = name
    self.format = format
    self.offset = offset
  }

  /// For arithmetic alone: it writes every moment as ISO 8601.
  package init(offset: @escaping @Sendable (Instant) -> TimeSpan) {
    self.init(name: nil, format: { time, _ in time.iso }, offset: offset)
  }

  /// What a local clock shows, written as if it were UTC.
  package func wall(_ time: Instant) -> Instant { time + offset(time) }

  package static func == (left: Zone, right: Zone) -> Bool { left.name == right.name }
}
