/// "This landed, but may not be what you meant." Its text names the key that settles it.
package struct Warning: Equatable, Sendable {
  /// What is in doubt, which decides how long the warning stands and whether `strict` minds it.
  package enum Subject: String, Sendable {
    /// Stored values. Only a read that speaks for all of them can lift it.
    case values

    /// One read, as when it may have missed some pages. The next read lifts it.
    case read

    /// How a run went, where nothing doubtful lands. `strict` lets it pass.
    case run
  }

  package let text: String

  /// The same for two warnings of which the later takes the earlier's place, such as `nulls price`.
  package let topic: String
  package let subject: Subject

  /// The job keys that most likely settle it, for `add` to write. Null where only the user can say.
  package let remedy: JSON

  /// Which of a job's several tables it is about. That isn't stored, since each keeps its own.
  package private(set) var table: String?

  package init(_ text: String, topic: String, about subject: Subject = .values, remedy: JSON = .null) {
    self.remedy = remedy
    self.text = text
    self.topic = topic
    self.subject = subject
  }

  package var isAboutData: Bool { subject != .run }

  /// As it is shown.
  package var line: String { table.map { "table `\($0.excerpt())`: \(text)" } ?? text }

  package func about(table: String?) -> Warning {
    var warning: Warning = self
    warning.table = table
    return warning
  }

  /// With the page or source that it is about, if there are several.
  package func placed(in place: String?) -> Warning {
    place.map { Warning("\($0): \(text)", topic: topic, about: subject, remedy: remedy) } ?? self
  }
}

extension Warning: JSONConvertible {
  package init?(json: JSON) {
    guard let text: String = json["text"].string, let topic: String = json["topic"].string,
      let subject: Subject = json["about"].string.flatMap(Subject.init)
    else { return nil }
    self.init(text, topic: topic, about: subject)
  }

  package var json: JSON { JSON(["text": text, "topic": topic, "about": subject.rawValue]) }
}

extension [Warning] {
  /// Enough to read. A source can give one for each of its columns.
  package static let limit: Int = 20

  /// What stands after a read that gave these.
  package func standing(after earlier: [Warning], speakingForAllRows: Bool) -> [Warning] {
    var standing: [Warning] = []
    standing.include(self)
    if !speakingForAllRows { standing.include(earlier.filter { $0.subject == .values }) }
    return standing
  }

  /// Adds those whose topics are new, up to the limit. Past that each table still gets one, so that none looks clean.
  package mutating func include(_ more: some Sequence<Warning>) {
    for warning in more
    where !contains(where: { $0.table == warning.table && ($0.topic == warning.topic || count >= Self.limit) }
    ) {
      append(warning)
    }
  }
}
