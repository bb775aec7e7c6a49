import Model
import Status

/// The man page and docs/cli.md, from the same description of the commands as `--help`.
enum Manual {
  private static let exitCodes: [(String, String)] = [
    ("0", "Fine."), ("1", "A job did not succeed, or `status --check` found one failing or stale."),
    ("2", "A mistake in the command or the config."),
  ]
  private static let environment: [(String, String)] = [
    ("FRESHET_CONFIG", "The config, unless --config names one."),
    (Shard.variable, "The shard, as I/N, unless --shard names one."), ("NO_COLOR", "Turns colour off."),
    ("TZ", "The time zone for cron, dates and display."),
    ("http_proxy, https_proxy, no_proxy", "As for curl."),
    ("SSL_CERT_FILE, SSL_CERT_DIR", "Certificates to trust."),
  ]

  static func markdown(_ commands: [Subcommand]) -> String {
    func table(_ head: String, _ rows: [(String, String)]) -> [String] {
      rows.isEmpty ? [] : ["| \(head) | Meaning |", "|---|---|"] + rows.map { "| `\($0)` | \($1) |" } + [""]
    }
    let opening: [String] = [
      "# Commands", "",
      "This page comes from the same source as `freshet --help` and the man page; `make docs` writes it.", "",
    ]
    let sections: [String] = commands.flatMap { command -> [String] in
      ["## \(command.name)", "", command.summary + ".", "", "    " + command.usage, ""]
        + command.details.wrapped(to: 110) + [""]
        + table("Option", command.options.map(Help.entry)) + ["```sh"]
        + command.examples.flatMap { ["# " + $0.purpose, $0.command] } + ["```", ""]
    }
    return
      (opening + table("Option", Option.global.map(Help.entry)) + table("Exit code", exitCodes)
      + table("Variable", environment) + sections).joined(separator: "\n")
  }

  static func roff(_ commands: [Subcommand]) -> String {
    func text(_ line: String) -> String {
      #"\&"#
        + line.replacing("\\", with: #"\e"#).replacing("-", with: #"\-"#).replacing("'", with: #"\(aq"#)
        .replacing("`", with: #"\(ga"#)
    }
    func list(_ rows: [(String, String)]) -> [String] {
      rows.flatMap { [".TP", #"\fB\#(text($0))\fR"#, text($1)] }
    }
    let opening: [String] = [
      ".TH FRESHET 1 \"\" \"freshet \(Version.current)\"", ".SH NAME", #"freshet \- \#(Help.tagline)"#,
      ".SH SYNOPSIS", ".B freshet", ".I COMMAND", "[OPTIONS]",
      ".SH DESCRIPTION",
      "freshet runs the jobs in freshet.yaml on a schedule, and keeps every run in a SQLite log.",
      "The config's keys are described in config.md, among its documentation.", ".SH OPTIONS",
    ]
    let sections: [String] = commands.flatMap { command -> [String] in
      [".SS " + text(command.usage), text(command.summary + ".")]
        + command.details.wrapped(to: 78).map { $0.isEmpty ? ".PP" : text($0) }
        + list(command.options.map(Help.entry))
        + command.examples.flatMap {
          [".PP", text($0.purpose + ":"), ".RS", ".nf", text($0.command), ".fi", ".RE"]
        }
    }
    let lines: [[String]] = [
      opening, list(Option.global.map(Help.entry)), [".SH COMMANDS"], sections, [".SH EXIT STATUS"],
      list(exitCodes), [".SH ENVIRONMENT"], list(environment), [""],
    ]
    return lines.joined().joined(separator: "\n")
  }
}
