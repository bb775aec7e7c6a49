/// Where a value goes in a request.
package enum Placement: Equatable, Sendable {
  case query(String)
  case body(path: String)
}

package enum Paging: Equatable, Sendable {
  /// Follows a `Link` header or a next URL in one of the usual places.
  case unaided
  case off
  case rule(PageRule)

  /// The path in a page's last record whose value leads to the next page.
  package var lastPath: String? {
    if case .rule(let rule) = self, case .last(let path, _) = rule.style { path } else { nil }
  }
}

package struct PageRule: Equatable, Sendable {
  package enum Style: Equatable, Sendable {
    case link
    case url(path: String)
    case token(path: String, Placement)
    case headerToken(name: String, Placement)
    case last(path: String, Placement)
    case number(start: Int, Placement)
    case offset(Placement)

    package var endsOnEmptyPage: Bool {
      switch self {
      case .last, .number, .offset: true
      case .link, .url, .token, .headerToken: false
      }
    }
  }

  package var style: Style
  package var more: String?
  package var done: String?
  package var total: String?

  /// How many pages are asked for at once.
  package var parallel: Int = 1

  package init(_ style: Style, more: String? = nil) { (self.style, self.more) = (style, more) }
}

/// How a job asks only for what has changed.
package struct CursorRule: Equatable, Sendable {
  /// How the source gets the value.
  package enum Target: Equatable, Sendable {
    case request(Placement)
    case variable(String)

    /// As a query's `:cursor`.
    case parameter
  }

  package let field: String
  package let target: Target
  package var lookback: TimeSpan?

  /// With `{}` where the value goes.
  package var template: String?

  /// `unix`, `unix_ms` or a `strftime` pattern.
  package var format: String?

  /// The zone of the times that `format` writes, and of those that come with no offset.
  package var timezone: Zone?

  /// What a full read sends.
  package var start: JSON?

  package init(field: String, target: Target) {
    self.field = field
    self.target = target
  }
}
