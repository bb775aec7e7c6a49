import Model
import OS

/// The names in an archive, and which of them a job's `member` means.
struct MemberList {
  /// In the archive's order.
  let names: [String]

  /// The indexes of all but what a desktop has slipped in, in the order of their names' bytes.
  let files: [Int]

  static let limit: Int = 200_000

  init(_ names: [String]) {
    self.names = names
    files = names.indices.filter { !MemberList.isLitter(names[$0]) }
      .sorted { names[$0].utf8.lexicographicallyPrecedes(names[$1].utf8) }
  }

  static func isLitter(_ path: String) -> Bool {
    let name: String = Path.name(of: path)
    return path.hasPrefix("__MACOSX/") || name.hasPrefix("._") || [".DS_Store", "Thumbs.db"].contains(name)
  }

  /// A whole name wins. Anything else may match in any folder, unless it starts with a slash.
  func matches(of member: String) -> [Int] {
    let name = String(member.trimmingPrefix("./"))
    let exact: [Int] = files.filter { names[$0] == name }
    let pattern = FilePattern(member.hasPrefix("/") ? name : "**/" + name)
    return exact.isEmpty ? files.filter { pattern.matches(names[$0]) } : exact
  }

  func choose(_ member: String?) throws(FormatError) -> [Int] {
    guard !files.isEmpty else { throw FormatError("the archive holds no file") }
    guard let member else {
      guard files.count > 1 else { return files }
      throw FormatError(
        "the archive holds \(files.count.counted("file")): \(listing(files))",
        hint: "name one in `member`, or several in `tables`")
    }
    let found: [Int] = matches(of: member)
    guard !found.isEmpty else {
      let near: String? = files.prefix(1000).map { names[$0] }.nearest(to: member)
      throw FormatError(
        "the archive has no `\(member.excerpt())`; it holds \(listing(files))",
        hint: near.map { "did you mean `\($0.excerpt())`?" } ?? "check `member`")
    }
    if let twice = zip(found, found.dropFirst()).first(where: { names[$0].utf8.elementsEqual(names[$1].utf8) }
    ) {
      throw FormatError(
        "the archive holds `\(names[twice.0].excerpt())` twice",
        hint: "take out the one you want with a `filter`")
    }
    guard found.count == 1 || FilePattern.hasWildcard(member) else {
      throw FormatError(
        "the archive has `\(member.excerpt())` in several folders: \(listing(found))",
        hint: "give `member` the whole name of one, or a pattern for all")
    }
    return found
  }

  private func listing(_ indexes: [Int]) -> String { indexes.map { names[$0].excerpt() }.listed(limit: 20) }
}
