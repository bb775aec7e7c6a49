/// Why a run failed, in the run log's words.
package struct Failure: Error, Equatable, Sendable {
  package enum Stage: String, Sendable {
    case fetch
    case validate
    case process
    case persist
    case hook
  }

  package enum Kind: String, Sendable {
    case network
    case http
    case auth
    case timeout
    case data
    case `guard`
    case command
    case storage
    case config
  }

  package var stage: Stage
  package var kind: Kind

  /// What went wrong, and where.
  package var message: String

  /// What to do about it.
  package var hint: String?

  package init(_ stage: Stage, _ kind: Kind, _ message: String, hint: String? = nil) {
    self.stage = stage
    self.kind = kind
    self.message = message
    self.hint = hint
  }
}

/// An error that is the user's to mend and that ends a command: what is wrong, and what to do.
package struct Refusal: Error, Equatable, Sendable {
  package let message: String
  package let hint: String?

  package init(_ message: String, hint: String? = nil) {
    self.message = message
    self.hint = hint
  }
}

/// An error of a database, whichever it is.
package protocol DatabaseError: Error, CustomStringConvertible {
  var hint: String? { get }

  /// Whether it was waiting for a lock.
  var isBusy: Bool { get }
}
