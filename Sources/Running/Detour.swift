import Model

/// An error that is no failure: it tells a caller further up to go another way.
package protocol Detour: Error {}

/// An error that a caller may make something of, and that otherwise fails the run.
package protocol PossibleFailure: Error {
  var failure: Failure { get }
}

/// A run can't go on until a server's wait is over.
package struct Deferral: Detour {
  let until: Instant
  package let message: String

  package init(until: Instant, message: String) {
    self.until = until
    self.message = message
  }
}

/// The destination's state has changed since the run recalled it, so what it read may be older than what is stored.
package struct Superseded: Detour {
  package init() {}
}
