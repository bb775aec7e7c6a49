import OS

package struct Problem: Hashable, Sendable {
  /// Nil for the main config.
  var file: String?
  package let line: Int?
  package let message: String
  package let fix: String?
}

/// Everything that is wrong with a config.
package struct ConfigError: Error, Equatable, Sendable {
  /// As far as they were found.
  package let files: ConfigFiles
  package let problems: [Problem]

  package var path: String { files.main }

  /// One line for each problem, as `file:line: what; fix`, with paths as seen from a folder.
  package func lines(from folder: String) -> [String] {
    problems.map { problem in
      Path.shortened(problem.file ?? path, from: folder)
        + "\(problem.line.map { ":\($0)" } ?? ""): \(problem.message)\(problem.fix.map { "; \($0)" } ?? "")"
    }
  }
}

/// Collects problems, so that the user sees them all at once.
final class Problems {
  private var found: [Problem] = []

  /// A mistake in `defaults` or under an anchor is met once for each job that uses it.
  private var seen: Set<Problem> = []
  private let inclusion: (file: String, whole: Problems)?

  init() { inclusion = nil }

  /// Those of an included file, which go to the whole config's.
  init(in file: String, among whole: Problems) { inclusion = (file, whole) }

  var isEmpty: Bool { found.isEmpty }
  var sorted: [Problem] { found.sorted { ($0.file ?? "", $0.line ?? 0) < ($1.file ?? "", $1.line ?? 0) } }

  func add(line: Int?, _ message: String, fix: String? = nil) {
    let problem = Problem(file: inclusion?.file, line: line, message: message, fix: fix)
    let whole: Problems = inclusion?.whole ?? self
    if whole.seen.insert(problem).inserted { whole.found.append(problem) }
  }
}
