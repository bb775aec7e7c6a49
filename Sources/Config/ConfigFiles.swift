import Model
import OS

/// The files that a config was made from, each as it was just before it was read.
package struct ConfigFiles: Equatable, Sendable {
  package let main: String

  /// Those of `include`, as absolute paths.
  package private(set) var patterns: [FilePattern] = []
  private(set) var included: [String] = []

  /// Nil for one that wasn't there.
  private var statuses: [String: FileStatus?] = [:]

  init(main: String) {
    self.main = main
    note(main)
  }

  package var paths: [String] { Array(statuses.keys) }

  package var haveChanged: Bool {
    statuses.contains { FileSystem.status(of: $0) != $1 }
      || patterns.contains { (try? ConfigFiles.matches(of: $0))?.contains { statuses[$0] == nil } == true }
  }

  mutating func note(_ path: String) { statuses[path] = FileSystem.status(of: path) }

  /// Returns its matches, less those that are read already under any name.
  mutating func include(_ pattern: FilePattern) throws -> [String] {
    patterns.append(pattern)
    var known: Set<String> = Set(([main] + included).map(FileSystem.realPath))
    let matches: [String] = try ConfigFiles.matches(of: pattern)
    for path in matches where statuses[path] == nil { note(path) }
    let new: [String] = matches.filter { known.insert(FileSystem.realPath($0)).inserted }
    included += new
    return new
  }

  private static func matches(of pattern: FilePattern) throws -> [String] {
    try pattern.files(until: StopSignal(timeout: .seconds(5)))
  }
}
