import Glibc
import Model

/// A path with a shell's wildcards: `*`, `?` and `[…]` within a step, and `**` for any number of folders.
/// None of them matches a name that starts with a dot.
package struct FilePattern: Equatable, Sendable {
  private let steps: [String]

  private static let anyFolders: String = "**"

  package init(_ text: String) {
    let written: [String] = FilePattern.steps(of: text)
    steps = written.last == FilePattern.anyFolders ? written + ["*"] : written
  }

  package static func hasWildcard(_ text: String) -> Bool {
    var isEscaped = false
    return text.utf8.contains { byte in
      defer { isEscaped = !isEscaped && byte == UInt8(ascii: "\\") }
      return !isEscaped && "*?[".utf8.contains(byte)
    }
  }

  /// A pattern that matches only this text.
  package static func escaping(_ text: String) -> String {
    String(utf8: text.utf8.flatMap { "*?[\\".utf8.contains($0) ? [UInt8(ascii: "\\"), $0] : [$0] })
  }

  /// Of an absolute pattern: the folder that all of its matches lie under.
  package var base: String {
    "/"
      + steps.dropLast().prefix { !FilePattern.hasWildcard($0) }.map(FilePattern.unescaping).joined(
        separator: "/")
  }

  /// With the symbolic links on the way to its base resolved.
  package var real: FilePattern {
    let rest: ArraySlice<String> = steps.dropFirst(FilePattern.steps(of: base).count)
    return FilePattern(([FilePattern.escaping(FileSystem.realPath(base))] + rest).joined(separator: "/"))
  }

  package func matches(_ path: String) -> Bool { reached(by: path).contains(steps.count) }

  /// Whether something inside that folder could match.
  package func mayLead(through folder: String) -> Bool { reached(by: folder).contains { $0 < steps.count } }

  /// Of an absolute pattern: all that it matches but folders, in the order of their names' bytes. It throws
  /// rather than pass over a folder that it can't read.
  package func files(until stop: StopSignal) throws -> [String] {
    var found: Set<[UInt8]> = []
    var open: [(path: String, step: Int)] = [("", 0)]
    while let (path, index) = open.popLast() {
      try stop.check()
      guard index < steps.count else {
        if FileSystem.status(of: path)?.isFolder != true { found.insert(Array(path.utf8)) }
        continue
      }
      let step: String = steps[index]
      guard FilePattern.hasWildcard(step) else {
        let next: String = path + "/" + FilePattern.unescaping(step)
        if try index < steps.count - 1 || FileSystem.isListed(next) { open.append((next, index + 1)) }
        continue
      }
      let inside: [String] = try FileSystem.list(path + "/").filter { FilePattern.matches($0, step: step) }
        .map {
          path + "/" + $0
        }
      guard step == FilePattern.anyFolders else {
        open += inside.map { ($0, index + 1) }
        continue
      }
      // A link could lead in a circle.
      open += inside.filter { FileSystem.status(of: $0, following: false)?.isFolder == true }.map {
        ($0, index)
      }
      open.append((path, index + 1))
    }
    return found.sorted { $0.lexicographicallyPrecedes($1) }.map { String(utf8: $0) }
  }

  /// For each way to match the path, how many steps that takes up.
  private func reached(by path: String) -> Set<Int> {
    func passingFolders(_ indexes: [Int]) -> Set<Int> {
      Set(indexes.flatMap { $0...$0 + steps[$0...].prefix { $0 == FilePattern.anyFolders }.count })
    }
    return FilePattern.steps(of: path).reduce(passingFolders([0])) { reached, name in
      passingFolders(
        reached.filter { $0 < steps.count && FilePattern.matches(name, step: steps[$0]) }.map {
          steps[$0] == FilePattern.anyFolders ? $0 : $0 + 1
        })
    }
  }

  private static func matches(_ name: String, step: String) -> Bool {
    UTF8Locale.during { fnmatch(step, name, FNM_PERIOD) == 0 }
  }

  private static func steps(of path: String) -> [String] {
    path.utf8.split(separator: 47).map { String(utf8: $0) }.filter { $0 != "." }
  }

  package static func unescaping(_ step: String) -> String {
    var isEscaped = false
    return String(
      utf8: step.utf8.filter { byte in
        isEscaped = !isEscaped && byte == UInt8(ascii: "\\")
        return !isEscaped
      })
  }
}
