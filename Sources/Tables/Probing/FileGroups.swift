import Model
import OS

/// Sorts the files of a folder or an archive into those that make one table together, and those that stand alone.
struct FileGroups {
  struct Group {
    /// Nil for a file that stands alone.
    let pattern: String?

    /// In the order of their names.
    let names: [String]

    var sample: String { names[names.count - 1] }

    /// The file's name up to its first dot, or the folder's where a pattern leaves nothing of that.
    var label: String { FileGroups.label(of: pattern ?? sample) }

    /// Without its folders if that is enough, since those tend to be named for a release.
    func member(among all: [String]) -> String {
      let whole: String = pattern ?? FilePattern.escaping(sample)
      return [Path.name(of: whole), whole].first { text in
        all.count(where: FilePattern("**/" + text).matches) == names.count
      } ?? "/" + whole
    }
  }

  private(set) var all: [Group] = []

  /// Those that are no data, going by their names.
  let leftOut: [String]

  private let names: [String]
  private var open: [String]

  private static let proseNames: [String] = [
    "readme", "read_me", "license", "licence", "copying", "changelog",
  ]

  /// How many of a group's files are compared.
  private static let sampleSize: Int = 8

  /// With `expectsMore`, one file is enough for a pattern. `columns` gives those of each table in a file, or nil if
  /// it can't be read.
  init(of names: [String], expectsMore: Bool, columns: (String) -> [[String]]?) {
    func isProse(_ name: String) -> Bool {
      let lower: String = Path.name(of: name).lowercased()
      return FileGroups.proseNames.contains(where: lower.hasPrefix) || lower.hasSuffix(".md")
    }
    func areAlike(_ group: [String]) -> Bool {
      guard group.count > 1 else { return true }
      let step: Int = (group.count + FileGroups.sampleSize - 1) / FileGroups.sampleSize
      guard let last: [[String]] = columns(group[group.count - 1]) else { return false }
      return stride(from: 0, to: group.count - 1, by: step).allSatisfy {
        columns(group[$0])?.map(Set.init) == last.map(Set.init)
      }
    }
    self.names = names
    leftOut = names.filter(isProse)
    open = names.filter { !isProse($0) }
    let least: Int = expectsMore ? 1 : 2
    // A publisher may add a column from one day to the next.
    take(by: FileGroups.skeleton, patterns: FileGroups.series) {
      $0.count >= least && FileGroups.isDated($0[0])
    }
    func ownKind(_ group: [String]) -> [String] { [FileGroups.kind(of: group[0])] }
    take(by: FileGroups.kind, patterns: ownKind) {
      $0.count >= least && areAlike($0)
    }
    take(by: FileGroups.skeleton, patterns: FileGroups.series) { $0.count > 1 && areAlike($0) }
    all += open.map { Group(pattern: nil, names: [$0]) }
  }

  static func label(of path: String) -> String {
    path.replacing("[0-9]", with: "").split(separator: "/").map { String($0.prefix { $0 != "." }) }.last {
      $0.contains { $0.isLetter || $0.isNumber }
    } ?? ""
  }

  /// A group needs a pattern that matches no other file.
  private mutating func take(
    by likeness: (String) -> String, patterns: ([String]) -> [String], where belong: ([String]) -> Bool
  ) {
    let groups: [[String]] = Dictionary(grouping: open, by: likeness).values.sorted { $0[0] < $1[0] }
    var taken: Set<String> = []
    for group in groups.prefix(TableSearch.limit * 4) where all.count < TableSearch.limit {
      guard
        let pattern: String = patterns(group).first(where: {
          names.count(where: FilePattern($0).matches) == group.count
        }),
        FilePattern.hasWildcard(pattern), belong(group)
      else { continue }
      all.append(Group(pattern: pattern, names: group))
      taken.formUnion(group)
    }
    open.removeAll(where: taken.contains)
  }

  /// `a/[0-9]*/*.csv.gz`, for `a/2026/b.csv.gz`.
  private static func kind(of path: String) -> String {
    let name: String = Path.name(of: path)
    let suffixes: [Substring] = name.split(separator: ".").dropFirst().suffix(2)
    let kept = ["gz", "xz", "bz2", "zst"].contains(suffixes.last) ? suffixes : suffixes.suffix(1)
    let folder: [String] = pieces(of: String(path.dropLast(name.count))).map {
      isNumber($0) && $0.count >= 4 ? "[0-9]*" : FilePattern.escaping(String($0))
    }
    return folder.joined() + "*" + FilePattern.escaping(kept.map { "." + $0 }.joined())
  }

  /// A short number that is the same in every name is part of it, as in `covid19`.
  private static func series(of group: [String]) -> [String] {
    let pieces: [[Substring]] = group.map(FileGroups.pieces)
    return ["*", "[0-9]*"].map { wildcard in
      pieces[0].enumerated().map { index, piece in
        let varies: Bool =
          isNumber(piece) && (piece.count >= 4 || pieces.contains { $0.dropFirst(index).first != piece })
        return varies ? wildcard : FilePattern.escaping(String(piece))
      }.joined()
    }
  }

  private static func skeleton(of path: String) -> String {
    pieces(of: path).map { isNumber($0) ? "0" : $0 }.joined()
  }

  private static func isDated(_ path: String) -> Bool {
    pieces(of: Path.name(of: path)).contains { $0.count(where: \.isNumber) >= 6 }
  }

  private static func isNumber(_ piece: Substring) -> Bool { piece.utf8.first?.isDigit == true }

  /// Numbers such as `2026-03-01`, and what stands between them.
  private static func pieces(of path: String) -> [Substring] {
    let bytes: [UInt8] = Array(path.utf8)
    func isInNumber(_ index: Int) -> Bool {
      bytes[index].isDigit
        || "-_.T".utf8.contains(bytes[index]) && (1..<max(1, bytes.count - 1)).contains(index)
          && bytes[index - 1].isDigit && bytes[index + 1].isDigit
    }
    let starts: [Int] = bytes.indices.filter { $0 == 0 || isInNumber($0) != isInNumber($0 - 1) }
    return zip(starts, starts.dropFirst() + [bytes.count]).map { String(utf8: bytes[$0..<$1])[...] }
  }
}
