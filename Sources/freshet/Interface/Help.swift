import Model
import Status

enum Help {
  static let tagline: String = "keeps tables, files and folders fresh from APIs, URLs and commands"
  private static let width: Int = 80

  /// For one command, or for the whole program.
  static func lines(for command: Subcommand?, among commands: [Subcommand]) -> [Text] {
    guard let command else {
      return [Text("freshet \(tagline)."), "", heading("Usage:") + " freshet COMMAND [OPTIONS]"]
        + section("Commands:", commands.map { ($0.name, $0.summary) })
        + section("Options:", Option.global.map(entry))
        + section(
          "To start:",
          [
            ("freshet add URL", "write a config for a source"), ("freshet sync", "run its jobs once"),
            ("freshet agent", "keep them fresh"),
          ])
        + [
          "", "`freshet COMMAND --help` says more. Exit codes: 0 fine, 1 a job did not succeed,",
          "2 usage or config.",
        ]
    }
    return [Text(command.summary + "."), "", heading("Usage:") + " " + Text(command.usage), ""]
      + command.details.wrapped(to: width).map { Text($0) }
      + section("Options:", (command.options + [.config]).map(entry))
      + ["", heading("Examples:")]
      + command.examples.flatMap { [Text("  # \($0.purpose)", .dim), Text("  \($0.command)")] }
  }

  private static func heading(_ text: String) -> Text { Text(text, .bold) }
  static func entry(for option: Option) -> (String, String) {
    ((option.letter.map { "-\($0), " } ?? "") + option.usage, option.help)
  }

  private static func section(_ title: String, _ entries: [(term: String, meaning: String)]) -> [Text] {
    let indent: Int = (entries.map(\.term.count).max() ?? 0) + 4
    return ["", heading(title)]
      + entries.flatMap { entry in
        entry.meaning.wrapped(to: width - indent).enumerated().map {
          Text($0 == 0 ? "  " + entry.term : "").padded(to: indent) + Text($1)
        }
      }
  }
}
