import Model

/// Stands between a run and the removal of too much, or of what isn't freshet's to remove.
package struct DeletionGuard {
  let rule: DeletionRule
  let run: RunContext

  /// Whether the destination may hold entries that freshet didn't put there.
  package var isAdopted: Bool

  package init(rule: DeletionRule, run: RunContext, isAdopted: Bool) {
    self.rule = rule
    self.run = run
    self.isAdopted = isAdopted
  }

  /// Fails the run unless it was started with `--allow-delete`.
  package func refuse(_ message: String, orElse alternative: String? = nil) throws(Failure) {
    guard !run.options.allowsDelete else { return }
    let command: String =
      "run `freshet sync \(run.job.name.quotedForShell)\(run.options.isFull ? " --full" : "") --allow-delete`"
    throw Failure(
      .persist, .guard, message,
      hint: "if that is what you want, \(command)\(alternative.map { "; else \($0)" } ?? "")")
  }

  /// `names` gives the first of those that would go, and is called only for a refusal.
  package func check(
    removing removed: Int, of before: Int, leaving after: Int, from name: String, noun: String,
    names: () throws -> [String]
  ) throws {
    let isForeign: Bool = isAdopted && removed > 0
    guard !run.options.allowsDelete, isForeign || rule.forbids(removing: removed, of: before, leaving: after)
    else { return }
    let list: String = DeletionGuard.list(try names(), of: removed)
    if isForeign {
      try refuse(
        "this run would remove \(removed.counted(noun)) from \(name), which freshet didn't make\(list)")
    }
    let limit: String = Int(exactly: rule.limit).map(String.init) ?? "\(rule.limit)"
    try refuse(
      after == 0
        ? "this run would empty \(name), which has \(before.counted(noun))\(list)"
        : "this run would remove \(removed.grouped) of the \(before.counted(noun)) in \(name), more than `max_delete` allows (\(limit)%)\(list)",
      orElse: "check the source")
  }

  private static func list(_ names: [String], of count: Int) -> String {
    let shown: [String] = names.prefix(Change.limit).map { $0.excerpt(200) }
    guard !shown.isEmpty else { return "" }
    return ": " + shown.joined(separator: ", ")
      + (count > shown.count ? " and \((count - shown.count).grouped) more" : "")
  }
}
