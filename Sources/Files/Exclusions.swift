import Model

/// `exclude`, as rsync reads it, for manifests and for both mirroring tools. The first pattern that
/// matches decides, one that starts with `+ ` lets in, and an excluded folder takes its content with it.
struct Exclusions: Sendable {
  private struct Rule {
    let text: String
    let letsIn: Bool
    let pattern: PathPattern

    init(_ text: String, letsIn: Bool) {
      self.text = text
      self.letsIn = letsIn
      pattern = PathPattern(text)
    }
  }

  private let rules: [Rule]

  /// `reserved` are paths from the top, and `hidden` patterns, which none that is written can let in.
  init(_ written: [String], reserving reserved: [String] = [], hiding hidden: [String] = []) {
    // A lone `!` forgets the patterns before it.
    let standing: ArraySlice<String> = written[(written.lastIndex(of: "!").map { $0 + 1 } ?? 0)...]
    rules =
      reserved.map {
        Rule("/" + Exclusions.escaping($0, if: PathPattern.hasWildcard($0) ? #"*?[\"# : ""), letsIn: false)
      }
      + (hidden + standing).map { text in
        let hasSign: Bool = text.hasPrefix("+ ") || text.hasPrefix("- ")
        return Rule(String(text.dropFirst(hasSign ? 2 : 0)), letsIn: text.hasPrefix("+ "))
      }
  }

  func excludes(_ path: String, isFolder: Bool = false) -> Bool {
    guard !rules.isEmpty else { return false }
    let steps: [[UInt8]] = path.utf8.split(separator: UInt8(ascii: "/")).map(Array.init)
    var isLetIn: [Bool] = steps.map { _ in false }
    for rule in rules {
      for (index, isMatch) in rule.pattern.matches(along: steps, endsInFolder: isFolder).enumerated()
      where isMatch && !isLetIn[index] {
        guard rule.letsIn else { return true }
        isLetIn[index] = true
      }
    }
    return false
  }

  var rsyncOptions: [String] { rules.map { "--\($0.letsIn ? "include=+" : "exclude=-") \($0.text)" } }

  /// rclone's patterns differ, so `excludes` decides on each name that it lists. These only keep it
  /// from listing what is surely excluded.
  var rcloneOptions: [String] {
    rules.prefix { !$0.letsIn }.flatMap { rule -> [String] in
      let text: String = rule.text.hasSuffix("/***") ? String(rule.text.dropLast(3)) : rule.text
      guard !text.contains(where: #"[]\"#.contains), !text.contains("***"), !text.contains("//"),
        text.contains(where: { $0 != "/" })
      else { return [] }
      let glob: String = Exclusions.escaping(text, if: "{}")
      return glob.hasSuffix("/") ? ["--exclude=\(glob)**"] : ["--exclude=\(glob)", "--exclude=\(glob)/**"]
    }.filter { !$0.contains("***") }
  }

  private static func escaping(_ text: String, if special: String) -> String {
    String(utf8: text.utf8.flatMap { special.utf8.contains($0) ? [UInt8(ascii: "\\"), $0] : [$0] })
  }
}
