import Model

/// Reads the keys that say where a job's data comes from.
enum SourceReader {
  static let keys: [JobKey] = [
    JobKey("from", .anyJob, .content, synonyms: ["url", "source"]),
    JobKey("run", .anyJob, .content, rivals: ["from"], synonyms: ["command", "cmd"]),
    JobKey("manifest", .anyJob, .content, rivals: ["from", "run"]),
  ]

  /// Those of a table.
  static func read(_ section: Section) -> [Source] {
    guard let from: Entry = section["from"] else {
      return section["run"]?.command().map { [.command($0)] } ?? []
    }
    return from.items().compactMap(location).map(Source.location)
  }

  /// Whether it is a web address, or starts with a placeholder that could make it one.
  static func mayBeWeb(_ from: Entry) -> Bool {
    (from.node.items ?? [from.node]).contains {
      $0.scalar.map { $0.isWebAddress || $0.hasPrefix("${") || $0.hasPrefix("{") } ?? true
    }
  }

  static func mayBeLocal(_ from: Entry) -> Bool {
    (from.node.items ?? [from.node]).contains {
      $0.scalar.map { [nil, "file"].contains($0.urlScheme) } ?? true
    }
  }

  static func location(_ entry: Entry) -> Template? {
    guard let text: String = entry.text() else { return nil }
    if let scheme: String = text.urlScheme, !text.isWebAddress, scheme != "file" {
      entry.complain(
        "can't be read over \(scheme.excerpt())",
        fix: "use http, https or a local path, or fetch it with `run`")
    }
    return entry.template()
  }
}
