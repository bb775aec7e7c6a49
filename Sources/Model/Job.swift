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

  /// Set if a variable in its destination has no value, which fails each run.
  package var lackOfPlace: Failure?

  /// Changes when any key that affects the work is edited.
  package var workSignature: String = ""

  /// Changes when a key that says what the source is gets edited.
  package var sourceSignature: String = ""

  /// What a request must show to start it.
  package var webhookSecret: Template?

  package static let defaultMaxSize: Int = 16 << 30

  package init(name: String, work: Work) {
    self.name = name
    self.work = work
  }

  /// Every template that its runs, hooks and webhook fill in.
  package var templates: [Template] {
    environment.map(\.value) + work.templates
      + (Hook.Event.allCases.map { hooks[$0]?.address } + [webhookSecret]).compactMap { $0 }
  }
}

/// Boxed, since it is large, and the config, the schedule and their tables each hold every job.
package indirect enum Work: Equatable, Sendable {
  case table(TableJob)
  case file(Source, HTTPOptions, sha256: Template?, FileRules)
  case manifest(Template, HTTPOptions, FileRules)
  case archive(Template, HTTPOptions, sha256: Template?, strip: Int, FileRules)
  case mirror(Template, MirrorTool, FileRules)
  case checkout(Repository, FileRules)
  case command(Command, changed: ChangeRule)

  /// The URLs or paths that it reads.
  package var locations: [Template] {
    switch self {
    case .table(let table): table.sources.compactMap(\.location)
    case .file(let source, _, _, _): source.location.map { [$0] } ?? []
    case .manifest(let location, _, _), .archive(let location, _, _, _, _), .mirror(let location, _, _):
      [location]
    case .checkout(let repository, _): [repository.location]
    case .command: []
    }
  }

  /// Whether its source is a folder, with all that lies in it.
  package var readsTree: Bool {
    switch self {
    case .mirror, .checkout: true
    case .table, .file, .manifest, .archive, .command: false
    }
  }

  /// The other machines that it reads from or pushes to.
  package var origins: Set<String> {
    Set((locations + [fileRules?.remote].compactMap { $0 }).compactMap(\.origin))
  }

  /// Whether a run can be stopped and made again at no cost but time. A command may take what it prints off a queue.
  package var isRepeatable: Bool { !locations.isEmpty && http?.method.isRepeatableMethod != false }

  package var fileRules: FileRules? {
    switch self {
    case .file(_, _, _, let rules), .manifest(_, _, let rules), .archive(_, _, _, _, let rules),
      .mirror(_, _, let rules), .checkout(_, let rules):
      rules
    case .table, .command: nil
    }
  }

  /// The database, file or folder that it writes on this machine.
  package var destination: String? {
    if case .table(let table) = self { return table.server == nil ? table.database : nil }
    return fileRules.flatMap { $0.remote == nil ? $0.destination : nil }
  }

  package var http: HTTPOptions? {
    switch self {
    case .table(let table): table.http
    case .file(let source, let http, _, _): source.location == nil ? nil : http
    case .manifest(_, let http, _), .archive(_, let http, _, _, _): http
    case .mirror, .checkout, .command: nil
    }
  }

  var templates: [Template] {
    let own: [Template?] =
      switch self {
      case .table(let table): [table.server] + (table.tap?.settings.templates ?? [])
      case .file(_, _, let sha256, _), .archive(_, _, let sha256, _, _): [sha256]
      case .mirror(_, _, let rules): [rules.remote]
      case .manifest, .checkout, .command: []
      }
    return locations + (http?.templates ?? []) + own.compactMap { $0 }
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

/// One place that a job reads for its table or file.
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
