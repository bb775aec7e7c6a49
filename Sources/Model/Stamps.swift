/// When a source says that it changed. That times the next run, and never decides whether one changed anything.
package struct Stamps: Equatable, Sendable {
  /// A `Last-Modified`, which tells of the latest change only.
  package struct Header: Equatable, Sendable {
    package let time: Instant

    /// By the server's own clock.
    package let repliedAt: Instant?

    package init(_ time: Instant, repliedAt: Instant? = nil) {
      (self.time, self.repliedAt) = (time, repliedAt)
    }
  }

  /// Of rows, items or commits, in rising order.
  package var changes: [Instant] = []

  /// Whether those go back beyond the last run, as far as the source remembers.
  package var holdsPast: Bool = false
  package var header: Header?

  /// Older changes teach nothing.
  package static let reach: TimeSpan = .days(60)

  package init() {}
}
