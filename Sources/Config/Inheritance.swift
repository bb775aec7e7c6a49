import Model

/// Joins a job's keys with `defaults`, and a table's with its job's.
enum Inheritance {
  /// Its own keys, and the defaults that apply to it. A null takes a default away.
  static func merging(_ own: Section, with defaults: Section) -> Section {
    func isSet(_ key: String) -> Bool { own[key]?.node.isNull == false }
    for entry in own.entries where entry.node.isNull && defaults[entry.key] == nil {
      entry.complain("has no value", fix: "give it one, or remove the key")
    }
    for (first, second) in JobKeys.rivals
    where isSet(first) && isSet(second) && own[second]?.node.json != .bool(false) {
      own[second]?.complain("can't be used with `\(first)`", fix: "remove one of them")
    }
    let inherited: [Entry] = defaults.entries.filter { entry in
      // Only a job's own `file` makes its command's output a file.
      own[entry.key] == nil && !(entry.key == "file" && isSet("run"))
        && !JobKeys.rivals.contains { $0 == entry.key && isSet($1) || $1 == entry.key && isSet($0) }
        && JobKeys.byName[entry.key]?.companion.map {
          isSet($0.key) || defaults[$0.key] != nil || Section(own.entries + defaults.entries).implies($0.key)
        } != false
    }
    let all = Section((own.entries + inherited).filter { !$0.node.isNull })
    guard let kind = JobKind(all) else { return all }
    return Section(
      all.entries.filter { entry in
        if entry.key == "cursor", own["cursor"] == nil, CursorReader.kind(of: entry) != kind,
          kind != .fetchedTable
        {
          return false
        }
        guard let need: JobKey.Need = JobKeys.byName[entry.key]?.need, !meets(need, all, kind: kind) else {
          return true
        }
        let isRival: Bool = JobKeys.rivals.contains { $1 == entry.key && isSet($0) }
        if own[entry.key] != nil, entry.node.json != .bool(false), !isRival {
          entry.complain("applies only to \(need.description)", fix: "remove it from this job")
        }
        return false
      })
  }

  private static func meets(_ need: JobKey.Need, _ section: Section, kind: JobKind) -> Bool {
    guard need.kinds.contains(kind) else { return false }
    let source: Entry? = section["manifest"] ?? section["from"]
    return switch need.source {
    case .any: true
    case .listed: kind != .tap || section["parent"] != nil
    // Only these are told by their `from`: a manifest on this machine can still name files on the web.
    case .web: ![.fetchedTable, .file, .archive].contains(kind) || source.map(SourceReader.mayBeWeb) == true
    case .local:
      source.map(SourceReader.mayBeLocal) == true
        && (kind != .mirror && kind != .checkout
          || source?.node.scalar.map { $0.hasPrefix("${") || MirrorTool.isLocal($0) } != false)
    }
  }
}
