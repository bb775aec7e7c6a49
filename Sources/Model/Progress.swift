/// One source of a list, or one file of a manifest.
package struct Item: Equatable, Sendable {
  package enum State: String, CaseIterable, Sendable {
    case new
    case downloaded
    case filtered
    case failed
  }

  package var name: String
  package var state: State
  package var url: String?
  package var bytes: Int?
  package var sha256: String?
  package var message: String?

  package init(name: String, state: State = .new, url: String?) {
    (self.name, self.state, self.url) = (name, state, url)
  }
}

/// How far a run has got.
package struct Progress: Equatable, Sendable {
  package var stage: Failure.Stage = .fetch
  package var requests: Int = 0
  package var bytes: Int = 0
  package var pages: Int = 0
  package var records: Int = 0
  package var items: Int = 0

  /// Each is known only for some sources.
  package var totalBytes: Int?
  package var totalRecords: Int?
  package var totalItems: Int?

  package init() {}
}

/// A server's order to send nothing more for a while.
package struct Embargo: Equatable, Sendable {
  /// A digest of the origin, whose name may be a secret.
  package let origin: String
  package let until: Instant

  /// A longer wait is more likely a mistake than an order.
  package static let longest: TimeSpan = .days(1)

  package init(origin: String, until: Instant) { (self.origin, self.until) = (origin, until) }
}
