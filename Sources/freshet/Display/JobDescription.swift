import HTTP
import Model
import OS
import Status

extension Job {
  /// What the job does and when, in the config's own words. Placeholders stay as they are.
  var facts: [(label: String, value: Text?)] {
    let triggers: [String?] = [
      timing.summary + (timing.adaptiveRange == nil ? "" : ", sooner when it is likely to change"),
      timing.pace == .none || timing.after.isEmpty ? nil : "after \(timing.after.listed("or"))",
      timing.debounce.map { "when its source changes and is quiet for \($0)" },
      webhookSecret.map { _ in "at a POST to /hooks/\(name.percentEncoded)" },
    ]
    let hookFacts: [(String, String?)] = Hook.Event.allCases.map { event in
      switch hooks[event] {
      case .command(let command): (event.key, command.description.excerpt(200))
      case .post(let address): (event.key, "POST to \(address)")
      case .ping(let address): (event.key, address.description)
      case nil: (event.key, nil)
      }
    }
    let pairs: [(String, String?)] =
      workFacts + [
        ("runs", triggers.compactMap { $0 }.joined(separator: "; ")), ("window", timing.window?.description),
        ("time zone", timing.zone?.name), ("backoff", timing.backoff.written),
        ("timeout", timeout.description),
        (
          "stale after",
          staleAfter.map { "\($0)\(timing.window == nil ? "" : ", and any wait for its window")" }
        ),
      ] + hookFacts
    return pairs.map { ($0, $1.map { Text($0) }) }
  }

  private var workFacts: [(String, String?)] {
    switch work {
    case .command(let command, let rule):
      return [
        ("command", command.description.excerpt(200)),
        ("changed", rule == .output ? "when its output differs" : "by every success"),
      ]
    case .file(.command(let command), _, _, let rules):
      return [("command", command.description.excerpt(200))] + rules.facts(as: "file")
    case .file(let source, _, let sha256, let rules):
      return [("from", source.location?.description), ("sha256", sha256?.description)]
        + rules.facts(as: "file")
    case .archive(let location, _, let sha256, let strip, let rules):
      return [
        ("from", "\(location), unpacked\(strip == 0 ? "" : " less \(strip.counted("leading folder"))")"),
        ("sha256", sha256?.description),
      ] + rules.facts(as: "folder")
    case .checkout(let repository, let rules):
      return [
        ("from", "\(repository.location.description.withoutPassword), via git"),
        ("ref", repository.ref ?? "its default branch"), ("folder", rules.destination.asShownPath),
      ]
    case .manifest(let location, _, let rules):
      return [("manifest", location.description)] + rules.facts(as: "folder")
    case .mirror(let location, let tool, let rules):
      return [("from", "\(location), via \(tool.rawValue)")] + rules.facts(as: "folder")
    case .table(let table):
      return table.sourceFacts + [
        ("for each", table.each?.excerpt(200)), ("pages", table.paging.words),
        ("cursor", table.cursor.map { "the highest `\($0.field)` so far, sent as \($0.target.words)" }),
      ] + table.all.flatMap(\.tableFacts) + table.allChecks.map { ("validate", $0.excerpt(200)) }
    }
  }
}

extension TableJob {
  fileprivate var sourceFacts: [(String, String?)] {
    switch sources.first {
    case .command(let command): [("command", command.description.excerpt(200))]
    case .tap(let tap): [("tap", tap.command.description.excerpt(200))]
    case .query(let query):
      [("from", query.location?.description.withoutPassword), ("sql", query.text.excerpt(200))]
    case .location, nil: [("from", sources.compactMap(\.location?.description).listed(limit: 5))]
    }
  }

  fileprivate var tableFacts: [(String, String?)] {
    let sheet: String? = reading.sheet.map {
      switch $0 {
      case .named(let name): name
      case .numbered(let number): "number \(number)"
      }
    }
    let origin: [(String, String?)] = [
      ("stream", stream.name), ("member", reading.member), ("filter", filter?.description.excerpt(200)),
      ("sheet", sheet),
      ("records", reading.records.map { path in parent.map { "\(path) in each record of \($0)" } ?? path }),
      ("where", condition?.excerpt(200)),
    ]
    let name: [(String, String?)] = [
      (
        "table",
        "\(takesEveryStream ? "one for each stream," : table) in \(server == nil ? database.asShownPath : String(database.prefix { $0 != "?" }))"
      )
    ]
    let rows: [(String, String?)] = [("rows", rowPolicy)]
    return label == nil ? origin + name + rows : name + (origin + rows).map { ("  " + $0, $1) }
  }

  private var rowPolicy: String {
    if parent != nil {
      return "replaced whenever their parent is read"
        + (keepsHistory ? "; versions kept in \(historyTable)" : "")
    }
    if let appendColumn { return "appended at every run, with the time in \(appendColumn)" }
    if key.isEmpty, tap == nil { return "replaced by what the source holds" }
    return
      "\(deletion.deletesMissing ? "added, updated and removed" : "added and updated") by \(key.isEmpty ? "the tap's key" : key.listed())"
      + (tap != nil && !deletion.deletesMissing && !stream.keepsRows ? "; removed where the tap says so" : "")
      + (keepsHistory ? "; versions kept in \(historyTable)" : "")
  }
}

extension Paging {
  fileprivate var words: String? {
    guard case .rule(let rule) = self else { return self == .off ? "only the first" : nil }
    return switch rule.style {
    case .link: "by the Link header"
    case .url(let path): "by the URL in \(path)"
    case .token(let name, let placement), .headerToken(let name, let placement):
      "by \(name), sent as \(placement.words)"
    case .last(let path, let placement): "by the last record's \(path), sent as \(placement.words)"
    case .number(let start, let placement): "by counting \(placement.words) up from \(start)"
    case .offset(let placement): "by the records so far, sent as \(placement.words)"
    }
  }
}

extension CursorRule.Target {
  fileprivate var words: String {
    switch self {
    case .request(let placement): placement.words
    case .variable(let name): "$" + name
    case .parameter: QueryMarks.mark
    }
  }
}

extension Placement {
  fileprivate var words: String {
    switch self {
    case .query(let name): name
    case .body(let path): "\(path) in the body"
    }
  }
}

extension FileRules {
  fileprivate func facts(as noun: String) -> [(String, String?)] {
    [
      ("filter", filter?.description.excerpt(200)), ("exclude", exclude.isEmpty ? nil : exclude.listed()),
      ("args", arguments.isEmpty ? nil : arguments.map(\.quotedForShell).joined(separator: " ")),
      ("validate", check?.description.excerpt(200)),
      (
        noun,
        (remote.map { "\($0), on another machine" } ?? destination.asShownPath)
          + (deletion.deletesMissing ? "; files that leave the source are removed" : "")
      ),
      ("mode", access.mode.map { "0" + String($0, radix: 8) }),
      ("owner", access.group.map { "\(access.user ?? ""):\($0)" } ?? access.user),
    ]
  }
}
