import Model

/// Says which of a job's `args` would get round the guard: by removing files, by changing which are compared
/// or where they go, or by changing the report that freshet counts from.
struct ToolArguments {
  private let tool: MirrorTool

  /// rsync's are few, and many are dangerous, so only these pass. `=` marks one that takes a value.
  private static let rsyncOptions: [String: Bool] = table(
    """
    e= rsh= rsync-path= port= address= 4 ipv4 6 ipv6 sockopts= blocking-io password-file= timeout= contimeout= \
    protocol= s protect-args secluded-args old-args iconv= bwlimit= z compress compress-level= zl= \
    compress-choice= zc= skip-compress= a archive r recursive l links p perms t times g group o owner D devices \
    specials A acls X xattrs H hard-links E executability S sparse x one-file-system L copy-links k copy-dirlinks \
    copy-unsafe-links safe-links munge-links chmod= chown= usermap= groupmap= numeric-ids super fake-super \
    O omit-dir-times J omit-link-times open-noatime c checksum checksum-choice= cc= size-only modify-window= \
    u update ignore-existing existing max-size= min-size= W whole-file y fuzzy B= block-size= delay-updates \
    m prune-empty-dirs mkpath preallocate fsync h human-readable v verbose stats max-alloc= \
    no-p no-perms no-o no-owner no-g no-group no-D no-devices no-specials no-l no-links no-W no-whole-file \
    no-motd no-compress no-acls no-xattrs no-inc-recursive no-i-r
    """)

  /// rclone has hundreds for its backends, so all pass but those that start like these.
  private static let rcloneRefused: [Substring] = """
    delete max-delete filter exclude include files-from ignore-case ignore-errors max-depth dry-run interactive \
    log use-json-log syslog verbose quiet progress stats dump rc- retries backup-dir suffix compare-dest copy-dest \
    no-check-dest track-renames links inplace rmdirs hash-filter name-transform metadata-filter \
    metadata-exclude metadata-include help version
    """.split(separator: " ")
  private static let rcloneLetters: String = "cuxILM"

  /// By the start of an option's name.
  private static let advice: [(starts: [String], hint: String)] = [
    (["del"], "use `delete_missing`"), (["max-delete"], "use `max_delete`"),
    (["exclude", "include", "filter", "files-from"], "use `exclude`"),
    (["dry-run"], "use `freshet sync --dry-run`"),
  ]

  init(for tool: MirrorTool) { self.tool = tool }

  func refusals(of words: [String]) -> [Refusal] {
    var rest: ArraySlice<String> = words[...]
    var refused: [String] = []
    var mayBeValue: Bool = false
    while let word: String = rest.popFirst() {
      let isOption: Bool = word.hasPrefix("-") && word.contains { $0 != "-" }
      if !isOption, word == "--" || !mayBeValue {
        return [
          Refusal("has `\(word.excerpt())`, which is no option", hint: "`from` and `folder` name the places")
        ]
      }
      mayBeValue = tool == .rclone && word.hasPrefix("--") && !word.contains("=")
      guard isOption else { continue }
      guard tool == .rsync else {
        refused += ToolArguments.refusedByRclone(in: word)
        continue
      }
      let (bad, needsValue): ([String], Bool) = ToolArguments.judgeForRsync(word)
      refused += bad
      if needsValue, rest.popFirst() == nil { return [Refusal("lacks a value after `\(word.excerpt())`")] }
      // What follows may be its value, and no second mistake.
      mayBeValue = !bad.isEmpty
    }
    return refused.map { name in
      Refusal(
        "can't have `\(name.count == 1 ? "-" : "--")\(name.excerpt())`, which could get round the guard or upset the counts",
        hint: ToolArguments.advice.first { $0.starts.contains(where: name.hasPrefix) }?.hint
          ?? "remove it; the manual's folders.md says which \(tool.rawValue) may have")
    }
  }

  private static func judgeForRsync(_ word: String) -> (refused: [String], needsValue: Bool) {
    if word.hasPrefix("--") {
      let name = String(word.dropFirst(2).prefix { $0 != "=" })
      return rsyncOptions[name].map { ([], $0 && !word.contains("=")) } ?? ([name], false)
    }
    var refused: [String] = []
    var letters: Substring = word.dropFirst()
    while let letter: String = letters.popFirst().map(String.init) {
      if rsyncOptions[letter] == true { return (refused, letters.isEmpty) }
      if rsyncOptions[letter] == nil { refused.append(letter) }
    }
    return (refused, false)
  }

  private static func refusedByRclone(in word: String) -> [String] {
    guard word.hasPrefix("--") else {
      return word.dropFirst().filter { !rcloneLetters.contains($0) }.map(String.init)
    }
    let name: String = word.dropFirst(2).prefix { $0 != "=" }.replacing("_", with: "-").lowercased()
    return name == "rc" || rcloneRefused.contains { name.hasPrefix($0) } ? [name] : []
  }

  private static func table(_ names: String) -> [String: Bool] {
    names.split(separator: " ").reduce(into: [:]) { $0[String($1.prefix { $0 != "=" })] = $1.hasSuffix("=") }
  }
}
