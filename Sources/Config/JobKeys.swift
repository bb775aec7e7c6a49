import Model

/// Every key that a job can have.
package enum JobKeys {
  enum Kind: CaseIterable {
    case fetchedTable
    case commandTable
    case file
    case manifest
    case mirror
    case command

    /// Nil if the keys don't say both where from and where to.
    init?(_ section: Section) {
      func has(_ key: String) -> Bool { section[key] != nil }
      if has("manifest") {
        guard has("folder") else { return nil }
        self = .manifest
      } else if has("from") {
        guard has("table") || has("file") || has("folder") else { return nil }
        self = has("table") ? .fetchedTable : has("file") ? .file : .mirror
      } else {
        guard has("run") else { return nil }
        self = has("table") ? .commandTable : .command
      }
    }
  }

  /// What a job must be for a key to mean something.
  struct Need {
    enum Source {
      case any
      case web
      case local
    }

    let kinds: [Kind]
    var source: Source = .any
    let description: String

    static let nothing: Need = Need(kinds: Kind.allCases, description: "any job")
    static let table: Need = Need(kinds: [.fetchedTable, .commandTable], description: "jobs with a `table`")
    static let web: Need = Need(
      kinds: [.fetchedTable, .file, .manifest], source: .web, description: "http and https sources")
    static let destination: Need = Need(
      kinds: Kind.allCases.filter { $0 != .command }, description: "jobs with a table, file or folder")
  }

  /// What editing a key changes.
  enum Effect {
    /// What the destination holds, so the next run reads in full.
    case content

    /// How the work is done, so a job that is backing off deserves a new try.
    case method
    case timing
  }

  private static let groups: [(names: [String], need: Need, effect: Effect)] = [
    (["from", "run", "manifest", "env"], .nothing, .content),
    (["every", "cron", "after", "backoff", "stale_after"], .nothing, .timing),
    (Hook.Event.allCases.map(\.key) + ["alert_after"], .nothing, .timing),
    (["timeout"], .nothing, .method),
    (
      ["watch", "debounce"],
      Need(
        kinds: [.fetchedTable, .file, .manifest, .mirror], source: .local,
        description: "sources on this machine"), .timing
    ),
    (["changed"], Need(kinds: [.command], description: "jobs with `run` and no `table`"), .method),
    (["max_delete", "refresh", "strict"], .destination, .method),
    (
      ["delete_missing"],
      Need(kinds: [.fetchedTable, .commandTable, .manifest, .mirror], description: "tables and folders"),
      .content
    ),
    (
      ["filter"],
      Need(
        kinds: [.fetchedTable, .commandTable, .file, .manifest], description: "tables, files and manifests"),
      .content
    ),
    (
      ["max_size"],
      Need(
        kinds: [.fetchedTable, .commandTable, .file, .manifest], description: "tables, files and manifests"),
      .method
    ),
    (["method", "params", "headers", "body", "auth"], .web, .content),
    (["ca_file", "rate", "ignore_status"], .web, .method),
    (
      ["parallel"], Need(kinds: [.fetchedTable, .manifest], description: "lists of sources and manifests"),
      .method
    ),
    (["database"], .table, .method),
    (["table", "format", "encoding", "delimiter", "decimal", "skip", "header", "records"], .table, .content),
    (
      ["quote", "comment", "footer", "thousands", "nulls", "shape", "name_column", "lenient"], .table,
      .content
    ),
    (["duplicates"], .table, .content),
    (["key", "columns", "flatten", "types", "where", "expect", "append", "history"], .table, .content),
    (
      ["pages", "cursor"],
      Need(kinds: [.fetchedTable], source: .web, description: "tables from http and https sources"), .content
    ),
    (
      ["each", "delete_orphans", "source_column"],
      Need(kinds: [.fetchedTable], description: "jobs with `from` and `table`"),
      .content
    ),
    (["max_failed"], Need(kinds: [.fetchedTable], description: "jobs with `from` and `table`"), .method),
    (["file", "sha256"], Need(kinds: [.file], description: "jobs with `from` and `file`"), .content),
    (
      ["folder", "exclude"],
      Need(kinds: [.manifest, .mirror], description: "folders from `from` or `manifest`"), .content
    ),
    (["via"], Need(kinds: [.mirror], description: "jobs with `from` and `folder`"), .content),
  ]

  package static let names: [String] = groups.flatMap(\.names)
  static let keys: [String: (need: Need, effect: Effect)] = Dictionary(
    uniqueKeysWithValues: groups.flatMap { group in group.names.map { ($0, (group.need, group.effect)) } })

  /// Keys that can't stand together. A job's own key silences a default of the other.
  static let rivals: [(String, String)] = [
    ("from", "run"), ("from", "manifest"), ("run", "manifest"), ("table", "file"), ("table", "folder"),
    ("file", "folder"), ("every", "cron"),
    ("key", "append"), ("columns", "flatten"), ("append", "history"), ("append", "cursor"),
    ("append", "delete_missing"), ("append", "delete_orphans"),
  ]

  /// Keys that mean nothing without another. As defaults, they reach only the jobs that have it.
  static let companions: [String: (key: String, reason: String)] = [
    "history": ("key", "to tell which row a version belongs to"),
    "cursor": ("key", "since it brings only some of the rows"),
    "duplicates": ("key", "to tell which records are the same"),
    "delete_orphans": ("each", "whose rows are the parents"),
    "name_column": ("records", "with a `*` whose match it keeps"),
  ]

  /// Other tools' words for the same things.
  private static let synonyms: [String: String] = [
    "url": "from", "source": "from", "command": "run", "cmd": "run", "interval": "every", "schedule": "every",
    "primary_key": "key",
    "pk": "key", "db": "database", "query": "params", "paging": "pages", "pagination": "pages",
    "incremental": "cursor", "dir": "folder",
    "directory": "folder",
  ]

  static func section(_ entries: [Entry]) -> Section {
    Section(entries, known: names) { key in
      synonyms[key].map { "did you mean `\($0)`?" }
        ?? (ConfigReader.keys.contains(key) ? "it belongs at the top level" : nil)
    }
  }
}
