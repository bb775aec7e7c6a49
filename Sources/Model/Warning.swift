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

  package var text: String

  /// The same for two warnings of which the later takes the earlier's place, such as `nulls price`.
  package let topic: String
  package let subject: Subject

  package init(_ text: String, topic: String, about subject: Subject = .values) {
    self.text = text
    self.topic = topic
    self.subject = subject
  }

  package var isAboutData: Bool { subject != .run }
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

  /// Adds those whose topics are new, up to the limit.
  package mutating func include(_ more: some Sequence<Warning>) {
    for warning in more where count < Self.limit && !contains(where: { $0.topic == warning.topic }) {
      append(warning)
    }
  }
}
