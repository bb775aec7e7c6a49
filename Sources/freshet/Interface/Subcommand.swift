import Model

/// The one description of a command, from which its parsing and its help both come.
struct Subcommand: Sendable {
  /// What follows the command's name, other than options.
  struct Operand: Sendable {
    let name: String
    let count: ClosedRange<Int>

    /// The words that it can be, if it can't be just any.
    var choices: [String] = []

    static func choice(_ words: [String]) -> Operand {
      Operand(name: words.joined(separator: "|"), count: 1...1, choices: words)
    }

    static let none: Operand = Operand(name: "", count: 0...0)
    static let job: Operand = Operand(name: "JOB", count: 1...1)
    static let jobs: Operand = Operand(name: "JOB", count: 0...Int.max)
    static let optionalJob: Operand = Operand(name: "JOB", count: 0...1)

    var usage: String {
      count.upperBound == 0
        ? "" : count.lowerBound > 0 ? name : "[\(name)\(count.upperBound > 1 ? "..." : "")]"
    }
  }

  let name: String
  let summary: String
  var operand: Operand = .none
  var options: [Option] = []
  let details: String
  let examples: [(command: String, purpose: String)]
  let run: @Sendable (Invocation) throws -> ExitCode

  var usage: String {
    (["freshet", name, operand.usage] + options.map { "[\($0.usage)]" }).filter { !$0.isEmpty }.joined(
      separator: " ")
  }
}

struct Option: Hashable, Sendable {
  let name: String
  var letter: Character?

  /// Nil for an option that takes no value.
  var valueName: String?
  let help: String

  var usage: String { "--\(name)" + (valueName.map { " " + $0 } ?? "") }

  static let config: Option = Option(
    name: "config", letter: "c", valueName: "FILE",
    help: "The config. Default: $FRESHET_CONFIG, else ./freshet.yaml, else ~/.config/freshet/freshet.yaml")
  static let help: Option = Option(name: "help", letter: "h", help: "Show help")
  static let version: Option = Option(name: "version", letter: "V", help: "Show the version")
  static let json: Option = Option(name: "json", help: "Print JSON, with the run log's column names")
  static let shard: Option = Option(
    name: "shard", valueName: "I/N",
    help: "Only this share of the jobs, I from 0, of up to \(Shard.countLimit). Default: $\(Shard.variable)")

  static let global: [Option] = [config, help, version]
}
