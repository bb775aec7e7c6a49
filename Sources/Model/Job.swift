/// One entry under `jobs:`, checked and with its defaults filled in.
package struct Job: Equatable, Sendable {
  package let name: String
  package var work: Work
  package var timing: Timing = Timing()
  package var timeout: TimeSpan = .hours(1)
  package var staleAfter: TimeSpan?
  package var environment: [Setting] = []

  /// How many requests or files it works on at once, inside its one session.
  package var parallel: Int = 4
  /// The most bytes that one reply may have, after it is unpacked.
  package var maxSize: Int = Job.defaultMaxSize

  /// In bytes a second, for all of its transfers together.
  package var bandwidth: Int?

  /// Whether a warning about the data fails the run.
  package var isStrict: Bool = false
  package var hooks: [Hook.Event: Hook] = [:]

  /// How many failures in a row it takes for `on_failure` to fire.
  package var alertAfter: Int = 1

  /// Changes when any key that affects the work is edited.
  package var workSignature: String = ""

  package static let defaultMaxSize: Int = 16 << 30

  package init(name: String, work: Work) {
    self.name = name
    self.work = work
  }

  /// Every template that its runs and hooks fill in.
  package var templates: [Template] {
    environment.map(\.value) + work.templates
      + Hook.Event.allCases.compactMap { if case .post(let address) = hooks[$0] { address } else { nil } }
  }
}

package enum Work: Equatable, Sendable {
  case table(TableJob)
  case file(Template, HTTPOptions, sha256: Template?, FileRules)
  case manifest(Template, HTTPOptions, FileRules)
  case mirror(Template, MirrorTool, FileRules)
  case command(Command, changed: ChangeRule)

  /// The URLs or paths that it reads.
  package var locations: [Template] {
    switch self {
    case .table(let table):
      table.sources.compactMap(\.location)
    case .file(let location, _, _, _), .manifest(let location, _, _), .mirror(let location, _, _): [location]
    case .command: []
    }
  }

  package var origins: Set<String> { Set(locations.compactMap(\.origin)) }

  /// Whether a run can be stopped and made again at no cost but time. A command may take what it prints off a queue.
  package var isRepeatable: Bool { !locations.isEmpty && http?.method.isRepeatableMethod != false }

  /// The database, file or folder that it writes.
  package var destination: String? {
    switch self {
    case .table(let table): table.database
    case .file(_, _, _, let rules), .manifest(_, _, let rules), .mirror(_, _, let rules): rules.destination
    case .command: nil
    }
  }

  package var http: HTTPOptions? {
    switch self {
    case .table(let table): table.http
    case .file(_, let http, _, _), .manifest(_, let http, _): http
    case .mirror, .command: nil
    }
  }

  var templates: [Template] {
    let digest: [Template] = if case .file(_, _, let sha256?, _) = self { [sha256] } else { [] }
    let settings: [Template] =
      if case .table(let table) = self { table.tap?.settings.templates ?? [] } else { [] }
    return locations + (http?.templates ?? []) + digest + settings
  }
}

/// What makes a bare command's success count as a change.
package enum ChangeRule: String, CaseIterable, Sendable {
  case always
  case output
}

package enum Command: Equatable, Sendable, CustomStringConvertible {
  case shell(String)
  case program([String])

  package var description: String {
    switch self {
    case .shell(let script): script
    case .program(let arguments): arguments.joined(separator: " ")
    }
  }
}

/// One place that a table job reads.
package enum Source: Equatable, Sendable {
  /// A URL or a local path; which it is may be known only once it is filled in.
  case location(Template)
  case command(Command)
  case query(SQLQuery)
  case tap(Tap)

  package var location: Template? {
    switch self {
    case .location(let location): location
    case .query(let query): query.location
    case .command, .tap: nil
    }
  }
}

extension String {
  /// The lower-case scheme, if this starts like `scheme://`.
  package var urlScheme: String? {
    guard let scheme: String = cut(at: "://")?.before, scheme.utf8.first?.isLetter == true,
      scheme.utf8.allSatisfy({ $0.isLetter || $0.isDigit || "+-.".utf8.contains($0) })
    else { return nil }
    return scheme.lowercased()
  }

  /// Whether a request may be sent again when the server may have acted on it. A source's POST is a query.
  package var isRepeatableMethod: Bool { !["PUT", "PATCH", "DELETE"].contains(self) }

  package var isPostgresAddress: Bool { urlScheme == "postgresql" || urlScheme == "postgres" }
  package var isWebAddress: Bool { urlScheme == "http" || urlScheme == "https" }
}
