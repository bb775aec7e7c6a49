package struct Problem: Hashable, Sendable {
  package let line: Int?
  package let message: String
  package let fix: String?
}

/// Everything that is wrong with a config.
package struct ConfigError: Error, Equatable, Sendable {
  package let path: String
  package let problems: [Problem]

  /// One line for each problem, as `file:line: what; fix`.
  package func lines(naming file: String) -> [String] {
    problems.map { problem in
      "\(file)\(problem.line.map { ":\($0)" } ?? ""): \(problem.message)\(problem.fix.map { "; \($0)" } ?? "")"
    }
  }
}

/// Collects problems, so that the user sees them all at once.
final class Problems {
  private var found: [Problem] = []

  /// A mistake in `defaults` or under an anchor is met once for each job that uses it.
  private var seen: Set<Problem> = []

  var isEmpty: Bool { found.isEmpty }
  var sorted: [Problem] { found.sorted { $0.line ?? 0 < $1.line ?? 0 } }

  func add(line: Int, _ message: String, fix: String? = nil) {
    let problem = Problem(line: line, message: message, fix: fix)
    if seen.insert(problem).inserted { found.append(problem) }
  }
}
