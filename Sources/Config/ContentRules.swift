import Model

/// The keys that tables and files have in common.
struct ContentRules {
  private(set) var filter: Command?
  private(set) var deletion: DeletionRule = DeletionRule()

  /// `never` is `.some(nil)`.
  private(set) var refresh: TimeSpan??

  static let keys: [JobKey] =
    readers.map(\.key) + [
      JobKey(
        "validate",
        JobKey.Need(
          kinds: JobKey.Need.table.kinds + [.file, .commandFile], description: "tables and single files"),
        .method, synonyms: ["check", "verify"])
    ]

  private static let readers: [KeyReader<ContentRules>] = [
    KeyReader("filter", .payload, .content) { $0.filter = $1.command() },
    KeyReader(
      "delete_missing",
      JobKey.Need(
        kinds: JobKey.Need.table.kinds + [.manifest, .archive, .mirror, .checkout],
        description: "tables and folders"),
      .content, rivals: ["append"]
    ) { $0.deletion.deletesMissing = $1.flag() ?? false },
    KeyReader("max_delete", .destination, .method) {
      $0.deletion.limit = $1.percentage() ?? $0.deletion.limit
    },
    KeyReader(
      "refresh",
      JobKey.Need(
        kinds: JobKey.Need.destination.kinds.filter { $0 != .checkout },
        description: "jobs with a table, file or folder, other than `via: git`"), .method
    ) { $0.refresh = $1.spanOrNever() },
  ]

  static func read(_ section: Section) -> ContentRules { section.read(readers, into: ContentRules()) }
}
